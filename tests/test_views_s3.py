"""SQL over a lake on a real S3 server."""

import json
import subprocess
import uuid
from urllib.parse import unquote

import pytest

import skippr
from project import lines
from s3_server import ACCESS_KEY, SECRET_KEY, Bucket, run_minio


@pytest.fixture
def on_s3(project, moto, monkeypatch):
    """Configures the pipeline as `Project.configure` does, with a lake in a bucket."""
    monkeypatch.setenv("AWS_ENDPOINT_URL_DYNAMODB", moto)
    catalog = f"catalog-{uuid.uuid4()}"

    def configure(bucket, object_store=None, **pipeline):
        project.configure(lake=True, **pipeline)
        config = json.loads(project.config_file.read_text())
        config["data_sinks"]["l"]["SkipprLake"] = {
            "warehouse": f"s3://{bucket.name}/it's [a] lake*",
            "catalog_table": catalog,
            "region": "us-east-1",
            **({"object_store": object_store} if object_store else {}),
        }
        project.config_file.write_text(json.dumps(config))

    return configure


def load(project, *records):
    project.write(f"{uuid.uuid4()}.json", lines(*records))
    project.session().sync(once=True)


def opened(project, proxy, sql):
    """The rows, and how many Parquet objects were asked for."""
    proxy.requests.clear()
    rows = project.session().query(sql).to_pylist()
    return rows, len({unquote(path) for path, _ in proxy.requests if ".parquet" in path})


def test_only_files_that_may_match_are_requested(project, on_s3, bucket, proxy):
    on_s3(bucket, transform={"batch_partition_fields": ["zone"]})
    load(project, *({"n": n, "zone": f"z {n}?/%", "s": {"a": n}} for n in range(3)))
    load(project, {"n": 3, "zone": None, "s": {"b": [{"c": 1}], "a": 3}, "late": True})

    assert opened(project, proxy, "SELECT s FROM t WHERE zone = 'z 1?/%'") == (
        [{"s": {"a": 1, "b": None}}],
        1,
    )
    assert opened(project, proxy, "SELECT n, late FROM t WHERE s.a >= 2 ORDER BY n") == (
        [{"n": 2, "late": None}, {"n": 3, "late": True}],
        2,
    )
    assert opened(project, proxy, "SELECT s.b[1].c FROM t WHERE zone IS NULL")[1] == 1
    assert opened(project, proxy, "SELECT n FROM t WHERE n > 9") == ([], 0)
    # Even with no skipping, making the view reads no footer.
    assert opened(project, proxy, "SELECT 1; DESCRIBE t")[1] == 0
    assert project.session().df().num_rows == 4


def test_deletes_and_rows_in_flight(project, on_s3, bucket):
    merging = {"write_policy": "merge_by_key", "primary_key": ["id"], "version_field": "v"}
    on_s3(bucket, **merging)
    load(project, *({"id": id, "v": 1} for id in range(100)))
    load(project, {"id": 0, "v": 5})
    project.configure(**merging)
    load(project, {"id": 0, "v": 4}, {"id": 1, "v": 2})
    on_s3(bucket, **merging)
    assert project.query("FROM t WHERE id < 3 ORDER BY id") == [[0, 5], [1, 2], [2, 1]]


def test_sql_can_neither_list_the_credentials_nor_use_them_elsewhere(project, on_s3, bucket):
    on_s3(bucket)
    load(project, {"n": 1})
    bucket.put("outside.csv", "a\n1\n")
    session = project.session()
    for listing in ("duckdb_settings()", "duckdb_secrets()", "duckdb_views()"):
        assert SECRET_KEY not in str(session.query(f"FROM {listing}, t").to_pylist())
    with pytest.raises(skippr.Error) as refusal:
        session.query("FROM duckdb_secrets(redact = false), t")
    assert SECRET_KEY not in str(refusal.value)
    chosen = f"SELECT count(*) AS n FROM t, which_secret('s3://{bucket.name}/outside.csv', 's3')"
    assert session.query(chosen)["n"].to_pylist() == [0]


def test_a_store_with_its_own_keys_and_a_private_certificate(
    project, on_s3, tmp_path_factory, monkeypatch
):
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout private.key -out public.crt"
    command += " -subj /CN=minio -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(folder / "public.crt"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "only for the catalog")
    with run_minio(folder, certificate=folder / "public.crt") as url:
        store = {"type": "r2", "endpoint": url, "region": "auto", "path_style": True}
        store |= {"access_key_id": ACCESS_KEY, "secret_access_key": "${OBJECTS_SECRET}"}
        monkeypatch.setenv("OBJECTS_SECRET", SECRET_KEY)
        on_s3(Bucket(url, "far", verify=str(folder / "public.crt")), store)
        load(project, {"n": 1})
        assert project.query("FROM t") == [[1]]


def test_a_file_that_is_refused_fails_the_query(project, on_s3, bucket, proxy):
    on_s3(bucket)
    load(project, {"n": 1})
    proxy.intercept = lambda request: 403 if ".parquet" in request.path else None
    error = project.run("query", "--sql", "FROM t", status=None)
    assert error.returncode != 0
    assert "403" in error.stderr
    assert SECRET_KEY not in error.stderr


def test_a_local_lake_does_not_load_the_extension(project):
    project.configure(lake=True)
    load(project, {"n": 1})
    loaded = (
        "SELECT count(*) FROM t, duckdb_extensions() WHERE loaded AND extension_name = 'httpfs'"
    )
    assert project.query(loaded) == [[0]]
