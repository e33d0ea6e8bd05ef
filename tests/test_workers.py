"""A sync whose files workers read gives what a local one does, whatever the scheduler does."""

import gzip
import io
import json
import os
import random

import pyarrow.parquet
import pytest

import skippr
import workloads
from project import lines, numbered
from sinks import attach
from skippr import _native
from workers import sync_on_workers, twice


def _unruly(rng, count):
    """Records whose columns come late, widen and clash, among lines that are no records."""
    values = [1, 2**53 + 1, 2.5, "x", "2026-01-02", True, None, [], {}, [1], {"a": 1}, {"b": "x"}]
    for n in range(count):
        record = {"n": n, "kind": rng.choice("ab")}
        if rng.random() < 0.1:
            column, value = rng.randrange(1 + n // 40), rng.choice(values)
            # No type holds both of these, so each column gets only one.
            record[f"c{column}"] = (
                (2**53 + 1, 2.5)[column % 2] if value in (2**53 + 1, 2.5) else value
            )
        yield "{bad\n" if rng.random() < 0.01 else json.dumps(record) + "\n"


@pytest.mark.parametrize("seed", range(12))
def test_any_drift_gives_the_local_result(twins, seed):
    rng = random.Random(seed)
    twins.configure(
        lake=seed % 2 == 0,
        chunk_bytes=300,
        buffer_threshold_seconds=rng.choice([0, 10]),
        transform={"namespace_fields": ["kind"]} if seed % 3 == 0 else {},
    )
    twins.write("0.json", lines({"n": -1, "kind": "a"}))
    twins.sync(1000)
    records = list(_unruly(rng, 600))
    for number, (start, stop) in enumerate([(0, 10), (10, 15), (15, 400), (400, 450), (450, 600)]):
        text = "".join(records[start:stop]).encode()
        twins.write(f"{number + 1}.json", gzip.compress(text) if number == 3 else text)
    twins.sync(rng.choice([500, 2000, 70_000]), perform=twice if seed % 4 == 0 else None)


@pytest.mark.parametrize(
    "settings",
    [
        {"write_policy": "merge_by_key", "primary_key": ["n", "knid"]},
        {"transform": {"drop_fields": ["knid"]}},
        {"transform": {"batch_partition_fields": ["knid"]}},
    ],
)
def test_a_misspelt_name_is_refused(project, settings):
    project.configure(**settings)
    project.write("a.json", lines(*({"n": n, "kind": "a"} for n in range(100))))
    with pytest.raises(skippr.Error, match="Did you mean 'kind'"):
        sync_on_workers(project, 500)
    assert project.segments() == []


def test_a_dropped_field_is_known_to_every_task(twins):
    twins.configure(transform={"drop_fields": ["kinds"]}, columns={"n": "long"})
    twins.write("a.json", lines({"n": 0, "kind": "a", "kinds": "b"}, {"n": "x", "kinds": "secret"}))
    twins.write("b.json", lines(*({"n": n, "kind": "a"} for n in range(100))))
    twins.sync(500)
    assert [row["record"] for row in twins.spread.deadletters()] == ['{"n":"x"}']


def test_the_drift_workload_in_one_file(twins):
    twins.configure(lake=True)
    for project in twins.both:
        workloads.generate("drift", 20_000, 1, 1, project.root / "in")
    twins.sync(300_000, perform=twice)
    assert twins.spread.segments() == []


def _parquet():
    pyarrow.parquet.write_table(pyarrow.table({"n": range(300)}), buffer := io.BytesIO())
    return buffer.getvalue()


_CSV = "n;name\r\n" + "".join(f'{n};"é\r\n{n}"\r\n' for n in range(300)) + "1;2;3\r\n"
SHAPES = {
    "array.json": json.dumps([{"n": n} for n in range(300)]).encode(),
    "indented.json": json.dumps([{"n": [n]} for n in range(300)], indent=1).encode(),
    "unfinished.json": (numbered(300) + '{"n":').encode(),
    "marked.json": (numbered(300) + "{bad\n").encode("utf-8-sig"),
    "wide.json": numbered(300).encode("utf-16"),
    "quoted.csv": _CSV.encode(),
    "marked.csv": _CSV.encode("utf-8-sig"),
    "wide.csv": _CSV.encode("utf-16"),
    "a.parquet": _parquet(),
    os.fsdecode(b"\xff.json"): numbered(300).encode(),
}


@pytest.mark.parametrize("name", SHAPES, ids=ascii)
def test_a_large_file_is_divided_between_records(twins, name):
    twins.configure()
    twins.write(name, SHAPES[name])
    twins.sync(400)
    commits = twins.spread.query("SHOW PIPELINE p")[0][3]
    assert (commits == 1) == (name in ("wide.json", "wide.csv", "a.parquet"))
    assert twins.spread.sync()["read"] == 0


def test_either_kind_of_sync_goes_on_from_the_other(twins):
    twins.configure(lake=True)
    twins.write("a.json", numbered(300))
    twins.sync(400)
    twins.write("a.json", numbered(600, 300), "ab")
    for project in twins.both:
        assert project.sync()["total_rows"] == 300
    twins.write("a.json", numbered(900, 600), "ab")
    twins.sync(400)
    twins.sync(400)


@pytest.mark.parametrize("lake", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {"write_policy": "merge_by_key", "primary_key": ["id"]},
        {"write_policy": "replace_table"},
        {"write_policy": "replace_partition", "transform": {"batch_partition_fields": "zone"}},
        {"on_schema_change": "deadletter"},
        {"columns": {"id": "string", "late": "double"}, "transform": {"inject_fields": {"a": 1}}},
    ],
    ids=lambda settings: str(next(iter(settings.values())))[:17],
)
def test_policies_and_settings_reach_the_workers(twins, settings, lake):
    def records(zone, start):
        rows = ({"id": n % 70, "zone": zone, "n": n} for n in range(start, start + 100))
        return lines(*(row | {"late": 1} if row["n"] > 150 else row for row in rows))

    source = {} if "write_policy" in settings else {"on_file_change": "replace"}
    settings = settings | {"max_deadletters": 200}
    twins.configure(lake=lake, source=source, **settings)
    twins.write("a.json", records("north", 0))
    twins.write("b.json", records("south", 10))
    twins.sync(500)
    twins.write("b.json", records("south", 100))
    twins.write("c.json", records("east", 200))
    twins.sync(500)


