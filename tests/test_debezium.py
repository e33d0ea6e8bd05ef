"""Debezium's changes, made up for the cases that are hard to get from a real engine."""

# ruff: noqa: F811 (the fixtures are imported)

import base64
import itertools
import json
import random
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pytest

from kafka_project import broker, configure, deadletters, kafka, mock, rows, stops  # noqa: F401
from service import Service, eventually

UNAVAILABLE = "__debezium_unavailable_value"
EAGER_COMPACTION = {"cleanup.policy": "compact", "segment.ms": 1, "min.cleanable.dirty.ratio": 0}


def field(name, kind, logical=None, **more):
    return {"type": kind, "field": name, **({"name": logical} if logical else {}), **more}


def decimal_field(name, precision, scale):
    parameters = {"scale": str(scale), "connect.decimal.precision": str(precision)}
    return field(name, "bytes", "org.apache.kafka.connect.data.Decimal", parameters=parameters)


def unscaled(number):
    return base64.b64encode(number.to_bytes(24, "big", signed=True)).decode()


class Table:
    """Makes Debezium's messages for a table whose key is `id`, with schemas if it has `fields`.

    Changes stand in the source's log in the order in which they are made.
    """

    def __init__(self, fields=None):
        self.fields = fields
        self.positions = itertools.count(1)

    def wrap(self, payload, fields):
        schema = {"type": "struct", "fields": fields}
        return {"schema": schema, "payload": payload} if self.fields else payload

    def key(self, number):
        return self.wrap({"id": number}, [field("id", "int32")])

    def change(self, op, number=None, before=None, **row):
        columns = [field("id", "int32"), *(self.fields or [])]
        fields = [field(name, "struct", fields=columns) for name in ("before", "after")]
        after = {"id": number, **row} if op in "rcu" else None
        source = {"lsn": next(self.positions)}
        payload = {"before": before, "after": after, "source": source, "op": op}
        key = None if number is None else self.key(number)
        return key, self.wrap(payload, [*fields, field("op", "string")])

    def tombstone(self, number):
        return self.key(number), None


@pytest.fixture(params=["schemas", "bare"])
def table(request):
    return Table([field("v", "string")] if request.param == "schemas" else None)


def texts():
    return Table([field("v", "string")])


def follow(project, cluster, topic, pipeline=None, **options):
    options = {"debezium_format": True, "allow_missing_schemas": True, **options}
    configure(project, cluster, topic, pipeline, **options)


def mirror(project):
    return {row["id"]: row["v"] for row in rows(project, "select id, v from p.t")}


def test_changes_are_merged_by_the_message_key(project, kafka, table):
    def mirrored(*messages):
        kafka.send(topic, messages)
        assert project.sync()["deadlettered"] == 0
        return {r["id"]: r["v"] for r in project.iceberg().scan().to_arrow().to_pylist()}

    topic, change = kafka.new_topic(), table.change
    follow(project, kafka, topic, {"lake": True}, include_metadata=True)
    snapshot = [change("r", n, v="a") for n in range(4)]
    delete = change("d", 2, before={"id": 2, "v": UNAVAILABLE})
    assert mirrored(change("t"), *snapshot, change("u", 1, v='"b"'), delete) == {
        0: "a",
        1: '"b"',
        3: "a",
    }
    assert mirrored(table.tombstone(3), change("c", 2, v="c")) == {0: "a", 1: '"b"', 2: "c"}
    assert mirrored(change("t"), change("c", 5, v="d"), change("t"), change("c", 6, v="e")) == {
        6: "e"
    }
    assert mirrored(change("t")) == {}


def test_changes_that_are_not_merged_form_a_log(project, kafka, table):
    topic, change = kafka.new_topic(), table.change
    delete = change("d", 1, before={"id": 1, "v": "a"})
    kafka.send(topic, [change("c", 1, v="a"), delete, table.tombstone(1), change("t")])
    follow(project, kafka, topic, {"write_policy": "append"})
    project.sync()
    assert project.query(
        "select _skippr_mutation_kind, id, v from p.t order by _skippr_order_token"
    ) == [["insert", 1, "a"], ["delete", 1, "a"], ["delete", 1, None], ["truncate", None, None]]


