"""A pipeline that reads a test database."""

import json
from contextlib import contextmanager

from service import Service, eventually

#: Without compression, a few kilobytes are enough for a value to be stored out of line.
TABLE = """
    CREATE TABLE t (id int PRIMARY KEY, n int, body text);
    ALTER TABLE t ALTER body SET STORAGE EXTERNAL;"""
ROWS = "INSERT INTO t SELECT n, n, repeat(n::text, 3000) FROM generate_series(1, 3) n;"
PARTITIONED = """
    CREATE TABLE t (id int PRIMARY KEY, n int, body text) PARTITION BY RANGE (id);
    ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (3);
    CREATE TABLE high PARTITION OF t FOR VALUES FROM (3) TO (10);"""


class Mirror:
    """The pipeline `p` of `project`. The table `t` of `database` becomes `p.postgres_t`."""

    def __init__(self, project, database):
        self.project = project
        self.database = database
        self.sql = database.sql
        self.sync = project.sync
        #: Slots are shared by all of a server's databases.
        self.slot = database.name

    def configure(self, mode="snapshot_then_cdc", *, source=None, sink=None, **pipeline):
        """The sink is the project's lake, unless `sink` is another block."""
        self.project.configure(lake=True, **pipeline)
        block = {**self.database.block, "cdc_mode": mode, "replication_slot_name": self.slot}
        self.configure_source(block | (source or {}), sink)

    def configure_source(self, block, sink=None):
        config = json.loads(self.project.config_file.read_text())
        config["data_sources"]["s"] = {"Postgres": block}
        if sink:
            config["data_sinks"]["l"] = sink
        self.project.config_file.write_text(json.dumps(config, indent=1))

    def lake(self, columns="*", table="t"):
        """The rows as pyiceberg reads them, sorted by their first column."""
        scan = self.project.iceberg(f"postgres_{table}").scan(
            selected_fields=tuple(columns.split(", "))
        )
        rows = scan.to_arrow().to_pylist()
        names = columns.split(", ") if columns != "*" else None
        return sorted(([row[name] for name in names or row] for row in rows), key=lambda r: r[0])

    def use_postgres_sink(self, *arguments, **pipeline):
        """The mirror of `t` is then `copy.postgres_t`, in the same database."""
        sink = {"Postgres": {**self.database.block, "schema": "copy"}}
        self.configure(*arguments, sink=sink, **pipeline)

    def columns(self, table="t"):
        """The names and types of a table or a view in the database."""
        return self.sql(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
            "WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            [table],
        )

    def source(self, columns="*", table="t"):
        return self.sql(f"SELECT {columns} FROM {table} ORDER BY 1")

    def assert_equal_after_sync(self, columns="*"):
        report = self.sync()
        assert self.lake(columns) == self.source(columns)
        return report

    @contextmanager
    def paused_sync(self):
        """Yields `sync --once` and a connection, while the sync waits to list the tables."""
        with self.database.connect(autocommit=False) as holder:
            holder.execute("LOCK pg_depend")
            with Service(self.project, "--once") as service:
                waiting = "SELECT FROM pg_locks WHERE NOT granted"
                service.until(lambda: holder.execute(waiting).rowcount)
                yield service, holder
                holder.commit()
                service.process.wait(timeout=60)

    def slots(self, columns="slot_name"):
        return self.sql(
            f"SELECT {columns} FROM pg_replication_slots WHERE database = current_database()"
        )

    def publications(self):
        return [name for (name,) in self.sql("SELECT pubname FROM pg_publication")]

    def await_release(self):
        eventually(lambda: [True] not in self.slots("active"))
