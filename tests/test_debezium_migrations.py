"""A merged table whose source is migrated. Each hint is tested by following it."""

# ruff: noqa: F811 (the fixtures are imported)

import re
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from kafka_project import configure, mock, rows, stops  # noqa: F401
from test_debezium import NEW_KEY, UNAVAILABLE, Table, decimal_field, field, unscaled

V, W = field("v", "string"), field("w", "string")
FILLED = field("w", "string", default="new")


class Source:
    def __init__(self, project, cluster, partitions=1):
        self.project, self.cluster = project, cluster
        self.topic, self.table = cluster.new_topic(partitions), Table()
        self.configure()

    def configure(self, pipeline=None, **options):
        pipeline = {"lake": True, **(pipeline or {})}
        configure(self.project, self.cluster, self.topic, pipeline, debezium_format=True, **options)

    def change(self, fields, op, number, shard=None, **row):
        self.table.fields = fields
        key, value = self.table.change(op, number, **row)
        if shard:
            key["payload"]["__dbz__physicalTableIdentifier"] = shard
            value["payload"]["source"]["table"] = shard
        return key, value

    def send(self, fields, op, number, partition=0, **row):
        self.cluster.send(self.topic, [self.change(fields, op, number, **row)], partition)

    def synced(self, *options):
        """The rows' columns, without the key."""
        self.project.run("sync", "--once", *options)
        found = rows(self.project, "from p.t order by id")
        return [{k: v for k, v in row.items() if k != "id" and k[0] != "_"} for row in found]

    def obey(self, clause):
        """Runs the statement with this clause that a sync stops with."""
        stderr = " ".join(self.project.sync(status=1)["stderr"].split())
        self.project.query(re.search(f"`(ALTER TABLE p.t {clause}[^`]*)`", stderr)[1])


@pytest.fixture
def source(project, mock):
    return Source(project, mock)


def test_new_columns_and_wider_types_need_nothing(source):
    narrow = [field("n", "int32"), decimal_field("d", 4, 1), field("r", "int32")]
    wide = [field("n", "int64"), decimal_field("d", 9, 3), field("r", "double"), V]
    source.send(narrow, "c", 1, n=1, d=unscaled(15), r=5)
    source.synced()
    source.send(wide, "c", 2, n=2**40, d=unscaled(123456789), r=0.1, v="a")
    assert source.synced() == [
        {"n": 1, "d": Decimal("1.5"), "r": 5, "v": None},
        {"n": 2**40, "d": Decimal("123456.789"), "r": 0.1, "v": "a"},
    ]


def test_a_dropped_column_stops_the_table_until_it_is_dropped_here(project, source):
    source.send([V, W], "c", 1, v="a", w="b")
    source.send([V], "c", 2, v="c")
    source.configure(skip_unusable_messages=True, skip_lost_messages=True)
    stops(project, "offset 1", "no longer has w")
    assert project.query("select id, w from p.t") == [[1, "b"]]
    source.obey("DROP")
    assert source.synced() == source.synced("--full-refresh") == [{"v": "a"}, {"v": "c"}]

    source.send([V, W], "c", 3, v="d", w="e")
    stops(project, "has a column w again", "declare it under `columns`")
    source.configure({"columns": {"w": "string"}})
    assert [row["w"] for row in source.synced()] == [None, None, "e"]


def test_a_renamed_column_keeps_its_values(source):
    required = field("w", "string", optional=False)
    source.send([V], "c", 1, v="a")
    source.send([V], "c", 2, v="b")
    source.synced()
    source.send([required], "u", 2, w=UNAVAILABLE)
    source.obey("RENAME")
    assert source.synced() == source.synced("--full-refresh") == [{"w": "a"}, {"w": "b"}]


def test_changes_with_no_schemas_are_followed_by_their_names(source):
    source.configure(allow_missing_schemas=True)
    source.send(None, "c", 1, v="a")
    source.send(None, "c", 2, w="b")
    source.obey("RENAME")
    assert source.synced() == [{"w": "a"}, {"w": "b"}]


