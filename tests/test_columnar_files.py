"""ORC, Arrow's IPC formats, and the types of Parquet that need more than Arrow's reader."""

import gzip
import io
import struct
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

UTC = timezone.utc
TOTALS = "select count(*), sum(n)::bigint from p.t"


def orc(table, **options):
    pa.orc.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def parquet(table, **options):
    pa.parquet.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def ipc(table, new=pa.ipc.new_file, rows=None, **options):
    with new(
        out := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(**options)
    ) as writer:
        writer.write_table(table, max_chunksize=rows)
    return out.getvalue()


def load(project, content, name="a"):
    project.write(name, content)
    project.sync()
    return project.session().query("select * from p.t").to_pylist(maps_as_pydicts="strict")


def two_rows(columns):
    """A row of values and one of nulls."""
    return pa.table({name: pa.array([v, None], type_) for name, (type_, v) in columns.items()})


COMMON = {
    "flag": (pa.bool_(), True),
    "tiny": (pa.int8(), -128),
    "large": (pa.int64(), 2**63 - 1),
    "single": (pa.float32(), 1.25),
    "text": (pa.string(), "007 ✓"),
    "blob": (pa.binary(), b"\0\xff"),
    "price": (pa.decimal128(9, 2), Decimal("-0.05")),
    "money": (pa.decimal128(38, 3), Decimal("-" + "9" * 35 + ".001")),
    "day": (pa.date32(), date(1969, 12, 31)),
    "wall": (pa.timestamp("us"), datetime(2031, 3, 30, 2, 30, 0, 1)),  # Paris skips that hour.
    "last": (pa.timestamp("us"), datetime(9999, 12, 31, 23, 59, 59, 999999)),
    "moment": (pa.timestamp("us", "UTC"), datetime(1960, 7, 1, 12, 0, 0, 250000, tzinfo=UTC)),
    "grid": (pa.list_(pa.list_(pa.int32())), [[1, None], [], None]),
    "place": (pa.struct({"town": pa.string(), "x": pa.float64()}), {"town": "", "x": None}),
    "stock": (pa.map_(pa.string(), pa.int64()), [("ash", 2), ("elm", None)]),
}
ARROW_ONLY = {
    "view": (pa.string_view(), "more than twelve bytes"),
    "long_text": (pa.large_string(), "a"),
    "long_list": (pa.large_list(pa.large_binary()), [b"b"]),
    "list_view": (pa.list_view(pa.int8()), [1, 2]),
    "triple": (pa.list_(pa.int16(), 3), [1, 2, 3]),
    "half": (pa.float16(), 1.5),
    "day64": (pa.date64(), date(1969, 12, 31)),
    "coded": (pa.dictionary(pa.int8(), pa.string()), "ash"),
    "runs": (pa.run_end_encoded(pa.int32(), pa.string()), "elm"),
}


@pytest.mark.parametrize("compression", ["uncompressed", "zlib", "zstd"])
def test_orc_keeps_its_values(project, compression):
    table = two_rows(COMMON)
    expected = table.to_pylist(maps_as_pydicts="strict")
    assert load(project, orc(table, compression=compression)) == expected


def test_orc_stripes_and_rows_of_changing_size(project):
    texts = ["x" * (300_000 if 30_000 <= n < 31_100 else n % 7) for n in range(40_000)]
    table = pa.table({"n": range(len(texts)), "text": texts})
    project.write("a.orc", orc(table, compression="zstd", stripe_size=1 << 30))
    small = orc(table[:20_000], stripe_size=1 << 10, dictionary_key_size_threshold=1.0)
    project.write("b.orc.gz", gzip.compress(small))
    project.sync()
    sizes = sum(map(len, texts + texts[:20_000]))
    sql = "select count(*), count(distinct n), sum(length(text))::bigint from p.t"
    assert project.query(sql) == [[60_000, 40_000, sizes]]


def test_orc_says_when_it_cuts_nanoseconds(project):
    project.write("a.orc", orc(pa.table({"t": pa.array([1001], pa.timestamp("ns"))})))
    assert "below a microsecond" in project.sync()["stderr"]
    assert project.query("select epoch_us(t) from p.t") == [[1]]


