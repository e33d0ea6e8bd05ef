# ruff: noqa: E501
"""Tables as people and their tools write them, and plain ones that look like those."""

import gzip
import os
import sqlite3
from contextlib import closing

import pytest

import skippr

STOCK = [{"id": 1, "qty": 2}, {"id": 2, "qty": 3}]
TREES = [{"item": "ash", "qty": 2}, {"item": "elm", "qty": 3}]


def table(names, *rows):
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def unnamed(*rows):
    return [{f"column_{n}": value for n, value in enumerate(row, 1)} for row in rows]


def trees(*rows):
    return TREES + table("item qty", *rows)


# fmt: off
# The text, its rows, how many others are left out, and any keys that are set.
READINGS = {
    # Delimiters
    "hive": ("id\x01qty\n1\x012\n2\x013\n", STOCK, 0),
    "unit-separator": ("id\x1fqty\n1\x1f2\n2\x1f3\n", STOCK, 0),
    "carets": ("id^qty\n1^2\n2^3\n", STOCK, 0),
    "spaces": ("x y\n1.5 2\n2.5 3\n", table("x y", (1.5, 2), (2.5, 3)), 0),
    "spaces-in-values": ("street address\n12 Quay\n14 Mill\n", table("street_address", ["12 Quay"], ["14 Mill"]), 0),
    "pipes-in-values": ("tags\nred|big\nblue|old\n", table("tags", ["red|big"], ["blue|old"]), 0),
    "commas-in-values": ("who\nLee, Ann\nRay, Bo\n", table("who", ["Lee, Ann"], ["Ray, Bo"]), 0),
    "commas-in-names": ("t, s;u, V\n0,1;1,5\n0,2;1,6\n", [(0.1, 1.5), (0.2, 1.6)], 0),
    "title-over-pipes": ("Stock\nid|qty\n1|2\n2|3\n", STOCK, 1),
    # Quotes
    "stray-quotes": ('id\tv\tn\n1\t"Ebb\t5\n2\tPin 2"\t7\n', table("id v n", (1, '"Ebb', 5), (2, 'Pin 2"', 7)), 0),
    "quoted-words": ('id\tv\n1\t"Al" Ray\n2\t"Ebb"\n', table("id v", (1, '"Al" Ray'), (2, '"Ebb"')), 0),
    "tabs-with-quoting": ('id\tv\n1\t"a\nb"\n2\t"c"\n', table("id v", (1, "a\nb"), (2, "c")), 0),
    "tab-after-line-break": ('id\tv\n1\t"a\nb\tc"\n', table("id v", (1, "a\nb\tc")), 0),
    "backslashes": ('id,v\n1,"2\\" pin, C:\\\\x"\n2,"a\\b"\n', table("id v", (1, '2" pin, C:\\x'), (2, "a\\b")), 0),
    "windows-paths": ('id,v\n1,"C:\\a\\"\n2,"\\\\nas\\b\\"\n', table("id v", (1, "C:\\a\\"), (2, "\\\\nas\\b\\")), 0),
    "json-in-a-cell": ('id,v\n1,"[""a\\""b""]"\n', table("id v", (1, '["a\\"b"]')), 0),
    "single-quotes": ("'id','v'\n1,'a,b'\n2,'it''s'\n", table("id v", (1, "a,b"), (2, "it's")), 0),
    "apostrophes": ("id,v\n1,'a'\n2,'tis\n", table("id v", (1, "'a'"), (2, "'tis")), 0),
    "quote-none": ('id,v\n1,"a"\n', table("id v", (1, '"a"')), 0, {"quote": "none"}),
    "escape-key": ('id,v\n1,"a^"b"\n', table("id v", (1, 'a"b')), 0, {"escape": "^"}),
    # Headers
    "no-header": ("ash,4.5\nelm,6.25\n", unnamed(("ash", 4.5), ("elm", 6.25)), 0),
    "no-header-counting": ("1,2,3\n4,5,6\n", unnamed((1, 2, 3), (4, 5, 6)), 0),
    "no-header-years": ("ann,1987\nbo,1990\n", unnamed(("ann", 1987), ("bo", 1990)), 0),
    "no-header-one-row": ("7,ash\n", unnamed((7, "ash")), 0),
    "no-header-addresses": ("a@x.example,ann\nb@x.example,bo\n", unnamed(("a@x.example", "ann"), ("b@x.example", "bo")), 0),
    "header-of-years": ("town,2029,2030\nLund,1950,7\n", [("Lund", 1950, 7)], 0),
    "header-of-one-year": ("town,2030\nLund,7\n", [("Lund", 7)], 0),
    "header-of-dates": ("town,2031-01-01,2031-02-01\nLund,5,7\n", [("Lund", 5, 7)], 0),
    "header-of-ages": ("town,0-14,15-64\nLund,5,7\n", [("Lund", 5, 7)], 0),
    "header-of-wavelengths": ("probe,400,410,420\na,0.5,0.25,0.5\n", [("a", 0.5, 0.25, 0.5)], 0),
    "pandas-numbers": ("0,1,2\n0.5,7,8\n", [(0.5, 7, 8)], 0),
    "pandas-index": (",0,1\n0,5,6\n1,7,8\n", [(0, 5, 6), (1, 7, 8)], 0),
    "header-of-weeks": ("team,1,2\nred,5,7\nblue,9,4\n", [("red", 5, 7), ("blue", 9, 4)], 0),
    "header-of-a-year-over-thousands": ("Country Name,2030\nPeru,1950\nChad,3500\n", [("Peru", 1950), ("Chad", 3500)], 0),
    "header-of-odd-years": ("Ort,2011,2022,2025\nLund,950,3500,4000\n", [("Lund", 950, 3500, 4000)], 0),
    "header-of-doses": ("probe,0.5,1,2,5,10,20,50,100\na,3,1,4,1,5,9,2,6\n", [("a", 3, 1, 4, 1, 5, 9, 2, 6)], 0),
    "header-of-features": ("0,1,2,kind\n4.5,0.5,1.5,ash\n2.5,3.0,7.5,elm\n", [(4.5, 0.5, 1.5, "ash"), (2.5, 3.0, 7.5, "elm")], 0),
    "no-header-features": ("0,1,2,ash\n4.5,0.5,1.5,ash\n", unnamed((0, 1, 2, "ash"), (4.5, 0.5, 1.5, "ash")), 0),
    "no-header-exponents": ("  2.5e+02  1.5E-01\n  3.5e+02  2.5E-01\n", unnamed(["  2.5e+02  1.5E-01"], ["  3.5e+02  2.5E-01"]), 0),
    "no-header-scores": ("0,1,2,ash\n4,0,7,elm\n", unnamed((0, 1, 2, "ash"), (4, 0, 7, "elm")), 0),
    "header-of-quantiles": ("k,25%,75%\na,1,2\nb,3,2\n", [("a", 1, 2), ("b", 3, 2)], 0),
    "amount-like-a-year": ("2031-01-01,2000\n2031-01-02,350\n", unnamed(("2031-01-01", 2000), ("2031-01-02", 350)), 0),
    "no-header-null": ("ann\t\\N\nbo\t5\n", unnamed(("ann", None), ("bo", 5)), 0),
    "header-of-first-columns": ("Name,,\nann,Lund,red\nbo,Bonn,tan\n", [("ann", "Lund", "red"), ("bo", "Bonn", "tan")], 0),
    "wide-preamble": ("Account,1234\n\nid,qty\n1,2\n2,3\n", STOCK, 1),
    "psql": (" id | qty\n----+-----\n  1 |   2\n  2 |   3\n(2 rows)\n", STOCK, 2),
    "pandas-series": (",0\n0,5\n1,7\n", [(0, 5), (1, 7)], 0),
    "pandas-crosstab": (",10,25\nash,5,6\nelm,7,8\n", [("ash", 5, 6), ("elm", 7, 8)], 0),
    "no-header-categories": ("red,big,old\nred,wee,new\ntan,big,old\n", unnamed(("red", "big", "old"), ("red", "wee", "new"), ("tan", "big", "old")), 0),
    "title-over-text": ("Customers\nname,city\nann,Lund\n", table("name city", ("ann", "Lund")), 1),
    "title-over-text-with-semicolons": ("Customers\nname;city\nann;Lund\n", table("name city", ("ann", "Lund")), 1),
    "size-is-no-unit": ("grade,size\nA,M\nB,10\nC,12\n", [("A", "M"), ("B", "10"), ("C", "12")], 0),
    "seat-is-no-unit": ("seat\nA1\n12\n14\n", [("A1",), ("12",), ("14",)], 0),
    "amount-is-no-unit": ("w,h\n5kg,9 cm\n6,11\n", [("5kg", "9 cm"), ("6", "11")], 0),
    "no-data-is-no-unit": ("land,rate\nUS,n.d.\nPeru,4\n", [("US", "n.d."), ("Peru", "4")], 0),
    "all-text": ("who,town\nann,Lund\n", table("who town", ("ann", "Lund")), 0),
    "header-key": ("1,2\n3,4\n", [(3, 4)], 0, {"header": True}),
    "row-names": ('"kg" "tree"\n"a" 4.5 "ash"\n"b" 5.5 "elm"\n', table("column_1 kg tree", ("a", 4.5, "ash"), ("b", 5.5, "elm")), 0),
    "row-names-unquoted": ("s\tt\ngeneA\t1\t2\ngeneB\t3\t4\n", table("column_1 s t", ("geneA", 1, 2), ("geneB", 3, 4)), 0),
    "trailing-delimiters": ('"id","qty"\n"1",2,\n"2",3,\n', STOCK, 0),
    "unnamed-in-place": ("a,,c\n1,,3\n4,5,6\n", table("a column_2 c", (1, None, 3), (4, 5, 6)), 0),
    "joined-files": ('\ufeffid,qty\n1,2\n\ufeff"id","qty"\n2,3\n', STOCK, 1),
    "joined-reports": ("Stock list\nid,qty\n,kg\n1,2\nStock list\nid,qty\n,kg\n2,3\n", STOCK, 5),
    "list-of-words": ("word\na\nword\n", table("word", ["a"], ["word"]), 0),
    "units": ("id,qty\n,(kg/m2)\n1,2\n2,3\n", STOCK, 1),
    "underline": ("id,qty\n--,---\n1,2\n2,3\n", STOCK, 1),
    "odd-first-row": ("item,qty\noak,many\nash,2\n", table("item qty", ("oak", "many"), ("ash", "2")), 0),
    "skip-after-header": ("id,qty\nKey,Amount\n1,2\n2,3\n", STOCK, 1, {"skip_after_header": 1}),
    # Comments
    "comments": ("# Stock, by shed\n#v2\n\nid,qty\n1,2\n# checked, twice\n2,3\n# end\n", STOCK, 4),
    "comment-over-no-header": ("# Stock, by shed\n1,2\n2,3\n", unnamed((1, 2), (2, 3)), 1),
    "comments-with-no-space": ("#version,2\n#made today, by hand\nid,qty\n1,2\n#checked\n2,3\n", STOCK, 3),
    "hash-header": ("# made today\n#id,qty\n1,2\n2,3\n", STOCK, 1),
    "hash-header-with-spaces": ("# made today\n# id, qty\n1,2\n2,3\n", STOCK, 1),
    "hash-header-of-text": ("#who,town\nann,Lund\n", table("who town", ("ann", "Lund")), 0),
    "hash-values": ("rank,v\n#1,a\n#ff0000,b\n# 3 hit,c\n#4\n", table("rank v", ("#1", "a"), ("#ff0000", "b"), ("# 3 hit", "c"), ("#4", None)), 0),
    "hash-values-no-header": ("#f00,1\n#0f0,2\n", unnamed(("#f00", 1), ("#0f0", 2)), 0),
    "hash-error": ("id,qty\n1,2\n#N/A,4\n2,3\n", [(1, 2), (None, 4), (2, 3)], 0),
    "comment-key": ('// a\nid,qty\n1,2\n//9,"9\n2,3\n', STOCK, 2, {"comment": "//"}),
    # Footers
    "notes": ("item,qty\nash,2\nelm,3\n\nCounted by the night shift\nSigned\n", TREES, 2),
    "row-count": ("id|qty\n1|2\n2|3\n(2 rows)\n", STOCK, 1),
    "fence": ("```csv\nid,qty\n1,2\n2,3\n```\n", STOCK, 2),
    "credit": ("Stock,\nitem,qty\nash,2\nelm,3\nSource: the yard, 2031\n", TREES, 2),
    "short-last-row": ("item,qty\nash,2\nelm,3\nwestern red cedar\n", trees(("western red cedar", None)), 0),
    "short-row-after-a-gap": ("item,qty\nash,2\nelm,3\n\nred oak\n", trees(("red oak", None)), 0),
    "rows-like-credits": ("via,n,a,b\nSource: ads,2,,\nSource: mail,3,,\n", [("Source: ads", 2, None, None), ("Source: mail", 3, None, None)], 0),
    "full-row-like-a-note": ("code,a,b\n1,2,3\n" + "2,2,3\n" * 100 + "printed,4,5\n", [("1", 2, 3), *[("2", 2, 3)] * 100, ("printed", 4, 5)], 0),
    "end-mark": ("id,qty\n1,2\n2,3\n\x1a", STOCK, 1),
    "film-titles": ("title\n1917\nGone with the Wind\n", table("title", ["1917"], ["Gone with the Wind"]), 0),
    "skip-footer": ("id,qty\n1,2\n2,3\n9,9\n\nend\n", STOCK, 2, {"skip_footer": 2}),
    # Totals
    "total": ("item,qty\nash,2\nelm,3\nTOTAL,5", TREES, 1),
    "total-first": ("item,qty\nTotal,5\nash,2\nelm,3\n", TREES, 1),
    "total-and-note": ("item,qty\nash,2\nelm,3\nTotal,5\nUnaudited\n", TREES, 2),
    "subtotals": ("item,qty\nash,2\nelm,3\nNorth total,5\noak,4\nSouth total,4\nGrand Total,9\n", trees(("oak", 4)), 3),
    "rounded-total": ("item;kg;share\nash;1,1;33\nelm;1,1;33\noak;1,1;33\nSumme;3,31;100\n", [(tree, 1.1, 33) for tree in ("ash", "elm", "oak")], 1),
    "total-under-dates": ('d,v\n25/03/2031,"$1,000.50"\n26/03/2031,$2.00\nTotal,"$1,002.50"\n', [("2031-03-25", 1000.5), ("2031-03-26", 2.0)], 1),
    "company": ("item,qty\nash,2\nelm,3\nTotal,6\n", trees(("Total", 6)), 0),
    "company-by-chance": ("item,qty\nash,2\nelm,3\nTotal,5\noak,4\n", trees(("Total", 5), ("oak", 4)), 0),
    "company-with-details": ("firm,land,n\nBP,UK,2\nEni,IT,3\nOMV,AT,4\nTotal,FR,9\n", [("BP", "UK", 2), ("Eni", "IT", 3), ("OMV", "AT", 4), ("Total", "FR", 9)], 0),
    "company-third": ("id,firm,rank,n\n1,BP,1,7\n2,Eni,2,9\n3,Total,3,8\n", [(1, "BP", 1, 7), (2, "Eni", 2, 9), (3, "Total", 3, 8)], 0),
    "company-and-total": ("item,qty\nash,2\nelm,3\nTotal,7\nTotal,12\n", trees(("Total", 7)), 1),
    "product-like-its-neighbour": ("item,qty,eur\nSmile Max,1,3\nSmile Total,1,3\nsoap,2,1\n", [("Smile Max", 1, 3), ("Smile Total", 1, 3), ("soap", 2, 1)], 0),
    "film-of-the-same-year": ("film,year,note\nGhost,1990,seen\nTotal Recall,1990,\nHook,1991,\n", [("Ghost", 1990, "seen"), ("Total Recall", 1990, None), ("Hook", 1991, None)], 0),
    "film-first": ("item,qty\nTotal Recall,5\nash,2\nelm,3\n", [("Total Recall", 5), ("ash", 2), ("elm", 3)], 0),
    "total-and-average": ("item,qty\nash,2\nelm,3\nTotal,5\nAverage,2.5\n", TREES, 2),
    "statistics": ("k,v\nmin,1\nmax,9\nsum,10\nmean,5\n", [("min", 1), ("max", 9), ("sum", 10), ("mean", 5)], 0),
    "total-with-no-label": ("item,qty\nash,2\nelm,3\noak,40\n,45\n", trees(("oak", 40)), 1),
    "no-key-by-chance": ("item,qty\nash,2\nelm,3\noak,1\n,6\n", trees(("oak", 1), (None, 6)), 0),
    "total-of-distinct-users": ("via,users,n\na,50,60\nb,40,50\nc,20,30\nTotal,95,140\n", [("a", 50, 60), ("b", 40, 50), ("c", 20, 30)], 1),
    "total-in-dutch": ("item;qty\nash;2\nelm;3\nEindtotaal;5\n", TREES, 1),
    "total-is-kept": ("item,qty\nash,2\nelm,3\nTotal,5\n", trees(("Total", 5)), 0, {"skip_footer": 0}),
}

