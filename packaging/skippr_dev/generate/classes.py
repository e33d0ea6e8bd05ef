"""The typed Python classes."""

from __future__ import annotations

import re
import subprocess
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skippr_dev.generate.declarations import (
    NOTICE,
    Declarations,
    class_name,
    describe,
    must_be_written,
    pascal_case,
)
from skippr_dev.places import ROOT

if TYPE_CHECKING:
    from skippr._native import Option

_PACKAGE = ROOT / "python/skippr"

_HEAD = f'''"""A class for each connector and block of a config.

{NOTICE}
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import ClassVar, Literal

from skippr._blocks import Block, DataSink, DataSource, DeadletterSink, SchemaSink
from skippr._refs import DataSinkRef, DataSourceRef, DeadletterSinkRef, EnvRef, SchemaSinkRef
'''

# Block has the other methods; making them for each class would slow `import skippr`.
_DECORATOR = "@dataclass(frozen=True, kw_only=True, repr=False, eq=False)"

# {text} is `str`, or the option's choices.
_ANNOTATIONS = {
    "text": "{text}",
    "integer": "int",
    "boolean": "bool",
    "size": "int | str",
    "path": "str | PathLike[str]",
    "list": "Sequence[{text} | EnvRef] | str",
    "exact_list": "Sequence[{text} | EnvRef] | str",
    "text_map": "Mapping[str, str | EnvRef]",
    "scalar_map": "Mapping[str, str | int | float | bool | EnvRef]",
}


def python_files(declared: Declarations) -> dict[Path, str]:
    """The classes' module, and the package's __init__.py with their names brought up to date."""
    module = _declare_classes(declared)
    names = sorted(module.classes)
    init = _PACKAGE / "__init__.py"
    # Type checkers see only the exports that are spelt out.
    exports = re.sub(
        r"(from skippr._generated import )\(.*?\)(.*__all__ \+= )\[.*?\]",
        lambda found: f"{found[1]}({', '.join(names)},){found[2]}{names}",
        init.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    sources = {
        _PACKAGE / "_generated.py": "\n\n".join([_HEAD, *module.classes.values()]),
        init: exports,
    }
    return {file: _tidied(file, source) for file, source in sources.items()}


def _declare_classes(declared: Declarations) -> _Module:
    module = _Module()
    refs = {role: f"{pascal_case(role)}Ref" for role in declared.connectors}
    summary = "What to read, how to shape it and where to deliver it."
    module.add("Pipeline", "Block", summary, declared.pipeline, refs=refs)
    # Where a connector plays two roles, the later one's base class derives from the earlier's.
    bases = {
        class_name(connector): (connector, pascal_case(role))
        for role, connectors in declared.connectors.items()
        for connector in connectors
    }
    for name, (connector, base) in bases.items():
        options = [*connector.options, declared.version]
        module.add(name, base, connector.help, options, plugin=connector.plugin)
    return module


class _Module:
    def __init__(self) -> None:
        self.classes: dict[str, str] = {}
        self._nested: dict[tuple[str, str], str] = {}  # Class names, by key and body.

    def add(
        self,
        name: str,
        base: str,
        summary: str,
        options: Sequence[Option],
        *,
        plugin: str = "",
        refs: dict[str, str] | None = None,
    ) -> None:
        body = self._body(options, plugin or name, refs or {})
        if plugin:
            body += f"\n\n_plugin = {plugin!r}"
        keys = "\n".join(
            textwrap.fill(f"{o.name}: {describe(o)}", 92, subsequent_indent="    ") for o in options
        )
        text = f"{textwrap.fill(summary, 92)}\n\nAttributes:\n{textwrap.indent(keys, '    ')}\n"
        docstring = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
        self.classes[name] = f"{_DECORATOR}\nclass {name}({base}):\n" + textwrap.indent(
            f'"""{docstring}"""\n\n{body}', "    "
        )

    def _body(self, options: Sequence[Option], owner: str, refs: dict[str, str]) -> str:
        lines, classes = [], []
        for option in options:
            annotation = refs.get(option.name) or self._annotation(option, owner)
            if option.secret or option.name in refs or option.type.name == "object":
                classes.append(f"{option.name!r}: {annotation}")
            if not option.secret:
                annotation += " | EnvRef"
            default = "" if must_be_written(option) else " | None = None"
            lines.append(f"{option.name}: {annotation}{default}")
        if classes:
            lines.append(f"\n_classes: ClassVar = {{{', '.join(classes)}}}")
        return "\n".join(lines)

    def _annotation(self, option: Option, owner: str) -> str:
        if option.secret:
            return "EnvRef"
        if option.type.name == "object":
            return self._nested_class(option, pascal_case(option.name), owner)
        if option.type.name == "object_map":
            name = re.sub("s$", "", pascal_case(option.name)) + "Settings"
            return f"Mapping[str, {self._nested_class(option, name, owner)}]"
        text = f"Literal{option.choices}" if option.choices else "str"
        return _ANNOTATIONS[option.type.name].format(text=text)

    def _nested_class(self, option: Option, name: str, owner: str) -> str:
        """Equal objects share a class. A different one whose name is taken gets its owner's too."""
        identity = (name, self._body(option.members, owner, {}))
        if identity not in self._nested:
            self._nested[identity] = owner + name if name in self.classes else name
            self.add(self._nested[identity], "Block", option.help, option.members)
        return self._nested[identity]


def _tidied(file: Path, source: str) -> str:
    """Without unused imports, and in the project's format."""
    for command in (["check", "--fix-only", "--select=F401,I,RUF022"], ["format"]):
        ruff = ["ruff", *command, "--quiet", f"--stdin-filename={file}"]
        source = subprocess.check_output(ruff, input=source, cwd=ROOT, encoding="utf-8")
    return source
