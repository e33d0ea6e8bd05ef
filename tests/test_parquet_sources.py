"""Parquet's pages reach the table as the same rows do from an Arrow file, whoever wrote them."""

import io
import random
import uuid
from datetime import date
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from project import Project
from verified import Verified

ROWS = 12_000


def any_table(seed):
    chance = random.Random(seed)

    def maybe(make):
        return lambda: None if chance.random() < 0.2 else make()

    def some(make):
        return maybe(lambda: [make() for _ in range(chance.randrange(4))])

    def below(limit):
        return maybe(lambda: chance.randrange(limit))

    def decimal(digits):
        return maybe(lambda: Decimal(chance.randrange(-(10**digits) + 1, 10**digits)) / 100)

    word = maybe(lambda: chance.choice(["", "ash", "élm", "oak" * 9]))
    place = pa.struct({"town": pa.string(), "codes": pa.list_(pa.int16())})
    columns = {
        "flag": (pa.bool_(), maybe(lambda: chance.random() < 0.5)),
        "tiny": (pa.uint8(), below(256)),
        "wide": (pa.uint64(), below(2**64)),
        "real": (pa.float32(), maybe(chance.random)),
        "word": (pa.string(), word),
        "note": (pa.large_string(), lambda: "n" * chance.randrange(90) + str(chance.random())),
        "cents": (pa.decimal128(7, 2), decimal(3)),
        "money": (pa.decimal128(27, 2), decimal(27)),
        "day": (pa.date32(), lambda: date(2031, 1, 1 + chance.randrange(9))),
        "millis": (pa.timestamp("ms"), below(50)),
        "nanos": (pa.timestamp("ns"), below(5000)),
        "grid": (pa.list_(pa.list_(pa.string())), some(some(word))),
        "places": (pa.list_(place), some(maybe(lambda: {"town": word(), "codes": [1, None]}))),
        "stock": (pa.map_(pa.string(), pa.int64()), maybe(lambda: [("ash", below(9)())])),
    }
    arrays = {n: pa.array([make() for _ in range(ROWS)], t) for n, (t, make) in columns.items()}
    return pa.table({"id": range(ROWS), **arrays})


def by_pyarrow(**options):
    return lambda table, path: pq.write_table(table, path, **options)


def by_duckdb(table, path):
    duckdb.from_arrow(table).write_parquet(str(path), row_group_size=4096)


def by_polars(table, path):
    pl.from_arrow(table).with_columns(pl.col("word").cast(pl.Categorical)).write_parquet(path)


WRITERS = {
    "pyarrow": by_pyarrow(),
    "small pages": by_pyarrow(row_group_size=700, data_page_size=200, data_page_version="2.0"),
    "deltas": by_pyarrow(
        use_dictionary=False,
        compression="zstd",
        column_encoding={
            "id": "DELTA_BINARY_PACKED",
            "word": "DELTA_BYTE_ARRAY",
            "note": "DELTA_LENGTH_BYTE_ARRAY",
            "real": "BYTE_STREAM_SPLIT",
            "money": "BYTE_STREAM_SPLIT",
            "flag": "RLE",
        },
    ),
    "legacy lists": by_pyarrow(store_schema=False, use_compliant_nested_type=False),
    "duckdb": by_duckdb,
    "polars": by_polars,
}


def as_parquet(table, **options):
    pq.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def as_arrow(table):
    with pa.ipc.new_stream(out := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return out.getvalue()


def rows_of(project):
    return project.session().query("select * from p.t order by id").to_pylist()


@pytest.mark.parametrize("writer", WRITERS)
def test_any_writer_gives_the_rows_that_arrow_reads(tmp_path_factory, writer):
    ours, plain = twins = [Project(tmp_path_factory.mktemp(name)) for name in ("ours", "plain")]
    table = any_table(seed=1)
    path = ours.write("a.parquet", b"")
    WRITERS[writer](table, path)
    plain.write("a.arrows", as_arrow(pq.read_table(path)))
    for project in twins:
        project.configure(lake=True)
        project.sync()
    assert rows_of(ours) == rows_of(plain)
    assert Verified(ours).counts() == {"equal": ROWS}


def coded(indices, entries):
    """A column whose dictionary is stored as it is given."""
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32()), entries)


