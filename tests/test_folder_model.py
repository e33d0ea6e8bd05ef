"""A folder that people edit, against a model. `--folder-steps` and `--folder-seed` choose how."""

import pytest

import sinks
from folder_history import History


@pytest.mark.parametrize("policy", ["append", "merge_by_key"])
@pytest.mark.parametrize("adapter", [sinks.NoSink, sinks.Lake, sinks.Postgres])
def test_the_table_follows_the_folder(project, request, caplog, kill_switch, adapter, policy):
    caplog.set_level("ERROR", "skippr")  # Each query warns of the rows that are in Postgres.
    steps, seed = request.config.option.folder_steps, request.config.option.folder_seed
    sink = adapter(project, request)
    history = History(sink, kill_switch, f"{seed} {adapter.__name__} {policy}", policy != "append")
    try:
        history.begin()
        for _ in range(steps):
            history.step()
        history.end()
    except BaseException:
        print(*history.log, sep="\n")
        print(f"pytest '{request.node.nodeid}' --folder-seed {seed} --folder-steps {steps}")
        raise
