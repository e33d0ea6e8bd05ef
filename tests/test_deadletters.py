"""Records that cannot be loaded: what is kept of them, what is said, and replay."""

import json
import shutil

import pytest

import sinks
from project import lines, numbered


def test_a_deadletter_says_what_where_and_why(project):
    project.configure(deadletters=True, columns={"n": "long"})
    path = project.write("a.json", b'{"n":1}\n\n{"n":"x"}\n{"s":"\\\\\xff"}\n')
    project.sync()
    mismatch, invalid = project.deadletters()
    assert mismatch.pop("processed_time") == mismatch.pop("event_time") > 1_700_000_000_000
    assert mismatch.pop("id") != invalid["id"]
    assert mismatch == {
        "namespace": "t",
        "record": '{"n":"x"}',
        "error": '"x" is not exactly a long, as the declared column n needs',
        "failure_code": "type_mismatch",
        "source_uri": path.as_uri(),
        "offset_key": "in/a.json",
        "offset_pos": 3,
    }
    assert (invalid["record"], invalid["failure_code"]) == (r'{"s":"\\\\\xff"}', "invalid_text")
    assert project.query("select count(*) from p._dl_p") == [[2]]


def test_ids_are_distinct_and_the_same_in_any_run(project):
    project.write("a.json", '[{"n":1},5,5]\n' * 20)
    runs = []
    for chunk_bytes in (1, 10**6):
        project.configure(deadletters=True, chunk_bytes=chunk_bytes)
        project.sync()
        runs.append([(row["id"], row["offset_pos"]) for row in project.deadletters()])
        shutil.rmtree(project.state)
        shutil.rmtree(project.root / "dead")
    assert runs[0] == runs[1]
    assert len(set(runs[0])) == 40


def test_they_reach_the_sink_once_even_if_it_was_down_or_our_record_is_lost(project):
    project.configure(deadletters=True)
    project.write("a.json", numbered(2) + "broken\n")
    (project.root / "dead").write_text("in the way")
    assert project.sync(status=1)["total_rows"] == 2
    (project.root / "dead").unlink()
    journal = (project.state / "journal.db").read_bytes()
    project.sync()
    (project.state / "journal.db").write_bytes(journal)
    project.sync()
    assert [row["record"] for row in project.deadletters()] == ["broken"]


@pytest.mark.parametrize(
    ("bad", "settings", "status"),
    [
        (1, {}, 1),
        (2, {"max_deadletters": 1}, 1),
        (2, {"max_deadletters": 2}, 0),
        (2, {"deadletters": True}, 0),
        (1, {"deadletters": True, "max_deadletters": 0}, 1),
    ],
)
def test_a_run_says_what_it_set_aside_and_fails_if_that_is_too_much(project, bad, settings, status):
    project.configure(**settings)
    project.write("a.json", numbered(10 - bad) + '{"s":"cut\n' * bad)
    run = project.sync(status=status)
    assert (run["total_rows"], run["deadlettered"]) == (10 - bad, bad)
    assert "in/a.json:10: invalid JSON: a string is not closed" in run["stderr"]
    assert ("discarded" in run["stderr"]) == ("deadletters" not in settings)


def test_replay_loads_each_deadletter_at_most_once(project):
    project.configure(lake=True, deadletters=True, on_schema_change="deadletter")
    project.write("a.json", lines({"n": 1}))
    project.sync()
    project.write(
        "b.json", lines({"n": 2, "x": 1}, {"n": 3, "y": 1}, {"n": 4}) + '{"n":9},"broken\n'
    )
    project.write("c.csv", 'n;x\n5;"2"\n')
    assert project.sync()["deadlettered"] == 4

    def replay():
        event = json.loads(project.run("replay", "--output", "json").stdout.splitlines()[-1])
        return event["total_rows"], event["deadlettered"]

    assert replay() == (0, 4)
    project.configure(
        lake=True, deadletters=True, on_schema_change="deadletter", columns={"x": "long"}
    )
    assert replay() == (2, 2)
    project.configure(lake=True, deadletters=True)
    assert replay() == (1, 1)
    assert project.session().replay()["total_rows"] == 0
    assert project.query("select n, x from p.t order by n") == [
        [1, None],
        [2, 1],
        [3, None],
        [4, None],
        [5, 2],
    ]
    assert project.iceberg().scan().to_arrow().num_rows == 5
    assert len(project.deadletters()) == 4


