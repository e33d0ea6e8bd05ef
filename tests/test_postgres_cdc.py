"""The Postgres source's replication, against a real server."""

import json

import pyarrow.parquet
import pytest

from postgres_mirror import PARTITIONED, ROWS, TABLE, Mirror
from postgres_server import PASSWORD
from service import Service, eventually


@pytest.fixture
def loaded(mirror):
    mirror.sql(TABLE + ROWS)
    mirror.sync()
    return mirror


@pytest.mark.oldest_postgres_too
def test_large_values_of_every_kind_survive_updates_that_leave_them_out(mirror):
    mirror.sql("""
        CREATE TABLE t (id int, day date, tag bytea, n int, doc jsonb, blob bytea, words text[],
                        grid int[], PRIMARY KEY (id, day, tag));
        ALTER TABLE t ALTER doc SET STORAGE EXTERNAL, ALTER blob SET STORAGE EXTERNAL,
                      ALTER words SET STORAGE EXTERNAL, ALTER grid SET STORAGE EXTERNAL;
        INSERT INTO t SELECT n, '2031-03-04', '\\x00ff', 0, to_jsonb(repeat('"', 3000 + n)),
                             repeat('é', 2000)::bytea, ARRAY[repeat('\\", ', 900), NULL],
                             array_fill(n, ARRAY[30, 30]) FROM generate_series(1, 300) n""")
    mirror.sync()
    mirror.sql("UPDATE t SET n = 1; UPDATE t SET id = -id WHERE id < 9; UPDATE t SET n = 2")
    assert mirror.sync()["read"] == 616
    right = mirror.source("id, n, doc::text, blob, words, grid::text")
    assert mirror.lake("id, n, doc, blob, words, grid_string") == right


def test_a_large_value_is_found_in_a_column_that_was_renamed(loaded):
    loaded.project.run("query", "--sql", "ALTER TABLE p.postgres_t RENAME COLUMN body TO essay")
    loaded.sql("UPDATE t SET n = 0")
    loaded.sync()
    assert loaded.lake("id, n, essay") == loaded.source()


def test_a_table_that_lacks_the_row_of_a_large_value_is_copied_again(loaded):
    loaded.project.iceberg("postgres_t").delete("id = 2")
    loaded.sql("UPDATE t SET n = 0")
    loaded.assert_equal_after_sync()


def test_large_values_are_looked_up_in_postgres(mirror):
    mirror.sql(TABLE + ROWS)
    mirror.use_postgres_sink()
    mirror.sync()
    mirror.sql("UPDATE t SET n = 0; UPDATE t SET id = 9 WHERE id = 1")
    assert mirror.sync()["read"] == 5
    assert mirror.source("id, n, body", "copy.postgres_t") == mirror.source()


def test_a_transaction_larger_than_a_batch_keeps_its_large_values(loaded):
    loaded.configure(skippr={"memory_limit": "64MiB"})
    loaded.sql("""
        INSERT INTO t SELECT n, n, repeat(md5(n::text), 1000) FROM generate_series(4, 400) n;
        UPDATE t SET id = -id""")
    assert loaded.assert_equal_after_sync()["read"] == 397 + 800


def test_a_value_is_found_under_the_key_that_its_row_had(loaded):
    loaded.sql("""
        UPDATE t SET id = 9 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2;
        UPDATE t SET id = 2 WHERE id = 9; DELETE FROM t WHERE id = 3;
        INSERT INTO t VALUES (3, 3, repeat('new', 1000)); UPDATE t SET n = 0""")
    assert loaded.assert_equal_after_sync()["read"] == 11
    loaded.sql("UPDATE t SET id = id + 10")
    assert loaded.assert_equal_after_sync()["read"] == 6