@pytest.mark.parametrize(
    ("old", "new", "sent", "expected"),
    [("int32", "string", (1, "2"), ["1", "2"]), ("string", "int64", ("01", 2), [1, 2])],
)
def test_a_retyped_column_is_converted_on_request(source, old, new, sent, expected):
    source.send([field("v", old)], "c", 1, v=sent[0])
    source.send([field("v", new)], "c", 2, v=sent[1])
    source.obey("ALTER")
    assert source.synced() == source.synced("--full-refresh") == [{"v": v} for v in expected]


def test_a_cast_that_may_differ_from_ours_also_needs_a_snapshot(project, source):
    source.send([field("v", "double")], "c", 1, v=1.0)
    source.send([V], "c", 2, v="2")
    source.obey("ALTER")
    stops(project, "from double to string", "new snapshot")
    source.send([V], "r", 1, v="1")
    assert source.synced() == [{"v": "1"}, {"v": "2"}]


def test_a_type_that_loses_digits_needs_a_snapshot(project, source):
    coarse = [decimal_field("d", 5, 1)]
    source.send([decimal_field("d", 5, 2)], "c", 1, d=unscaled(126))
    source.send(coarse, "c", 2, d=unscaled(20))
    stops(project, "decimal(5,2) to decimal(5,1)", "new snapshot")
    source.send(coarse, "r", 1, d=unscaled(13))
    assert source.synced() == [{"d": Decimal("1.3")}, {"d": 2}]


@pytest.mark.parametrize("added", [FILLED, field("w", "string", optional=False)])
def test_a_column_that_old_rows_have_a_value_in_needs_a_snapshot(project, source, added):
    source.send([V], "r", 1, v="a")
    source.send([V, added], "c", 2, v="b", w="own")
    stops(project, "has added w", "new snapshot")
    assert project.query("select id from p.t") == [[1]]
    source.send([V, added], "r", 1, v="a", w="new")
    expected = [{"v": "a", "w": "new"}, {"v": "b", "w": "own"}]
    assert source.synced() == source.synced("--full-refresh") == expected


def test_a_default_that_no_old_row_has_needs_no_snapshot(project, source):
    source.send([V], "c", 1, v="a")
    source.send([V, FILLED], "c", 2, v="b", w="new")
    stops(project, "skip_lost_messages")
    source.configure(skip_lost_messages=True)
    assert [row["w"] for row in source.synced()] == [None, "new"]
    source.configure()
    source.send([V, FILLED], "t", None)
    source.send([V, FILLED, field("x", "int32", default=1)], "c", 3, v="c", w="d", x=1)
    assert source.synced() == [{"v": "c", "w": "d", "x": 1}]


def test_a_column_that_was_dropped_and_added_between_changes_needs_a_snapshot(project, source):
    source.send([V, W], "c", 1, v="a", w="b")
    source.send([W, V], "c", 2, v="c", w="d")
    stops(project, "has dropped and added v", "new snapshot")


def test_shards_are_renamed_at_different_times(source):
    source.send([V], "c", 1, shard="a", v="a")
    source.send([V], "c", 2, shard="b", v="b")
    source.send([W], "c", 3, shard="a", w="c")
    source.send([V], "c", 4, shard="b", v="d")
    source.send([W], "c", 5, shard="b", w="e")
    source.obey("RENAME")
    assert source.synced() == [{"w": value} for value in "abcde"]


def test_each_shard_needs_its_own_snapshot(project, source):
    source.send([V, W], "c", 1, shard="a", v="a", w="a")
    source.send([V, W], "c", 2, shard="b", v="b", w="b")
    source.send([V], "u", 1, shard="a", v="a")
    source.send([V, W], "r", 2, shard="b", v="b", w="b")
    stops(project, "source table a no longer has w", "keep it for the other tables")
    source.send([V], "r", 1, shard="a", v="a")
    assert [row["w"] for row in source.synced()] == [None, "b"]
    source.send([V], "r", 2, shard="b", v="b")
    source.obey("DROP")
    assert source.synced() == [{"v": "a"}, {"v": "b"}]


