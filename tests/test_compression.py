"""Compressed files, and typed files inside them."""

import io
import lzma
import subprocess
import tarfile
import zipfile
import zlib

import pyarrow as pa
import pyarrow.parquet
import pytest

from compressors import COMPRESSORS, squeeze
from project import numbered

TOTALS = "select count(*), sum(n)::bigint from p.t"


def test_every_compression_loads_also_when_concatenated(project):
    for extension, compress in COMPRESSORS.items():
        halves = numbered(2000), numbered(4000, 2000) + f'{{"n":0,"by":"{extension}"}}\n'
        project.write(f"a.json.{extension}", b"".join(compress(half.encode()) for half in halves))
    project.sync()
    files = len(COMPRESSORS)
    assert project.query(TOTALS) == [[4001 * files, sum(range(4000)) * files]]


def test_a_file_that_is_cut_short_adds_no_rows(project):
    for extension, compress in COMPRESSORS.items():
        project.write(f"a.json.{extension}", compress(numbered(4000).encode())[:-9])
    project.write("b.json", numbered(3))
    assert project.sync(status=1)["stderr"].count("truncated") >= len(COMPRESSORS) - 4
    assert project.query(TOTALS) == [[3, 3]]


@pytest.mark.parametrize("extension", ["xz", "sz"])
def test_checksums_are_checked(project, extension):
    packed = bytearray(COMPRESSORS[extension](numbered(900).encode()))
    packed[-60] ^= 1
    project.write(f"a.json.{extension}", bytes(packed))
    assert "damaged" in project.sync(status=1)["stderr"]


def test_plain_files_under_the_names_of_compressed_ones(project):
    for n, extension in enumerate(["snappy", "lz4", "deflate", "xz"]):
        project.write(f"a.csv.{extension}", f"x,n\na,{n}\n")
    project.sync()
    assert project.query(TOTALS) == [[4, 6]]


def test_an_xz_dictionary_is_bounded(project):
    packed = bytearray(lzma.compress(b"n\n1\n"))
    packed[16] = 36  # The block's header now asks for a gibibyte.
    packed[20:24] = zlib.crc32(packed[12:20]).to_bytes(4, "little")
    project.write("a.csv.xz", bytes(packed))
    assert "xz -9" in project.sync(status=1)["stderr"]


def test_parquet_loads_from_a_compressed_file_and_is_known_when_unpacked(project):
    pa.parquet.write_table(pa.table({"n": range(300_000)}), plain := io.BytesIO(), compression=None)
    packed = project.write("a.parquet.zst", squeeze("zstd", plain.getvalue()))
    project.sync()
    packed.unlink()
    project.write("a.parquet", plain.getvalue())
    project.sync()
    assert project.query(TOTALS) == [[300_000, sum(range(300_000))]]


def test_a_typed_file_may_not_fill_the_disk(project):
    zeros = squeeze("zstd", bytes(32 << 20))
    project.write("a.parquet.zst", squeeze("zstd", b"PAR1") + zeros * 100)
    assert "unpack it yourself" in project.sync(status=1)["stderr"]


def zip_of(*names):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "n\n1\n")
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "(xls)"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + bytes(600), "no password"),
        ("a.xlsb", zip_of("[Content_Types].xml", "xl/workbook.bin"), "(xlsb)"),
        ("a.ods", zip_of("mimetype", "content.xml"), "ods)"),
        ("a.feather", b"FEA1" + bytes(20), "first version of Feather"),
    ],
    ids=["xls", "encrypted", "xlsb", "ods", "feather-1"],
)
def test_other_formats_are_refused_by_name(project, name, content, words):
    project.write(name, content)
    assert words in project.sync(status=1)["stderr"]


def test_archives_on_standard_input_are_refused_by_name(project):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    project.run("connect", "data-source", "stdin", "--pipeline", "p", "--name", "piped")
    for kind, content in {"zip": zip_of("a.csv"), "tar": tar.getvalue()}.items():
        run = project.start("sync", "--once", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        assert f"a {kind} archive" in run.communicate(content, timeout=60)[1].decode()


@pytest.mark.parametrize("header", ["ORCID,n", "ORC,n", "Object,n", "Obj\x01n", "ARROW1,n"])
def test_a_header_may_start_like_a_signature(project, header):
    project.write("a.csv", f"{header}\nx{header[-2]}5\ny{header[-2]}6\n")
    project.sync()
    assert project.query(TOTALS) == [[2, 11]]


def test_a_hard_link_in_a_tar_archive_has_the_rows_of_its_target(project):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        first, second = tarfile.TarInfo("./day=1/a.csv"), tarfile.TarInfo("./day=2/a.csv")
        first.size, second.type, second.linkname = 4, tarfile.LNKTYPE, first.name
        archive.addfile(first, io.BytesIO(b"n\n7\n"))
        archive.addfile(second)
    project.write("a.tgz", out.getvalue())
    project.sync()
    assert project.query("select day::int, n from p.t order by 1") == [[1, 7], [2, 7]]
