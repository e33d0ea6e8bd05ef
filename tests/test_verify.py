"""`verify`: receipts, and what it finds when a sink is changed behind Skippr's back."""

import json
import shutil
import sqlite3
from contextlib import closing

import pyarrow
import pyarrow.parquet
import pytest

import sinks
import skippr
from project import lines, numbered
from service import Service, eventually

COUNTS = ("read", "deadlettered", "filtered", "committed", "delivered", "pending", "discarded")


def verify(project, *flags, ok=True):
    done = project.run("verify", "--output", "json", *flags, status=0 if ok else 1)
    report = json.loads(done.stdout)
    assert report["ok"] == ok
    (pipeline,) = report["pipelines"]
    for run in pipeline["runs"]:
        assert run["read"] == run["committed"] + run["deadlettered"] + run["filtered"]
        assert run["committed"] == run["delivered"] + run["pending"] + run["discarded"]
    return pipeline


def receipts(project):
    return [tuple(run[key] for key in COUNTS) for run in verify(project)["runs"]]


def findings(project):
    found = verify(project, ok=False)["discrepancies"]
    return [(d["table"], d["first_commit"], d["last_commit"], d["rows"]) for d in found]


def table(report, name="t"):
    return next(table for table in report["tables"] if table["name"] == name)


def load_three_runs(sink):
    """Commit 1 has the numbers 0 to 9, commit 2 has 10 to 19, and commit 3 has 20 to 29."""
    for run in range(3):
        # A file that is replaced leaves no position for a later run to bring up to date.
        sink.project.write("a.json", numbered(10 * run + 10, 10 * run), mode="ab")
        sink.sync()
    assert [run["last_commit"] for run in verify(sink.project)["runs"]] == [1, 2, 3]
    return sink


def make(adapter, project, request, **pipeline):
    sink = adapter(project, request)
    sink.configure(**pipeline)
    return sink


@pytest.fixture
def lake(project, request):
    return load_three_runs(make(sinks.Lake, project, request))


@pytest.fixture
def database(project, request):
    return load_three_runs(make(sinks.Postgres, project, request)).database


@pytest.fixture
def files(project, request):
    folder = load_three_runs(make(sinks.File, project, request)).folder
    return sorted(folder.rglob("*.parquet"), key=lambda path: path.name)


def test_each_run_has_a_receipt(project, request):
    sink = make(sinks.Lake, project, request, deadletters=True)
    project.write("a.json", numbered(3) + "{oops\n")
    sink.sync()
    sink.sync()
    project.write("b.json", numbered(5, 3))
    with sink.down():
        sink.sync(status=1)
    assert receipts(project) == [(4, 1, 0, 3, 3, 0, 0), (2, 0, 0, 2, 0, 2, 0)]
    sink.sync()
    assert receipts(project) == [(4, 1, 0, 3, 3, 0, 0), (2, 0, 0, 2, 2, 0, 0)]
    report = project.session().verify()
    assert report == verify(project)
    assert [(t["name"], t["rows"], t["expected"]) for t in report["tables"]] == [
        ("_dl_p", 1, 1),
        ("t", 5, 5),
    ]
    assert "t: 5 rows in the Iceberg table default.t, as expected" in project.run("verify").stdout


def test_a_reset_discards_what_was_pending(project):
    project.write("a.json", numbered(3))
    project.sync()
    assert receipts(project) == [(3, 0, 0, 3, 0, 3, 0)]
    project.query("RESET PIPELINE p FORCE")
    project.sync()
    assert receipts(project) == [(3, 0, 0, 3, 0, 0, 3), (3, 0, 0, 3, 0, 3, 0)]


@pytest.mark.parametrize("statement", ["RESET", "DROP"])
@pytest.mark.parametrize("adapter", [sinks.File, sinks.Lake], ids=lambda a: a.__name__)
def test_a_pipeline_that_starts_over_raises_no_alarm(project, request, adapter, statement):
    load_three_runs(make(adapter, project, request))
    project.query(f"{statement} PIPELINE p")
    verify(project)
    project.session().write([{"n": 30}], "t")
    assert table(verify(project))["rows"] == 31