def test_older_changes_that_come_late_or_again_are_no_migration(project, mock):
    source = Source(project, mock, partitions=2)
    first, late = source.change([V], "c", 1, v="a"), source.change([V], "c", 2, v="b")
    mock.send(source.topic, [first])
    source.send([V], "c", 3, v="c")
    source.send([V, W], "c", 4, v="d", w="e")
    source.synced()
    mock.send(source.topic, [late], partition=1)
    assert [row["v"] for row in source.synced()] == list("abcd")
    first[1]["payload"]["ts_ms"] = 1
    mock.send(source.topic, [first])
    assert [row["w"] for row in source.synced()] == [None, None, None, "e"]


def forget_fields(project):
    """Leaves the state as an earlier release wrote it."""
    with closing(sqlite3.connect(project.state / "journal.db")) as journal, journal:
        assert journal.execute("delete from positions where key like 'fields/%'").rowcount == 1


def test_a_table_from_an_earlier_release_is_compared_by_its_own_columns(project, source):
    day = field("day", "int32", "io.debezium.time.Date")
    source.configure({"transform": {"inject_fields": {"site": "x"}}}, include_metadata=True)
    source.send([V, day], "c", 1, v="a", day=2932897)
    source.synced()
    forget_fields(project)
    source.send([V, day], "c", 2, v="b", day=1)
    source.synced()
    forget_fields(project)
    source.send([W, day], "c", 3, w="c", day=1)
    source.obey("RENAME")
    assert [row["w"] for row in source.synced()] == list("abc")


def test_a_rename_that_an_earlier_release_let_pass_is_merged(project, source):
    source.send([V, W], "c", 1, v="a")
    source.send([V, W], "c", 2, w="b")
    source.synced()
    forget_fields(project)
    source.send([W], "c", 3, w="c")
    stops(project, "no longer has v", "MERGE COLUMN")
    project.query("ALTER TABLE p.t MERGE COLUMN v INTO w")
    assert source.synced() == [{"w": value} for value in "abc"]


def test_a_new_shard_with_another_type_stops_the_table_until_it_is_converted(source):
    source.send([field("v", "int32")], "c", 1, shard="a", v=1)
    source.synced()
    source.send([V], "c", 2, shard="b", v="b")
    source.obey("ALTER")
    assert source.synced() == [{"v": "1"}, {"v": "b"}]


def test_values_that_do_not_convert_are_replaced_as_text(project, source):
    number = [field("v", "int32")]
    source.send([V], "c", 1, v="abc")
    source.send(number, "c", 2, v=2)
    stops(project, "TYPE BIGINT", "choose VARCHAR")
    project.query("ALTER TABLE p.t ALTER COLUMN v TYPE VARCHAR")
    stops(project, "new snapshot")
    source.send(number, "r", 1, v=3)
    assert source.synced() == [{"v": "3"}, {"v": "2"}]


def test_a_new_column_with_an_old_name_stays_out_of_the_renamed_one(project, source):
    source.send([V], "c", 1, v="a")
    source.send([W], "c", 2, w="b")
    source.obey("RENAME")
    source.send([W, V], "c", 3, w="c", v="other")
    stops(project, "has a column v again", "drop_fields")
    source.configure({"transform": {"drop_fields": ["v"]}})
    assert source.synced() == [{"w": value} for value in "abc"]


@pytest.mark.parametrize(
    ("wider", "sent"), [(decimal_field("n", 12, 1), unscaled(25)), (field("n", "double"), 2.5)]
)
def test_an_integer_widens_to_any_number(source, wider, sent):
    source.send([field("n", "int32")], "c", 1, n=1)
    source.synced()
    source.send([wider], "c", 2, n=sent)
    assert source.synced() == [{"n": 1}, {"n": 2.5}]


