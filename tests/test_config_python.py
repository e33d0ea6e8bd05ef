"""The Python Config API."""

import enum
import inspect
import os
import pickle
import re
import subprocess
from pathlib import Path

import pytest
import yaml

import skippr
from project import lines
from skippr import (
    Config,
    ConfigError,
    DataSinkFile,
    DataSinkSkipprLake,
    DataSourceFile,
    DynamoDbStore,
    EnvRef,
    NamespaceSettings,
    ObjectStore,
    Pipeline,
    S3Storage,
    SqliteStore,
    Transform,
)
from skippr_dev.places import ROOT, dev_tree

LAKE = {"warehouse": "file:///lake", "catalog_table": "catalog"}


def written(config):
    return yaml.safe_load(config.to_yaml())


def test_a_config_in_memory_runs_without_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.json").write_text(lines({"n": "7", "secret": 1, "at": {"x": 2}}))
    config = Config()
    pipeline = Pipeline(
        data_source=config.data_source("s", DataSourceFile(path=Path("a.json"))),
        transform=Transform(
            flatten_events=True,
            drop_fields=("secret",),
            inject_fields={"i": 1, "f": 2.0, "b": True, "t": "1"},
        ),
        namespaces={"p": NamespaceSettings(columns={"n": "long"})},
    )
    session = skippr.Session(config.pipeline("p", pipeline))
    session.sync(once=True)
    (row,) = session.df().to_pylist()
    assert row == {"n": 7, "at_x": 2, "i": 1, "f": 2.0, "b": True, "t": "1"}
    assert [type(row[key]) for key in "ifb"] == [int, float, bool]
    assert not Path("skippr.yml").exists()


def test_settings_chain():
    config = Config().workspace("w").tenant(EnvRef("TENANT"))
    config.storage(S3Storage("state", wal_bucket="wal")).store(DynamoDbStore("journal"))
    assert written(config)["skippr"] == {
        "workspace": "w",
        "tenant": "${TENANT}",
        "skipprd_el_storage_mode": "s3",
        "skippr_s3_bucket": "state",
        "wal_s3_bucket": "wal",
        "store": {"type": "dynamodb", "name": "journal"},
    }
    assert written(config.store(SqliteStore()))["skippr"]["store"] == {"type": "sqlite"}


def test_a_default_overwrites_nothing_and_a_nested_field_is_replaced_whole():
    config = Config()
    first = ObjectStore(type="r2", region="auto")
    config.data_sink("l", DataSinkSkipprLake(**LAKE, table_namespace="bronze", object_store=first))
    config.data_sink("l", DataSinkSkipprLake(**LAKE, object_store=ObjectStore(path_style=False)))
    assert written(config)["data_sinks"]["l"]["SkipprLake"] == {
        **LAKE,
        "table_namespace": "bronze",
        "object_store": {"path_style": False},
    }


def test_save_keeps_comments_and_what_others_added(tmp_path):
    file = tmp_path / "skippr.yml"
    text = "# Ours.\ndata_sources:\n  a:\n    File:\n      path: a  # Keep.\n"
    file.write_text(text)
    config = Config.load(file)
    config.pipeline("p", Pipeline(data_source=config.get_data_source("a")))
    file.write_text(text + "  theirs:\n    Stdin:\n")
    config.save()
    assert "# Ours." in file.read_text()
    assert "path: a  # Keep.\n  theirs:" in file.read_text()
    assert Config.load(file).get_pipeline("p").name == "p"
    with pytest.raises(ConfigError, match="no file yet"):
        Config().save()


@pytest.mark.parametrize("role", ["pipeline", "data_sink", "schema_sink", "deadletter_sink"])
def test_getters_return_equal_refs_and_suggest_names(role):
    config = Config()
    block = {"pipeline": Pipeline(), "schema_sink": skippr.SchemaSinkSkipprLake()}
    ref = getattr(config, role)("rides", block.get(role, DataSinkFile(output_dir="out")))
    get = getattr(config, f"get_{role}")
    assert get("rides") == ref
    with pytest.raises(ValueError, match=r"(?s)'ridse'.*'rides'"):
        get("ridse")


def test_refs_are_checked_for_kind_and_owner():
    config, other = Config(), Config()
    source = config.data_source("s", DataSourceFile(path="in"))
    other.data_source("s", DataSourceFile(path="elsewhere"))
    copy = config.schema_sink("c", skippr.SchemaSinkSkipprLake())
    before = other.to_yaml()
    with pytest.raises(ConfigError, match=r"pipelines\.p\.data_source.*another Config"):
        other.pipeline("p", Pipeline(data_source=source))
    with pytest.raises(ConfigError, match="another Config"):
        other.data_sink("l", DataSinkSkipprLake(**LAKE), schema_sink=copy)
    assert other.to_yaml() == before
    for mistake in (
        lambda: Pipeline(data_sink=source),
        lambda: Pipeline(data_source="s"),
        lambda: skippr.Session("p"),
        lambda: skippr.Session(source),
        lambda: config.data_sink("d", DataSourceFile(path="in")),
        lambda: config.deadletter_sink("d", DataSinkSkipprLake(**LAKE)),
        lambda: config.data_sink("d", DataSinkSkipprLake(**LAKE), schema_sink=source),
        lambda: config.storage("local"),
    ):
        with pytest.raises(TypeError, match=r"takes .*, not "):
            mistake()


