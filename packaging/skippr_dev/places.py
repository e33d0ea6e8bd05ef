"""Where the tooling reads and writes."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGING = ROOT / "packaging"
PINS = PACKAGING / "pins"


def cache_folder() -> Path:
    """Holds what every checkout shares: toolchains, compiled objects and lint results."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SKIPPR_CACHE_DIR") or user_cache / "skippr").resolve()


def build_folder() -> Path:
    """Holds what this checkout builds."""
    return Path(os.environ.get("SKIPPR_BUILD_DIR") or ROOT / "build").resolve()


def dev_tree() -> Path:
    """The CMake build that `./dev build` keeps up to date."""
    return build_folder() / "dev"
