"""The PEP 517 hooks that `pip install .` calls."""

import shutil
from pathlib import Path

from skippr_dev import rattler_runner
from skippr_dev.wheel import make_sdist, make_wheel


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return [] if shutil.which("micromamba") else [rattler_runner.REQUIREMENT]


get_requires_for_build_sdist = get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return make_wheel(Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return make_sdist(Path(sdist_directory)).name
