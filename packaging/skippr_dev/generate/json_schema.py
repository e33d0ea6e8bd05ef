"""The JSON Schema of skippr.yml, for editors.

It takes what the loader takes, except that it also asks for the required keys.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from skippr_dev.generate.declarations import NOTICE, Declarations, describe, must_be_written

if TYPE_CHECKING:
    from skippr._native import Connector, Option

Schema = dict[str, object]

_VARIABLE = r"\$\{[A-Za-z_][A-Za-z0-9_]*\}"
_SCALAR = ["string", "number", "boolean"]
_TEXT: Schema = {"type": [*_SCALAR, "null"]}
_SINK_ROLES = ("data_sink", "deadletter_sink")
_DEFERRED: Schema = {"$ref": "#/definitions/deferred"}


def json_schema(declared: Declarations) -> str:
    sections = {
        "skippr": _block(declared.skippr),
        "pipelines": _named(_block(declared.pipeline)),
        **{
            f"{role}s": _named(_entry(role, connectors, declared.version))
            for role, connectors in declared.connectors.items()
        },
    }
    definitions = {
        "deferred": {"type": ["string", "null"], "pattern": _VARIABLE},
        **{
            _definition(connector): {"description": connector.help}
            | _block([*connector.options, declared.version])
            for connectors in declared.connectors.values()
            for connector in connectors
        },
    }
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": NOTICE}
    schema = head | {"title": "skippr.yml"} | _closed(sections) | {"definitions": definitions}
    return json.dumps(schema | _plugins_need_a_registry(declared), indent=1) + "\n"


def _external_name(built_in: Sequence[Connector]) -> str:
    return f"^(?!({'|'.join(connector.plugin for connector in built_in)})$)[A-Z][A-Za-z0-9]*$"


def _has_no_key(pattern: str) -> Schema:
    return {"propertyNames": {"not": {"pattern": pattern}}}


def _plugins_need_a_registry(declared: Declarations) -> Schema:
    skippr = {"type": "object", "required": ["plugin_registry"]}
    sections = {
        f"{role}s": _named(_has_no_key(_external_name(declared.connectors[role])))
        for role in _SINK_ROLES
    }
    return {
        "if": {"required": ["skippr"], "properties": {"skippr": skippr}},
        "else": {"properties": sections},
    }


def _definition(connector: Connector) -> str:
    return f"{connector.role.name}.{connector.plugin}"


def _closed(properties: dict[str, Schema]) -> Schema:
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def _named(member: Schema) -> Schema:
    return {"type": ["object", "null"], "additionalProperties": member}


def _entry(role: str, connectors: Sequence[Connector], version: Option) -> Schema:
    keys: dict[str, Schema] = {
        connector.plugin: {"$ref": f"#/definitions/{_definition(connector)}"}
        for connector in connectors
    }
    one_plugin: list[Schema] = [{"required": [plugin]} for plugin in keys]
    keys["version"] = _key(version)
    entry: Schema = {"type": "object", "oneOf": one_plugin}
    if role in _SINK_ROLES:
        external = _external_name(connectors)
        entry["patternProperties"] = {external: _named(_TEXT)}
        one_plugin.append({"not": _has_no_key(external)})
        keys["schema_sink"] = {"description": "This sink's entry of `schema_sinks`."} | _TEXT
    return _closed(keys) | entry


def _block(options: Sequence[Option]) -> Schema:
    block = _closed({option.name: _key(option) for option in options})
    required = [option.name for option in options if must_be_written(option)]
    return block | {"type": "object", "required": required} if required else block


def _key(option: Option) -> Schema:
    described: Schema = {"description": describe(option)}
    if option.secret:
        return described | {"type": ["string", "null"], "pattern": f"^{_VARIABLE}$"}
    forms = _forms(option)
    return described | (_TEXT if forms == [_TEXT] else {"anyOf": [*forms, _DEFERRED]})


def _forms(option: Option) -> list[Schema]:
    """The ways to write a literal value."""
    limits = {"minimum": option.min, "maximum": option.max}
    number: Schema = {"type": "integer"} | {k: v for k, v in limits.items() if v is not None}
    match option.type.name:
        case "integer":
            return [number, {"type": "string", "pattern": r"^\s*[-+]?[0-9][0-9_]*\s*$"}]
        case "size":
            size = r"^\s*[0-9][0-9_.]*\s*([KkMmGgTtPp][Ii]?)?[Bb]?\s*$"
            return [number, {"type": "string", "pattern": size}]
        case "boolean":
            spelt = _any_case(["true", "yes", "on", "1", "false", "no", "off", "0"])
            return [{"enum": [True, False, 0, 1]}, spelt]
        case "list" | "exact_list":
            return [{"type": ["array", *_SCALAR], "items": _TEXT}]
        case "text_map" | "scalar_map":
            return [_named({"type": _SCALAR})]
        case "object":
            return [_block(option.members)]
        case "object_map":
            return [_named(_block(option.members))]
    return [{"enum": option.choices}, _any_case(option.choices)] if option.choices else [_TEXT]


def _any_case(words: Sequence[str]) -> Schema:
    """JSON Schema's patterns have no flag for it."""

    def either(character: str) -> str:
        if character.isalpha():
            return f"[{character.upper()}{character.lower()}]"
        return re.sub(r"[.*+?^$|()\[\]{}\\]", r"\\\g<0>", character)

    return {"type": "string", "pattern": f"^({'|'.join(''.join(map(either, w)) for w in words)})$"}
