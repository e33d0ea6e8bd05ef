"""A column of numbers widens or the run stops, so no sum is short."""

import re
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from project import lines

BIG = 2**53 + 1


def write(project, name, value):
    """`value` goes into JSON as it is, or into Parquet if it comes with a type."""
    if not isinstance(value, tuple):
        project.write(f"{name}.json", lines({"v": value}))
        return
    table = pyarrow.table({"v": pyarrow.array([value[0]], value[1])})
    pyarrow.parquet.write_table(table, project.root / f"in/{name}.parquet")


def decimal(text, precision, scale):
    return Decimal(text), pyarrow.decimal128(precision, scale)


def values(project):
    return sorted(Decimal(text) for (text,) in project.query("select v::varchar from p.t"))


def exactly(*given):
    return sorted(Decimal(str(v[0] if isinstance(v, tuple) else v)) for v in given)


@pytest.mark.parametrize("lake", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        (decimal("1.25", 5, 2), decimal("1.125", 5, 3), "DECIMAL(6,3)"),
        (decimal("1.25", 5, 2), 0.125, "DECIMAL(6,3)"),
        (decimal("1.25", 5, 2), 10**6, "DECIMAL(21,2)"),
        (decimal("1.25", 30, 2), decimal("0.125", 38, 20), "DECIMAL(31,3)"),
        (BIG, decimal("0.25", 5, 2), "DECIMAL(21,2)"),
        ((0.5, pyarrow.float32()), 2**24 + 1, "DOUBLE"),
        (1, "0.5", "DOUBLE"),
    ],
)
def test_a_column_widens_to_hold_both(project, lake, first, second, kind):
    project.configure(lake=lake)
    for name, value in (("a", first), ("b", second)):
        write(project, name, value)
        project.sync()
    assert project.query("select column_type from (describe p.t)") == [[kind]]
    assert values(project) == exactly(first, second)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_sample_that_a_double_would_round_makes_a_decimal(project, suffix, order):
    numbers = [BIG, 0.5][::order]
    text = (
        lines(*({"v": v} for v in numbers)) if suffix == "json" else "v\n{}\n{}\n".format(*numbers)
    )
    project.write(f"a.{suffix}", text)
    project.sync()
    assert values(project) == exactly(*numbers)


@pytest.mark.parametrize(
    ("first", "second"),
    [(BIG, 0.5), (0.5, BIG), (2**70, 0.5), (0.5, 2**70), (1, 10**40), (decimal("1", 5, 2), 1e-50)],
)
def test_a_number_with_no_exact_type_stops_until_the_hint_is_followed(project, first, second):
    project.configure(lake=True)
    write(project, "a", first)
    project.sync()
    write(project, "b", second)
    write(project, "c", first)
    for _ in range(2):
        stderr = project.sync(status=1)["stderr"]
        assert values(project) == exactly(first, first)
    project.query(re.search(r"ALTER TABLE \S+ ALTER COLUMN [^;]+", stderr)[0])
    project.sync()
    assert values(project) == exactly(first, first, second)


def test_a_type_that_a_statement_chose_takes_another_statement(project):
    write(project, "a", 4.0)
    project.sync()
    project.query("alter table p.t alter column v type bigint")
    write(project, "b", 0.5)
    project.query(re.search(r"ALTER TABLE \S+ ALTER [^;]+", project.sync(status=1)["stderr"])[0])
    project.sync()
    assert values(project) == exactly(4, 0.5)


def test_the_hint_names_a_number_inside_a_list(project):
    project.write("a.json", lines({"o": [{"vs": [BIG]}]}))
    project.sync()
    project.write("b.json", lines({"o": [{"vs": [0.5]}]}))
    project.query(re.search(r"ALTER TABLE \S+ ALTER [^;]+", project.sync(status=1)["stderr"])[0])
    project.sync()
    assert project.query("select sum(o[1].vs[1])::varchar from p.t") == [[f"{BIG}.5{'0' * 17}"]]


def test_a_new_table_takes_the_declaration_that_the_hint_names(project):
    project.write("a.json", lines({"v": 0.5}, {"v": 2**70}))
    declared = re.search(r"declare v as (\S+) under", project.sync(status=1)["stderr"])[1]
    project.configure(columns={"v": declared})
    project.sync()
    assert values(project) == exactly(0.5, 2**70)


def test_a_sibling_for_text_takes_no_number(project):
    project.write("a.json", lines({"v": 1}))
    project.sync()
    project.write("b.json", lines({"v": "none"}, {"v": "0.5"}))
    project.sync()
    assert project.query("select sum(v), list(v_string) filter (v is null) from p.t") == [
        [1.5, ["none"]]
    ]


def test_declaring_the_present_type_sets_the_record_aside(project):
    project.write("a.json", lines({"v": BIG}))
    project.sync()
    project.write("b.json", lines({"v": 0.5}))
    assert "deadletters instead, declare v as long" in project.sync(status=1)["stderr"]
    project.configure(deadletters=True, columns={"v": "long"})
    assert project.sync()["deadlettered"] == 1