def test_a_key_from_the_config_follows_updates_of_it(project, mock, table):
    topic, change = mock.new_topic(), table.change
    moved = change("u", 1, before={"id": 1, "v": "a"}, v="b")
    delete = change("d", 2, before={"id": 2, "v": "c"})
    mock.send(topic, [change("c", 1, v="a"), moved, change("c", 2, v="c"), delete])
    mock.send(topic, [table.tombstone(2)])
    follow(project, mock, topic, {"primary_key": "v"})
    assert project.sync()["deadlettered"] == 0
    assert project.query("select id, v from p.t") == [[1, "b"]]


def test_a_key_from_the_config_is_not_read_from_made_up_values(project, mock):
    topic, change = mock.new_topic(), texts().change
    delete = change("d", 2, before={"id": 2, "v": ""})
    mock.send(topic, [change("c", 1, v=""), change("c", 2, v="b"), delete])
    follow(project, mock, topic, {"primary_key": "v"})
    stops(project, "may not have the row's old values", "--full-refresh --force")
    assert mirror(project) == {1: "", 2: "b"}
    follow(project, mock, topic)
    project.run("sync", "--full-refresh", "--force")
    assert mirror(project) == {1: ""}


def test_a_key_from_the_config_is_read_from_deletes_that_are_said_to_be_whole(project, mock):
    topic, change = mock.new_topic(), texts().change
    delete = change("d", 2, before={"id": 2, "v": "b"})
    mock.send(topic, [change("c", 1, v="a"), change("c", 2, v="b"), delete])
    follow(project, mock, topic, {"primary_key": "v"}, replica_identity_full=True)
    project.sync()
    assert mirror(project) == {1: "a"}
    mock.send(topic, [change("u", 1, v="c")])
    stops(project, "does not have the row's old values")


def test_a_new_message_key_stops_the_run(project, mock):
    topic = mock.new_topic()
    follow(project, mock, topic)
    mock.send(topic, [Table().change("c", 1, v="a")])
    project.sync()
    mock.send(topic, [({"id": 1, "v": "b"}, Table().change("c", 1, v="b")[1])])
    assert "from (id) to (id, v)" in project.sync(status=1)["stderr"]


def test_only_a_broken_message_is_a_deadletter(project, kafka, table):
    topic, change = kafka.new_topic(2), table.change
    kafka.send(topic, [change("c", 1, v="a"), "{", (b"raw", None), change("c", 2, v="b")])
    follow(project, kafka, topic)
    project.sync()
    assert mirror(project) == {1: "a", 2: "b"}
    assert sorted(offset for _, offset in deadletters(project)) == [1, 2]


@pytest.mark.parametrize(
    ("message", "phrase"),
    [
        (b"\0\0\0\0\7\2", "schema registry"),
        ({"op": "c", "after": '{"_id": 1}', "source": {"connector": "mongodb"}}, "MongoDB"),
        ({"id": 1, "op": "u", "__deleted": "false"}, "ExtractNewRecordState"),
        (texts().change("u", 1, v=1)[1], "cannot hold"),
        (texts().change("u", 1, undeclared=1)[1], "a field that its schema does not"),
    ],
)
def test_a_message_that_cannot_be_applied_stops_its_table(project, mock, message, phrase):
    topic, change = mock.new_topic(), texts().change
    mock.send(topic, [change("c", 1, v="a"), message, change("c", 2, v="b")])
    follow(project, mock, topic)
    stops(project, "offset 1", phrase, "skip_unusable_messages")
    assert (mirror(project), project.deadletters()) == ({1: "a"}, [])
    follow(project, mock, topic, skip_unusable_messages=True)
    assert project.sync()["deadlettered"] == 1
    assert mirror(project) == {1: "a", 2: "b"}