def test_rows_whose_values_were_looked_up_have_their_metadata(mirror):
    mirror.sql(TABLE + ROWS)
    mirror.configure(metadata_columns=True)
    mirror.sync()
    mirror.sql("UPDATE t SET n = 0")
    mirror.assert_equal_after_sync("id, n, body")
    counts = "SELECT count(_loaded_at), count(_commit), count(_source_uri) FROM p.postgres_t"
    assert mirror.project.query(counts) == [[3, 3, 3]]


def test_one_large_value_can_be_wanted_by_more_updates_than_fit_in_a_step(loaded):
    loaded.sql("UPDATE t SET body = repeat('x', 2000000) WHERE id = 1")
    loaded.sync()
    loaded.sql("UPDATE t SET n = n + 1 WHERE id = 1;" * 40)
    assert loaded.assert_equal_after_sync()["read"] == 40


def test_a_small_value_that_is_toasted_is_not_taken_for_an_earlier_one(loaded):
    loaded.sql("ALTER TABLE t SET (toast_tuple_target = 128)")
    loaded.sql("UPDATE t SET body = repeat('x', 300); UPDATE t SET n = 0")
    loaded.assert_equal_after_sync()


def test_text_that_is_loaded_as_json_is_quoted_once(mirror):
    mirror.sql(TABLE + ROWS)
    mirror.configure(columns={"body": "json"})
    mirror.sync()
    before = mirror.lake("id, body")
    mirror.sql("UPDATE t SET n = 0")
    mirror.sync()
    assert mirror.lake("id, body") == before


def test_the_first_delete_breaks_no_contract(mirror):
    mirror.sql(TABLE + ROWS)
    mirror.configure(on_schema_change="fail")
    mirror.sync()
    mirror.sql("DELETE FROM t WHERE id = 1")
    mirror.assert_equal_after_sync()


def test_one_table_is_refreshed_while_the_others_go_on(loaded):
    loaded.sql("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1), (2)")
    loaded.sync()
    loaded.sql("DELETE FROM u WHERE id = 1; INSERT INTO t VALUES (9, 9, '')")
    loaded.await_release()
    assert loaded.project.session().sync(full_refresh=True, namespaces=["postgres_u"])["read"] == 2
    loaded.sql("INSERT INTO u VALUES (3)")
    loaded.assert_equal_after_sync()
    assert loaded.lake(table="u") == [[2], [3]]


def test_a_log_of_changes_is_refreshed_only_by_force(mirror):
    mirror.configure(write_policy="append")
    mirror.sql(TABLE + ROWS)
    mirror.sql("ALTER TABLE t REPLICA IDENTITY FULL")
    mirror.sync()
    mirror.sql("UPDATE t SET n = 0")
    assert "--force" in mirror.project.run("sync", "--full-refresh", status=1).stderr
    assert mirror.sync()["read"] == 3
    mirror.project.run("sync", "--full-refresh", "--force")
    assert mirror.lake("id, n") == mirror.source("id, n")


def test_a_table_that_is_named_later_or_again_is_copied(mirror):
    mirror.sql(TABLE + ROWS + "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)")
    for tables in (["t"], ["u"], ["t", "u"]):
        mirror.sql("DELETE FROM t WHERE id = (SELECT min(id) FROM t) AND id < 3")
        mirror.sql("UPDATE t SET n = n + 1; UPDATE u SET id = id + 1")
        mirror.configure(source={"tables": tables})
        mirror.sync()
    assert (mirror.lake(), mirror.lake(table="u")) == (mirror.source(), [[4]])


def test_once_stops_where_the_log_ended_and_tells_the_slot(loaded):
    loaded.sql("UPDATE t SET n = 0")
    ((end,),) = loaded.sql("SELECT pg_current_wal_lsn()")
    with loaded.paused_sync() as (service, connection):
        connection.execute("INSERT INTO t VALUES (4)")
    assert service.process.returncode == 0
    assert loaded.lake("id, n") == [[1, 0], [2, 0], [3, 0]]
    assert loaded.slots(f"confirmed_flush_lsn >= '{end}'") == [[True]]
    assert loaded.assert_equal_after_sync()["read"] == 1


