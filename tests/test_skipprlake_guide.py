"""SkipprLake as existing configs and scripts write it, and the rules for its catalog."""

import json
import subprocess

import boto3
import pytest
import yaml
from pyiceberg.catalog.dynamodb import DynamoDbCatalog

import skippr
from lakes import REGION, DynamoDbLake, Lake, fresh_name, s3_properties
from project import numbered
from s3_server import ACCESS_KEY, SECRET_KEY, Bucket

PIPELINE = """\
pipelines:
  reports:
    data_source: data_sources.sample
    {sink}
data_sources:
  sample:
    File:
      path: in
      namespace: {table}
"""
BLOCK = """\
    SkipprLake:
      warehouse: s3://my-iceberg-warehouse/
      catalog_table: my-iceberg-catalog
      region: us-east-1
      table_namespace: bronze
"""
SINKS = f"""\
data_sinks:
  lake:
{BLOCK}\
    schema_sink: schema_sinks.lake_schema

schema_sinks:
  lake_schema:
{BLOCK}"""


@pytest.fixture(scope="module")
def warehouse(minio):
    return Bucket(minio, "my-iceberg-warehouse")


def by_python(config_file):
    from skippr import Config, DataSinkSkipprLake, Pipeline

    cfg = Config.discover()
    lake = cfg.data_sink(
        "lake",
        DataSinkSkipprLake(
            warehouse="s3://my-iceberg-warehouse/",
            catalog_table="my-iceberg-catalog",
            region="us-east-1",
            table_namespace="bronze",
        ),
        schema_sink="lake_schema",
    )
    cfg.pipeline("reports", Pipeline(data_source=cfg.get_data_source("sample"), data_sink=lake))
    cfg.save()


def by_cli(config_file):
    script = """
    skipprd connect data-sink skipprlake --pipeline reports --name lake \
      --warehouse s3://my-iceberg-warehouse/ --catalog-table my-iceberg-catalog \
      --region us-east-1 --table-namespace bronze
    skipprd connect schema-sink skipprlake --pipeline reports --name lake_schema
    """
    subprocess.run(["bash", "-ec", script], check=True)


def by_yaml(config_file):
    config_file.write_text(
        PIPELINE.format(sink="data_sink: data_sinks.lake", table="by_yaml") + SINKS
    )


@pytest.mark.parametrize("configure", [by_python, by_cli, by_yaml])
def test_the_examples_fill_s3_and_dynamodb(project, warehouse, moto, monkeypatch, configure):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("AWS_ENDPOINT_URL", warehouse.url)
    monkeypatch.setenv("AWS_ENDPOINT_URL_DYNAMODB", moto)
    name = configure.__name__
    project.config_file.write_text(PIPELINE.format(sink="", table=name))
    configure(project.config_file)
    written = yaml.safe_load(project.config_file.read_text())
    block = yaml.safe_load(BLOCK)["SkipprLake"]
    assert written["data_sinks"]["lake"]["SkipprLake"] == block
    assert written["schema_sinks"]["lake_schema"]["SkipprLake"] == block

    project.write("a.json", numbered(3))
    session = skippr.Session(skippr.Config.discover().get_pipeline("reports"))
    assert session.doctor()["ok"]
    session.sync(once=True)
    client = boto3.client("dynamodb", endpoint_url=moto, region_name=REGION)
    properties = {"table-name": "my-iceberg-catalog", **s3_properties(warehouse)}
    table = DynamoDbCatalog("other", client=client, **properties).load_table(("bronze", name))
    assert table.location() == f"s3://my-iceberg-warehouse/bronze/{name}"
    assert sorted(table.scan().to_arrow()["n"].to_pylist()) == [0, 1, 2]
    assert sorted(session.df()["n"].to_pylist()) == [0, 1, 2]


