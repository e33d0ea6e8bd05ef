"""skipprd's commands, outputs and errors."""

import csv
import io
import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from project import lines, numbered

AWKWARD = {"n": 1, "s": 'a,"b"\n\x1b[2J', "e": "", "z": None, "o": {"xs": [0.1, None]}}


@pytest.fixture
def loaded(project):
    project.write("a.json", lines(AWKWARD))
    project.sync()
    return project


def on_a_terminal(project, *arguments):
    ours, theirs = pty.openpty()
    with (
        project.start(*arguments, stdout=theirs, stderr=theirs) as process,
        os.fdopen(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while block := screen.read(4096):
                shown += block
        except OSError:  # How a terminal ends.
            pass
    assert process.returncode == 0, shown
    return shown.decode()


def test_the_example_loads_and_answers_its_query(project, monkeypatch):
    example = Path(__file__).parents[1] / "examples/bikehire"
    shutil.copytree(example, project.root, dirs_exist_ok=True)
    monkeypatch.setenv("BIKEHIRE_WAREHOUSE", project.warehouse.as_uri())
    assert "bikehire: loaded 120 rows from 3 files" in project.run("sync", "--once").stderr
    assert sum(row[1] for row in project.query((example / "query.sql").read_text())) == 120


def test_discover_shows_a_tree_with_examples_and_consumes_nothing(project):
    project.write(
        "a.json", lines({"rideId": 7, "place": {"name": "Kö\x1b"}, "tags": ["x"], "z": None})
    )
    assert project.run("discover").stdout == (
        "p.t\n"
        "├─ ride_id  long          7\n"
        "├─ place    struct\n"
        "│  └─ name  string        Kö\\x1b\n"
        "├─ tags     list<string>  x\n"
        "└─ z        null\n"
    )
    assert "├─ ride_id  long\n" in project.run("schema").stdout
    assert project.query("select count(ride_id) from p.t") == [[0]]
    assert project.sync()["total_rows"] == 1


def test_an_option_set_after_discover_takes_effect(project):
    project.write("a.csv", "d\n03/04/2031\n")
    assert "date_format" in project.run("discover").stderr
    project.configure(source={"date_format": "DD/MM/YYYY"})
    project.sync()
    assert project.query("from p.t") == [["2031-04-03"]]


def test_json_output_is_one_event_a_line(loaded):
    loaded.write("b.json", lines({"n": 0.5, "new": 1}))
    for command, names in {
        "discover": [
            "discover_start",
            "schema_evolved",
            "namespace_discovered",
            "discover_complete",
        ],
        "sync --once": ["sync_start", "schema_evolved", "sync_complete"],
    }.items():
        events = [
            json.loads(line)
            for line in loaded.run(*command.split(), "--output", "json").stdout.splitlines()
        ]
        assert [event["event"] for event in events if event["event"] != "sync_status"] == names
        assert {(event["pipeline"], event["run_id"]) for event in events} == {
            ("p", events[0]["run_id"])
        }
        assert all(event["timestamp"].endswith("Z") for event in events)


def test_a_sync_reports_each_schema_change(loaded):
    loaded.write("b.json", lines({"n": 0.5, "new": 1, "z": True, "o": 1}))
    report = loaded.run("sync", "--once").stderr
    for change in ("widened n to double", "added new (long)", "typed z as boolean", "added o_long"):
        assert report.count(change) == 1


@pytest.mark.parametrize(
    "arguments", ["--log sync --once", "sync --once --log", "sync --log debug --once"]
)
def test_log_goes_before_or_after_the_command(project, arguments):
    project.write("a.json", numbered(1))
    assert "info: commit 1: 1 row" in project.run(*arguments.split()).stderr


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(project):
    project.write("a.json", numbered(1000))
    shown = on_a_terminal(project, "sync", "--once")
    assert all(part in shown for part in ("█", "kB / ", "rows/s", "left", "loaded 1,000 rows"))
    project.write("b.json", numbered(1000))
    assert "\r" not in project.run("sync", "--once").stderr
    assert "(2,000 rows, the first 100 shown" in on_a_terminal(project, "df")


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_data_cannot_drive_the_terminal(loaded, form):
    assert "\x1b" not in on_a_terminal(loaded, "df", "--format", form)


def test_every_format_gives_the_same_values(loaded):
    def binary(form):
        with loaded.start("df", "--format", form, stdout=subprocess.PIPE) as process:
            return pyarrow.BufferReader(process.stdout.read())

    assert json.loads(loaded.run("df", "--format", "jsonl").stdout) == AWKWARD
    assert pyarrow.parquet.read_table(binary("parquet")).to_pylist() == [AWKWARD]
    assert pyarrow.ipc.open_stream(binary("arrow")).read_all().to_pylist() == [AWKWARD]
    cells = ["1", AWKWARD["s"], "", "", '{"xs":[0.1,null]}']
    assert list(csv.reader(io.StringIO(loaded.run("df", "--format", "csv").stdout))) == [
        list(AWKWARD),
        cells,
    ]
    assert json.loads(loaded.run("df").stdout) == {"header": list(AWKWARD), "rows": [cells]}
    assert loaded.run("query", "-s", "from p", "--plain").stdout == loaded.run("df").stdout


def test_values_are_printed_exactly(loaded):
    sql = (
        "select 0.0000001::decimal(38,9), 9223372036854775807, 1e22, 2::double, 'nan'::double,"
        " timestamp_ns '1969-12-31 23:59:59.000000001', timestamptz '2031-03-04 09:00:00+01',"
        " 'ab'::blob, map {1: 'x'}, 'b'::enum('a', 'b'), 255::utinyint, time '01:02:03.5'"
    )
    assert json.loads(loaded.run("query", "--plain", "-s", sql).stdout)["rows"] == [
        [
            *("0.000000100", "9223372036854775807", "1e+22", "2.0", "NaN"),
            *("1969-12-31T23:59:59.000000001", "2031-03-04T08:00:00Z"),
            *("YWI=", '{"1":"x"}', "b", "255", "01:02:03.5"),
        ]
    ]


def test_the_prompt_runs_statements_and_outlives_a_bad_one(loaded):
    script = "select ';' as a\n  from t; -- it's\nselect nope;\nselect n from p"
    done = loaded.run("query", "--format", "jsonl", stdin=script, status=1)
    assert done.stdout == '{"a":";"}\n{"n":1}\n'
    assert "nope" in done.stderr


def test_df_unites_namespaces_without_rounding(project):
    project.configure(source={"namespace": None})
    project.write("a/1.json", lines({"id": 2**53 + 1, "v": 1, "w": None}))
    project.write("b/1.json", lines({"id": 0.5, "v": 0.5, "w": 3}))
    project.sync()
    assert project.session().df().sort_by("_namespace").to_pylist() == [
        {"id": str(2**53 + 1), "v": 1.0, "w": None, "_namespace": "a"},
        {"id": "0.5", "v": 0.5, "w": 3, "_namespace": "b"},
    ]


def test_sql_opens_the_pipelines_that_it_names(project):
    config = json.loads(project.config_file.read_text())
    config["pipelines"] |= {
        "other-one": config["pipelines"]["p"],
        "broken": {"data_sink": "nowhere"},
    }
    project.config_file.write_text(json.dumps(config))
    project.write("a.json", numbered(2))
    assert "pipelines.broken" in project.run("sync", "--once", status=1).stderr
    assert project.query('select count(*) from p.t, "other-one".t') == [[4]]
    assert "--pipeline" in project.run("df", status=1).stderr


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({"transfrom": {}}, "sync --once", "Did you mean 'transform'?"),
        ({"source": {"path": "nowhere"}}, "sync --once", "nowhere does not exist"),
        ({"source": {"path": "nowhere"}}, "discover", "nowhere does not exist"),
        (
            {"source": {"date_format": "%Q"}},
            "sync --once",
            "File.date_format: this is not a date format",
        ),
        ({"source": {"encoding": "klingon"}}, "sync --once", "not a known encoding"),
        ({"columns": {"n": "integer"}}, "sync --once", "columns.n: 'integer' is not a column type"),
        (
            {"columns": {"n": "string"}},
            "sync --once",
            "ALTER TABLE p.t ALTER COLUMN n TYPE VARCHAR",
        ),
        ({"deadletter_sink": "deadletter_sinks.gone"}, "sync --once", "gone"),
        ({}, "sync --once -p q", "Did you mean 'p'?"),
        ({}, "--config absent.yml df", "absent.yml"),
        ({}, "df --namespace tt", "Did you mean 't'?"),
        ({}, "query -s selec", "syntax error"),
        ({}, "query -s select(nope)from(p.t)", "nope"),
        ({}, "query -s install(httpfs)", "Error"),
        ({}, "query -s ;", "no statement"),
    ],
)
def test_a_fault_gives_one_message_and_exit_1(loaded, change, arguments, message):
    loaded.configure(**change)
    done = loaded.run(*arguments.split(), status=1)
    assert done.stderr.startswith("error: ")
    assert done.stderr.count("\nerror: ") == 0
    assert message in done.stderr
    assert done.stdout == ""


def test_an_error_far_into_a_result_fails_the_query(loaded):
    sql = "select if(i < 3000000, i, error('late')) from range(4000000) t(i)"
    with loaded.start("query", "-s", sql, "--format", "arrow", stderr=subprocess.PIPE) as process:
        assert b"late" in process.stderr.read()
    assert process.returncode == 1


def test_a_query_before_any_sync_says_so(project):
    assert "no tables yet" in project.run("query", "-s", "from p.t", status=1).stderr
    assert project.session().df().num_rows == 0
    assert not project.state.exists()


@pytest.mark.parametrize(
    "arguments", ["", "synk", "sync --twice", "df --format xml", "--log loud df"]
)
def test_a_bad_command_line_gives_exit_2(project, arguments):
    assert project.run(*arguments.split(), status=2).stderr.startswith("error: ")


@pytest.mark.parametrize(
    ("command", "advice"),
    [("query", "--sql"), ("df", "--namespace"), ("sync", "--pipeline"), ("init in", "Quote globs")],
)
def test_a_value_with_no_flag_is_told_which_it_needs(project, command, advice):
    said = project.run(*command.split(), "hunter2", status=2).stderr
    assert advice in said
    assert "hunter2" not in said
