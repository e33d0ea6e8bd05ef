"""Small files are read ahead and decoded together, which must change nothing."""

import gzip
import io
import os
import random
import sqlite3
import time
import zipfile
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet
import pytest

from compressors import squeeze
from project import Project, lines, numbered, unordered
from test_decode_costs import peak_mb

#: No file is small beside such a chunk, so each is read where it lies, and in its turn.
ONE_BY_ONE = {"skippr": {"threads": 1}, "chunk_bytes": 2}
AHEAD = [
    {"skippr": {"threads": 1}},
    {"skippr": {"threads": 4}},
    {"skippr": {"threads": 4, "memory_limit": "2MiB"}},
]


def parquet(ids):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"id": ids, "name": [f"p{n}" for n in ids]}), buffer)
    return buffer.getvalue()


def archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def good_file(rng, n):
    """An extension and a content, whose ids begin at `n`."""
    records = lines(*({"id": n + i, "name": f"n{i}"} for i in range(rng.randint(1, 4))))
    return rng.choice(
        [
            ("json", records),
            ("json", records.rstrip()),
            ("json", f'[{{"id": {n}}}, {{"id": {n + 1}, "new{n // 1000}": [1.5]}}]'),
            ("json", records + "broken\n" + lines({"id": n + 5, "name": {"nested": n}})),
            ("json.gz", gzip.compress(records.encode(), mtime=0)),
            ("json.zst", squeeze("zstd", records.encode())),
            ("csv", f"id,price\n{n},1.5\n{n + 1},1.250\n"),
            ("csv", f"price;id\r\n1.250,5;{n}\r\n1.250;{n + 1}"),
            ("csv", f"# note\nid,name\n{n},a\n{n + 1},b,c\n{n + 2},d\n"),
            ("csv", f"id,name\n{n},é\n".encode("utf-16")),
            ("parquet", parquet([n, n + 1])),
            ("zip", archive({"a.json": records, "b.csv": f"id,name\n{n + 9},z\n"})),
        ]
    )


def odd_file(rng, n):
    packed = gzip.compress(lines({"id": n}).encode(), mtime=0)
    return rng.choice(
        [
            ("json", ""),
            ("json", "\n \n"),
            ("json", f'{{"id": {n} broken\n'),
            (
                "json.gz",
                gzip.compress(lines({"id": n, "lost": 1}, {"k" * 5000: 1}).encode(), mtime=0),
            ),
            ("json.gz", packed[:-3]),
            ("json.gz", packed[:-8] + bytes(8)),
            ("json.gz", gzip.compress((lines({"id": n}) + " " * 400_000).encode(), mtime=0)),
            ("csv", "id,name\n"),
            ("csv", f"colour,size\nred,{n}\n"),
            ("csv", f"id,name\n{n},caf".encode() + b"\xe9\n"),
            ("parquet", parquet([n])[:-20]),
        ]
    )


def mixed_folder(seed):
    rng = random.Random(seed)
    files = {"0000.json": lines({"id": 0, "name": "first", "price": 0.5})}
    for index in range(1, 400):
        # The first half has long stretches of good files.
        make = odd_file if rng.random() < (0.01 if index < 200 else 0.15) else good_file
        extension, content = make(rng, index * 10)
        files[f"{'day=1/' if index % 50 > 45 else ''}{index:04}.{extension}"] = content
    return files


def write_settled(project, name, content, mode="wb"):
    """As if its writer had left a minute ago."""
    os.utime(project.write(name, content, mode), (time.time() - 60,) * 2)


def outcome(project):
    report = project.sync(status=None)
    report["stderr"] = report["stderr"].replace(str(project.root), "")
    del report["elapsed_ms"]
    report.pop("timestamp", None)
    report.pop("run_id", None)
    with closing(sqlite3.connect(project.state / "journal.db")) as journal:
        cursors = journal.execute(
            "select key, cursor from positions where key not like 'skippr://%' order by key"
        ).fetchall()
        origins = journal.execute("select file_id, rows from provenance order by 1").fetchall()
    return {
        "report": report,
        "columns": project.query("describe p.t"),
        "rows": unordered(project.query("select * from p.t")),
        "deadletters": unordered(project.query("select record, error, offset_pos from p._dl_p")),
        "cursors": cursors,
        "origins": origins,
    }


