"""A copy that lies beside its original doubles no rows."""

import gzip
import os
import time

import pytest

from folder_files import csv_of, tables, tarred, workbook, zipped
from service import Service
from test_file_identity import numbers, opens_in

TWO, THREE = csv_of(1, 2), csv_of(1, 2, 3)
ZIP = zipped({"orders.csv": TWO})
PAIRS = {
    "unpacked into a folder": {"export/orders.csv": TWO, "export.zip": ZIP},
    "unpacked beside": {"orders.csv": TWO, "export.zip": ZIP},
    "packed folder": {"d/a.csv": TWO, "d.tar.gz": tarred({"d/a.csv": TWO}, "gz")},
    "gzip -k": {"a.csv": TWO, "a.csv.gz": gzip.compress(TWO.encode())},
    "browser": {"orders.csv": TWO, "orders (1).csv": TWO},
    "macOS": {"orders.csv": TWO, "orders copy 2.csv": TWO},
    "Windows": {"orders.csv": TWO, "orders - Copy (2).csv": TWO},
    "archive twice": {"export.zip": ZIP, "export (1).zip": ZIP},
    "workbook twice": {"a.xlsx": workbook(Sheet1=[1, 2]), "a(1).xlsx": workbook(Sheet1=[1, 2])},
}


def write(project, files):
    return [project.write(name, content) for name, content in files.items()]


@pytest.mark.parametrize("first", [0, 1, None], ids=["original first", "copy first", "together"])
@pytest.mark.parametrize("pair", PAIRS)
def test_the_later_one_fails_until_the_other_is_deleted(project, pair, first):
    names = list(PAIRS[pair])
    if first is not None:
        project.write(names[first], PAIRS[pair][names[first]])
        project.sync()
    paths = write(project, PAIRS[pair] | {"other.csv": csv_of(9)})
    stderr = project.sync(status=1)["stderr"]
    assert all(f"in/{name}" in stderr for name in names)
    paths[first or 0].unlink()
    assert project.sync()["read"] == 0
    assert numbers(project) == [1, 2, 9]


def test_a_longer_download_fails_everywhere_and_then_gives_its_new_rows(project):
    original = project.write("orders.csv", TWO)
    project.sync()
    project.write("orders (1).csv", THREE)
    for command in (["sync", "--once"], ["sync", "--once"], ["discover"], ["doctor"]):
        done = project.run(*command, status=1)
        assert "in/orders (1).csv: it is a copy of in/orders.csv" in done.stdout + done.stderr
    assert numbers(project) == [1, 2]
    original.unlink()
    project.sync()
    assert numbers(project) == [1, 2, 3]


def test_a_shorter_copy_fails_until_it_is_excluded(project):
    project.write("orders (1).csv", THREE)
    project.sync()
    project.write("orders.csv", TWO)
    assert "Delete in/orders.csv," in project.sync(status=1)["stderr"]
    project.configure(source={"exclude": "orders.csv"})
    project.sync()
    assert numbers(project) == [1, 2, 3]


@pytest.mark.parametrize(
    ("source", "policy"), [({}, "replace_table"), ({"on_file_delete": "remove"}, "append")]
)
def test_a_copy_holds_up_no_replacement(project, source, policy):
    project.configure(source=source, write_policy=policy)
    gone, _ = write(project, {"gone.csv": csv_of(9), "a.csv": TWO})
    project.sync()
    gone.unlink()
    project.write("a copy.csv", TWO)
    project.sync(status=1)
    assert numbers(project) == [1, 2]


@pytest.mark.parametrize(
    "files",
    [
        {"day1.csv": TWO, "day2.csv": TWO},
        {"sales (2030).csv": TWO, "sales (2031).csv": TWO},
        {"jan/x.csv": TWO, "feb/x.csv": TWO},
        {"jan.zip": ZIP, "feb.zip": ZIP},
        {"orders.csv": TWO, "day=1.zip": ZIP},
        {"a.csv": TWO, "a (1).csv": csv_of(2, 1), "a (2).csv": csv_of()},
    ],
    ids=lambda files: next(reversed(files)),
)
def test_files_that_are_no_copies_load(project, files):
    write(project, files)
    project.sync()
    assert numbers(project) == [1, 1, 2, 2]


def test_a_copy_for_another_table_loads(project):
    project.configure(source={"namespace": None})
    write(project, PAIRS["unpacked into a folder"])
    project.sync()
    assert tables(project) == {"export": [1, 2], "p": [1, 2]}


def test_a_copy_is_merged_by_key(project):
    project.configure(write_policy="merge_by_key", primary_key=["n"])
    write(project, {"a.csv": TWO, "a (1).csv": THREE})
    project.sync()
    assert numbers(project) == [1, 2, 3]


def test_copies_that_are_both_loaded_go_on(project):
    _, twin = write(project, {"a.csv": TWO, "b.csv": TWO})
    project.sync()
    twin.rename(twin.with_name("a (1).csv"))
    project.write("a (2).csv", csv_of(9))
    project.sync()
    assert numbers(project) == [1, 1, 2, 2, 9]


def test_only_files_whose_names_pair_up_are_opened(project):
    write(project, {"a.csv": TWO, "b.csv": csv_of(9)})
    time.sleep(3.1)  # Until then a file's times do not vouch for it.
    project.sync()
    project.write("a (1).csv", TWO)
    with opens_in(project.root / "in") as opened:
        project.sync(status=1)
    assert set(opened) == {"a.csv", "a (1).csv"}


def test_a_continuous_sync_waits_while_a_new_file_is_compressed(project):
    project.configure(sync_frequency_seconds=1)
    packed = gzip.compress(TWO.encode())
    original, copy = write(project, {"a.csv": TWO, "a.csv.gz": packed[:-10]})
    with copy.open("ab", buffering=0) as writer, Service(project) as sync:
        sync.until(lambda: os.utime(copy) or project.run("df", status=None).stdout.count('["') == 3)
        writer.write(packed[-10:])
        project.write("b.csv", csv_of(3))
        sync.until(lambda: os.utime(copy) or 3 in numbers(project))
        original.unlink()
        writer.close()
        project.write("c.csv", csv_of(4))
        sync.until(lambda: 4 in numbers(project))
        sync.stop()
    assert numbers(project) == [1, 2, 3, 4]