@pytest.mark.parametrize(
    ("old", "new", "before", "after"),
    [("float", "double", 0.1, 0.10000000149011612), ("int32", "float", 2**24 + 1, 2.0**24)],
)
def test_a_cast_to_or_from_real_needs_a_snapshot(project, source, old, new, before, after):
    source.send([field("v", old)], "c", 1, v=before)
    source.send([field("v", new)], "c", 2, v=0.5)
    stops(project, "new snapshot")
    source.send([field("v", new)], "r", 1, v=after)
    assert source.synced() == [{"v": after}, {"v": 0.5}]


def test_a_snapshot_must_cover_every_old_row(project, mock):
    source, wider = Source(project, mock, partitions=2), [V, FILLED]
    for number in range(1, 7):
        source.send([V], "c", number, partition=number % 2, v="a")
    source.send([V], "d", 6)
    source.send(wider, "c", 7, v="a", w="new")
    for number in (1, 1, 7):
        source.send(wider, "r", number, partition=1, v="a", w="new")
    source.send(wider, "u", 2, v=UNAVAILABLE, w=UNAVAILABLE)
    source.send(wider, "u", 3, partition=1, v="a", w="new")
    source.send(wider, "d", 4)
    stops(project, "lacks 2 of the old rows")
    for number in (2, 5):
        source.send(wider, "r", number, partition=number % 2, v="a", w="new")
    assert source.synced() == source.synced("--full-refresh") == [{"v": "a", "w": "new"}] * 5


def expire(source, **row):
    for _ in range(2):
        for _ in range(4):
            source.send([V], "u", 1, v="x" * 900_000, **row)
        source.synced()


def test_a_snapshot_that_cannot_be_checked_must_be_vouched_for(project, source):
    expire(source)
    source.send([V, FILLED], "r", 1, v="a", w="new")
    stops(project, "Once it is complete, set skip_lost_messages")
    source.configure(skip_lost_messages=True)
    assert source.synced() == [{"v": "a", "w": "new"}]


def test_a_converted_column_that_becomes_text_again_is_converted_back(source):
    source.send([V], "c", 1, v="1")
    source.send([field("v", "int64")], "c", 2, v=2)
    source.obey("ALTER")
    source.synced()
    source.send([V], "c", 3, v="007")
    source.obey("ALTER")
    assert source.synced() == [{"v": "1"}, {"v": "2"}, {"v": "007"}]


@pytest.mark.parametrize("is_inherited", [False, True])
def test_a_sibling_is_merged_into_its_column(project, source, is_inherited):
    source.configure(allow_missing_schemas=True)
    source.send(None, "c", 1, v=1)
    source.synced()
    source.send(None, "c", 2, v="b")
    assert source.synced()[1] == {"v": None, "v_string": "b"}
    if is_inherited:
        forget_fields(project)
    source.configure()
    source.send([V], "c", 3, v="c")
    source.obey("ALTER")
    source.obey("MERGE")
    if not is_inherited:
        stops(project, "new snapshot")
        source.send([V], "r", 1, v="1")
        source.send([V], "r", 2, v="b")
    assert source.synced() == [{"v": value} for value in "1bc"]


def test_values_that_were_loaded_without_schemas_are_replaced(project, source):
    typed = [V, decimal_field("d", 5, 1)]
    source.configure(allow_missing_schemas=True)
    source.send(None, "c", 1, v="a", d=unscaled(15))
    source.synced()
    source.send(typed, "c", 2, v="b", d=unscaled(25))
    stops(project, "gives d the type decimal(5,1)", "choose VARCHAR")
    project.query("ALTER TABLE p.t ALTER COLUMN d TYPE VARCHAR")
    stops(project, "new snapshot")
    source.send(typed, "r", 1, v="a", d=unscaled(15))
    assert source.synced() == [{"v": "a", "d": "1.5"}, {"v": "b", "d": "2.5"}]


