"""Avro files, against what fastavro writes and reads."""

import gzip
import io
import json
import struct
import uuid
import zlib
from datetime import date, datetime, time, timezone
from decimal import Decimal

import fastavro
import pytest

from compressors import squeeze

MARKER = b"#" * 16


def record(name="row", /, **fields):
    members = [{"name": key, "type": type_} for key, type_ in fields.items()]
    return {"type": "record", "name": name, "fields": members}


def logical(base, name, **attributes):
    return {"type": base, "logicalType": name, **attributes}


def array(items):
    return {"type": "array", "items": items}


def avro(schema, rows, **options):
    fastavro.writer(out := io.BytesIO(), schema, rows, **options)
    return out.getvalue()


def long(number):
    fastavro.schemaless_writer(out := io.BytesIO(), "long", number)
    return out.getvalue()


def sized(data):
    return long(len(data)) + data


def by_hand(schema, *blocks, codec="null"):
    """Each block is a count of records, and their bytes as they are stored."""
    header = ["avro.schema", json.dumps(schema), "avro.codec", codec]
    start = b"Obj\x01\x04" + b"".join(sized(text.encode()) for text in header) + b"\0" + MARKER
    return start + b"".join(long(count) + sized(data) + MARKER for count, data in blocks)


def load(project, content):
    project.write("a.avro", content)
    project.sync()
    return project.session().query("select * from p.t").to_pylist(maps_as_pydicts="strict")


MOMENT = datetime(1969, 3, 4, 5, 6, 7, 8000, tzinfo=timezone.utc)
LAST = datetime(9999, 12, 31, 23, 59, 59, 999000, tzinfo=timezone.utc)
SAME = {
    "flag": ("boolean", True),
    "small": ("int", -(2**31)),
    "large": ("long", 2**63 - 1),
    "single": ("float", 1.25),
    "double": ("double", -1e300),
    "blob": ("bytes", b"\0\xff"),
    "text": ("string", "2031-03-04 ✓"),
    "pair": ({"type": "fixed", "name": "two", "namespace": "x.y", "size": 2}, b"ab"),
    "again": ("x.y.two", b"cd"),
    "suit": ({"type": "enum", "name": "suit", "symbols": ["A", "B"]}, "B"),
    "grid": (array(array(["null", "int"])), [[1, None], [], [2]]),
    "prices": ({"type": "map", "values": record("price", cents="long")}, {"a": {"cents": 1}}),
    "place": (record("p", town="string", at=record("at", x="int")), {"town": "", "at": {"x": 1}}),
    "money": (logical("bytes", "decimal", precision=38, scale=2), Decimal("-" + "9" * 36 + ".01")),
    "rate": (
        logical("fixed", "decimal", size=20, precision=9, scale=3) | {"name": "r"},
        Decimal("-0.128"),
    ),
    "day": (logical("int", "date"), date(1, 1, 1)),
    "clock": (logical("int", "time-millis"), time(23, 59, 59, 999000)),
    "fine_clock": (logical("long", "time-micros"), time(0, 0, 0, 1)),
    "moment": (logical("long", "timestamp-millis"), LAST),
    "fine_moment": (logical("long", "timestamp-micros"), MOMENT),
    "wall": (logical("long", "local-timestamp-millis"), datetime(2031, 3, 30, 2, 30)),
    "fine_wall": (logical("long", "local-timestamp-micros"), datetime(2031, 1, 1, 0, 0, 0, 1)),
    "novel": (logical("long", "furlongs"), 7),
    "misplaced": (logical("string", "date"), "soon"),
}  # fmt: skip


def test_every_type_loads_as_fastavro_reads_it(project):
    schema = record(**{name: ["null", type_] for name, (type_, _) in SAME.items()})
    full = {name: value for name, (_, value) in SAME.items()}
    content = avro(schema, [full, dict.fromkeys(SAME), full], sync_interval=1)
    assert load(project, content) == list(fastavro.reader(io.BytesIO(content)))


def test_types_that_tables_lack(project):
    wide = "-" + "1234567890" * 6 + ".050"
    id_ = uuid.UUID(int=2**127 + 5)
    schema = record(
        wide=logical("bytes", "decimal", precision=70, scale=3),
        id=logical("string", "uuid"),
        raw_id=logical("fixed", "uuid", size=16) | {"name": "u"},
        span=logical("fixed", "duration", size=12) | {"name": "d"},
        nanos=logical("long", "timestamp-nanos"),
    )
    unscaled = int(wide.replace(".", "")).to_bytes(40, "big", signed=True)
    data = sized(unscaled) + sized(str(id_).encode()) + id_.bytes
    data += struct.pack("<3I", 1, 2, 2**32 - 1) + long(-1)
    assert load(project, by_hand(schema, (1, data))) == [
        {
            "wide": wide,
            "id": str(id_),
            "raw_id": str(id_),
            "span": {"months": 1, "days": 2, "milliseconds": 2**32 - 1},
            "nanos": datetime(1969, 12, 31, 23, 59, 59, 999999, tzinfo=timezone.utc),
        }
    ]