def test_a_value_that_its_column_cannot_hold_stops_its_table_alone(project, mock):
    one, two, change = mock.new_topic(), mock.new_topic(), texts().change
    mock.send(one, [change("c", 1, v="1"), change("u", 1, v="x")])
    mock.send(two, [change("c", 2, v="2")])
    follow(project, mock, [one, two], {"columns": {"v": "long"}}, namespace=None)
    stops(project, f"kafka://{one}/0:1")
    assert project.query(f"select v from p.kafka_{two}") == [[2]]
    assert not project.deadletters()
    follow(project, mock, [one, two], namespace=None)
    project.run("sync", "--full-refresh")
    assert project.query(f"select v from p.kafka_{one}") == [["x"]]


def test_a_value_that_was_not_logged_comes_from_the_old_row(project, mock, table):
    topic, change = mock.new_topic(), table.change
    follow(project, mock, topic, {"lake": True})
    mock.send(topic, [change("c", n, v=str(n)) for n in range(4)])
    project.sync()
    mock.send(topic, [change("u", 0, before={"id": 0, "v": "whole"}, v=UNAVAILABLE)])
    mock.send(topic, [change("u", 1, v=UNAVAILABLE)])
    # A change of key whose headers were lost.
    mock.send(topic, [change("d", 2), table.tombstone(2), change("c", 12, v=UNAVAILABLE)])
    mock.send(topic, [change("d", 3), table.tombstone(3)], headers={"__debezium.newkey": "{}"})
    project.sync()
    assert mirror(project) == {0: "whole", 1: "1", 12: "2", 3: "3"}
    mock.send(topic, [change("c", 13, v=UNAVAILABLE)], headers={"__debezium.oldkey": "{}"})
    project.sync()
    assert mirror(project) == {0: "whole", 1: "1", 12: "2", 13: "3"}


def test_a_value_that_no_row_has_stops_the_table(project, mock):
    topic, change = mock.new_topic(), texts().change
    mock.send(topic, [change("c", 1, v="a")])
    follow(project, mock, topic)
    project.sync()
    mock.send(topic, [change("u", 2, v=UNAVAILABLE)])
    stops(project, "no row to take that from", "drop_fields")
    follow(project, mock, topic, {"transform": {"drop_fields": ["v"]}})
    project.sync()
    follow(project, mock, topic)
    mock.send(topic, [change("r", 2, v="b")])
    project.sync()
    assert mirror(project) == {1: "a", 2: "b"}


def scatter(cluster, topic, table, chance, count, partitions):
    """Sends random changes, each to any partition, and returns the rows that they leave."""
    left, sent = {}, [[] for _ in range(partitions)]
    for step in range(count):
        number, messages = chance.randrange(40), chance.choice(sent)
        if step == count // 2:
            messages.append(table.change("t"))
            left.clear()
        elif number in left and chance.random() < 0.4:
            messages += [table.change("d", number), table.tombstone(number)]
            del left[number]
        else:
            left[number] = f"{step:0999}"
            messages.append(table.change("u", number, v=left[number]))
    for partition, messages in enumerate(sent):
        cluster.send(topic, messages, partition=partition)
    return left


def test_partitions_are_read_in_the_order_of_the_source(project, kafka, table):
    topic, chance = kafka.new_topic(4), random.Random(5)
    follow(project, kafka, topic)
    for _ in range(2):
        left = scatter(kafka, topic, table, chance, 3000, partitions=3)
        project.sync()
        assert mirror(project) == left


def test_partitions_that_must_wait_are_paused_and_lose_nothing(project, mock):
    partitions = 14
    topic, change = mock.new_topic(partitions), texts().change
    for partition in reversed(range(partitions)):
        updates = [change("u", partition + n, v=f"{partition:0100000}") for n in range(45)]
        mock.send(topic, updates, partition=partition)
    follow(project, mock, topic)
    assert project.sync()["read"] == 45 * partitions
    kept = project.query("select v::int from p.t order by id")
    assert kept == [[max(0, n - 44)] for n in range(44 + partitions)]


