import json
import os
import signal
import subprocess
import sys

import pytest

from project import numbered
from sinks import attach

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
SYNC_IN_PYTHON = """
import sys, skippr
print("before")
counts = skippr.Session(skippr.Config.load("skippr.yml").get_pipeline("p")).sync(once=True)
print(counts["delivered"], counts["pending"], file=sys.stderr)
"""


@pytest.fixture
def printing(project):
    attach(project, "data_sink", {"Stdout": {}})
    return project


@pytest.mark.parametrize("mode", ["progress", "text", "json"])
def test_only_rows_go_to_stdout_and_only_once(printing, mode):
    printing.configure(max_deadletters=1)
    attach(printing, "data_sink", {"Stdout": {}})
    printing.write("a.jsonl", numbered(30) + "not json\n")
    done = printing.run("sync", "--once", "--output", mode, "--log", "debug")
    assert done.stdout == numbered(30)
    assert "discarded" in done.stderr
    events = [json.loads(line)["event"] for line in done.stderr.splitlines() if line[0] == "{"]
    assert events[-1:] == (["sync_complete"] if mode == "json" else [])
    assert printing.run("sync", "--once").stdout == ""
    assert printing.segments() == []


@pytest.mark.parametrize("rows", [3, 50_000], ids=["within the pipe's buffer", "beyond it"])
def test_a_closed_pipe_ends_the_run_quietly_and_the_rows_wait(printing, rows):
    printing.write("a.jsonl", numbered(rows))
    with printing.start("sync", "--once", **PIPES) as run:
        assert os.read(run.stdout.fileno(), 8) == b'{"n":0}\n'
        run.stdout.close()
        assert run.stderr.read() == b""
    assert run.returncode == 0
    assert printing.run("sync", "--once").stdout == numbered(rows)
    assert printing.segments() == []


def test_a_reader_may_wait_for_the_exit_before_it_reads(printing):
    printing.write("a.jsonl", numbered(3))
    with printing.start("sync", "--once", **PIPES, text=True) as run:
        assert run.wait(timeout=60) == 0
        assert run.stdout.read() == numbered(3)


def test_ctrl_c_ends_a_run_whose_reader_has_stalled(printing):
    printing.write("a.jsonl", numbered(50_000))
    with printing.start("sync", "--once", **PIPES) as run:
        os.read(run.stdout.fileno(), 1)
        run.send_signal(signal.SIGINT)
        assert run.wait(timeout=60) == 130
    assert len(printing.segments()) == 1


def test_a_wal_that_was_kept_for_want_of_a_sink_stays(project, monkeypatch):
    project.write("a.jsonl", numbered(2))
    project.sync()
    project.write("b.jsonl", numbered(3, 2))
    with monkeypatch.context() as patch:
        patch.setenv("DATA_OUTPUT_PLUGIN_NAME", "Stdout")
        assert project.run("sync", "--once").stdout == numbered(3)
        project.write("c.jsonl", numbered(4, 3))
        assert project.run("sync", "--once").stdout == numbered(4, 3)
    assert project.query("SELECT n FROM p ORDER BY n") == [[0], [1], [2], [3]]

    project.configure(lake=True)
    assert project.sync()["delivered"] == 4


def test_rows_from_a_run_without_the_sink_stay_too(printing):
    printing.write("a.jsonl", numbered(1))
    printing.run("sync", "--once")
    printing.configure()
    printing.write("b.jsonl", numbered(2, 1))
    printing.sync()
    attach(printing, "data_sink", {"Stdout": {}})
    assert printing.run("sync", "--once").stdout == numbered(2, 1)
    assert len(printing.segments()) == 1


def test_from_python(printing):
    def python(script, stdout):
        buffered = {k: v for k, v in os.environ.items() if k != "PYTHONUNBUFFERED"}
        command = [sys.executable, "-c", script]
        options = {"stderr": subprocess.PIPE, "text": True, "env": buffered}
        return subprocess.run(command, cwd=printing.root, stdout=stdout, check=True, **options)

    printing.write("a.jsonl", numbered(3))
    reader, writer = os.pipe()
    os.close(reader)
    assert python(SYNC_IN_PYTHON.replace('print("before")', ""), writer).stderr == "0 3\n"
    os.close(writer)
    done = python(SYNC_IN_PYTHON, subprocess.PIPE)
    assert (done.stdout, done.stderr) == ("before\n" + numbered(3), "3 0\n")
