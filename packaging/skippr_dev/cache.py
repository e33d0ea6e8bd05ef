"""Folders in the cache that are filled once and then only read."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from skippr_dev.places import cache_folder
from skippr_dev.process import exclusive, say


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def provision(name: str, key: str, fill: Callable[[Path, int], object]) -> Path:
    """Returns the folder for `name` and `key`, first calling `fill(folder, lock)` if need be.

    An environment holds its own path, so it cannot be filled elsewhere and renamed into place.
    A marker is written last instead, and a folder without one is started again.
    """
    folder = cache_folder() / f"{name}-{key}"
    marker = folder / ".complete"
    if not marker.exists():
        with exclusive(folder) as lock:
            if not marker.exists():
                say(f"Installing {folder}")
                if folder.exists():
                    shutil.rmtree(folder)
                fill(folder, lock)
                marker.touch()
    return folder
