"""Replication across a standby's promotion."""

import pytest

from postgres_mirror import Mirror
from service import Service


def load(project, database):
    mirror = Mirror(project, database)
    mirror.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror.configure()
    mirror.sync()
    return mirror


def move(mirror, server):
    moved = Mirror(mirror.project, mirror.database.at(server))
    moved.configure()
    return moved


@pytest.mark.oldest_postgres_too
def test_a_slot_is_made_to_fail_over_where_the_server_can(mirror):
    load(mirror.project, mirror.database)
    fails_over = mirror.slots("to_jsonb(pg_replication_slots) -> 'failover'")
    assert fails_over == [[True if mirror.database.server.version >= 17 else None]]


@pytest.mark.oldest_postgres_too
def test_a_failover_that_lost_loaded_changes_stops_the_sync(project, primary):
    mirror = load(project, primary)
    with primary.server.standby(follows=False) as older:
        mirror.sql("INSERT INTO t SELECT generate_series(101, 200)")
        mirror.sync()
        older.promote()
        mirror = move(mirror, older)
        # Its log now reaches past our position, so only the timeline shows what happened.
        mirror.sql("INSERT INTO t SELECT generate_series(201, 280); SELECT pg_switch_wal()")
        mirror.sql("INSERT INTO t VALUES (281)")
        for _ in range(2):
            assert "went back to" in mirror.sync(status=1)["stderr"]
        project.run("sync", "--full-refresh", "--force")
        mirror.sql("INSERT INTO t VALUES (282)")
        mirror.assert_equal_after_sync()


@pytest.mark.oldest_postgres_too
def test_a_clean_switchover_goes_on(project, primary):
    mirror = load(project, primary)
    with primary.server.standby() as standby:
        mirror.sql("INSERT INTO t VALUES (2)")
        mirror.sync()
        mirror.sql("INSERT INTO t VALUES (3)")
        standby.catch_up_with(primary.server)
        primary.server.stop()
        standby.promote()
        mirror = move(mirror, standby)
        for key, changes in ((4, 2), (5, 1)):
            mirror.sql(f"INSERT INTO t VALUES ({key})")
            assert mirror.assert_equal_after_sync()["read"] == changes


@pytest.mark.parametrize("while_streaming", [False, True])
def test_the_standby_that_is_read_may_be_promoted(project, primary, while_streaming):
    mirror = load(project, primary)
    with primary.server.standby() as standby:
        mirror.sql("INSERT INTO t VALUES (2)")
        standby.catch_up_with(primary.server)
        mirror = move(mirror, standby)
        if while_streaming:
            with Service(project) as service:
                count = "select count(*) from p.postgres_t"
                service.until(lambda: project.query(count) == [[2]])
                standby.promote()
                mirror.sql("INSERT INTO t VALUES (3)")
                service.until(lambda: project.query(count) == [[3]])
        else:
            mirror.assert_equal_after_sync()
            standby.promote()
        mirror.sql("INSERT INTO t VALUES (4)")
        assert mirror.assert_equal_after_sync()["read"] == 1
        if while_streaming:
            primary.sql("INSERT INTO t SELECT generate_series(5, 500)")
            assert "went back to" in move(mirror, primary.server).sync(status=1)["stderr"]
