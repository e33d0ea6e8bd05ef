"""Which of our headers a C++ file includes, and whether the layering allows it."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

#: Bottom to top. A module may include itself and the layers before its own.
LAYERS = (
    *(("base",), ("io",), ("net", "parquet", "avro"), ("store",), ("config",), ("schema",)),
    *(("iceberg",), ("wal", "decode"), ("rows",), ("connector",), ("plugin",)),
    *(("sources", "sinks"), ("sql",), ("engine",), ("cli", "python")),
)
_HEIGHT = {module: height for height, layer in enumerate(LAYERS) for module in layer}
_INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def direct_includes(file: Path, src: Path) -> Iterator[tuple[int, Path]]:
    """Yields the line number and the path of each include that names a file of ours."""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), start=1):
        if match := _INCLUDE.match(line):
            for header in (file.parent / match[1], src / match[1], src.parent / "tests" / match[1]):
                if header.is_file():
                    yield number, header.resolve()
                    break


def with_includes(file: Path, src: Path) -> set[Path]:
    """The file and every header of ours that it reaches."""
    found, pending = {file}, [file]
    while pending:
        headers = {header for _, header in direct_includes(pending.pop(), src)} - found
        found |= headers
        pending += headers
    return found


def objection(file: PurePosixPath, header: PurePosixPath) -> str | None:
    """Why `file` must not include `header`, if it must not. Both are relative to src/."""
    module, target = file.parts[0], header.parts[0]
    if module == "testing":
        return None
    if target == "testing":
        return None if file.name.endswith("_test.cc") else "src/testing is for tests only"
    if unknown := {module, target} - _HEIGHT.keys():
        return f"src/{min(unknown)} has no layer; add it to packaging/skippr_dev/includes.py"
    if module == "iceberg" and target in ("config", "schema"):
        return "src/iceberg is a library of its own, and knows no config or schema of ours"
    if {module, target} <= {"sources", "sinks"}:
        is_shared = module == target and header.parts[1] in (file.parts[1], "common")
        return None if is_shared else "move what connectors share to common/ or src/connector"
    if module != target and _HEIGHT[target] >= _HEIGHT[module]:
        return f"src/{target} is not below src/{module}"
    return None


def violations(files: list[Path], src: Path) -> Iterator[str]:
    """Yields one message for each include in `files` that breaks the layering."""
    for file in (file for file in files if file.is_relative_to(src)):
        name = PurePosixPath(file.relative_to(src))
        for line, header in direct_includes(file, src):
            if not header.is_relative_to(src):
                yield f"src/{name}:{line}: must not include a file outside src/"
            elif reason := objection(name, target := PurePosixPath(header.relative_to(src))):
                yield f"src/{name}:{line}: must not include {target}: {reason}"
