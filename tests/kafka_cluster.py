"""Kafka on loopback: librdkafka's mock cluster or a real broker, and a client for both."""

import ctypes
import json
import shutil
import socket
import subprocess
import uuid
from contextlib import ExitStack, contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

from service import eventually

USER, PASSWORD = "reader", "hush-kafka-7"
PATIENCE_MS = 120_000
_PRODUCER, _CONSUMER = 0, 1

_library = ctypes.CDLL(Path(shutil.which("skipprd")).parents[1] / "lib/librdkafka-skippr.so")


class _Partition(ctypes.Structure):
    _fields_ = (("topic", c_char_p), ("partition", c_int32), ("offset", c_int64))


class _Message(ctypes.Structure):
    _fields_ = (("others", c_int64 * 7), ("offset", c_int64))


def _call(name, *arguments, returns=c_void_p):
    """Calls `rd_kafka_<name>`. A bare int is passed as a C int."""
    function = _library[f"rd_kafka_{name}"]
    function.restype = returns
    result = function(*(a.encode() if isinstance(a, str) else a for a in arguments))
    return c_void_p(result) if returns is c_void_p else result


def _check(name, *arguments):
    code = _call(name, *arguments, returns=c_int)
    assert code == 0, _call("err2str", code, returns=c_char_p)


@contextmanager
def _client(kind, properties):
    conf = _call("conf_new")
    for name, value in {"log_level": "0", **properties}.items():
        _check("conf_set", conf, name, value, None, c_size_t(0))
    client = _call("new", kind, conf, None, c_size_t(0))
    try:
        yield client
    finally:
        _call("destroy", client)


@contextmanager
def _one_partition(topic, partition):
    partitions = _call("topic_partition_list_new", 1)
    entry = _call(
        "topic_partition_list_add", partitions, topic, partition, returns=POINTER(_Partition)
    )
    yield partitions, entry.contents
    _call("topic_partition_list_destroy", partitions)


def _to_bytes(content):
    if content is None or isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


class Producer:
    def __init__(self, client):
        self.client = client

    def send(self, topic, messages, partition=0, headers=None):
        """Each message is a value or a (key, value) tuple: None, bytes, text or else JSON."""
        for message in messages:
            key, value = map(_to_bytes, message if isinstance(message, tuple) else (None, message))
            # The numbers are those of rd_kafka_vtype_t, and the flag makes it copy.
            parts = [1, topic, 3, partition, 7, 2]
            parts += [4, value, c_size_t(len(value or b"")), 5, key, c_size_t(len(key or b""))]
            for name, text in (headers or {}).items():
                parts += [9, name, text, c_size_t(len(text))]
            _check("producev", self.client, *parts, 0)
        _check("flush", self.client, PATIENCE_MS)

    def transact(self, step):
        """`step` is "begin", "commit" or "abort"."""
        assert not _call(f"{step}_transaction", self.client, PATIENCE_MS)


class Cluster(Producer):
    def __init__(self, client, brokers):
        super().__init__(client)
        self.brokers = brokers

    def new_topic(self, partitions=1):
        name = f"t{uuid.uuid4().hex[:8]}"
        self.create(name, partitions)
        return name

    def committed(self, group, topic, partition=0):
        properties = {"bootstrap.servers": self.brokers, "group.id": group}
        with _client(_CONSUMER, properties) as client, _one_partition(topic, partition) as asked:
            _check("committed", client, asked[0], PATIENCE_MS)
            return asked[1].offset if asked[1].offset >= 0 else None


class MockCluster(Cluster):
    def __init__(self, client):
        self.mock = _call("handle_mock_cluster", client)
        _check("mock_broker_add", self.mock, 0)  # It names this one as its controller.
        brokers = _call("mock_cluster_bootstraps", self.mock, returns=c_char_p)
        super().__init__(client, brokers.decode())

    def create(self, topic, partitions):
        _check("mock_topic_create", self.mock, topic, partitions, 1)

    def expire(self, topic):
        """Has retention remove all that partition 0 holds, and leaves some filler."""
        self.send(topic, [{"filler": "x" * 900_000}] * 7)  # It keeps 5 MiB.

    def elect(self, topic):
        """Starts a new leader epoch in partition 0."""
        _check("mock_partition_set_leader", self.mock, topic, 0, 1)

    def hide_topic_ids(self):
        """Lets one cluster pass for another. The numbers are of requests and their versions."""
        for request, newest in ((3, 9), (1, 12)):
            _check("mock_set_apiversion", self.mock, request, 0, newest)

    @contextmanager
    def down(self):
        for broker in (0, 1):
            _check("mock_broker_set_down", self.mock, broker)
        yield
        for broker in (0, 1):
            _check("mock_broker_set_up", self.mock, broker)


@contextmanager
def run_mock():
    with _client(_PRODUCER, {"test.mock.num.brokers": "1"}) as client:
        yield MockCluster(client)