def test_a_change_that_comes_late_does_not_undo_later_ones(project, kafka):
    def mirrored(partition, *messages):
        kafka.send(topic, messages, partition=partition)
        project.sync()
        return mirror(project)

    topic, change = kafka.new_topic(2), texts().change
    follow(project, kafka, topic)
    assert mirrored(0, change("c", 1, v="a")) == {1: "a"}
    late = [change("u", 1, v="b"), change("c", 2, v="b"), change("c", 3, v="b")]
    assert mirrored(1, change("u", 1, v="c"), change("d", 2), "{") == {1: "c"}
    assert mirrored(0, *late) == {1: "c", 3: "b"}
    late = change("t")
    assert mirrored(1, change("c", 4, v="d")) == {1: "c", 3: "b", 4: "d"}
    assert mirrored(0, late) == {4: "d"}
    late = change("c", 5, v="e")
    assert mirrored(1, change("t"), change("c", 6, v="f")) == {6: "f"}
    assert mirrored(0, late) == {6: "f"}
    assert len(project.deadletters()) == 1


NEW_KEY = {"__debezium.newkey": "{}"}


class Partitions:
    """A mirror of a table with two large columns, whose changes can come out of order."""

    def __init__(self, project, cluster):
        self.project, self.cluster, self.topic = project, cluster, cluster.new_topic(3)
        self.table = Table([field("v", "string"), field("w", "string")])
        follow(project, cluster, self.topic, {"lake": True})

    def change(self, op, number=None, v=UNAVAILABLE, w=UNAVAILABLE):
        return [(self.table.change(op, number, v=v, w=w), None)]

    def move(self, old, new):
        return [
            (self.table.change("d", old), NEW_KEY),
            (self.table.tombstone(old), NEW_KEY),
            (self.change("c", new)[0][0], {"__debezium.oldkey": json.dumps({"id": old})}),
        ]

    def send(self, partition, changes):
        for message, headers in changes:
            self.cluster.send(self.topic, [message], partition, headers)

    def sync(self, partition, changes):
        self.send(partition, changes)
        self.project.sync()
        return {row[0]: row[1] + row[2] for row in self.project.query("select id, v, w from p.t")}

    def expire(self):
        """Has retention remove the start of partition 2, after it was read."""
        for _ in range(2):
            self.sync(2, [c for _ in range(4) for c in self.change("u", 99, "x" * 900_000, "")])
        self.sync(2, self.change("d", 99))


@pytest.fixture
def parts(project, mock):
    parts = Partitions(project, mock)
    parts.sync(0, parts.change("c", 1, "a", "b") + parts.change("c", 2, "c", "d"))
    return parts


@pytest.mark.parametrize("reuses_key", [False, True])
def test_a_late_change_to_a_row_that_has_gone_needs_no_values(parts, reuses_key):
    parts.expire()
    late = parts.change("u", 1) + parts.change("u", 2, v="e")
    later = parts.change("u", 1) + parts.change("d", 1) + parts.change("u", 2)
    reused = {1: "xy"} if reuses_key else {}
    parts.sync(1, later + (parts.change("c", 1, "x", "y") if reuses_key else []))
    assert parts.sync(0, late) == {2: "ed", **reused}


def test_a_late_change_before_a_truncate_needs_no_values(parts):
    late = parts.change("u", 1)
    parts.sync(1, parts.change("t") + parts.change("c", 3, "x", "y"))
    assert parts.sync(0, late) == {3: "xy"}


