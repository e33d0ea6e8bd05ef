"""The Kafka source, on librdkafka's mock cluster and, with `-m java`, on a real broker."""

# ruff: noqa: F811 (the fixtures are imported)

import json
import os
import random
import re
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import datetime, timezone

import pytest

from kafka_cluster import PASSWORD, USER, run_mock
from kafka_project import broker, configure, deadletters, kafka, mock, rows, stops  # noqa: F401
from service import Service


def counting(stop, start=0):
    return [{"n": n} for n in range(start, stop)]


def numbers(project, table="t"):
    return [row["n"] for row in rows(project, f"select n from p.{table} order by n")]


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
        b"\xff\xfe",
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


def test_a_full_refresh_needs_force_only_once_messages_have_expired(project, kafka):
    topic = kafka.new_topic()
    configure(project, kafka, topic)
    kafka.send(topic, counting(2))
    project.sync()
    project.run("sync", "--full-refresh")
    kafka.expire(topic)
    kafka.send(topic, counting(9, 2))
    assert "2 rows that the source cannot" in project.run("sync", "--full-refresh", status=1).stderr
    assert numbers(project) == [0, 1]
    project.run("sync", "--full-refresh", "--force")
    assert [n for n in numbers(project) if n is not None] == list(range(2, 9))


@pytest.mark.parametrize(
    ("message", "name"),
    [
        (b"\0\0\0\0\7\2\6abc", "a schema registry's format"),
        (b"\x08\x96\x01\x12\x03abc", "a binary format"),
        ("<n>1</n>", "XML"),
        ([{"n": 1}], "an array of objects"),
    ],
)
def test_a_format_that_is_not_read_stops_its_topic_alone(project, mock, message, name):
    foreign, plain = mock.new_topic(), mock.new_topic()
    mock.send(foreign, [{"n": 0}, (None, message), {"n": 2}])
    mock.send(plain, counting(2))
    configure(project, mock, [foreign, plain], namespace=None)
    stops(project, f"{foreign}, partition 0, offset 1", name, "skip_unusable_messages")
    assert numbers(project, f"kafka_{foreign}") == [0]
    assert numbers(project, f"kafka_{plain}") == [0, 1]
    assert not project.deadletters()
    configure(project, mock, [foreign, plain], namespace=None, skip_unusable_messages=True)
    assert project.sync()["deadlettered"] == 1
    assert numbers(project, f"kafka_{foreign}") == [0, 2]


def test_a_running_sync_goes_on_without_a_topic_that_has_stopped(project, mock):
    foreign, plain = mock.new_topic(), mock.new_topic()
    mock.send(foreign, [b"\0\0\0\0\7\2"])
    configure(project, mock, [foreign, plain], namespace=None)
    with Service(project) as sync:
        sync.until(lambda: sync.events("sync_error"))
        mock.send(plain, counting(2))
        sync.until(lambda: numbers(project, f"kafka_{plain}") == [0, 1])


def test_it_stops_where_a_new_leader_has_written_over_what_was_read(project):
    with run_mock() as before, run_mock() as after:
        for cluster in (before, after):
            cluster.hide_topic_ids()
            cluster.create("t", 1)
            cluster.send("t", counting(2))
        before.send("t", counting(4, 2))
        configure(project, before, "t")
        project.sync()
        before.elect("t")
        before.send("t", counting(5, 4))
        project.sync()  # That election lost nothing.

        for _ in range(2):
            after.elect("t")
        after.send("t", counting(14, 10))
        configure(project, after, "t")
        stops(project, "written again before offset 5", "skip_lost_messages")
        configure(project, after, "t", skip_lost_messages=True)
        project.sync()
        configure(project, after, "t")
        assert project.sync()["read"] == 0
    assert numbers(project) == [0, 1, 2, 3, 4, 10, 11, 12, 13]


def test_it_goes_on_from_a_position_that_has_only_an_offset(project, mock):
    topic = mock.new_topic()
    mock.send(topic, counting(2))
    configure(project, mock, topic)
    project.sync()
    with closing(sqlite3.connect(project.state / "journal.db")) as journal, journal:
        stored = journal.execute("update positions set cursor = '2 ' where key like 'offset/%'")
        assert stored.rowcount == 1
    mock.send(topic, counting(3, 2))
    project.sync()
    assert numbers(project) == [0, 1, 2]


def test_a_password_crosses_in_clear_text_only_if_the_config_says_so(project, mock, monkeypatch):
    def refuses(host, **options):
        brokers = mock.brokers.replace("127.0.0.1", host)
        login = {"sasl_username": USER, "sasl_password": "${TEST_KAFKA_PASSWORD}"}
        options |= {"security_protocol": "sasl_plaintext", "idle_timeout_seconds": 1}
        configure(project, mock, "t", brokers=brokers, **login, **options)
        return "in clear text" in project.sync(status=1)["stderr"]  # The mock has no logins.

    monkeypatch.setenv("TEST_KAFKA_PASSWORD", PASSWORD)
    # Linux takes 0.0.0.0 for this machine, so it is the mock by an address that is not loopback.
    assert refuses("0.0.0.0")
    assert not refuses("0.0.0.0", allow_plaintext=True)
    assert not refuses("0.0.0.0", sasl_mechanism="SCRAM-SHA-256")
    assert not refuses("127.0.0.1")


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
