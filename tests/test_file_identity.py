"""A file is known by its content as well as its path."""

import ctypes
import gzip
import io
import os
import shutil
import struct
import time
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet
import pytest

from project import numbered
from service import Service
from workers import sync_on_workers


def numbers(project, table="t"):
    return [n for (n,) in project.query(f"SELECT n FROM p.{table} ORDER BY n")]


def move(project, old, new):
    (project.root / "in" / new).parent.mkdir(exist_ok=True)
    (project.root / "in" / old).rename(project.root / "in" / new)


def as_csv(stop):
    return "n\n" + "".join(f"{n}\n" for n in range(stop))


@pytest.mark.parametrize("count", [3, 3000], ids=["short", "longer than its head"])
@pytest.mark.parametrize("spell", [numbered, as_csv])
def test_a_file_that_is_renamed_and_compressed_gives_only_what_is_new(project, spell, count):
    project.write("a", spell(count))
    project.sync()
    (project.root / "in/a").unlink()
    project.write("old/b.gz", gzip.compress(spell(count + 2).encode()))
    assert project.sync()["read"] == 2
    assert project.sync()["read"] == 0
    assert numbers(project) == list(range(count + 2))


def test_a_parquet_file_that_is_renamed_is_not_loaded_again(project):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"n": range(5000)}), buffer)
    project.write("a.parquet", buffer.getvalue())
    project.sync()
    move(project, "a.parquet", "b.parquet")
    assert project.sync()["read"] == 0


def test_a_file_with_the_same_head_as_a_deleted_one_is_another(project):
    project.write("a.json", numbered(3000))
    project.sync()
    (project.root / "in/a.json").unlink()
    project.write("b.json", numbered(2999) + numbered(4001, 4000))
    assert project.sync()["read"] == 3000


def test_a_log_that_is_copied_and_truncated_loads_each_line_once(project):
    log = project.write("app.log", numbered(2))
    project.sync()
    project.write("app.log", numbered(3, 2), "ab")
    shutil.copy(log, f"{log}.1")
    project.write("app.log", "")
    project.sync()
    project.write("app.log", numbered(5, 3))
    project.sync()
    assert numbers(project) == list(range(5))


def test_the_end_of_a_rotated_log_comes_before_its_successor(project):
    project.configure(write_policy="merge_by_key", primary_key=["id"])
    project.write("app.log", '{"id":1,"n":0}\n')
    project.sync()
    project.write("app.log", '{"id":1,"n":1}\n', "ab")
    move(project, "app.log", "app.log.1")
    project.write("app.log", '{"id":1,"n":2}\n')
    project.sync()
    assert numbers(project) == [2]
    project.run("sync", "--full-refresh")
    assert numbers(project) == [2]


def test_files_can_swap_names_though_one_starts_as_the_other(project):
    project.write("a.json", numbered(1))
    project.write("b.json", numbered(2))
    project.sync()
    for old, new in (("a.json", "x"), ("b.json", "a.json"), ("x", "b.json")):
        move(project, old, new)
    assert project.sync()["read"] == 0


def test_a_copy_is_a_second_file_and_is_reported_once(project):
    project.write("a.json", numbered(2))
    project.sync()
    project.write("b.json", numbered(2))
    assert "in/a.json and in/b.json are identical" in project.sync()["stderr"]
    project.write("c.json", numbered(3, 2))
    os.utime(project.root / "in/a.json")
    assert "identical" not in project.sync()["stderr"]
    assert numbers(project) == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("source", "policy"), [({}, "replace_table"), ({"on_file_delete": "remove"}, "append")]
)
def test_rows_move_with_their_file_where_tables_follow_their_folders(project, source, policy):
    project.configure(source={"namespace": None, **source}, write_policy=policy)
    project.write("current/a.json", numbered(1))
    project.write("previous/b.json", numbered(2, 1))
    project.sync()
    move(project, "current/a.json", "previous/a.json")
    project.write("current/c.json", numbered(3, 2))
    project.sync()
    assert (numbers(project, "current"), numbers(project, "previous")) == ([2], [0, 1])


def test_a_known_path_is_not_taken_for_a_file_of_another_table(project):
    project.configure(source={"namespace": None, "on_file_change": "replace"})
    for active, churned in (("1\n", "9\n"), ("2\n", "1\n9\n")):
        project.write("active/a.csv", "n\n" + active)
        project.write("churned/a.csv", "n\n" + churned)
        project.sync()
    assert (numbers(project, "active"), numbers(project, "churned")) == ([2], [1, 9])


def test_a_merged_table_takes_content_that_comes_again_after_an_absence(project):
    project.configure(write_policy="merge_by_key", primary_key=["id"])
    for name, n in enumerate((1, 2, 1)):
        path = project.write(f"{name}.json", f'{{"id":1,"n":{n}}}\n')
        project.sync()
        assert numbers(project) == [n]
        path.unlink()


