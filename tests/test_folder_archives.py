"""Each member of an archive is a file of its own."""

import gzip
import io
import random
import stat
import struct
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from folder_files import csv_of, tables, tarred, workbook, zipped
from project import numbered
from service import Service
from test_s3_source import read_from
from verified import Verified

TWO = {"b/é.csv": csv_of(2), "a.json": numbered(2, 1)}


def parquet(values):
    pq.write_table(pa.table({"n": values}), buffer := io.BytesIO(), compression="none")
    return buffer.getvalue()


def zip64():
    with (
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive,
        archive.open("a.csv", "w", force_zip64=True) as member,
    ):
        member.write(csv_of(1, 2).encode())
    return buffer.getvalue()


KINDS = {
    "a.zip": zipped(TWO),
    "stored.ZIP": zipped(TWO, zipfile.ZIP_STORED),
    "large.zip": zip64(),
    "a.tar": tarred(TWO),
    "gnu.tar": tarred({"long/" * 30 + "a.csv": csv_of(1, 2)}, format=tarfile.GNU_FORMAT),
    "a.tgz": tarred(TWO, "gz"),
    "a.tar.bz2": tarred(TWO, "bz2"),
    "a.tar.xz": tarred(TWO, "xz"),
    "joined.tar": tarred({"a.csv": csv_of(1)}) + tarred({"b.csv": csv_of(2)}),
    "download": zipped(TWO),
    "export.gz": tarred(TWO, "gz"),
    "inner.zip": zipped({"a.csv.gz": gzip.compress(b"n\n1\n"), "b.xlsx": workbook(Sheet1=[2])}),
    "nested.tgz": tarred({"a.zip": zipped(TWO)}, "gz"),
    "typed.zip": zipped({"a.parquet": parquet([1, 2])}),
}


@pytest.mark.parametrize("name", KINDS)
def test_an_archive_loads_once(project, name):
    project.write(name, KINDS[name])
    project.sync()
    assert project.sync()["total_rows"] == 0
    assert tables(project) == {"t": [1, 2]}


def test_an_empty_archive_is_no_fault(project):
    for _ in range(2):
        project.write("a.zip", zipped({}))
        project.write("a.tgz", tarred({}, "gz"))
        project.write("b.csv", csv_of(1))
        project.sync()
    assert tables(project) == {"t": [1]}


def test_format_says_that_a_misnamed_file_is_an_archive(project):
    project.configure(source={"format": "zip"})
    project.write("a.csv", zipped(TWO))
    project.write("b.csv", csv_of(3))
    assert "in/b.csv: the file is neither a zip nor a tar" in project.sync(status=1)["stderr"]
    assert tables(project) == {"t": [1, 2]}


def test_text_that_only_looks_packed_is_text(project):
    project.write("PK", "n,PK\n1,a\n")
    project.write("export.dat", "n,x\n2," + "y" * 251 + "ustar" + "y" * 300 + "\n")
    project.sync()
    assert tables(project) == {"t": [1, 2]}


def test_odd_names_and_links_do_no_harm(project):
    members = [("../up.csv", csv_of(1)), ("/root.csv", csv_of(2)), ("dos\\c.csv", csv_of(3))]
    members += [("twice.csv", csv_of(4))] * 2
    members += [("__MACOSX/._up.csv", "\0\5"), (".DS_Store", "\0"), ("README.md", "a, b\nc, d\n")]
    buffer = io.BytesIO(zipped(members))
    with zipfile.ZipFile(buffer, "a") as archive:
        link = zipfile.ZipInfo("link.csv")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, "n\n99\n")
    project.write("a.zip", buffer.getvalue())
    path = project.write("b.tar", tarred([("./u.csv", csv_of(98)), ("u.csv", csv_of(5))]))
    with tarfile.open(path, "a") as archive:
        for kind, target in (tarfile.SYMTYPE, "u.csv"), (tarfile.LNKTYPE, "link2.csv"):
            link = tarfile.TarInfo(f"link{kind.decode()}.csv")
            link.type, link.linkname = kind, target
            archive.addfile(link)
    assert "skipped 1 file that holds no data: in/a.zip/README.md" in project.sync()["stderr"]
    assert tables(project) == {"t": [1, 2, 3, 4, 5]}
    assert not list(project.root.rglob("*.csv"))


