"""skippr.yml as people type it, before the engine and before the JSON Schema."""

import json
from importlib.resources import files

import jsonschema
import pytest
import yaml

from project import lines
from skippr_dev.generate import generated_files
from skippr_dev.places import ROOT

SCHEMA = json.loads(files("skippr").joinpath("skippr.schema.json").read_text())

CONFIG = """\
skippr:
  threads: 2
pipelines:
  rides:
    data_source: data_sources.files
    transform:
      drop_fields: [x]
data_sources:
  files:
    File:
      path: in
      namespace: trips
"""

AS_TYPED = {
    "plain": CONFIG,
    "crlf": CONFIG.replace("\n", "\r\n"),
    "bom": "\ufeff" + CONFIG,
    "markers": f"---\n{CONFIG}...\n",
    "quoted number": CONFIG.replace("2", '"2"'),
    "all-digit bucket": CONFIG.replace("threads: 2", "skippr_s3_bucket: 012345678901"),
    "reference": CONFIG.replace("2", "${THREADS}"),
    "choice in capitals": CONFIG + "      format: JSON\n",
    "empty key": CONFIG + "      format:\n",
    "size and boolean": CONFIG + "      batch_size_bytes: 1.5 GiB\n      header: 'Yes'\n",
    "list as text": CONFIG.replace("[x]", "x, y"),
    "no braces": CONFIG + "  piped:\n    Stdin:\n",
    "version beside": CONFIG + "  piped:\n    Stdin: {}\n    version: 0.1\n",
    "anchor": CONFIG.replace("File:", "File: &shared") + "  copy:\n    File: {<<: *shared}\n",
}

LAKE = "data_sinks:\n  l:\n    SkipprLake:\n      warehouse: w\n      catalog_table: c\n"

# The text, the line of the fault, and what the error goes on to say.
MISTAKES = {
    "root key": (CONFIG.replace("pipelines", "piplines"), 3, "'pipelines'"),
    "another tool's key": (CONFIG + "dbt: {}\n", 13, "unknown key 'dbt'"),
    "setting": (CONFIG.replace("threads", "thread"), 2, "'threads'"),
    "nested key": (CONFIG.replace("drop_fields", "drop_feilds"), 7, "'drop_fields'"),
    "plugin": (CONFIG.replace("File", "Fiel"), 10, "'File'"),
    "field": (CONFIG.replace("path", "pth"), 11, "'path'"),
    "choice": (CONFIG + "      format: jsn\n", 13, "'json'"),
    "type": (CONFIG.replace("2", "many"), 2, "whole number"),
    "range": (CONFIG.replace("2", "0"), 2, "at least 1"),
    "two plugins": (CONFIG + "    Stdin:\n", 13, "second plugin"),
    "no plugin": (CONFIG + "  other:\n", 13, "names no plugin"),
    "secret": (CONFIG + LAKE + "      object_store: {secret_access_key: hunter2}\n", 18, "secret"),
}


def schema_errors(text):
    return list(jsonschema.Draft7Validator(SCHEMA).iter_errors(yaml.safe_load(text)))


@pytest.fixture
def rides(project, monkeypatch):
    monkeypatch.setenv("THREADS", "2")
    project.config_file.write_text(CONFIG)
    project.write("a.json", lines({"n": 1, "x": 2}))
    return project


def test_generated_files_are_fresh():
    stale = [str(file) for file, text in generated_files().items() if file.read_text() != text]
    assert not stale, "run `./dev generate`, and commit what it writes"


def test_the_schema_is_valid_and_accepts_the_examples():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    examples = list(ROOT.glob("examples/*/skippr.yml"))
    assert examples
    for example in examples:
        assert not schema_errors(example.read_text())


def test_the_schema_asks_for_required_keys():
    (error,) = schema_errors(LAKE.replace("      catalog_table: c\n", ""))
    assert "catalog_table" in error.message


@pytest.mark.parametrize("form", AS_TYPED)
def test_yaml_means_what_its_author_meant(rides, form):
    rides.config_file.write_bytes(AS_TYPED[form].encode())
    rides.sync()
    assert rides.query("FROM rides.trips") == [[1]]
    assert not schema_errors(AS_TYPED[form])


def test_an_edit_keeps_the_mark_the_line_ends_and_leading_zeros(rides):
    text = "\ufeff" + AS_TYPED["all-digit bucket"].replace("\n", "\r\n")
    rides.config_file.write_bytes(text.encode())
    rides.run("connect", "data-source", "file", "--format", "json")
    assert rides.config_file.read_bytes().decode() == text + "      format: json\r\n"


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_answered_with_its_line(rides, mistake):
    text, line, advice = MISTAKES[mistake]
    rides.config_file.write_text(text)
    stderr = rides.sync(status=1)["stderr"]
    assert advice in stderr.partition(f"skippr.yml:{line}:")[2], stderr
    assert "hunter2" not in stderr
    assert schema_errors(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"```yaml\n{CONFIG}```\n", ":1: this line has a Markdown code fence"),
        (CONFIG.replace("path: ", "path:\u00a0"), ":11: this line has a no-break space"),
    ],
)
def test_what_pasting_leaves_behind_is_named(rides, text, message):
    rides.config_file.write_text(text)
    assert message in rides.sync(status=1)["stderr"]


def test_a_repeated_key_is_an_error(rides):
    rides.config_file.write_text(CONFIG + "      path: elsewhere\n")
    stderr = rides.sync(status=1)["stderr"]
    assert "skippr.yml:13:" in stderr
    assert "line 11" in stderr


def test_a_misspelt_name_is_answered_with_the_nearest(rides):
    rides.sync()
    for arguments, nearest in [
        (["sync", "--once", "-p", "ridse"], "rides"),
        (["df", "--namespace", "trps"], "trips"),
        (["query", "--sql", "FROM rides.trps"], "trips"),
        (["query", "--sql", "FROM ridse.trips"], "rides"),
    ]:
        assert nearest in rides.run(*arguments, status=1).stderr.lower().partition("mean")[2]
    rides.config_file.write_text(CONFIG.replace("data_sources.files", "data_sources.fils"))
    assert "'files'" in rides.sync(status=1)["stderr"].partition("skippr.yml:5:")[2]
