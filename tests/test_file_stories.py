"""What people do to files and configs. A run gives the right table, or fails and says why."""

import json
import os
import stat
import time

import pyarrow.parquet
import pytest

from project import lines, numbered
from service import Service

MERGE = {"write_policy": "merge_by_key", "primary_key": ["id"]}


@pytest.fixture(params=[False, True], ids=["wal", "lake"])
def configure(project, request):
    """As Project.configure, once with no sink and once with a lake."""

    def configure(**settings):
        project.configure(lake=request.param, **settings)

    configure()
    return configure


def numbers(project, table="t"):
    return [n for (n,) in project.query(f"SELECT n FROM p.{table} ORDER BY n")]


def loaded_so_far(project):
    """For a continuous sync, which may not have made its table yet."""
    done = project.run("query", "-s", "FROM p.t ORDER BY n", "--format", "jsonl", status=None)
    return [json.loads(row)["n"] for row in done.stdout.splitlines()]


def refresh(project, *arguments, status=0):
    return project.run("sync", "--full-refresh", *arguments, status=status).stderr


# Files that change


def test_a_rewritten_file_fails_every_run_alone_until_the_user_chooses(project, configure):
    project.write("export.csv", "n\n1\n2\n")
    project.sync()
    project.write("export.csv", "n\n3\n2\n")
    project.write("other.csv", "n\n4\n")
    for _ in range(2):
        complaint = project.sync(status=1)["stderr"]
        assert "export.csv" in complaint
        assert "on_file_change" in complaint
        assert numbers(project) == [1, 2, 4]

    configure(source={"on_file_change": "replace"})
    project.sync()
    assert numbers(project) == [2, 3, 4]


def test_replace_swaps_the_rows_of_the_rewritten_file_and_of_no_other(project, configure):
    configure(source={"on_file_change": "replace"})
    project.write("export.csv", "n\n1\n2\n")
    project.write("other.csv", "n\n2\n4\n")
    project.sync()
    project.write("export.csv", "n\n3\n")
    assert project.sync()["read"] == 1
    assert numbers(project) == [2, 3, 4]


def test_a_file_that_moves_to_another_folder_and_name_is_not_loaded_again(project, configure):
    configure(source={"namespace": None})
    file = project.write("sales/may.csv", "n\n1\n2\n")
    project.sync()
    os.renames(file, project.root / "in/done/2031-05.csv")
    assert project.sync()["read"] == 0
    assert project.session().df().num_rows == 2
    assert numbers(project, "sales") == [1, 2]


def test_a_log_that_is_rotated_by_renaming_gives_each_line_once(project, configure):
    logs = [project.root / f"in/web.log{suffix}" for suffix in ("", ".1", ".2")]
    for day in range(4):
        for newer, older in zip(logs[1::-1], logs[:0:-1], strict=True):
            if newer.exists():
                newer.replace(older)
        project.write("web.log", numbered(day * 5 + 5, day * 5))
        assert project.sync()["read"] == 5
    assert numbers(project) == list(range(20))


@pytest.mark.parametrize("policy", ["append", "replace_table"])
def test_a_continuous_sync_takes_the_unended_last_row_of_an_old_file(project, configure, policy):
    configure(write_policy=policy, sync_frequency_seconds=1)
    an_hour_ago = time.time() - 3600
    os.utime(project.write("a.csv", "n\n1\n2"), (an_hour_ago, an_hour_ago))
    with Service(project) as sync:
        sync.until(lambda: loaded_so_far(project) == [1, 2])
        sync.stop()
    assert numbers(project) == [1, 2]


def test_a_record_waits_while_its_writer_pauses_inside_it(project, configure):
    configure(deadletters=True, sync_frequency_seconds=1)
    record = json.dumps({"n": 2, "parts": [{"n": -1}]}, indent=2) + "\n"
    pause = record.index("[") + 2
    project.write("a.json", json.dumps({"n": 1}, indent=2) + "\n" + record[:pause])
    with Service(project) as sync:
        sync.until(lambda: loaded_so_far(project) == [1])
        project.write("a.json", record[pause:], "ab")
        sync.until(lambda: len(loaded_so_far(project)) > 1)
        sync.stop()
    assert numbers(project) == [1, 2]
    assert project.deadletters() == []


def test_a_file_that_a_replacement_left_out_loads_when_it_returns(project, configure):
    project.write("stays.json", lines({"n": 1}))
    traveller = project.write("travels.json", lines({"n": 2}))
    project.sync()
    away = traveller.rename(project.root / traveller.name)
    configure(write_policy="replace_table")
    project.sync()
    assert numbers(project) == [1]

    away.rename(traveller)
    configure()
    project.sync()
    assert numbers(project) == [1, 2]


def test_a_full_refresh_drops_the_rows_of_a_deleted_file_only_by_force(project, configure):
    deleted = project.write("april.csv", "n\n1\n")
    project.write("may.csv", "n\n2\n")
    project.sync()
    deleted.unlink()
    assert "--force" in refresh(project, status=1)
    assert numbers(project) == [1, 2]
    refresh(project, "--force")
    assert numbers(project) == [2]