@pytest.mark.parametrize(
    ("number", "values", "expected"),
    [
        (2, {"v": "e"}, {2: "ed", 5: "ab"}),
        (1, {}, {2: "cd", 5: "ab"}),
        (1, {"v": "e", "w": "f"}, {2: "cd", 5: "ef"}),
    ],
)
def test_a_row_that_has_moved_takes_nothing_from_its_keys_next_row(parts, number, values, expected):
    parts.expire()
    late = parts.change("u", number, **values)
    parts.sync(1, parts.move(1, 5) + parts.change("c", 1, "x", "y"))
    assert parts.sync(0, late) == {1: "xy", **expected}


def test_a_row_that_waits_for_its_new_key_outlasts_a_late_change(parts):
    late, move = parts.change("u", 1, v="e"), parts.move(1, 5)
    parts.sync(1, move[:2])
    parts.sync(0, late)
    assert parts.sync(1, move[2:]) == {2: "cd", 5: "eb"}


def test_values_that_only_the_topic_still_has_are_read_from_it(parts):
    late = parts.change("u", 1, v="e")
    parts.sync(1, parts.move(1, 5) + parts.change("c", 1, "x", "y"))
    assert parts.sync(0, late) == {1: "xy", 2: "cd", 5: "eb"}


def test_a_late_insert_takes_nothing_from_its_old_keys_next_row(parts):
    move = parts.move(1, 5)
    parts.sync(1, move[:2] + parts.change("c", 1, "x", "y"))
    assert parts.sync(0, move[2:]) == {1: "xy", 2: "cd", 5: "ab"}


def test_an_obstacle_among_repeats_stops_the_table(project, mock, parts):
    parts.expire()
    late = parts.change("u", 1, v="e")
    before = parts.sync(1, parts.move(1, 5) + parts.change("c", 1, "x", "y"))
    parts.send(0, late)
    stops(project, "partition 1, offset 2", "leaves out v, w", "new snapshot", "skip_unusable")
    assert mirror(project) == {number: values[0] for number, values in before.items()}
    follow(project, mock, parts.topic, {"lake": True}, skip_unusable_messages=True)
    assert parts.sync(1, parts.change("r", 5, "e", "b")) == {1: "xy", 2: "cd", 5: "eb"}


def test_a_running_sync_does_not_rebuild_from_a_topic_that_has_lost_its_start(project, mock, parts):
    late = parts.change("u", 1, v="e")
    with Service(project) as sync:
        for number in range(10, 18):
            parts.send(2, parts.change("c", number, "z", "x" * 900_000))
            sync.until(lambda number=number: number in mirror(project))
        parts.send(1, parts.move(1, 5) + parts.change("c", 1, "x", "y"))
        sync.until(lambda: mirror(project).get(1) == "x")
        before = mirror(project)
        parts.send(0, late)
        eventually(lambda: "no longer has the row" in sync.stderr)
        assert "retention has removed messages" in sync.stderr
    assert mirror(project) == before


def test_a_running_sync_keeps_the_order_of_the_source(project, kafka):
    topic, table, chance = kafka.new_topic(3), texts(), random.Random(6)
    follow(project, kafka, topic)
    with Service(project) as sync:
        for _ in range(3):
            left = scatter(kafka, topic, table, chance, 200, partitions=3)
            sync.until(lambda left=left: mirror(project) == left)
        sync.stop()
    project.sync()
    assert mirror(project) == left


def test_a_topic_whose_snapshot_has_expired_is_no_mirror(project, mock):
    topic, change = mock.new_topic(), texts().change
    mock.send(topic, [change("r", 1, v="a"), *[change("u", 2, v="x" * 900_000)] * 7])
    follow(project, mock, topic)
    stops(project, "would lack the rows", "new snapshot", "skip_lost_messages")
    mock.send(topic, [change("r", 1, v="a"), change("r", 2, v="b")])
    follow(project, mock, topic, skip_lost_messages=True)
    project.sync()
    follow(project, mock, topic)
    mock.send(topic, [change("c", 3, v="c")])
    project.sync()
    assert mirror(project) == {1: "a", 2: "b", 3: "c"}


