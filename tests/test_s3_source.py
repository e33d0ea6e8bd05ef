import gzip
import io
import json
import random
import signal
import subprocess
import sys
import threading
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from project import numbered
from s3_server import SECRET_KEY, Bucket, run_minio


def read_from(project, bucket, skippr=None, **options):
    options = {"s3_bucket": bucket.name, "namespace": "t", **options}
    config = {
        "skippr": skippr or {},
        "pipelines": {"p": {"data_source": "data_sources.s", "chunk_bytes": "64KiB"}},
        "data_sources": {"s": {"S3": {k: v for k, v in options.items() if v is not None}}},
    }
    project.config_file.write_text(json.dumps(config, indent=1))


def numbers(project):
    return [n for [n] in project.query("SELECT n FROM p.t ORDER BY n")]


def one_each(*keys):
    return {key: numbered(n + 1, n) for n, key in enumerate(keys)}


def is_listing(request):
    return "list-type=2" in request.path


def test_2500_objects_load_once_each_whatever_becomes_of_a_listing(
    project, bucket, proxy, monkeypatch
):
    bucket.put_in_bulk(one_each(*(f"in/{n:04}.json" for n in range(2500))))
    read_from(project, bucket, s3_prefix="in")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    proxy.intercept = lambda request: 500 if "continuation-token" in request.path else None
    failed = project.sync(status=1)
    assert f"cannot list s3://{bucket.name}/in/" in failed["stderr"]
    assert len(proxy.requests) == 2

    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    assert project.sync()["total_rows"] == 2500
    bucket.put("in/0000-late.json", numbered(2501, 2500))
    assert project.sync()["total_rows"] == 1
    assert project.sync()["total_rows"] == 0
    assert numbers(project) == list(range(2501))


def test_small_objects_are_fetched_together_and_never_again(project, bucket, proxy):
    bucket.put_all(one_each(*(f"{n}.json" for n in range(8))))
    read_from(project, bucket)
    together = threading.Barrier(8, timeout=60)

    def wait_for_the_others(request):
        if not is_listing(request):
            together.wait()

    proxy.intercept = wait_for_the_others
    assert project.sync()["total_rows"] == 8
    assert not together.broken
    proxy.requests.clear()
    project.sync()
    assert len(proxy.requests) == 1


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("hire", [0, 1]),
        ("hire/", [0, 1]),
        ("/hire", [0, 1]),
        ("hire/a.json", [0]),
        ("logs/2026-03", [4, 5]),
        ("logs/2026-03-01.json", [4]),
        (None, [0, 1, 2, 3, 4, 5, 6]),
    ],
)
def test_a_prefix_is_a_folder_an_object_or_the_start_of_a_name(project, bucket, prefix, expected):
    hire = ["hire/a.json", "hire/sub/b.json", "hire-old/a.json", "hire.json"]
    logs = ["logs/2026-03-01.json", "logs/2026-03-01.json.2", "logs/2026-04-01.json"]
    bucket.put_all(one_each(*hire, *logs))
    read_from(project, bucket, s3_prefix=prefix)
    project.sync()
    assert numbers(project) == expected


def test_an_empty_folder_does_not_give_way_to_its_neighbour(project, bucket):
    bucket.put("hire-old/a.json", numbered(1))
    read_from(project, bucket, s3_prefix="hire")
    done = project.sync()
    assert done["read"] == 0
    assert "has no files to read" in done["stderr"]


def test_odd_keys_are_read_and_litter_is_not(project, bucket):
    names = ["a b", "a+b", "a%20b", "100%", "café 東京", "d=1/x&y", "q?#[*]", "a:b@c,$;'", "a\x01b"]
    bucket.put_all(one_each(*(f"a +%é/rides/{name}.json" for name in names)))
    bucket.put_all({"a +%é/rides/": "", "a +%é/rides/_SUCCESS": "x", "a +%é/rides/0.json": ""})
    read_from(project, bucket, s3_prefix="a +%é", namespace=None)
    project.sync()
    assert project.query("SELECT count(DISTINCT n), count(*) FROM p.rides") == [[len(names)] * 2]


def test_an_object_that_grew_gives_only_its_new_records(project, bucket):
    read_from(project, bucket)
    for count in (3, 5):
        bucket.put("a.json", numbered(count))
        project.sync()
    assert numbers(project) == list(range(5))


def test_transient_failures_are_retried(project, bucket, proxy):
    bucket.put_all(one_each("a.json", "b.json"))
    read_from(project, bucket)
    tries = Counter()

    def fail_first_try(request):
        tries[request.path] += 1
        return 503 if tries[request.path] == 1 else None

    proxy.intercept = fail_first_try
    project.sync()
    assert numbers(project) == [0, 1]


def as_parquet(count):
    noise = random.Random(1)
    columns = {"n": range(count), "noise": [noise.random() for _ in range(count)]}
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), row_group_size=count // 3)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "encode", [numbered, lambda count: gzip.compress(numbered(count).encode(), 1), as_parquet]
)
def test_a_large_object_is_read_in_ranges(project, bucket, proxy, encode):
    count = 300_000
    bucket.put("large", encode(count))
    read_from(project, bucket, skippr={"memory_limit": "4MiB"})
    project.sync()
    read_from(project, bucket)  # The query needs more memory.
    totals = project.query("SELECT count(DISTINCT n), count(*), max(n) FROM p.t")
    assert totals == [[count, count, count - 1]]
    assert {"bytes=0-262143", "bytes=262144-524287"} <= {span for _, span in proxy.requests}