def test_workers_need_nothing_of_the_drivers_environment(project, monkeypatch):
    monkeypatch.setenv("TRANSFORM_NAMESPACE_FIELDS", "kind")
    monkeypatch.setenv("TAG", "${kept}")
    monkeypatch.setenv("PASSWORD", "hunter2")
    project.configure(transform={"inject_fields": {"tag": "${TAG}"}}, metadata_columns=True)
    block = {
        "host": "127.0.0.1",
        "port": 1,
        "user": "u",
        "database": "d",
        "password": "${PASSWORD}",
    }
    attach(project, "data_sink", {"Postgres": block})
    project.write("a.json", lines(*({"kind": "x", "n": n} for n in range(100))))

    def elsewhere(task):
        assert b"hunter2" not in task
        for name in ("TRANSFORM_NAMESPACE_FIELDS", "TAG", "PASSWORD"):
            os.environ.pop(name, None)
        return _native.run_task(task)

    with pytest.raises(skippr.RetryableError, match="kept in the WAL"):
        sync_on_workers(project, 500, perform=elsewhere)
    project.configure()
    [[tags, commits]] = project.query("SELECT list(DISTINCT tag), list(DISTINCT _commit) FROM x")
    assert tags == ["${kept}"]
    assert sorted(commits) == list(range(1, project.query("SHOW PIPELINE p")[0][3] + 1))


def test_no_row_passes_through_the_driver(project):
    project.write("a.json", lines(*({"n": n, "word": "tell-tale"} for n in range(500))))

    def watched(task):
        outcome = _native.run_task(task)
        assert b"tell-tale" not in task + outcome
        return outcome

    assert sync_on_workers(project, 1000, perform=watched)["total_rows"] == 500