def test_a_full_refresh_needs_force_only_once_a_rows_messages_have_expired(project, mock):
    topic, change = mock.new_topic(), texts().change
    mock.send(topic, [change("r", 1, v="a"), change("r", 2, v="b"), change("r", 9), change("d", 9)])
    follow(project, mock, topic)
    project.sync()
    project.run("sync", "--full-refresh")
    mock.send(topic, [change("u", 2, v="x" * 900_000)] * 7)
    mock.send(topic, [change("c", n, v="c") for n in (2, 3, 4)])
    assert "1 row that the source cannot" in project.run("sync", "--full-refresh", status=1).stderr
    assert mirror(project) == {1: "a", 2: "b"}
    project.run("sync", "--full-refresh", "--force")
    assert mirror(project) == {2: "c", 3: "c", 4: "c"}
    project.sync()


def send_until_compacted(broker, topic, message, past):
    """Only a later message closes a segment, which compaction waits for."""

    def is_compacted():
        broker.send(topic, [message])
        return broker.oldest_offset(topic) > past

    eventually(is_compacted)


@pytest.mark.java
def test_it_stops_where_compaction_may_have_removed_a_large_value(project, broker):
    table, topic = texts(), "thinned"
    broker.create(topic, 1, EAGER_COMPACTION)
    broker.send(topic, [table.change("c", 1, v="a")])
    follow(project, broker, topic)
    project.sync()
    broker.send(topic, [table.change("u", 1, v="b")])
    send_until_compacted(broker, topic, table.change("u", 1, v=UNAVAILABLE), past=1)
    stops(project, "leaves out v, and compaction", "new snapshot", "skip_unusable_messages")
    broker.send(topic, [table.change("r", 1, v="b")])
    follow(project, broker, topic, skip_unusable_messages=True)
    project.sync()
    assert mirror(project) == {1: "b"}


@pytest.mark.java
def test_it_stops_where_compaction_may_have_removed_a_delete(project, broker):
    table, topic = texts(), "compacted"
    broker.create(topic, 1, {**EAGER_COMPACTION, "delete.retention.ms": 500})
    broker.send(topic, [table.change("c", n, v="a") for n in (1, 2)])
    follow(project, broker, topic)
    project.sync()
    broker.send(topic, [table.change("d", 1), table.tombstone(1)])
    send_until_compacted(broker, topic, table.change("u", 2, v="b"), past=3)
    stops(project, "compaction may have removed deletes", "--full-refresh --force")
    project.run("sync", "--full-refresh", "--force")
    assert mirror(project) == {2: "b"}


def test_a_refused_message_keeps_no_dropped_field(project, mock):
    topic, change = mock.new_topic(), Table([field("v", "int32")]).change
    messages = [change("c", 1, v=1), change("c", 2, v="secret"), '{"v":"secret"']
    mock.send(topic, messages)
    follow(project, mock, topic, {"transform": {"drop_fields": ["v"]}}, skip_unusable_messages=True)
    stderr = project.sync()["stderr"]
    cleaned, withheld = project.deadletters()
    assert "secret" not in stderr + str([cleaned, withheld])
    assert json.loads(cleaned["record"])["payload"]["after"] == {"id": 2}
    assert withheld["record"] == ""


def test_the_key_of_a_mirror_can_be_neither_dropped_nor_misspelt(project, mock):
    topic = mock.new_topic()
    mock.send(topic, [Table().change("c", 1, v="a")])
    for settings, phrase in (
        ({"transform": {"drop_fields": ["id"]}}, "this drops id"),
        ({"cdc": {"business_key_columns": ["id", "vv"]}}, "Did you mean 'v'?"),
    ):
        follow(project, mock, topic, settings)
        assert phrase in project.sync(status=1)["stderr"]
    follow(project, mock, topic)
    project.sync()
    assert project.query("select id, v from p.t") == [[1, "a"]]


