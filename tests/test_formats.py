"""State folders of earlier format versions, as the builds of their day wrote them."""

import shutil
from pathlib import Path

import pytest

from project import lines

ROWS = [
    {"n": 1, "place": {"zip": "N1"}, "tags": None},
    {"n": 2, "place": None, "tags": None},
    {"n": 3.5, "place": None, "tags": ["x"]},
]


@pytest.fixture(params=sorted((Path(__file__).parent / "formats").iterdir()), ids=lambda p: p.name)
def old(request, project):
    shutil.copytree(request.param / "in", project.root / "in", dirs_exist_ok=True)
    shutil.copytree(request.param / "state", project.state)
    return project


def test_it_can_be_queried(old):
    assert old.session().df().to_pylist() == ROWS


def test_a_sync_goes_on_from_it_and_delivers_its_rows(old):
    old.configure(lake=True)
    old.write("c.json", lines({"n": 4}))
    assert old.sync()["read"] == 1
    landed = old.iceberg().scan().to_arrow().sort_by("n").to_pylist()
    assert landed == [*ROWS, {"n": 4, "place": None, "tags": None}]
