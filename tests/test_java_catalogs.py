"""Against Iceberg's own Java code. It needs Java 17 and Maven, so select it with `-m java`."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pyarrow
import pytest
from pyiceberg.catalog.rest import RestCatalog

from lakes import REGION, DynamoDbLake, FolderLake, GlueLake, RestLake, s3_properties
from project import lines
from s3_server import LOSE_REPLY, Proxy

pytestmark = pytest.mark.java

SOURCES = Path(__file__).parent / "java"


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Starts a REST server over the Java catalog that has these properties, and yields its URL."""
    class_path = tmp_path_factory.mktemp("java") / "class-path"
    resolve = ["mvn", "-q", "dependency:build-classpath", f"-Dmdep.outputFile={class_path}"]
    subprocess.run(resolve, cwd=SOURCES, check=True)

    @contextmanager
    def server(properties):
        java = ["java", "-XX:TieredStopAtLevel=1", "-cp", class_path.read_text()]
        arguments = [f"{key}={value}" for key, value in properties.items()]
        command = [*java, SOURCES / "CatalogServer.java", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield f"http://127.0.0.1:{int(process.stdout.readline())}"
            finally:
                process.kill()

    return server


@pytest.mark.parametrize("policy", ["append", "merge_by_key"])
def test_the_rest_handlers_take_our_commits(project, serve, policy):
    properties = {
        "type": "jdbc",
        "uri": f"jdbc:sqlite:{project.root}/java.db",
        "jdbc.schema-version": "V1",
        "warehouse": project.warehouse.as_uri(),
    }
    with serve(properties) as url, Proxy(url) as proxy:
        lake = RestLake(project, url, proxy)
        lake.block["object_store"] = {"type": "file"}
        proxy.intercept = lambda request: LOSE_REPLY if lake.is_commit(request) else None
        layout = {"batch_partition_fields": "kind", "batch_order_fields": "n"}
        lake.configure(write_policy=policy, primary_key=["n"], transform=layout)
        rows = {}
        for step, fare in enumerate([1, 2.5, 3]):
            n = step if policy == "append" else step % 2
            rows[n] = {"place": {"code": step}, "n": n, "kind": "xy"[step % 2], "fare": fare}
            project.write(f"{step}.json", lines(rows[n]))
            project.sync()
            assert lake.table().scan().to_arrow().sort_by("n").to_pylist() == list(rows.values())
        fares = [[n, row["fare"]] for n, row in rows.items()]
        assert project.query("select n, fare from p.t order by n") == fares


@pytest.mark.parametrize("kind", ["DynamoDb", "Glue", "Hadoop"])
def test_javas_catalog_takes_turns_with_ours(project, serve, bucket, moto, moto_proxy, kind):
    store = s3_properties(bucket)
    if kind == "Hadoop":
        lake, space, properties = FolderLake(project), "default", {"type": "hadoop"}
    else:
        lake = (GlueLake if kind == "Glue" else DynamoDbLake)(project, bucket, moto)
        space = lake.name if kind == "Glue" else "default"
        properties = {
            "catalog-impl": f"org.apache.iceberg.aws.{kind.lower()}.{kind}Catalog",
            f"{kind.lower()}.endpoint": moto,
            "dynamodb.table-name": lake.name,
            "client.region": REGION,
            "s3.path-style-access": "true",
            **store,
        }
    lake.load()
    with serve({**properties, "warehouse": lake.block["warehouse"]}) as url:
        java = RestCatalog("java", uri=url, **store)
        java.load_table((space, "t")).append(pyarrow.table({"n": [-1]}))
        lake.load()
        numbers = java.load_table((space, "t")).scan().to_arrow()["n"].to_pylist()
    assert sorted(numbers) == [-1, 0, 1, 2, 3]
