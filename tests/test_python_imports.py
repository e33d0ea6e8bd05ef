"""The package's modules import each other in one direction only."""

import ast
from graphlib import TopologicalSorter

from skippr_dev.places import ROOT

MODULES = {f"skippr.{file.stem}": file for file in (ROOT / "python/skippr").glob("*.py*")}


def imported_names(file):
    """All of them, including those in functions and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file.name} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULES else node.module


def test_there_is_no_import_cycle():
    graph = {
        name.removesuffix(".__init__"): set(imported_names(file)) for name, file in MODULES.items()
    }
    assert "skippr._reports" in graph["skippr._native"]
    TopologicalSorter(graph).prepare()  # Raises CycleError, which lists the cycle.
