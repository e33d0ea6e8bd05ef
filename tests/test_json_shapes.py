# ruff: noqa: E501
"""JSON rows as arrays, typed JSON, envelopes, and the fields of `key=value` folders."""

import base64
import io
import json

import pyarrow
import pyarrow.parquet
import pytest

import test_cases
from cases import ALL, AS_TEXT, TYPES, Case
from project import lines


def parquet(**columns):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), buffer)
    return buffer.getvalue()


def b64(data):
    return base64.b64encode(data).decode()


QTY = "select id, qty from p.t"
NAMES = "select column_name from (describe p.t)"
MONGO = {"json_types": "mongodb"}
DYNAMO = {"json_types": "dynamodb"}
UUID = "00010203-0405-0607-0809-0a0b0c0d0e0f"
UTC = "2031-03-04 10:00:00.25+00"
MILLIS = 1930384800250


def under(path):
    return {"namespaces": {"t": {"transform": {"record_field_path": path}}}}


# fmt: off
CASES = [
    # Rows as arrays
    Case("rows-in-one-array", [{"a.json": '[["id","qty"],[1,2],[2,3]]'}], QTY, [[1, 2], [2, 3]]),
    Case("rows-indented", [{"a.json": json.dumps([["id", "qty"], [1, [2]], [2, [3, 4]]], indent=2)}], QTY, [[1, [2]], [2, [3, 4]]]),
    Case("rows-on-lines", [{"a.txt": lines(["id", "qty"], [1, 2], ["id", "qty"], [2])}], QTY, [[1, 2], [2, None]], mentions="a repeated header"),
    Case("rows-with-no-header", [{"a.jsonl": lines([1, "ash"], [2, "elm", True])}], "select column_1, column_2, column_3 from p.t", [[1, "ash", None], [2, "elm", True]]),
    Case("rows-that-start-with-a-list", [{"a.jsonl": lines([[1], "ash"], [[2], "elm"])}], ALL, [[[1], "ash"], [[2], "elm"]]),
    Case("rows-all-of-strings", [{"a.json": '[["shed","pop"],["North","12"],["South","07"]]'}], "select shed, pop from p.t", [["North", "12"], ["South", "07"]]),
    Case("rows-whose-first-has-a-null-word", [{"a.json": '[["ash","n/a","1"],["elm",5,"2"]]'}], "select column_1 from p.t", [["ash"], ["elm"]]),
    Case("rows-of-words-are-ambiguous", [{"a.json": '[["ash","red"],["elm","tan"]]', "b.json": lines({"n": 1})}], ALL, [[1]], failing_runs=(0,), mentions="`header`"),
    *(Case(f"rows-in-doubt-{name}", [{"a.json": json.dumps(rows), "b.json": lines({"n": 1})}], ALL, [[1]], failing_runs=(0,), mentions="`header`") for name, rows in {
        "entries": [["name", "Ann"], ["age", 5], ["size", 3]],
        "stand-in": [["Ann", "unknown"], ["Bob", 5]],
        "places": [["Kansas City", "Ohio State"], ["Rome", "Lazio"]],
        "codes": [["ID", "Idaho"], ["IL", "Illinois"]],
        "corner": [[None, "a", "b"], ["x", 1, 2]],
        "years": [["land", "2030"], ["North", "12"]],
    }.items()),
    Case("rows-whose-first-has-a-padded-code", [{"a.json": '[["01067","Dresden"],[10115,"Berlin"]]'}], "select column_2 from p.t", [["Dresden"], ["Berlin"]]),
    Case("rows-under-years", [{"a.json": '[["land","2030"],["North",12]]'}], 'select land, "2030" from p.t', [["North", 12]]),
    Case("rows-below-an-empty-one", [{"a.json": '[[],["id","qty"],[1,2]]'}], QTY, [[1, 2]]),
    Case("rows-that-share-no-column", [{"a.json": '[["id","qty"],[1,2]]', "b.json": "[[3,4],[5,6]]", "c.json": '[["kg"],[7]]'}], ALL, [[1, 2]], failing_runs=(0,), mentions="shares no column"),
    Case("rows-of-words-as-told", [{"a.json": '[["ash","red"],["elm","tan"]]'}], ALL, [["ash", "red"], ["elm", "tan"]], source={"header": False}),
    Case("rows-under-odd-names", [{"a.json": '[["","n","n"],[1,2,3]]'}], "select column_1, n, n_2 from p.t", [[1, 2, 3]]),
    Case("rows-broken-and-long", [{"a.jsonl": '["id","qty"]\n[1,2]\n[2,\n[3,4]\n[4,5,6]\n[5,"x\n[6,7]\n'}], QTY, [[1, 2], [3, 4], [6, 7]], deadletters=3),
    Case("rows-array-grows", [{"a.json": '[["id","qty"]]'}, {"a.json": '[["id","qty"],[1,2]]'}, {"a.json": '[["id","qty"],[1,2],[2,3]]'}], QTY, [[1, 2], [2, 3]]),
    Case("rows-lines-grow", [{"a.jsonl": '["id","qty"]\n[1,2]'}, {"a.jsonl": '["id","qty"]\n[1,2]\n[2,3]\n'}], QTY, [[1, 2], [2, 3]]),
    Case("batches-of-objects-on-lines", [{"a.jsonl": lines([None, {"n": 1}], [], [{"n": 2}, {"n": 3}])}], ALL, [[1], [2], [3]], deadletters=1),
    Case("stray-array-above-objects", [{"a.jsonl": lines([1, 2], {"n": 1}, {"n": 2})}], ALL, [[1], [2]], deadletters=1),
    # MongoDB
    Case("mongodb-scalars", [{"a.json": lines({"_id": {"$oid": "5d50"}, "n": {"$numberLong": "9007199254740993"}, "i": {"$numberInt": "4"}, "x": {"$numberDouble": "-Infinity"}, "u": {"$uuid": UUID}})}],
         "select _id, n, i, isinf(x), u from p.t", [["5d50", 9007199254740993, 4, True, UUID]], source=MONGO),
    Case("mongodb-decimals", [{"a.json": lines(*({"v": {"$numberDecimal": v}} for v in ("0.1", "1E+3", "12345678901234567890.25", "2.5E-3")))}],
         "select sum(v)::varchar from p.t", [["12345678901234568890.3525"]], source=MONGO),
    Case("mongodb-dates", [{"a.json": lines(*({"t": {"$date": t}} for t in ("2031-03-04T10:00:00.250Z", "2031-03-04T11:00:00.250+0100", MILLIS, {"$numberLong": str(MILLIS)})))}],
         AS_TEXT, [[UTC]] * 4, source=MONGO),
    Case("mongodb-binary", [{"a.json": lines({"a": {"$binary": {"base64": b64(b"\0\xff"), "subType": "00"}}, "b": {"$binary": b64(b"v1"), "$type": "00"}, "u": {"$binary": {"base64": b64(bytes(range(16))), "subType": "04"}}})}],
         ALL, [[b"\0\xff", b"v1", UUID]], source=MONGO),
    Case("mongodb-timestamp", [{"a.json": lines({"ts": {"$timestamp": {"t": 60, "i": 7}}})}], "select ts.t::varchar, ts.i from p.t", [["1970-01-01 00:01:00+00", 7]], source=MONGO),
    Case("mongodb-unknown-wrappers-stay", [{"a.json": lines({"k": {"$minKey": 1}, "n": {"$numberLong": "many"}})}], ALL, [[{"min_key": 1}, {"number_long": "many"}]], source=MONGO),
    Case("wrappers-stay-unless-asked", [{"a.json": lines({"n": {"N": "5"}})}], ALL, [[{"n": "5"}]]),
    # DynamoDB
    Case("dynamodb-export", [{"a.json": lines({"Item": {"S": {"S": "2031-03-04"}, "n": {"N": "5"}, "b": {"B": b64(b"x")}, "ok": {"BOOL": True}, "no": {"NULL": True},
                                                         "l": {"L": [{"M": {"N": {"N": "1.5"}}}]}, "ss": {"SS": ["7"]}, "ns": {"NS": ["7"]}, "bs": {"BS": [b64(b"y")]}}})}],
         "select s, n, b, ok, no, l, ss, ns, bs from p.t", [["2031-03-04", 5, b"x", True, None, [{"n": 1.5}], ["7"], [7], [b"y"]]], source=DYNAMO, pipeline=under("Item")),
    Case("dynamodb-scan", [{"a.json": json.dumps({"Items": [{"n": {"N": "0.12345678901234567890123"}}], "Count": 1})}],
         "select n_exact from p.t", [["0.12345678901234567890123"]], source=DYNAMO, pipeline=under("Items")),
    # Folders
    Case("folders-have-types", [{"year=2031/day=2031-03-04/live=true/zip=10115/a.csv": "n\n1\n"}], TYPES,
         [["n", "BIGINT"], ["year", "BIGINT"], ["day", "DATE"], ["live", "BOOLEAN"], ["zip", "VARCHAR"]]),
    Case("folders-padded-later", [{"month=11/zip=10115/a.json": lines({"n": 1})}, {"month=03/zip=01067/a.json": lines({"n": 2})}], ALL, [[1, 11, "10115"], [2, 3, "01067"]]),
    Case("folders-padded-first", [{"month=03/zip=01067/a.parquet": parquet(n=[2])}, {"month=11/zip=10115/a.parquet": parquet(n=[1])}], ALL, [[1, 11, "10115"], [2, 3, "01067"]]),
    Case("folder-of-nulls", [{"year=2031/a.parquet": parquet(n=[1]), "year=__HIVE_DEFAULT_PARTITION__/a.parquet": parquet(n=[2])}], ALL, [[1, 2031], [2, None]]),
    Case("folder-agrees-with-its-records", [{"month=03/a.csv": "n,Month\n1,3\n", "month=04/a.parquet": parquet(n=[2], month=[4])}], ALL, [[1, 3], [2, 4]]),
    Case("folder-disagrees", [{"shed=a/a.parquet": parquet(n=[1, 2], shed=["a", "b"])}], "select n, shed, shed_from_path from p.t", [[1, "a", None], [2, "b", "a"]]),
    Case("folder-fills-a-null", [{"shed=a/a.csv": "n,shed\n1,\n", "shed=b/a.parquet": parquet(n=[2, 3], shed=[None, "b"])}], ALL, [[1, "a"], [2, "b"], [3, "b"]]),
    Case("folder-overwrites-nothing", [{"shed=a/a.csv": "shed,shed_from_path\nb,c\n"}], ALL, [["b", "c", "a"]]),
    Case("folder-declared-as-text", [{"month=03/a.csv": "n\n1\n", "month=04/a.parquet": parquet(n=[2])}], "select month from p.t", [["03"], ["04"]], pipeline={"columns": {"month": "string"}}),
    Case("folder-is-dropped", [{"shed=a/a.csv": "n,shed\n1,b\n"}], NAMES, [["n"]], pipeline={"transform": {"drop_fields": ["shed"]}}),
    Case("folder-is-a-key", [{"shed=a/1.parquet": parquet(n=[1], v=[1]), "shed=a/2.parquet": parquet(n=[1], v=[2]), "shed=b/1.parquet": parquet(n=[1], v=[3])}],
         "select shed, v from p.t", [["a", 2], ["b", 3]], pipeline={"write_policy": "merge_by_key", "primary_key": ["shed", "n"]}),
    Case("folder-is-a-partition", [{"shed=a/1.csv": "n\n1\n", "shed=b/1.csv": "n\n2\n"}, {"shed=a/2.csv": "n\n3\n"}],
         ALL, [[2, "b"], [3, "a"]], pipeline={"write_policy": "replace_partition", "transform": {"batch_partition_fields": ["shed"]}}),
    Case("folder-names-the-table", [{"kind=ash/a.parquet": parquet(n=[1]), "kind=elm/a.csv": "n\n2\n"}], "select n from p.elm", [[2]], pipeline={"transform": {"namespace_fields": ["kind"]}}),
]
# fmt: on


