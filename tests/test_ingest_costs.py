"""Loading stays within memory_limit, and delivers as it goes, whatever shape the input has."""

import gzip
import re
from pathlib import Path

import pytest

import web
from postgres_mirror import TABLE
from project import lines, numbered
from service import Service
from web import Listener

MIB = 1 << 20
#: What the manual allows beside memory_limit.
OVERHEAD = 200 * MIB
DEFAULT_LIMIT = 256 * MIB
THREADS = {"threads": 2}


def peak_memory(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def await_commits(service, rows):
    def committed():
        counts = re.findall(r"commit \d+: ([\d,]+) row", service.stderr)
        return sum(int(count.replace(",", "")) for count in counts)

    service.until(lambda: committed() >= rows)


def test_a_sparse_request_has_the_bound_that_files_have(project):
    web.configure(project, "HttpServer", {"listen_address": "127.0.0.1:0"}, skippr=THREADS)
    with Listener(project) as sync:
        assert sync.post(lines(*({f"c{n % 9000}": n} for n in range(30_000)))).status == 200
        assert peak_memory(sync) < DEFAULT_LIMIT + OVERHEAD


@pytest.mark.parametrize(
    ("name", "head", "good", "bad"),
    [("a.json", "", '{"a":1}\n', "x\n"), ("a.csv", "a,b\n", "1,2\n", ",,1\n")],
    ids=["json", "csv"],
)
def test_deadletters_count_towards_the_limit(project, name, head, good, bad):
    project.configure(deadletters=True, skippr=THREADS)
    project.write(name, head + good * 999 + bad * 1_500_000 + good)
    with Service(project, "--log", "info") as sync:
        await_commits(sync, 1000)
        assert peak_memory(sync) < DEFAULT_LIMIT + OVERHEAD
    last = 1_500_999 + head.count("\n")
    found = project.query("select count(distinct id), max(offset_pos) from p._dl_p")
    assert found == [[1_500_000, last]]


@pytest.mark.parametrize("body", ["text", "repeat('x', 96000)"], ids=["noise", "repeats"])
def test_unchanged_values_are_looked_up_within_the_limit(mirror, body):
    mirror.sql(TABLE)
    mirror.sql(f"""
        WITH noise AS (SELECT string_agg(md5(n::text), '') AS text FROM generate_series(1, 3000) n)
        INSERT INTO t SELECT n, n, n || ':' || {body} FROM noise, generate_series(1, 3000) n""")
    mirror.configure(skippr=THREADS)
    mirror.sync()
    mirror.sql("UPDATE t SET n = 0")
    with Service(mirror.project, "--log", "info") as sync:
        await_commits(sync, 3000)
        assert peak_memory(sync) < DEFAULT_LIMIT + OVERHEAD
    filled = "select count(*) from p.postgres_t where n = 0 and body like id || ':%'"
    assert mirror.project.query(filled) == [[3000]]


def test_files_that_each_outgrow_memory_are_delivered_as_they_commit(project):
    project.configure(lake=True, chunk_bytes="16KiB", skippr={"memory_limit": "1MiB"})
    for name in "abcd":
        project.write(f"{name}.json.gz", gzip.compress(numbered(30_000).encode()))
    log = project.run("sync", "--once", "--log", "info").stderr
    assert re.findall(r"(commit|delivered) ", log) == ["commit", "delivered"] * 4


def test_an_array_of_bad_records_counts_towards_the_limit(project):
    project.configure(deadletters=True, skippr=THREADS)
    project.write("a.json", '[{"a":1},' + "1," * 1_500_000 + '{"a":2}]\n')
    with Service(project, "--log", "info") as sync:
        await_commits(sync, 2)
        assert peak_memory(sync) < DEFAULT_LIMIT + OVERHEAD