def test_a_damaged_file_fails_alone(twins):
    twins.configure()
    twins.write("a.json", numbered(200))
    twins.write("b.json.gz", gzip.compress(lines(*[{"lost": 1}] * 100).encode())[:-9])
    twins.write("c.json", numbered(400, 200))
    with pytest.raises(skippr.SourceError, match=r"b\.json\.gz"):
        twins.local.session().sync(once=True)
    with pytest.raises(skippr.SourceError, match=r"b\.json\.gz"):
        sync_on_workers(twins.spread, 500)
    twins.compare()


def test_a_file_whose_first_part_has_no_record_loads(twins):
    twins.configure()
    twins.write("a.json", "{bad\n" * 200 + numbered(300))
    twins.sync(400)


def test_a_file_that_changes_under_the_workers_is_not_mixed(project):
    # With a schema to go by and no other file, the survey is the first task, and runs alone.
    earlier = project.write("0.json", numbered(0, -1))
    project.sync()
    earlier.unlink()
    path = project.write("a.json", numbered(2000, 1000))
    changes = [numbered(1500, 1000) + numbered(3000, 2500)]

    def meddle(task):
        outcome = _native.run_task(task)
        if changes:
            path.write_text(changes.pop())
        return outcome

    with pytest.raises(skippr.RetryableError, match="changed while it was being read"):
        sync_on_workers(project, 1100, slots=1, perform=meddle)
    [[loaded]] = project.query("SELECT list(n ORDER BY n) FROM t WHERE n > 0")
    assert loaded == list(range(1000, min(1500, 1000 + len(loaded))))


def test_rows_that_a_sink_rejects_move_the_later_commits(project, postgres):
    project.configure(deadletters=True, buffer_threshold_seconds=0)
    attach(project, "data_sink", {"Postgres": postgres.block})
    project.write(
        "a.json", lines(*({"n": n, "s": "\0" if n % 50 == 0 else ""} for n in range(300)))
    )
    counts = sync_on_workers(project, 700)
    assert (counts["delivered"], counts["rejected"]) == (294, 6)
    assert postgres.sql("SELECT count(DISTINCT n), count(*) FROM t") == [[294, 294]]


def test_a_worker_that_cannot_see_the_wal_says_so(project):
    project.write("a.json", numbered(3))

    def on_another_host(task):
        return _native.run_task(task.replace(b"/.skippr", b"/.absent"))

    with pytest.raises(skippr.ConfigError, match=r"a worker cannot see .*segments") as failure:
        sync_on_workers(project, 500, perform=on_another_host)
    assert "skipprd_el_storage_mode: s3" in failure.value.hint


def test_another_release_on_a_worker_is_refused(project):
    project.write("a.json", numbered(3))
    ours = skippr.__version__.encode()

    def other_release(task):
        return _native.run_task(task.replace(ours, b"9" * len(ours), 1))

    with pytest.raises(skippr.ConfigError, match="the cluster has both Skippr"):
        sync_on_workers(project, 500, perform=other_release)


def test_only_files_can_be_spread(project):
    attach(project, "data_source", {"Stdin": {}})
    with pytest.raises(skippr.ConfigError, match="Stdin source of p cannot be spread"):
        sync_on_workers(project, 500)


def test_a_large_object_is_read_in_ranges(project, bucket, proxy):
    bucket.put("in/a.json", content := numbered(400_000))
    attach(project, "data_source", {"S3": {"s3_bucket": bucket.name, "namespace": "t"}})
    assert sync_on_workers(project, 1 << 20)["total_rows"] == 400_000
    assert project.query("SELECT count(DISTINCT n) FROM t") == [[400_000]]
    ranges = [header.removeprefix("bytes=").split("-") for _, header in proxy.requests if header]
    # Once each for the sample, the survey and the tasks, and the head of the file for each task.
    assert sum(int(last) - int(first) for first, last in ranges) < 3.5 * len(content)