class RealCluster(Cluster):
    """`secure_brokers` asks for TLS, by `certificate`, and for a login."""

    def __init__(self, client, brokers, secure_brokers, certificate):
        super().__init__(client, brokers)
        self.secure_brokers = secure_brokers
        self.certificate = certificate

    def _administer(self, request, item):
        queue = _call("queue_new", self.client)
        _call(request, self.client, byref(item), c_size_t(1), None, queue)
        event = _call("queue_poll", queue, PATIENCE_MS)
        _check("event_error", event)
        _call("event_destroy", event)
        _call("queue_destroy", queue)

    def _end_offset(self, topic, partition):
        """None while a new client finds no such partition."""
        low, high = c_int64(), c_int64()
        with _client(_CONSUMER, {"bootstrap.servers": self.brokers}) as client:
            asked = (client, topic, partition, byref(low), byref(high), 2000)
            return None if _call("query_watermark_offsets", *asked, returns=c_int) else high.value

    def oldest_offset(self, topic):
        """That of the first message which compaction has left in partition 0."""
        properties = {"bootstrap.servers": self.brokers, "group.id": "unused"}
        with _client(_CONSUMER, properties) as client, _one_partition(topic, 0) as asked:
            asked[1].offset = 0
            _check("assign", client, asked[0])
            message = _call("consumer_poll", client, PATIENCE_MS, returns=POINTER(_Message))
            offset = message.contents.offset
            _call("message_destroy", message)
            return offset

    def create(self, topic, partitions, config=None):
        description = _call("NewTopic_new", topic, partitions, 1, None, c_size_t(0))
        for name, value in (config or {}).items():
            _check("NewTopic_set_config", description, name, str(value))
        self._administer("CreateTopics", description)
        eventually(lambda: self._end_offset(topic, partitions - 1) == 0)

    def delete(self, topic):
        self._administer("DeleteTopics", _call("DeleteTopic_new", topic))

    def grow(self, topic, partitions):
        growth = _call("NewPartitions_new", topic, c_size_t(partitions), None, c_size_t(0))
        self._administer("CreatePartitions", growth)
        eventually(lambda: self._end_offset(topic, partitions - 1) == 0)

    def expire(self, topic):
        with _one_partition(topic, 0) as (partitions, entry):
            entry.offset = self._end_offset(topic, 0)
            self._administer("DeleteRecords", _call("DeleteRecords_new", partitions))
        self.send(topic, [{"filler": "x"}])

    @contextmanager
    def producer(self, transactional=False):
        """One that has nothing cached."""
        properties = {"bootstrap.servers": self.brokers}
        if transactional:
            properties |= {"transactional.id": uuid.uuid4().hex, "transaction.timeout.ms": "600000"}
        with _client(_PRODUCER, properties) as client:
            assert not (transactional and _call("init_transactions", client, PATIENCE_MS))
            yield Producer(client)


def _free_addresses(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


def _broker_properties(folder, plain, secure, controller):
    login = "org.apache.kafka.common.security"
    return f"""
        process.roles=broker,controller
        node.id=1
        log.dirs={folder}/log
        listeners=PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}
        listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
        controller.listener.names=CONTROLLER
        controller.quorum.voters=1@{controller}
        broker.session.timeout.ms=120000
        log.cleaner.backoff.ms=200
        offsets.topic.num.partitions=1
        offsets.topic.replication.factor=1
        transaction.state.log.num.partitions=1
        transaction.state.log.replication.factor=1
        transaction.state.log.min.isr=1
        ssl.keystore.type=PEM
        ssl.keystore.location={folder}/keystore.pem
        sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
        listener.name.sasl_ssl.plain.sasl.jaas.config=\
            {login}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";
        listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
            {login}.scram.ScramLoginModule required;
    """


def _is_listening(address):
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


@contextmanager
def run_broker(folder):
    def run(*command, cwd=folder):
        subprocess.run(command, cwd=cwd, check=True)

    resolve = ["mvn", "-q", "dependency:build-classpath", f"-Dmdep.outputFile={folder}/class-path"]
    run(*resolve, cwd=Path(__file__).parent / "java/kafka")
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g"]
    java += ["-cp", (folder / "class-path").read_text()]

    subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    run("openssl", "req", "-x509", "-nodes", *subject, "-keyout", "key.pem", "-out", "cert.pem")
    certificate = folder / "cert.pem"
    (folder / "keystore.pem").write_text((folder / "key.pem").read_text() + certificate.read_text())

    plain, secure, controller = _free_addresses(3)
    (folder / "config").write_text(_broker_properties(folder, plain, secure, controller))
    scram = f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"
    layout = ["format", "-t", "c2tpcHByLXRlc3Qta2Fma2", "-c", "config", "--add-scram", scram]
    run(*java, "kafka.tools.StorageTool", *layout)
    with subprocess.Popen([*java, "kafka.Kafka", "config"], cwd=folder) as process:
        try:
            eventually(lambda: process.poll() is not None or _is_listening(secure), seconds=300)
            assert process.poll() is None
            with _client(_PRODUCER, {"bootstrap.servers": plain}) as client:
                yield RealCluster(client, plain, secure, certificate)
        finally:
            process.kill()
