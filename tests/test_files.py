"""Which files are read and into which tables, and Parquet's declared types."""

import datetime
import gzip
import io
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from project import numbered


def parquet(columns, **options):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), buffer, **options)
    return buffer.getvalue()


def tables(project):
    project.sync()
    names = [
        name
        for (name,) in project.query(
            "select table_name from information_schema.tables where table_schema = 'p'"
        )
    ]
    return {name: project.query(f'select count(*) from p."{name}"')[0][0] for name in names}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({}, {"bike_rides": 2, "p": 3}),
        ({"namespace": "All Rows"}, {"all_rows": 5}),
        ({"namespace_from": "file"}, {"a": 3, "b": 2}),
        ({"glob": "*.csv"}, {"p": 1}),
        ({"path": "in/*/a.json"}, {"bike_rides": 1, "p": 1}),
        ({"path": "in/**/b.*"}, {"bike_rides": 1, "p": 1}),
        ({"path": "in/Bike Rides/a.json"}, {"p": 1}),
    ],
)
def test_namespaces_and_globs(project, source, expected):
    project.configure(source={"namespace": None, **source})
    for name in ("Bike Rides/a.json", "Bike Rides/deep/b.json", "2031/a.json", "a.json"):
        project.write(name, numbered(1))
    project.write("day=1/b.csv", "n\n1\n")
    assert tables(project) == expected


def test_a_sink_that_writes_into_the_source_is_not_fed_its_own_output(project):
    project.configure(deadletters=True)
    project.config_file.write_text(project.config_file.read_text().replace('"dead"', '"in"'))
    project.write("a.json", numbered(1) + "broken\n")
    assert project.sync()["read"] == 2
    assert project.sync()["read"] == 0


def test_our_own_files_and_link_cycles_are_not_read(project):
    project.configure(lake=True, deadletters=True, source={"path": "."}, data_dir="state")
    project.write("a.json", numbered(20) + "broken\n")
    (project.root / "in/loop").symlink_to(project.root)
    (project.root / "in/dangling").symlink_to("nowhere")
    assert project.sync()["read"] == 21
    assert project.sync()["read"] == 0


@pytest.mark.parametrize(
    "content",
    [b"n\n1\n2\n", gzip.compress(b'[{"n":1},{"n":2}]'), parquet({"n": [1, 2]})],
    ids=["csv", "gzip", "parquet"],
)
def test_stdin(project, content):
    project.config_file.write_text("pipelines: {p: {data_source: s}}\ndata_sources: {s: {Stdin: }}")
    for _ in range(2):
        with project.write("piped", content).open("rb") as piped:
            assert project.start("sync", "--once", stdin=piped).wait() == 0
    assert project.query("from p.p order by 1") == [[1], [1], [2], [2]]


@pytest.mark.parametrize("lake", [False, True], ids=["wal", "lake"])
def test_parquet_keeps_its_declared_types(project, lake):
    moment = datetime.datetime(2031, 3, 4, 9, 0, 0, 123456)
    utc = moment.replace(tzinfo=datetime.UTC)
    columns = {
        "i8": (pa.int8(), -128, "INTEGER"),
        "u32": (pa.uint32(), 2**32 - 1, "BIGINT"),
        "u64": (pa.uint64(), 2**64 - 1, "DECIMAL(20,0)"),
        "f": (pa.float32(), 0.25, "FLOAT"),
        "d": (pa.decimal128(9, 8), Decimal("-0.00000001"), "DECIMAL(9,8)"),
        "wide": (pa.decimal128(38, 2), Decimal("9" * 36 + ".99"), "DECIMAL(38,2)"),
        "looks_like_a_date": (pa.large_string(), "2031-03-04", "VARCHAR"),
        "coded": (pa.dictionary(pa.int8(), pa.string()), "x", "VARCHAR"),
        "bytes": (pa.binary(), b"\xff\0", "BLOB"),
        "day": (pa.date32(), moment.date(), "DATE"),
        "clock": (pa.time64("ns"), moment.time(), "TIME"),
        "wall": (pa.timestamp("ns"), moment, "TIMESTAMP"),
        "at": (pa.timestamp("us", "Asia/Tokyo"), utc, "TIMESTAMP WITH TIME ZONE"),
        "m": (
            pa.map_(pa.int32(), pa.list_(pa.string())),
            [(1, ["a", None])],
            "MAP(INTEGER, VARCHAR[])",
        ),
        "s": (pa.struct({"a": pa.bool_()}), {"a": True}, "STRUCT(a BOOLEAN)"),
        "never": (pa.list_(pa.float64()), None, "DOUBLE[]"),
    }
    project.configure(lake=lake)
    project.write(
        "a",
        parquet(
            {name: pa.array([value, None], kind) for name, (kind, value, _) in columns.items()}
        ),
    )
    project.sync()
    assert project.sync()["read"] == 0

    expected = [{name: value for name, (_, value, _) in columns.items()}, dict.fromkeys(columns)]
    assert project.session().df().sort_by("i8").to_pylist() == expected
    assert project.query("select column_type from (describe p.t)") == [
        [c[2]] for c in columns.values()
    ]
    if lake:
        assert project.iceberg().scan().to_arrow().sort_by("i8").to_pylist() == expected