# The text, then each cure that its error names, with the count of rows that it gives.
DOUBTS = {
    "header": ("ann,2000\nbo,3500\n", ("header: true", {"header": True}, 1), ("header: false", {"header": False}, 2)),
    "days-alone": ("Ort,2031-01-01,2031-02-01\n", ("header: true", {"header": True}, 0), ("header: false", {"header": False}, 1)),
    "prices": ("Tier,$10,$20\na,1,2\n", ("header: true", {"header": True}, 1), ("header: false", {"header": False}, 2)),
    "pixels": ("0,1,2,3,4,kind\n9,0,7,7,2,ash\n", ("header: true", {"header": True}, 1), ("header: false", {"header": False}, 2)),
    "rent": ("Rent,2000\nFood,350\n", ("header: true", {"header": True}, 1), ("header: false", {"header": False}, 2)),
    "gap": ("bo,\ncy,6\n", ("header: true", {"header": True}, 1), ("header: false", {"header": False}, 2)),
    "title": ("tags\na,b\nc,d\n", ("delimiter: ','", {"delimiter": ","}, 1), ("delimiter: ';'", {"delimiter": ";"}, 2)),
    "title-over-semicolons": ("Kunden\na;b;c\nd;e;f\ng;h;i\nj;k;l\n", ("delimiter: ';'", {"delimiter": ";"}, 3), ("delimiter: '|'", {"delimiter": "|"}, 4)),
    "product": ("item,qty\nash,1\nelm,1\nSmile Total,2\n", ("skip_footer: 1", {"skip_footer": 1}, 2), ("skip_footer: 0", {"skip_footer": 0}, 3)),
    "quote": ('a\tb\nx\t"y\nz\tw"\n', ("quote: '\"'", {"quote": '"'}, 1), ("quote: none", {"quote": "none"}, 2)),
    "total": ("item,qty\nash,2\nTotal,2\n", ("skip_footer: 1", {"skip_footer": 1}, 1), ("skip_footer: 0", {"skip_footer": 0}, 2)),
}
# fmt: on


