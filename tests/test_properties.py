"""Seeded random records that nest and drift come back value for value, however they are loaded."""

import csv
import datetime
import io
import json
import random
from decimal import Decimal

import pyarrow.parquet
import pytest

from project import Project

SIBLING_TYPES = ("string", "long", "double", "decimal", "boolean", "date", "timestamptz", "json")
FRAMINGS = {
    "lines": lambda texts: "".join(text + "\n" for text in texts),
    "concatenated": "".join,
    "array": lambda texts: "[" + ",".join(texts) + "]",
    "indented": lambda texts: "\r\n".join(json.dumps(json.loads(text), indent=2) for text in texts),
}
SCALARS = (
    lambda rng: rng.randint(-9, 9),
    lambda rng: rng.choice((2**53 + 1, -(2**63), 2**62)),
    lambda rng: rng.randint(10**19, 10**30),
    lambda rng: rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20),
    lambda rng: rng.random() < 0.5,
    lambda rng: "".join(rng.choices('a ö"\\\n{}[],:\U0001f98a', k=rng.randint(0, 6))),
    lambda rng: f"2031-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
    lambda rng: f"19{rng.randint(10, 99)}-03-04T09:00:00.{rng.randint(1, 999_999):06}+05:30",
)
HUGE, FRACTION = (1, 2), 3  # Places in SCALARS


def random_value(rng, path, drift, depth=0):
    """Each path has a usual shape, from which a value strays with the chance `drift`."""
    habit = rng if rng.random() < drift else random.Random(path)
    shape = habit.randrange(len(SCALARS) + (6 if depth < 3 else 0))
    if rng.random() < 0.1:
        return None
    if shape in (*HUGE, FRACTION):
        # No type holds both, so a run would stop at a path that mixed them.
        has_fractions = random.Random(f"numbers of {path}").random() < 0.5
        shape = FRACTION if has_fractions else rng.choice(HUGE)
    if shape < len(SCALARS):
        return SCALARS[shape](rng)
    if shape % 2:
        return [random_value(rng, path + "[]", drift, depth + 1) for _ in range(rng.randrange(3))]
    return random_object(rng, path, drift, depth + 1)


def random_object(rng, path, drift, depth=0, keys="abc"):
    chosen = rng.sample(keys, rng.randint(0, len(keys)))
    return {key: random_value(rng, f"{path}.{key}", drift, depth) for key in chosen}


def is_hollow(value):
    """Whether it has no scalar."""
    if isinstance(value, dict | list):
        return all(map(is_hollow, value.values() if isinstance(value, dict) else value))
    return value is None


def without_hollows(value):
    """For pyiceberg, which lacks untyped columns and reads a null list of structs as empty."""
    if isinstance(value, dict):
        return {key: without_hollows(item) for key, item in value.items() if not is_hollow(item)}
    if isinstance(value, list):
        return [None if is_hollow(item) else without_hollows(item) for item in value]
    return value


def may_read_as_null(value):
    if isinstance(value, dict):
        return all(map(may_read_as_null, value.values()))
    return value is None


def holds(stored, value, kind):
    """Whether a value in a column of the Arrow type `kind` says exactly what the source did."""
    if stored is None and value == "":
        return pyarrow.types.is_primitive(kind) or pyarrow.types.is_decimal(kind)
    if stored is None or value is None:
        return may_read_as_null(value) and stored is None
    if isinstance(stored, str):
        return stored == value or json.loads(stored) == value
    if isinstance(stored, dict):
        return isinstance(value, dict) and holds_members(stored, value, kind)
    if isinstance(stored, list):
        return (
            isinstance(value, list)
            and len(stored) == len(value)
            and all(holds(*pair, kind.value_type) for pair in zip(stored, value, strict=True))
        )
    if isinstance(stored, datetime.date):
        return stored == type(stored).fromisoformat(value)
    return isinstance(stored, bool) == isinstance(value, bool) and Decimal(stored) == Decimal(value)


def holds_members(stored, record, fields):
    """Every value is in its column or in one sibling, and nothing else is anywhere."""
    unclaimed = {name: value for name, value in stored.items() if value is not None}
    for key, value in record.items():
        places = [
            name for name in (key, *(f"{key}_{t}" for t in SIBLING_TYPES)) if name in unclaimed
        ]
        name = places[0] if places else key
        kind = fields.field(name).type if name in stored else None
        if len(places) > 1 or not holds(unclaimed.pop(name, None), value, kind):
            return False
    return not unclaimed