def test_only_the_rows_that_have_a_bad_entry_of_a_dictionary_are_deadletters(project):
    entries = pa.array([b"ash", b"\xff"]).view(pa.string())
    for name, last in {"unused": 0, "used": 1}.items():
        table = pa.table({"id": range(3000), "word": coded([0] * 2999 + [last], entries)})
        project.write(f"{name}.parquet", as_parquet(table))
    project.configure(deadletters=True)
    project.sync()
    assert project.query("select count(*), max(word) from p.t") == [[5999, "ash"]]
    assert len(project.deadletters()) == 1


def test_rows_in_memory_follow_a_later_change_of_their_columns(project):
    def write(name, number, **members):
        rows = [{"n": number, "place": {"town": "Ely", **members}}, {"n": None, "place": None}]
        table = pa.Table.from_pylist(rows * 1500)
        if name == "a":
            table = table.set_column(0, "n", table["n"].cast(pa.int32()))
        project.write(f"{name}.parquet", as_parquet(table))

    write("a", 1)
    write("b", 2**40, zip=7)
    write("c", 3)
    project.sync()
    totals = "select sum(n)::bigint, count(place), count(place.town), count(place.zip) from p.t"
    assert project.query(totals) == [[1500 * (2**40 + 4), 4500, 4500, 1500]]


def test_a_column_that_repeats_its_folder_is_kept_once(project):
    table = pa.table({"id": range(3000), "town": ["Ely"] * 3000})
    project.write("town=Ely/a.parquet", as_parquet(table))
    project.sync()
    assert project.query("select * from p.t where id = 7") == [[7, "Ely"]]


@pytest.mark.parametrize("rows", [0, 3000])
def test_uuids_and_json_may_lie_in_nested_columns(project, rows):
    key = uuid.UUID(int=7)
    keys = pa.array([key.bytes, None] * 1500, pa.binary(16)).cast(pa.uuid())
    notes = pa.array(["[1]", None] * 1500).cast(pa.json_())
    table = pa.table(
        {
            "tags": pa.ListArray.from_arrays(list(range(3001)), keys),
            "item": pa.StructArray.from_arrays([keys, notes], ["code", "note"]),
        }
    )
    project.write("a.parquet", as_parquet(table[:rows]))
    project.write("b.parquet", as_parquet(table[:1]))
    project.sync()
    totals = "select count(tags[1]), count(item.note), max(item.code)::text, count(*) from p.t"
    assert project.query(totals) == [[rows // 2 + 1, rows // 2 + 1, str(key), rows + 1]]


def with_footer_changed(file, *changes):
    """Each change replaces the last place where the footer has some bytes of compact Thrift."""
    start = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
    footer = file[start:-8]
    for old, new in changes:
        before, found, after = footer.rpartition(old)
        assert found
        footer = before + new + after
    return file[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1"


@pytest.mark.parametrize(
    ("column", "claimed"),
    [
        (pa.array(range(50)), 0),
        (pa.array([[1, 2]] * 50), 0),
        (pa.array([[1, 2]] * 50), 20),
        (pa.array(range(50), pa.timestamp("us")), 20),
    ],
)
def test_a_row_group_that_claims_too_few_rows_is_refused(project, column, claimed):
    options = {"row_group_size": 27, "use_deprecated_int96_timestamps": True}
    file = as_parquet(pa.table({"n": column}), store_schema=False, **options)
    file = with_footer_changed(
        file, (bytes([0x16, 2 * 23, 0x26]), bytes([0x16, 2 * claimed, 0x26]))
    )
    assert pq.read_metadata(io.BytesIO(file)).row_group(1).num_rows == claimed
    project.write("a.parquet", file)
    assert "a column has more rows than its group" in project.sync(status=1)["stderr"]


def test_a_struct_with_no_members_is_left_out(project):
    file = with_footer_changed(
        as_parquet(pa.table({"n": [1, 2]}), store_schema=False),
        (b"\x19\x2c\x35", b"\x19\x3c\x35"),  # The schema has three elements.
        (b"schema\x15\x02\x00", b"schema\x15\x04\x00" + b"\x35\x02\x18\x04bare\x15\x00\x00"),
    )
    assert pq.read_schema(io.BytesIO(file)).names == ["bare", "n"]
    project.write("a.parquet", file)
    project.sync()
    assert project.query("select * from p.t order by n") == [[1], [2]]
