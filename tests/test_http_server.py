"""The HttpServer source."""

import gzip
import itertools
import json
import random
import socket
import sqlite3
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import closing, contextmanager
from http.client import HTTPException

import pytest

import web
from project import lines, numbered
from web import Listener

GZIP = {"Content-Encoding": "gzip"}


def configure(project, source=None, **pipeline):
    web.configure(
        project, "HttpServer", {"listen_address": "127.0.0.1:0", **(source or {})}, **pipeline
    )


def numbers(project):
    return [n for (n,) in project.query("select n from p.http_server order by n")]


def keyed(sync, n, key=None):
    return sync.post(lines({"n": n}), {"Idempotency-Key": key or f"key-{n}"})


def is_replay(reply):
    assert reply.status == 200, reply
    return "Idempotent-Replayed" in reply.headers


@contextmanager
def journal_locked(project):
    """No commit can finish meanwhile."""
    with closing(sqlite3.connect(project.state / "journal.db", timeout=60)) as journal:
        journal.execute("begin immediate")
        yield


def test_each_form_of_body_can_be_queried_once_it_is_confirmed(project):
    configure(project, lake=True)
    bodies = [
        (json.dumps({"n": 0}, indent=2), {"Content-Type": "application/x-www-form-urlencoded"}, 1),
        (json.dumps([{"n": 1}, {"n": 2}], indent=2), {"Range": "bytes=900-"}, 2),
        ('{"n":3}\r\n{"n":4}', {"Content-Type": "multipart/form-data"}, 2),
        (gzip.compress(b'{"n":5}\n') + gzip.compress(b'{"n":6}\n'), GZIP, 2),
        (iter([b'\xef\xbb\xbf[{"n"', b":7}]"]), {}, 1),
        ("[]", {}, 0),
    ]
    with Listener(project) as sync:
        for body, headers, count in bodies:
            reply = sync.post(body, headers)
            assert (reply.status, json.loads(reply.body)) == (200, {"records": count})
        assert numbers(project) == list(range(8))
        sync.stop()
    assert project.iceberg("http_server").scan().to_arrow().num_rows == 8


def test_a_broken_request_stores_nothing_and_spoils_no_other(project):
    configure(project, {"max_body_bytes": 1000, "path": "/in"})
    good = b'{"n":-1}\n'
    broken = [
        (good + b'{"n":', {}, 400),
        (b'[{"n":-1},', {}, 400),
        (b'[{"n":-1},7]', {}, 400),
        (b'{"n":"\xff"}', {}, 400),
        (b"", {}, 400),
        (good, GZIP, 400),
        (gzip.compress(good)[:-4], GZIP, 400),
        (good, {"Idempotency-Key": ""}, 400),
        (good, {"Origin": "https://example.test"}, 403),
        (good * 200_000, {}, 413),
        (iter([good] * 200), {}, 413),
        (gzip.compress(good * 200), GZIP, 413),
        (good, {"Content-Encoding": "br"}, 415),
    ]
    with Listener(project) as sync, ThreadPoolExecutor(8) as pool:
        expected = []
        for n, (body, headers, status) in enumerate(broken):
            expected.append((pool.submit(sync.post, body, headers, path="/in"), status))
            expected.append((pool.submit(sync.post, lines({"n": n}), path="/in?a=b"), 200))
        assert [reply.result().status for reply, _ in expected] == [s for _, s in expected]
        assert expected[0][0].result().body.startswith("record 2: invalid JSON")
        assert sync.post(good, path="/").status == 404
        assert sync.post(None, path="/in", method="GET").status == 405
        with socket.create_connection(("127.0.0.1", sync.port)) as cut_short:
            cut_short.sendall(b"POST /in HTTP/1.1\r\nContent-Length: 99\r\n\r\n" + good)
            cut_short.shutdown(socket.SHUT_WR)
            assert b" 200 " not in cut_short.recv(1000)
        assert numbers(project) == list(range(len(broken)))


def test_a_record_that_does_not_fit_its_table_is_confirmed_as_a_deadletter(project):
    configure(project, deadletters=True, columns={"n": "long"})
    with Listener(project) as sync:
        assert [sync.post(lines({"n": n}, {"n": "x"})).status for n in (1, 2)] == [200, 200]
        sync.stop()
    assert numbers(project) == [1, 2]
    assert len({row["id"] for row in project.deadletters()}) == 2