def load(root, runs, **settings):
    project = Project(root)
    project.configure(deadletters=True, **settings)
    session = project.session()
    counts = []
    for name, content in runs.items():
        project.write(name, content)
        counts.append(session.sync(once=True))
    segments = [pyarrow.parquet.ParquetFile(file).read() for file in project.segments()]
    stored = [n for rows in segments if "n" in rows.column_names for n in rows["n"].to_pylist()]
    assert stored == sorted(stored), "segments keep the source's order"
    return project, session.df().sort_by("n"), counts


def random_settings(rng):
    return {
        "chunk_bytes": rng.choice((1, 200, 3000)),
        "buffer_threshold_bytes": rng.choice((8000, 10**9)),
        "skippr": {"threads": rng.choice((1, 4)), "memory_limit": rng.choice(("1MB", "1GB"))},
    }


@pytest.mark.parametrize("seed", range(24))
def test_drifting_json_comes_back_whatever_the_chunks_and_threads(tmp_path, seed):
    rng = random.Random(seed)
    drift = rng.choice((0, 0.01, 0.1))
    records = [
        {"n": n, **random_object(rng, str(seed), drift, keys="abcdefgh"[: 2 + n // 40])}
        for n in range(250)
    ]
    texts = [json.dumps(record, ensure_ascii=rng.random() < 0.5) for record in records]
    frame = list(FRAMINGS.values())[seed % len(FRAMINGS)]
    # The sample is the first run's alone, so the rest is applied one by one.
    runs = {"1.json": frame(texts[:5]), "2.json": frame(texts[5:150]), "3.json": frame(texts[150:])}

    _, expected, _ = load(tmp_path / "plain", runs)
    rows = expected.to_pylist()
    assert len(rows) == len(records)
    for row, record in zip(rows, records, strict=True):
        assert holds_members(row, record, expected.schema), (row, record)

    project, actual, _ = load(tmp_path / "varied", runs, lake=seed % 3 == 0, **random_settings(rng))
    assert actual.schema == expected.schema
    assert actual.to_pylist() == rows
    if seed % 3 == 0:
        landed = project.iceberg().scan().to_arrow().sort_by("n").to_pylist()
        assert without_hollows(landed) == without_hollows(rows)


@pytest.mark.parametrize("seed", range(16))
def test_every_record_of_a_damaged_file_is_accounted_for(tmp_path, seed):
    rng = random.Random(seed)
    texts = [json.dumps({"n": n, **random_object(rng, "", 0.05)}) for n in range(120)]
    broken = set(rng.sample(range(1, 120), 20))
    for n in broken:
        texts[n] = texts[n][: rng.randrange(1, len(texts[n]))]
    runs = {"1.json": FRAMINGS["lines"](texts)}

    project, table, (counts,) = load(tmp_path, runs, **random_settings(rng))
    assert table["n"].to_pylist() == [n for n in range(120) if n not in broken]
    assert [(row["offset_pos"], row["record"]) for row in project.deadletters()] == [
        (n + 1, texts[n]) for n in sorted(broken)
    ]
    assert (counts["read"], counts["total_rows"], counts["deadlettered"]) == (120, 100, 20)


@pytest.mark.parametrize("seed", range(16))
def test_csv_comes_back_whatever_the_dialect(tmp_path, seed):
    rng = random.Random(seed)
    rows = [
        {
            "n": n,
            "text": "x" + "".join(rng.choices('a ö",;|\t\r\n', k=rng.randrange(8))),
            "real": rng.random(),
        }
        for n in range(200)
    ]
    text = io.StringIO()
    writer = csv.DictWriter(
        text,
        rows[0],
        delimiter=",;|\t"[seed % 4],
        lineterminator=rng.choice(("\n", "\r\n")),
        quoting=rng.choice((csv.QUOTE_MINIMAL, csv.QUOTE_ALL)),
    )
    writer.writeheader()
    writer.writerows(rows)
    content = text.getvalue().encode(rng.choice(("utf-8", "utf-8-sig", "utf-16", "utf-32")))
    _, table, _ = load(tmp_path, {"1.csv": content}, **random_settings(rng))
    assert table.to_pylist() == rows