def test_orc_timestamps_name_the_time_zone_database(project, monkeypatch):
    project.write("a.orc", orc(two_rows({"wall": COMMON["wall"]})))
    project.write("b.orc", orc(pa.table({"n": [1]})))
    monkeypatch.setenv("TZDIR", str(project.root / "nowhere"))
    assert "tzdata" in project.sync(status=1)["stderr"]
    assert project.query(TOTALS) == [[1, 1]]


@pytest.mark.parametrize("write", [orc, ipc], ids=["orc", "arrow"])
def test_a_union_is_a_struct(project, write):
    members = [pa.array([5, None]), pa.array([None, "5"])]
    union = pa.UnionArray.from_sparse(pa.array([0, 1], pa.int8()), members, ["long", "string"])
    rows = load(project, write(pa.table({"v": union})))
    assert rows == [{"v": {"long": 5, "string": None}}, {"v": {"long": None, "string": "5"}}]


@pytest.mark.parametrize(
    ("new", "compression"),
    [(pa.ipc.new_file, None), (pa.ipc.new_file, "lz4"), (pa.ipc.new_stream, "zstd")],
    ids=["file", "feather", "stream"],
)
def test_arrow_keeps_its_values(project, new, compression):
    table = two_rows(COMMON | ARROW_ONLY)
    expected = table.to_pylist(maps_as_pydicts="strict")
    assert load(project, ipc(table, new, compression=compression)) == expected


def test_arrow_from_polars(project):
    row = {"text": "ash", "tags": ["a"], "at": datetime(2031, 1, 2), "kind": "x", "size": "big"}
    kinds = {"kind": pl.Categorical, "size": pl.Enum(["big"])}
    frame = pl.DataFrame([row], schema_overrides=kinds).with_columns(nothing=None)
    project.write("b.arrows", frame.write_ipc_stream(None).getvalue())
    rows = load(project, frame.write_ipc(None, compression="zstd").getvalue())
    assert [{key: loaded[key] for key in row} for loaded in rows] == [row, row]


def test_large_batches_and_appended_streams(project):
    table = pa.table({"n": range(100_000), "text": ["x" * 200] * 100_000})
    project.write("a.arrows", ipc(table, pa.ipc.new_stream) + ipc(table, pa.ipc.new_stream, 999))
    project.sync()
    assert project.query(TOTALS) == [[200_000, 2 * sum(range(100_000))]]