def test_a_killed_service_has_a_receipt_for_its_held_rows(project, request):
    make(sinks.File, project, request, sync_frequency_seconds=1, buffer_threshold_seconds=3600)
    project.write("a.json", numbered(2))
    with Service(project) as service:
        eventually(lambda: project.run("verify", status=None).returncode == 0)
        eventually(lambda: sum(run["committed"] for run in verify(project)["runs"]) == 2)
        service.kill()
    project.write("b.json", numbered(5, 2))
    project.sync()
    assert receipts(project) == [(2, 0, 0, 2, 2, 0, 0), (3, 0, 0, 3, 3, 0, 0)]


def test_a_pipeline_that_has_no_journal_fails(project):
    assert "has no journal" in project.run("verify", status=1).stderr
    with pytest.raises(skippr.ConfigError, match="has no journal"):
        project.session().verify()


def test_a_damaged_segment_is_named(project):
    project.write("a.json", numbered(3))
    project.sync()
    (segment,) = project.segments()
    segment.write_bytes(segment.read_bytes().replace(b"PAR1", b"PAR0", 1))
    assert findings(project) == [("t", 1, 1, 0)]
    assert segment.name in project.run("verify", "--accept", status=1).stdout


def test_a_load_that_the_journal_does_not_have_is_found(lake):
    with closing(sqlite3.connect(lake.project.state / "journal.db")) as journal, journal:
        journal.execute("UPDATE tables SET rows = rows - 10")
    assert findings(lake.project) == [("t", 1, 3, 10)]


def test_rows_deleted_from_a_lake(lake):
    lake.project.iceberg().delete("n in (12, 13)")
    assert findings(lake.project) == [("t", 2, 2, -2)]
    lake.project.write("b.json", numbered(31, 30))
    lake.sync()
    assert findings(lake.project) == [("t", 2, 2, -2)]
    assert "commit 2: another writer removed 2 rows" in lake.project.run("verify", status=1).stdout


def test_a_row_exchanged_in_a_lake(lake):
    iceberg = lake.project.iceberg()
    iceberg.delete("n = 0")
    iceberg.append(pyarrow.table({"n": [99]}))
    assert findings(lake.project) == [("t", 1, 1, -1), ("t", 3, 3, 1)]


def test_a_change_outlasts_the_history_of_a_lake(lake):
    lake.project.iceberg().delete("n = 0")
    lake.project.write("b.json", numbered(31, 30))
    lake.sync()
    iceberg = lake.project.iceberg()
    old = [snapshot.snapshot_id for snapshot in iceberg.snapshots()[:-1]]
    iceberg.maintenance.expire_snapshots().by_ids(old).commit()
    assert findings(lake.project) == [("t", 1, 4, -1)]


def test_a_file_lost_from_a_lake(lake):
    (file,) = lake.project.warehouse.rglob("0000000002-*.parquet")
    file.unlink()
    assert findings(lake.project) == [("t", 2, 2, -10)]
    assert file.name in lake.project.run("verify", "--accept", status=1).stdout


def test_a_lake_that_was_dropped(lake):
    lake.catalog().drop_table(("default", "t"))
    assert findings(lake.project) == [("t", 1, 3, 0)]


def test_a_full_refresh_mends_a_lake(lake):
    lake.project.iceberg().delete("n = 0")
    verify(lake.project, "--accept")
    lake.project.run("sync", "--full-refresh")
    assert table(verify(lake.project))["expected"] == 30


def test_an_accepted_change_hides_no_later_one(lake):
    lake.project.iceberg().delete("n = 0")
    report = lake.project.session().verify(accept=True)
    assert (report["ok"], [change["rows"] for change in report["accepted"]]) == (True, [-1])
    assert table(verify(lake.project))["expected"] == 29
    lake.project.iceberg().delete("n = 20")
    assert findings(lake.project) == [("t", 3, 3, -1)]


