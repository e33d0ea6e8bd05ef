"""A query opens only the lake's files that may hold its rows, and never misses one."""

import datetime
import math
import random
from contextlib import contextmanager

import pytest

import skippr
from project import Project, lines

LONG = "a prefix that is longer than a bound "
START = datetime.datetime(2031, 1, 1)


def record(n):
    moment = START + datetime.timedelta(hours=n * 6)
    return {
        "n": n,
        "x": math.nan if n == 5 else (n - 20) / 4,
        "price": f"{n - 20}.25",
        "big": 10**20 + n,
        "word": f"{'abcé'[n // 10]}{n}",
        "text": f"{LONG}{n:02}",
        "kind": f"{LONG}{n // 10}",
        "flag": n >= 20,
        "day": moment.date().isoformat(),
        "wall": moment.isoformat(),
        "at": f"{moment.isoformat()}Z",
        "place": None if n == 12 else {"code": n},
        "sparse": n if n < 15 else None,
    }


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """The file numbered f has the rows from 10f to 10f + 9."""
    project = Project(tmp_path_factory.mktemp("lake"))
    project.configure(
        lake=True, columns={"price": "decimal(6,2)"}, transform={"batch_partition_fields": ["kind"]}
    )
    project.write("a.json", lines(*map(record, range(40))))
    project.session().sync(once=True)
    return project


@contextmanager
def only_readable(project, numbers):
    files = sorted(project.warehouse.rglob("*.parquet"))
    hidden = [file for number, file in enumerate(files) if number not in numbers]
    for file in hidden:
        file.rename(file.with_suffix(".away"))
    try:
        yield
    finally:
        for file in hidden:
            file.with_suffix(".away").rename(file)


def unskipped(session, sql):
    return session.query(f"SELECT 1; {sql}")


NEEDED = {
    "n = 10": [1],
    "19 < n": [2, 3],
    "n < 10 OR word = 'é33'": [0, 3],
    "n IN (1, 2, 3, 4, 5, 6, 7, 39)": [0, 3],
    "n BETWEEN 9 AND 10": [0, 1],
    "n > 99": [],
    "x < -2.5": [0],
    "price <= -10.75": [0],
    "big > 100000000000000000029": [3],
    "word LIKE 'b%'": [1],
    f"kind = '{LONG}2'": [2],
    f"kind <> '{LONG}2'": [0, 1, 3],
    "NOT flag": [0, 1],
    "day > '2031-01-08'": [3],
    "wall < '2031-01-02'": [0],
    "\"at\" >= '2031-01-08 12:00:00Z'": [3],
    '"at" < now() - INTERVAL 100 YEAR': [],
    "place.code = 25": [2],
    "sparse IS NULL": [1, 2, 3],
    "sparse IS NOT NULL": [0, 1],
    "n = 1 UNION ALL SELECT n FROM t WHERE n = 31": [0, 3],
}


@pytest.mark.parametrize("where", NEEDED)
def test_files_that_cannot_match_are_not_opened(lake, where):
    session, sql = lake.session(), f"SELECT n FROM p.t WHERE {where} ORDER BY n"
    expected = unskipped(session, sql)
    with only_readable(lake, NEEDED[where]):
        assert session.query(sql) == expected


def test_a_missing_file_that_is_needed_is_an_error(lake):
    with only_readable(lake, [0]), pytest.raises(skippr.Error, match="parquet"):
        unskipped(lake.session(), "FROM p.t WHERE n = 1")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT n FROM t WHERE x > 1000", [5]),
        ("SELECT n FROM t WHERE x = 'NaN'", [5]),
        (f"SELECT n FROM t WHERE text = '{LONG}39'", [39]),
        ("SELECT n FROM t WHERE place.code IS NULL", [12]),
        ("SELECT n FROM t WHERE word COLLATE NOCASE = 'C21'", [21]),
        ("SELECT n FROM t WHERE n::VARCHAR > '8'", [9]),
        ("SELECT b.n FROM t a JOIN t b ON b.n = a.n + 30 WHERE a.n = 1", [31]),
        ("SELECT (SELECT max(n) FROM t) AS n FROM t WHERE n = 1", [39]),
        ("SELECT n FROM (SELECT n FROM t ORDER BY n LIMIT 11) WHERE n >= 10", [10]),
        ("SELECT count(*) OVER () AS n FROM t QUALIFY t.n = 1", [40]),
        ("WITH w AS MATERIALIZED (FROM t) SELECT max(b.n) n FROM w a, w b WHERE a.n = 1", [39]),
        ("SELECT a.n FROM t a LEFT JOIN t b ON b.n = a.n WHERE b.n IS NULL", []),
        ("CREATE TABLE c AS FROM t WHERE n = 1; SELECT n FROM t WHERE n = 39", [39]),
    ],
)
def test_a_filter_skips_nothing_that_it_does_not_rule_out(lake, sql, expected):
    assert lake.session().query(sql)["n"].to_pylist() == expected


def random_filter(chance, depth):
    if depth > 0 and chance.random() < 0.7:
        left, right = (random_filter(chance, depth - 1) for _ in range(2))
        return chance.choice(
            [f"({left} AND {right})"] * 2 + [f"({left} OR {right})", f"NOT {left}"]
        )
    name = chance.choice(list(record(0)))
    column = "place.code" if name == "place" else f'"{name}"'

    def value():
        held = record(chance.choice([0, 9, 10, 19, 20, 29, 30, 39]))[name]
        return "NULL" if held is None else f"'{held['code'] if name == 'place' else held}'"

    tests = [f"{operator} {value()}" for operator in ["=", "<>", "<", "<=", ">", ">="]]
    tests += ["IS NULL", f"IS DISTINCT FROM {value()}", f"IN ({value()}, {value()})"]
    return f"({column} {chance.choice([*tests, f'BETWEEN {value()} AND {value()}'])})"


def test_random_filters_give_the_same_rows_with_and_without_skipping(lake):
    chance, session = random.Random(11), lake.session()
    filters = [random_filter(chance, 2) for _ in range(80)]
    lists = ", ".join(f"list(n ORDER BY n) FILTER ({where})" for where in filters)
    answers = unskipped(session, f"SELECT {lists} FROM p.t").columns
    for where, answer in zip(filters, answers, strict=True):
        found = session.query(f"SELECT n FROM p.t WHERE {where} ORDER BY n")["n"].to_pylist()
        assert found == (answer[0].as_py() or []), where


def test_bounds_of_a_type_that_the_wal_has_since_widened_are_not_used(project):
    project.configure(lake=True)
    project.write("a.json", lines({"n": 1}, {"n": 2}))
    project.session().sync(once=True)
    project.configure()
    project.write("b.json", lines({"n": 0.5}))
    project.session().sync(once=True)
    project.configure(lake=True)
    assert project.query("SELECT n FROM p.t WHERE n > 1.5") == [[2.0]]
