"""The dbt examples, as their run.sh runs them."""

import json
import shutil

import duckdb
import pytest

from dbt_runs import run_with_dbt
from postgres_server import PASSWORD
from skippr_dev.places import ROOT

RIDES = [
    json.loads(line)
    for file in (ROOT / "examples/bikehire/data/rides").iterdir()
    for line in file.read_text().splitlines()
]
TOTALS = [len(RIDES), pytest.approx(sum(ride["fare"] for ride in RIDES))]


def run_example(name, root, **variables):
    left_by_a_run = shutil.ignore_patterns(".skippr", "target", "*.duckdb")
    for folder in ("bikehire", name):
        shutil.copytree(ROOT / "examples" / folder, root / folder, ignore=left_by_a_run)
    return run_with_dbt([root / name / "run.sh"], root, root / "home", **variables)


def test_bronze_to_dbt_to_soda_on_postgres(tmp_path, postgres):
    login = postgres.block | {"password": PASSWORD}
    variables = {f"POSTGRES_{key.upper()}": str(value) for key, value in login.items()}
    output = run_example("dbt-postgres", tmp_path, **variables)
    assert "No failures. No warnings. No errors." in output
    totals = "SELECT sum(rides), sum(takings)::float FROM bronze_gold.daily_takings"
    assert postgres.sql(totals) == [TOTALS]
    assert PASSWORD not in (tmp_path / "dbt-postgres/profiles.yml").read_text()


def test_the_lake_read_by_dbt_duckdb(tmp_path):
    run_example("dbt-duckdb", tmp_path, BIKEHIRE_WAREHOUSE=(tmp_path / "lake").as_uri())
    with duckdb.connect(tmp_path / "dbt-duckdb/dbt.duckdb", read_only=True) as database:
        assert (
            list(database.sql("SELECT sum(rides), sum(takings) FROM stations").fetchall()[0])
            == TOTALS
        )
