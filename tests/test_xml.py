"""XML files: which elements are records, what their fields become, and what is refused."""

import gzip

import pytest

XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
TWO = [{"id": 1}, {"id": 2}]


def load(project, content, name="a.xml"):
    project.write(name, content)
    errors = project.sync()["stderr"]
    return project.session().query("select * from p.t order by 1").to_pylist(), errors


#: The document, its rows, and what is reported as left out.
LAYOUTS = {
    "rows": ("<a><b><id>1</id></b><b><id>2</id></b></a>", TWO, ""),
    "attributes": ('<?xml version="1.0"?>\n<a>\n<b id="1"/>\n<b id="2"/>\n</a>', TWO, ""),
    "values": ("<a><id>1</id><id>2</id></a>", TWO, ""),
    "header": (
        '<a on="x"><header><by>me</by></header><items><b id="1"/><b id="2"/></items></a>',
        TWO,
        "a/@on, a/header",
    ),
    "feed": (
        '<feed><link a="x"/><link a="y"/><entry id="1"/><entry id="2"/></feed>',
        TWO,
        "feed/link",
    ),
    "rss-of-one": (
        '<rss><channel><title>x</title><item id="1"/></channel></rss>',
        TWO[:1],
        "rss/channel/title",
    ),
    "list-of-one": (
        '<orders><order id="1"><line n="1"/><line n="2"/></order></orders>',
        [{"id": 1, "line": [{"n": 1}, {"n": 2}]}],
        "",
    ),
    "header-and-one": (
        "<export><header><by>me</by></header><b><id>1</id></b></export>",
        TWO[:1],
        "export/header",
    ),
    "one-with-an-empty-list": ("<order><id>1</id><items/></order>", [{"id": 1, "items": ""}], ""),
    "one-wrapped": ("<a><b><id>1</id></b></a>", TWO[:1], ""),
    "document": ("<a><id>1</id><t>x</t><t>y</t></a>", [{"id": 1, "t": ["x", "y"]}], ""),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_records_are_detected(project, name):
    document, expected, outside = LAYOUTS[name]
    rows, errors = load(project, document)
    assert rows == expected
    assert f"left out {outside};" in errors if outside else "left out" not in errors


@pytest.mark.parametrize(
    ("document", "tag"),
    [
        ('<db><tree id="1"/><tree id="2"/><shed n="1"/><shed n="2"/></db>', "tree"),
        (
            '<db><trees><tree id="1"/></trees><treeList><tree id="2"/></treeList></db>',
            "tree",
        ),
        ('<order><id>7</id><line id="1"/><line id="2"/></order>', "line"),
    ],
)
def test_a_doubt_stops_the_file_until_record_tag_is_set(project, document, tag):
    project.write("a.xml", document)
    assert "record_tag" in project.sync(status=1)["stderr"]
    project.configure(source={"record_tag": "x" + tag})
    assert f"'{tag}'" in project.sync(status=1)["stderr"]
    project.configure(source={"record_tag": tag})
    assert load(project, document)[0] == TWO


def test_one_line_leaves_the_same_doubt_as_two(project):
    project.write("a.xml", '<order id="7"><line n="1"/></order>')
    assert "as in `record_tag: order`" in project.sync(status=1)["stderr"]


def test_a_guess_that_shares_no_column_with_the_table_stops(project):
    load(project, '<day><by who="me"/><b id="1"/><b id="2"/></day>')
    project.write("b.xml", '<day><by who="me"/><b id="3"/></day>')
    assert "record_tag" in project.sync(status=1)["stderr"]
    project.configure(source={"record_tag": "b"})
    assert project.sync()["total_rows"] == 1


PLAIN = "<rs><r><id>1</id><kg>2</kg></r><r><id>2</id><kg>2</kg></r><r><id>3</id><kg>2</kg></r></rs>"
WITH_UNIT = '<rs><r><id>4</id><kg unit="lb">3</kg></r><r><id>5</id><kg>4</kg></r></rs>'


@pytest.mark.parametrize("is_one_sync", [False, True])
def test_plain_text_joins_that_of_elements_with_attributes(project, is_one_sync):
    project.write("a.xml", WITH_UNIT)
    if not is_one_sync:
        project.sync()
    rows, _ = load(project, PLAIN, "b.xml")
    assert [row["kg"]["value"] for row in rows] == [2, 2, 2, 3, 4]


@pytest.mark.parametrize(
    "later", [WITH_UNIT, WITH_UNIT.replace('<kg unit="lb">', "<kg>1</kg><kg>")]
)
def test_only_the_element_that_differs_leaves_its_column(project, later):
    load(project, PLAIN)
    rows, _ = load(project, later, "b.xml")
    assert [row["kg"] for row in rows] == [2, 2, 2, None, 4]
    assert "3" in rows[3]["kg_json"]


@pytest.mark.parametrize(
    "empty",
    [
        "<a/>",
        '<orders count="0"/>',
        '<orders id="9"/>',
        "<a><by>me</by><items/></a>",
        "<export><header><by>me</by></header></export>",
    ],
)
def test_an_empty_list_adds_no_row(project, empty):
    project.write("empty.xml", empty)
    assert load(project, LAYOUTS["rows"][0])[0] == TWO


def test_every_record_has_the_form_that_any_needs(project):
    plain = "".join(f"<r><id>{n}</id><tag>a</tag><kg>2</kg></r>" for n in range(12_000))
    last = '<r><tag>b</tag><id>12000</id><tag>c</tag><kg unit="lb">3</kg></r>'
    rows, _ = load(project, f"<rs>{plain}{last}</rs>")
    assert len(rows) == 12_001
    assert rows[0] == {"id": 0, "tag": ["a"], "kg": {"value": 2, "unit": None}}
    assert rows[-1] == {"id": 12_000, "tag": ["b", "c"], "kg": {"value": 3, "unit": "lb"}}


def test_an_empty_element_is_null_among_numbers(project):
    rows, _ = load(project, '<a><b id="1"><kg/></b><b id="2"><kg>2</kg></b></a>')
    assert rows == [{"id": 1, "kg": None}, {"id": 2, "kg": 2}]


def test_no_text_is_lost(project):
    document = f"""<!DOCTYPE rows [<!ENTITY firm "Ash &amp; Elm">]>
    <rows xmlns="urn:a" xmlns:m="urn:m" {XSI} xsi:schemaLocation="urn:a a.xsd">
      <row id="1" by="&firm;">
        <id>007</id><m:id>x</m:id><m:size>2.5</m:size>
        <note>A <b>tall</b> tree<!-- no --></note>
        <code><![CDATA[<a href="\\">]]>&#x6728;</code>
        <town>
          Ely
        </town>
        <pad> a </pad><gone xsi:nil="true"/>
      </row>
    </rows>"""
    assert load(project, document)[0] == [
        {
            "id_attribute": 1,
            "by": "Ash & Elm",
            "id": "007",
            "m_id": "x",
            "size": 2.5,
            "note": {"b": "tall", "value": "A tall tree"},
            "code": '<a href="\\">木',
            "town": "Ely",
            "pad": " a ",
            "gone": None,
        }
    ]


@pytest.mark.parametrize(
    ("declared", "encoding", "town"),
    [
        ("windows-1252", "cp1252", "Köln €"),
        ("Shift_JIS", "shift_jis", "東京"),
        ("UTF-16", "utf-16", "東京"),
        ("UTF-16", "utf-16-be", "東京"),
        ("utf-16", "utf-8", "東京"),
    ],
)
def test_encodings(project, declared, encoding, town):
    document = f'<?xml version="1.0" encoding="{declared}"?><rows><row town="{town}"/></rows>'
    content = gzip.compress(document.encode(encoding))
    assert load(project, content, "a.xml.gz")[0] == [{"town": town}]


def test_a_csv_header_in_angle_brackets_is_no_xml(project):
    assert load(project, "<id>,<note>\n1,<5\n", "a.txt")[0] == [{"id": 1, "note": "<5"}]


def test_a_file_that_gains_a_record_has_grown(project):
    load(project, '<rows><row id="1"/></rows>')
    assert load(project, '<rows><row id="1"/><row id="2"/></rows>')[0] == TWO


def test_a_deadletter_has_the_line_of_its_element(project):
    project.configure(deadletters=True, columns={"id": "long"})
    load(project, "<rows>\n<row>\n<id>1</id>\n</row>\n<row>\n<id>x</id>\n</row>\n</rows>")
    assert [int(row["offset_pos"]) for row in project.deadletters()] == [5]


def test_a_dtd_that_adds_nothing_is_not_needed(project):
    document = '<!DOCTYPE a SYSTEM "absent.dtd"><a><b id="1"/><b id="&#50;"/></a>'
    assert load(project, document)[0] == TWO


LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
REFUSED = {
    "external-entity": ('<!DOCTYPE a [<!ENTITY e SYSTEM "../own.txt">]><a>&e;</a>', "external"),
    "entity-of-a-dtd": ('<!DOCTYPE a SYSTEM "a.dtd"><a>&nbsp;</a>', "external"),
    "the-same-in-an-attribute": ('<!DOCTYPE a SYSTEM "a.dtd"><a b="&nbsp;"/>', "external"),
    "entity-bomb": (f'<!DOCTYPE a [<!ENTITY e0 "ha ha ha">{LAUGHS}]><a>&e11;</a>', "100 times"),
    "bomb-of-defaults": (
        f'<!DOCTYPE a [<!ATTLIST b c CDATA "{"x" * 50_000}">]><a>{"<b/>" * 9000}</a>',
        "100 times",
    ),
    "malformed": ("<a>\n<b>1</b>\n<b>2</c>\n</a>", "line 3"),
    "cut-short": ("<a>\n<b>1</b>\n<b>2</b>", "line 3"),
    "not-utf-8": ("<a>\n<b>Köln</b></a>".encode("cp1252"), "line 2"),
    "deep": ("<a>" * 100 + "</a>" * 100, "max_nesting"),
    "large": (f"<a><b>{'x' * 200_000}</b><b/></a>", "max_record_bytes"),
    "long-tag": (f'<?xml version="1.0"?><a b="{"x" * 10_000_000}"/>', "too large"),
    "endless-names": (f"<a>{''.join(f'<n{n}>1</n{n}>' for n in range(30_000))}</a>", "max_columns"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_is_refused_and_others_load(project, name):
    document, message = REFUSED[name]
    project.configure(max_record_bytes=100_000)
    (project.root / "own.txt").write_text("private")
    project.write("a.xml", document)
    project.write("b.xml", LAYOUTS["rows"][0])
    assert message in project.sync(status=1)["stderr"]
    assert project.query("select * from p.t order by 1") == [[1], [2]]