@pytest.mark.parametrize("settings", ["defaults", "tiny-chunks-4-threads-lake"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(project, caplog, case, settings):
    test_cases.test_case(project, caplog, case, test_cases.SETTINGS[settings])


def test_a_row_is_replayed_with_its_header_and_its_folders(project):
    project.configure(deadletters=True, columns={"qty": "long"})
    project.write("shed=a/x.json", '[["id","qty"],[1,2],[2,"lots"]]')
    assert project.sync()["deadlettered"] == 1
    project.configure(deadletters=True)
    project.run("replay")
    sql = "select id, qty_string, shed from p.t order by id"
    assert project.query(sql) == [[1, None, "a"], [2, "lots", "a"]]


def test_a_replay_has_the_null_values_of_its_table(project):
    def configure(**keys):
        source = {"namespace": None, "tables": {"t": {"glob": "*.csv", **keys}}}
        project.configure(deadletters=True, source=source, columns={"qty": "long"})

    configure()
    project.write("a.csv", "id,qty\n1,2\n2,none\n3,4\n")
    assert project.sync()["deadlettered"] == 1
    configure(null_values=["none"])
    project.run("replay")
    assert project.query(QTY + " order by id") == [[1, 2], [2, None], [3, 4]]


def test_a_dropped_field_is_found_inside_wrappers(project):
    settings = {"deadletters": True, "source": DYNAMO, "transform": {"drop_fields": ["user.ssn"]}}
    project.configure(columns={"n": "long"}, **settings, **under("Item"))
    user = {"M": {"ssn": {"S": "secret"}, "name": {"S": "Ada"}}}
    records = [{"Item": {"n": n, "user": user}} for n in ({"N": "1"}, {"S": "x"})]
    project.write("a.json", lines(*records, {"user": user}))
    assert project.sync()["deadlettered"] == 2
    assert "secret" not in repr(project.deadletters())
    project.configure(**settings, **under("Item"))
    project.run("replay")
    assert project.query("select user from p.t") == [[{"name": "Ada"}]] * 2


def test_each_table_has_its_own_envelope(project):
    paths = {"b": "Records", "c": ""}
    project.configure(
        source={"namespace": None},
        transform={"record_field_path": "data"},
        namespaces={t: {"transform": {"record_field_path": path}} for t, path in paths.items()},
    )
    project.write("a/x.json", lines({"data": [{"n": 1}]}))
    project.write("b/x.json", lines({"Records": [{"n": 2}]}))
    project.write("c/x.json", lines({"n": 3}))
    project.sync()
    assert project.query("from p.a union all from p.b union all from p.c order by 1") == [
        [1],
        [2],
        [3],
    ]


def test_an_envelope_for_a_table_that_no_file_has_is_refused(project):
    project.configure(
        transform={"namespace_fields": ["kind"]},
        namespaces={"ash": {"transform": {"record_field_path": "data"}}},
    )
    project.write("a.json", lines({"kind": "ash"}))
    assert "no files for ash" in project.sync(status=1)["stderr"]


def test_each_table_has_its_own_date_format(project):
    formats = {"eu": "DD/MM/YYYY", "us": "MM/DD/YYYY"}
    tables = {name: {"glob": f"{name}.json", "date_format": f} for name, f in formats.items()}
    project.configure(source={"namespace": None, "tables": tables})
    for name in formats:
        project.write(f"{name}.json", lines({"d": "03/04/2031"}))
    project.sync()
    assert project.query("select eu.d as e, us.d as u from p.eu, p.us") == [
        ["2031-04-03", "2031-03-04"]
    ]
