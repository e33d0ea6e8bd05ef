"""Writes the files that derive from the engine's declarations of config keys.

This runs with the dev build and the pinned tools within reach, as `./dev generate` arranges.
"""

from pathlib import Path

from skippr_dev.generate.classes import python_files
from skippr_dev.generate.declarations import read_declarations
from skippr_dev.generate.json_schema import json_schema
from skippr_dev.generate.reference import reference_page
from skippr_dev.places import ROOT


def generated_files() -> dict[Path, str]:
    """What each generated file should hold."""
    declared = read_declarations()
    return {
        **python_files(declared),
        ROOT / "python/skippr/skippr.schema.json": json_schema(declared),
        ROOT / "docs/reference.md": reference_page(declared),
    }
