"""What every sink must do. To add one, give it an adapter in tests/sinks.py."""

import base64
import json
import shutil
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from aws_account import real_account
from project import lines, numbered
from sinks import ADAPTERS, ALL_POLICIES

#: The adapters use it in place of `aws`, so that only this suite can reach a real account.
AWS_FIXTURE = "account"


@pytest.fixture
def account(request, monkeypatch):
    if name := request.config.getoption("--aws-bucket"):
        with real_account(name, monkeypatch) as real:
            yield real
    else:
        yield request.getfixturevalue("aws")


@pytest.fixture(params=ADAPTERS, ids=lambda adapter: adapter.__name__)
def sink(request, project):
    adapter = request.param(project, request)
    adapter.configure()
    return adapter


def numbers(sink):
    return sorted(row["n"] for row in sink.rows())


def filled(sink):
    """The rows in the order of `n`, without their nulls."""

    def prune(row):
        members = {key: value for key, value in row.items() if value is not None}
        return {k: prune(v) if isinstance(v, dict) else v for k, v in members.items()}

    return sorted(map(prune, sink.rows()), key=lambda row: row["n"])


def like(expected, value, sink):
    """A value from the sink, in the Python type of `expected`."""
    kind = type(expected)
    if kind in sink.as_text:
        if kind in (dict, list):
            return json.loads(value)
        if kind is bytes:
            return base64.b64decode(value)
        value = (
            Decimal(value) if kind is Decimal else kind.fromisoformat(value.replace("Z", "+00:00"))
        )
    if kind is datetime and expected.tzinfo and not value.tzinfo:
        return value.replace(tzinfo=timezone.utc)
    if kind in (dict, float):
        return kind(value)
    return value


VALUES = {
    "yes": (True, pyarrow.bool_()),
    "small": (-(2**31), pyarrow.int32()),
    "large": (2**63 - 1, pyarrow.int64()),
    "single": (1.5, pyarrow.float32()),
    "ratio": (0.1 + 0.2, pyarrow.float64()),
    "money": (Decimal("-12345678.90"), pyarrow.decimal128(10, 2)),
    "huge": (Decimal(10**38 - 1), pyarrow.decimal128(38, 0)),
    "birthday": (date(1969, 12, 31), pyarrow.date32()),
    "clock": (time(23, 59, 59, 999_999), pyarrow.time64("us")),
    "wall": (datetime(2031, 3, 30, 2, 30, 0, 123_456), pyarrow.timestamp("us")),
    "instant": (datetime(1901, 1, 1, 0, 0, 0, 1, timezone.utc), pyarrow.timestamp("us", "UTC")),
    "words": ("naïve 名前 🚲 'a' \"b\" \\N \t\r\n,;", pyarrow.string()),
    "blank": ("", pyarrow.string()),
    "octets": (b"\x00\xff\\x", pyarrow.binary()),
    # pyiceberg reads a null list of structs as an empty one, so that list is inside a struct.
    "station": ({"id": 7, "stops": [{"id": 1}, {"id": 2}]}, None),
    "tags": (["a", None, "b"], None),
    "counts": ({"a b": 1}, pyarrow.map_(pyarrow.string(), pyarrow.int64())),
}


def test_every_type_arrives_unchanged_and_so_does_null(sink, project):
    columns = {name: pyarrow.array([value, None], kind) for name, (value, kind) in VALUES.items()}
    pyarrow.parquet.write_table(
        pyarrow.table({"n": [0, 1], **columns}), project.root / "in/a.parquet"
    )
    assert sink.sync()["delivered"] == 2

    full, empty = sorted(sink.rows(), key=lambda row: row["n"])
    expected = {name: value for name, (value, _) in VALUES.items()}
    assert {name: like(value, full[name], sink) for name, value in expected.items()} == expected
    assert empty == {"n": 1, **dict.fromkeys(VALUES)}


def test_columns_appear_widen_and_gain_siblings_and_old_rows_stay(sink, project):
    project.write("a.jsonl", lines({"n": 0, "fare": 2, "code": 7, "station": {"id": 1}}))
    sink.sync()
    fare = 2.5 if sink.widens else 3
    later = {
        "n": 1,
        "fare": fare,
        "code": "x",
        "station": {"id": 2, "zone": "north"},
        "added": True,
    }
    project.write("b.jsonl", lines(later))
    sink.sync()

    old, new = filled(sink)
    for row in old, new:
        station = like({}, row["station"], sink)
        row["station"] = {key: value for key, value in station.items() if value is not None}
    assert old == {"n": 0, "fare": 2, "code": 7, "station": {"id": 1}}
    assert new == {
        "n": 1,
        "fare": fare,
        "code_string": "x",
        "station": later["station"],
        "added": True,
    }