def test_a_bad_member_fails_alone_and_by_name(project):
    members = [("cafX.csv", csv_of(9)), ("sum.csv", csv_of(777)), ("good.csv", csv_of(1))]
    members += [("same.csv", csv_of(7)), ("same.csv", csv_of(8))]
    data = bytearray(zipped(members, zipfile.ZIP_STORED))
    data[data.index(b"PK\1\2") + 8] |= 1  # The first is encrypted.
    project.write("a.zip", data.replace(b"cafX", b"caf\x82").replace(b"777", b"778"))
    for _ in range(2):
        stderr = project.sync(status=1)["stderr"]
        assert "in/a.zip/café.csv: the member is encrypted" in stderr
        assert "in/a.zip/sum.csv: the archive is damaged" in stderr
        assert "in/a.zip/same.csv: the archive has several members of this name" in stderr
    project.configure(source={"exclude": ["caf*", "a.zip/sum.csv", "same.csv"]})
    project.sync()
    assert tables(project) == {"t": [1]}


def overlapping():
    data = zipped({"000.csv": csv_of(*range(3000))})
    start, end = data.index(b"PK\1\2"), data.index(b"PK\5\6")
    entries = b"".join(data[start:end].replace(b"000.csv", b"%03d.csv" % n) for n in range(50))
    footer = struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 50, 50, len(entries), start, 0)
    return data[:start] + entries + footer


def huge_tar():
    entry = tarfile.TarInfo("a.csv")
    entry.size = 1 << 32
    return gzip.compress(entry.tobuf() + bytes(4096))


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.zip", overlapping, "its members overlap"),
        ("a.tgz", huge_tar, "unpacks to more than 268 MB"),
        ("a.zip", lambda: zipped({"b.zip": zipped({"c.zip": zipped(TWO)})}), "more than two deep"),
        ("a.zip", lambda: zipped({str(n): "" for n in range(100_001)}, 0), "too many members"),
    ],
)
def test_an_archive_past_a_limit_is_refused(project, name, make, message):
    project.write(name, make())
    project.write("z.csv", csv_of(0))
    assert message in project.sync(status=1)["stderr"]
    assert tables(project) == {"t": [0]}


@pytest.mark.parametrize(
    ("name", "kept"),
    [("a.zip", 0), ("a.zip", 3), ("a.zip", -30), ("a.tar", 1024), ("a.tar", 1300), ("a.tgz", -4)],
)
@pytest.mark.parametrize(
    "settings", [{"source": {"on_file_delete": "remove"}}, {"write_policy": "replace_table"}]
)
def test_a_cut_archive_has_not_lost_its_members(project, name, kept, settings):
    members = {"a.csv": csv_of(1), "b.csv": csv_of(2)}
    whole = zipped(members) if name == "a.zip" else tarred(members, "gz" * (name == "a.tgz"))
    project.configure(**settings)
    project.write(name, whole)
    project.write("c.csv", csv_of(3))
    project.sync()
    project.write(name, whole[:kept])
    for _ in range(2):
        assert project.sync(status=1)["stderr"].count(f"in/{name}: ") == 1
    assert tables(project) == {"t": [1, 2, 3]}
    project.write(name, whole)
    assert project.sync()["total_rows"] == 0


def test_members_come_grow_and_go_like_files(project):
    project.configure(source={"on_file_delete": "remove"})
    loose = project.write("a.csv", csv_of(1))
    project.sync()
    loose.unlink()
    project.write("all.zip", zipped({"x/a.csv": csv_of(1), "b.csv": csv_of(2)}))
    assert project.sync()["total_rows"] == 1
    project.write("all.zip", zipped({"c.csv": csv_of(4), "b.csv": csv_of(2, 3)}))
    assert project.sync()["total_rows"] == 2
    assert tables(project) == {"t": [2, 3, 4]}
    assert Verified(project).counts()["equal"] == 3


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"glob": "*.csv"}, {"p": [0]}),
        ({"glob": "*/*/*.csv"}, {}),
        ({"glob": "*.zip"}, {"shop": [1, 2]}),
        ({"glob": ["*.csv", "shop/*.zip/orders.csv"]}, {"p": [0], "shop": [1]}),
        ({"exclude": "orders.*"}, {"p": [0], "shop": [2]}),
        ({"path": "in/shop/a.zip", "glob": "items.csv"}, {"p": [2]}),
        ({"namespace_from": "file"}, {"top": [0], "orders": [1], "items": [2]}),
        ({"tables": {"o": {"glob": "ORDERS.*"}}}, {"p": [0], "o": [1], "shop": [2]}),
    ],
)
def test_which_members_go_where(project, source, expected):
    project.configure(source={"namespace": None, **source})
    project.write("top.csv", csv_of(0))
    project.write("shop/a.zip", zipped({"orders.csv": csv_of(1), "x/items.csv": csv_of(2)}))
    project.sync()
    assert tables(project) == expected


