"""For each sink: a table and a state folder that do not belong together, and damaged segments."""

import shutil

import pytest

import sinks
from project import lines, numbered

FOLDERS = (sinks.File, sinks.S3)


@pytest.fixture(params=[kind for kind in sinks.ADAPTERS if kind is not sinks.Stdout])
def sink(request, project):
    adapter = request.param(project, request)
    adapter.configure()
    return adapter


def load(sink, n, status=0):
    """Syncs a file of one row, and returns the messages."""
    sink.project.write(f"{n}.json", lines({"n": n}))
    return sink.sync(status)["stderr"]


def diagnose(sink, status):
    return sink.project.run("doctor", status=status).stdout


def numbers(sink):
    return sorted(row["n"] for row in sink.rows())


def test_a_table_that_has_gone_back_or_away_is_noticed_with_nothing_to_deliver(sink):
    load(sink, 0)
    restore = sink.back_up()
    load(sink, 1)
    assert "lacks" not in sink.sync()["stderr"]

    restore()
    assert "lacks rows that were delivered (it has commit 1 of 2)" in (
        sink.sync(status=1)["stderr"].replace(" and have left the WAL", "")
    )
    assert "lacks rows that were delivered" in load(sink, 2, status=1)
    assert numbers(sink) == [0]

    sink.drop()
    assert "lacks rows that were delivered" in sink.sync(status=1)["stderr"]


@pytest.fixture(params=FOLDERS)
def folder(request, project):
    """A folder sink that has had the row 0."""
    sink = request.param(project, request)
    sink.configure()
    load(sink, 0)
    return sink


def test_a_folder_that_was_moved_away_on_purpose_can_be_written_again(folder):
    folder.drop()
    assert "it is gone" in diagnose(folder, status=1)
    assert "allow_missing_files: true" in load(folder, 1, status=1)
    ((plugin, block),) = folder.block.items()
    sinks.attach(folder.project, "data_sink", {plugin: {**block, "allow_missing_files": True}})
    folder.sync()
    folder.configure()
    load(folder, 2)
    assert numbers(folder) == [1, 2]


def test_a_folder_that_was_lost_can_be_loaded_again(folder):
    folder.drop()
    assert "RESET PIPELINE p FORCE" in load(folder, 1, status=1)
    folder.project.query("RESET PIPELINE p FORCE")
    folder.sync()
    assert numbers(folder) == [0, 1]


def test_a_consumer_may_take_files_if_it_leaves_the_hidden_one(project, request):
    sink = sinks.File(project, request)
    sink.configure()
    load(sink, 0)
    for partition in (sink.folder / "t").glob("p_*"):
        shutil.rmtree(partition)
    load(sink, 1)
    assert numbers(sink) == [1]
    project.run("verify", status=1)


def test_a_copy_without_hidden_files_is_judged_by_its_other_files(project, request):
    sink = sinks.File(project, request)
    sink.configure()
    load(sink, 0)
    load(sink, 1)
    next((sink.folder / "t").glob(".*")).unlink()
    last = max(sink.folder.rglob("*.parquet"))
    aside = last.rename(project.root / "aside")
    assert "it has commit 1 of 2" in sink.sync(status=1)["stderr"]
    aside.rename(last)
    load(sink, 2)
    assert numbers(sink) == [0, 1, 2]


def test_the_files_of_another_pipeline_do_not_hide_a_loss(project, request):
    sink = sinks.File(project, request)
    sink.configure()
    load(sink, 0)
    sink.drop()
    project.run("sync", "--once", "--workspace", "other")
    assert "lacks rows that were delivered" in sink.sync(status=1)["stderr"]


def test_a_deadletter_folder_that_has_gone_holds_up_only_deadletters(project, monkeypatch):
    project.configure(lake=True, deadletters=True)
    project.write("a.json", numbered(1) + "{first\n")
    project.sync()
    shutil.rmtree(project.root / "dead")
    project.write("b.json", numbered(2, 1) + "{second\n")
    assert "_dl_p lacks rows that were delivered" in project.sync(status=1)["stderr"]
    assert project.iceberg().scan().to_arrow().num_rows == 2
    monkeypatch.setenv("DATA_OUTPUT_ALLOW_MISSING_FILES", "true")
    project.sync()
    assert [letter["record"] for letter in project.deadletters()] == ["{second"]


