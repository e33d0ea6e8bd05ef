"""Builds plugins as their authors would: with a C compiler and the one header."""

import json
import subprocess

from skippr_dev.places import ROOT
from skippr_dev.toolchain import conda_environment

SQLITE_EXAMPLE = ROOT / "examples/sqlite-plugin"
_STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")


def build_probe(library, **macros):
    """tests/probe_plugin.c, with its macros set."""
    flags = [f"-D{name}={json.dumps(value)}" for name, value in macros.items()]
    flags += ["-shared", "-fPIC", "-I", ROOT / "src/plugin", "-o", library]
    subprocess.run(["cc", "-std=c99", *_STRICT, *flags, ROOT / "tests/probe_plugin.c"], check=True)
    return library


def publish_sqlite(folder):
    """Returns the URL of a registry in `folder` that has the example."""
    toolchain = conda_environment("build")
    flags = [*_STRICT, "-isystem", toolchain / "include", "-L", toolchain / "lib"]
    library, registry = folder / "sqlite.so", folder / "registry"
    subprocess.run([SQLITE_EXAMPLE / "build.sh", library, *flags], check=True)
    subprocess.run(["skipprd", "plugin", "publish", library, registry], check=True)
    return registry.as_uri()


def use_plugin(project, registry, entry, **pipeline):
    """Makes `entry` the project's data sink."""
    project.configure(skippr={"plugin_registry": registry}, data_sink="data_sinks.x", **pipeline)
    config = json.loads(project.config_file.read_text()) | {"data_sinks": {"x": entry}}
    project.config_file.write_text(json.dumps(config, indent=1))
