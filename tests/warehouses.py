"""What the tests of SQL warehouses share."""

import json
import shutil
from contextlib import contextmanager

MERGE = {"write_policy": "merge_by_key", "primary_key": ["id"]}


def point_at(project, plugin, block, **pipeline):
    """Replaces the project's config with one whose sink is `block`."""
    project.configure(**pipeline)
    set_sink(project, plugin, block)


def set_sink(project, plugin, block):
    config = json.loads(project.config_file.read_text())
    config["pipelines"]["p"]["data_sink"] = "data_sinks.w"
    config["data_sinks"] = {"w": {plugin: block}}
    project.config_file.write_text(json.dumps(config, indent=1))


@contextmanager
def forgotten(project):
    """Afterwards the state folder is as it was, as if the process had died before writing to it."""
    copy = project.root / "saved"
    shutil.copytree(project.state, copy)
    yield
    shutil.rmtree(project.state)
    copy.rename(project.state)
