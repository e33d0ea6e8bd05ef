"""Packs distributions: `wheel FOLDER BUILD_TREE LICENSES` or `sdist FOLDER`.

It prints the new file's path. It runs under the toolchain's Python, which has libraries that the
host's need not have.
"""

import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import tomllib
from pyproject_metadata import StandardMetadata

from skippr_dev.licenses import ship_licenses
from skippr_dev.pins import GLIBC
from skippr_dev.places import PACKAGING, ROOT
from skippr_dev.process import DevError, run
from skippr_dev.vendor import vendor


def wheel(folder: Path, tree: Path, licenses: Path, stage: Path) -> Path:
    package, engine = stage / "skippr", stage / "skippr/_engine"
    shutil.copytree(ROOT / "python/skippr", package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(PACKAGING / "_skipprd.py", stage)

    (extension,) = (tree / "python/skippr").glob("_native.*.so")
    # Libraries that are opened by name appear in no other's list of needs.
    opened = [*tree.glob("lib/*.so"), *tree.glob("lib/*.duckdb_extension")]
    roots = {file: engine / file.name for file in [tree / "bin/skipprd", *opened]}
    roots[extension] = package / extension.name
    copied = vendor(roots, [tree / "lib", Path(sys.prefix) / "lib"], engine)

    metadata, tag = _metadata(), _tag(extension)
    info = stage / f"{metadata.name}-{metadata.version}.dist-info"
    info.mkdir()
    ship_licenses(copied, Path(sys.prefix), licenses, info / "licenses")
    (info / "METADATA").write_bytes(bytes(metadata.as_rfc822()))
    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: skippr_dev\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    scripts = "".join(f"{name} = {function}\n" for name, function in metadata.scripts.items())
    (info / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")
    run([sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, stage], capture=True)
    return folder / f"{info.stem}-{tag}.whl"


def sdist(folder: Path, stage: Path) -> Path:
    metadata = _metadata()
    top = f"{metadata.name}-{metadata.version}"
    (stage / "PKG-INFO").write_bytes(bytes(metadata.as_rfc822()))
    file = folder / f"{top}.tar.gz"
    with tarfile.open(file, "w:gz") as archive:
        archive.add(stage / "PKG-INFO", f"{top}/PKG-INFO")
        for name in run(["git", "ls-files", "-z"], cwd=ROOT, capture=True).split("\0")[:-1]:
            archive.add(ROOT / name, f"{top}/{name}")
    return file


def _metadata() -> StandardMetadata:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    return StandardMetadata.from_pyproject(project, ROOT)


def _tag(extension: Path) -> str:
    """Turns _native.cpython-312-x86_64-linux-gnu.so into cp312-cp312-manylinux_2_28_x86_64."""
    abi = extension.name.split("-")[1]
    return f"cp{abi.removesuffix('t')}-cp{abi}-manylinux_{GLIBC.replace('.', '_')}_x86_64"


def main(kind: str, destination: str, *inputs: str) -> None:
    folder = Path(destination)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch)
        if kind == "wheel":
            tree, licenses = map(Path, inputs)
            print(wheel(folder, tree, licenses, stage))
        else:
            print(sdist(folder, stage))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except DevError as error:
        sys.exit(f"error: {error}")
