"""A table is loaded again to correct a cut row only where that undoes and holds up nothing."""

import pytest

from folder_files import csv_of, tables, zipped
from test_growing_files import finished


def load_a_cut_row(project):
    finished(project.write("a.csv", "n\n12"))
    project.write("b.csv", csv_of(1, 2))
    project.sync()
    project.write("a.csv", "345\n", "ab")


@pytest.mark.parametrize("updates", [False, True])
def test_what_others_did_to_the_table_stays(project, updates):
    project.configure(lake=True)
    load_a_cut_row(project)
    table = project.iceberg()
    row = table.scan("n = 1").to_arrow()
    table.delete("n = 1")
    if updates:
        table.append(row.set_column(0, "n", [[7]]).cast(row.schema))
    assert "others may have changed or deleted" in project.sync(status=1)["stderr"]
    assert sorted(project.iceberg().scan().to_arrow()["n"].to_pylist()) == [2, *[7] * updates, 12]


def test_a_new_file_that_fails_does_so_alone(project):
    load_a_cut_row(project)
    project.write("c.csv", b"n\n\xff\n")
    project.write("d.csv", csv_of(3))
    project.sync(status=1)
    assert tables(project) == {"t": [1, 2, 3, 12345]}


def test_other_files_load_while_the_correction_waits(project):
    load_a_cut_row(project)
    project.write("c.zip", zipped({"c.csv": csv_of(4)})[:-30])
    project.write("d.csv", csv_of(3))
    project.sync(status=1)
    assert tables(project) == {"t": [1, 2, 3, 12]}
    project.write("c.zip", zipped({"c.csv": csv_of(4)}))
    project.sync()
    assert tables(project) == {"t": [1, 2, 3, 4, 12345]}


def test_the_rows_of_a_file_that_is_now_skipped_stay(project):
    project.configure(source={"glob": ["LICENSE", "*.csv"]})
    project.write("LICENSE", csv_of(3))
    load_a_cut_row(project)
    project.configure()
    assert "rows of the skipped file in/LICENSE" in project.sync(status=1)["stderr"]
    assert tables(project) == {"t": [1, 2, 3, 12]}
