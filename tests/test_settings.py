"""A setting that names nothing is refused, and no rows merge by accident."""

import contextlib
import json
import socket

import pyarrow
import pyarrow.parquet
import pytest

import skippr
import web
from project import lines
from service import eventually
from web import Listener

MERGE = {"write_policy": "merge_by_key"}
ORDERS = [
    {"order_id": n // 2, "line_no": n % 2, "updated": n, "placed": "2031-01-02", "region": "north"}
    for n in range(6)
]
COUNT = "select count(*) from p.t"


def refused(project, *phrases):
    """Two runs fail alike, and neither loads anything."""
    for _ in range(2):
        done = project.sync(status=1)
        assert done.get("total_rows", 0) == done.get("deadlettered", 0) == 0
        assert all(phrase in done["stderr"] for phrase in phrases), done["stderr"]


def settings_checks(project):
    checks = project.session().doctor()["checks"]
    return [(c["severity"], c["message"]) for c in checks if c["name"] == "settings"]


def in_transform(key):
    return lambda name: {"transform": {key: [name]}}


# What each setting looks like with a name in it, a slip and the right name.
SETTINGS = {
    "key part": (lambda name: {**MERGE, "primary_key": ["order_id", name]}, "lineno", "line_no"),
    "whole key": (lambda name: {**MERGE, "primary_key": [name]}, "updatd", "updated"),
    "version": (
        lambda name: {**MERGE, "primary_key": ["order_id", "line_no"], "version_field": name},
        "updatd",
        "updated",
    ),
    "time": (in_transform("batch_time_fields"), "place", "placed"),
    "partition": (in_transform("batch_partition_fields"), "regoin", "region"),
    "order": (in_transform("batch_order_fields"), "orderid", "order_id"),
    "drop": (in_transform("drop_fields"), "regoin", "region"),
    "column": (lambda name: {"columns": {name: "long"}}, "lineno", "line_no"),
    "business key": (lambda name: {"cdc": {"business_key_columns": [name]}}, "orderid", "order_id"),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_misspelt_name_is_refused_until_it_is_corrected(project, setting):
    settings, slip, name = SETTINGS[setting]
    project.configure(lake=True, deadletters=True, **settings(slip))
    project.write("a.json", lines(*ORDERS))
    refused(project, f"Did you mean '{name}'?")
    assert [severity for severity, _ in settings_checks(project)] == ["error"]

    project.configure(lake=True, deadletters=True, **settings(name))
    project.sync()
    assert project.query(COUNT) == [[6]]
    assert settings_checks(project) == []


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_misspelt_name_is_refused_in_a_write(project, setting):
    settings, slip, name = SETTINGS[setting]
    project.configure(**settings(slip))
    with pytest.raises(skippr.Error, match=f"Did you mean '{name}'"):
        project.session().write(pyarrow.Table.from_pylist(ORDERS), namespace="t")
    project.configure(**settings(name))
    project.session().write(ORDERS, namespace="t")
    assert project.query(COUNT) == [[6]]


@pytest.mark.parametrize("setting", ["key part", "version", "time", "partition", "order"])
def test_a_slip_made_once_the_table_has_rows_is_refused(project, setting):
    settings, slip, name = SETTINGS[setting]
    project.configure(**settings(name))
    project.write("a.json", lines(*ORDERS))
    project.sync()
    project.configure(**settings(slip))
    refused(project, f"'{name}'")
    project.write("b.json", lines(*ORDERS))
    refused(project, f"'{name}'")


def test_a_misspelt_namespace_field_is_refused_but_a_dropped_one_is_not(project):
    project.write("a.json", lines(*ORDERS))
    project.configure(transform={"namespace_fields": ["regoin"]})
    refused(project, "Did you mean 'region'?")
    project.configure(transform={"namespace_fields": ["region"], "drop_fields": ["region"]})
    project.sync()
    assert project.query("select count(*) from p.north") == [[6]]


def test_null_and_sparse_fields_are_no_slips(project):
    layout = {"batch_partition_fields": ["at.zone"], "batch_time_fields": ["sent", "seen"]}
    project.configure(**MERGE, primary_key=["a", "b", "c"], version_field="v", transform=layout)
    first = {"a": 1, "b": None, "c": None, "at": None, "seen": 5}
    project.write("a.json", lines(first, {"a": 1, "b": None, "c": 2, "v": None}))
    project.sync()
    assert project.query("select a, c from p.t order by c") == [[1, 2], [1, None]]
    [(severity, message)] = settings_checks(project)
    assert severity == "warning"
    assert "sent" in message


def test_may_be_absent_lets_a_name_come_later(project):
    settings = {"transform": {"batch_partition_fields": ["zone"]}, "namespaces": {"later": {}}}
    project.write("a.json", lines({"n": 1}))
    project.configure(**settings)
    refused(project, "may_be_absent")
    project.configure(**settings, may_be_absent=["zone", "later"])
    project.sync()
    assert project.query(COUNT) == [[1]]


def test_a_partition_field_must_hold_single_values(project):
    project.configure(transform={"batch_partition_fields": ["tags"]})
    project.write("a.json", lines({"tags": ["x"]}))
    refused(project, "tags is not a column of single values")


def test_one_table_may_lack_a_partition_field_unless_it_replaces_by_it(project):
    settings = {"source": {"namespace": None}, "transform": {"batch_partition_fields": ["zone"]}}
    project.write("a/1.json", lines({"n": 1}))
    project.write("b/1.json", lines({"n": 2, "zone": "x"}))
    project.configure(**settings, write_policy="replace_partition")
    refused(project, "no record of a has zone")
    project.configure(**settings)
    assert project.sync()["total_rows"] == 2


def test_a_table_that_lacks_a_key_part_stops_alone(project):
    project.configure(source={"namespace": None}, **MERGE, primary_key=["id", "part"])
    project.write("a/1.json", lines({"id": 1}, {"id": 1}))
    project.write("b/1.json", lines({"id": 1, "part": 1}, {"id": 1, "part": 2}))
    assert "a record for a has no part" in project.sync(status=1)["stderr"]
    assert project.query("select count(*) from p.b") == [[2]]
    refused(project, "a record for a has no part")


def test_settings_for_a_table_that_the_source_lacks_are_refused(project):
    own = {**MERGE, "primary_key": ["id"]}
    project.write("orders/a.json", lines({"id": 1}, {"id": 1}))
    project.configure(source={"namespace": None}, namespaces={"order": own})
    refused(project, "Did you mean 'orders'?")
    project.configure(source={"namespace": None}, namespaces={"Orders": own})
    project.sync()
    assert project.query("select count(*) from p.orders") == [[1]]


def test_a_table_of_a_stream_may_come_later_unless_it_is_a_near_miss(project):
    project.configure(namespaces={"order": {}, "refunds": {}})
    with pytest.raises(skippr.Error, match="Did you mean 'orders'"):
        project.session().write([{"id": 1}], namespace="orders")
    project.session().write([{"id": 1}], namespace="people")
    assert project.query("select id from p.people") == [[1]]


def test_a_key_with_no_policy_is_refused(project):
    project.write("a.json", lines({"id": 1}, {"id": 1}))
    project.configure(primary_key=["id"])
    refused(project, "write_policy: merge_by_key", "write_policy: append")
    project.configure(primary_key=["id"], write_policy="append")
    project.sync()
    assert project.query(COUNT) == [[2]]


def test_real_pairs_do_not_block_a_drop(project):
    project.configure(transform={"drop_fields": ["ip", "line_2", "emails", "token"]})
    project.write("a.json", lines({"id": 1, "line_1": "x", "email": "e", "emails": ["f"]}))
    project.sync()
    project.write("b.json", lines({"id": 2, "email": "g"}))
    project.sync()
    assert project.query("select * from p.t") == [[1, "x", "e"], [2, None, "g"]]
    assert [severity for severity, _ in settings_checks(project)] == ["warning"] * 3


@pytest.mark.parametrize("path", ["ssn", "user.snn", "usr.ssn", "user_ssn"])
def test_a_drop_that_nearly_reaches_a_nested_field_is_refused(project, path):
    project.configure(transform={"drop_fields": [path]})
    project.write("a.json", lines({"user": {"ssn": "1", "n": 1}}))
    refused(project, "Did you mean 'user.ssn'?")


def test_a_slip_inside_a_json_column_is_refused(project):
    project.configure(columns={"user": "json"}, transform={"drop_fields": ["user.snn"]})
    project.write("a.csv", 'n,user\n1,"{""ssn"":1}"\n')
    refused(project, "Did you mean 'user.ssn'?")


@pytest.mark.parametrize(
    "transform",
    [
        {"drop_fields": ["line_no"]},
        {"drop_fields": ["updated"]},
        {"inject_fields": {"line_no": 0}},
        {"inject_fields": {"Updated": 0}},
    ],
)
def test_a_transform_may_not_take_away_what_rows_merge_by(project, transform):
    key = {"primary_key": ["order_id", "line_no"], "version_field": "updated"}
    project.configure(**MERGE, **key, transform=transform)
    project.write("a.json", lines(*ORDERS))
    refused(project, *transform)


def test_a_constant_may_complete_a_key(project):
    project.configure(**MERGE, primary_key=["shop", "id"], transform={"inject_fields": {"shop": 7}})
    project.write("a.json", lines({"id": 1}, {"id": 2}, {"id": 1}))
    project.sync()
    assert project.query("select shop, id from p.t order by id") == [[7, 1], [7, 2]]


def test_two_spellings_of_a_key_are_refused_where_they_differ(project):
    project.write("a.csv", "id,ID\n1,1\n1,2\n")
    project.configure(**MERGE, primary_key=["id"])
    refused(project, "'id' and 'ID'", "list both id and id_2")
    project.configure(**MERGE, primary_key=["id", "id_2"])
    project.sync()
    assert project.query(COUNT) == [[2]]


def test_a_second_spelling_cannot_empty_a_key_part(project):
    project.configure(**MERGE, primary_key=["k", "id"])
    records = {"k": 1, "id": 1, "ID": 1}, {"k": 1, "ID": 2}, {"k": 1, "ID": 3}
    project.write("a.json", lines(*records))
    refused(project, "'id' and 'ID'")


@pytest.mark.parametrize("lacks", ["line_no", "updated"])
@pytest.mark.parametrize("suffix", ["json", "parquet"])
def test_a_later_file_that_lacks_a_field_to_merge_by_stops_alone(project, lacks, suffix):
    key = {**MERGE, "primary_key": ["order_id", "line_no"], "version_field": "updated"}
    project.configure(**key)
    project.write("a.json", lines(*ORDERS))
    project.sync()
    record = {"order_id": 9, "line_no": 1, "updated": 1}
    project.write("c.json", lines({**record, "order_id": 8}))
    del record[lacks]
    if suffix == "json":
        project.write("b.json", lines(record))
    else:
        pyarrow.parquet.write_table(
            pyarrow.Table.from_pylist([record]), project.root / "in/b.parquet"
        )
    fault = "a record for t has no line_no" if lacks == "line_no" else "no record for t has updated"
    assert fault in project.sync(status=1)["stderr"]
    assert project.query(COUNT) == [[7]]

    project.configure(**key, may_be_absent=[lacks])
    project.sync()
    assert project.query(COUNT) == [[8]]


def test_a_key_column_that_was_renamed_takes_both_names(project):
    project.configure(**MERGE, primary_key=["o", "ln"])
    project.write("a.json", lines({"o": 1, "ln": 1}))
    project.sync()
    project.write("b.json", lines({"o": 1, "line": 2}))
    refused(project, "a record for t has no ln")
    project.configure(**MERGE, primary_key=["o", "line"])
    project.query("alter table p.t rename column ln to line")
    project.write("c.json", lines({"o": 1, "ln": 3}))
    project.sync()
    assert project.query("select line from p.t order by 1") == [[1], [2], [3]]


@pytest.mark.parametrize("suffix", ["json", "parquet"])
def test_keys_that_differ_in_nanoseconds_stay_apart(project, suffix):
    texts = [f"1970-01-01T00:00:01.00000000{n}" for n in (1, 2)]
    if suffix == "json":
        project.write("a.json", lines(*({"at": text} for text in texts)))
    else:
        times = pyarrow.array([10**9 + 1, 10**9 + 2], pyarrow.timestamp("ns"))
        pyarrow.parquet.write_table(pyarrow.table({"at": times}), project.root / "in/a.parquet")
    project.configure(**MERGE, primary_key=["at"])
    refused(project, "Declare at as string")
    project.configure(**MERGE, primary_key=["at"], columns={"at": "string"})
    project.sync()
    assert project.query('select "at" from p.t order by 1') == [[text] for text in texts]


@pytest.mark.parametrize("key", [["orderid"], ["order_id", "lineno"]])
def test_a_server_confirms_no_record_under_a_misspelt_key(project, key):
    web.configure(
        project, "HttpServer", {"listen_address": "127.0.0.1:0"}, **MERGE, primary_key=key
    )
    with Listener(project) as sync:
        assert sync.post(json.dumps(ORDERS)).status == 503
        eventually(lambda: key[-1] in sync.stderr)


@pytest.mark.parametrize("record", [{"a": 2}, {"a": 2, "b": 1, "v": 2**53 + 1}])
def test_a_server_turns_away_a_record_that_must_wait_and_goes_on(project, record):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    web.configure(
        project, "HttpServer", {"listen_address": address}, **MERGE, primary_key=["a", "b"]
    )

    def is_taken(sync, body):
        with contextlib.suppress(OSError):
            return sync.post(json.dumps(body)).status == 200
        return False

    with Listener(project) as sync:
        assert is_taken(sync, {"a": 1, "b": 1, "v": 0.5})
        assert sync.post(json.dumps(record)).status == 503
        sync.until(lambda: is_taken(sync, {"a": 1, "b": 2}))
    assert project.query("select a, b from p.http_server order by b") == [[1, 1], [1, 2]]
