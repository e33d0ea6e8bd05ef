"""Writes tests/formats/VERSION.tar.xz: small projects as one build of skipprd leaves them.

    ./dev run python tests/format_fixtures.py [FOLDER]

FOLDER has the skipprd of an earlier release; without it, the dev build writes. Each project has an
expected.json, which comes from the literals below and never from the build:

    rows      what its table p.t holds, in the order of `n`
    pending   how many committed rows the sink is still owed
    more      records to load next
    then      the rows after that

It also writes shared/VERSION.tar.xz, with a source and the objects of its state in S3.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import web
from postgres_server import PASSWORD, run_postgres
from project import Project, lines
from s3_server import ACCESS_KEY, SECRET_KEY, Bucket, run_minio
from service import Service
from sinks import attach, blocked, nobody_listens

FIXTURES = Path(__file__).parent / "formats"

#: Iceberg's metadata holds absolute paths. This one follows each process's working folder, so an
#: unpacked lake works wherever it lies, without a byte changed.
LAKE = {"SkipprLake": {"warehouse": "file:///proc/self/cwd/lake", "catalog_table": "catalog"}}


def load(project, *records, status=0, then=""):
    project.write(f"{len(list(project.root.glob('in/*')))}.json", lines(*records) + then)
    project.sync(status)


def no_sink(project):
    """Segments of three schema versions, which are the only copy."""
    load(project, {"n": 1, "place": {"zip": "N1"}}, {"n": 2})
    load(project, {"n": 3.5})
    load(project, {"n": 4, "tags": ["x"]})
    rows = [{"n": 1, "place": {"zip": "N1"}}, {"n": 2}, {"n": 3.5}, {"n": 4, "tags": ["x"]}]
    return {"rows": rows, "pending": 0, "more": [{"n": 5}], "then": [*rows, {"n": 5}]}


def appended_lake(project):
    """A partitioned table with a widened column, a kept deadletter and an undelivered segment."""
    project.configure(deadletters=True, transform={"batch_partition_fields": "zone"})
    attach(project, "data_sink", LAKE)
    rows = [
        {"n": 1, "zone": "north", "fare": 2},
        {"n": 2, "zone": "south", "fare": 2.5},
        {"n": 3, "zone": "north", "fare_string": "free"},
    ]
    load(project, rows[0], then="{broken\n")
    load(project, rows[1])
    with blocked(project.warehouse):
        load(project, {"n": 3, "zone": "north", "fare": "free"}, status=1)
    more = [{"n": 4, "zone": "west"}]
    return {"rows": rows, "pending": 1, "more": more, "then": rows + more, "deadletter": "{broken"}


def folder(project):
    """A File sink, with a delivery that has failed."""
    attach(project, "data_sink", {"File": {"output_dir": "out"}})
    load(project, {"n": 1})
    with blocked(project.root / "out"):
        load(project, {"n": 2}, status=1)
    rows = [{"n": 1}, {"n": 2}]
    return {"rows": rows, "pending": 1, "more": [{"n": 3}], "then": [*rows, {"n": 3}]}


def merge_and_alter(project):
    """Leaves 1 to 6, of which 2 has been merged. Returns the rows as they are altered."""
    load(project, *({"n": n, "kg": n, "fare": "1"} for n in range(1, 7)))
    project.query("ALTER TABLE p.t RENAME COLUMN kg TO weight")
    project.query("ALTER TABLE p.t ALTER COLUMN fare TYPE BIGINT")
    load(project, {"n": 2, "kg": 20, "fare": 2})
    rows = [{"n": n, "weight": n, "fare": 1} for n in range(1, 7)]
    rows[1] = {"n": 2, "weight": 20, "fare": 2}
    return rows


def merged(rows):
    """What follows once a new row 3 is waiting."""
    rows[2] = {"n": 3, "weight": 30}
    then = [{"n": 1, "weight": 10}, *rows[1:]]
    return {"rows": rows, "pending": 1, "more": [{"n": 1, "kg": 10}], "then": then}


def merged_lake(project):
    """Position deletes, altered columns and an undelivered update."""
    project.configure(write_policy="merge_by_key", primary_key=["n"])
    attach(project, "data_sink", LAKE)
    rows = merge_and_alter(project)
    assert list(project.warehouse.rglob("*-deletes.parquet"))
    with blocked(project.warehouse):
        load(project, {"n": 3, "kg": 30}, status=1)
    return merged(rows)


def postgres(project):
    """The same in Postgres, with the note of a rejected row. postgres.sql has the tables."""
    project.configure(write_policy="merge_by_key", primary_key=["n"], max_deadletters=1)
    with run_postgres() as server, server.database() as database:
        os.environ["TEST_POSTGRES_PASSWORD"] = PASSWORD
        os.environ["TEST_POSTGRES_PORT"] = str(server.port)
        os.environ["TEST_POSTGRES_DATABASE"] = database.name
        place = {"port": "${TEST_POSTGRES_PORT}", "database": "${TEST_POSTGRES_DATABASE}"}
        attach(project, "data_sink", {"Postgres": database.block | place})
        rows = merge_and_alter(project)
        load(project, {"n": 7, "note": "\0"})
        with nobody_listens() as port:
            os.environ["TEST_POSTGRES_PORT"] = str(port)
            load(project, {"n": 3, "kg": 30}, status=1)
        dump = ["pg_dump", "--no-owner", "--file", project.root / "postgres.sql", database.url]
        subprocess.run(dump, check=True)
    return merged(rows)


def replaced_partition(project):
    """A replacement that is still in the WAL."""
    layout = {"batch_partition_fields": "zone"}
    project.configure(write_policy="replace_partition", transform=layout)
    attach(project, "data_sink", LAKE)
    south, north = {"n": 2, "zone": "south"}, {"n": 3, "zone": "north"}
    load(project, {"n": 1, "zone": "north"}, south)
    with blocked(project.warehouse):
        load(project, north, status=1)
    more = [{"n": 4, "zone": "south"}]
    return {"rows": [south, north], "pending": 1, "more": more, "then": [north, *more]}


def replaced_file(project):
    """The swap of a rewritten file's rows, which is still in the WAL."""
    project.configure(source={"on_file_change": "replace"})
    attach(project, "data_sink", LAKE)
    load(project, {"n": 1}, {"n": 2})
    load(project, {"n": 3})
    project.write("0.json", lines({"n": 4}))
    with blocked(project.warehouse):
        project.sync(1)
    rows = [{"n": 3, "_file_id": 2}, {"n": 4, "_file_id": 1}]
    then = [*rows, {"n": 5, "_file_id": 3}]
    return {"rows": rows, "pending": 1, "more": [{"n": 5}], "then": then}


