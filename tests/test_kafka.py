"""The Kafka source, on librdkafka's mock cluster and, with `-m java`, on a real broker."""

import base64
import json
import os
import random
import re
import shutil
import threading
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pytest

import skippr
from kafka_cluster import PASSWORD, USER, run_broker, run_mock
from service import Service

UNAVAILABLE = "__debezium_unavailable_value"


@pytest.fixture(scope="module")
def mock():
    with run_mock() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with run_broker(tmp_path_factory.mktemp("kafka")) as cluster:
        yield cluster


@pytest.fixture(params=["mock", pytest.param("broker", marks=pytest.mark.java)])
def kafka(request):
    return request.getfixturevalue(request.param)


def configure(project, cluster, topic, pipeline=None, **options):
    """Messages go to `p.t`, unless `namespace` is None."""
    project.configure(**{"deadletters": True, **(pipeline or {})})
    config = json.loads(project.config_file.read_text())
    block = {"brokers": cluster.brokers, "topic": topic, "namespace": "t", **options}
    config["data_sources"]["s"] = {"Kafka": {k: v for k, v in block.items() if v is not None}}
    project.config_file.write_text(json.dumps(config, indent=1))


def counting(stop, start=0):
    return [{"n": n} for n in range(start, stop)]


def rows(project, sql):
    try:
        return project.session().query(sql).to_pylist()
    except skippr.ConfigError:  # There is no such table yet.
        return []


def numbers(project, table="t"):
    return [row["n"] for row in rows(project, f"select n from p.{table} order by n")]


def deadletters(project):
    return {(d["source_uri"], d["offset_pos"]): d for d in project.deadletters()}


def test_each_topic_has_a_table_and_each_run_reads_what_is_new(project, kafka):
    one, two = kafka.new_topic(3), kafka.new_topic()
    configure(project, kafka, [one, two], namespace=None, group_id=one)
    assert project.sync()["read"] == 0
    kafka.send(one, counting(5))
    kafka.send(one, counting(8, 5), partition=2)
    kafka.send(two, counting(2))
    assert project.sync()["read"] == 10
    kafka.send(one, counting(9, 8), partition=1)
    assert project.sync()["read"] == 1
    assert numbers(project, f"kafka_{one}") == list(range(9))
    assert numbers(project, f"kafka_{two}") == [0, 1]
    assert kafka.committed(one, one, 2) == 3
    project.run("sync", "--full-refresh")
    assert numbers(project, f"kafka_{one}") == list(range(9))
    kafka.send(one, counting(10, 9))
    assert project.session().sync(full_refresh=True, namespaces=[f"kafka_{two}"])["read"] == 3
    assert numbers(project, f"kafka_{one}") == list(range(10))
    assert numbers(project, f"kafka_{two}") == [0, 1]


def test_discover_and_doctor_consume_nothing(project, kafka):
    topic = kafka.new_topic(2)
    kafka.send(topic, [{"n": n, "day": "2031-03-04"} for n in range(3)])
    configure(project, kafka, topic, group_id=topic)
    project.run("discover")
    (table,) = json.loads(project.run("metadata", "show").stdout)["namespaces"]
    assert [field["name"] for field in table["fields"]] == ["n", "day"]
    assert "2 partitions and up to 3 messages" in project.run("doctor", "--output", "json").stdout
    assert kafka.committed(topic, topic) is None
    assert project.sync()["read"] == 3


def test_latest_applies_to_the_first_run_only(project, kafka):
    topic = kafka.new_topic()
    kafka.send(topic, counting(3))
    configure(project, kafka, topic, auto_offset_reset="latest")
    assert project.sync()["read"] == 0
    kafka.send(topic, counting(5, 3))
    project.sync()
    assert numbers(project) == [3, 4]


def test_a_broken_message_is_one_deadletter_and_spares_its_neighbours(project, kafka):
    broken = ['{"n":', "}", '{"n":1}{"n":2}', '{"n":1}\n{"n":2}', '{"n":1,"s":"a\nb"}', "[1]"]
    broken += [
        "",
        '{"a":' * 70 + "1" + "}" * 70,
        b"\0\0\0\0\1",
        b'{"s":"\xff"}',
        '{"n":"x"}',
        '{\n"n":"x"\n}',
        '{"n":"x"}',
    ]
    good = ['{\r\n  "n": %d\n}\n', ' {"n":%d,"x":NaN}', '{"n":%d}']
    topic = kafka.new_topic(2)
    pairs = [(message, good[n % 3] % n) for n, message in enumerate(broken)]
    kafka.send(topic, [message for pair in pairs for message in pair], partition=1)
    configure(project, kafka, topic, {"columns": {"n": "long"}})
    assert project.sync()["read"] == 2 * len(broken)
    assert numbers(project) == list(range(len(broken)))
    dead = deadletters(project)
    assert set(dead) == {(f"kafka://{topic}/1", 2 * n) for n in range(len(broken))}
    assert len({row["id"] for row in dead.values()}) == len(broken)
    assert dead[f"kafka://{topic}/1", 6]["record"] == broken[3]


