"""Finds types that two headers define under one name.

No compiler sees both, and the linker silently takes the inline members of one for the other's.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_NAMESPACE = re.compile(r"^namespace (skippr\S*) \{", re.MULTILINE)
_TYPE = re.compile(r"^(?:struct|class|enum class) (\w+)[^;\n]*\{", re.MULTILINE)


def namesakes(headers: Iterable[Path]) -> Iterator[str]:
    """Yields one message for each type that an earlier one of `headers` has defined."""
    homes: dict[str, Path] = {}
    for header in headers:
        text = header.read_text(encoding="utf-8")
        namespace = _NAMESPACE.search(text)
        for name in _TYPE.findall(text) if namespace else ():
            qualified = f"{namespace and namespace[1]}::{name}"
            if (home := homes.setdefault(qualified, header)) != header:
                yield f"{header}: {qualified} is also defined in {home}; rename one"