def test_small_segments_are_joined_and_each_row_keeps_its_mark(project):
    def configure(**columns):
        project.configure(deadletters=True, columns=columns, on_schema_change="deadletter")

    def set_aside(numbers):
        for n in numbers:
            project.session().write([{"n": n, "a": 1}, {"n": -n, "b": 1}], namespace="t")

    configure()
    project.session().write([{"n": 0}], namespace="t")
    set_aside(range(1, 11))
    replayed = {row["id"] for row in project.deadletters() if '"a"' in row["record"]}
    configure(a="long")
    assert project.session().replay()["total_rows"] == 10
    unread = project.session().reader("select count(*) as n from p._dl_p")
    set_aside(range(11, 17))
    assert unread.read_all().to_pylist() == [{"n": 10}]
    del unread
    set_aside(range(17, 33))

    ids = [row["id"] for row in project.deadletters()]
    assert len(ids) == 42
    still_open = [row["id"] for row in project.deadletters() if row["id"] not in replayed]
    assert [id for (id,) in project.query("select id from p._dl_p order by id")] == sorted(
        still_open
    )
    of_rows = 1 + 1 + 22
    assert len(project.segments()) == of_rows + 2
    project.run("doctor")
    configure(a="long", b="long")
    assert project.session().replay()["total_rows"] == 32
    assert project.query("select n from p.t order by n") == [[n] for n in range(-32, 33)]
    assert project.query("from p._dl_p") == []


def test_a_table_that_goes_back_among_joined_segments_gets_no_row_twice(project, snowflake):
    project.configure(on_schema_change="deadletter")
    sinks.attach(project, "deadletter_sink", {"Snowflake": snowflake.block})
    session = project.session()
    session.write([{"n": 0}], namespace="t")
    for n in range(16):
        session.write([{"n": n, "a": 1}], namespace="t")
        if n == 4:
            restore = sinks.back_up_warehouse(snowflake.sql, "_dl_p")
    restore()
    assert "has gone back to commit 6 of " in project.sync(status=1)["stderr"]
    assert len(snowflake.sql("SELECT id FROM _dl_p")) == 5

    snowflake.sql("DROP TABLE _dl_p")
    project.sync()
    assert len(snowflake.sql("SELECT id FROM _dl_p")) == 16


def test_replay_of_records_inside_envelopes(project):
    transform = {"record_field_path": "items"}
    project.configure(deadletters=True, transform=transform, columns={"n": "long"})
    project.write(
        "a.json", lines({"items": [{"n": 1}, {"n": "x"}]}, {"data": [{"n": 2}, {"n": 3}]})
    )
    project.sync()
    project.configure(deadletters=True, transform={"record_field_path": "data"})
    project.run("replay")
    assert project.query("from p.t order by n") == [[1, None], [2, None], [3, None], [None, "x"]]
    assert len(project.segments()) == 2, "deadletters leave the WAL once all are replayed"


def test_the_file_sink_takes_rows_as_json_and_sql_says_where_they_went(project):
    config = json.loads(project.config_file.read_text())
    config["pipelines"]["p"]["data_sink"] = "out"
    config["data_sinks"] = {"out": {"File": {"output_dir": "out", "format": "json"}}}
    project.config_file.write_text(json.dumps(config))
    project.write("a.json", numbered(2))
    project.sync()
    (written,) = (project.root / "out/t").glob("p_year=*/p_month=*/p_day=*/*.json")
    assert written.read_text() == numbered(2)
    assert "2 rows of p.t already delivered" in project.run("df").stderr