def story(project, files, settings, options):
    """Loads the folder, and again once its files have grown, changed or are being written."""
    project.configure(deadletters=True, **settings, **options)
    for name, content in files.items():
        write_settled(project, name, content)
    first = outcome(project)
    names = [name for name in files if name.endswith(".json")]
    for index, name in enumerate(names[1::2]):
        write_settled(project, name, "\n" + lines({"id": -index - 1}), "ab")
    write_settled(project, names[10], lines({"id": 99_999}))
    write_settled(project, names[20], '\n{"id": 88888}\n{"id": 7', "ab")
    with (project.root / "in" / names[20]).open("ab"):
        return first, outcome(project)


@pytest.mark.parametrize(
    ("seed", "options"), [(1, {}), (2, {"source": {"on_file_change": "replace"}})]
)
def test_a_folder_of_good_and_bad_files_loads_as_it_does_one_by_one(tmp_path, seed, options):
    files = mixed_folder(seed)
    expected = story(Project(tmp_path / "plain"), files, ONE_BY_ONE, options)
    assert len(expected[0]["rows"]) > 700
    assert len(expected[0]["deadletters"]) > 20
    assert "no record in it could be read" in expected[0]["report"]["stderr"]
    assert "still being written" in expected[1]["report"]["stderr"]
    for index, settings in enumerate(AHEAD):
        found = story(Project(tmp_path / str(index)), files, settings, options)
        for sync, expected_sync in zip(found, expected, strict=True):
            for key in sync:
                assert sync[key] == expected_sync[key], (settings, key)


def test_the_last_file_with_a_key_wins(project):
    project.configure(write_policy="merge_by_key", primary_key=["id"])
    for n in range(300):
        project.write(f"{n:03}.json", lines({"id": n % 3, "n": n}))
    project.sync()
    assert project.query("select id, n from p.t order by id") == [[0, 297], [1, 298], [2, 299]]


def test_rows_keep_the_order_of_their_files_whatever_those_unpack_to(project):
    project.configure(lake=True, skippr={"threads": 3}, chunk_bytes="16KiB")
    rng = random.Random(3)
    total = 0
    for index in range(200):
        count = rng.choice([1, 2, 3, 50, 50, 3000])
        text = numbered(total + count, total).encode()
        total += count
        if index % 2:
            project.write(f"{index:03}.json", text)
        else:
            project.write(f"{index:03}.json.gz", gzip.compress(text))
    assert project.sync()["total_rows"] == total
    assert project.iceberg().scan().to_arrow()["n"].to_pylist() == list(range(total))
    project.run("verify")


def test_long_records_in_small_files_are_not_read_ahead(project):
    project.configure(
        lake=True, skippr={"threads": 32}, chunk_bytes="128KiB", transform={"drop_fields": ["s"]}
    )
    for n in range(32):
        text = lines({"n": n, "s": "x" * (6 << 20)})
        project.write(f"{n:02}.json.gz", gzip.compress(text.encode(), 1))
    assert peak_mb(project) <= 300
    assert project.query("select n from p.t order by n") == [[n] for n in range(32)]


def test_small_parquet_files_that_expand_are_not_joined_whole(project):
    project.configure(lake=True, skippr={"memory_limit": "32MiB"})
    for n in range(80):
        texts = ["ab"[row % 2] * 100_000 for row in range(50)]
        out = io.BytesIO()
        pa.parquet.write_table(pa.table({"n": [n] * 50, "s": texts}), out, compression="zstd")
        project.write(f"{n:02}.parquet", out.getvalue())
    assert peak_mb(project) <= 232
    assert project.query("select count(*), sum(length(s))::bigint from p.t") == [
        [4000, 400_000_000]
    ]