def write(project, content, mode="wb", name="a.csv"):
    """So that no sync waits for a last line end."""
    path = project.write(name, content, mode)
    os.utime(path, (1e9, 1e9))


def sync(project):
    return project.session().sync(once=True)


def rows_of(project, sql="SELECT * FROM p.t"):
    def plain(value):
        return value.isoformat() if hasattr(value, "isoformat") else value

    rows = project.session().query(sql).to_pylist()
    return [{name: plain(value) for name, value in row.items()} for row in rows]


def values_of(project, sql):
    return [list(row.values()) for row in rows_of(project, sql)]


@pytest.mark.parametrize("chunk_bytes", [1, "1MiB"])
@pytest.mark.parametrize("case", READINGS.values(), ids=READINGS)
def test_reading(project, case, chunk_bytes):
    text, expected, left_out, *keys = case
    project.configure(source=dict(*keys), chunk_bytes=chunk_bytes)
    write(project, text.replace("\n", "\r\n") if chunk_bytes == 1 and '"' not in text else text)
    counts = sync(project)
    rows = rows_of(project)
    if isinstance(expected[0], tuple):
        assert [tuple(row.values()) for row in rows] == expected
    else:
        assert [list(row.items()) for row in rows] == [list(row.items()) for row in expected]
    assert (counts["filtered"], counts["deadlettered"]) == (left_out, 0)