def test_r2_keeps_its_keys_and_region_from_dynamodb(project, bucket, moto, moto_proxy, monkeypatch):
    lake = DynamoDbLake(project, bucket, moto)
    lake.block |= yaml.safe_load("""
        object_store:
          type: r2
          endpoint: ${OBJECTS_S3_ENDPOINT}
          region: auto
          access_key_id: ${OBJECTS_ACCESS_KEY_ID}
          secret_access_key: ${OBJECTS_SECRET_ACCESS_KEY}
          path_style: true
    """)
    lake.configure()
    variables = {
        "OBJECTS_S3_ENDPOINT": bucket.url,
        "OBJECTS_ACCESS_KEY_ID": ACCESS_KEY,
        "OBJECTS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_ACCESS_KEY_ID": "for-dynamodb",
        "AWS_SECRET_ACCESS_KEY": "for-dynamodb-only",
        "AWS_ENDPOINT_URL": moto_proxy.url,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    requests = []
    moto_proxy.intercept = requests.append
    project.write("a.json", numbered(2))
    done = project.run("sync", "--once", "--log", "debug")

    assert lake.numbers() == [0, 1]
    assert project.query("select count(*) from p.t") == [[2]]
    assert requests
    for request in requests:
        assert "Credential=for-dynamodb/" in request.headers["Authorization"]
        assert "/us-east-1/dynamodb/" in request.headers["Authorization"]
    keys = [entry["Key"] for entry in bucket.client.list_objects(Bucket=bucket.name)["Contents"]]
    assert "lake/default/t/metadata/version-hint.text" in keys
    contents = [bucket.client.get_object(Bucket=bucket.name, Key=k)["Body"].read() for k in keys]
    contents += [path.read_bytes() for path in project.root.rglob("*") if path.is_file()]
    contents += [done.stdout.encode(), done.stderr.encode(), *(r.body for r in requests)]
    assert not [content for content in contents if SECRET_KEY.encode() in content]


def local_lake(project):
    block = {"warehouse": project.warehouse.as_uri(), "object_store": {"type": "file"}}
    return Lake(project, "SkipprLake", {**block, "catalog_table": fresh_name()})


@pytest.mark.parametrize("first", ["sqlite", "dynamodb"])
def test_a_region_does_not_switch_the_catalog_of_a_local_lake(project, moto_proxy, first):
    lake = local_lake(project)
    plain, regional = lake.block, {**lake.block, "region": REGION}
    lake.block, changed = (plain, regional) if first == "sqlite" else (regional, plain)
    lake.configure()
    lake.load()
    assert bool(moto_proxy.requests) == (first == "dynamodb")

    lake.block = changed
    lake.configure()
    assert f"Set `catalog: {first}` to keep its tables" in lake.load(status=1)["stderr"]
    lake.block = {**changed, "catalog": first}
    lake.configure()
    project.sync()
    assert project.query("select count(*), count(distinct n) from p.t") == [[4, 4]]


def test_two_pipelines_of_a_config_may_not_share_a_namespace(project):
    lake = local_lake(project)
    config = json.loads(project.config_file.read_text())
    twin = {**lake.block, "warehouse": lake.block["warehouse"] + "/./"}
    config["data_sinks"]["m"] = {"SkipprLake": twin}
    config["pipelines"]["q"] = {"data_source": "data_sources.s", "data_sink": "data_sinks.m"}
    project.config_file.write_text(json.dumps(config))
    project.write("a.json", numbered(2))
    clash = "the pipelines p and q write to the same namespace"
    assert clash in project.run("sync", "--once", "-p", "p", status=1).stderr
    assert clash in project.run("doctor", "-p", "p", status=1).stdout
    assert not project.warehouse.exists()

    for namespace in "${UNSET}", "silver":
        twin["table_namespace"] = namespace
        project.config_file.write_text(json.dumps(config))
        project.run("sync", "--once", "-p", "p")
    project.run("sync", "--once", "-p", "q")


def test_a_table_with_no_owner_gets_one_with_its_next_commit(project):
    project.configure(lake=True)
    project.write("a.json", numbered(2))
    project.sync()
    project.iceberg().transaction().remove_properties("skippr.owner").commit_transaction()
    project.write("b.json", numbered(4, 2))
    project.sync()
    assert project.iceberg().properties["skippr.owner"] == "default/p"
    assert project.iceberg().scan().to_arrow().num_rows == 4
