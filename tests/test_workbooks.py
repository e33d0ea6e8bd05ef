"""Excel workbooks from real writers, and sheets written by hand for what those never write."""

import io
import re
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

HEADER = ["id", "name", "code", "amount", "is_paid", "due", "placed_at", "opens"]
DAY, MOMENT = date(2031, 3, 4), datetime(2031, 3, 4, 1, 2, 3, 456000)
ROWS = [
    [1, 'Ash, "old"\\', "007", 0.1, True, DAY, datetime(2031, 3, 4), time(9, 30)],
    [2, "a\nb 木", "12", 1e20, False, date(1904, 3, 1), datetime(1999, 12, 31, 23, 59, 59), None],
    [3, " NULL ", "true", -1.2e-3, None, None, MOMENT, time(0, 0, 1)],
    [2**53, "#N/A ", "2031-03-04", 4, True, date(9999, 12, 31), None, time(23, 59, 59)],
]


def with_openpyxl(rows, edit=None, *, at=(1, 1), **settings):
    book = openpyxl.Workbook(**settings)
    for row, values in enumerate(rows, start=at[0]):
        for column, value in enumerate(values, start=at[1]):
            book.active.cell(row, column, value)
    if edit:
        edit(book)
    book.save(out := io.BytesIO())
    return out.getvalue()


def with_xlsxwriter(rows, edit=None, **options):
    with xlsxwriter.Workbook(out := io.BytesIO(), options) as book:
        codes = {date: 14, datetime: "dd/mm/yyyy hh:mm:ss", time: "h:mm AM/PM"}
        formats = {kind: book.add_format({"num_format": code}) for kind, code in codes.items()}
        sheet = book.add_worksheet()
        for row, values in enumerate(rows):
            for column, value in enumerate(values):
                sheet.write(row, column, value, formats.get(type(value)))
        if edit:
            edit(book, sheet)
    return out.getvalue()


def by_hand(rows, strings=""):
    """Strict OOXML with a prefix on each element, and parts where Excel would not put them."""
    links = "http://purl.oclc.org/ooxml/officeDocument/relationships"

    def part(root, body):
        names = f'xmlns:x="http://purl.oclc.org/ooxml/spreadsheetml/main" xmlns:k="{links}"'
        text = f"<{root} {names}>{body}</{root}>"
        return text.replace("<", "<x:").replace("<x:/", "</x:")

    def link(**targets):
        each = '<Relationship Id="{0}" Type="{2}/{0}" Target="{1}"/>'
        body = "".join(each.format(*target, links) for target in targets.items())
        return f"<Relationships>{body}</Relationships>"

    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("_rels/.rels", link(officeDocument="/xl/main.xml"))
        book.writestr("xl/_rels/main.xml.rels", link(worksheet="../a.xml", sharedStrings="/b.xml"))
        book.writestr(
            "xl/main.xml", part("workbook", '<sheets><sheet name="S" k:id="worksheet"/></sheets>')
        )
        book.writestr(
            "a.xml", part("worksheet", f'<dimension ref="A1"/><sheetData>{rows}</sheetData>')
        )
        book.writestr("b.xml", part("sst", strings))
    return out.getvalue()


def inline(*texts):
    return "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts)


def table(project, name="t"):
    """Its columns and its rows, as Python values."""
    rows = project.session().query(f"select * from p.{name} order by 1").to_pylist()
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def load(project, content):
    project.write("a.xlsx", content)
    project.sync()
    return table(project)


def mac_dates(book):
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904


