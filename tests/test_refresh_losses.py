"""A full refresh looks for the old rows among the new, and drops none without `--force`."""

import pytest

import web
from project import lines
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
    records = [{"id": 1, "zip": 7, "at": {"x": [{"a": 1}]}}, {"id": 2, "zip": 8, "at": None}]
    configure(project, api, lake=True, **POLICIES[policy])
    run(project, api, records)
    configure(project, api, lake=True, columns={"zip": "string"}, **POLICIES[policy])
    run(project, api, [*records, {"id": 3, "at": {"x": [{"b": 2}]}}], "--full-refresh")
    assert project.query("SELECT zip FROM p.http ORDER BY id") == [["7"], ["8"], [None]]


@pytest.mark.parametrize(("policy", "status"), [("append", 1), ("merge", 0)])
def test_an_earlier_version_of_a_row_counts_only_where_it_was_kept(project, api, policy, status):
    configure(project, api, **POLICIES[policy])
    run(project, api, [{"id": 1, "price": 5}])
    run(project, api, [{"id": 1, "price": 6}], "--full-refresh", status=status)
    assert project.query("SELECT price FROM p.http") == [[5 if status else 6]]


@pytest.mark.parametrize("later", [{"cur": "EUR", "rate": 1.5}, {"cur": "EUR", "price": 1}])
def test_a_column_that_changes_type_or_goes_still_counts(project, api, later):
    configure(project, api, **POLICIES["append"])
    run(project, api, [{"cur": "EUR", "rate": 1}])
    assert "has 1 row that" in run(project, api, [later], "--full-refresh", status=1).stderr
    configure(project, api, transform={"drop_fields": ["rate"]}, **POLICIES["append"])
    run(project, api, [later], "--full-refresh")


def test_history_is_not_merged_away(project, api):
    configure(project, api, **POLICIES["append"])
    for price in (5, 6):
        run(project, api, [{"id": 1, "price": price}])
    configure(project, api, **POLICIES["merge"])
    refused = run(project, api, [{"id": 1, "price": 6}], "--full-refresh", status=1)
    assert "has 1 row that" in refused.stderr


def test_a_table_that_a_scrape_no_longer_feeds_is_emptied(project, api):
    configure(project, api, write_policy="replace_table", transform={"namespace_fields": ["kind"]})
    run(project, api, [{"kind": "a"}, {"kind": "b"}])
    run(project, api, [{"kind": "a"}])
    assert project.query("SELECT count(*) FROM p.b") == [[0]]


def test_a_rewritten_file_must_still_have_its_rows(project):
    project.configure(lake=True)
    project.write("today.json", '{"n": 1}\n{"n": 2}\n')
    project.sync()
    project.write("today.json", '{"n": 3}\n{"n": 2}\n')
    assert "has 1 row that" in project.run("sync", "--full-refresh", status=1).stderr
    project.write("today.json", '{"n": 3}\n{"n": 2}\n{"n": 1}\n')
    project.run("sync", "--full-refresh")
    assert project.query("SELECT sum(n) FROM p") == [[6]]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ([{"x": 19.99}], [{"x": 20}]),
        ([{"x": "007"}, {"x": "7"}], [{"x": 7}, {"x": 7}]),
        ([{"x": "2031-03-04T10:30:00"}], [{"x": "2031-03-04"}]),
        ([{"id": 1, "x": "precious"}], [{"id": 1, "x": None}, {"id": 2, "x": 5}]),
        ([{"id": 1, "x": 1}, {"id": 2, "x": "a sibling's"}], [{"id": 1, "x": 1}, {"id": 2}]),
    ],
)
def test_no_value_is_rounded_to_match(project, api, earlier, later):
    configure(project, api, **POLICIES["append"])
    run(project, api, earlier)
    assert "has 1 row that" in run(project, api, later, "--full-refresh", status=1).stderr
    run(project, api, earlier, "--full-refresh")


def test_a_key_that_comes_again_at_a_lower_version_is_lost(project, api):
    configure(project, api, version_field="u", **POLICIES["merge"])
    run(project, api, [{"id": 1, "u": 5}])
    run(project, api, [{"id": 1, "u": 1}], "--full-refresh", status=1)
    run(project, api, [{"id": 1, "u": 6}], "--full-refresh")


def test_loading_merged_files_again_brings_back_no_older_row(project):
    source = {"namespace": "t", "on_file_delete": "remove"}
    project.configure(source=source, **POLICIES["merge"])
    for name, key in (("a", 1), ("b", 1), ("c", 9)):
        project.write(name, lines({"id": key, "v": name}))
    project.sync()
    project.write("a", lines({"id": 1, "v": "a"}, {"id": 1, "v": "latest"}))
    project.sync()
    assert "after later files" in project.run("sync", "--full-refresh", status=1).stderr
    (project.root / "in/c").unlink()
    assert "after later files" in project.sync(status=1)["stderr"]
    assert project.query("SELECT v FROM p WHERE id = 1") == [["latest"]]