def held_rows(project):
    """A killed server, whose rows and idempotency keys only the journal's own log holds."""
    source = {"listen_address": "127.0.0.1:0", "namespace": "t"}
    web.configure(project, "HttpServer", source, buffer_threshold_seconds=3600)
    attach(project, "data_sink", LAKE)
    rows = [{"n": 1}, {"n": 2}, {"n": 3}]
    with web.Listener(project) as sync:
        for row in rows:
            assert sync.post(lines(row), {"Idempotency-Key": str(row["n"])}).status == 200
    with closing(sqlite3.connect(f"file:{project.state}/journal.db?mode=ro", uri=True)) as journal:
        assert journal.execute("SELECT count(*) > 0 FROM held").fetchone() == (1,)
    return {"rows": rows, "pending": 3, "more": [{"n": 4}], "then": [*rows, {"n": 4}]}


#: The first format version that could write each.
SINCE = {no_sink: 1, appended_lake: 1, folder: 1}
SINCE |= {merged_lake: 2, postgres: 2, replaced_partition: 2, held_rows: 2}
SINCE |= {replaced_file: 4}


def format_version(project):
    project.sync()
    with closing(sqlite3.connect(project.state / "journal.db")) as journal:
        return journal.execute("PRAGMA user_version").fetchone()[0]


def anonymous(member):
    """Leaves out logs, and whatever names this machine or its user."""
    if member.name.endswith((".log", "/lease", "-shm")):
        return None
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def shared_state(project, bucket):
    """An image, a blob of changes and recent ones; segments, and rows that the journal holds."""
    settings = {"skipprd_el_storage_mode": "s3", "skippr_s3_bucket": bucket.name}
    project.configure(skippr=settings, sync_frequency_seconds=0)
    for n in range(100):
        project.write(f"{'x' * 200}{n}.json", lines({"n": n}))
    project.sync()
    project.write("late.json", lines({"n": 100, "late": True}))
    with Service(project) as service:
        service.until(lambda: project.session().df().num_rows == 101)
    for entry in bucket.client.list_objects_v2(Bucket=bucket.name)["Contents"]:
        copy = project.root / "bucket" / entry["Key"]
        copy.parent.mkdir(parents=True, exist_ok=True)
        bucket.client.download_file(bucket.name, entry["Key"], copy)


def write_shared(version, scratch):
    project = Project(scratch / "shared")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    with run_minio(scratch) as url:
        os.environ.update(
            AWS_ENDPOINT_URL=url,
            AWS_ACCESS_KEY_ID=ACCESS_KEY,
            AWS_SECRET_ACCESS_KEY=SECRET_KEY,
            AWS_EC2_METADATA_DISABLED="true",
        )
        shared_state(project, Bucket(url, "fixture"))
    with tarfile.open(FIXTURES / f"shared/{version}.tar.xz", "x:xz") as archive:
        for name in ("in", "bucket"):
            archive.add(project.root / name, name, filter=anonymous)
    print(f"wrote {archive.name}")


def main():
    os.environ["PATH"] = os.pathsep.join([*map(os.path.abspath, sys.argv[1:]), os.environ["PATH"]])
    # Deadletters name their source file, so its path must say nothing of this machine.
    with tempfile.TemporaryDirectory(prefix="skippr-", dir="/tmp") as scratch:
        version = format_version(Project(Path(scratch, "empty")))
        if version >= 3 and not (FIXTURES / f"shared/{version}.tar.xz").exists():
            write_shared(version, Path(scratch))
        roots = []
        for story, since in SINCE.items():
            if since <= version:
                project = Project(Path(scratch, story.__name__))
                (project.root / "expected.json").write_text(json.dumps(story(project)))
                roots.append(project.root)
        # A released version's fixture is never written again.
        with tarfile.open(FIXTURES / f"{version}.tar.xz", "x:xz") as archive:
            for root in roots:
                archive.add(root, root.name, filter=anonymous)
    print(f"wrote {archive.name}")


if __name__ == "__main__":
    main()
