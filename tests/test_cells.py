# ruff: noqa: E501
"""Numbers, dates and lists as people write them, and the honest data that looks like them."""

import datetime
import decimal
import itertools
import random

import pyarrow
import pyarrow.parquet
import pytest

import skippr
import test_cases
from cases import SAMPLE, TYPES, Case
from project import lines, numbered

V = "select v from p.t order by id"
TEXT = "select v::varchar from p.t order by id"
FINITE = "select v from p.t where isfinite(v) order by id"
NAMES = "select column_name from (describe p.t)"
YEAR = datetime.datetime.now(datetime.UTC).year
LAST, FAR = f"{(YEAR - 1) % 100:02}", f"{(YEAR - 40) % 100:02}"


def column(*cells, delimiter=",", first=1):
    quoted = (f'"{cell}"' if delimiter in cell else cell for cell in cells)
    rows = [("id", "v"), *enumerate(quoted, first)]
    return "".join(f"{number}{delimiter}{cell}\n" for number, cell in rows)


def xml(*cells):
    rows = (f"<row><id>{number}</id><v>{cell}</v></row>\n" for number, cell in enumerate(cells, 1))
    return f"<rows>\n{''.join(rows)}</rows>\n"


def each(*values):
    return [[value] for value in values]


def times(*texts):
    return [datetime.time.fromisoformat(text) for text in texts]


def days(*texts):
    return [datetime.date.fromisoformat(text) for text in texts]


# fmt: off
TYPED = {
    "dollars": (["$1,204.50", "-$5", "($8.25)", "$ -", "7"], [1204.5, -5.0, -8.25, 0.0, 7.0]),
    "whole_dollars": (["$1,204", "$950"], [1204, 950]),
    "euros": (["12,50 €", "1.204,00\u00a0€", "-3 €"], [12.5, 1204.0, -3.0]),
    "ledger": (["(12)", "40", "7-", "\u22123"], [-12, 40, -7, -3]),
    "errors": (["#N/A", "2.5", "#DIV/0!", "#REF!"], [None, 2.5, None, None]),
    "signed": (["+3.5", "-1.25", "+2"], [3.5, -1.25, 2.0]),
    "shares": (["12.5%", "100%", "-0.07 %", "0"], [0.125, 1.0, -0.0007, 0.0]),
    "clock": (["09:30", "23:59:59.5", "9:05 PM"], times("09:30", "23:59:59.5", "21:05")),
    "shifts": (["9:30", "14:15"], times("09:30", "14:15")),
    "midnights": (["2031-03-04", "2031-03-04 10:00"], [datetime.datetime.fromisoformat(t) for t in ("2031-03-04", "2031-03-04 10:00")]),
    "short_years": ([f"3/25/{LAST}", f"4/2/{LAST}"], days(f"{YEAR - 1}-03-25", f"{YEAR - 1}-04-02")),
    "month_names": ([f"4-Mar-{LAST}"], days(f"{YEAR - 1}-03-04")),
    "science": (["1.5e-3", "1E+05", "12E3"], [0.0015, 1e5, 12e3]),
    "endless": (["1.5", "Inf", "-inf"], [1.5, float("inf"), float("-inf")]),
    "from_r": (["1e5", "2000"], [1e5, 2000.0]),
    "prices": (["1.5", "1.50", "2.25"], [1.5, 1.5, 2.25]),
    "rates": (["1.1", "1.10", "1.05"], [1.1, 1.1, 1.05]),
    "fixed_places": (["12,50", "7,25"], [12.5, 7.25]),
}
HONEST_TEXT = {
    "two_currencies": ["$5", "€6"],
    "some_shares": ["5%", "6"],
    "phones": ["+4915112345678", "-1"],
    "dotted_phones": ["+1.5551234567"],
    "dialling_codes": ["+44", "1"],
    "footnotes": ["(1)", "(2)"],
    "branches": ["Inf"],
    "agents": ["007", "8"],
    "codes": ["12E3", "45E7", "1200"],
    "durations": ["25:10", "12:00"],
    "scores": ["3:2", "1:0"],
    "songs": ["3:45", "12:05"],
    "versions": ["1.2.10", "1.13.10"],
    "minors": ["1.1", "1.10", "1.2"],
    "pythons": ["3.9", "3.10", "3.11"],
    "lists": ["1,2", "3", "10,20"],
    "births": [f"3/25/{FAR}", f"4/2/{LAST}"],
    "year_first": ["24/03/05", "24/03/06", "24/03/07"],
    "both_orders": ["25/03/2031", "03/25/2031"],
}