def test_an_object_replaced_while_it_is_read_is_never_mixed(project, bucket, proxy):
    bucket.put("a.json", numbered(1))
    read_from(project, bucket, skippr={"memory_limit": "4MiB"}, on_file_change="replace")
    project.sync()
    bucket.put("b.json", numbered(300_000, 100_000))
    replacement = numbered(700_000, 500_000)

    def replace(request):
        if request.headers.get("Range", "").startswith("bytes=1572864-"):
            bucket.put("b.json", replacement)

    proxy.intercept = replace
    failed = project.sync(status=1)
    assert f"s3://{bucket.name}/b.json: the object was replaced" in failed["stderr"]
    assert project.query("SELECT count(*) FROM p.t WHERE n >= 300000") == [[0]]
    proxy.intercept = lambda request: None
    project.sync()
    assert project.query("SELECT count(*), min(n) FROM p.t WHERE n > 0") == [[200_000, 500_000]]


@pytest.mark.parametrize("hangs_on_listing", [True, False])
def test_ctrl_c_ends_a_sync_whose_server_hangs(project, bucket, proxy, hangs_on_listing):
    bucket.put_all(one_each("a.json", "b.json"))
    read_from(project, bucket)
    hanging = threading.Event()

    def hang(request):
        if is_listing(request) == hangs_on_listing:
            hanging.set()
            proxy.closing.wait()

    proxy.intercept = hang
    sync = project.start("sync", "--once")
    assert hanging.wait(60)
    sync.send_signal(signal.SIGINT)
    assert sync.wait(20) == 130  # Sooner than the request would time out.
    proxy.intercept = lambda request: None
    project.sync()
    assert numbers(project) == [0, 1]


@pytest.mark.parametrize(
    ("options", "variables", "expected"),
    [
        ({"s3_bucket": "absent"}, {}, ["s3://absent/", "Check the bucket's name"]),
        ({"s3_bucket": "s3://acme/raw"}, {}, ["skippr.yml:", "not the name of a bucket"]),
        ({"s3_prefix": "s3://acme/raw"}, {}, ["skippr.yml:", "does not include the bucket"]),
        ({"endpoint_url": "127.0.0.1:9"}, {}, ["skippr.yml:", "http://"]),
        ({"anonymous": True}, {}, ["AccessDenied", "s3:ListBucket"]),
        ({}, {"AWS_SECRET_ACCESS_KEY": SECRET_KEY * 2}, ["wrong or have expired"]),
        ({}, {"AWS_ACCESS_KEY_ID": ""}, ["no AWS credentials", "anonymous"]),
    ],
)
def test_errors_name_the_cure(project, bucket, monkeypatch, options, variables, expected):
    read_from(project, bucket, **options)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    stderr = project.run("sync", "--once", "--log", "debug", status=1).stderr
    assert all(text in stderr for text in expected), stderr
    assert SECRET_KEY not in stderr


def test_a_public_bucket_needs_no_credentials(project, bucket, monkeypatch):
    bucket.put("a.json", numbered(2))
    statement = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:ListBucket", "s3:GetObject"],
        "Resource": [f"arn:aws:s3:::{bucket.name}", f"arn:aws:s3:::{bucket.name}/*"],
    }
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    bucket.client.put_bucket_policy(Bucket=bucket.name, Policy=policy)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "")
    read_from(project, bucket, anonymous=True)
    assert project.sync()["total_rows"] == 2


def test_the_environment_gives_the_bucket_and_a_profile_the_keys(project, bucket, monkeypatch):
    bucket.put_all(one_each("in/a.json", "out/a.json"))
    profiles = project.root / "credentials"
    profiles.write_text(f"[etl]\naws_access_key_id=testing\naws_secret_access_key={SECRET_KEY}\n")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(profiles))
    monkeypatch.setenv("AWS_PROFILE", "etl")
    monkeypatch.setenv("DATA_SOURCE_S3_BUCKET", bucket.name)
    monkeypatch.setenv("DATA_SOURCE_S3_PREFIX", "in")
    read_from(project, bucket, s3_bucket=None)
    project.sync()
    assert numbers(project) == [0]


def test_tls_with_a_private_certificate_in_another_region(project, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("tls")
    certificate = folder / "public.crt"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout private.key -out public.crt"
    subject = "-subj /CN=minio -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{request} {subject}".split(), cwd=folder, check=True, capture_output=True)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with run_minio(folder, region="eu-west-2", certificate=certificate) as url:
        bucket = Bucket(url, "far", region="eu-west-2", verify=str(certificate))
        read_from(project, bucket, endpoint_url=url)
        assert "AWS_CA_BUNDLE" in project.sync(status=1)["stderr"]
        for variable in ("AWS_CA_BUNDLE", "SSL_CERT_FILE"):
            bucket.put(f"{variable}.json", numbered(1))
            with monkeypatch.context() as patch:
                patch.setenv(variable, str(certificate))
                assert project.sync()["total_rows"] == 1


def test_python_exits_cleanly_beside_pyarrows_own_s3_client(project, bucket):
    bucket.put("a.json", numbered(2))
    read_from(project, bucket)
    script = f"""
import os, sys, skippr
from pyarrow import fs
s3 = fs.S3FileSystem(endpoint_override="{bucket.url}", region="us-east-1")
session = skippr.Session(skippr.Config.discover().get_pipeline("p"))
assert session.sync(once=True)["total_rows"] == 2
assert s3.get_file_info("{bucket.name}/a.json").is_file
fs.finalize_s3()
assert session.sync(once=True)["total_rows"] == 0
"""
    subprocess.run([sys.executable, "-c", script], cwd=project.root, check=True, timeout=120)