def test_rows_deleted_from_postgres(project, database):
    database.sql("DELETE FROM t WHERE n IN (12, 13)")
    assert findings(project) == [("t", 2, 2, -2)]
    verify(project, "--accept")
    database.sql("DELETE FROM t WHERE n = 14; INSERT INTO t VALUES (98), (99)")
    assert findings(project) == [("t", 2, 2, -1), ("t", 1, 3, 2)]
    verify(project, "--accept")
    assert table(verify(project))["rows"] == 29


def test_a_row_changed_in_postgres(project, database):
    database.sql("UPDATE t SET n = -1 WHERE n = 25")
    assert findings(project) == [("t", 3, 3, -1), ("t", 1, 3, 1)]


@pytest.mark.parametrize(
    "rewrite",
    [
        "VACUUM (FULL, FREEZE) t",
        "CREATE TABLE copy AS TABLE t; DROP TABLE t; ALTER TABLE copy RENAME TO t",
    ],
)
def test_a_postgres_table_that_is_written_again_raises_no_alarm(project, database, rewrite):
    database.sql(rewrite)
    project.write("b.json", numbered(32, 30))
    project.sync()
    verify(project)
    database.sql("DELETE FROM t WHERE n = 30")
    assert findings(project) == [("t", 4, 4, -1)]


def test_rows_that_were_there_or_were_rejected_raise_no_alarm(project, request):
    sink = sinks.Postgres(project, request)
    sink.block = {"Postgres": {**sink.database.block, "on_violation": "deadletter"}}
    sink.configure(deadletters=True)
    sink.database.sql("CREATE TABLE t (n bigint CHECK (n <> 1)); INSERT INTO t VALUES (7)")
    project.write("a.json", numbered(3))
    sink.sync()
    report = verify(project)
    assert [table(report)[key] for key in ("rows", "expected", "rejected")] == [3, 3, 1]
    assert table(report, "_dl_p")["rows"] == 1


@pytest.mark.parametrize("adapter", [sinks.Postgres, sinks.Snowflake], ids=lambda a: a.__name__)
def test_a_row_deleted_from_a_merged_table(project, request, adapter):
    sink = make(adapter, project, request, write_policy="merge_by_key", primary_key=["n"])
    for start in (0, 2):
        project.write("a.json", numbered(start + 4, start), mode="ab")
        sink.sync()
    assert table(verify(project))["expected"] == 6
    (sink.database if adapter is sinks.Postgres else sink.schema).sql("DELETE FROM t WHERE n = 3")
    project.write("a.json", lines({"n": 0}), mode="ab")
    sink.sync()
    assert findings(project) == [("t", 1, 3, -1)]


def test_a_file_removed_from_a_folder(project, files):
    files[1].unlink()
    assert findings(project) == [("t", 2, 2, -10)]
    verify(project, "--accept")
    files[2].unlink()
    assert findings(project) == [("t", 3, 3, -10)]


def test_files_added_to_a_folder(project, files):
    shutil.copy(files[0], files[0].with_suffix(".copy.parquet"))
    shutil.copy(files[0], files[0].with_name("0000000009-000000-0.parquet"))
    pyarrow.parquet.write_table(pyarrow.table({"n": [1, 2]}), files[0].with_name("mine.parquet"))
    files[0].with_name("_SUCCESS").write_text("done\n")
    assert findings(project) == [("t", None, None, 2), ("t", 1, 1, 10), ("t", 4, 9, 10)]


def test_a_line_cut_from_a_json_file(project, request):
    sink = sinks.File(project, request)
    sink.block["File"]["format"] = "json"
    sink.configure()
    (file,) = load_three_runs(sink).folder.rglob("0000000003-*.json")
    file.write_text(file.read_text().partition("\n")[2])
    assert findings(project) == [("t", 3, 3, -1)]
