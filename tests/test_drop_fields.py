"""A dropped field reaches no row, deadletter or message."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from project import lines

SECRET = "000-12-3456"


def configure(project, drop, v="long", columns=None, **transform):
    project.configure(
        deadletters=True,
        columns={"v": v, **(columns or {})},
        transform={"drop_fields": drop, **transform},
    )


def write_parquet(project, table):
    pyarrow.parquet.write_table(table, project.root / "in/a.parquet")


def sync_in_secret(project):
    """Returns the deadletters, once it is sure that nothing shows the secret."""
    stderr = project.sync()["stderr"]
    deadletters = project.deadletters()
    assert SECRET not in stderr + str(deadletters)
    return deadletters


def replayed(project, sql):
    project.run("replay")
    return project.query(sql)


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
def test_a_deadletter_lacks_the_field_and_still_replays(project, suffix):
    records = [{"v": v, "SSN": SECRET, "note": 'a,"b"\nc'} for v in ("1", "x")]
    if suffix == "json":
        project.write("a.json", lines(*records))
    elif suffix == "csv":
        project.write(
            "a.csv", "v,SSN,note\n" + "".join(f'{v},{SECRET},"a,""b""\nc"\n' for v in "1x")
        )
    else:
        write_parquet(project, pyarrow.Table.from_pylist(records))
    configure(project, ["ssn"])
    assert len(sync_in_secret(project)) == 1

    configure(project, ["ssn"], v="string")
    project.query("alter table p.t alter column v type varchar")
    rows = replayed(project, "select * from p.t order by v")
    assert rows == [["1", 'a,"b"\nc'], ["x", 'a,"b"\nc']]


def test_a_flat_name_and_an_object_in_an_error_are_cleaned(project):
    configure(project, ["user_ssn", "v.ssn"], flatten_events=True)
    project.write(
        "a.json", lines({"v": 1}, {"v": [{"ssn": SECRET}], "user": {"ssn": SECRET, "n": 1}})
    )
    [deadletter] = sync_in_secret(project)
    assert json.loads(deadletter["record"]) == {"v": [{}], "user": {"n": 1}}


def test_envelopes_are_cleaned_wherever_their_records_are(project):
    configure(project, ["ssn"], record_field_path="data")
    good = {"data": [{"v": 1, "ssn": SECRET}, {"v": "x", "ssn": SECRET}, [SECRET]]}
    project.write("a.json", lines(good, {"items": [{"v": 2, "ssn": SECRET}]}))
    records = [deadletter["record"] for deadletter in sync_in_secret(project)]
    assert records == ['{"v":"x"}', "", '{"items":[{"v":2}]}']

    configure(project, ["ssn"], record_field_path="items")
    assert replayed(project, "select v from p.t order by 1") == [[1], [2]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", f'{{"v":1}}\n{{"v":2,"ssn":"{SECRET}"\n'),
        ("a.json", f'{{"v":1}}\n"{SECRET}"\n'),
        ("a.csv", f"v,ssn\n1,a\n2,b\n3,4,{SECRET}\n5,c\n"),
    ],
)
def test_text_that_does_not_parse_is_withheld(project, name, text):
    configure(project, ["ssn"])
    project.write(name, text)
    [deadletter] = sync_in_secret(project)
    assert deadletter["record"] == ""
    assert "withheld" in deadletter["error"]
    assert deadletter["offset_pos"] > 1


def test_a_typed_row_that_cannot_be_read_is_cleaned(project):
    configure(project, ["ssn"])
    times = pyarrow.array([1, 2**62], pyarrow.timestamp("ms"))
    write_parquet(project, pyarrow.table({"v": [1, 2], "at": times, "ssn": [SECRET] * 2}))
    [deadletter] = sync_in_secret(project)
    assert json.loads(deadletter["record"]) == {"v": 2, "at": 2**62}


def test_a_replay_keeps_the_table_that_a_dropped_field_named(project):
    settings = {"deadletters": True}
    settings["transform"] = {"namespace_fields": ["kind"], "drop_fields": ["kind", "ssn"]}
    project.configure(**settings, on_schema_change="deadletter")
    project.write("a.json", lines({"kind": "a", "v": 1}))
    project.sync()
    project.write("b.json", lines({"kind": "a", "v": 2, "w": 3, "ssn": SECRET}))
    assert len(sync_in_secret(project)) == 1
    project.configure(**settings)
    assert replayed(project, "select * from p.a order by v") == [[1, None], [2, 3]]


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
def test_a_path_reaches_into_json_text(project, suffix):
    texts = [json.dumps({"users": [{"ssn": SECRET, "n": 1.10}]}, indent=0), '{"kept":  1}']
    if suffix == "json":
        project.write("a.json", lines(*({"v": 1, "doc": json.loads(text)} for text in texts)))
    elif suffix == "csv":
        cells = (text.replace('"', '""') for text in texts)
        project.write("a.csv", "v,doc\n" + "".join(f'1,"{cell}"\n' for cell in cells))
    else:
        write_parquet(
            project, pyarrow.table({"v": [1, 1], "doc": pyarrow.array(texts, pyarrow.json_())})
        )
    configure(project, ["doc.users.ssn"], columns={"doc": "json"})
    assert sync_in_secret(project) == []
    documents = [json.loads(text) for (text,) in project.query("select doc::varchar from p.t")]
    assert documents == [{"users": [{"n": 1.1}]}, {"kept": 1}]


def test_a_path_reaches_into_plain_text_and_maps(project):
    pairs = pyarrow.array(
        [[("ssn", SECRET), ("k", "x")]], pyarrow.map_(pyarrow.string(), pyarrow.string())
    )
    doc = [json.dumps({"ssn": SECRET, "n": 1})]
    write_parquet(project, pyarrow.table({"v": [1], "m": pairs, "doc": doc}))
    configure(project, ["m.ssn", "doc.ssn"])
    project.sync()
    assert project.query("select map_keys(m), doc from p.t") == [[["k"], '{"n":1}']]


def test_broken_json_text_is_not_stored(project):
    configure(project, ["doc.ssn"], columns={"doc": "json"})
    project.write("a.csv", f'v,doc\n1,{{}}\n2,"{{""ssn"":""{SECRET}"\n')
    [deadletter] = sync_in_secret(project)
    assert (deadletter["record"], deadletter["failure_code"]) == ("2,", "invalid_json")
    assert replayed(project, "select v from p.t") == [[1]]


@pytest.mark.parametrize(
    ("path", "words"), [("ss*", "wildcards"), ("*.ssn", "wildcards"), ("t.ssn", "'ssn'")]
)
def test_a_pattern_or_a_tables_name_in_a_path_is_refused(project, path, words):
    configure(project, [path])
    project.write("a.json", lines({"v": 1, "ssn": SECRET}))
    assert words in project.sync(status=1)["stderr"]
    assert project.segments() == []


def test_a_repeated_header_is_not_dropped_by_half(project):
    configure(project, ["ssn"])
    project.write("a.csv", f"v,ssn,ssn\n1,{SECRET},{SECRET}\n")
    assert "also comes as ssn_2" in project.sync(status=1)["stderr"]
    configure(project, ["ssn", "ssn_2"])
    project.sync()
    assert project.query("FROM p.t") == [[1]]


def test_a_renamed_column_is_dropped_only_with_its_name_in_the_source(project):
    configure(project, [])
    project.write("a.json", lines({"v": 1, "ssn": "known"}))
    project.sync()
    project.query("ALTER TABLE p.t RENAME COLUMN ssn TO tax")
    project.write("b.json", lines({"v": 2, "ssn": SECRET}))
    configure(project, ["tax"])
    assert "also comes as ssn" in project.sync(status=1)["stderr"]
    configure(project, ["tax", "ssn"])
    project.sync()
    assert project.query("SELECT v, tax FROM p.t ORDER BY v") == [[1, "known"], [2, None]]
