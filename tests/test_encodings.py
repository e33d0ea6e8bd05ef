"""An encoding is never guessed, and setting one loads no row twice."""

import gzip
import sqlite3
from contextlib import closing

import pytest

HINT = "`encoding: windows-1252`"
COUNT = "select count(*), count(distinct n) from p.t"


def rows(stop, start=0, town="Bonn"):
    return "".join(f"{n},{town}\n" for n in range(start, stop))


@pytest.mark.parametrize(
    ("town", "encoding"), [("Köln", "windows-1252"), ("Тверь", "windows-1251"), ("東京", "cp932")]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_following_the_hint_loads_each_row_once(project, town, encoding, pack):
    project.configure(chunk_bytes=100)
    project.write("a.csv", pack(("n,town\n" + rows(100) + rows(101, 100, town)).encode(encoding)))
    message = project.sync(status=1)["stderr"]
    assert "a.csv: line 102: the text is not valid UTF-8" in message
    assert encoding in message

    project.configure(chunk_bytes=100, source={"encoding": encoding})
    project.sync()
    assert project.query(COUNT) == [[101, 101]]
    assert project.query("select town from p.t where n = 100") == [[town]]


def test_a_header_that_is_not_utf8_fails_with_its_line(project):
    project.write("a.csv", "sep=,\nn,Größe\n1,2\n".encode("cp1252"))
    assert "line 2: the text is not valid UTF-8" in project.sync(status=1)["stderr"]
    project.configure(source={"encoding": "utf-8"})
    assert "the header is not valid utf-8" in project.sync(status=1)["stderr"]


def test_a_byte_order_is_not_assumed(project):
    project.configure(source={"encoding": "utf-16"})
    project.write("a.csv", "n,town\n1,Köln\n".encode("utf-16-le"))
    assert "`encoding: utf-16le`" in project.sync(status=1)["stderr"]
    project.configure(source={"encoding": "utf-16le"})
    assert project.sync()["total_rows"] == 1


@pytest.mark.parametrize("actual", ["ascii", "utf-16-be"])
def test_a_file_that_is_not_the_declared_utf16_is_not_passed_over(project, actual):
    project.configure(source={"encoding": "utf-16le"})
    project.write("a.csv", "n,town\n1,Bonn\n".encode(actual))
    assert "another encoding" in project.sync(status=1)["stderr"]


def test_utf16_with_no_mark_is_refused_with_the_encoding_to_set(project):
    project.write("a.csv", "n,town\n1,Bonn\n".encode("utf-16-le"))
    assert "utf-16le" in project.sync(status=1)["stderr"]


@pytest.mark.parametrize(("town", "encoding"), [("Hanoi", "cp1258"), ("תודה", "cp1255")])
def test_the_last_letter_is_not_held_back_for_an_accent(project, town, encoding):
    project.configure(source={"encoding": encoding})
    project.write("a.csv", f"n,town\n1,{town}".encode(encoding))
    project.sync()
    assert project.query("select town from p.t") == [[town]]


@pytest.mark.parametrize(("mark", "encoding"), [("", "utf-8"), ("\ufeff", None)])
def test_under_a_declared_encoding_a_bad_row_is_a_deadletter(project, mark, encoding):
    project.configure(deadletters=True, source={"encoding": encoding})
    project.write("a.csv", f"{mark}n,town\n1,Köln\n".encode() + b"2,K\xf6ln\n")
    assert project.sync()["total_rows"] == 1
    assert [row["failure_code"] for row in project.deadletters()] == ["invalid_text"]


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize("last_line_end", ["", "\n"])
def test_rows_that_were_read_as_utf8_are_not_read_again(project, moves, last_line_end):
    project.configure(source={"on_file_change": "append"})
    path = project.write("a.csv", "n,town\n" + rows(1000, town="Köln").rstrip() + last_line_end)
    project.sync()
    project.write("a.csv", b"\n1000,K\xf6ln\n", "ab")
    assert HINT in project.sync(status=1)["stderr"]

    if moves:
        path.rename(path.with_name("b.csv"))
    project.configure(source={"on_file_change": "append", "encoding": "windows-1252"})
    assert project.sync()["total_rows"] == 1
    assert project.query("select town, count(*) from p.t group by town") == [["Köln", 1001]]
    assert project.sync()["read"] == 0


def test_a_moved_file_is_not_mistaken_for_its_ascii_start(project):
    project.configure(deadletters=True, source={"encoding": "utf-8"})
    paths = [project.write("a.csv", b"n,town\n1,Bonn\n")]
    paths.append(project.write("b.csv", b"n,town\n1,Bonn\n2,K\xf6ln\n"))
    project.sync()
    for path in paths:
        path.rename(path.with_name(f"moved-{path.name}"))
    project.configure(deadletters=True, source={"encoding": "windows-1252"})
    assert project.sync()["read"] == 0


def test_a_cursor_from_when_windows_1252_was_guessed_still_resumes(project):
    # Format version 3 counted such a file's own bytes, as `encoding: utf-8` does.
    project.configure(deadletters=True, source={"encoding": "utf-8"})
    path = project.write("a.csv", b"n,town\n1,Bonn\n2,K\xf6ln\n")
    project.sync()
    with closing(sqlite3.connect(project.state / "journal.db")) as journal, journal:
        [(cursor,)] = journal.execute("SELECT cursor FROM positions WHERE key = 'in/a.csv'")
        old = " ".join(cursor.split(" ")[:4])
        journal.execute("UPDATE positions SET cursor = ? WHERE key = 'in/a.csv'", [old])

    project.configure(deadletters=True)
    path.touch()
    assert project.sync()["read"] == 0
    project.write("a.csv", b"3,M\xfcnster\n", "ab")
    assert HINT in project.sync(status=1)["stderr"]
    project.configure(deadletters=True, source={"encoding": "windows-1252"})
    assert project.sync()["read"] == 1
    assert project.query("select town from p.t where n = 3") == [["Münster"]]