@pytest.mark.parametrize("settings", [{}, {"max_deadletters": 100}])
def test_a_record_that_would_be_discarded_gets_no_200_and_leaves_no_trace(project, settings):
    configure(project, columns={"n": "long"}, **settings)
    key = {"Idempotency-Key": "k"}
    with Listener(project) as sync:
        assert sync.post(lines({"n": 1})).status == 200
        reply = sync.post(json.dumps([{"n": 2, "extra": 1}, {"n": "abc"}], indent=1), key)
        assert reply.status == 422
        assert reply.body.startswith("record 2: ")
        assert "not exactly a long" in reply.body
        assert not is_replay(sync.post(lines({"n": 2}, {"n": 3}), key))
        sync.stop()
    assert numbers(project) == [1, 2, 3]
    assert columns_by_table(project) == {"http_server": ["n"]}
    project.run("verify")


def test_the_other_requests_of_its_commit_are_stored_once(project):
    def send(n):
        """Each request comes twice, and every fifth has a bad record."""
        records = [{"n": n}, {"n": "bad"}] if n % 5 == 0 else [{"n": n}]
        return sync.post(lines(*records), {"Idempotency-Key": str(n)}).status

    configure(project, columns={"n": "long"})
    requests = [n // 2 for n in range(40)]
    with Listener(project) as sync, ThreadPoolExecutor(len(requests)) as pool:
        with journal_locked(project):
            sent = [pool.submit(send, n) for n in requests]
            wait(sent, timeout=0.5)  # Those that come meanwhile share a commit.
        assert [reply.result() for reply in sent] == [200 if n % 5 else 422 for n in requests]
    with Listener(project) as sync:
        assert [is_replay(keyed(sync, n, key=str(n))) for n in range(20)] == [
            n % 5 != 0 for n in range(20)
        ]
    assert numbers(project) == list(range(20))


def columns_by_table(project):
    tables = json.loads(project.run("metadata", "show").stdout)["namespaces"]
    return {table["namespace"]: [field["name"] for field in table["fields"]] for table in tables}


@pytest.mark.parametrize("records_a_request", [1, 3, 100])
def test_a_record_past_a_limit_is_a_deadletter_and_leaves_no_trace(project, records_a_request):
    wide = dict.fromkeys("uvwxyz", 1)
    records = [
        ({"t": "wide", **wide}, "the limit"),  # Either one, once a sample has made a and b.
        ({"t": "large", "s": "x" * 200}, "max_record_bytes"),
        ({"t": "a", "n": 1}, None),
        ({"t": "a", "n": 2, "o": wide}, "max_columns"),
        ({"t": "a", **{key: {} for key in wide}}, "max_columns"),
        ({"t": "a", "n": "x", **wide}, "not exactly a long"),
        ({"t": "b", "n": 3}, None),
        ({"t": "c", "n": 4}, "max_namespaces"),
        ({"t": "a", "n": 5, "k": 1, "l": 1}, None),
        ({"t": "a", "n": 6, "m": 1}, "max_columns"),
        ({"t": "a", "n": 7, "k": "sibling"}, "max_columns"),
        ({"t": "a", "n": 8}, None),
    ]
    rules = {"transform": {"namespace_fields": "t"}, "columns": {"n": "long"}, "deadletters": True}
    configure(project, max_columns=4, max_namespaces=2, max_record_bytes=200, **rules)
    with Listener(project) as sync:
        for start in range(0, len(records), records_a_request):
            body = lines(*(record for record, _ in records[start : start + records_a_request]))
            assert sync.post(body).status == 200
        sync.stop()
    with Listener(project) as sync:
        records += [({"t": "d", "n": 9}, "max_namespaces"), ({"t": "b", "n": 10}, None)]
        assert sync.post(lines(records[-2][0], records[-1][0])).status == 200
        sync.stop()

    assert columns_by_table(project) == {"a": ["t", "n", "k", "l"], "b": ["t", "n"]}
    loaded = project.query("select n from p.a union all select n from p.b order by n")
    assert loaded == [[1], [3], [5], [8], [10]]
    refused = [(record, reason) for record, reason in records if reason]
    for row, (record, reason) in zip(project.deadletters(), refused, strict=True):
        assert json.loads(row["record"]) == record
        assert reason in row["error"]
    configure(project, **rules)
    assert project.session().replay()["total_rows"] == len(refused) - 1


def test_a_refused_first_record_binds_no_contract_and_a_lower_limit_stops_only_growth(project):
    configure(project, max_columns=3, on_schema_change="fail", deadletters=True)
    with Listener(project) as sync:
        for record in (dict.fromkeys("wxyz", 1), {"n": 1, "a": 1, "b": 1}):
            assert sync.post(lines(record)).status == 200
    configure(project, max_columns=2, deadletters=True)
    with Listener(project) as sync:
        assert sync.post(lines({"n": 2, "b": 1}, {"n": 3, "c": 1})).status == 200
    assert numbers(project) == [1, 2]


@pytest.mark.parametrize("deadletters", [True, False])
def test_a_trickle_of_bad_records_leaves_few_files(project, deadletters):
    settings = {"lake": True, "deadletters": deadletters, "buffer_threshold_seconds": 0}
    configure(project, columns={"n": "long"}, **settings)
    with Listener(project) as sync:
        for n in range(20):
            assert sync.post(lines({"n": f"x{n}"})).status == (200 if deadletters else 422)
            assert sync.post(lines({"n": n})).status == 200
            sync.until(lambda n=n: sync.stderr.count("http_server: delivered") > n)
        sync.until(lambda: len(project.segments()) <= (5 if deadletters else 0))
    if deadletters:
        kept = project.query("select record from p._dl_p")
        assert sorted(kept) == sorted([json.dumps({"n": f"x{n}"})] for n in range(20))


def test_token_and_tls(project, monkeypatch):
    make_certificate = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(make_certificate.split(), cwd=project.root, check=True, capture_output=True)
    monkeypatch.setenv("TOKEN", "s3cret-token")
    source = {"auth_token": "${TOKEN}", "tls_cert": "cert.pem", "tls_key": "key.pem"}
    configure(project, source, metadata_columns=True)
    with Listener(project, ssl.create_default_context(cafile=project.root / "cert.pem")) as sync:
        assert sync.post('{"n":0}').headers["WWW-Authenticate"] == "Bearer"
        for wrong in ("Bearer", "Bearer s3cret", "Bearer s3cret-token2", "Basic s3cret-token"):
            assert sync.post('{"n":0}', {"Authorization": wrong}).status == 401
        assert sync.post('{"n":1}', {"Authorization": "bearer s3cret-token"}).status == 200
        sync.stop()
    assert numbers(project) == [1]
    assert not [f for f in project.root.rglob("*") if f.is_file() and b"s3cret" in f.read_bytes()]

    configure(project, {**source, "tls_key": "cert.pem"})
    assert "cannot read the certificate's key" in project.run("doctor", status=1).stdout


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"listen_address": "0.0.0.0:0"}, "needs a token"),
        ({"listen_address": "[::]:0"}, "needs a token"),
        ({"listen_address": "0.0.0.0:0", "auth_token": "${WORD}"}, "allow_plaintext"),
        ({"listen_address": "127.0.0.1.test:0"}, "not an IP address and a port"),
        ({"listen_address": "127.0.0.1:65536"}, "not an IP address and a port"),
        ({"auth_token": "${TOKEN}"}, "cannot be a bearer token"),
        ({"tls_cert": "cert.pem"}, "tls_key"),
        ({"path": "events"}, "not a plain path"),
    ],
)
def test_bad_settings_are_refused(project, monkeypatch, source, message):
    monkeypatch.setenv("TOKEN", "two words")
    monkeypatch.setenv("WORD", "word")
    configure(project, source)
    assert message in project.sync(status=1)["stderr"]  # --once binds nothing, whatever it is told.