GERMAN = column("4,5", "7,25", delimiter=";")
DAY_FIRST, MONTH_FIRST = column("25/03/2031"), column("03/26/2031", first=2)
EITHER = column("04/05/2031", first=3)
LISTS = {"long": [7], "double": [0.5], "text": ["a"], "struct": [{"k": 1}], "lists": [[1], []]}

CASES = [
    *(Case(name, [{"a.csv": column(*cells)}], V, each(*values)) for name, (cells, values) in TYPED.items()),
    *(Case(name, [{"a.csv": column(*cells)}], V, each(*cells)) for name, cells in HONEST_TEXT.items()),
    Case("errors-are-reported", [{"a.csv": column("1", "#N/A")}], V, each(1, None), mentions="#N/A"),
    Case("thousands-by-another-column", [{"a.csv": 'id,v,w\n1,"1,204",0.5\n2,950,2\n'}], V, each(1204, 950)),
    Case("thousands-unsettled", [{"a.csv": column("1,204", "950")}], V, each("1,204", "950"), mentions="decimal_separator"),
    Case("semicolons-unsettled", [{"a.csv": column("1.204", delimiter=";")}], V, each("1.204"), mentions="decimal_separator"),
    Case("own-column-first", [{"a.csv": "id,v,w\n1,04/05/2031,25/03/2031\n2,04/25/2031,\n"}], TEXT, each("2031-04-05", "2031-04-25")),
    Case("order-by-another-column", [{"a.csv": "id,v,w\n1,04/05/2031,25/03/2031\n"}], TEXT, each("2031-05-04")),
    Case("point-after-german", [{"a.csv": GERMAN}, {"b.csv": column("1.250", first=3)}], V, each(4.5, 7.25, 1.25)),
    Case("point-beside-german", [{"a.csv": GERMAN, "b.csv": column("1.250", first=3)}], V, each(4.5, 7.25, 1.25)),
    Case("german-after-german", [{"a.csv": GERMAN}, {"b.csv": column("1.250", delimiter=";", first=3)}], V, each(4.5, 7.25, 1250.0)),
    Case("comma-after-german", [{"a.csv": GERMAN}, {"b.csv": column("1,250", first=3)}], V, each(4.5, 7.25), failing_runs=(1,), mentions="decimal_separator"),
    Case("marks-that-disagree-behind-nan", [{"a.csv": column("1.5", delimiter=";")}, {"b.csv": column("NaN", "2,5", delimiter=";", first=2)}, {"c.csv": column("1.250", delimiter=";", first=4)}], FINITE, each(1.5, 2.5), failing_runs=(2,), mentions="decimal_separator"),
    Case("point-behind-nan", [{"a.csv": column("NaN", "2.5", delimiter=";")}, {"b.csv": column("1,250", delimiter=";", first=3)}], FINITE, each(2.5, 1250.0)),
    Case("orders-in-one-sample", [{"a.csv": DAY_FIRST, "b.csv": MONTH_FIRST}], TEXT, each("2031-03-25", "2031-03-26")),
    Case("order-of-a-like-file", [{"a.csv": DAY_FIRST}, {"c.csv": EITHER}], TEXT, each("2031-03-25", "2031-05-04")),
    Case("order-of-a-later-sampled-file", [{"a.csv": EITHER, "b.csv": DAY_FIRST}], TEXT, each("2031-03-25", "2031-05-04")),
    Case("orders-that-disagree", [{"a.csv": DAY_FIRST}, {"b.csv": MONTH_FIRST, "c.csv": EITHER}], TEXT, each("2031-03-25", "2031-03-26"), failing_runs=(1,), mentions="date_format"),
    Case("order-of-an-unlike-file", [{"a.csv": DAY_FIRST}, {"c.csv": column("4/5/2031", first=3)}], TEXT, each("2031-03-25"), failing_runs=(1,), mentions="date_format"),
    Case("later-column-unsettled", [{"a.csv": "id\n1\n"}, {"c.csv": EITHER}], V, each(None, "04/05/2031"), mentions="date_format"),
    Case("later-currency", [{"a.csv": column("$5")}, {"b.csv": column("€6", "$7", first=2)}], V, each(5), failing_runs=(1,), mentions="which are in $"),
    Case("later-currency-under-a-contract", [{"a.csv": column("$5")}, {"b.csv": column("€6", "$7", first=2)}], V, each(5, 7), pipeline={"on_schema_change": "deadletter"}, deadletters=1),
    Case("currencies-after-bare", [{"a.csv": column("4")}, {"b.csv": column("$5", first=2), "c.csv": column("£6", first=3)}], V, each(4, 5), failing_runs=(1,), mentions="another unit"),
    Case("later-bare-share", [{"a.csv": column("5%")}, {"b.csv": column("6", first=2)}], V, each(0.05), failing_runs=(1,), mentions="which are in %"),
    Case("growth-confirms-a-borrowed-order", [{"a.csv": DAY_FIRST}, {"c.csv": EITHER}, {"c.csv": EITHER + "4,13/05/2031\n"}], TEXT, each("2031-03-25", "2031-05-04", "2031-05-13")),
    Case("growth-belies-a-borrowed-order", [{"a.csv": DAY_FIRST}, {"c.csv": column("10/11/2031", first=3)}, {"c.csv": column("10/11/2031", "10/13/2031", first=3)}], "select id from p.t", each(1, 3), failing_runs=(2,), mentions="another order"),
    Case("growth-belies-a-borrowed-mark", [{"a.csv": GERMAN}, {"b.csv": "id;v\n3;1.250\n"}, {"b.csv": "id;v\n3;1.250\n4;2.5\n"}], "select id from p.t", each(1, 2, 3), failing_runs=(2,), mentions="another decimal mark"),
    Case("xml-confirms-an-order", [{"a.xml": xml("25/03/2031", "26/03/2031")}, {"b.xml": xml("04/05/2031", "13/05/2031")}], "select max(v)::varchar, count(v) from p.t", [["2031-05-13", 4]]),
    Case("xml-belies-an-order", [{"a.xml": xml("25/03/2031", "26/03/2031")}, {"b.xml": xml("04/05/2031", "04/25/2031")}], "select count(*) from p.t where v < '2031-04-01' or id = 2", each(2), failing_runs=(1,), mentions="another order"),
    Case("xml-belies-the-point", [{"a.xml": xml("1.250", "2.375")}, {"b.xml": xml("4,5", "7")}], V, each(1.25, 2.375), failing_runs=(1,), mentions="another decimal mark"),
    Case("declared-json-needs-the-comma-named", [{"a.json": lines({"id": 1, "v": "1.250"}, {"id": 2, "v": "4,5"})}], V, each(1.25), pipeline={"columns": {"v": "double"}}, deadletters=1),
    Case("later-code", [{"a.csv": column("1200")}, {"b.csv": column("12E3", first=2)}], TEXT, each("1200", None), mentions="v_string"),
    Case("later-date-among-times", [{"a.json": lines({"id": 1, "v": "2031-03-04T10:00"})}, {"b.json": lines({"id": 2, "v": "2031-03-05"})}], TEXT, each("2031-03-04 10:00:00", "2031-03-05 00:00:00")),
    Case("declared-money", [{"a.csv": column("$1,204.50", "(3)", "€1")}], TEXT, each("1204.50", "-3.00"), pipeline={"columns": {"v": "decimal(9,2)"}}, deadletters=1),
    Case("blank-among-numbers", [{"a.json": lines({"id": 1, "v": ""}, {"id": 2, "v": 5})}, {"b.json": lines({"id": 3, "v": ""})}], "from p.t order by id", [[1, None], [2, 5], [3, None]]),
    Case("blank-among-text-and-objects", [{"a.json": lines({"s": "a", "o": {"k": 1}}, {"s": "", "o": ""})}], "select s, o_string from p.t", [["a", None], ["", ""]]),
    Case("ids-of-both-kinds", [{"a.json": lines({"id": 5}, {"id": "A7"})}], "from p.t order by id", each("5", "A7")),
    Case("symbols-part-columns", [{"a.csv": "id,margin $,userId\n1,5,7\n"}, {"b.csv": "id,margin %,User ID\n2,6,8\n"}], "from p.t order by id", [[1, 5, 7, None], [2, None, 8, 6]]),
    Case("symbols-in-one-sample", [{"a.csv": "id,A+,unit-cost\n1,5,7\n", "b.csv": "id,A-,Unit - Cost\n2,6,8\n"}], NAMES, each("id", "a", "unit_cost", "a_2")),
    Case("list-never-filled", [{"a.json": lines({"id": 1, "v": []}, {"id": 2, "v": None}, {"id": 3, "v": [None]})}], V, each([], None, [None])),
    Case("list-in-a-struct", [{"a.json": lines({"id": 1, "v": {"w": []}})}, {"b.json": lines({"id": 2, "v": {"w": [{"k": 1}]}})}], V, each({"w": []}, {"w": [{"k": 1}]})),
    Case("list-filled-under-a-contract", [{"a.json": lines({"id": 1, "v": []})}, {"b.json": lines({"id": 2, "v": [7]})}], V, each([], [7]), pipeline={"on_schema_change": "fail"}),
    *(Case(f"list-filled-with-{name}", [{"a.json": lines({"id": 1, "v": []}, {"id": 2, "v": [None]})}, {"b.json": lines({"id": 3, "v": []}, {"id": 4, "v": value})}],
           V, each([], [None], [], value)) for name, value in LISTS.items()),
]
LONG_CASES = [
    Case("list-filled-after-the-sample", [{"a.json": lines({"v": []}) + numbered(SAMPLE) + lines({"v": [None]}, {"v": [7]})}], "select v from p.t where v is not null", each([], [None], [7])),
    Case("order-settled-far-down", [{"a.csv": column(*["04/05/2031"] * 40_000, "04/25/2031")}], "select min(v)::varchar from p.t", each("2031-04-05")),
    Case("other-order-far-down", [{"0.csv": DAY_FIRST}, {"a.csv": column(*["25/04/2031"] * 40_000, "04/26/2031")}], NAMES, each("id", "v"), failing_runs=(1,), mentions="another order"),
    Case("other-mark-far-down", [{"0.csv": GERMAN}, {"a.csv": column(*["4,5"] * 60_000, "4.5", delimiter=";")}], NAMES, each("id", "v"), failing_runs=(1,), mentions="another decimal mark"),
]
# fmt: on


