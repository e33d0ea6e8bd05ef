"""Every case in cases.py, under settings that must not change its result."""

import pytest

import skippr
from cases import CASES
from project import unordered

SETTINGS = {
    "defaults": {},
    "lake": {"lake": True},
    "tiny-chunks-1-thread": {"chunk_bytes": 1, "skippr": {"threads": 1}},
    "tiny-chunks-4-threads-lake": {
        "chunk_bytes": 40,
        "lake": True,
        "skippr": {"threads": 4, "memory_limit": "2MB"},
    },
}


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(project, caplog, case, settings):
    project.configure(deadletters=True, source=case.source, **settings, **case.pipeline)
    session = project.session()
    errors = {}
    for number, files in enumerate(case.runs):
        for name, content in files.items():
            project.write(name, content)
        try:
            counts = session.sync(once=True)
        except skippr.Error as error:
            errors[number] = str(error)
        else:
            assert counts["read"] == sum(
                counts[k] for k in ("total_rows", "deadlettered", "filtered")
            )

    assert tuple(errors) == case.failing_runs, errors
    assert case.mentions in caplog.text + "".join(errors.values())
    rows = [list(row.values()) for row in session.query(case.sql).to_pylist()]
    if "order by" in case.sql or "describe" in case.sql:
        assert rows == case.rows
    else:
        assert unordered(rows) == unordered(case.rows)
    assert len(project.deadletters()) == case.deadletters