def test_the_config_may_allow_clear_text_off_loopback(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "100%25")
    source = {"listen_address": "0.0.0.0:0", "auth_token": "${TOKEN}", "allow_plaintext": True}
    configure(project, source)
    project.sync()  # --once binds nothing.


def test_keys_and_tokens_are_compared_as_they_were_sent(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "t%41")
    configure(project, {"auth_token": "${TOKEN}"})
    keys = ["a%41", "aA", "aa", "a%u0041", "a%2541"]
    with Listener(project) as sync:
        assert sync.post('{"n":0}', {"Authorization": "Bearer tA"}).status == 401
        for is_repeat, key in itertools.product((False, True), keys):
            headers = {"Authorization": "Bearer t%41", "Idempotency-Key": key}
            assert is_replay(sync.post('{"n":1}', headers)) == is_repeat
    assert numbers(project) == [1] * len(keys)


def test_only_a_continuous_sync_takes_the_port_and_never_shares_it(project):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        configure(project, {"listen_address": address})
        assert "only during a sync without --once" in project.sync()["stderr"]
        assert "nothing to sample" in project.run("discover").stderr
        assert address in project.run("doctor").stdout
        assert f"cannot listen on {address}" in project.run("sync", status=1).stderr


def test_a_key_is_stored_once_among_concurrent_repeats_and_across_a_kill(project):
    configure(project)
    with Listener(project) as sync, ThreadPoolExecutor(16) as pool:
        replies = pool.map(lambda n: keyed(sync, n // 8), range(32))
        assert sum(not is_replay(reply) for reply in replies) == 4
    with Listener(project) as sync:
        assert is_replay(keyed(sync, 3))
        assert keyed(sync, 9, key="key-3").status == 422
    assert numbers(project) == [0, 1, 2, 3]


def test_keys_are_bounded_by_count_and_age(project):
    def stored():
        with closing(sqlite3.connect(project.state / "journal.db")) as journal:
            return journal.execute("select count(*) - 1 from positions").fetchone()[0]

    configure(project, {"idempotency_keys": 2})
    with Listener(project) as sync:
        assert not any(is_replay(keyed(sync, n)) for n in range(5))
    assert stored() == 2
    with Listener(project) as sync:
        assert [is_replay(keyed(sync, n)) for n in (4, 3, 2)] == [True, True, False]

    configure(project, {"idempotency_seconds": 1})
    time.sleep(1)
    with Listener(project) as sync:
        assert not is_replay(keyed(sync, 2))
    assert stored() == 1


def test_no_200_comes_before_the_commit_and_a_full_queue_gets_429(project):
    configure(project, {"max_queue_bytes": 1})
    with Listener(project) as sync, ThreadPoolExecutor(3) as pool:
        with journal_locked(project):
            # One can be in the commit and one in the queue.
            sent = [pool.submit(sync.post, lines({"n": n})) for n in range(3)]
            first = next(as_completed(sent)).result()
            assert (first.status, first.headers["Retry-After"]) == (429, "1")
            assert all(reply.result().status == 429 for reply in wait(sent, timeout=0.2).done)
        confirmed = [n for n, reply in enumerate(sent) if reply.result().status == 200]
        assert confirmed
        assert numbers(project) == confirmed


def test_a_full_disk_gets_503(project):
    configure(project, min_free_bytes=10**18)
    with Listener(project) as sync:
        reply = sync.post('{"n":1}')
        assert (reply.status, reply.headers["Retry-After"]) == (503, "5")
        sync.stop()
    assert [event["total_rows"] for event in sync.events("sync_complete")] == [0]


def test_a_request_whose_commit_fails_gets_503_and_leaves_its_key_unused(project):
    configure(project, on_schema_change="fail")
    changed = (lines({"n": 2, "more": 1}), {"Idempotency-Key": "k"})
    with Listener(project) as sync:
        assert sync.post('{"n":1}').status == 200
        assert sync.post(*changed).status == 503
        assert sync.process.wait(timeout=60) == 1
    configure(project)
    with Listener(project) as sync:
        assert not is_replay(sync.post(*changed))
    assert numbers(project) == [1, 2]


def send_until_cut_off(sync, requests, confirmed):
    """Request r has the records 2r and 2r + 1. Returns the one that was not confirmed."""
    with closing(sync.connect()) as connection:
        while True:
            r = next(requests)
            headers = {"Idempotency-Key": str(r)} if r % 2 else {}
            try:
                connection.request("POST", "/", numbered(2 * r + 2, 2 * r), headers)
                response = connection.getresponse()
                response.read()
            except (OSError, HTTPException):
                return r
            if response.status != 200:
                assert response.status == 503
                return r
            confirmed.append(r)


def test_every_request_that_got_a_200_is_there_once_after_kills(project):
    configure(project, lake=True, buffer_threshold_seconds=1)
    rng, requests, confirmed, doubtful = random.Random(7), itertools.count(), [], []
    for round_ in range(5):
        with ThreadPoolExecutor(6) as pool, Listener(project) as sync:
            senders = [pool.submit(send_until_cut_off, sync, requests, confirmed) for _ in range(6)]
            enough = len(confirmed) + rng.randrange(1, 200)
            sync.until(lambda enough=enough: len(confirmed) >= enough)
            if round_ == 2:
                sync.stop()
        doubtful += [sender.result() for sender in senders]
    with Listener(project) as sync:
        for r in filter(lambda r: r % 2, doubtful):
            assert sync.post(numbered(2 * r + 2, 2 * r), {"Idempotency-Key": str(r)}).status == 200
            confirmed.append(r)
        sync.stop()

    found = sorted(project.iceberg("http_server").scan().to_arrow()["n"].to_pylist())
    stored = {n // 2 for n in found}
    assert found == sorted(n for r in stored for n in (2 * r, 2 * r + 1))
    assert set(confirmed) <= stored <= {*confirmed, *doubtful}


def test_the_hint_for_a_number_that_does_not_fit_needs_no_refresh(project):
    configure(project)
    with Listener(project) as sync:
        assert sync.post(lines({"n": 9007199254740993})).status == 200
        assert sync.post(lines({"n": 0.5})).status == 503
        sync.until(lambda: "Convert the column" in sync.stderr)
        hint = " ".join(sync.stderr.split())
    assert "--full-refresh" not in hint
    project.run("query", "--sql", hint.split("Convert the column: ")[1].split(". To make")[0])
    with Listener(project) as sync:
        assert sync.post(lines({"n": 0.5})).status == 200
        sync.stop()
    assert project.query("select (n * 2)::bigint from p.http_server order by n") == [
        [1],
        [2 * 9007199254740993],
    ]