def test_a_tombstone_is_filtered_and_a_message_past_a_limit_stops_nothing(project, kafka):
    topic, wide = kafka.new_topic(), dict.fromkeys("abc", 1)
    kafka.send(topic, [wide, ("k", None), {"n": 0}, ("k", None), {"n": "x" * 99}, {"n": 1}])
    configure(project, kafka, topic, {"max_columns": 2, "max_record_bytes": 99})
    run = project.sync()
    assert (run["read"], run["filtered"]) == (6, 2)
    assert rows(project, "from p.t order by n") == counting(2)
    dead = {offset: row["failure_code"] for (_, offset), row in deadletters(project).items()}
    assert dead == {0: "limit_exceeded", 4: "limit_exceeded"}


def test_limits_give_one_result_however_messages_fall_into_chunks(project, mock):
    chance, tables, loaded = random.Random(3), {}, []
    messages = []
    for n in range(12_000):  # Past the sample, with tables and keys that keep coming.
        table, key = (chance.randrange(1 + n // step) for step in (1800, 1500))
        messages.append({"t": f"t{table}", "n": n, f"k{key}": "x" * 40})
        columns = tables.get(table, set()) | messages[-1].keys()
        if len(columns) <= 9 and len(tables.keys() | {table}) <= 6:
            tables[table] = columns
            loaded.append(n)
    topic = mock.new_topic()
    mock.send(topic, messages)
    limits = {"max_columns": 9, "max_namespaces": 6, "transform": {"namespace_fields": "t"}}
    for threads, fetch_bytes in [(1, 10**6), (4, 1)]:
        tuning = {"max.partition.fetch.bytes": str(fetch_bytes)}
        settings = {**limits, "skippr": {"threads": threads}, "data_dir": f"state-{threads}"}
        configure(project, mock, topic, settings, properties=tuning)
        assert project.sync()["deadlettered"] == len(messages) - len(loaded) > 100
        assert sorted(project.session().df()["n"].to_pylist()) == loaded
        shutil.rmtree(project.root / "dead")


def test_status_shows_the_lag(project, kafka):
    def lag():
        (pipeline,) = json.loads(project.run("status", "--output", "json").stdout)["pipelines"]
        return pipeline["lag"], pipeline["lag_unit"]

    topic = kafka.new_topic(2)
    kafka.send(topic, counting(3))
    configure(project, kafka, topic, {"min_free_bytes": 10**18})
    with Service(project) as sync:
        sync.until(lambda: lag() == (3, "messages"))
        kafka.send(topic, counting(7, 3), partition=1)
        sync.until(lambda: lag() == (7, "messages"))
    configure(project, kafka, topic)
    with Service(project) as sync:
        sync.until(lambda: lag() == (0, "messages"))
        sync.stop()
    assert numbers(project) == list(range(7))


def test_metadata(project, kafka):
    topic = kafka.new_topic(2)
    kafka.send(topic, ["{ }", (b"k\xff", {"n": 1})], partition=1, headers={"trace": "abc"})
    configure(project, kafka, topic, include_metadata=True)
    project.sync()
    first, second = rows(project, "select * from p.t order by _kafka_offset")
    assert (first["n"], first["_kafka_key"]) == (None, None)
    assert second.pop("_kafka_timestamp") <= datetime.now(timezone.utc)
    assert second == {
        "n": 1,
        "_kafka_topic": topic,
        "_kafka_partition": 1,
        "_kafka_offset": 1,
        "_kafka_key": "k\\xff",
        "_kafka_headers": [{"name": "trace", "value": "abc"}],
    }


def test_every_message_is_there_once_after_kills(project, kafka):
    topic, chance, done, sent = kafka.new_topic(3), random.Random(7), threading.Event(), []
    configure(project, kafka, topic, {"lake": True, "buffer_threshold_seconds": 1})

    def produce():
        while not done.wait(0.02):
            batch = counting(len(sent) + 20, len(sent))
            kafka.send(topic, batch, partition=len(sent) % 3)
            sent.extend(batch)

    producer = threading.Thread(target=produce)
    producer.start()
    try:
        for _ in range(int(os.environ.get("TEST_KAFKA_KILLS", "8"))):
            # The kill falls anywhere from the start, or from some commit, on.
            commits = chance.choice([0, 1, 1, 5, 40])
            with Service(project, "--log", "info") as sync:
                sync.until(lambda n=commits: len(re.findall(r"commit \d+", sync.stderr)) >= n)
                done.wait(chance.uniform(0, 0.2))
        project.sync()  # It ends although messages keep coming.
    finally:
        done.set()
        producer.join()
    project.sync()
    landed = project.iceberg().scan().to_arrow()["n"].to_pylist()
    assert sorted(landed) == list(range(len(sent)))
    assert len(project.iceberg().snapshots()) > 2


def test_it_stops_where_retention_has_removed_unread_messages(project, kafka):
    topic = kafka.new_topic()
    configure(project, kafka, topic)
    kafka.send(topic, counting(2))
    project.sync()
    kafka.send(topic, counting(4, 2))
    kafka.expire(topic)
    assert "retention has removed offsets 2 to " in project.sync(status=1)["stderr"]
    assert "skip_lost_messages" in project.run("sync", status=1).stderr
    configure(project, kafka, topic, skip_lost_messages=True)
    skipped = project.sync()
    assert skipped["read"] > 0
    assert "retention has removed" in skipped["stderr"]
    configure(project, kafka, topic)
    assert project.sync()["read"] == 0


def test_it_stops_at_another_topic_of_the_same_name(project, mock):
    topic = mock.new_topic()
    mock.send(topic, counting(2))
    configure(project, mock, topic)
    project.sync()
    with run_mock() as other:
        other.create(topic, 1)
        other.send(topic, counting(7, 2))
        configure(project, other, topic)
        assert "has been recreated" in project.sync(status=1)["stderr"]
        configure(project, other, topic, skip_lost_messages=True)
        project.sync()
    assert numbers(project) == list(range(7))


def test_an_outage_fails_one_run_and_delays_a_continuous_one(project):
    with run_mock() as cluster:
        topic = cluster.new_topic()
        cluster.send(topic, counting(1))
        configure(project, cluster, topic, idle_timeout_seconds=2)
        with cluster.down():
            assert "no answer came from Kafka in 2 seconds" in project.sync(status=1)["stderr"]
        with Service(project) as sync:
            sync.until(lambda: numbers(project) == [0])
            with cluster.down():
                known = len(sync.events("sync_error"))
                sync.until(lambda: len(sync.events("sync_error")) > known)
            cluster.send(topic, counting(2, 1))
            sync.until(lambda: numbers(project) == [0, 1])
            sync.stop()


def test_a_missing_topic_is_named_and_not_created(project, kafka):
    configure(project, kafka, "absent")
    for _ in range(2):
        assert "cannot read the topic absent" in project.sync(status=1)["stderr"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topic": "^orders.*"}, "Patterns are not supported"),
        ({"topic": "a.b,a_b", "namespace": None}, "would both go to kafka_a_b"),
        ({"sasl_username": "u"}, "does not use SASL"),
        ({"properties": {"isolation.level": "read_uncommitted"}}, "sets isolation.level itself"),
        ({"properties": {"no.such": PASSWORD}}, "has no property no.such"),
        ({"properties": {"fetch.min.bytes": PASSWORD}}, "not take this value for fetch.min.bytes"),
    ],
)
def test_bad_options(project, mock, options, message):
    configure(project, mock, **{"topic": "t", **options})
    stderr = project.sync(status=1)["stderr"]
    assert message in stderr
    assert PASSWORD not in stderr


def test_librdkafkas_log_has_no_secret(project, mock):
    properties = {"debug": "conf", "ssl.key.password": PASSWORD, "client.id": f"c-{PASSWORD}"}
    configure(project, mock, mock.new_topic(), properties=properties)
    stderr = project.run("sync", "--once", "--log", "debug").stderr
    assert "c-***" in stderr
    assert PASSWORD not in stderr


def field(name, kind, logical=None, **more):
    return {"type": kind, "field": name, **({"name": logical} if logical else {}), **more}


def decimal_field(name, precision, scale):
    parameters = {"scale": str(scale), "connect.decimal.precision": str(precision)}
    return field(name, "bytes", "org.apache.kafka.connect.data.Decimal", parameters=parameters)


def unscaled(number):
    return base64.b64encode(number.to_bytes(24, "big", signed=True)).decode()


class Table:
    """Makes Debezium's messages for a table whose key is `id`, with schemas if it has `fields`."""

    def __init__(self, fields=None):
        self.fields = fields

    def wrap(self, payload, fields):
        schema = {"type": "struct", "fields": fields}
        return {"schema": schema, "payload": payload} if self.fields else payload

    def key(self, number):
        return self.wrap({"id": number}, [field("id", "int32")])

    def change(self, op, number=None, before=None, **row):
        columns = [field("id", "int32"), *(self.fields or [])]
        fields = [field(name, "struct", fields=columns) for name in ("before", "after")]
        after = {"id": number, **row} if op in "rcu" else None
        payload = {"before": before, "after": after, "source": {"lsn": 1}, "op": op}
        key = None if number is None else self.key(number)
        return key, self.wrap(payload, [*fields, field("op", "string")])

    def tombstone(self, number):
        return self.key(number), None


@pytest.fixture(params=["schemas", "bare"])
def table(request):
    return Table([field("v", "string")] if request.param == "schemas" else None)


def test_changes_are_merged_by_the_message_key(project, kafka, table):
    def mirrored(*messages):
        kafka.send(topic, messages)
        assert project.sync()["deadlettered"] == 0
        return {r["id"]: r["v"] for r in project.iceberg().scan().to_arrow().to_pylist()}

    topic, change = kafka.new_topic(), table.change
    configure(project, kafka, topic, {"lake": True}, debezium_format=True, include_metadata=True)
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
    configure(project, kafka, topic, {"write_policy": "append"}, debezium_format=True)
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
    configure(project, mock, topic, {"primary_key": "v"}, debezium_format=True)
    assert project.sync()["deadlettered"] == 0
    assert project.query("select id, v from p.t") == [[1, "b"]]


def test_a_new_message_key_stops_the_run(project, mock):
    topic = mock.new_topic()
    configure(project, mock, topic, debezium_format=True)
    mock.send(topic, [Table().change("c", 1, v="a")])
    project.sync()
    mock.send(topic, [({"id": 1, "v": "b"}, Table().change("c", 1, v="b")[1])])
    assert "from (id) to (id, v)" in project.sync(status=1)["stderr"]


def test_changes_that_cannot_be_applied_are_deadletters(project, kafka, table):
    topic, change = kafka.new_topic(2), table.change
    filled = change("u", 1, before={"id": 1, "v": "long"}, v=UNAVAILABLE)
    refused = [change("u", 1, v=UNAVAILABLE), change("t"), {"n": 1}, "{", (b"raw", None)]
    kafka.send(topic, [change("c", 1, v="a"), filled, *refused, change("c", 2, v="b")])
    configure(project, kafka, topic, debezium_format=True)
    project.sync()
    assert project.query("select id, v from p.t order by id") == [[1, "long"], [2, "b"]]
    dead = {offset: row["error"] for (_, offset), row in deadletters(project).items()}
    assert sorted(dead) == [2, 3, 4, 5, 6]
    assert "REPLICA IDENTITY FULL" in dead[2]
    assert "several partitions" in dead[3]


def test_a_refused_message_keeps_no_dropped_field(project, mock):
    topic, change = mock.new_topic(), Table([field("v", "int32")]).change
    messages = [change("c", 1, v=1), change("c", 2, v="secret"), '{"v":"secret"']
    mock.send(topic, messages)
    configure(project, mock, topic, {"transform": {"drop_fields": ["v"]}}, debezium_format=True)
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
        configure(project, mock, topic, settings, debezium_format=True)
        assert phrase in project.sync(status=1)["stderr"]
    configure(project, mock, topic, debezium_format=True)
    project.sync()
    assert project.query("select id, v from p.t") == [[1, "a"]]


def test_replay_takes_no_refused_envelope_for_a_row(project, mock):
    topic, change = mock.new_topic(), Table().change
    unknown = {"id": 3, "v": "c", "op": "?"}
    mock.send(topic, [change("c", 1, v="a"), change("u", 1, v=UNAVAILABLE), unknown])
    configure(project, mock, topic, {"write_policy": "append"}, debezium_format=True)
    assert project.sync()["deadlettered"] == 2
    assert project.session().replay()["total_rows"] == 0


def test_a_deadletter_among_typed_rows_names_its_offset(project, mock):
    topic, change = mock.new_topic(), Table([field("v", "string")]).change
    mock.send(topic, [change("c", 1, v="1"), "{", "{", change("c", 2, v="x"), change("c", 3)])
    configure(project, mock, topic, {"columns": {"v": "long"}}, debezium_format=True)
    project.sync()
    assert deadletters(project)[f"kafka://{topic}/0", 3]["failure_code"] == "type_mismatch"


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
    wrong = [
        {"price": unscaled(10**10)},
        {"price": "not base64"},
        {"us": 9223372036825200000},
        {"ns": 9223372036825200000},
        {"clock": -1},
        {"zoned": "infinity"},
        {"undeclared": 1},
        {"blob": base64.b64encode(UNAVAILABLE.encode()).decode()},
        {"tags": {UNAVAILABLE: UNAVAILABLE}},
        {"ints": list(UNAVAILABLE.encode())},
        {"sums": [unscaled(10 * byte) for byte in UNAVAILABLE.encode()]},
    ]
    topic, table = kafka.new_topic(), Table([column[0] for column in columns])
    full = table.change("c", 1, **{schema["field"]: sent for schema, sent, _ in columns})
    kafka.send(topic, [full, table.change("c", 2), *(table.change("u", 1, **w) for w in wrong)])
    configure(project, kafka, topic, debezium_format=True)
    assert project.sync()["deadlettered"] == len(wrong)
    expected = {schema["field"]: value for schema, _, value in columns}
    first, second = rows(project, "select * from p.t order by id")
    assert {name: first[name] for name in expected} == expected
    assert all(second[name] is None for name in expected)


@pytest.mark.java
def test_only_committed_transactions_are_read(project, broker):
    topic = broker.new_topic()
    configure(project, broker, topic, {"columns": {"n": "long"}})
    with broker.producer(transactional=True) as producer:
        for messages, end in [
            ([0, 1], "commit"),
            ([2], "abort"),
            (["x"], "commit"),
            ([4], "abort"),
        ]:
            producer.transact("begin")
            producer.send(topic, [{"n": n} for n in messages])
            producer.transact(end)
        producer.transact("begin")
        producer.send(topic, [{"n": 5}])
        broker.send(topic, [{"n": 6}])
        project.sync()
        assert numbers(project) == [0, 1]
        assert set(deadletters(project)) == {(f"kafka://{topic}/0", 5)}
        producer.transact("commit")
    with Service(project) as sync:
        sync.until(lambda: numbers(project) == [0, 1, 5, 6])


@pytest.mark.java
def test_a_running_sync_finds_new_partitions_and_notices_a_new_topic(project, broker):
    topic = broker.new_topic()
    broker.send(topic, counting(1))
    configure(project, broker, topic)
    with Service(project) as sync:
        sync.until(lambda: numbers(project) == [0])
        broker.grow(topic, 2)
        with broker.producer() as producer:
            producer.send(topic, counting(3, 1), partition=1)
        sync.until(lambda: numbers(project) == [0, 1, 2])
        broker.delete(topic)
        broker.create(topic, 2)
        assert sync.process.wait(timeout=120) == 1
    assert "has been recreated" in sync.stderr


@pytest.mark.java
@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_tls_and_sasl(project, broker, monkeypatch, mechanism):
    def attempt(password, status, **options):
        monkeypatch.setenv("TEST_KAFKA_PASSWORD", password)
        login = {"sasl_username": USER, "sasl_password": "${TEST_KAFKA_PASSWORD}"}
        secure = {"brokers": broker.secure_brokers, "security_protocol": "SASL_SSL"}
        configure(project, broker, topic, sasl_mechanism=mechanism, **login, **secure, **options)
        done = project.run("sync", "--once", "--log", "debug", status=status)
        assert password not in done.stdout + done.stderr
        return done.stderr

    topic = broker.new_topic()
    broker.send(topic, counting(2))
    assert "certificate is not trusted" in attempt(PASSWORD, 1)
    trust = {"ssl.ca.location": str(broker.certificate), "debug": "security,conf"}
    assert "refused the login" in attempt("mistyped-password", 1, properties=trust)
    attempt(PASSWORD, 0, properties=trust)
    assert numbers(project) == [0, 1]
    monkeypatch.setenv("SSL_CERT_FILE", str(broker.certificate))
    attempt(PASSWORD, 0)
