"""A user's script for the release of format version 2. Run it in an empty folder.

Every later build must pass it. Add to its end, and change a line only together with an upgrade
step in CHANGELOG.md.
"""

import json
import os
import subprocess
import threading
from pathlib import Path

import skippr


def skipprd(line, *more, status=0, stdin=""):
    command = ["skipprd", *line.split(), *more]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == status, (command, done.stderr)
    return done.stdout


def last_event(line):
    return json.loads(skipprd(f"{line} --output json").splitlines()[-1])


def raises(kind, call, *arguments):
    try:
        call(*arguments)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


# The command line, from `init` on.
Path("rides").mkdir()
Path("rides/a.csv").write_text("id,Rider Name,fare\n1,Ada,2.5\n2,Bo,4\n")
skipprd("init rides")
assert json.loads(skipprd("doctor --output json"))["ok"]
assert last_event("discover")["namespaces_discovered"] == 1
report = last_event("sync --once -p rides")
assert (report["event"], report["total_rows"], report["delivered"]) == ("sync_complete", 2, 2)
assert skipprd("query --format csv -s", "SELECT sum(fare) AS f FROM rides") == "f\n6.5\n"
skipprd("query --sql", "ALTER TABLE rides RENAME COLUMN rider_name TO rider")
plain = json.loads(skipprd("df --pipeline rides --plain"))
assert plain["header"] == ["id", "rider", "fare", "_loaded_at", "_commit", "_source_uri"]
assert [row[:3] for row in plain["rows"]] == [["1", "Ada", "2.5"], ["2", "Bo", "4.0"]]
assert skipprd("query --format jsonl", stdin="SELECT max(id) AS m FROM rides;") == '{"m":2}\n'
assert "rider" in skipprd("--log error schema --config skippr.yml")
(table,) = json.loads(skipprd("metadata show"))["namespaces"]
assert [field["field_type"] for field in table["fields"][:3]] == ["long", "string", "double"]
assert last_event("sync --full-refresh")["read"] == 2
assert "sources:" in skipprd("dbt sources")
skipprd("query -s", "DISABLE PIPELINE rides")
assert json.loads(skipprd("status --output json"))["pipelines"][0]["state"] == "disabled"
skipprd("query -s", "ENABLE PIPELINE rides")
skipprd("sync --no-such-flag", status=2)
skipprd("query -s", "FROM no_such_table", status=1)

skipprd("connect data-source stdin -p piped --name input")
skipprd("connect data-sink stdout -p piped --name output")
assert skipprd("sync --once -p piped --workspace other", stdin='{"a": 1}\n') == '{"a":1}\n'
assert Path(".skippr/other/piped").is_dir()

# Python, on the same project.
config = skippr.Config.discover()
assert skippr.Session(config.get_pipeline("rides")).df().num_rows == 2

Path("orders").mkdir()
Path("orders/a.jsonl").write_text(
    '{"id": 1, "total": 5, "to": {"zip": "N1"}}\n{"id": 1, "total": 6}\n{"id": 2, "total": "x"}\n'
)
os.environ["LAKE"] = Path("shop").absolute().as_uri()
lake = skippr.DataSinkSkipprLake(warehouse=skippr.EnvRef("LAKE"), catalog_table="catalog")
orders = skippr.Pipeline(
    data_source=config.data_source("orders", skippr.DataSourceFile(path="orders", namespace="o")),
    data_sink=config.data_sink("shop", lake, schema_sink="shop"),
    deadletter_sink=config.deadletter_sink("dead", skippr.DataSinkFile(output_dir="dead")),
    transform=skippr.Transform(flatten_events=True),
    write_policy="merge_by_key",
    primary_key=["id"],
    columns={"total": "long"},
)
session = skippr.Session(config.pipeline("orders", orders))
config.storage(skippr.LocalStorage()).store(skippr.SqliteStore()).save()
assert "${LAKE}" in skippr.Config.load("skippr.yml").to_yaml()

assert session.doctor()["ok"]
assert session.discover() == {"o": {"id": "long", "total": "long", "to_zip": "string"}}
counts = session.sync(True)
assert (counts["read"], counts["total_rows"], counts["deadlettered"]) == (3, 2, 1)
assert session.df("o").select(["id", "total"]).to_pylist() == [{"id": 1, "total": 6}]
assert session.write([{"id": 3, "total": 7}], "o")["delivered"] == 1
assert sum(batch.num_rows for batch in session.reader("FROM orders.o")) == 2
assert session.query("SELECT failure_code FROM orders._dl_orders")[0].to_pylist() == [
    "type_mismatch"
]

config.pipeline("orders", skippr.Pipeline(columns={}))
config.save()
assert last_event("replay -p orders")["read"] == 1

service = threading.Thread(target=session.sync)
service.start()
session.stop()
service.join()

error = raises(skippr.ConfigError, config.get_pipeline, "order")
assert isinstance(error, ValueError) and "order" in error.message and "orders" in error.hint
raises(skippr.SourceError, session.write, [{"id": object()}], "o")
