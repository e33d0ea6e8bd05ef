"""The benchmark must not report what it has not checked."""

from xml.etree import ElementTree

import pytest

from answers import answers_for, multiplied, row_count
from chart import chart
from figures import figures, shape_rows
from inputs import cached_input, cached_shape, gzipped, repeated, spread_over_a_year
from loaders import Skippr, checked_load
from measure import Failure, Usage
from parts import ROWS
from shapes import SHAPES
from turns import Entrant, Series, take_turns
from workloads import WORKLOADS


def taking(seconds):
    return lambda folder: Usage(seconds, seconds, peak_bytes=9e6)


def wrong(folder):
    raise Failure("wrong answer")


def test_the_ratio_is_to_the_fastest_peer_that_is_right(tmp_path):
    entrants = [
        Entrant("ours", taking(1)),
        Entrant("<wrong>", wrong, is_peer=True),
        Entrant("fastest", taking(1.9), is_peer=True),
        Entrant("slower", taking(3), is_peer=True),
        Entrant("much slower", taking(4), is_peer=True),
        Entrant("given a tenth", taking(1), is_peer=True, scale=10),
        Entrant("floor", taking(0.1)),
    ]
    race = take_turns(entrants, 5, tmp_path)
    assert [len(series.runs) for series in race] == [5, 0, 5, 2, 1, 1, 5]
    assert list(shape_rows({"rides": race})) == [
        ["`rides`", "1.00 s", "fastest: 1.90 s", "**1.90\N{MULTIPLICATION SIGN}**", "", "9 MB"]
    ]
    texts = set(ElementTree.fromstring(chart({"<rides>": race, "deep": race[:2]})).itertext())
    assert texts >= {"<rides>", "1.90x", "1.00 s; fastest: 1.90 s", "1.00 s; no peer was right"}


def test_the_range_is_over_every_shape_or_is_not_given():
    def race(seconds):
        return [
            Series("ours", runs=[Usage(seconds, 1, 100e6 * seconds, parquet_bytes=100 + seconds)]),
            Series("DuckDB 2", is_peer=True, runs=[Usage(2, 1, 1, parquet_bytes=100)]),
        ]

    def ranges(races):
        return [figure for _, figure in figures(races)][:3]

    others = {shape: race(1) for shape in ROWS if shape != "deep"}
    assert ranges(others) == ["Not measured"] * 3
    assert ranges(others | {"deep": race(4)[:1]})[0] == "Not measured"
    assert ranges(others | {"deep": race(4)}) == [
        "0.50 to 2.00 times as fast",
        "1.01 to 1.04 times as large",
        "100 to 400 MB",
    ]


def test_a_wrong_answer_of_ours_ends_the_run(tmp_path):
    with pytest.raises(SystemExit, match="wrong answer"):
        take_turns([Entrant("ours", wrong)], 1, tmp_path)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_a_load_gives_the_answers_that_python_finds(tmp_path, workload):
    data = cached_input(workload, 1500, 1, 1, tmp_path)
    answers = answers_for(data)
    assert all(answers.values())
    assert checked_load(Skippr(), gzipped(data), answers, tmp_path).parquet_files == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_gives_the_answers_that_python_finds(tmp_path, shape):
    data = cached_shape(shape, 900, tmp_path)
    answers = answers_for(data)
    assert row_count(answers) == 900
    assert all(answers.values())
    assert checked_load(Skippr(), data, answers, tmp_path).parquet_files == 1


def test_each_link_to_a_file_is_loaded(tmp_path):
    rides = cached_input("rides", 100, 1, 1, tmp_path)
    answers = multiplied(answers_for(rides), 3)
    assert row_count(answers) == 300
    checked_load(Skippr(), repeated(rides, 3), answers, tmp_path)


def test_other_days_are_a_wrong_answer(tmp_path):
    rides = cached_input("rides", 100, 1, 1, tmp_path)
    spread = spread_over_a_year(rides)
    with pytest.raises(Failure, match="started_at"):
        checked_load(Skippr(), spread, answers_for(rides), tmp_path)