WRITERS = {
    "openpyxl": with_openpyxl,
    "openpyxl-iso-dates": lambda rows: with_openpyxl(rows, iso_dates=True),
    "openpyxl-1904": lambda rows: with_openpyxl(rows, mac_dates),
    "openpyxl-at-C5": lambda rows: with_openpyxl(rows, at=(5, 3)),
    "xlsxwriter": with_xlsxwriter,
    "xlsxwriter-constant-memory": lambda rows: with_xlsxwriter(rows, constant_memory=True),
    "xlsxwriter-1904": lambda rows: with_xlsxwriter(rows, date_1904=True),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_workbook_loads_value_for_value(project, writer):
    assert load(project, WRITERS[writer]([HEADER, *ROWS])) == [HEADER, *ROWS]


def test_libreoffices_workbook_loads_value_for_value(project):
    content = (Path(__file__).parent / "workbooks/libreoffice.xlsx").read_bytes()
    assert {name: values for name, *values in zip(*load(project, content), strict=True)} == {
        "id": [1, 2, 3],
        "tree": ['Ash, "old"', "Ölweide\n木", " elm "],
        "code": ["007", "12E3", "2031-03-04"],
        "kg": [0.1, 1e20, -0.0012],
        "share": [0.125, 0.5, 0],
        "planted": [date(2031, 3, 4), date(1900, 1, 15), date(1850, 6, 1)],
        "seen_at": [
            datetime(2031, 3, 4, 10, 20, 30),
            datetime(1999, 12, 31, 23, 59, 59),
            datetime(2031, 3, 5),
        ],
        "opens": [time(9, 30), time(23, 59, 59), time(0)],
        "is_tall": [True, False, True],
        "twice": [0.2, 2e20, 0],
        "label": ['Ash, "old"1', "12E32", None],
        "ratio": [None, 1, 0.5],
    }


def test_the_reading_keys_for_text_leave_typed_cells_alone(project):
    project.configure(
        source={"decimal_separator": ",", "date_format": "%d/%m/%Y", "delimiter": ";"}
    )
    rows = [["id", "kg", "due"], [1, 1.25, date(2031, 3, 4)], [2, 1.125, date(2031, 4, 3)]]
    assert load(project, with_openpyxl(rows)) == rows


FORMATS = [
    ("General", 47911, 47911),
    ('0.0 "days"', 2.5, 2.5),
    (r"0\h", 3, 3),
    ("[Red]#,##0.00_);[Blue](#,##0.00)", 2.5, 2.5),
    ("[$USD] General", 2.5, 2.5),
    ("0.00E+00", 2.5, 2.5),
    ("0%", 0.25, 0.25),
    ("@", 12, 12),
    ('"TRUE";"TRUE";"FALSE"', 1, True),
    ("00", 7, 7),
    ("00000", 501, "00501"),
    (r"00000\-0000", 5011234, "00501-1234"),
    ("00000", 2.5, 2.5),
    (31, 47911, date(2031, 3, 4)),
    (57, 47911, date(2031, 3, 4)),
    (32, 0.75, time(18)),
    ("[$-F800]dddd\\,\\ mmmm\\ dd\\,\\ yyyy", 47911, date(2031, 3, 4)),
    ('[$-411]ggge"年"m"月"d"日";@', 47911, date(2031, 3, 4)),
    ('[=0]"";dd/mm/yyyy', 47911, date(2031, 3, 4)),
    ('[=1]"yes";0', 7, 7),
    ("MMM", 47911, date(2031, 3, 4)),
    ("yyyy-mm-dd", 47911.5, datetime(2031, 3, 4, 12)),
    ("yyyy-mm-dd", 1, date(1900, 1, 1)),
    ("yyyy-mm-dd", 59, date(1900, 2, 28)),
    ("yyyy-mm-dd", 60, "1900-02-29"),
    ("yyyy-mm-dd", 61, date(1900, 3, 1)),
    ("yyyy-mm-dd", 20310304, 20310304),
    (22, 47911.99999999999, datetime(2031, 3, 5)),
    ("h:mm", 47911.25, datetime(2031, 3, 4, 6)),
    ("mm:ss.0", 1.5 / 86400, time(0, 0, 1, 500000)),
    ("[h]:mm", timedelta(hours=36, minutes=30) / timedelta(days=1), "36:30:00"),
    (46, 0.25, "06:00:00"),
]


def test_the_format_says_what_a_number_is(project):
    def fill(book, sheet):
        for column, (code, number, _) in enumerate(FORMATS):
            sheet.write(1, column, number, book.add_format({"num_format": code}))

    names = [f"c{column}" for column in range(len(FORMATS))]
    assert load(project, with_xlsxwriter([names], fill)) == [names, [f[2] for f in FORMATS]]


def test_cells_as_other_writers_store_them(project):
    strings = (
        "<si><r><t>東</t></r><r><rPr><b/></rPr><t>京</t></r><rPh><t>トウキョウ</t></rPh></si>"
        "<si><t>a_x000D_b_x005F_x000D__xD83D__xDE00__xD83D_</t></si>"
    )
    rows = (
        f"<row>{inline('id', 'text', 'x')}</row>"
        '<row><c><v>1.0</v></c><c t="s"><v>0</v></c><c><v>0.10000000000000001</v></c></row>'
        '<row r="9"><c><v>2</v></c><c t="s"><v>1</v></c><c><v>1.2E-3</v></c></row>'
        '<row hidden="1"><c><v>3</v></c><c r="C10"><v>1E+20</v></c></row>'
        '<row><c><v>4</v></c><c/><c t="e"><v>#DIV/0!</v></c></row>'
        '<row><c><v>5</v></c><c/><c t="str"><f>""</f><v></v></c></row>'
    ) + '<row s="1"><c s="1"/></row>' * 100_000
    assert load(project, by_hand(rows, strings)) == [
        ["id", "text", "x"],
        [1, "東京", 0.1],
        [2, "a\rb_x000D_😀_xD83D_", 0.0012],
        [3, None, 1e20],
        [4, None, None],
        [5, None, None],
    ]
    assert project.query("select typeof(id) from p.t limit 1") == [["BIGINT"]]


def test_short_and_long_rows_are_data(project):
    rows = [["name", "kg", "town"], ["ash", 2], ["elm", 3, "Ely", None, "see"], ["oak", 4], ["yew"]]
    assert load(project, with_openpyxl(rows)) == [
        ["name", "kg", "town", "column_5"],
        ["ash", 2, None, None],
        ["elm", 3, "Ely", "see"],
        ["oak", 4, None, None],
        ["yew", None, None, None],
    ]


def test_strings_that_spill_to_disk_are_read_in_any_order(project):
    count = 150_000
    strings = "".join(f"<si><t>{n:040}</t></si>" for n in range(count))
    wanted = [n * 7919 % count for n in range(3000)] + [count - 1]
    cells = "".join(f'<row><c><v>{n}</v></c><c t="s"><v>{n}</v></c></row>' for n in wanted)
    _, *rows = load(project, by_hand(f"<row>{inline('n', 'text')}</row>{cells}", strings))
    assert rows == [[n, f"{n:040}"] for n in sorted(wanted)]


def test_each_sheet_with_values_is_a_table_even_if_hidden(project):
    def add_sheets(book):
        book.active.title = "Trees"
        book.create_sheet("Blank")["B2"].number_format = "0.0"
        book.create_chartsheet("Chart").add_chart(openpyxl.chart.BarChart())
        sheds = book.create_sheet("Sheds")
        sheds.sheet_state = "hidden"
        for row in (["shed"], [7]):
            sheds.append(row)

    project.configure(source={"namespace": None})
    project.write("farm.xlsx", with_openpyxl([["tree"], [1]], add_sheets))
    assert project.sync()["total_rows"] == 2
    assert table(project, "trees") == [["tree"], [1]]
    assert table(project, "sheds") == [["shed"], [7]]


def test_a_sheet_that_is_saved_with_more_rows_has_grown(project):
    load(project, with_xlsxwriter([HEADER, *ROWS[:2]]))
    assert load(project, with_openpyxl([HEADER, *ROWS])) == [HEADER, *ROWS]


@pytest.mark.parametrize("write", [with_openpyxl, with_xlsxwriter])
def test_a_formula_that_was_never_calculated_stops_its_sheet(project, write):
    project.write("a.xlsx", write([["id", "twice"], [1, "=A2*2"], [2, "=A3*2"]]))
    project.write("b.csv", "id,twice\n3,6\n")
    errors = project.sync(status=1)["stderr"]
    assert "cell B2" in errors
    assert "does not calculate" in errors
    assert table(project) == [["id", "twice"], [3, 6]]


def test_nor_are_formulas_calculated_by_turning_calculation_off(project):
    content = with_xlsxwriter([["n"], ["=1+1"]], lambda book, _: book.set_calc_mode("manual"))
    project.write("a.xlsx", content)
    assert "does not calculate" in project.sync(status=1)["stderr"]


def repacked(content, edit):
    """`edit` takes and returns the name and the text of each part."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(*edit(name, old.read(name).decode()))
    return out.getvalue()


def test_parts_may_be_named_with_backslashes(project):
    content = with_xlsxwriter([HEADER, *ROWS])
    content = repacked(content, lambda name, text: (name.replace("/", "\\"), text))
    assert load(project, content) == [HEADER, *ROWS]


def test_a_style_in_two_forms_counts_once(project):
    def wrap(name, text):
        forms = r"<mc:Choice>\2</mc:Choice><mc:Fallback>\2</mc:Fallback>"
        both = rf'\1<mc:AlternateContent xmlns:mc="urn:mc">{forms}</mc:AlternateContent>'
        return name, re.sub("(<cellXfs[^>]*>)(<xf [^>]*/>)", both, text)

    assert load(project, repacked(with_xlsxwriter([HEADER, *ROWS]), wrap)) == [HEADER, *ROWS]


def test_a_sheet_may_not_expand_without_limit(project):
    rows = '<row><c t="s"><v>0</v></c></row>' * 1000
    content = by_hand(f"<row>{inline('text')}</row>{rows}", f"<si><t>{'x' * 10**6}</t></si>")
    project.write("a.xlsx", content)
    assert "the sheet expands to more than" in project.sync(status=1)["stderr"]


def test_stored_results_load_even_if_one_is_zero(project):
    def calculate(book, sheet):
        sheet.write_formula("B2", "=A2*2", value=0)
        sheet.write_formula("B3", "=A3*2", value=2)

    content = with_xlsxwriter([["id", "twice"], [0], [1]], calculate)
    assert load(project, content) == [["id", "twice"], [0, 0], [1, 2]]


MERGED = {
    "groups": (
        [["Region", "Q1", None], [None, "Units", "Cost"], ["north", 1, 2]],
        ["A1:A2", "B1:C1"],
        [["region", "q1_units", "q1_cost"], ["north", 1, 2]],
    ),
    "groups-under-a-title": (
        [
            ["Sales"],
            [None, "Q1", None, "Q2"],
            ["Region", "In", "Out", "In", "Out"],
            ["n", 1, 2, 3, 4],
        ],
        ["A1:E1", "B2:C2", "D2:E2"],
        [["region", "q1_in", "q1_out", "q2_in", "q2_out"], ["n", 1, 2, 3, 4]],
    ),
    "one-name-over-two-columns": (
        [["Name", None, "Town"], ["Ada", "Byron", "Ely"], ["Bo", "Li", "Hull"]],
        ["A1:B1"],
        [["name", "column_2", "town"], ["Ada", "Byron", "Ely"], ["Bo", "Li", "Hull"]],
    ),
    "an-amount-counts-once": (
        [["line", "postage"], [1, 5], [2, None]],
        ["B2:B3"],
        [["line", "postage"], [1, 5], [2, None]],
    ),
}


@pytest.mark.parametrize("name", MERGED)
def test_merged_cells(project, name):
    rows, ranges, expected = MERGED[name]

    def merge(book):
        for cells in ranges:
            book.active.merge_cells(cells)

    assert load(project, with_openpyxl(rows, merge)) == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('<row><c t="s"><v>9</v></c></row>', "shared string"),
        ('<row r="1"><c><v>1</v></c></row>', "cell A1 is out of order"),
        ('<row r="4000000000"><c><v>1</v></c></row>', "outside of any sheet"),
        ("<row><c><v>1</v></row>", "malformed"),
    ],
)
def test_a_damaged_sheet_fails(project, row, message):
    project.write("a.xlsx", by_hand(f"<row>{inline('id')}</row>{row}"))
    assert message in project.sync(status=1)["stderr"]