def test_replay_takes_no_refused_envelope_for_a_row(project, mock):
    topic, change = mock.new_topic(), Table().change
    unknown = {"id": 3, "v": "c", "op": "?"}
    mock.send(topic, [change("c", 1, v="a"), unknown])
    follow(project, mock, topic, {"write_policy": "append"}, skip_unusable_messages=True)
    assert project.sync()["deadlettered"] == 1
    assert project.session().replay()["total_rows"] == 0


def test_logical_types(project, kafka):
    def timed(name, kind, logical):
        return field(name, kind, f"io.debezium.time.{logical}")

    moment = datetime(2018, 6, 20, 15, 13, 16, 945104)
    variable = field("free", "struct", "io.debezium.data.VariableScaleDecimal")
    columns = [
        (decimal_field("price", 10, 2), unscaled(-5), Decimal("-0.05")),
        (decimal_field("numeric", 10, 2), 12.5, Decimal("12.50")),
        (decimal_field("wide", 50, 2), unscaled(10**45 + 1), f"{10**43}.01"),
        (variable, {"scale": 3, "value": unscaled(1200)}, "1.200"),
        (timed("day", "int32", "Date"), -1, date(1969, 12, 31)),
        (timed("clock", "int32", "Time"), 1500, time(0, 0, 1, 500000)),
        (timed("ms", "int64", "Timestamp"), 1529507596945, moment.replace(microsecond=945000)),
        (timed("us", "int64", "MicroTimestamp"), 1529507596945104, moment),
        (timed("ns", "int64", "NanoTimestamp"), 1529507596945104000, moment),
        (
            timed("zoned", "string", "ZonedTimestamp"),
            "2018-06-20T17:13:16.945104+02:00",
            moment.replace(tzinfo=timezone.utc),
        ),
        (field("blob", "bytes"), "AP8=", b"\0\xff"),
        (field("real", "double"), "-Infinity", float("-inf")),
        (field("flag", "boolean"), True, True),
        (field("text", "string"), "2031-03-04", "2031-03-04"),
        (field("tags", "map"), {"a": "b"}, '{"a":"b"}'),
        (field("point", "struct", fields=[field("x", "double")]), {"x": 1}, {"x": 1.0}),
        (field("sums", "array", items=decimal_field("", 5, 1)), [unscaled(10), None], [1, None]),
        (field("ints", "array", items=field("", "int32")), [], []),
    ]
    unfit = {
        "day": (2932897, "10000-01-01"),
        "us": (9223372036825200000, "infinity"),
        "ns": (-9223372036832400000, "-infinity"),
        "clock": (-1, "-00:00:00.001"),
        "zoned": ("infinity", "infinity"),
    }
    unlogged = {
        "blob": base64.b64encode(UNAVAILABLE.encode()).decode(),
        "tags": {UNAVAILABLE: UNAVAILABLE},
        "ints": list(UNAVAILABLE.encode()),
        "sums": [unscaled(10 * byte) for byte in UNAVAILABLE.encode()],
    }
    wrong = [{"price": unscaled(10**10)}, {"price": "not base64"}]
    topic, table = kafka.new_topic(), Table([column[0] for column in columns])
    full = {schema["field"]: sent for schema, sent, _ in columns}
    kafka.send(topic, [table.change("c", 1, **full), table.change("c", 2)])
    kafka.send(topic, [table.change("c", 3, **{name: sent for name, (sent, _) in unfit.items()})])
    kafka.send(topic, [table.change("u", 1, **row) for row in (full | unlogged, *wrong)])
    configure(project, kafka, topic, debezium_format=True, skip_unusable_messages=True)
    assert project.sync()["deadlettered"] == len(wrong)
    expected = {schema["field"]: value for schema, _, value in columns}
    first, second, third = rows(project, "select * from p.t order by id")
    assert {name: first[name] for name in expected} == expected
    assert all(second[name] is third[name] is None for name in expected)
    assert all(third[f"{name}_string"] == text for name, (_, text) in unfit.items())
