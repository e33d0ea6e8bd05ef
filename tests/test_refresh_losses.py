"""A full refresh of a source of records drops no row that the source cannot give again."""

import pytest

import web
from web import Api, Reply

POLICIES = {
    "append": {"write_policy": "append"},
    "merge": {"write_policy": "merge_by_key", "primary_key": ["id"]},
}


@pytest.fixture
def api():
    with Api() as server:
        yield server


def configure(project, api, **pipeline):
    web.configure(project, "HttpClient", {"url": api.url}, **pipeline)


def run(project, api, records, *flags, status=0):
    api.play(Reply(records))
    return project.run("sync", "--once", *flags, status=status)


def ids(project):
    return [key for (key,) in project.query("SELECT id FROM p.http ORDER BY id")]


@pytest.mark.parametrize("lake", [False, True])
@pytest.mark.parametrize("policy", POLICIES)
def test_other_rows_do_not_make_up_for_those_that_have_gone(project, api, policy, lake):
    configure(project, api, lake=lake, **POLICIES[policy])
    run(project, api, [{"id": 1}, {"id": 2}])
    later = [{"id": 2}, {"id": 3}, {"id": 4}]
    assert "has 1 row that" in run(project, api, later, "--full-refresh", status=1).stderr
    assert ids(project) == [1, 2]
    run(project, api, later, "--full-refresh", "--force")
    assert ids(project) == [2, 3, 4]


@pytest.mark.parametrize("policy", POLICIES)
def test_a_source_that_gives_every_row_again_needs_no_force(project, api, policy):
    records = [{"id": 1, "zip": 7, "at": {"x": [1]}}, {"id": 2, "zip": 8, "at": None}]
    configure(project, api, lake=True, **POLICIES[policy])
    run(project, api, records)
    configure(project, api, lake=True, columns={"zip": "string"}, **POLICIES[policy])
    run(project, api, [*records, {"id": 3, "new": True}], "--full-refresh")
    assert project.query("SELECT zip FROM p.http ORDER BY id") == [["7"], ["8"], [None]]


@pytest.mark.parametrize(("policy", "status"), [("append", 1), ("merge", 0)])
def test_an_earlier_version_of_a_row_counts_only_where_it_was_kept(project, api, policy, status):
    configure(project, api, **POLICIES[policy])
    run(project, api, [{"id": 1, "price": 5}])
    run(project, api, [{"id": 1, "price": 6}], "--full-refresh", status=status)
    assert project.query("SELECT price FROM p.http") == [[5 if status else 6]]