@pytest.mark.parametrize("case", CASES + LONG_CASES, ids=lambda case: case.name)
def test_case(project, caplog, case):
    test_cases.test_case(project, caplog, case, {})


@pytest.mark.parametrize("case", [c for c in CASES if len(c.runs) > 1], ids=lambda case: case.name)
def test_later_files_reach_a_lake_in_tiny_chunks(project, caplog, case):
    test_cases.test_case(project, caplog, case, test_cases.SETTINGS["tiny-chunks-4-threads-lake"])


VALUES = [5, -2.5, 2**53 + 1, "12", "A7", "", None, True, "2031-03-04", "2031-03-04T10:00:00",
          "2031-03-04T10:00:00Z", [], [1], ["a"], [1, "a"], {}, {"k": 1}, {"k": "a"}]  # fmt: skip


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_sample_never_matters(project, seed):
    chance = random.Random(seed)
    mixes = [chance.sample(VALUES, chance.randint(2, 3)) for _ in range(60)]
    records = [
        {"id": row} | {f"c{index}": chance.choice(mix) for index, mix in enumerate(mixes)}
        for row in range(6)
    ]
    project.configure(source={"namespace": None})
    for table in "abc":
        project.write(f"{table}/1.json", lines(*chance.sample(records, len(records))))
    session = project.session()
    session.sync(once=True)

    tables = [session.query(f"from p.{table} order by id") for table in "abc"]
    for first, second in itertools.pairwise(tables):
        assert {f.name: f.type for f in first.schema} == {f.name: f.type for f in second.schema}
        assert first.to_pylist() == second.to_pylist()


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_decimals_of_different_scales_join(project, names):
    project.configure()
    for name, text in zip(names, ["10.25", "1000.125"], strict=True):
        buffer = pyarrow.BufferOutputStream()
        pyarrow.parquet.write_table(pyarrow.table({"v": [decimal.Decimal(text)]}), buffer)
        project.write(f"{name}.parquet", buffer.getvalue().to_pybytes())
    session = project.session()
    session.sync(once=True)
    assert session.query(TYPES).to_pylist() == [{"column_name": "v", "column_type": "DECIMAL(7,3)"}]


def test_alter_table_reads_numbers_but_drops_no_currency(project):
    project.configure()
    project.write("a.json", lines({"id": 1, "v": "1,204.50", "w": "$5"}, {"id": 2, "v": "(3)"}))
    session = project.session()
    session.sync(once=True)
    session.query("ALTER TABLE p.t ALTER COLUMN v TYPE DECIMAL(9,2)")
    assert session.query(V).column(0).to_pylist() == [decimal.Decimal("1204.50"), -3]
    with pytest.raises(skippr.Error, match="not exactly a decimal"):
        session.query("ALTER TABLE p.t ALTER COLUMN w TYPE DECIMAL(9,2)")
