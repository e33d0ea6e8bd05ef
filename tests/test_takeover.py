"""With shared state: a standby takes over, and the writer that it replaced does no harm."""

import json
import random
import signal
from base64 import b64decode

import pytest

import sinks
from kill_loop import Source, pause_at, traced_calls
from project import lines, numbered
from service import Service, eventually
from shared_state import has_rows, numbers


def test_a_standby_takes_over_from_a_dead_writer(project, state, other_host):
    state.configure(project, lake=True, terms={"lease_seconds": 3}, sync_frequency_seconds=0)
    project.write("a.json", numbered(2))
    with Service(project) as first:
        first.until(lambda: has_rows(project))
        with Service(other_host()) as standby:
            standby.until(lambda: "standing by" in standby.stderr)
            assert f"process {first.process.pid}" in other_host().sync(status=1)["stderr"]
            first.process.send_signal(signal.SIGSTOP)
            state.as_another_host()
            first.kill()
            project.write("b.json", numbered(4, 2))
            standby.until(lambda: numbers(project) == [0, 1, 2, 3])
            standby.stop()
    project.run("verify")


@pytest.mark.parametrize("arguments", [["--once"], []], ids=["once", "standby"])
def test_a_lease_from_a_clock_far_ahead_lapses_too(project, in_s3, arguments):
    in_s3.configure(project)
    claim = {"holder": "someone", "term_ms": 500, "expires_at_ms": 2**62}
    in_s3.put("lease", json.dumps(claim).encode())
    project.write("a.json", numbered(2))
    with Service(project, *arguments):
        eventually(lambda: has_rows(project))


def test_a_paused_continuous_writer_becomes_the_standby(project, state, other_host):
    state.configure(project, terms={"lease_seconds": 2}, sync_frequency_seconds=0)
    project.write("a.json", numbered(2))
    with Service(project) as paused:
        paused.until(lambda: has_rows(project))
        paused.process.send_signal(signal.SIGSTOP)
        project.write("b.json", numbered(4, 2))
        with Service(other_host()) as successor:
            successor.until(lambda: numbers(project) == [0, 1, 2, 3])
            paused.process.send_signal(signal.SIGCONT)
            paused.until(lambda: "standing by" in paused.stderr)
            successor.stop()
        project.write("c.json", numbered(6, 4))
        paused.until(lambda: numbers(project) == [0, 1, 2, 3, 4, 5])


def test_a_commit_that_arrives_after_a_takeover_is_refused(project, state, other_host):
    """The writer has confirmed its lease, and its request is held up on the way."""
    state.configure(project, lake=True)
    project.write("a.json", numbered(2))
    project.sync()
    project.write("b.json", numbered(4, 2))
    successor = other_host()

    def take_over_meanwhile(request):
        if state.writes(request) and len(state.segments()) == 2:
            state.proxy.intercept = lambda _: None
            state.put("lease", None)
            assert successor.sync()["total_rows"] == 2

    state.proxy.intercept = take_over_meanwhile
    assert "another process has taken over" in project.sync(status=1)["stderr"]
    assert numbers(project) == [0, 1, 2, 3]
    project.run("verify")


def overtake_after_journal_write(state, is_it, successor_works):
    """Holds back the reply to one write of the head, until another writer has come and gone."""

    def intercept(request):
        if state.writes(request) and is_it(json.loads(request.body)):
            state.proxy.intercept = lambda _: None
            answer = request.forward()
            state.put("lease", None)
            successor_works()
            request.forward = lambda: answer

    state.proxy.intercept = intercept


@pytest.mark.parametrize("kind", [sinks.Lake, sinks.Postgres, sinks.S3])
def test_a_replaced_writer_cannot_put_back_an_old_replacement(
    project, request, in_s3, other_host, kind
):
    sink = kind(project, request)
    sink.configure(skippr=in_s3.settings(lease_seconds=600), write_policy="replace_table")
    project.write("a.json", numbered(1))
    project.sync()
    project.write("a.json", numbered(2, 1))

    def replace_again():
        project.write("a.json", numbered(3, 2))
        other_host().sync()

    overtake_after_journal_write(in_s3, lambda _: len(in_s3.segments()) == 2, replace_again)
    assert "taken over" in project.sync(status=1)["stderr"]
    assert sink.rows() == [{"n": 2}]
    project.run("verify")


@pytest.mark.parametrize("kind", [sinks.Lake, sinks.Postgres])
def test_a_replaced_writer_cannot_repeat_its_alteration(project, request, in_s3, other_host, kind):
    sink = kind(project, request)
    sink.configure(skippr=in_s3.settings(lease_seconds=600))
    project.write("a.json", lines({"n": 0, "x": 1}))
    project.sync()

    def go_on():
        successor = other_host()
        successor.query("ALTER TABLE t RENAME COLUMN x TO y")
        project.write("b.json", lines({"n": 5, "x": 2, "z": 7}))
        successor.sync()

    overtake_after_journal_write(
        in_s3, lambda head: b'"before"' in b64decode(head["recent"]), go_on
    )
    failed = project.run("query", "--sql", "ALTER TABLE t ALTER COLUMN n TYPE string", status=1)
    assert "taken over" in failed.stderr
    rows = sorted(sink.rows(), key=lambda row: row["n"])
    assert rows == [{"n": "0", "y": 1, "z": None}, {"n": "5", "y": 2, "z": 7}]


@pytest.mark.parametrize("policy", ["append", "replace_table"])
def test_a_writer_paused_anywhere_does_no_harm(
    project, request, state, other_host, kill_switch, policy
):
    seed = request.config.option.kills_seed
    rng = random.Random(f"{seed} {state.table is None}")
    terms = {"lease_seconds": 1, "wal_grace_seconds": 0}
    state.configure(project, lake=True, max_deadletters=1000, terms=terms, write_policy=policy)
    source = Source(project, policy, rng)
    for _ in range(2):
        source.add()
        pause_at(project, kill_switch, call=0).communicate()
    calls = len(traced_calls(project))

    for _ in range(request.config.option.kills):
        source.add()
        with pause_at(project, kill_switch, rng.randint(1, calls)) as stale:
            try:
                source.add()
                other_host().sync()
            finally:
                stale.send_signal(signal.SIGCONT)
            stale.communicate()
        assert stale.returncode in (0, 1)
        assert numbers(project) == source.states[source.last]
    project.run("verify")
