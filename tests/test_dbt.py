"""What `skipprd dbt` prints for the warehouses, and when it has nothing to print."""

import pytest
import yaml

from dbt_runs import HOSTILE, ask_dbt
from project import lines
from sinks import attach


def printed(project, block):
    """The source and the profile's output, for rows that are still in the WAL."""
    project.write("a.json", lines({"select": 1, "größe": 2, "p_zone": 3, "never": None}))
    project.sync()
    attach(project, "data_sink", block)
    sources, profiles = yaml.safe_load_all(project.run("dbt").stdout)
    (source,) = sources["sources"]
    return source, profiles["p"]["outputs"][profiles["p"]["target"]]


def column_names(table):
    return [column["name"] for column in table["columns"]]


def test_postgres_under_hostile_and_long_names(project, postgres):
    table = "t" * 100
    project.configure(source={"namespace": table})
    attach(project, "data_sink", {"Postgres": postgres.block | {"schema": HOSTILE}})
    project.write("a.json", lines({"xmin": 1, "c" * 100: 2}))
    project.sync()
    (row,) = ask_dbt(project, f"select * from {{{{ source('p', '{table}') }}}}")
    (source,) = yaml.safe_load(project.run("dbt", "sources").stdout)["sources"]
    assert row == dict(zip(column_names(source["tables"][0]), [1, 2], strict=True))


def test_snowflake(project, monkeypatch):
    for name in ("SNOWFLAKE_PASSWORD", "STAGE"):
        monkeypatch.setenv(name, "hunter2")
    block = {"account": "org-acme", "user": "me_${STAGE}", "warehouse": "w", "database": "raw"}
    source, output = printed(project, {"Snowflake": block | {"schema": '"Bronze"'}})
    assert output == {
        "type": "snowflake",
        "account": "org-acme",
        "user": "me_{{ env_var('STAGE') }}",
        "password": "{{ env_var('SNOWFLAKE_PASSWORD') }}",
        "warehouse": "w",
        "database": "raw",
        "schema": '"Bronze"',
    }
    assert (source["database"], source["schema"]) == ("raw", '"Bronze"')
    (table,) = source["tables"]
    assert (table["name"], table["identifier"]) == ("t", "T")
    reserved, foreign, plain = column_names(table)
    assert (reserved, foreign[:6], plain) == ("SELECT_", "GR_E__", "P_ZONE")


@pytest.mark.parametrize("plugin", ["Athena", "AthenaIceberg"])
def test_athena(project, plugin):
    block = {"s3_bucket": "bucket"} if plugin == "Athena" else {"warehouse": "s3://bucket/lake"}
    block |= {"glue_database_name": "Bronze", "region": "eu-west-1"}
    block |= {"athena_workgroup_name": "analysts", "athena_results_s3_bucket": "results"}
    source, output = printed(project, {plugin: block})
    assert output == {
        "type": "athena",
        "region_name": "eu-west-1",
        "database": "awsdatacatalog",
        "schema": "bronze",
        "work_group": "analysts",
        "s3_staging_dir": "s3://results/",
    }
    assert (source["database"], source["schema"]) == ("awsdatacatalog", "bronze")


def test_athena_columns_are_those_in_glue(project, aws):
    project.configure(transform={"batch_partition_fields": "zone"})
    attach(project, "data_sink", aws.athena_block())
    project.write("a.json", lines({"zone": 1, "p_zone": 2, "p_year": 3, "p_hour": 4, "größe": 5}))
    project.sync()
    (source,) = yaml.safe_load(project.run("dbt", "sources").stdout)["sources"]
    columns = aws.tables()["t"]["StorageDescriptor"]["Columns"]
    assert column_names(source["tables"][0]) == [column["Name"] for column in columns]


def test_nothing_to_hand_over(project):
    assert "p has no data sink" in project.run("dbt", status=1).stderr
    attach(project, "data_sink", {"Stdout": {}})
    assert "no way for dbt to read the Stdout sink" in project.run("dbt", status=1).stderr
    project.configure(lake=True)
    refused = project.run("dbt", status=1)
    assert (refused.stdout, "has no tables yet" in refused.stderr) == ("", True)
    assert "type: duckdb" in project.run("dbt", "profiles").stdout