def test_a_large_tar_in_any_order(project):
    order = random.Random(1).sample(range(3000), 3000)
    members = {f"{n}.json": numbered(10 * n + 10, 10 * n) for n in order}
    members["large.json"] = numbered(300_000, 30_000)
    path = project.write("a.tgz", tarred(members, "gz"))
    assert project.sync()["total_rows"] == 300_000
    path.rename(path.with_name("b.tgz"))
    assert project.sync()["total_rows"] == 0
    assert project.query("SELECT count(DISTINCT n), count(*) FROM p.t") == [[300_000, 300_000]]


def test_an_archive_in_a_bucket_is_fetched_once(project, bucket, proxy):
    large = zipped({"a.json": numbered(500_000), "b.csv": csv_of(-1)}, zipfile.ZIP_STORED)
    bucket.put_all({"a.zip": large, "b": tarred({"c.csv": csv_of(-2)}, "gz"), "c": csv_of(-3)})
    bucket.put("d.xlsx", workbook(One=[-4], Two=[-5]))
    read_from(project, bucket)
    assert project.sync()["total_rows"] == 500_005
    proxy.requests.clear()
    assert project.sync()["total_rows"] == 0
    assert ["list-type=2" in path for path, _ in proxy.requests] == [True]


def test_workers_open_members_and_sheets(twins):
    twins.configure(source={"tables": {"t": {"glob": "*.txt", "delimiter": "x"}}})
    twins.write("day=3/c.txt", "nxm\n1x2\n")
    twins.write("day=1/a.tgz", tarred({f"{n}.json": numbered(99 + n) for n in range(9)}, "gz"))
    twins.write("day=2/b.zip", zipped({"a.json": numbered(900), "b.xlsx": workbook(A=[1], B=[2])}))
    twins.sync(1000)
    assert twins.spread.query("SELECT count(*) FROM p.t WHERE day = 2") == [[902]]


def test_a_continuous_sync_follows_an_archive_and_notes_clutter_once(project):
    project.write("LICENSE", "Free to use, copy and share.\n")
    project.write("a.zip", zipped({"a.csv": csv_of(1)}))
    with Service(project) as sync:
        sync.until(lambda: tables(project) == {"t": [1]})
        project.write("a.tmp", zipped({"a.csv": csv_of(1), "b.csv": csv_of(2)})).replace(
            project.root / "in/a.zip"
        )
        sync.until(lambda: tables(project) == {"t": [1, 2]})
        sync.stop()
        assert sync.stderr.count("LICENSE") == 1


@pytest.mark.parametrize("command", ["doctor", "discover"])
def test_other_commands_see_a_damaged_archive(project, command):
    project.write("a.csv", csv_of(1))
    project.write("b.zip", zipped(TWO)[:-30])
    done = project.run(command, status=1)
    assert "in/b.zip: the archive is damaged" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("zip", lambda n: zipped({"orders.csv": csv_of(n)})),
        ("xlsx", lambda n: workbook(Orders=[n])),
    ],
)
def test_a_mirror_waits_for_an_unfinished_archive_that_may_feed_it(project, kind, make):
    source = {"namespace": None, "namespace_from": "file" if kind == "zip" else "folder"}
    project.configure(source=source, write_policy="replace_table")
    first = project.write(f"monday.{kind}", make(1))
    project.sync()
    first.unlink()
    project.write(f"tuesday.{kind}", make(2)[:-30])
    project.sync(status=1)
    assert tables(project) == {"orders": [1]}
    project.write(f"tuesday.{kind}", make(2))
    project.sync()
    assert tables(project) == {"orders": [2]}


def test_the_new_files_of_a_packed_folder_go_to_its_table(project):
    project.configure(source={"namespace": None})
    loose = project.write("orders/a.csv", csv_of(1))
    project.sync()
    loose.unlink()
    for new in [2], [2, 3]:
        members = {"orders/a.csv": csv_of(1), "orders/b.csv": csv_of(*new), "c.csv": csv_of(9)}
        project.write("all.zip", zipped(members))
        project.sync()
        assert tables(project) == {"orders": [1, *new], "p": [9]}


def test_a_packed_partition_keeps_its_value(project):
    loose = project.write("year=2030/a.csv", csv_of(1))
    project.sync()
    loose.unlink()
    project.write("year=2030.tgz", tarred({"./a.csv": csv_of(1)}, "gz"))
    project.write("year=2031.tar.gz", tarred({"a.csv": csv_of(2)}, "gz"))
    project.sync()
    assert project.query("SELECT year, n FROM p.t ORDER BY n") == [[2030, 1], [2031, 2]]
