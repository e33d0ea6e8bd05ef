"""Messages that a real Debezium engine sent, held against the rows that PostgreSQL had.

tests/debezium_capture.py records both.
"""

# ruff: noqa: F811 (the fixtures are imported)

import json
import lzma
import math
import zlib
from datetime import date, datetime, time
from decimal import Decimal

import pytest

from debezium_capture import FIXTURE
from kafka_project import broker, configure, kafka, mock, rows, stops  # noqa: F401

CAPTURE = json.loads(lzma.decompress(FIXTURE.read_bytes()))


def messages_of(table, form="schemas"):
    found = [m for m in CAPTURE["messages"] if m["topic"].endswith(f".{table}")]
    return [message for message in found if message["form"] == form]


def send(cluster, topic, messages, partitions=1):
    for message in messages:
        partition = zlib.crc32((message["key"] or "").encode()) % partitions
        cluster.send(topic, [(message["key"], message["value"])], partition, message["headers"])


def in_postgres(table):
    found = [json.loads(row, parse_float=Decimal) for row in CAPTURE["rows"][table]]
    return sorted(found, key=lambda row: row["id"])


def is_same(ours, theirs):
    """Whether a value of ours is the one that PostgreSQL's to_json() spelt."""
    if ours is None or theirs is None:
        return ours is theirs
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if isinstance(ours, bytes):
        return f"\\x{ours.hex()}" == theirs
    if isinstance(ours, date | time):
        fraction = theirs + "00000" if theirs.endswith(".5") else theirs  # For Python 3.10
        return ours == type(ours).fromisoformat(fraction)
    if isinstance(ours, float):
        return theirs == "NaN" if math.isnan(ours) else ours == float(theirs)
    # We keep JSON, hstore and a numeric with no precision as text.
    return ours == theirs or json.loads(ours, parse_float=Decimal) == theirs


def check_mirror(project, table):
    mirrored, expected = rows(project, "from p.t order by id"), in_postgres(table)
    assert [row["id"] for row in mirrored] == [row["id"] for row in expected]
    for ours, theirs in zip(mirrored, expected, strict=True):
        for name, value in theirs.items():
            if (text := ours.get(f"{name}_string")) is not None:
                assert (ours[name], text) == (None, value)
            else:
                assert is_same(ours[name], value), (name, ours[name], value)


@pytest.mark.parametrize("partitions", [1, 3])
@pytest.mark.parametrize(
    "table", ["types", "large", "whole_vectors", "people", "emptied", "endless"]
)
def test_a_table_equals_its_source(project, kafka, table, partitions):
    topic = kafka.new_topic(partitions)
    send(kafka, topic, messages_of(table), partitions)
    configure(project, kafka, topic, {"lake": partitions > 1}, debezium_format=True)
    assert project.sync()["deadlettered"] == 0
    check_mirror(project, table)


def test_columns_have_the_types_of_the_source(project, mock):
    topic = mock.new_topic()
    send(mock, topic, messages_of("types"))
    configure(project, mock, topic, debezium_format=True)
    project.sync()
    (row,) = rows(project, "select price, day, clock, moment, blob from p.t where id = 1")
    assert list(map(type, row.values())) == [Decimal, date, time, datetime, bytes]


def test_large_values_are_kept_wherever_a_run_ends(project, mock):
    topic = mock.new_topic()
    configure(project, mock, topic, {"lake": True}, debezium_format=True)
    for message in messages_of("large"):
        send(mock, topic, [message])
        project.sync()
    check_mirror(project, "large")


def test_a_large_array_that_comes_as_null_stops_its_table(project, mock):
    topic = mock.new_topic()
    send(mock, topic, messages_of("vectors"))
    configure(project, mock, topic, debezium_format=True)
    stops(project, "reals is null", "REPLICA IDENTITY FULL")
    assert project.query("select len(reals) from p.t") == [[300]]


def test_changes_with_no_schemas_are_loaded_only_on_request(project, mock):
    types, large = mock.new_topic(), mock.new_topic()
    send(mock, types, messages_of("types", "bare"))
    send(mock, large, messages_of("large", "bare"))
    options = {"namespace": None, "debezium_format": True}
    configure(project, mock, [types, large], **options)
    stops(project, "has no schema", "allow_missing_schemas")
    configure(project, mock, [types, large], allow_missing_schemas=True, **options)
    project.sync()
    sent = project.query(f"select price, day, word, big from p.kafka_{types} where id = 3")
    assert sent == [["+y4=", -1, "naïve", 9007199254740993]]
    names = ["id", "n", "body", "words", "ints", "longs", "ids"]
    filled = project.query(f"select {', '.join(names)} from p.kafka_{large} order by id")
    assert filled == [[row[name] for name in names] for row in in_postgres("large")]


@pytest.mark.parametrize(
    ("form", "column", "partitions"),
    [
        ("schemas", "__dbz_source_identifier", 1),
        ("old router", "__dbz_physical_table_identifier", 3),
    ],
)
def test_shards_keep_their_own_rows(project, kafka, form, column, partitions):
    topic, messages = kafka.new_topic(partitions), messages_of("shards", form)
    configure(project, kafka, topic, debezium_format=True)
    for part in (messages[:-2], messages[-2:]):  # The last two truncate a shard and add to it.
        send(kafka, topic, part, partitions)
        project.sync()
    assert project.query(f"select {column}, id, n from p.t order by all") == [
        [f"shop.public.{shard}", row["id"], row["n"]]
        for shard in ("shard_a", "shard_b")
        for row in in_postgres(shard)
    ]


def test_a_truncated_shard_stops_the_table_once_messages_have_expired(project, mock):
    topic, messages = mock.new_topic(), messages_of("shards")
    configure(project, mock, topic, debezium_format=True)
    padded = {**messages[-4], "value": messages[-4]["value"] + " " * 900_000}
    for part in (messages[:-2], [padded] * 4, [padded] * 4):
        send(mock, topic, part)
        project.sync()
    send(mock, topic, messages[-2:])
    stops(project, "was truncated", "new snapshot", "--full-refresh --force")
    send(mock, topic, [messages[2]])
    project.run("sync", "--full-refresh", "--force")
    assert project.query("select id, n from p.t order by id") == [[1, 11], [3, 30]]


def test_a_delete_is_not_applied_by_values_that_debezium_made_up(project, mock):
    topic = mock.new_topic()
    send(mock, topic, messages_of("people"))
    configure(project, mock, topic, {"primary_key": ["team", "land"]}, debezium_format=True)
    stops(project, "may not have the row's old values")
    assert project.query("select id from p.t order by id") == [[1], [2], [3]]


def test_flattened_events_stop_their_topic(project, mock):
    topic, messages = mock.new_topic(), messages_of("people", "flattened")
    send(mock, topic, messages)
    configure(project, mock, topic, debezium_format=True)
    stops(project, "offset 0", "ExtractNewRecordState")
    assert not project.deadletters()
    configure(project, mock, topic)
    assert project.sync()["read"] == len(messages)
