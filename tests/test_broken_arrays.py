"""A broken element of a JSON array costs only itself, or else fails its file."""

import pytest

ROWS = "SELECT n FROM p.t ORDER BY n"
GOOD = '{"n":2}'


@pytest.mark.parametrize("chunk_bytes", ["4KiB", "1MiB"])
@pytest.mark.parametrize("layout", ["[{}]", "[\n{}\n]\n"])
@pytest.mark.parametrize(
    "broken", ['{"n":2,"s":"x}', '{"n":2', '{"n":2,"l":[1}', '{"n":2,"s":"x},{"n":2,"s":"y}']
)
def test_one_that_runs_into_the_next_fails_the_file(project, broken, layout, chunk_bytes):
    project.configure(deadletters=True, chunk_bytes=chunk_bytes)
    text = layout.format(",".join(['{"n":1}'] * 1000 + [broken] + ['{"n":3}'] * 1000))
    project.write("a.json", text)
    project.write("b.json", '{"n":4}\n')
    line = text.count("\n", 0, text.index(broken)) + 1
    for _ in range(2):
        message = project.sync(status=1)["stderr"]
        assert f"a.json: line {line}: the element at byte {text.index(broken)} " in message
    assert project.deadletters() == []

    project.write("a.json", text.replace(broken, GOOD))
    project.sync()
    counts = project.query("SELECT n, count(*) FROM p.t GROUP BY n ORDER BY n")
    assert counts == [[1, 1000], [2, 1], [3, 1000], [4, 1]]


@pytest.mark.parametrize(
    "text",
    [
        '[{"n":1},{"n":oops,"l":[{"a":1},{"a":2}]},{"n":3}]',
        '[{"n":1},{"n":3},{"n":2,"s":"x}]',
        '[\n{"n":1},\n{"l":[{"a":1},{"a":2}],"s":"x},\n{"n":3}\n]',
    ],
)
def test_one_whose_end_is_known_is_a_deadletter(project, text):
    project.configure(deadletters=True)
    project.write("a.json", text)
    assert project.sync()["deadlettered"] == 1
    assert project.query(ROWS) == [[1], [3]]