def test_hostile_and_long_names_keep_apart_and_stay_the_same(sink, project):
    long = "x" * 300
    keys = [
        '"; DROP TABLE t; --',
        "a'b`c",
        "../../up",
        "select",
        "9lives",
        "p_year",
        "größe",
        "gre",
    ]
    keys += ["名前", "住所", "a\nb", "%s ${HOME}", f"{long}a", f"{long}b", "é" * 200]
    tables = ["t", "order", "größe", "名前", "住所", f"{long[:190]}a", f"{long[:190]}b"]
    record = {key: f"value {index}" for index, key in enumerate(keys)}
    sink.configure(source={"namespace": None}, transform={"namespace_fields": "goes_to"})
    project.write("a.jsonl", lines({"n": 0, "goes_to": "t", **record}))
    sink.sync()
    others = [{"n": 2, "goes_to": table} for table in tables[1:]]
    project.write(
        "b.jsonl", lines({"n": 1, "goes_to": "t", **dict(reversed(record.items()))}, *others)
    )
    sink.sync()

    found = sink.tables()
    first, second = (row for row in found["t"] if row["goes_to"] == "t")
    assert first | {"n": 0} == second | {"n": 0}
    assert sorted(value for key, value in first.items() if key != "n") == sorted(
        ["t", *record.values()]
    )
    homes = [sorted({row["goes_to"] for row in rows}) for rows in found.values()]
    assert sorted(homes) == ([[t] for t in sorted(tables)] if sink.has_tables else [sorted(tables)])


POLICY_RESULTS = {
    "append": [0, 1, 2, 3, 4, 5],
    "merge_by_key": [1, 2, 3, 5],
    "replace_partition": [2, 3, 4, 5],
    "replace_table": [3, 4, 5],
}


@pytest.mark.parametrize("policy", ALL_POLICIES)
def test_a_policy_is_honoured_or_refused_at_start(sink, project, policy):
    settings = {
        "merge_by_key": {"primary_key": ["id"]},
        "replace_partition": {"transform": {"batch_partition_fields": "zone"}},
    }
    sink.configure(write_policy=policy, **settings.get(policy, {}))

    def write(name, *rows):
        records = [{"n": n, "id": key, "zone": zone} for n, key, zone in rows]
        return project.write(name, lines(*records))

    first = write("a.jsonl", (0, 1, "north"), (1, 2, "north"), (2, 3, "south"))
    if policy not in sink.policies:
        assert policy in sink.sync(status=1)["stderr"]
        assert not project.state.exists()
        return
    sink.sync()
    assert numbers(sink) == [0, 1, 2]
    first.unlink()
    write("b.jsonl", (3, 1, "north"), (4, 4, "west"), (5, 4, "west"))
    sink.sync()
    assert numbers(sink) == POLICY_RESULTS[policy]
    (table,) = json.loads(project.run("verify", "--output", "json").stdout)["pipelines"][0][
        "tables"
    ]
    assert table["rows"] == table["expected"] == (len(numbers(sink)) if sink.counts else None)


def test_a_crash_between_the_sinks_commit_and_our_record_of_it(sink, project):
    project.configure()
    project.write("a.jsonl", numbered(3))
    project.sync()
    shutil.copytree(project.state, project.root / "unrecorded")
    sink.configure()
    sink.sync()
    assert numbers(sink) == [0, 1, 2]

    shutil.rmtree(project.state)
    shutil.copytree(project.root / "unrecorded", project.state)
    project.write("b.jsonl", numbered(5, 3))
    assert sink.sync()["pending"] == 0
    assert numbers(sink) == ([0, 0, 1, 1, 2, 2, 3, 4] if sink.may_repeat else [0, 1, 2, 3, 4])
    project.run("verify")


def test_rows_wait_while_the_sink_is_down(sink, project):
    project.write("a.jsonl", numbered(2))
    sink.sync()
    waiting = project.write("b.jsonl", numbered(5, 2))
    with sink.down():
        failed = sink.sync(status=1)
    assert (failed["delivered"], failed["pending"]) == (0, 3)
    assert "cannot deliver 3 rows of t, kept in the WAL" in failed["stderr"]

    waiting.unlink()
    assert sink.sync()["delivered"] == 3
    assert numbers(sink) == [0, 1, 2, 3, 4]
    assert project.segments() == []


def test_a_decimal_gains_places_and_old_rows_keep_their_values(sink, project):
    prices = pyarrow.array([Decimal("1.25")], pyarrow.decimal128(5, 2))
    table = pyarrow.table({"n": [0], "price": prices})
    pyarrow.parquet.write_table(table, project.root / "in/a.parquet")
    sink.sync()
    project.write("b.jsonl", lines({"n": 1, "price": 0.125}))
    if not sink.widens:
        assert "declare price as decimal(6,3)" in project.sync(status=1)["stderr"]
        return
    sink.sync()
    assert [Decimal(row["price"]) for row in filled(sink)] == [Decimal("1.25"), Decimal("0.125")]
