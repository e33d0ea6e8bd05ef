"""Replication across a standby's promotion."""

import pytest

from postgres_mirror import Mirror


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