def test_discover_and_doctor_consume_no_change(loaded):
    loaded.sql("UPDATE t SET n = 0")
    before = loaded.slots("confirmed_flush_lsn")
    loaded.project.run("discover")
    loaded.project.run("doctor")
    assert loaded.slots("confirmed_flush_lsn") == before
    assert loaded.assert_equal_after_sync()["read"] == 3


def test_a_running_sync_shows_its_lag_and_outlives_its_connections(loaded):
    def lag():
        status = json.loads(loaded.project.run("status", "--output", "json").stdout)
        return status["pipelines"][0]["lag"], status["pipelines"][0]["lag_unit"]

    loaded.sql("INSERT INTO t VALUES (4, 4, repeat('x', 2000000))")
    # With no room for changes, the sync stays behind.
    loaded.configure(min_free_bytes="1000000GB")
    with Service(loaded.project) as service:
        assert service.until(lambda: lag()[0]) > 1_000_000
    loaded.configure()
    with Service(loaded.project) as service:
        service.until(lambda: lag() == (0, "bytes"))
        loaded.sql("""
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = 'skippr'""")
        loaded.sql("UPDATE t SET n = 0")
        service.until(lambda: loaded.project.query("SELECT max(n) FROM p.postgres_t") == [[0]])
        service.stop()
    assert loaded.lake() == loaded.source()


def test_a_lookup_opens_no_file_that_cannot_have_its_key(loaded):
    (first,) = loaded.project.warehouse.rglob("*.parquet")
    loaded.sql("INSERT INTO t VALUES (9, 9, repeat('x', 3000))")
    loaded.sync()
    loaded.sql("UPDATE t SET n = 0 WHERE id = 9")
    aside = first.rename(first.with_suffix(".aside"))
    assert loaded.sync()["read"] == 1
    aside.rename(first)
    assert loaded.lake() == loaded.source()


def test_a_database_in_another_encoding_is_read_as_utf8(mirror, postgres_server):
    with postgres_server.database("ENCODING LATIN1 TEMPLATE template0") as database:
        latin = Mirror(mirror.project, database)
        latin.configure(metadata_columns=True)
        latin.sql(TABLE + "INSERT INTO t VALUES (1, 1, repeat('é', 3000))")
        latin.sync()
        latin.sql("UPDATE t SET n = 0; INSERT INTO t VALUES (2, 2, 'ü')")
        latin.assert_equal_after_sync("id, n, body")
        latin.await_release()


def test_a_running_sync_takes_in_new_tables_and_advances_an_idle_slot(loaded):
    def has(table, rows):
        query = ("query", "--format", "jsonl", "--sql", f"FROM p.{table}")
        return len(loaded.project.run(*query, status=None).stdout.splitlines()) == rows

    # Only from version 18 do changes have generated columns.
    generated = "GENERATED ALWAYS AS (2 * id) STORED" * (loaded.database.server.version >= 18)
    loaded.sql("CREATE UNLOGGED TABLE scratch (n int)")
    with Service(loaded.project) as service:
        service.until(lambda: loaded.slots("active") == [[True]])
        loaded.sql(f"""
            CREATE TABLE keyless (n int);
            CREATE TABLE parts (id int PRIMARY KEY, twice int {generated}) PARTITION BY RANGE (id);
            CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
            CREATE TABLE high PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (1)""")
        service.until(lambda: has("postgres_parts", 1))
        loaded.sql("UPDATE parts SET id = 11; INSERT INTO parts VALUES (2)")
        service.until(lambda: has("postgres_parts", 2))
        loaded.sql("INSERT INTO keyless VALUES (1); UPDATE keyless SET n = 2")
        ((end,),) = loaded.sql("SELECT pg_current_wal_lsn()")
        service.until(lambda: loaded.slots(f"confirmed_flush_lsn >= '{end}'") == [[True]])
        service.stop()
    assert service.stderr.count("cannot replicate keyless") == 1
    assert loaded.lake(table="parts") == loaded.source(table="parts")