def test_pipelines_over_one_folder_do_not_read_what_the_other_wrote(project):
    names = ("first", "second")
    config = {
        "data_sources": {"all": {"File": {"path": ".", "namespace": "t"}}},
        "data_sinks": {name: {"File": {"output_dir": name}} for name in names},
        "pipelines": {name: {"data_source": "all", "data_sink": name} for name in names},
    }
    project.config_file.write_text(json.dumps(config))
    project.write("a.json", lines({"n": 1}))
    for _ in range(2):
        project.run("sync", "--once")
    for name in names:
        files = map(pyarrow.parquet.ParquetFile, (project.root / name).rglob("*.parquet"))
        assert [row for file in files for row in file.read().to_pylist()] == [{"n": 1}]


# Keys, types and settings


def order_lines(line_key):
    return lines(*({"n": n, "order_id": n // 4, line_key: n % 4} for n in range(40)))


def test_a_misspelt_part_of_a_key_is_refused_before_rows_merge(project, configure):
    configure(write_policy="merge_by_key", primary_key=["order_id", "linenumber"])
    project.write("a.json", order_lines("line_number"))
    assert "line_number" in project.sync(status=1)["stderr"]

    configure(write_policy="merge_by_key", primary_key=["order_id", "line_number"])
    project.sync()
    assert numbers(project) == list(range(40))


def test_a_renamed_part_of_a_key_outlives_a_full_refresh(project, configure):
    configure(write_policy="merge_by_key", primary_key=["order_id", "pos"])
    project.write("a.json", order_lines("pos"))
    project.sync()
    configure(write_policy="merge_by_key", primary_key=["order_id", "line"])
    project.query("ALTER TABLE p.t RENAME COLUMN pos TO line")
    refresh(project)
    assert project.query("SELECT n, line FROM p.t ORDER BY n") == [[n, n % 4] for n in range(40)]


def test_a_fraction_among_longs_that_no_double_holds_never_shortens_a_sum(project, configure):
    large = 2**53 + 1
    project.write("a.json", lines({"n": large}))
    project.sync()
    project.write("b.json", lines({"n": 0.25}))
    run = project.run("sync", "--once", status=None)
    if run.returncode != 0:
        assert run.returncode == 1
        assert "decimal" in run.stderr.lower()
        assert project.query("FROM p.t") == [[large]]
    else:
        assert project.query(f"SELECT count(n), sum(n) - {large} = 0.25 FROM p.t") == [[2, True]]


def test_settings_for_a_near_miss_of_a_table_s_name_are_refused(project, configure):
    configure(source={"namespace": None}, namespaces={"invoice": MERGE})
    project.write("invoices/a.json", lines({"id": 1, "n": 1}, {"id": 1, "n": 2}))
    assert "invoices" in project.sync(status=1)["stderr"]

    configure(source={"namespace": None}, namespaces={"invoices": MERGE})
    project.sync()
    assert numbers(project, "invoices") == [2]


# Deadletters


def test_replay_passes_over_a_record_that_a_full_refresh_has_loaded(project, configure):
    configure(deadletters=True, columns={"code": "long"})
    project.write("a.json", lines({"n": 1, "code": 7}, {"n": 2, "code": "B7"}))
    assert project.sync()["deadlettered"] == 1
    configure(deadletters=True, columns={"code": "string"})
    refresh(project)
    project.run("replay")
    assert project.query("FROM p.t ORDER BY n") == [[1, "7"], [2, "B7"]]
    assert project.query("FROM p._dl_p") == []


def test_replay_does_not_put_an_old_record_over_a_newer_one(project, configure):
    configure(deadletters=True, on_schema_change="deadletter", **MERGE)
    for n, more in enumerate([{}, {"surprise": True}, {}]):
        project.write(f"{n}.json", lines({"id": 7, "n": n, **more}))
        assert project.sync()["deadlettered"] == len(more)
    configure(deadletters=True, **MERGE)
    project.run("replay")
    assert numbers(project) == [2]
    assert project.query("FROM p._dl_p") == []


def test_a_replacement_past_max_deadletters_fails_every_run_and_changes_nothing(project, configure):
    configure(write_policy="replace_table", columns={"n": "long"}, max_deadletters=0)
    project.write("a.json", numbered(5))
    project.sync()
    project.write("a.json", lines({"n": 9}, {"n": "nine"}))
    for _ in range(2):
        assert "max_deadletters" in project.sync(status=1)["stderr"]
        assert numbers(project) == list(range(5))


def test_one_discarded_record_fails_the_run_that_discarded_it(project, configure):
    project.write("a.json", numbered(200) + "{not json\n")
    assert "max_deadletters" in project.sync(status=1)["stderr"]
    assert numbers(project) == list(range(200))
    assert project.sync()["read"] == 0


def test_a_dropped_field_reaches_no_deadletter(project, configure):
    configure(deadletters=True, columns={"n": "long"}, transform={"drop_fields": ["card"]})
    project.write("a.json", lines({"n": 1, "card": "a"}, {"n": "two", "card": "5500-0004"}))
    complaint = project.sync()["stderr"]
    [delivered] = project.deadletters()
    assert "two" in delivered["record"]
    assert "5500" not in str([delivered, project.query("FROM p._dl_p"), complaint])


def test_other_users_cannot_enter_the_state(project):
    project.write("a.json", numbered(1))
    assert project.start("sync", "--once", umask=0o022).wait() == 0
    way_in = (project.state.parent.parent, project.state.parent, project.state)
    assert not all(folder.stat().st_mode & stat.S_IXOTH for folder in way_in)