NUMBERS = pa.table({"n": range(50_000)})
NULLS = pa.Array.from_buffers(pa.null(), 2**40, [None])
REFUSED = {
    "orc-cut": (lambda: orc(NUMBERS)[:-9], "as ORC"),
    "file-cut": (lambda: ipc(NUMBERS)[:-9], "as Arrow"),
    "stream-cut": (lambda: ipc(NUMBERS, pa.ipc.new_stream, 20_000)[:-99], "as Arrow"),
    "offsets": (
        lambda: ipc(pa.table({"n": ["abc", "defg"]})).replace(
            struct.pack("<3i", 0, 3, 7), struct.pack("<3i", 0, 900, 7)
        ),
        "as Arrow",
    ),
    "false-size": (
        lambda: ipc(NUMBERS, compression="zstd").replace(
            struct.pack("<q", 400_000), struct.pack("<q", 2**40)
        ),
        "smaller batches",
    ),
    "endless-rows": (lambda: ipc(pa.table({"n": NULLS}), allow_64bit=True), "claims"),
    "endless-items": (
        lambda: ipc(
            pa.table({"n": pa.LargeListArray.from_arrays([0, 2**40], NULLS)}), allow_64bit=True
        ),
        "max_record_bytes",
    ),
    "interval": (
        lambda: ipc(pa.table({"n": pa.array([(1, 2, 3)], pa.month_day_nano_interval())})),
        "'n' of type month_day_nano_interval",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_damaged_file_adds_no_rows(project, name):
    write, words = REFUSED[name]
    project.write("a", write())
    project.write("b", ipc(pa.table({"n": [5]})))
    assert words in project.sync(status=1)["stderr"]
    assert project.query("select n from p.t") == [[5]]


def test_durations_of_any_unit_are_seconds(project):
    for unit, count in {"s": 90, "ms": -1500, "us": 1, "ns": 2**63 - 1}.items():
        project.write(unit, parquet(pa.table({"d": pa.array([count], pa.duration(unit))})))
        project.sync()
    assert project.query("select d::varchar from p.t order by d") == [
        ["-1.500000000"], ["0.000001000"], ["90.000000000"], ["9223372036.854775807"],
    ]  # fmt: skip


def as_spark_writes(table, **options):
    return parquet(table, use_deprecated_int96_timestamps=True, store_schema=False, **options)


def with_enum(text):
    """Binary has no annotation, so ENUM's is put after the name of the column in the footer."""
    content = parquet(pa.table({"kind": [text.encode()]}), store_schema=False)
    (size,) = struct.unpack("<i", content[-8:-4])
    marked = content[:-8].replace(b"\x18\x04kind\0", b"\x18\x04kind\x25\x08\0")
    assert len(marked) == len(content) - 6
    return marked + struct.pack("<i", size + 2) + b"PAR1"


def test_an_enum_is_text(project):
    assert load(project, with_enum("ash")) == [{"kind": "ash"}]


def test_int96_is_an_instant_unless_it_was_written_from_a_wall_clock(project):
    noon = datetime(9999, 6, 1, 12, tzinfo=UTC)
    row = {"at": noon, "all": [noon], "by": {"n": 1, "at": noon}}
    assert load(project, as_spark_writes(pa.Table.from_pylist([row]))) == [row]

    both = {"at": noon, "wall": noon.replace(tzinfo=None)}
    content = parquet(pa.Table.from_pylist([both]), use_deprecated_int96_timestamps=True)
    assert {"all": None, "by": None, **both} in load(project, content, "b")


@pytest.mark.parametrize("micros", [9089380393200000000, 105_201_161 * 86_400_000_000])
def test_int96_that_overflowed_in_spark(project, micros):
    day = 86_400_000_000
    days, rest = divmod(2**64 - micros - 2_440_588 * day, day)
    options = {"use_dictionary": False, "compression": None}
    content = as_spark_writes(pa.table({"t": [datetime(1970, 1, 1)]}), **options)
    epoch = struct.pack("<qi", 0, 2_440_588)
    project.write("a", content.replace(epoch, struct.pack("<qi", -rest * 1000, -days)))
    project.sync()
    assert project.query("select epoch_us(t) from p.t") == [[micros]]


def test_columns_keep_the_types_that_these_once_had(project):
    noon = datetime(2031, 6, 1, 12)
    load(project, parquet(pa.table({"d": [7], "at": [noon], "kind": [b"elm"]})))
    span = pa.array([timedelta(seconds=2)], pa.duration("ms"))
    project.write("b", parquet(pa.table({"d": span})))
    project.write("c", as_spark_writes(pa.table({"at": [noon]})))
    assert sorted(load(project, with_enum("ash"), "d"), key=repr) == [
        {"d": 2000, "at": None, "kind": None},
        {"d": 7, "at": noon, "kind": b"elm"},
        {"d": None, "at": None, "kind": b"ash"},
        {"d": None, "at": noon, "kind": None},
    ]


@pytest.mark.parametrize(
    ("writer", "is_hybrid"),
    [(b"H\x01", False), (b"H\x00", True), (b"X\x01", True), (b"X\x02", False)],
    ids=["c++", "java", "java-says-hybrid", "java-says-proleptic"],
)
def test_orc_days_before_1582_follow_the_files_calendar(project, writer, is_hybrid):
    dates = [date(1, 1, 1), date(1500, 2, 28), date(1500, 3, 1), date(1582, 10, 15)]
    shifts = [-2, 9, 10, 0] if is_hybrid else [0] * 4
    days = [(day - date(1970, 1, 1)).days + n for day, n in zip(dates, shifts, strict=True)]
    content = orc(pa.table({"day": pa.array(days, pa.date32())}))
    # In the footer: the stride of the index, and then the writer, for which a calendar can stand.
    assert content.count(b"@\x90NH\x01") == 1
    rows = load(project, content.replace(b"@\x90NH\x01", b"@\x90N" + writer))
    assert [row["day"] for row in rows] == dates


def test_the_changes_to_a_hive_table_are_not_its_rows(project):
    event = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction"]
    project.write("a.orc", orc(pa.table({name: [2] for name in event} | {"row": [{"n": 1}]})))
    assert "transactional Hive table" in project.sync(status=1)["stderr"]
