"""The PEP 517 hooks that `pip install .` calls."""

import shutil
from collections.abc import Callable
from pathlib import Path

from skippr_dev import rattler_runner
from skippr_dev.process import DevError
from skippr_dev.wheel import make_sdist, make_wheel


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return [] if shutil.which("micromamba") else [rattler_runner.REQUIREMENT]


get_requires_for_build_sdist = get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return _file_name(make_wheel, wheel_directory)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return _file_name(make_sdist, sdist_directory)


def _file_name(make: Callable[[Path], Path], folder: str) -> str:
    try:
        return make(Path(folder)).name
    except DevError as error:
        raise SystemExit(f"error: {error}") from None