def test_a_state_folder_that_is_old_or_lost_doubles_and_skips_nothing(sink, project):
    load(sink, 0)
    restore = sinks.back_up_folder(project.state)
    load(sink, 1)
    latest = project.state.rename(project.root / "latest")
    shutil.copytree(latest, project.state)
    diagnose(sink, status=0)

    # The backup's commit 2 has the rows 1 and 2, and the table's only the first.
    restore()
    assert "has commit 2, " in diagnose(sink, status=1)
    assert "has commit 2, which this state folder did not make" in load(sink, 2, status=1)
    assert "has commit 2, which this state folder did not make" in load(sink, 3, status=1)

    shutil.rmtree(project.state)
    assert "from a state folder that is gone" in diagnose(sink, status=1)
    assert "from a state folder that is gone" in sink.sync(status=1)["stderr"]
    assert numbers(sink) == [0, 1]

    shutil.rmtree(project.state)
    latest.rename(project.state)
    sink.sync()
    assert numbers(sink) == [0, 1, 2, 3]


def flip_a_bit(segment):
    """Returns what the file held."""
    good = segment.read_bytes()
    segment.write_bytes(good[:40] + bytes([good[40] ^ 1]) + good[41:])
    return good


@pytest.mark.parametrize("kind", sinks.ADAPTERS)
def test_a_segment_that_fails_its_checksum_is_neither_delivered_nor_skipped(project, request, kind):
    sink = kind(project, request)
    sink.configure()
    load(sink, 0)
    project.write("a.json", numbered(300, 1))
    with sink.down():
        sink.sync(status=1)
    (segment,) = project.segments()
    good = flip_a_bit(segment)

    messages = load(sink, 300, status=1)
    assert f"{segment.name} (299 rows of t) fails its checksum" in messages
    assert "Restore that file" in messages
    assert numbers(sink) == [0]
    segment.write_bytes(good)
    sink.sync()
    assert numbers(sink) == list(range(301))


def test_a_query_refuses_a_damaged_segment_and_a_full_refresh_replaces_it(project):
    project.write("a.json", numbered(300))
    project.sync()
    (segment,) = project.segments()
    flip_a_bit(segment)
    assert f"{segment.name} (300 rows of t) fails its" in project.run("df", status=1).stderr
    project.configure(lake=True)
    project.run("sync", "--full-refresh")
    assert project.query("SELECT count(DISTINCT n) FROM p.t") == [[300]]


@pytest.mark.parametrize("kind", [sinks.Lake, sinks.Postgres, sinks.SqlitePlugin])
def test_a_full_refresh_takes_over_from_a_backup_that_gave_its_ids_to_other_columns(
    project, request, kind
):
    sink = kind(project, request)
    sink.configure()
    load(sink, 0)
    restore = sinks.back_up_folder(project.state)
    project.write("1.json", lines({"n": 1, "first": "x"}))
    sink.sync()
    restore()
    project.write("1.json", lines({"n": 1, "second": 2.5}))
    sink.sync(status=1)
    project.run("sync", "--full-refresh")
    load(sink, 2)
    assert sorted((row["n"], row["second"]) for row in sink.rows()) == [
        (0, None),
        (1, 2.5),
        (2, None),
    ]


def test_a_table_gets_again_what_it_has_lost_and_the_wal_still_has(project, request):
    sink = sinks.Lake(project, request)
    sink.configure()
    load(sink, 0)
    restore = sink.back_up()
    with sink.down():
        load(sink, 1, status=1)
    # An open query keeps the segment beyond its delivery.
    with project.session().reader("FROM p.t, range(100000)"):
        sink.sync()
        restore()
        sink.sync()
    assert numbers(sink) == [0, 1]


def test_a_sink_that_is_down_fails_no_sync_that_has_nothing_for_it(project, request):
    sink = sinks.Postgres(project, request)
    sink.configure()
    load(sink, 0)
    with sink.down():
        assert "cannot check that the sink still has t" in sink.sync()["stderr"]


def test_a_folder_can_be_shared_and_can_be_added_to_from_a_new_state_folder(project, request):
    sink = sinks.File(project, request)
    sink.configure()
    load(sink, 0)
    (marker,) = (sink.folder / "t").glob(".*")
    project.run("sync", "--once", "--workspace", "other")

    shutil.rmtree(project.state)
    assert f"delete file://{marker}" in sink.sync(status=1)["stderr"]
    marker.unlink()
    sink.sync()
    assert numbers(sink) == [0, 0, 0]
