"""Configures and builds a CMake tree with the pinned toolchain."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from skippr_dev.places import ROOT, cache_folder
from skippr_dev.process import clean_variables, cores, exclusive, run
from skippr_dev.toolchain import conda_environment

_TRIPLE = "x86_64-conda-linux-gnu"


def build_variables() -> dict[str, str]:
    """The environment for the compiler and the other programs of the build toolchain."""
    toolchain = conda_environment("build")
    return clean_variables(toolchain / "bin") | {
        "SKIPPR_TOOLCHAIN": str(toolchain),  # For CMakePresets.json.
        "CCACHE_DIR": os.environ.get("CCACHE_DIR", str(cache_folder() / "ccache")),
        # With these, an object is reused wherever the checkout and the toolchain are. The
        # toolchain's name holds the hash of its lock, which covers its headers too.
        "CCACHE_BASEDIR": str(ROOT),
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_COMPILERCHECK": f"string:{toolchain.name}",
        # Without this, ccache passes over every file that uses a precompiled header.
        "CCACHE_SLOPPINESS": "pch_defines,time_macros",
    }


def clang_target_flags() -> list[str]:
    """The flags with which clang finds the same headers and libraries as the toolchain's GCC."""
    toolchain = conda_environment("build")
    return [
        f"--target={_TRIPLE}",
        f"--gcc-toolchain={toolchain}",
        f"--sysroot={toolchain / _TRIPLE / 'sysroot'}",
        f"-isystem{toolchain / 'include'}",
        "-w",  # Warnings are GCC's job.
    ]


def preset_settings() -> dict[str, str]:
    """The cache variables of the `dev` preset in CMakePresets.json, where every build starts."""
    presets = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    (dev,) = (preset for preset in presets if preset["name"] == "dev")
    toolchain = str(conda_environment("build"))
    return {
        name: value.replace("$env{SKIPPR_TOOLCHAIN}", toolchain)
        for name, value in dev["cacheVariables"].items()
    }


def configure(
    tree: Path,
    *,
    python: Path | None = None,
    tests: bool = True,
    overrides: Mapping[str, str | Path] | None = None,
) -> None:
    """Brings the tree's build files up to date. `python` defaults to the toolchain's own."""
    settings = preset_settings()
    if extra := os.environ.get("SKIPPR_CXXFLAGS", "").strip():
        settings["CMAKE_CXX_FLAGS_RELEASE"] += f" {extra}"
    if python:
        settings["Python_EXECUTABLE"] = str(python)
    if not tests:
        settings["SKIPPR_TESTS"] = "OFF"
    settings |= {name: str(value) for name, value in (overrides or {}).items()}
    arguments = ["-S", str(ROOT), "-B", str(tree), "-G", "Ninja"]
    arguments += [f"-D{name}={value}" for name, value in settings.items()]

    with exclusive(tree):
        # CMake's cache would keep the paths that it found in an earlier toolchain.
        stamp = tree / "configured-with.txt"
        if not stamp.exists() or stamp.read_text().splitlines() != arguments:
            run(["cmake", "--fresh", *arguments], build_variables(), capture=True)
            stamp.write_text("\n".join(arguments))
        else:
            run(["cmake", *arguments], build_variables(), capture=True)


def build(tree: Path, targets: Sequence[str] = ()) -> None:
    """Builds the targets of a configured tree; all of them if none is named."""
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(cores())
    with exclusive(tree):
        run(["ninja", "-C", tree, "-j", jobs, *targets], build_variables())