MISTYPED = """\
from pathlib import Path
from skippr import *
config = Config().workspace(EnvRef("W")).storage(LocalStorage())
source = config.data_source("s", DataSourceFile(path=Path("in"), glob=["*"], header=EnvRef("H")))
lake = config.data_sink("l", DataSinkSkipprLake(warehouse="w", catalog_table="c"), schema_sink="x")
dead = config.deadletter_sink("d", DataSinkFile(format="json"))
Session(config.pipeline("p", Pipeline(data_source=source, data_sink=lake, deadletter_sink=dead)))
Session("p")  # arg-type
Session(source)  # arg-type
Pipeline(data_source=lake)  # arg-type
Pipeline(data_sink=dead)  # arg-type
Pipeline(data_source="s")  # arg-type
DataSinkSkipprLake(warehouse="w")  # call-arg
DataSourceFile(pth="in")  # call-arg
DataSourceFile(path="in", format="pdf")  # arg-type
ObjectStore(secret_access_key="plain")  # arg-type
config.data_sink("s", DataSourceFile(path="in"))  # arg-type
config.deadletter_sink("d", DataSinkSkipprLake(warehouse="w", catalog_table="c"))  # arg-type
"""


def test_mypy_finds_each_mistake_and_nothing_else(tmp_path):
    (tmp_path / "use.py").write_text(MISTYPED)
    done = subprocess.run(
        ["mypy", "--strict", f"--cache-dir={dev_tree() / 'mypy'}", "use.py"],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(ROOT / "python"), "PYTHONPATH": ""},
        capture_output=True,
        text=True,
        check=False,
    )
    found = re.findall(r"^(\S+): error: .*\[(\S+)\]$", done.stdout, re.MULTILINE)
    numbered = enumerate(MISTYPED.splitlines(), 1)
    expected = [(f"use.py:{n}", line.split("# ")[1]) for n, line in numbered if "#" in line]
    assert found == expected, done.stdout + done.stderr


def test_classes_take_keywords_and_describe_them():
    parameters = inspect.signature(DataSinkSkipprLake).parameters
    assert {p.kind for p in parameters.values()} == {inspect.Parameter.KEYWORD_ONLY}
    assert "table_namespace: The Iceberg namespace" in DataSinkSkipprLake.__doc__
    with pytest.raises(TypeError, match="s3_bucket"):
        skippr.DataSourceS3(s3_prefix="rides")
    with pytest.raises(TypeError, match="catalog_table"):
        DataSinkSkipprLake(warehouse="file:///lake")
    with pytest.raises(TypeError, match=r"'delimeter'.*'delimiter'"):
        DataSourceFile(path="in", delimeter=";")


def test_blocks_are_values():
    source = DataSourceFile(path="in", header=False)
    assert repr(source) == "DataSourceFile(path='in', header=False)"
    assert pickle.loads(pickle.dumps(source)) == source != DataSourceFile(path="in")


def test_an_enum_member_stands_for_its_value():
    config = Config()
    keys = {
        "format": enum.Enum("Format", {"CSV": "csv"}, type=str).CSV,
        "skip_rows": enum.Enum("Rows", {"TWO": 2}, type=int).TWO,
    }
    config.data_source("s", DataSourceFile(path="in", **keys))
    expected = {"path": "in", "format": "csv", "skip_rows": 2}
    assert written(config)["data_sources"]["s"]["File"] == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format": "jsn"}, "(?s)File.format: must be one of.*'json'"),
        ({"skip_rows": 2**70}, "File.skip_rows: must be a whole number"),
        ({"skip_rows": True}, "File.skip_rows: must be a whole number"),
        ({"path": "caf\udce9"}, "File.path: is not valid UTF-8"),
        ({"path": ["a", "b"]}, "File.path: must be a single value"),
    ],
)
def test_a_bad_value_is_named_and_changes_nothing(keys, message):
    config = Config()
    with pytest.raises(ConfigError, match=message):
        config.data_source("s", DataSourceFile(**{"path": "in", **keys}))
    assert not written(config)


def test_a_secret_takes_only_an_env_ref(monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    for mistake in (
        lambda: ObjectStore(secret_access_key="hunter2"),
        lambda: DataSinkSkipprLake(**LAKE, object_store={"secret_access_key": "hunter2"}),
        lambda: EnvRef("hunter2!"),
    ):
        with pytest.raises((ConfigError, TypeError)) as raised:
            mistake()
        assert "hunter2" not in repr(raised.value)
    config = Config()
    sink = DataSinkSkipprLake(**LAKE, object_store=ObjectStore(secret_access_key=EnvRef("KEY")))
    ref = config.data_sink("l", sink, schema_sink="copy")
    assert config.to_yaml().count("secret_access_key: ${KEY}") == 2
    assert "hunter2" not in f"{config.to_yaml()} {config!r} {sink!r} {ref!r}"
