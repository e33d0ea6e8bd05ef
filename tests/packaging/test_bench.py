"""The benchmark must not report what it has not checked."""

from xml.etree import ElementTree

import pytest

from answers import answers_for
from chart import chart
from figures import figures
from inputs import cached_input, gzipped, spread_over_a_year
from loaders import Skippr, checked_load
from measure import Failure, Usage
from turns import Entrant, take_turns
from workloads import WORKLOADS


def taking(seconds):
    return lambda folder: Usage(seconds, seconds, peak_bytes=1)


def wrong(folder):
    raise Failure("wrong answer")


def test_the_ratio_is_to_the_fastest_peer_that_is_right(tmp_path):
    entrants = [
        Entrant("ours", taking(1)),
        Entrant("<wrong>", wrong, is_peer=True),
        Entrant("fastest", taking(1.9), is_peer=True),
        Entrant("slower", taking(3), is_peer=True),
        Entrant("given a tenth", taking(1), is_peer=True, scale=10),
        Entrant("floor", taking(0.1)),
    ]
    race = take_turns(entrants, 5, tmp_path)
    assert [len(series.runs) for series in race] == [5, 0, 5, 2, 1, 5]
    rows = dict(figures({"rides": race}))
    assert rows["`rides`"] == "1.90 times as fast: 1.00 s, fastest 1.90 s"
    assert rows["`events`"] == "Not measured"
    texts = set(ElementTree.fromstring(chart({"rides": race})).itertext())
    assert texts >= {"1.90x, 1.0 s", "<wrong>", "no right answer"}


def test_a_wrong_answer_of_ours_ends_the_run(tmp_path):
    with pytest.raises(SystemExit, match="wrong answer"):
        take_turns([Entrant("ours", wrong)], 1, tmp_path)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_a_load_gives_the_answers_that_python_finds(tmp_path, workload):
    data = cached_input(workload, 1500, 1, 1, tmp_path)
    answers = answers_for(data)
    assert all(answers.values())
    assert checked_load(Skippr(), gzipped(data), answers, tmp_path).parquet_files == 1


def test_other_days_are_a_wrong_answer(tmp_path):
    rides = cached_input("rides", 100, 1, 1, tmp_path)
    spread = spread_over_a_year(rides)
    with pytest.raises(Failure, match="started_at"):
        checked_load(Skippr(), spread, answers_for(rides), tmp_path)
