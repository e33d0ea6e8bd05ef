"""Copies programs and the libraries they need into a folder that depends on no toolchain."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from skippr_dev.process import DevError, cores, run

# glibc, and the unwinder that glibc itself loads, of which a process must have only one.
_SYSTEM_LIBRARIES = {
    *("ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"),
    *("libresolv.so.2", "librt.so.1", "libutil.so.1", "libgcc_s.so.1"),
}
_SYMBOL_SIZE, _SYMBOL_INFO_OFFSET = 24, 4  # Of Elf64_Sym.
_EXTENSION_FOOTER_SIZE = 512  # What DuckDB reads from the end of an extension before it loads it.
_STB_WEAK, _STB_GNU_UNIQUE = 2, 10


def vendor(roots: dict[Path, Path], search: Sequence[Path], folder: Path) -> list[Path]:
    """Copies each key of `roots` to its value, and all that they need from `search` to `folder`.

    Returns the originals.
    """
    copies = dict(roots)
    pending = list(roots)
    while pending:
        for name in _needed(pending.pop()):
            library = _find(name, search)
            if library not in copies:
                copies[library] = folder / private_name(name)
                pending.append(library)
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(lambda source: _copy(source, copies[source], folder), copies))
    return list(copies)


def private_name(library: str) -> str:
    """A name that the loader never takes for another package's copy of the same library."""
    return library if "skippr" in library else library.replace(".so", "-skippr.so", 1)


def _needed(binary: Path) -> list[str]:
    with binary.open("rb") as file:
        dynamic = ELFFile(file).get_section_by_name(".dynamic")
        assert isinstance(dynamic, DynamicSection)
        names = [vars(tag)["needed"] for tag in dynamic.iter_tags("DT_NEEDED")]
    return [name for name in names if name not in _SYSTEM_LIBRARIES]


def _find(name: str, search: Sequence[Path]) -> Path:
    for folder in search:
        if (folder / name).exists():
            return folder / name
    raise DevError(f"{name} is not in the toolchain; add its package to packaging/pins/build.in")


def _copy(source: Path, copy: Path, libraries: Path) -> None:
    shutil.copyfile(source, copy)
    copy.chmod(0o755)
    run(["x86_64-conda-linux-gnu-strip", "--strip-debug", copy])
    _weaken_unique_symbols(copy)
    edits = [word for name in _needed(source) for word in _renaming(name)]
    if copy.parent == libraries and ".so" in copy.name:
        edits += ["--set-soname", copy.name]
    run(["patchelf", *edits, copy])
    # An RPATH, unlike a RUNPATH, comes before the user's LD_LIBRARY_PATH.
    origin = f"$ORIGIN/{os.path.relpath(libraries, copy.parent)}"
    run(["patchelf", "--force-rpath", "--set-rpath", origin, copy])
    if copy.suffix == ".duckdb_extension":
        _restore_footer(source, copy)


def _restore_footer(source: Path, copy: Path) -> None:
    """The footer is no part of the ELF file, so strip drops it."""
    with source.open("rb") as original, copy.open("ab") as file:
        original.seek(-_EXTENSION_FOOTER_SIZE, os.SEEK_END)
        file.write(original.read())


def _renaming(library: str) -> list[str]:
    return ["--replace-needed", library, private_name(library)]


def _weaken_unique_symbols(binary: Path) -> None:
    """Turns each STB_GNU_UNIQUE symbol into an STB_WEAK one.

    The loader keeps one definition of a unique symbol per process, whatever the library's name.
    Our libstdc++ would share its locale tables with the one that pyarrow loads, and crash.
    """
    with binary.open("r+b") as file:
        section = ELFFile(file).get_section_by_name(".dynsym")
        assert section is not None
        symbols = bytearray(section.data())
        for info in range(_SYMBOL_INFO_OFFSET, len(symbols), _SYMBOL_SIZE):
            binding, kind = divmod(symbols[info], 16)
            if binding == _STB_GNU_UNIQUE:
                symbols[info] = _STB_WEAK * 16 + kind
        file.seek(section["sh_offset"])
        file.write(symbols)
