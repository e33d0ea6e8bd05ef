"""Input whose decoded form could be far larger than its bytes stays within the memory limit."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

from project import lines, numbered

MEMORY_MB = 256 + 200  # The default memory_limit, and what the manual allows beside it.


@pytest.fixture(autouse=True)
def configured(project):
    configure(project)


def configure(project, **settings):
    project.configure(lake=True, skippr={"threads": 2}, **settings)


def peak_mb(project):
    """Syncs once. The kernel's count for a child would include the memory of pytest itself."""
    peak = 0
    with project.start("sync", "--once", stderr=subprocess.PIPE) as sync:
        while sync.poll() is None:
            with suppress(OSError, IndexError):
                report = Path(f"/proc/{sync.pid}/status").read_text()
                peak = int(report.split("VmHWM:")[1].split()[0]) // 1024
            time.sleep(0.01)
        assert sync.returncode == 0, os.fsdecode(sync.stderr.read())
    return peak


def spelling(number):
    """Another key for the column `a_b`."""
    return "a" + f"{number:b}".replace("0", " ").replace("1", "-") + "b"


def test_large_parquet_rows_are_sampled_by_their_bytes(project):
    rows = pa.chunked_array([pa.array([f"{n}" + "x" * 100_000 for n in range(100)])] * 60)
    pyarrow.parquet.write_table(
        pa.table({"s": rows}),
        project.root / "in/a.parquet",
        compression="zstd",
        use_dictionary=False,
        write_batch_size=10,
    )
    assert peak_mb(project) <= MEMORY_MB


def test_a_record_of_too_many_values_is_a_deadletter(project):
    configure(project, deadletters=True)
    project.write("a.json", '{"n":1}\n{"xs":[' + "1," * 15_000_000 + "1]}\n")
    assert peak_mb(project) <= MEMORY_MB + 300
    assert [row["failure_code"] for row in project.deadletters()] == ["limit_exceeded"]


def test_max_record_bytes_raises_the_limit_on_values(project):
    project.write("a.json", '{"xs":[' + "1," * 4_200_000 + "1]}\n")
    assert "more than 4,194,304 values" in project.sync(status=1)["stderr"]
    configure(project, max_record_bytes="65MiB")
    assert project.sync()["total_rows"] == 1


def test_csv_deadletters_share_their_header(project):
    names = [f"c{n}_" + "x" * 1000 for n in range(100)]
    project.write("a.csv", ",".join(names) + "\n1\n" + "x\n" * 10_000)
    settings = {"deadletters": True, "source": {"skip_rows": 0}}
    configure(project, namespaces={"t": {"columns": {names[0]: "long"}}}, **settings)
    assert peak_mb(project) <= MEMORY_MB
    assert len(project.deadletters()) == 10_000


def test_deadletters_replay_after_the_one_that_holds_their_header(project):
    def declare(kind):
        columns = {"a": kind, "b": "long"}
        configure(project, deadletters=True, namespaces={"t": {"columns": columns}})

    project.write("a.csv", "a,b\n1,1\n1.5,2\n2.5,x\n3.5,4\n")
    declare("long")
    assert project.sync()["deadlettered"] == 3
    configure(project, deadletters=True)
    project.run("query", "--sql", "ALTER TABLE p.t ALTER COLUMN a TYPE DOUBLE")
    declare("double")
    for read in (3, 1):
        report = project.session().replay()
        assert (report["read"], report["deadlettered"]) == (read, 1)
        assert project.query("select b from p.t order by b") == [[1], [2], [4]]


def test_too_many_columns_are_refused_in_a_table_that_exists(project):
    project.write("0.json", numbered(1))
    project.sync()
    project.write("a.json", lines(*({f"k{n}": n} for n in range(50_000))))
    assert "the limit max_columns" in project.sync(status=1)["stderr"]


def test_reading_ahead_counts_only_new_columns(project):
    configure(project, max_columns=601)
    project.write("0.json", numbered(1))
    project.sync()
    project.write("a.json", lines(*({f"{k}{n}": n, "N": n} for k in "kK" for n in range(600))))
    assert project.sync()["total_rows"] == 1200


def test_spellings_of_one_key_have_a_limit(project):
    project.write("a.json", lines(*({spelling(n): n} for n in range(1000))))
    project.sync()
    assert project.query("select count(a_b) from p.t") == [[1000]]
    project.write("b.json", lines(*({spelling(n): n} for n in range(1000, 50_000))))
    assert "more than 1,000 spellings" in project.sync(status=1)["stderr"]


def test_spellings_in_one_record_are_numbered_columns(project):
    project.write("a.json", lines({spelling(n): n for n in range(3000)}))
    project.sync()
    assert project.query("select a_b, a_b_2, a_b_3000 from p.t") == [[0, 1, 2999]]


@pytest.mark.parametrize("nested", [False, True])
def test_a_huge_key_is_no_column(project, nested):
    huge = {"k" * 5_000_000: 1}
    project.write("a.json", lines({"o": huge} if nested else huge))
    project.write("b.json", lines({"k" * 4096: 1}))
    done = project.sync(status=1)
    assert "a.json: line 1: the key 'kkk" in done["stderr"]
    assert "longer than 4,096 bytes" in done["stderr"]
    assert project.query("select count(*) from p.t") == [[1]]


def test_a_huge_key_may_be_inside_a_json_column(project):
    configure(project, namespaces={"t": {"columns": {"o": "json"}}})
    project.write("a.json", lines({"o": {"k" * 5000: 1}}))
    assert project.sync()["total_rows"] == 1