@pytest.mark.parametrize("cure", [1, 2])
@pytest.mark.parametrize("case", DOUBTS.values(), ids=DOUBTS)
def test_a_toss_up_stops_with_cures_that_work(project, case, cure):
    hint, keys, count = case[cure]
    write(project, case[0])
    with pytest.raises(skippr.Error) as raised:
        sync(project)
    assert hint in str(raised.value)
    project.configure(source=keys)
    assert sync(project)["total_rows"] == count


@pytest.mark.parametrize("text", ["id,qty\n1,2\nqty,id\n3,2\n", "a,n\nx,1\ny,2\nn,a\n3,z\n"])
def test_a_second_header_in_another_order_stops_the_file(project, text):
    write(project, text)
    assert "in another order" in project.sync(status=1)["stderr"]


def filler(delimiter, start=0):
    """More than the head, and adding up to 30,000."""
    return "".join(f"{n}{delimiter}plain text{delimiter}1\n" for n in range(start, start + 30_000))


# fmt: off
LATE = {
    "backslash": (",", '-1,"a\\",b",0\n-2,"c",0\n', [[-2, "c"], [-1, 'a",b']], 0),
    "stray-quotes": ("\t", '-1\t"a\t0\n-2\tb"\t0\n', [[-2, 'b"'], [-1, '"a']], 0),
    "unclosed-quote": ("\t", '-1\t"a\t0\n', [[-1, '"a']], 0),
    "subtotal": (",", ",Subtotal,30000\n", [], 1),
    "product": (",", "-1,Smile Total,0\n", [[-1, "Smile Total"]], 0),
    "company": (",", "-1,Total,0\n", [[-1, "Total"]], 0),
}
# fmt: on