def test_only_shards_with_inherited_rows_are_compared_with_the_old_columns(project, source):
    source.send([V], "c", 1, shard="a", v="a")
    source.send([V], "c", 2, shard="b", v="b")
    source.synced()
    forget_fields(project)
    source.send([V, FILLED], "r", 1, shard="a", v="a", w="new")
    source.send([V, FILLED], "c", 3, shard="c", v="c", w="new")
    assert [row["w"] for row in source.synced()] == ["new", None, "new"]
    source.send([V, FILLED], "c", 4, shard="b", v="d", w="new")
    stops(project, "source table b has added w")


def test_a_renamed_field_under_drop_fields_is_listed_again(project, source):
    source.configure({"transform": {"drop_fields": ["v"]}})
    source.send([V], "c", 1, v="secret")
    source.send([W], "c", 2, w="secret")
    stops(project, "If it was renamed, list w under drop_fields")
    source.configure({"transform": {"drop_fields": ["v", "w"]}})
    assert source.synced() == [{}, {}]


def with_key(source, op, key, **row):
    """A change to a table with `v`, whose key has these fields and values in place of `id`."""
    types = [field(k, "string" if isinstance(v, str) else "int32") for k, v in key.items()]
    _, value = source.change([V], op, 0)
    for side in value["schema"]["fields"][:2]:
        side["fields"] = [*types, V]
    value["payload"]["after"] = None if op == "d" else {**key, **row}
    return source.table.wrap(key, types), value


def test_a_retyped_key_is_declared(project, mock, source):
    source.send([V], "c", 1, v="a")
    mock.send(source.topic, [with_key(source, "c", {"id": "x"}, v="b")])
    stops(project, "Declare `id: string` under `columns`, and run `sync --full-refresh`")
    source.configure({"columns": {"id": "string"}})
    source.synced("--full-refresh")
    assert project.query("select id, v from p.t order by id") == [["1", "a"], ["x", "b"]]


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_renamed_key_keeps_its_rows(project, mock, source, is_stored):
    source.send([V], "c", 1, v="a")
    source.send([V], "c", 3, v="a")
    if is_stored:
        source.synced()
    source.send([V], "d", 3, before={"id": 3})
    source.send([V], "c", 2, v="b")
    mock.send(source.topic, [with_key(source, "u", {"uid": 2}, v="c")])
    statement = "ALTER TABLE p.t RENAME COLUMN id TO uid"
    stops(project, "set `primary_key: [uid]` and `write_policy: merge_by_key`", statement)
    source.configure({"primary_key": ["uid"], "write_policy": "merge_by_key"})
    project.query(statement)
    for options in ([], ["--full-refresh"]):
        project.run("sync", "--once", *options)
        assert project.query("select uid, v from p.t order by uid") == [[1, "a"], [2, "c"]]


@pytest.fixture
def by_id(project, mock):
    """Its message key is (id, at), but it merges by id."""
    source = Source(project, mock, partitions=2)
    source.configure({"primary_key": "id"})
    mock.send(source.topic, [with_key(source, "c", {"id": 1, "at": 1}, v="a")])
    source.synced()
    return source


def test_a_late_delete_of_an_old_message_key_leaves_the_row(mock, by_id):
    late = with_key(by_id, "d", {"id": 1, "at": 1})
    mock.send(by_id.topic, [with_key(by_id, "c", {"id": 1, "at": 2}, v="b")], 1)
    by_id.synced()
    mock.send(by_id.topic, [late])
    assert by_id.synced() == [{"at": 2, "v": "b"}]


def test_a_late_update_before_a_new_message_key_loses_no_value(mock, by_id):
    late = with_key(by_id, "u", {"id": 1, "at": 1}, v=UNAVAILABLE)
    mock.send(by_id.topic, [with_key(by_id, "d", {"id": 1, "at": 1})], 1, NEW_KEY)
    moved = with_key(by_id, "c", {"id": 1, "at": 2}, v=UNAVAILABLE)
    mock.send(by_id.topic, [moved], 1, {"__debezium.oldkey": '{"id": 1, "at": 1}'})
    by_id.synced()
    mock.send(by_id.topic, [late])
    assert by_id.synced() == [{"at": 2, "v": "a"}]
