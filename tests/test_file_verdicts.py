"""Which files are refused, and that `sync`, `doctor` and `discover` agree on them."""

import gzip

import pyarrow.parquet
import pytest

from project import lines, numbered
from test_json_shapes import parquet
from warehouses import MERGE, point_at


def columns(project):
    return dict(project.query("select column_name, column_type from (describe p.t)"))


def test_unrelated_files_leave_nothing_in_a_new_table(project):
    project.configure(metadata_columns=True, transform={"inject_fields": {"site": "x"}})
    project.write("shed=a/a.csv", "id,qty,site\n1,2,y\n")
    project.write("shed=a/b.csv", "town,site,shed\nOslo,y,a\n")
    project.write("shed=a/c.parquet", parquet(kg=[1], _commit=[1]))
    project.write("shed=a/d.csv", "ID,note\n2,fine\n")
    project.write("shed=a/e.json", lines({"other": 1}))
    for _ in range(2):
        message = project.sync(status=1)["stderr"]
        for word in "b.csv", "c.parquet", "`tables`", "namespace_from: file", "sheet", "exclude":
            assert word in message
    own = {name for name in columns(project) if not name.startswith("_")}
    assert own == {"id", "qty", "site", "shed", "note", "other"}
    assert project.query("select count(*) from p.t") == [[3]]


def test_a_declared_column_lets_an_unrelated_file_in(project):
    project.write("a.json", lines({"id": 1}))
    project.write("b.csv", "kg\n5\n")
    assert "shares no column" in project.sync(status=1)["stderr"]
    project.configure(columns={"kg": "long"})
    project.sync()
    assert project.query("select id, kg from p.t order by id") == [[1, None], [None, 5]]


def test_the_hint_cures_a_table_whose_only_file_has_new_columns(project):
    project.configure(source={"on_file_change": "replace"})
    project.write("a.csv", "id\n1\n")
    project.sync()
    project.write("a.csv", "kg\n55\n")
    cure = "sync --pipeline p --full-refresh --namespace t"
    assert cure in project.sync(status=1)["stderr"]
    assert project.query("select id from p.t") == [[1]]
    project.run(*cure.split())
    assert project.query("select kg from p.t") == [[55]]


def test_a_renamed_column_is_still_shared(project):
    project.write("a.csv", "id\n1\n")
    project.sync()
    project.run("query", "--sql", "ALTER TABLE p.t RENAME COLUMN id TO ref")
    project.write("b.csv", "ID\n2\n")
    project.sync()
    assert project.query("select ref from p.t order by 1") == [[1], [2]]


def test_a_table_that_is_replaced_may_change_all_its_columns(project):
    project.configure(write_policy="replace_table")
    old = project.write("m.csv", "id\n1\n")
    project.sync()
    project.write("a.csv", "kg\n5\n")
    assert "shares no column" in project.sync(status=1)["stderr"]
    old.unlink()
    project.sync()
    assert project.query("select kg from p.t") == [[5]]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        MERGE,
        {"transform": {"batch_partition_fields": ["id"]}},
    ],
    ids=["append", "merge", "partitioned"],
)
def test_a_header_alone_makes_a_table_that_its_first_rows_give_types(project, settings):
    project.configure(lake=True, **settings)
    project.write("a.csv", "id,qty\n")
    project.run("discover")
    project.sync()
    assert "qty" in project.iceberg().scan().to_arrow().column_names
    assert project.query("select id, qty from p.t") == []
    project.write("b.csv", "id,qty\n1,2\n")
    project.sync()
    assert project.iceberg().scan().to_arrow().to_pylist() == [{"id": 1, "qty": 2}]
    assert columns(project) == {"id": "BIGINT", "qty": "BIGINT"}


def test_a_header_alone_does_not_choose_the_types_of_a_table_with_no_sink(project):
    project.write("a.csv", "id,tags\n")
    project.sync()
    assert list(columns(project)) == ["id", "tags"]
    project.write("b.json", lines({"id": 1, "tags": [2]}))
    project.sync()
    assert project.query("from p.t") == [[1, [2]]]


def test_a_header_alone_makes_a_postgres_table(project, postgres):
    point_at(project, "Postgres", postgres.block, **MERGE)
    project.write("a.csv", "id,day\n")
    project.sync()
    assert not postgres.sql("SELECT id, day FROM t")
    project.write("b.csv", "id,day\n1,2031-03-04\n")
    project.sync()
    assert list(postgres.sql("SELECT id + 1, (day + 1)::text FROM t")[0]) == [2, "2031-03-05"]


def test_the_empty_file_in_a_folder_gives_way_to_the_first_rows(project):
    def read():
        return pyarrow.parquet.read_table(project.root / "out/t", columns=["id"]).to_pylist()

    point_at(project, "File", {"output_dir": "out"})
    project.write("a.csv", "id\n")
    project.sync()
    assert read() == []
    project.write("b.csv", "id\n1\n")
    project.sync()
    assert read() == [{"id": 1}]
    project.run("verify")


@pytest.mark.parametrize("hides", [False, True])
def test_rows_that_are_left_out_are_counted_and_told_of_once(project, hides):
    project.configure(chunk_bytes=16, transform={"drop_fields": ["qty"] if hides else []})
    project.write("a.csv", "item,qty\n" + "ash,2\nitem,qty\n" * 3 + "elm,3\n")
    result = project.sync()
    assert (result["total_rows"], result["filtered"]) == (4, 3)
    quote = "" if hides else ' ("item,qty")'
    assert result["stderr"].count(f"a repeated header{quote} and 2 more like it") == 1


REFUSED = {
    "z.bin": b"\x00\x01\x02\x03" * 10,
    "z.json": '{"n":}\n{"n":,}\n',
    "z.csv": "n,town\n1,Malmö\n".encode("cp1252"),
    "z.jsonl": lines(["ash", "red"], ["elm", "tan"]),
    "z.parquet": parquet(kg=[1]),
    "z.json.gz": gzip.compress(b'{"lost":1}\n')[:-6],
}


def test_doctor_and_discover_refuse_what_sync_does(project):
    project.write("a.json", numbered(20_000))
    project.write("b.json", lines({"late": 1}))
    for name, content in REFUSED.items():
        project.write(name, content)
    doctor = project.run("doctor", status=1)
    discover = project.run("discover", status=1)
    sync = project.sync(status=1)
    for name in REFUSED:
        for said in doctor.stdout + doctor.stderr, discover.stderr, sync["stderr"]:
            assert f"{name}:" in said
    assert list(columns(project)) == ["n", "late"]


def test_discover_shows_the_columns_of_files_beyond_the_sample(project):
    project.write("a.json", numbered(20_000))
    project.write("b.json", lines({"n": "x", "late": 1.5}))
    shown = project.session().discover()["t"]
    project.sync()
    assert list(shown) == list(columns(project))
    assert set(shown) == {"n", "n_string", "late"}


@pytest.mark.parametrize("command", ["doctor", "discover"])
def test_a_rewritten_file_is_named(project, command):
    project.write("a.csv", "n\n1\n")
    project.sync()
    project.write("a.csv", "n\n22\n")
    done = project.run(command, status=1)
    assert "a.csv: the file was rewritten" in done.stdout + done.stderr
    project.configure(source={"on_file_change": "append"})
    project.run(command)
