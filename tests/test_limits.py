"""Each limit, and input that would exhaust a machine, under caps on memory, CPU time and disk."""

import bz2
import gzip
import io
import subprocess

import pyarrow as pa
import pyarrow.parquet
import pytest

from project import lines, numbered

MIB = 1 << 20
CAPS = f"ulimit -d {1024 * 1024} -t 60 -f {512 * 1024}"  # In KiB, seconds and KiB.
TOO_LARGE = "larger than the limit max_record_bytes (67,108,864 bytes)"


def capped(project, command="skipprd sync --once", status=1):
    """Runs a shell command, and returns its standard error."""
    done = subprocess.run(
        ["bash", "-c", f"{CAPS} && {command}"],
        cwd=project.root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == status, done.stderr
    assert len(done.stderr) < 5000
    return done.stderr


def configure(project, **settings):
    """Each thread's stack counts against the cap."""
    project.configure(skippr={"threads": 2}, **settings)


def parquet(table, **options):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(table, buffer, compression="zstd", store_schema=False, **options)
    return buffer.getvalue()


@pytest.fixture(autouse=True)
def configured(project):
    configure(project)


@pytest.mark.parametrize(
    ("limit", "raised", "content", "settings"),
    [
        ({"max_record_bytes": 100}, 10**6, lines({"n": 1}, {"s": "x" * 200}), {}),
        ({"max_record_bytes": 100}, 10**6, "s\n" + "x" * 500_000, {"chunk_bytes": 100}),
        ({"max_nesting": 2}, 3, lines({"a": [[1]]}), {}),
        ({"max_columns": 5}, 6, lines({"o": dict.fromkeys("abcdef", 1)}), {}),
        (
            {"max_namespaces": 2},
            3,
            lines(*({"k": k} for k in "abc")),
            {"transform": {"namespace_fields": "k"}},
        ),
    ],
    ids=["record", "endless-line", "nesting", "columns", "namespaces"],
)
def test_a_limit_stops_the_run_by_name_and_can_be_raised(project, limit, raised, content, settings):
    (name,) = limit
    project.write("a", content)
    project.configure(**limit, **settings)
    assert f"the limit {name}" in project.sync(status=1)["stderr"]
    project.configure(**{name: raised}, **settings)
    assert project.sync()["deadlettered"] == 0


ENDLESS = {
    "json-string": ('{"n":1}\n{"s":"', "x"),
    "json-brackets": ('{"n":1}\n{"l":', "["),
    "json-indented": ('{\n "l": [\n', "  1,\n"),
    "json-spaces": ('{"n":1}', " "),
    "csv-cell": ("a,b\n1,2\n3,", "x"),
    "csv-cells": ("a,b\n1,2\n", ","),
    "csv-header": ("", "a,"),
    "csv-unclosed-quote": ('a,b\n1,2\n3,"', "4,5\n"),
}


@pytest.mark.parametrize(("start", "unit"), ENDLESS.values(), ids=ENDLESS)
def test_an_endless_record_fails_its_file_alone(project, start, unit):
    path = project.write("a", start + unit * (65 * MIB // len(unit)))
    project.write("b.json", numbered(1))
    assert TOO_LARGE in capped(project)
    path.unlink()
    assert project.query("select count(*) from p.t where n = 0") == [[1]]


@pytest.mark.parametrize(
    "writer",
    [
        """printf '{"n":1}\\n{"s":"'; yes x | tr -d '\\n'""",
        """printf 'a,b\\n1,2\\n3,"'; yes 4,5""",
        """{ printf '{"s":"'; yes x | tr -d '\\n'; } | gzip -1""",
    ],
    ids=["json", "unclosed-quote", "gzip"],
)
def test_an_endless_record_on_standard_input_is_refused(project, writer):
    project.config_file.write_text(
        "skippr: {threads: 2, memory_limit: 4MiB}\n"
        "pipelines: {p: {data_source: s}}\ndata_sources: {s: {Stdin: }}"
    )
    assert TOO_LARGE in capped(project, f"{{ {writer}; }} | skipprd sync --once")
    assert project.segments() == []


@pytest.mark.parametrize("content", [numbered(200_000).encode(), None], ids=["json", "parquet"])
def test_standard_input_is_read_past_what_is_fetched_ahead(project, content):
    content = content or parquet(pa.table({"n": range(200_000)}))
    project.config_file.write_text(
        "skippr: {memory_limit: 1MiB}\npipelines: {p: {data_source: s}}\n"
        "data_sources: {s: {Stdin: }}"
    )
    assert len(content) > MIB / 4
    project.write("piped", content)
    capped(project, "cat in/piped | skipprd sync --once", status=0)
    assert project.query("select count(distinct n), count(*) from p.p") == [[200_000, 200_000]]


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, bz2.compress, lambda data: pa.compress(data, "zstd", asbytes=True)],
    ids=["gzip", "bzip2", "zstd"],
)
def test_a_decompression_bomb_is_refused_long_before_its_end(project, compress):
    sixteen_gib = compress(b"x" * (4 * MIB)) * 4096
    project.write("a", compress(b'{"n":1}\n{"s":"') + sixteen_gib)
    assert TOO_LARGE in capped(project)
    assert project.segments() == []


def repeated(value, count):
    """A column that takes no room until it is decoded."""
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), count), [value])


