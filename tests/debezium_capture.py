"""Records what a real Debezium engine says of a real PostgreSQL, for tests/test_debezium_real.py.

    ./dev run python tests/debezium_capture.py

It needs Maven and Java 17, and rewrites the fixture.
"""

import json
import lzma
import subprocess
import tempfile
from pathlib import Path

from postgres_server import PASSWORD, USER, Database, run_postgres
from service import eventually

FIXTURE = Path(__file__).parent / "debezium_messages.json.xz"
PROGRAM = Path(__file__).parent / "java/debezium"

#: Each value is too large for its row, so an update that leaves it alone does not log it.
LARGE = {
    "body": ("text", "repeat('text ', 500)"),
    "blob": ("bytea", r"decode(repeat('00ff', 1200), 'hex')"),
    "doc": ("jsonb", "to_jsonb(repeat('json ', 500))"),
    "words": ("text[]", "array_fill('word'::text, array[300])"),
    "ints": ("int[]", "array_fill(7, array[600])"),
    "longs": ("bigint[]", "array_fill(8::bigint, array[300])"),
    "ids": ("uuid[]", "array_fill(md5('id')::uuid, array[150])"),
    "docs": ("jsonb[]", "array_fill('[1]'::jsonb, array[150])"),
    "tags": ("hstore", "hstore('tag', repeat('hstore ', 400))"),
    "blobs": ("bytea[]", r"array_fill('\x00ff'::bytea, array[300])"),
    "days": ("date[]", "array_fill(date '2031-03-04', array[600])"),
}

BEFORE = f"""
    create extension hstore;
    create type mood as enum ('calm', 'cross');
    create table types (
        id int primary key, flag boolean, small smallint, big bigint, single real, double float8,
        price numeric(10,2), free numeric, word varchar(9), body text, blob bytea, uid uuid,
        doc jsonb, mood mood, day date, clock time, moment timestamp, coarse timestamp(3),
        zoned timestamptz, ints int[], words text[]);
    insert into types values (
        1, true, -3, 9007199254740993, 1.5, 0.1, -12.34, 998.730, 'naïve', e'a\\n"b"', '\\x00ff',
        md5('a')::uuid, '{{"a": [1, null]}}', 'calm', '1969-12-31', '23:59:59.000001',
        '2031-03-04 05:06:07.000008', '1900-01-01 00:00:00.5', '2031-03-04 05:06:07.000008+02',
        '{{1,null}}', '{{a,"b c"}}');
    insert into types (id) values (2);
    create table large (
        id int primary key, n int,
        {", ".join(f"{name} {kind} storage external" for name, (kind, _) in LARGE.items())});
    insert into large select g, 0, {", ".join(value for _, value in LARGE.values())}
        from generate_series(1, 2) g;
    create table vectors (id int primary key, n int, reals float8[] storage external);
    insert into vectors values (1, 0, array_fill(0.5::float8, array[300]));
    create table whole_vectors (like vectors including all);
    alter table whole_vectors replica identity full;
    insert into whole_vectors select * from vectors;
    create table people (id int primary key, team int not null, land text not null default 'fr');
    insert into people values (1, 0, 'fr'), (2, 20, 'de'), (3, 30, 'it');
    create table emptied (id int primary key, n int);
    insert into emptied select g, 0 from generate_series(1, 4) g;
    create table shard_a (id int primary key, n int);
    create table shard_b (like shard_a including all);
    insert into shard_a values (1, 10), (2, 20);
    insert into shard_b values (1, 11), (2, 21);
    create table endless (id int primary key, day date, moment timestamp, coarse timestamp(3),
        zoned timestamptz, clock time);
    insert into endless values (1, 'infinity', 'infinity', 'infinity', 'infinity', '24:00');
    create table done (id int primary key);
"""

#: A transaction each.
CHANGES = [
    "insert into types select (populate_record(t, 'id=>3')).* from types t where id = 1",
    "update types set price = 0.05, double = 'NaN', mood = 'cross' where id = 1",
    "update large set n = 1 where id = 1",
    "update large set id = 3 where id = 2",
    "update large set body = repeat('other ', 500) where id = 3",
    "update large set n = 2 where id = 3",
    "update large set id = id + 10",
    "update vectors set n = 1",
    "update whole_vectors set n = 1",
    "update whole_vectors set id = 2",
    "delete from people where id = 2",
    "update people set id = 4 where id = 3",
    "update emptied set n = 1",
    "truncate emptied; insert into emptied values (2, 2), (5, 2), (6, 2)",
    "delete from emptied where id = 5",
    "update shard_a set n = 12 where id = 1",
    "delete from shard_b where id = 2",
    "truncate shard_a",
    "insert into shard_a values (3, 30)",
    "insert into endless values (2, 'infinity', 'infinity', 'infinity', 'infinity', '24:00')",
    "insert into endless values (3, '-infinity', '-infinity', '-infinity', '-infinity', null)",
    "insert into endless (id, day, moment) values (4, '12000-01-02', '12000-01-02')",
    "insert into done values (1)",
]

TABLES = "types large vectors whole_vectors people emptied shard_a shard_b endless"


def engine_properties(database):
    """Beside the connection, only truncates differ from Debezium's defaults."""
    return f"""
        name=capture
        connector.class=io.debezium.connector.postgresql.PostgresConnector
        offset.storage=org.apache.kafka.connect.storage.FileOffsetBackingStore
        offset.storage.file.filename=offsets
        database.hostname=127.0.0.1
        database.port={database.server.port}
        database.user={USER}
        database.password={PASSWORD}
        database.dbname={database.name}
        plugin.name=pgoutput
        topic.prefix=shop
        skipped.operations=none
    """


def record_messages(database, folder):
    resolve = ["mvn", "-q", "dependency:build-classpath", f"-Dmdep.outputFile={folder}/class-path"]
    subprocess.run(resolve, cwd=PROGRAM, check=True)
    (folder / "properties").write_text(engine_properties(database))
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]
    java += ["-cp", (folder / "class-path").read_text(), PROGRAM / "Capture.java", "properties"]
    printed = folder / "printed"
    with printed.open("w") as output, subprocess.Popen(java, cwd=folder, stdout=output) as engine:
        try:
            streams = "select from pg_stat_replication where state = 'streaming'"
            has_begun = f"select exists ({streams})"
            eventually(lambda: engine.poll() or database.sql(has_begun)[0][0], seconds=600)
            for change in CHANGES:
                database.sql(change)
            assert engine.wait(timeout=600) == 0
        finally:
            engine.kill()
    return [json.loads(line) for line in printed.read_text().splitlines() if line.startswith("{")]


def main():
    with run_postgres() as server, tempfile.TemporaryDirectory() as folder:
        database = Database(server, "postgres")
        database.sql(BEFORE)
        messages = record_messages(database, Path(folder))
        # As text, so that no number is rounded on the way.
        rows = {
            table: [row for (row,) in database.sql(f"select to_json(t)::text from {table} t")]
            for table in TABLES.split()
        }
    FIXTURE.write_bytes(lzma.compress(json.dumps({"messages": messages, "rows": rows}).encode()))


if __name__ == "__main__":
    main()
