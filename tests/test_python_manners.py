"""How a Session behaves in someone else's process."""

import json
import logging
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import skippr
from project import Project, numbered

ENDLESS = "FROM range(1_000_000_000_000_000)"


def start_python(project, statement):
    """Prints a line, from a second thread, once `statement` is busy. Exits 7 on Ctrl-C."""
    script = f"""
import signal, sys, threading, time, pyarrow, skippr
signal.signal(signal.SIGINT, signal.default_int_handler)
s = skippr.Session(skippr.Config.discover().get_pipeline("p"))
def announce():
    while time.process_time() < began + 0.5: time.sleep(0.01)
    print(flush=True)
began = time.process_time()
threading.Thread(target=announce, daemon=True).start()
try:
    {statement}
except KeyboardInterrupt:
    sys.exit(7 if s.query("SELECT 1 AS one").to_pylist() == [{{"one": 1}}] else 1)
"""
    command = [sys.executable, "-c", script]
    return subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE)


def interrupt(process):
    try:
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 7
    finally:
        process.kill()
        process.communicate()


def read_bucket(project, bucket, **settings):
    project.configure(**settings)
    config = json.loads(project.config_file.read_text())
    config["data_sources"]["s"] = {"S3": {"s3_bucket": bucket.name, "namespace": "t"}}
    project.config_file.write_text(json.dumps(config))


@pytest.mark.parametrize(
    "statement",
    [
        f"s.query('SELECT sum(hash(range)) {ENDLESS}')",
        f"s.reader('SELECT range {ENDLESS} WHERE range < 9e5 OR hash(range) = 1').read_all()",
    ],
)
def test_ctrl_c_stops_a_query_and_other_threads_run_meanwhile(project, statement):
    python = start_python(project, statement)
    assert python.stdout.readline()
    interrupt(python)


def test_ctrl_c_stops_a_sync_and_loses_nothing(project, bucket, proxy):
    read_bucket(project, bucket, lake=True, buffer_threshold_bytes=1, skippr={"threads": 1})
    bucket.put("0.json", numbered(1))
    project.sync()
    bucket.put_in_bulk({f"{n:03}.json": numbered(n + 1, n) for n in range(1, 41)})
    reached = threading.Event()

    def hang_on_the_last(request):
        if request.path.endswith("/040.json"):
            reached.set()
            proxy.closing.wait()

    proxy.intercept = hang_on_the_last
    python = start_python(project, "s.sync(once=True)")
    assert reached.wait(60)
    interrupt(python)
    proxy.intercept = lambda request: None
    read_bucket(project, bucket, lake=True)
    assert project.session().sync(once=True)["total_rows"] > 0
    assert project.query("SELECT n FROM p.t ORDER BY n") == [[n] for n in range(41)]


def test_two_sessions_sync_at_once_without_the_gil(tmp_path, bucket, proxy):
    bucket.put("a.json", numbered(1000))
    # The proxy is Python in this process, and answers neither sync until both have asked.
    both = threading.Barrier(2, timeout=60)

    def wait_for_both(request):
        if "list-type" in request.path:
            both.wait()

    proxy.intercept = wait_for_both
    projects = [Project(tmp_path / name) for name in "ab"]
    for project in projects:
        read_bucket(project, bucket, lake=True)
    sessions = [project.session() for project in projects]
    with ThreadPoolExecutor(2) as pool:
        counts = list(pool.map(lambda session: session.sync(once=True), sessions))
    assert [each["delivered"] for each in counts] == [1000, 1000]
    assert [session.df().num_rows for session in sessions] == [1000, 1000]


def test_messages_go_to_logging_and_nowhere_else(project, caplog, capfd):
    project.configure(lake=True, max_deadletters=1)
    project.write("100%s.json", numbered(20) + "{broken\n")
    with caplog.at_level(logging.INFO, logger="skippr"):
        project.session().sync(once=True)
    assert ("skippr", logging.INFO, "t: delivered 20 rows") in caplog.record_tuples
    assert any(r.levelname == "WARNING" and "100%s.json" in r.message for r in caplog.records)
    assert capfd.readouterr() == ("", "")


def test_reader_streams_an_endless_result(project):
    reader = project.session().reader(f"SELECT range AS n {ENDLESS}")
    rows = 0
    while rows < 1_000_000:
        batch = reader.read_next_batch()
        assert batch["n"][0].as_py() == rows
        rows += batch.num_rows


def test_reader_gives_what_query_gives(project):
    project.write("a.json", numbered(50_000))
    session = project.session()
    session.sync(once=True)
    for sql in ("FROM p.t ORDER BY n", "FROM p.t WHERE n < 0"):
        assert session.reader(sql).read_all() == session.query(sql)


def test_an_error_in_mid_stream_is_never_taken_for_the_end(project):
    sql = "SELECT if(range < 2e6, range, error('bad row')) FROM range(3_000_000)"
    session = project.session()
    reader = session.reader(sql)
    assert reader.read_next_batch().num_rows > 0
    with pytest.raises(skippr.Error, match="bad row"):
        reader.read_all()
    with pytest.raises(skippr.Error, match="already failed"):
        reader.read_all()
    with pytest.raises(skippr.Error, match="bad row"):
        session.query(sql)
    assert "bad row" in project.run("query", "-s", sql, "--format", "csv", status=1).stderr


def test_python_may_exit_while_a_daemon_thread_is_in_the_engine(project):
    script = f"""
import threading, time, skippr
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
slow = SlowToGo()
s = skippr.Session(skippr.Config.discover().get_pipeline("p"))
threading.Thread(target=s.query, args=["SELECT sum(hash(range)) {ENDLESS}"], daemon=True).start()
began = time.process_time()
while time.process_time() < began + 0.5: time.sleep(0.01)
"""
    subprocess.run([sys.executable, "-c", script], cwd=project.root, check=True, timeout=60)