@pytest.mark.parametrize(
    ("chunk_bytes", "pack"), [("20KiB", bytes), ("4MiB", gzip.compress)], ids=["plain", "gzip"]
)
@pytest.mark.parametrize(("delimiter", "odd", "rows", "left_out"), LATE.values(), ids=LATE)
def test_evidence_past_the_head(project, delimiter, odd, rows, left_out, chunk_bytes, pack):
    project.configure(chunk_bytes=chunk_bytes)
    header = delimiter.join(("id", "v", "n")) + "\n"
    footer = f"{delimiter}Total{delimiter}60000\n\nSource: the yard\n"
    text = header + filler(delimiter) + odd + filler(delimiter, 30_000) + footer
    write(project, pack(text.encode()))
    assert sync(project)["filtered"] == left_out + 2
    assert values_of(project, "SELECT id, v FROM p.t WHERE id < 0 ORDER BY id") == rows
    assert values_of(project, "SELECT count(*), sum(n)::INT FROM p.t") == [
        [60_000 + len(rows), 60_000]
    ]


def test_a_late_cell_settles_the_order_of_day_and_month(project):
    write(project, "d\n" + "03/04/2031\n" * 30_000 + "25/04/2031\n")
    sync(project)
    assert values_of(project, "SELECT DISTINCT d FROM p.t ORDER BY d") == [
        ["2031-04-03"],
        ["2031-04-25"],
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_report_that_is_saved_with_more_rows_has_grown(project, pack):
    def save(rows, total):
        text = f"Stock list\r\n\r\nitem,qty\r\n{rows}\r\nTotal,{total}\r\nSource: the yard\r\n"
        write(project, pack(text.encode()))
        counts = sync(project)
        return counts["total_rows"], counts["filtered"]

    assert save("ash,2\r\nelm,3\r\n", 5) == (2, 3)
    assert save("ash,2\r\nelm,3\r\n", 5) == (0, 0)
    assert save("ash,2\r\nelm,3\r\noak,4\r\n", 9) == (1, 2)
    assert rows_of(project) == trees(("oak", 4))


def test_a_file_keeps_the_reading_that_it_had(project):
    write(project, "ann,7\n")
    sync(project)
    write(project, "bo,2031-01-01\ncy,2031-01-02\n", "ab")
    sync(project)
    assert values_of(project, "SELECT column_1 FROM p.t") == [["ann"], ["bo"], ["cy"]]


def test_units_that_were_written_before_the_data_do_not_stay_a_row(project):
    write(project, "t,v\ns,m/s\n")
    sync(project)
    write(project, "1,2\n2,3\n", "ab")
    sync(project)
    assert values_of(project, "SELECT t::INT, v::INT FROM p.t") == [[1, 2], [2, 3]]


def test_titles_that_were_written_before_the_table_cost_no_rows(project):
    write(project, "Logger 7\nSite: north\n")
    sync(project)
    write(project, "id,qty\n1,2\n2,3\n", "ab")
    assert "the file has id, qty" in project.sync(status=1)["stderr"]
    project.run("sync", "--once", "--full-refresh")
    assert values_of(project, "SELECT id, qty FROM p.t") == [[1, 2], [2, 3]]


def test_a_first_row_that_the_last_release_took_for_the_header_stays_so(project):
    project.configure(source={"header": True})
    write(project, "1,2\n3,4\n")
    sync(project)
    with closing(sqlite3.connect(project.state / "journal.db")) as journal, journal:
        [(cursor,)] = journal.execute("SELECT cursor FROM positions WHERE key = 'in/a.csv'")
        old = " ".join(cursor.split(" ")[:4])
        journal.execute("UPDATE positions SET cursor = ? WHERE key = 'in/a.csv'", [old])
    project.configure()
    write(project, "5,6\n", "ab")
    sync(project)
    assert values_of(project, "SELECT * FROM p.t") == [[3, 4], [5, 6]]


def test_new_rows_that_belie_the_quoting_correct_the_old_ones(project):
    write(project, 'id\tv\n1\t"Ebb"\n')
    sync(project)
    write(project, '2\t"Al" Ray\n', "ab")
    sync(project)
    assert values_of(project, "SELECT v FROM p.t") == [['"Ebb"'], ['"Al" Ray']]


@pytest.mark.parametrize("text", ["id,qty\n", "id,qty", "id,qty\n(0 rows)\n"])
def test_a_header_alone_makes_an_empty_table(project, text):
    project.configure(lake=True)
    write(project, text)
    sync(project)
    assert project.query("SELECT count(id), count(qty) FROM p.t") == [[0, 0]]
    write(project, "id,qty\n1,2\n2,3\n")
    sync(project)
    assert rows_of(project) == STOCK


@pytest.mark.parametrize("dropped", [[], ["secret"]])
def test_a_deadletter_is_replayed_as_its_file_was_read(project, dropped):
    def declare(kind):
        transform = {"drop_fields": dropped}
        project.configure(deadletters=True, columns={"id": kind}, transform=transform)

    declare("long")
    write(project, 'id;v;kg;secret\n1;a;0,5;x\n2,5;"2\\" pin; \\\\";1.250;x\n')
    assert sync(project)["deadlettered"] == 1
    project.configure(deadletters=True, transform={"drop_fields": dropped})
    project.run("query", "--sql", "ALTER TABLE p.t ALTER COLUMN id TYPE DOUBLE")
    declare("double")
    project.session().replay()
    assert project.query("SELECT id, v, kg FROM p.t WHERE id > 1") == [[2.5, '2" pin; \\', 1250]]


@pytest.mark.parametrize(
    "text",
    ["n,Größe\n1,2\n", "n,town\n" + "1,Bonn\n" * 50_000 + "2,Köln\n"],
    ids=["header", "late"],
)
def test_utf8_under_a_legacy_encoding_is_not_garbled(project, text):
    project.configure(source={"encoding": "windows-1252"})
    write(project, text)
    assert "the file is UTF-8" in project.sync(status=1)["stderr"]
    project.configure()
    project.sync()
    assert project.query("SELECT count(*) FROM p.t") == [[text.count("\n") - 1]]


@pytest.mark.parametrize(
    "end", ["", '-1,"a\\",b",0\n', ",Total,60000\n"], ids=["plain", "backslash", "total"]
)
def test_workers_read_a_table_as_one_process_does(twins, end):
    header = "id,v,n\n"
    text = f"Stock list\n\n{header}{filler(',')}# again\n{header}{filler(',', 30_000)}{end}"
    twins.configure()
    twins.write("a.csv", text)
    twins.sync(400_000)
    assert twins.spread.query("SELECT sum(n)::INT FROM p.t") == [[60_000]]
