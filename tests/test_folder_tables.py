"""Which files are read, and into which tables: `tables`, sheets, partitions and clutter."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from folder_files import csv_of, follow_hint, tables, workbook, zipped
from test_s3_source import read_from


def configure(project, entries=None, *, settings=None, **source):
    project.configure(source={"namespace": None, "tables": entries, **source}, **(settings or {}))


def write_all(project, files):
    for name, content in files.items():
        project.write(name, content)


# `tables`


def test_each_entry_has_its_own_keys_over_the_sources(project):
    entries = {
        "Sales": {"glob": "sales_*.csv", "decimal_separator": ",", "encoding": "cp1252"},
        "raw": {"glob": ["raw/*", "*.dat"], "skip_rows": 1},
    }
    configure(project, entries, delimiter=";", decimal_separator=".")
    files = {"sales_1.csv": b"n;t\n1.250;\xe9\n", "old/Sales_2.CSV": "n;t\n2,5;a\n"}
    write_all(project, {**files, "raw/a.csv": "x;y\nn;t\n1.250;a\n", "other.csv": csv_of(7)})
    stderr = project.sync()["stderr"]
    assert "matches 1 file, so the usual rule names the table: in/other.csv" in stderr
    assert tables(project) == {"sales": [2.5, 1250], "raw": [1.25], "p": [7]}


def test_a_file_that_misses_the_entry_of_its_neighbours_is_named(project):
    configure(project, {"a": {"glob": "logs/a*"}})
    write_all(project, {"logs/a.csv": csv_of(1), "logs/b.csv": csv_of(2), "x/b.csv": csv_of(3)})
    assert (
        "matches 1 file, so the usual rule names the table: in/logs/b.csv"
        in project.sync()["stderr"]
    )


def test_namespace_takes_the_rest(project):
    configure(project, {"a": {"glob": "a*"}, "later": {"glob": "later*"}}, namespace="rest")
    write_all(project, {"a.csv": csv_of(1), "x/b.csv": csv_of(2)})
    assert "no file matches later" in project.sync()["stderr"]
    assert tables(project) == {"a": [1], "rest": [2]}


def test_a_file_of_two_entries_fails_alone(project):
    configure(project, {"a": {"glob": "a*"}, "b": {"glob": "*b.csv"}})
    write_all(project, {"a.csv": csv_of(1), "ab.csv": csv_of(2)})
    assert "in/ab.csv: the file matches both a and b" in project.sync(status=1)["stderr"]
    assert tables(project) == {"a": [1]}


@pytest.mark.parametrize("glob", ["sale_*.csv", "slaes_*.csv", "sales_*.cvs", "sales-*.csv"])
def test_a_misspelt_pattern_sends_no_file_elsewhere(project, glob):
    configure(project, {"sales": {"glob": glob}})
    write_all(project, {"sales_1.csv": csv_of(1), "sales_2.csv": csv_of(2), "x.csv": csv_of(3)})
    assert "nearly matches this one" in project.sync(status=1)["stderr"]
    configure(project, {"sales": {"glob": "sales_*.csv"}})
    project.sync()
    assert tables(project) == {"sales": [1, 2], "p": [3]}


def test_another_year_is_no_misspelling(project):
    configure(project, {"next": {"glob": "sales_2032*"}})
    project.write("sales_2031.csv", csv_of(1))
    project.sync()
    assert tables(project) == {"p": [1]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"tables": {"a": {"delimiter": ";"}}}, "tables.a.glob: is required"),
        ({"tables": {"a b": {"glob": "a"}, "A-B": {"glob": "b"}}}, "names the table a_b too"),
        ({"tables": {"a": {"glob": "a", "quote": "''"}}}, "tables.a.quote: a quote is one"),
        ({"delimiter": "|", "escape": "|"}, "escape: this is the delimiter too"),
    ],
)
def test_a_bad_key_is_refused_in_its_place(project, source, message):
    project.configure(source=source)
    done = project.run("sync", "--once", status=None)
    assert done.returncode != 0
    assert message in done.stderr


@pytest.mark.parametrize("lake", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, {"s": {"glob": "sales*"}}, {"s": [1, 3], "p": [2]}),
        (None, {"s": {"glob": "sales*"}, "o": {"glob": "other*"}}, {"s": [1, 3], "o": [2]}),
        ({"s": {"glob": "sales*"}}, None, {"p": [1, 2, 3]}),
    ],
)
def test_loaded_files_change_tables_only_by_a_refresh(project, lake, before, after, expected):
    configure(project, before, settings={"lake": lake})
    write_all(project, {"sales_1.csv": csv_of(1), "other.csv": csv_of(2)})
    project.sync()
    loaded = tables(project)
    configure(project, after, settings={"lake": lake})
    (project.root / "in/sales_1.csv").rename(project.root / "in/sales_0.csv")
    project.write("sales_2.csv", csv_of(3))
    for _ in range(2):
        stderr = project.sync(status=1)["stderr"]
        assert "the source's `tables` has changed" in stderr
    assert tables(project) == loaded
    follow_hint(project, stderr)
    assert project.sync()["total_rows"] == 0
    assert tables(project) == expected


@pytest.mark.parametrize("bad", ["other_2.csv", "sales_2.csv"])
def test_rows_leave_one_table_only_as_they_enter_the_other(project, bad):
    configure(project)
    write_all(project, {"sales_1.csv": csv_of(1), "other.csv": csv_of(2)})
    project.sync()
    configure(project, {"s": {"glob": "sales*"}})
    path = project.write(bad, b"n\n\xff\n")
    project.run("sync", "--full-refresh", status=1)
    assert tables(project) == {"p": [1, 2]}
    path.unlink()
    follow_hint(project, project.sync(status=1)["stderr"])
    assert tables(project) == {"s": [1], "p": [2]}


def test_mirrored_tables_follow_a_new_entry_at_once(project):
    settings = {"write_policy": "replace_table"}
    configure(project, settings=settings)
    write_all(project, {"sales.csv": csv_of(1), "other.csv": csv_of(2)})
    project.sync()
    configure(project, {"s": {"glob": "sales*"}}, settings=settings)
    project.sync()
    assert tables(project) == {"s": [1], "p": [2]}


def test_an_entry_for_the_table_that_files_have_changes_nothing(project):
    configure(project)
    project.write("sales/a.csv", csv_of(1))
    project.sync()
    configure(project, {"sales": {"glob": "sales/*"}})
    assert project.sync()["total_rows"] == 0


def test_a_file_that_is_renamed_while_its_encoding_changes_does_not_load_twice(project):
    project.configure(source={"encoding": "cp1252"})
    path = project.write("a.csv", "n,town\n1,Тверь\n".encode("cp1251"))
    project.sync()
    project.configure(source={"encoding": "cp1251"})
    path.rename(path.with_name("b.csv"))
    assert "in/b.csv: the file was rewritten" in project.sync(status=1)["stderr"]
    project.run("sync", "--full-refresh", "--force")
    assert project.query("SELECT n, town FROM p.t") == [[1, "Тверь"]]


# Workbooks

BOOKS = {"a.xlsx": workbook(Orders=[1], Blank=[], Items=[2]), "b.xlsx": workbook(Tabelle1=[3])}


@pytest.mark.parametrize(
    ("folder", "source", "expected"),
    [
        ("", {}, {"orders": [1], "items": [2], "p": [3]}),
        ("", {"namespace": "t"}, {"t": [1, 2, 3]}),
        ("shop/", {}, {"shop_orders": [1], "shop_items": [2], "shop": [3]}),
        ("", {"namespace_from": "file"}, {"a_orders": [1], "a_items": [2], "b": [3]}),
        ("", {"exclude": "a.xlsx/Items"}, {"orders": [1], "p": [3]}),
        ("", {"tables": {"x": {"glob": "*"}}}, {"x_orders": [1], "x_items": [2], "x": [3]}),
        (
            "",
            {
                "tables": {
                    "o": {"glob": "a*", "sheet": "orders"},
                    "i": {"glob": "a*", "sheet": "Items"},
                }
            },
            {"o": [1], "i": [2], "p": [3]},
        ),
    ],
)
def test_the_table_of_a_sheet(project, folder, source, expected):
    project.configure(source={"namespace": None, **source})
    write_all(project, {folder + name: content for name, content in BOOKS.items()})
    project.sync()
    assert tables(project) == expected


def test_a_missing_sheet_fails_its_workbook(project):
    project.configure(source={"sheet": "Order"})
    write_all(project, {"a.xlsx": BOOKS["a.xlsx"], "c.xlsx": workbook(Order=[4], Other=[5])})
    stderr = project.sync(status=1)["stderr"]
    assert "in/a.xlsx: the workbook has no sheet Order" in stderr
    assert "'Orders'" in stderr
    assert tables(project) == {"t": [4]}


def test_a_sheet_keeps_its_table_and_its_place(project):
    configure(project, on_file_change="replace")
    for sheets, new_rows, expected in [
        ({"A": [1]}, 1, {"s": [1]}),
        ({"B": [5], "A": [1, 2]}, 2, {"s": [1, 2], "s_b": [5]}),
        ({"B": [6], "A": [1, 2]}, 1, {"s": [1, 2], "s_b": [6]}),
        ({"B": [6], "Renamed": [1, 2, 3]}, 1, {"s": [1, 2, 3], "s_b": [6]}),
        ({"B": [6, 7]}, 1, {"s": [1, 2, 3], "s_b": [6, 7]}),
    ]:
        project.write("s/book.xlsx", workbook(**sheets))
        assert project.sync()["total_rows"] == new_rows
        assert tables(project) == expected


@pytest.mark.parametrize(("first", "orders"), [(False, "s_orders"), (True, "s")])
def test_sheets_of_one_name_share_a_table_whatever_is_beside_them(project, first, orders):
    configure(project)
    project.write("s/1.xlsx", workbook(Orders=[1], Returns=[]))
    if first:
        project.sync()
    project.write("s/2.xlsx", workbook(Orders=[2], Returns=[3]))
    project.write("s/3.xlsx", workbook(Orders=[], Returns=[4]))
    project.sync()
    assert tables(project) == {orders: [1, 2], "s_returns": [3, 4]}


def test_two_sheets_do_not_share_a_table_by_chance(project):
    configure(project)
    project.write("a.xlsx", workbook(**{"Sales $": [1], "Sales %": [2]}))
    assert "gives the table sales too" in project.sync(status=1)["stderr"]
    configure(project, {n: {"glob": "*", "sheet": f"Sales {s}"} for n, s in ["a$", "b%"]})
    project.sync()
    assert tables(project) == {"a": [1], "b": [2]}


def test_a_sheet_that_is_renamed_and_edited_is_rewritten(project):
    project.write("report.xlsx", workbook(Monday=[1, 2]))
    project.sync()
    project.write("report.xlsx", workbook(Tuesday=[0, 1, 2]))
    for _ in range(2):
        assert "report.xlsx/Tuesday: the file was rewritten" in project.sync(status=1)["stderr"]
    project.configure(source={"on_file_change": "replace"})
    project.sync()
    assert tables(project) == {"t": [0, 1, 2]}


@pytest.mark.parametrize("source", [{"sheet": "B"}, {"exclude": "a.xlsx/A"}])
def test_a_sheet_that_is_no_longer_chosen_has_not_been_renamed(project, source):
    project.configure(source={"sheet": "A"})
    project.write("a.xlsx", workbook(A=[1], B=[2]))
    project.sync()
    project.configure(source=source)
    project.sync()
    assert tables(project) == {"t": [1, 2]}


# `key=value` folders

DAYS = "SELECT day, n FROM p.t ORDER BY ALL"


def test_folders_become_columns(project):
    project.configure(source={"path": "in/above=1"})
    project.write("above=1/city=S%C3%A3o+P%2F5%/a=b.csv", csv_of(1))
    project.write("above=1/city=__HIVE_DEFAULT_PARTITION__/a.csv", csv_of(2))
    project.write("above=1/city=x/city=y.zip", zipped({"city=Bern/a.csv": csv_of(3)}))
    project.sync()
    rows = project.session().df("t").sort_by("n").to_pylist()
    assert rows == [{"n": n, "city": city} for n, city in enumerate(["São+P/5%", None, "Bern"], 1)]


def test_equal_files_of_two_partitions_are_two_files(project):
    first = project.write("day=1/a.csv", csv_of(7))
    project.write("day=2/a.csv", csv_of(7))
    assert "identical" not in project.sync()["stderr"]
    first.unlink()
    project.sync()
    project.write("day=3/a.csv", csv_of(7))
    project.sync()
    assert project.query(DAYS) == [[1, 7], [2, 7], [3, 7]]


@pytest.mark.parametrize("origin", ["day=1/a.csv", "a.csv"])
def test_a_move_to_another_partition_is_a_change(project, origin):
    path = project.write(origin, csv_of(7))
    other = project.write("day=2/b.csv", csv_of(8))
    project.sync()
    other.rename(other.with_name("renamed.csv"))
    path.rename(other.with_name("a.csv"))
    for _ in range(2):
        assert "values of other `key=value` folders" in project.sync(status=1)["stderr"]
    project.configure(source={"on_file_change": "replace"})
    project.sync()
    assert project.sync()["total_rows"] == 0
    assert project.query(DAYS) == [[2, 7], [2, 8]]


def test_a_file_that_grows_as_it_changes_partitions_does_not_load_twice(project):
    path = project.write("day=1/a.csv", csv_of(7))
    project.sync()
    path.unlink()
    project.write("day=2/a.csv", csv_of(7, 8))
    assert "values of other `key=value` folders" in project.sync(status=1)["stderr"]
    project.configure(source={"on_file_change": "replace"})
    project.sync()
    assert project.query(DAYS) == [[2, 7], [2, 8]]


def test_a_snapshot_that_expires_as_an_equal_one_arrives_has_not_moved(project):
    project.configure(source={"on_file_change": "replace"})
    oldest = project.write("day=1/a.csv", csv_of(7))
    project.write("day=2/a.csv", csv_of(7))
    project.sync()
    oldest.unlink()
    project.write("day=3/a.csv", csv_of(7))
    project.sync()
    assert project.query(DAYS) == [[1, 7], [2, 7], [3, 7]]


def test_a_table_without_the_columns_keeps_its_own_until_a_refresh(project):
    project.configure(source={"path": "in/day=1"})
    project.write("day=1/a.csv", csv_of(7))
    project.sync()
    project.configure()
    project.write("day=2/a.csv", csv_of(8))
    stderr = project.sync()["stderr"]
    assert project.query("SELECT * FROM p.t ORDER BY n") == [[7], [8]]
    follow_hint(project, stderr)
    project.write("day=3/a.csv", csv_of(9))
    project.sync()
    assert project.query(DAYS) == [[1, 7], [2, 8], [3, 9]]


# Clutter

CLUTTER = """_temporary/0/a.csv _spark_metadata/0 _metadata _common_metadata _started_12
    _committed_12 _SUCCESS.1 x_$folder$ a.csv.crdownload Thumbs.db desktop.ini a.csv.sha256
    SHA256SUMS ~$a.xlsx ~$a.csv LICENSE License.txt README README_first.txt notes.md a.pdf a.docx
    index.html logo.PNG load.py a.csv~ a.csv.bak a.csv:Zone.Identifier _tmp.-ext-10000/000000_0
    _task_tmp.-ext-1/0 @eaDir/a.csv __magic/job/a.csv day=1.tmp/a.csv""".split()  # noqa: SIM905
DATA = """_orders.csv license.csv readme_stats.json licenses/a licenses.txt authors.txt
    _started_jobs.csv _metadata.csv metadata/a.metadata.json temporary/a.csv
    a.md.csv""".split()  # noqa: SIM905


def test_clutter_is_skipped_with_one_note_and_data_is_not(project):
    project.configure(source={"format": "csv"})
    write_all(project, dict.fromkeys(CLUTTER, csv_of(-1)))
    write_all(project, {name: csv_of(n) for n, name in enumerate(DATA)})
    [note] = project.sync()["stderr"].splitlines()
    assert f"skipped {len(CLUTTER)} files" in note
    assert tables(project) == {"t": list(range(len(DATA)))}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"path": "in/a.md"}, [1]),
        ({"path": "in/*.md"}, [1]),
        ({"glob": "*.md"}, [1]),
        ({"glob": ["LICENSE", "*.csv"]}, [2, 4]),
        ({"glob": "_temporary/*"}, [3]),
        ({"glob": "*"}, [4]),
    ],
)
def test_a_file_that_is_asked_for_is_read(project, source, expected):
    project.configure(source={"format": "csv", **source})
    names = ["a.md", "LICENSE", "_temporary/a.csv", "b.csv", "~$b.csv"]
    write_all(project, {name: csv_of(n) for n, name in enumerate(names, 1)})
    project.sync()
    assert tables(project) == {"t": expected}


def test_a_loaded_file_that_is_now_skipped_has_not_been_deleted(project):
    project.configure(source={"glob": ["LICENSE", "*.csv"], "on_file_delete": "remove"})
    path = project.write("LICENSE", csv_of(1))
    project.write("a.csv", csv_of(2))
    project.sync()
    project.configure(source={"on_file_delete": "remove"})
    project.sync()
    assert tables(project) == {"t": [1, 2]}
    path.unlink()
    project.sync()
    assert tables(project) == {"t": [2]}


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "a Delta"),
        ("metadata/v1.metadata.json", "an Iceberg"),
        ("metadata/00001-5e1f.gz.metadata.json", "an Iceberg"),
        (".hoodie/hoodie.properties", "a Hudi"),
    ],
)
def test_the_folder_of_a_table_format_is_refused(project, marker, kind):
    configure(project, glob="*.csv")
    files = {f"lake/{marker}": "{}", "lake/data/a.csv": csv_of(1), "lake/b.csv": csv_of(2)}
    write_all(project, {**files, "lakes/a.csv": csv_of(3)})
    assert project.sync(status=1)["stderr"].count(f"in/lake/: this is {kind} table") == 1
    configure(project, exclude="lake")
    project.sync()
    assert tables(project) == {"lakes": [3]}


def write_parquet(project, name):
    pq.write_table(pa.table({"n": [1]}), project.write(name, ""))


@pytest.mark.parametrize(
    ("marker", "folder", "kind"),
    [
        ("metadata/v1.metadata.json", "data", "an Iceberg"),
        ("metadata/v1.metadata.json", "data/day=1", "an Iceberg"),
        ("_delta_log/00000000000000000000.json", "year=1/day=1", "a Delta"),
        (".hoodie/hoodie.properties", "2031/01", "a Hudi"),
    ],
)
def test_a_path_inside_a_table_format_is_refused(project, marker, folder, kind):
    project.write(marker, "{}")
    write_parquet(project, f"{folder}/a.parquet")
    project.configure(source={"path": f"in/{folder}"})
    assert f"this is part of {kind} table" in project.sync(status=1)["stderr"]
    write_parquet(project, "export/data/a.parquet")
    project.configure(source={"path": "in/export/data"})
    project.sync()
    assert tables(project) == {"t": [1]}


def test_a_prefix_inside_a_table_format_is_refused(project, bucket):
    bucket.put_all({"t/metadata/v1.metadata.json": "{}", "t/data/a.parquet": "PAR1"})
    read_from(project, bucket, s3_prefix="t/data")
    assert "this is part of an Iceberg table" in project.sync(status=1)["stderr"]


def test_to_exclude_its_metadata_does_not_hide_a_table(project):
    project.configure(source={"exclude": "metadata"})
    write_all(project, {"metadata/v1.metadata.json": "{}", "data/a.csv": csv_of(1)})
    assert "this is an Iceberg table" in project.sync(status=1)["stderr"]