def test_parquet_types_that_we_lack_become_exact_text(project):
    identity = uuid.UUID(int=5)
    huge = Decimal("1" * 50)
    project.write("a", parquet({"u": pa.array([identity.bytes], pa.uuid()), "d": pa.array([huge])}))
    project.sync()
    assert project.query("from p.t") == [[str(identity), str(huge)]]


def test_parquet_nanoseconds_are_cut_and_counted_and_int96_does_not_overflow(project):
    far = datetime.datetime(9999, 12, 31)
    project.write("a", parquet({"t": pa.array([-1], pa.timestamp("ns"))}))
    project.write("b", parquet({"t": pa.array([far])}, use_deprecated_int96_timestamps=True))
    assert "cut from 1 time" in project.sync()["stderr"]
    assert project.query("from p.t order by t") == [
        ["1969-12-31T23:59:59.999999"],
        ["9999-12-31T00:00:00"],
    ]


@pytest.mark.parametrize("lake", [False, True], ids=["wal", "lake"])
def test_parquet_files_that_disagree_widen(project, lake):
    project.configure(lake=lake)
    for name, i, f, d, m in (
        ("a", pa.array([1], pa.int32()), pa.array([0.5], pa.float32()), Decimal("1.5"), pa.int64()),
        ("b", pa.array([2**40]), pa.array([0.1]), Decimal("1.25"), pa.float64()),
    ):
        mapped = pa.array([[("k", 1 if name == "a" else 0.5)]], pa.map_(pa.string(), m))
        project.write(name, parquet({"i": i, "f": f, "d": [d], "m": mapped}))
        project.sync()
    assert project.query("from p.t order by i") == [
        [1, 0.5, 1.5, {"k": 1.0}],
        [2**40, 0.1, 1.25, {"k": 0.5}],
    ]


def test_a_damaged_parquet_file_contributes_nothing_until_mended(project):
    whole = parquet({"n": range(100_000)}, row_group_size=20_000, write_page_checksum=True)
    spot = len(whole) * 3 // 4
    project.write("b.json", numbered(1))
    for broken in (whole[:-20], whole[:spot] + b"\xff" * 64 + whole[spot + 64 :]):
        project.write("a.parquet", broken)
        assert "a.parquet" in project.sync(status=1)["stderr"]
    project.write("a.parquet", whole)
    project.sync()
    assert project.query("select count(*) from p.t") == [[100_001]]


@pytest.mark.parametrize("key", ["glob", "exclude", "namespace_from", "on_file_change"])
def test_stdin_has_no_options_that_choose_or_follow_files(project, key):
    project.config_file.write_text(
        f"pipelines: {{p: {{data_source: s}}}}\ndata_sources: {{s: {{Stdin: {{{key}: x}}}}}}"
    )
    message = project.sync(status=1, stdin="{}")["stderr"]
    assert "unknown key" in message
    assert key in message
