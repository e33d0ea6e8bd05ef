"""The engine's declarations, and the wording that the generated files share."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skippr._native import Connector, Option

NOTICE = "Written by `./dev generate` from the declarations in src/. Do not edit."


@dataclass(frozen=True)
class Declarations:
    skippr: list[Option]
    pipeline: list[Option]
    version: Option
    # By role, such as "data_source". A data sink that takes deadletters is in two lists.
    connectors: dict[str, list[Connector]]


def read_declarations() -> Declarations:
    native = sys.modules.get("skippr._native") or _load_extension()
    return Declarations(
        skippr=native.skippr_options(),
        pipeline=native.pipeline_options(),
        version=native.version_option(),
        connectors={
            role.name: [connector for connector in native.connectors() if connector.plays(role)]
            for role in native.Role
        },
    )


def _load_extension() -> Any:
    """Leaves the package unimported, since its generated part may be what needs mending."""
    package = importlib.util.find_spec("skippr")
    folders = package.submodule_search_locations if package else None
    spec = importlib.machinery.PathFinder.find_spec("skippr._native", folders)
    if spec is None or spec.loader is None:
        raise ImportError("there is no dev build of skippr._native; run `./dev generate`")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def pascal_case(name: str) -> str:
    return name.title().replace("_", "")


def class_name(connector: Connector) -> str:
    return pascal_case(connector.role.name) + connector.plugin


def must_be_written(option: Option) -> bool:
    """Whether a config must have the key. A source's variables are for running without a config."""
    has_variable = bool(option.env) and not option.env.startswith("DATA_SOURCE_")
    return option.required and not has_variable and option.default is None


def describe(option: Option) -> str:
    """The key's help, followed by where its value comes from if it is not set."""
    parts = [option.help]
    if option.env:
        parts.append(f"{'Required here or in' if option.required else 'Variable:'} `{option.env}`.")
    if option.default is not None:
        parts.append(f"Default: `{option.default}`.")
    return " ".join(parts)