def test_a_rewritten_file_goes_on_failing_wherever_it_moves(project):
    project.write("a.json", numbered(2))
    project.sync()
    path = project.write("a.json", numbered(3, 1))
    project.sync(status=1)
    project.write("b.json.gz", gzip.compress(path.read_bytes()))
    path.unlink()
    assert "in/b.json.gz: the file was rewritten" in project.sync(status=1)["stderr"]
    project.configure(source={"on_file_change": "replace"})
    project.sync()
    assert numbers(project) == [1, 2]


def test_a_file_keeps_its_table_in_another_folder(project):
    project.configure(source={"namespace": None})
    project.write("orders/a.json", numbered(2))
    project.sync()
    move(project, "orders/a.json", "archive/a.json")
    assert "its table stays orders" in project.sync()["stderr"]
    project.write("archive/a.json", numbered(3, 2), "ab")
    project.sync()
    project.run("sync", "--full-refresh")
    assert numbers(project, "orders") == [0, 1, 2]
    assert project.session().query("SHOW PIPELINE p")["table"].to_pylist() == ["orders"]


def test_a_file_that_has_long_gone_claims_no_longer_one_of_another_table(project):
    project.configure(source={"namespace": None})
    project.write("a/kept.csv", "n\n7\n")
    gone = project.write("a/x.csv", as_csv(1))
    project.sync()
    gone.unlink()
    project.sync()
    project.write("b/x.csv", as_csv(2))
    project.sync()
    assert numbers(project, "b") == [0, 1]


def test_a_log_is_not_begun_again_while_its_archive_is_half_written(project):
    project.configure(source={"on_file_change": "append"})
    archive = gzip.compress(project.write("log", numbered(300)).read_bytes())
    project.sync()
    project.write("log", numbered(302, 300))
    project.write("log.1.gz", archive[:100])
    project.sync(status=1)
    project.write("log.1.gz", archive)
    project.sync()
    assert numbers(project) == list(range(302))


def test_a_header_alone_claims_no_other_file(project):
    project.configure(source={"namespace": None})
    project.write("a/empty.csv", "n\n")
    project.write("a/full.csv", "n\n7\n")
    project.sync()
    (project.root / "in/a/empty.csv").unlink()
    project.write("b/x.csv", as_csv(2))
    project.sync()
    assert numbers(project, "b") == [0, 1]


def test_the_source_can_move_away_from_its_config(project):
    project.write("a.json", numbered(2))
    project.sync()
    (project.root / "in").rename(project.root / "elsewhere")
    project.configure(source={"path": "elsewhere"})
    assert project.sync()["read"] == 0


def test_an_object_that_is_moved_in_s3_is_not_loaded_again(project, bucket):
    config = project.config_file.read_text().replace('"File"', '"S3"')
    project.config_file.write_text(config.replace('"path": "in"', f'"s3_bucket": "{bucket.name}"'))
    bucket.put("new/a.json", numbered(2))
    project.sync()
    bucket.client.delete_object(Bucket=bucket.name, Key="new/a.json")
    bucket.put("done/a.json", numbered(3))
    assert project.sync()["read"] == 1


def test_workers_go_on_with_a_file_that_has_moved(project):
    project.write("a.json", numbered(2000))
    sync_on_workers(project, 2000)
    move(project, "a.json", "b.json")
    project.write("b.json", numbered(4000, 2000), "ab")
    assert sync_on_workers(project, 2000)["read"] == 2000
    assert numbers(project) == list(range(4000))


def test_a_continuous_sync_waits_out_the_moment_when_a_copy_and_its_original_are_there(project):
    project.configure(sync_frequency_seconds=1)
    original = project.write("a.json", numbered(2))
    with Service(project) as sync:
        sync.until(lambda: project.run("df", status=None).stdout.count('["') == 3)
        copy = project.write("a.json.gz", gzip.compress(original.read_bytes()))
        project.write("b.json", numbered(3, 2))
        sync.until(lambda: os.utime(copy) or 2 in numbers(project))
        original.unlink()
        project.write("c.json", numbered(4, 3))
        sync.until(lambda: 3 in numbers(project))
        sync.stop()
    assert numbers(project) == [0, 1, 2, 3]


@contextmanager
def opens_in(folder):
    """Yields a list that afterwards has the names of the files that were opened in the folder."""
    in_open, libc, names = 0x20, ctypes.CDLL(None), []
    with os.fdopen(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(folder), in_open) > 0
        yield names
        data = io.BytesIO(events.read(1 << 16))
    while header := data.read(16):
        if name := data.read(struct.unpack("4I", header)[3]).rstrip(b"\0"):
            names.append(name.decode())


@pytest.mark.parametrize("source", [{}, {"on_file_change": "replace", "on_file_delete": "remove"}])
def test_a_sync_with_nothing_new_opens_no_file(project, source):
    project.configure(source=source)
    files = [project.write(name, numbered(n + 1, n)) for n, name in enumerate("abc")]
    time.sleep(3.1)  # Until then a file's times do not vouch for it.
    project.sync()
    files.pop().unlink()
    with opens_in(project.root / "in") as opened:
        project.sync()
    assert opened == []

    os.utime(files[0])
    with opens_in(project.root / "in") as opened:
        project.sync()
    assert set(opened) == {"a"}