@pytest.mark.oldest_postgres_too
def test_a_log_has_every_change_in_order(mirror):
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)")
    mirror.configure(sink={"File": {"output_dir": "out"}})
    mirror.sync()
    mirror.sql("INSERT INTO t VALUES (2, 2); UPDATE t SET n = 3 WHERE id = 2")
    mirror.sql("UPDATE t SET id = 4 WHERE id = 2; DELETE FROM t WHERE id = 1; TRUNCATE t")
    mirror.sync()
    files = (mirror.project.root / "out/postgres_t").rglob("*.parquet")
    log = [row for file in files for row in pyarrow.parquet.ParquetFile(file).read().to_pylist()]
    log.sort(key=lambda row: row["_skippr_order_token"])
    assert len({row["_skippr_order_token"] for row in log}) == len(log)
    assert [(row["_skippr_mutation_kind"], row["id"], row["n"]) for row in log] == [
        ("snapshot", 1, 1),
        ("insert", 2, 2),
        ("update", 2, 3),
        ("delete", 2, None),
        ("insert", 4, 3),
        ("delete", 1, None),
        ("truncate", None, None),
    ]


@pytest.mark.parametrize(
    ("definition", "options", "message"),
    [
        ("CREATE TABLE t (n int)", {}, "has no primary key"),
        ("CREATE TABLE t (n int); ALTER TABLE t REPLICA IDENTITY FULL", {}, "has no primary key"),
        ("CREATE TABLE t (id int PRIMARY KEY DEFERRABLE)", {}, "is deferrable"),
        (TABLE + "ALTER TABLE t REPLICA IDENTITY NOTHING", {}, "no replica identity"),
        (TABLE, {"primary_key": ["n"]}, "would not send n with a delete"),
        ("CREATE TABLE t (id int[] PRIMARY KEY)", {}, "its key has the array id"),
        (PARTITIONED, {"source": {"tables": ["t", "low"]}}, "one is a partition of the other"),
        (TABLE, {"write_policy": "replace_table"}, "replace_table"),
        (TABLE, {"write_policy": "append"}, "REPLICA IDENTITY FULL"),
        (TABLE, {"mode": "cdc_only"}, "large value of body"),
    ],
)
def test_a_table_is_refused_before_the_source_is_touched(mirror, definition, options, message):
    mirror.sql(definition)
    mirror.configure(**options)
    assert message in mirror.sync(status=1)["stderr"]
    assert mirror.slots() == mirror.publications() == []


def test_cdc_only_merges_a_keyless_table_by_a_configured_key(mirror):
    mirror.sql("""
        CREATE TABLE t (code text, n int); ALTER TABLE t REPLICA IDENTITY FULL;
        INSERT INTO t VALUES ('before', 0)""")
    mirror.configure("cdc_only", primary_key=["code"])
    mirror.sync()
    mirror.sql("INSERT INTO t VALUES ('a', 1), ('b', 2)")
    mirror.sql("UPDATE t SET code = 'c' WHERE n = 1")
    mirror.sync()
    assert mirror.lake() == [["b", 2], ["c", 1]]
    # No index says that `b` was free, so its changes alone would lose the row.
    mirror.sql("INSERT INTO t VALUES ('b', 3); DELETE FROM t WHERE n = 3")
    mirror.assert_equal_after_sync()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("SELECT pg_drop_replication_slot('{}')", "is gone"),
        ("SELECT pg_replication_slot_advance('{}', pg_current_wal_lsn())", "has moved on"),
        ("DROP PUBLICATION skippr_publication", "is gone or was made anew"),
    ],
)
def test_a_gap_stops_the_sync_until_a_full_refresh(loaded, damage, message):
    loaded.await_release()
    loaded.sql("DELETE FROM t WHERE id = 1")
    loaded.sql(damage.format(loaded.slot))
    stderr = loaded.sync(status=1)["stderr"]
    assert "there is a gap" in stderr
    assert message in stderr
    loaded.project.run("sync", "--once", "--full-refresh")
    loaded.sql("UPDATE t SET n = 0")
    loaded.assert_equal_after_sync()