def test_a_union_has_a_member_for_each_branch(project):
    schema = record(v=["long", "null", "string", record("a.point", x="int")])
    rows = load(project, avro(schema, [{"v": v} for v in [5, "5", None, {"x": 1}]]))
    none = dict.fromkeys(["long", "string", "point"])
    expected = [none | {"long": 5}, none | {"string": "5"}, None, none | {"point": {"x": 1}}]
    assert [row["v"] for row in rows] == expected


def test_a_recursive_type_is_json(project):
    schema = record("node", day=logical("int", "date"), kids=array(["null", "node"]))
    tree = {"day": 0, "kids": [{"day": 1, "kids": [None, {"day": 2, "kids": []}]}]}
    [row] = load(project, avro(schema, [tree]))
    assert row["day"] == date(1970, 1, 1)
    assert [json.loads(kid) for kid in row["kids"]] == [
        {"day": "1970-01-02", "kids": [None, {"day": "1970-01-03", "kids": []}]}
    ]


def test_values_that_are_not_records_and_blocks_that_give_their_size(project):
    items = long(-2) + sized(long(1) + long(2)) + long(1) + long(3) + long(0)
    content = by_hand(array("int"), (0, b""), (1, items))
    assert load(project, content) == [{"value": [1, 2, 3]}]


def snappy_block(data, crc_of=None):
    return squeeze("snappy", data) + struct.pack(">I", zlib.crc32(crc_of or data))


def test_every_codec_and_a_compressed_file(project):
    schema = record(n="long", text="string")
    rows = [{"n": n, "text": "x" * (n % 90)} for n in range(20_000)]
    for codec in ["null", "deflate", "bzip2", "xz"]:
        project.write(f"{codec}.avro", avro(schema, rows, codec=codec, sync_interval=200_000))
    data = b"".join(long(row["n"]) + sized(row["text"].encode()) for row in rows)
    project.write("snappy.avro", by_hand(schema, (len(rows), snappy_block(data)), codec="snappy"))
    zstd_block = (len(rows), squeeze("zstd", data))
    project.write("zstandard.avro", by_hand(schema, zstd_block, codec="zstandard"))
    project.write("packed.avro.gz", gzip.compress(avro(schema, rows)))
    project.sync()
    sql = "select count(*), count(distinct n), bool_and(length(text) = n % 90) from p.t"
    assert project.query(sql) == [[7 * len(rows), len(rows), True]]


def test_a_bad_value_costs_only_its_row(project):
    project.configure(deadletters=True)
    schema = record(text="string", at=logical("long", "timestamp-millis"))
    data = sized(b"\xff") + long(0) + sized(b"far") + long(2**63 - 1) + sized(b"ok") + long(1000)
    [row] = load(project, by_hand(schema, (3, data)))
    assert row == {"text": "ok", "at": datetime(1970, 1, 1, 0, 0, 1, tzinfo=timezone.utc)}
    assert len(project.deadletters()) == 2


def doubling(levels):
    schema = record("t0", v="null")
    for n in range(1, levels):
        schema = record(f"t{n}", a=schema, b=f"t{n - 1}")
    return schema


N = record(n="long")
GOOD = (100_000, long(1) * 100_000)
REFUSED = {
    "cut-short": (by_hand(N, GOOD, GOOD)[:-20], "cut short"),
    "marker": (by_hand(N, GOOD)[:-1] + b"!", "marker"),
    "count-too-low": (by_hand(N, (1, b"\2\2")), "after its last record"),
    "count-too-high": (by_hand(N, (2**60, b"\2")), "cut short"),
    "crc": (by_hand(N, (1, snappy_block(b"\2", b"\4")), codec="snappy"), "checksum"),
    "snappy-bomb": (by_hand(N, (1, b"\xff\xff\xff\xff\x0f1234"), codec="snappy"), "expands"),
    "codec": (by_hand(N, GOOD, codec="lzo"), "'lzo' is not supported"),
    "unknown-type": (by_hand(record(n="number")), "'number' is not defined"),
    "endless-rows": (by_hand(record(n="null"), (2**60, b"")), "expand to over"),
    "endless-items": (by_hand(record(n=array("null")), (1, long(2**60))), "max_record_bytes"),
    "huge-string": (by_hand(record(n="string"), (1, long(2**40))), "max_record_bytes"),
    "endless-recursion": (by_hand(record("r", n="r"), (1, b"")), "nested over"),
    "exponential": (by_hand(doubling(40)), "max_columns"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_damaged_file_adds_no_rows(project, name):
    content, words = REFUSED[name]
    project.write("a.avro", content)
    project.write("b.avro", avro(N, [{"n": 5}]))
    assert words in project.sync(status=1)["stderr"]
    assert project.query("select n from p.t") == [[5]]


def test_a_file_with_no_records_declares_its_columns(project):
    schema = record(n="long", at=logical("long", "timestamp-millis"), tags=array("string"))
    assert load(project, avro(schema, [])) == []
    assert project.query('select count(n), count("at"), count(tags) from p.t') == [[0, 0, 0]]
