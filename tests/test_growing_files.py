"""A file that is being written gives no cut or invented record, and a finished one its last."""

import os
import threading

import pytest

from project import numbered
from service import Service

ROWS = "SELECT id, v FROM p.t ORDER BY id"


def finished(path):
    os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("chunk_bytes", [1, "1MiB"])
@pytest.mark.parametrize(
    "text",
    [
        'id,v\n1,"a"\n2,"b\n3,c"\n4,12345\n',
        '{"id":1,"v":"a"}\n{\n"id":2,"v":"b\\n3,c","l":[\n{"id":3}\n]\n}\n{"id":4,"v":"12345"}\n',
        '[\n {"id":1,"v":"a"},\n {"id":2,\n  "v":"b\\n3,c"},\n {"id":4,"v":"12345"}\n]\n',
    ],
    ids=["csv", "json", "array"],
)
def test_a_file_that_is_held_open_can_be_synced_at_any_byte(project, text, chunk_bytes):
    source = {"format": "csv" if text.startswith("id") else "json"}
    project.configure(source=source, chunk_bytes=chunk_bytes, columns={"v": "string"})
    session = project.session()
    path = project.root / "in/a"
    with path.open("wb", buffering=0) as file:
        for byte in text.encode():
            file.write(bytes([byte]))
            os.utime(path, (path.stat().st_mtime - 60,) * 2)  # So no sync waits its second.
            assert session.sync(once=True)["deadlettered"] == 0
    assert project.query(ROWS) == [[1, "a"], [2, "b\n3,c"], [4, "12345"]]


def test_what_waits_is_reported_and_loads_once_the_writer_has_gone(project):
    with (project.root / "in/a.csv").open("w") as file:
        print("id,v\n1,1\n2,12", end="", file=file, flush=True)
        assert "in/a.csv: the file is still being written" in project.sync()["stderr"]
        assert "in/a.csv: the file is still being written" in project.sync()["stderr"]
        assert project.query(ROWS) == [[1, 1]]
    project.sync()
    assert project.query(ROWS) == [[1, 1], [2, 12]]


@pytest.mark.parametrize("lake", [False, True])
def test_a_row_that_was_cut_is_corrected(project, lake):
    project.configure(lake=lake)
    finished(project.write("a.csv", "id,v\n1,1\n2,12"))
    project.write("b.csv", "id,v\n4,4\n")
    project.sync()
    project.write("a.csv", "345\n3,3\n", "ab")
    project.sync()
    assert project.query(ROWS) == [[1, 1], [2, 12345], [3, 3], [4, 4]]


def test_a_correction_loses_no_rows_of_a_file_that_has_gone(project):
    finished(project.write("a.csv", "id,v\n2,12"))
    gone = project.write("b.csv", "id,v\n4,4\n")
    project.sync()
    gone.unlink()
    project.write("a.csv", "345\n", "ab")
    assert "b.csv" in project.sync(status=1)["stderr"]
    assert project.query(ROWS) == [[2, 12], [4, 4]]


@pytest.mark.parametrize(
    ("source", "pipeline"),
    [
        ({"on_file_change": "append"}, {}),
        ({}, {"write_policy": "merge_by_key", "primary_key": "v"}),
    ],
)
def test_a_row_that_was_cut_stops_its_file_until_it_is_corrected(project, source, pipeline):
    project.configure(source=source, **pipeline)
    finished(project.write("a.csv", "id,v\n1,1\n2,12"))
    project.sync()
    project.write("a.csv", "345\n3,3\n", "ab")
    for _ in range(2):
        assert "on_file_change: replace" in project.sync(status=1)["stderr"]
    project.configure(source={"on_file_change": "replace"}, **pipeline)
    project.sync()
    assert project.query(ROWS) == [[1, 1], [2, 12345], [3, 3]]


@pytest.mark.parametrize(
    ("start", "rest", "deadletters"),
    [
        ("id,v\n1,1\n2,2", "\n3,3\n", 0),
        ('id,v\n1,1\n2,"2', '"\n3,3\n', 1),
        ('{"id":1,"v":1}\n{\n "id":2,\n "l":[\n', '  {"id":7}\n ],"v":2\n}\n{"id":3,"v":3}\n', 1),
        ('{"id":1,"v":1}\n{oops\n', '{"id":2,"v":2}\n{"id":3,"v":3}\n', 1),
    ],
)
def test_an_end_that_was_taken_too_soon_is_neither_lost_nor_read_twice(
    project, start, rest, deadletters
):
    project.configure(deadletters=True, columns={"v": "long"})
    finished(project.write("a", start))
    project.sync()
    assert project.sync()["read"] == 0
    project.write("a", rest, "ab")
    project.sync()
    assert project.query(ROWS) == [[1, 1], [2, 2], [3, 3]]
    assert len(project.deadletters()) == deadletters


@pytest.mark.parametrize("layout", ["[{}]", "[\n  {}\n]\n"])
def test_an_array_that_gains_an_element_gives_just_that(project, layout):
    for count in (0, 1, 1, 3):
        project.write("a.json", layout.format(",\n  ".join(numbered(count).split())))
        project.sync()
    assert project.query("SELECT n FROM p.t ORDER BY n") == [[0], [1], [2]]


def test_a_continuous_sync_replaces_nothing_by_a_file_whose_end_waits(project):
    project.configure(source={"on_file_change": "replace"}, sync_frequency_seconds=1)
    project.write("a.json", numbered(3))
    project.sync()
    path = project.write("a.json", '[{"n":5},{"n":6')
    project.write("b.json", numbered(8, 7))

    def numbers():
        return [n for (n,) in project.query("SELECT n FROM p.t ORDER BY n")]

    with Service(project) as sync:
        sync.until(lambda: os.utime(path) or 7 in numbers())
        project.write("c.json", numbered(9, 8))
        sync.until(lambda: os.utime(path) or 8 in numbers())
        assert numbers() == [0, 1, 2, 7, 8]
        project.write("a.json", "}]", "ab")
        sync.until(lambda: numbers() == [5, 6, 7, 8])
        sync.stop()


def test_a_file_that_is_rewritten_in_mid_read_never_mixes_its_versions(project):
    project.configure(source={"on_file_change": "replace"}, chunk_bytes="4KiB")
    path = project.write("a.csv", "n\n" + "0\n" * 1_000_000)
    session = project.session()
    done = threading.Event()

    def rewrite():
        with path.open("r+b", buffering=0) as file:
            for digit in range(1, 1 << 60):
                os.pwrite(file.fileno(), b"%d\n" % (digit % 10) * 1_000_000, 2)
                if done.wait(0.02):
                    return

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        run = project.sync(status=None)
    finally:
        done.set()
        writer.join()
    assert run.get("ok") or "changed while it was being read" in run["stderr"]
    if run.get("total_rows"):
        assert session.query("SELECT DISTINCT n FROM p.t").num_rows == 1
    project.sync()
    assert project.query("SELECT count(*), count(DISTINCT n) FROM p.t") == [[1_000_000, 1]]
