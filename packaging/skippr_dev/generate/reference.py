"""The page that lists every config key."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from skippr_dev.generate.declarations import NOTICE, Declarations, class_name

if TYPE_CHECKING:
    from skippr._native import Connector, Option

_HEAD = f"""<!-- {NOTICE} -->

# Config reference

Every key of `skippr.yml`. [Configuration](configuration.md) explains the types, references and the
merge rule. A dotted key is nested: `store.type` is `type` under `store`. A variable is read when
its key is absent."""

_TYPE_NAMES = {"exact_list": "list", "text_map": "map", "scalar_map": "map", "object_map": "map"}


def reference_page(declared: Declarations) -> str:
    parts = [_HEAD, "## `skippr`", _table(declared.skippr)]
    parts += ["## `pipelines.<name>`", "In Python, `Pipeline`.", _table(declared.pipeline)]
    parts += ["## Every connector", "In the plugin's block or beside it:"]
    parts.append(_table([declared.version]))
    for role, connectors in declared.connectors.items():
        parts.append(f"## `{role}s.<name>`")
        for connector in connectors:
            parts += _describe(role, connector)
    return "\n\n".join(parts) + "\n"


def _describe(role: str, connector: Connector) -> list[str]:
    command = f"skipprd connect {role.replace('_', '-')} {connector.plugin.lower()}"
    is_copy = connector.paired or role != connector.role.name
    return [
        f"### {connector.plugin} {role.replace('_', ' ')}",
        f"{connector.help}\nSet it with `{class_name(connector)}` or `{command}`.",
        f"It has the keys of the [data sink](#{connector.plugin.lower()}-data-sink)."
        if is_copy
        else _table(connector.options),
    ]


def _table(options: Sequence[Option]) -> str:
    if not options:
        return "It has no keys of its own."
    head = ["| Key | Type | Default | Variable | Meaning |", "|---|---|---|---|---|"]
    return "\n".join([*head, *_rows(options, "")])


def _rows(options: Sequence[Option], parent: str) -> Iterator[str]:
    for option in options:
        key = parent + option.name
        default = _code(option.default) or ("required" if option.required else "")
        cells = [_code(key), _type(option), default, _code(option.env), option.help]
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
        step = ".<name>." if option.type.name == "object_map" else "."
        yield from _rows(option.members, key + step)


def _type(option: Option) -> str:
    if option.secret:
        return "secret"
    if option.choices:
        return ", ".join(map(_code, option.choices))
    name = _TYPE_NAMES.get(option.type.name, option.type.name)
    limits = [("from", option.min), ("up to", option.max)]
    return " ".join([name, *(f"{word} {limit:,}" for word, limit in limits if limit is not None)])


def _code(text: str | None) -> str:
    return f"`{text}`" if text else ""