def test_a_slot_that_moves_while_the_sync_starts_is_a_gap(loaded):
    loaded.await_release()
    loaded.sql("DELETE FROM t")
    with loaded.paused_sync() as (service, connection):
        advance = "SELECT pg_replication_slot_advance(%s, pg_current_wal_lsn())"
        connection.execute(advance, [loaded.slot])
    assert service.process.returncode == 1
    assert "has moved on" in service.stderr


def test_a_slot_whose_log_was_removed_is_a_gap(loaded):
    def limit(setting):
        loaded.sql(f"ALTER SYSTEM SET max_slot_wal_keep_size = {setting}")
        loaded.sql("SELECT pg_reload_conf()")

    def is_lost():
        loaded.sql("UPDATE t SET n = n + 1; SELECT pg_switch_wal(); CHECKPOINT")
        return loaded.slots("wal_status") == [["lost"]]

    limit(0)
    try:
        eventually(is_lost)
    finally:
        limit("DEFAULT")
    assert "the server has removed log" in loaded.sync(status=1)["stderr"]
    loaded.project.run("sync", "--once", "--full-refresh")
    loaded.assert_equal_after_sync()


@pytest.mark.oldest_postgres_too
def test_a_user_needs_only_the_privileges_that_the_manual_names(mirror):
    user = mirror.database.name
    mirror.sql(f"""{TABLE} {ROWS}
        CREATE USER {user} PASSWORD '{PASSWORD}'; ALTER TABLE t OWNER TO {user};
        GRANT CREATE ON DATABASE {user} TO {user}""")
    mirror.configure(source={"user": user})
    assert "ALTER ROLE ... REPLICATION" in mirror.sync(status=1)["stderr"]
    mirror.sql(f"ALTER ROLE {user} REPLICATION")
    mirror.sync()
    mirror.sql("UPDATE t SET n = 0")
    mirror.assert_equal_after_sync()
    mirror.project.run("query", "--sql", "DROP PIPELINE p")
    assert mirror.slots() == mirror.publications() == []


@pytest.mark.oldest_postgres_too
def test_reset_starts_over_and_drop_removes_what_was_created(loaded):
    loaded.sql("DELETE FROM t WHERE id = 1")
    loaded.project.run("query", "--sql", "RESET PIPELINE p")
    assert loaded.assert_equal_after_sync()["read"] == 2
    loaded.project.run("query", "--sql", "RESET PIPELINE p")
    loaded.project.run("query", "--sql", "DROP PIPELINE p")
    assert loaded.slots() == loaded.publications() == []


@pytest.mark.oldest_postgres_too
def test_a_slot_and_a_publication_of_the_users_are_used_and_left(mirror):
    mirror.sql(TABLE + ROWS + "CREATE TABLE other (n int); CREATE PUBLICATION mine FOR TABLE t")
    mirror.sql(f"SELECT pg_create_logical_replication_slot('{mirror.slot}', 'pgoutput')")
    mirror.sql("DELETE FROM t WHERE id = 1")
    mirror.configure(source={"publication_name": "mine"})
    assert mirror.assert_equal_after_sync()["read"] == 2
    mirror.sql("UPDATE t SET n = 0")
    mirror.assert_equal_after_sync()
    mirror.project.run("query", "--sql", "DROP PIPELINE p")
    assert (mirror.slots(), mirror.publications()) == ([[mirror.slot]], ["mine"])


def test_another_pipelines_slot_is_not_taken(loaded):
    loaded.configure(skippr={"workspace": "other"}, source={"publication_name": "second"})
    assert "belongs to the pipeline default/p" in loaded.sync(status=1)["stderr"]
    assert loaded.publications() == ["skippr_publication"]
