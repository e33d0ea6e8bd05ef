"""`verify --source` with sources of files, and with those that cannot be compared."""

import gzip
import json
import os

import pytest

from project import lines
from verified import Verified, repair


def rows(start, stop, **more):
    return lines(*({"id": n, "v": f"v{n}", **more} for n in range(start, stop)))


def load(project, postgres, **config):
    """Loads a.json and b.json into the table `t` of the database."""
    project.configure(lake=True, **config)
    text = json.loads(project.config_file.read_text())
    text["data_sinks"]["l"] = {"Postgres": postgres.block}
    project.config_file.write_text(json.dumps(text))
    project.write("a.json", rows(0, 10))
    project.write("b.json", rows(10, 30))
    project.sync()


def test_files_of_any_shape_equal_their_table(project):
    project.configure(
        lake=True,
        deadletters=True,
        metadata_columns=True,
        columns={"id": "long"},
        transform={"drop_fields": ["user.token"], "inject_fields": {"region": "eu"}},
    )
    project.write("a.json", lines({"id": 1, "n": 1, "tags": [], "user": {}}, {"id": "bad"}) + "{\n")
    project.write("b.csv", "id,n\n2,5\n2,5\n")
    project.sync()
    later = {"id": 3, "n": 1.5, "tags": ["x"], "user": {"name": "é", "token": 1}}
    project.write("c.json.gz", gzip.compress(lines(later, {"id": 4, "n": "many"}).encode()))
    project.sync()
    assert Verified(project).counts() == {"equal": 5, "deadlettered": 2}


def test_only_the_file_that_differs_is_loaded_again(project, postgres):
    load(project, postgres, source={"on_file_change": "replace"})
    postgres.sql("UPDATE t SET v = 'wrong' WHERE id = 3")
    found = Verified(project, ok=False)
    assert found.files() == {"a.json": "differs"}
    assert found.counts() == {"equal": 29, "missing": 1, "extra": 1}
    assert repair(project) == 10
    assert postgres.sql("SELECT count(*), min(v) FILTER (WHERE id = 3) FROM t") == [[30, "v3"]]
    assert project.sync()["read"] == 0

    postgres.sql("INSERT INTO t (id) VALUES (99)")
    assert Verified(project, ok=False).counts() == {"equal": 30, "extra": 1}
    assert repair(project) == 30


def test_a_table_that_does_not_record_files_is_loaded_again_if_that_loses_nothing(
    project, postgres
):
    load(project, postgres)
    postgres.sql("DELETE FROM t WHERE id = 12")
    assert Verified(project, ok=False).files() == {"b.json": "differs"}
    assert repair(project) == 30

    (project.root / "in/a.json").unlink()
    found = Verified(project)
    assert (found.files(), found.counts()) == ({"a.json": "gone"}, {"equal": 20, "unchecked": 10})
    postgres.sql("UPDATE t SET v = 'wrong' WHERE id = 12")
    refused = Verified(project, "--repair", ok=False)
    assert "--full-refresh --namespace t --force" in refused.errors
    assert postgres.sql("SELECT count(*) FROM t") == [[30]]


def test_a_merged_table_has_the_last_record_of_each_key(project, postgres):
    load(project, postgres, write_policy="merge_by_key", primary_key=["id"])
    project.write("c.json", lines({"id": 1, "v": "first"}, {"id": 1, "v": "last"}))
    project.sync()
    assert Verified(project).counts() == {"equal": 30}
    postgres.sql("UPDATE t SET v = 'first' WHERE id = 1")
    found = Verified(project, ok=False)
    assert (found.files(), found.counts()) == ({"c.json": "differs"}, {"equal": 29, "changed": 1})
    repair(project)

    project.write("a.json", lines({"id": 1, "v": "grown"}), mode="ab")
    project.sync()
    assert Verified(project).counts() == {"equal": 29, "unchecked": 1}


def test_a_row_from_no_file_excuses_only_one_changed_row(project, postgres):
    load(project, postgres, write_policy="merge_by_key", primary_key=["id"])
    project.session().write([{"id": 1, "v": "written"}], "t")
    assert Verified(project).counts() == {"equal": 29, "unchecked": 1}
    postgres.sql("UPDATE t SET v = 'wrong' WHERE id >= 10")
    assert Verified(project, ok=False).counts() == {"equal": 9, "unchecked": 1, "changed": 20}


def test_files_that_a_sync_has_yet_to_follow_are_named(project):
    project.configure(lake=True, source={"on_file_change": "replace", "on_file_delete": "remove"})
    for name, start in (("a", 0), ("b", 10), ("c", 20)):
        project.write(f"{name}.json", rows(start, start + 10))
    project.sync()
    project.write("a.json", rows(50, 51), mode="ab")
    project.write("b.json", rows(60, 62))
    (project.root / "in/c.json").unlink()
    project.write("d.json", rows(70, 71))
    assert Verified(project, ok=False).files() == {
        "a.json": "modified",
        "b.json": "modified",
        "c.json": "gone",
        "d.json": "not_loaded",
    }
    repair(project)
    assert Verified(project).counts() == {"equal": 14}


def test_an_edit_that_a_sync_cannot_see_is_found(project):
    project.configure(source={"namespace": None}, transform={"namespace_fields": ["kind"]})
    path = project.write("a.json", rows(0, 3, kind="x") + rows(0, 2, kind="y"))
    os.utime(path, (1, 1))
    project.sync()
    found = Verified(project)
    assert (found.counts("x"), found.counts("y")) == ({"equal": 3}, {"equal": 2})
    path.write_text(path.read_text().replace("v2", "v9"))
    os.utime(path, (1, 1))
    assert "a.json" in Verified(project, ok=False).errors + str(Verified(project, ok=False).tables)


def test_replaced_partitions_are_not_missing(project):
    transform = {"batch_partition_fields": ["day"]}
    project.configure(lake=True, write_policy="replace_partition", transform=transform)
    project.write("a.json", rows(0, 3, day=1) + rows(3, 5, day=2))
    project.sync()
    project.write("b.json", rows(4, 8, day=2))
    project.sync()
    assert Verified(project).counts() == {"equal": 7}


def test_a_table_whose_files_have_all_gone_is_not_ok(project):
    path = project.write("a.json", rows(0, 3))
    project.sync()
    path.unlink()
    assert Verified(project, ok=False).table()["verdict"] == "unchecked"


@pytest.mark.parametrize(
    ("section", "block", "reason"),
    [
        ("data_sources", {"Stdin": {}}, "a Stdin source cannot show again"),
        ("data_sources", {"HttpServer": {}}, "a HttpServer source cannot show again"),
        ("data_sinks", {"File": {"output_dir": "out"}}, "cannot read rows back from a File sink"),
    ],
)
def test_what_cannot_be_compared_is_not_ok(project, section, block, reason):
    project.configure(lake=True)
    project.write("a.json", rows(0, 3))
    project.sync()
    config = json.loads(project.config_file.read_text())
    config[section] = dict.fromkeys(config[section], block)
    project.config_file.write_text(json.dumps(config))
    assert reason in Verified(project, ok=False).errors


def test_repair_needs_source(project):
    assert "--source" in project.run("verify", "--repair", status=2).stderr
