"""Crashes, damage and rival writers."""

import gzip
import itertools
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from project import numbered

SUMMARY = "select count(*), count(distinct n), coalesce(max(n) + 1, 0)::bigint from p.t"
SMALL_COMMITS = {"chunk_bytes": 2000, "buffer_threshold_bytes": 12_000}


def write_drifting_files(project, rows_each):
    """Plain, compressed and CSV files whose `n` counts up. `v` widens on the way."""
    for part in range(6):
        numbers = range(part * rows_each, (part + 1) * rows_each)
        if part % 3 == 2:
            project.write(f"{part}.csv", "n,v\n" + "".join(f"{n},{n}\n" for n in numbers))
            continue
        fraction = ".0" if part > 3 else ""
        text = "".join(f'{{"n":{n},"v":{n}{fraction},"c{part}":1}}\n' for n in numbers)
        project.write(f"{part}.json", gzip.compress(text.encode()) if part % 3 else text)
    return 6 * rows_each


@pytest.mark.parametrize("lake", [False, True], ids=["wal", "lake"])
def test_kill_9_at_random_moments_loses_and_doubles_nothing(project, lake):
    project.configure(lake=lake, skippr={"memory_limit": "1MB"}, **SMALL_COMMITS)
    total = write_drifting_files(project, 12_000)
    session = project.session()
    session.discover()
    finished = threading.Event()

    def read_throughout():
        seen = 0
        while not finished.is_set():
            rows, distinct, prefix = session.query(SUMMARY).to_pylist()[0].values()
            assert rows == distinct == prefix >= seen
            seen = rows

    rng = random.Random(20261225)
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read_throughout)
        try:
            for kills in itertools.count():
                with project.start(
                    "sync", "--once", "--output", "json", stdout=subprocess.PIPE
                ) as sync:
                    sync.stdout.readline()
                    # Growing waits make sure of an end on a machine of any speed.
                    time.sleep(rng.uniform(0, 0.01 * 1.1**kills))
                    sync.kill()
                if sync.returncode != -signal.SIGKILL:
                    break
        finally:
            finished.set()
        reader.result()

    assert (sync.returncode, kills >= 5) == (0, True)
    assert project.query(f"{SUMMARY} where v = n") == [[total] * 3]
    if lake:
        assert sorted(project.iceberg().scan().to_arrow()["n"].to_pylist()) == list(range(total))
        project.sync()
        assert project.segments() == []


def test_a_crash_between_the_sinks_commit_and_our_record_of_it_doubles_nothing(project):
    project.write("a.json", numbered(10))
    project.sync()
    saved = {
        path: path.read_bytes() for path in [project.state / "journal.db", *project.segments()]
    }
    project.configure(lake=True)
    project.sync()
    for path, content in saved.items():
        path.write_bytes(content)

    assert project.query(SUMMARY) == [[10, 10, 10]]
    project.sync()
    assert len(project.iceberg().snapshots()) == 1
    assert project.segments() == []


def test_a_large_damaged_gzip_leaves_nothing_though_it_was_spilled(project):
    project.configure(skippr={"memory_limit": "1MB"}, **SMALL_COMMITS)
    project.write("a.json", numbered(10))
    packed = gzip.compress(numbered(100_000, 10).encode())
    project.write("b.gz", packed[:-3])
    assert project.sync(status=1)["total_rows"] == 10
    assert len(project.segments()) == 1
    project.write("b.gz", packed)
    project.sync()
    assert project.query(SUMMARY) == [[100_000] * 3]


def test_recovery_removes_a_segment_that_no_commit_names(project):
    project.write("a.json", numbered(3))
    project.sync()
    (committed,) = project.segments()
    committed.with_name("0000000002-000000-0.parquet").write_bytes(committed.read_bytes())
    assert project.query(SUMMARY) == [[3, 3, 3]]
    project.sync()
    assert project.segments() == [committed]


def test_segments_without_a_journal_are_kept_and_reported(project):
    project.write("a.json", numbered(3))
    project.sync()
    (project.state / "journal.db").unlink()
    message = f"has WAL segments, but there is no {project.state}/journal.db"
    assert message in project.sync(status=1)["stderr"]
    assert message in project.run("df", status=1).stderr
    assert len(project.segments()) == 1


def test_a_second_writer_names_the_first_and_sigterm_frees_the_pipeline(project):
    config = project.config_file.read_text()
    project.config_file.write_text(config.replace('"File"', '"Stdin"').replace('"path": "in",', ""))
    with project.start("sync", "--once", stdin=subprocess.PIPE) as first:
        while not (project.state / "journal.db").exists():
            assert first.poll() is None
            time.sleep(0.01)
        assert f"already running in process {first.pid}" in project.sync(status=1)["stderr"]
        first.terminate()
        assert first.wait() == 128 + signal.SIGTERM
    assert project.sync(stdin=numbered(2))["total_rows"] == 2


def test_a_moved_project_reads_nothing_again(project):
    project.write("a.json", numbered(3))
    project.sync()
    project.root = project.root.rename(project.root.with_name(project.root.name + "-moved"))
    assert project.sync()["read"] == 0
