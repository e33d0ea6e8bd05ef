"""SQL shows the same rows whether they are in the lake or still in the WAL."""

import json
import random
import shutil

import pytest

from project import lines

BY_ZONE_AND_MONTH = {
    "batch_partition_fields": ["place.zone"],
    "batch_time_fields": ["at"],
    "batch_time_unit": "month",
}


def merged(table, rows):
    for row in rows:
        rival = next((old for old in table if old["id"] == row["id"]), None)
        if rival is None or (rival["v"] or 0) <= (row["v"] or 0):
            table = [old for old in table if old is not rival] + [row]
    return table


def with_partitions_replaced(table, rows):
    def partition(row):
        return row["place"]["zone"], row["at"][:7]

    return [old for old in table if partition(old) not in map(partition, rows)] + rows


POLICIES = {
    "merge_by_key": ({"primary_key": ["id"], "version_field": "v"}, merged),
    "replace_partition": ({"transform": BY_ZONE_AND_MONTH}, with_partitions_replaced),
    "replace_table": ({}, lambda table, rows: rows),
}


def numbers(session, where="true"):
    return session.query(f"SELECT n FROM p.t WHERE {where} ORDER BY n")["n"].to_pylist()


@pytest.mark.parametrize("delivered", [0, 2], ids=["wal", "both"])
@pytest.mark.parametrize("policy", POLICIES)
def test_a_policy_applies_to_rows_in_flight(project, policy, delivered):
    options, apply = POLICIES[policy]
    chance, table = random.Random(5), []
    for run in range(4):
        rows = [
            {
                "n": run * 10 + n,
                "id": chance.randrange(9),
                "v": chance.choice([1, 2, 3, None]) if n else 1,
                "place": {"zone": chance.choice(["a", "b", None]) if n else "a"},
                "at": f"2031-0{chance.randrange(1, 4)}-{chance.choice(['01T00', '28T23'])}:00:00Z",
            }
            for n in range(7)
        ]
        table = apply(table, rows)
        project.write("rows.json" if policy == "replace_table" else f"{run}.json", lines(*rows))
        project.configure(lake=run < delivered, write_policy=policy, **options)
        project.session().sync(once=True)
        project.configure(lake=delivered > 0, write_policy=policy, **options)
        assert numbers(project.session()) == sorted(row["n"] for row in table)

    session = project.session()
    assert session.df().column_names == ["n", "id", "v", "place", "at"]
    # The lake's files hold none of these, but may outrank them.
    assert numbers(session, "n >= 20") == sorted(row["n"] for row in table if row["n"] >= 20)
    elsewhere = session.query("SET TimeZone = 'America/Lima'; SELECT count(*) AS n FROM p.t")
    assert elsewhere["n"].to_pylist() == [len(table)]


def test_a_lake_that_is_about_to_be_replaced_is_not_read(project):
    merging = {"write_policy": "merge_by_key", "primary_key": ["id"]}
    project.configure(lake=True)
    project.write("a.json", lines({"id": 1, "n": 1}))
    project.sync()
    project.configure(**merging)
    project.write("a.json", lines({"id": "x", "n": 2}, {"id": "x", "n": 3}, {"id": "y", "n": 4}))
    project.run("sync", "--once", "--full-refresh", "--force")
    project.write("b.json", lines({"id": "y", "n": 5}))
    project.sync()
    assert not project.run("query", "--sql", "FROM p.t").stderr

    project.configure(lake=True, **merging)
    shutil.rmtree(project.warehouse / "default/t/data")
    assert project.query("FROM p.t ORDER BY n") == [["x", 3], ["y", 5]]


def scans(plan):
    if plan["name"].strip() == "READ_PARQUET":
        yield plan["extra_info"]
    for child in plan["children"]:
        yield from scans(child)


def test_filters_and_projections_reach_the_scans_past_deletes_and_merges(project):
    merging = {"write_policy": "merge_by_key", "primary_key": ["id"]}
    for run, count in enumerate([100, 3, 2]):
        project.configure(lake=run < 2, **merging)
        rows = ({"id": id, "n": id * 10 + run, "unused": "x"} for id in range(count))
        project.write(f"{run}.json", lines(*rows))
        project.session().sync(once=True)
    project.configure(lake=True, **merging)
    session = project.session()
    assert numbers(session) == [2, 12, 21, *range(30, 1000, 10)]

    plan = session.query("EXPLAIN (FORMAT JSON) SELECT n FROM p.t WHERE n <> 5")
    found = list(scans(json.loads(plan["explain_value"][0].as_py())[0]))
    assert "unused" not in str(found)
    # The file with deletes, the file without, and the segment.
    assert sum("Filters" in scan for scan in found) == 3