@pytest.mark.parametrize("statistics", [True, False], ids=["stated", "unstated"])
@pytest.mark.parametrize("shape", ["value", "list", "nulls"])
def test_a_parquet_bomb_is_refused(project, shape, statistics):
    if shape == "value":
        column = pa.array(["x" * (65 * MIB)])
    else:
        items = repeated("x" * MIB, 16_384) if shape == "list" else pa.nulls(9 * MIB, pa.int8())
        column = pa.ListArray.from_arrays([0, len(items)], items)
    content = parquet(pa.table({"c": column}), write_statistics=statistics)
    assert len(content) < MIB
    project.write("a.parquet", content)
    assert TOO_LARGE in capped(project)


def test_parquet_rows_that_repeat_a_large_value_are_read_a_few_at_a_time(project):
    project.write("a.parquet", parquet(pa.table({"s": repeated("x" * (MIB // 8), 10_000)})))
    capped(project, status=0)
    assert project.query("select count(*), min(strlen(s)) from p.t") == [[10_000, MIB // 8]]


@pytest.mark.parametrize("lake", [False, True], ids=["wal", "lake"])
@pytest.mark.parametrize(
    ("opening", "closing"), [('{"a":', "}"), ("[", "]")], ids=["objects", "arrays"]
)
def test_the_deepest_allowed_record_comes_back(project, lake, opening, closing):
    project.configure(lake=lake)
    record = '{"a":' + opening * 63 + "1" + closing * 63 + "}"
    project.write("a.json", record)
    assert project.sync()["total_rows"] == 1
    value = project.session().df()["a"][0].as_py()
    levels = 0
    while not isinstance(value, str):
        value, levels = value["a" if closing == "}" else 0], levels + 1
    assert levels == (62 if closing == "}" else 16), "the rest is JSON text"
    assert value == opening * (63 - levels) + "1" + closing * (63 - levels)


def test_a_record_nested_a_million_deep_is_a_deadletter(project):
    project.write("a.json", '{"a":' + "[" * 10**6 + "]" * 10**6 + "}\n" + numbered(20))
    assert "more than 64 levels deep, the limit max_nesting" in capped(project, status=1)
    assert project.query("select count(*) from p.t") == [[20]]


def test_a_csv_row_of_millions_of_cells(project):
    commas = "," * (50 * MIB)
    project.write("a.csv", "n\n" + "1\n" * 200_000 + f"2{commas}\n3{commas}x\n")
    assert "the row has 52428801 cells" in capped(project, status=1)
    assert project.query("select count(*), max(n) from p.t") == [[200_001, 2]]
    project.write("b.csv", "n," * (20 * MIB) + "\n1\n")
    assert "the header has more than 1,000,000 cells" in capped(project)


def keys(count):
    return (f"k{n}" for n in range(count))


TOO_WIDE = {
    "one-record": lambda: lines(dict.fromkeys(keys(100_000), 1)),
    "a-key-in-each-record": lambda: numbered(10_000) + lines(*({key: 1} for key in keys(50_000))),
    "csv-header": lambda: ",".join(keys(100_000)) + "\n" + ("1," * 99_999 + "1\n") * 20,
}


@pytest.mark.parametrize("make", TOO_WIDE.values(), ids=TOO_WIDE)
def test_too_many_columns_stop_the_run(project, make):
    project.write("a", make())
    assert "more than 10,000 columns, the limit max_columns" in capped(project)


@pytest.mark.parametrize("sampled", [0, 10_000], ids=["in-the-sample", "after-it"])
def test_too_many_namespaces_stop_the_run(project, sampled):
    configure(project, transform={"namespace_fields": "k"})
    project.write("a", lines(*[{"k": "a"}] * sampled, *({"k": key} for key in keys(100_000))))
    assert "more than 1,000 namespaces, the limit max_namespaces" in capped(project)


@pytest.mark.parametrize(
    ("first", "next_one", "refusal"),
    [
        ("x", "[{0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}]", "too large for a config"),
        ("{k: x}", "{{<<: [{0}, {0}, {0}, {0}, {0}, {0}]}}", "too large for a config"),
        ("x", "[{0}]", "nested more than 32 levels deep"),
    ],
    ids=["lists", "merges", "chain"],
)
def test_a_yaml_alias_bomb_is_refused(project, first, next_one, refusal):
    rest = (f"a{n + 1}: &a{n + 1} {next_one.format(f'*a{n}')}\n" for n in range(60))
    project.config_file.write_text(f"a0: &a0 {first}\n" + "".join(rest))
    assert refusal in capped(project)


def test_a_config_of_endless_brackets_is_refused(project):
    project.config_file.write_text("pipelines: " + "[" * 10**6)
    assert "nested more than 32 levels deep" in capped(project)
