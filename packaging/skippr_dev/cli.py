"""The commands of `./dev`. Each function's docstring is its help."""

import argparse
import os
import shutil
import signal
import sys
from collections.abc import Callable

from skippr_dev import cmake
from skippr_dev.environment import dev_variables, without_cloud
from skippr_dev.fuzz import fuzz
from skippr_dev.lint import format_files, lint_files
from skippr_dev.lock import lock
from skippr_dev.places import PACKAGING, ROOT, build_folder, dev_tree
from skippr_dev.process import DevError, clean_variables, cores, run, say
from skippr_dev.sanitize import SANITIZERS, sanitize
from skippr_dev.toolchain import pypi_environment
from skippr_dev.wheel import make_wheel


def _build(targets: list[str]) -> None:
    """[TARGET...]: build the CMake targets, or everything"""
    cmake.configure(dev_tree())
    cmake.build(dev_tree(), targets)


def _test(arguments: list[str]) -> None:
    """[PYTEST_ARG...]: build, then run the C++ tests and the Python tests"""
    _build([])
    with without_cloud(dev_variables()) as variables:
        ctest = ["ctest", "--output-on-failure", "--no-tests=error", "--parallel", str(cores())]
        run(ctest, variables, cwd=dev_tree())
        run(["pytest", "-n", str(cores()), "--dist", "worksteal", *arguments], variables, cwd=ROOT)


def _sanitize(arguments: list[str]) -> None:
    """[--only NAME]: run the C++ tests under ASan with UBSan, and under TSan"""
    parser = argparse.ArgumentParser(prog="./dev sanitize", epilog="Other flags go to ctest.")
    parser.add_argument("--only", choices=SANITIZERS)
    options, for_ctest = parser.parse_known_args(arguments)
    sanitize([options.only] if options.only else list(SANITIZERS), for_ctest)


def _fuzz(arguments: list[str]) -> None:
    """[TARGET...]: run libFuzzer on the targets in tests/fuzz, or on all"""
    parser = argparse.ArgumentParser(prog="./dev fuzz")
    parser.add_argument("targets", nargs="*", metavar="TARGET")
    parser.add_argument("--seconds", type=int, default=60, help="for each target; default: 60")
    parser.add_argument("--jobs", type=int, help="targets at once; default: one for each core")
    options = parser.parse_intermixed_args(arguments)
    fuzz(options.targets, options.seconds, options.jobs)


def _lint(paths: list[str]) -> None:
    """[PATH...]: check formatting, lint rules, types and include direction"""
    lint_files(paths)


def _format(paths: list[str]) -> None:
    """[PATH...]: format C++ and Python files in place"""
    format_files(paths)


def _generate(arguments: list[str]) -> None:
    """: write the config's Python classes, JSON Schema and reference page"""
    argparse.ArgumentParser(prog="./dev generate").parse_args(arguments)
    _build(["_native"])
    run(["python", "-m", "skippr_dev.generate"], dev_variables(), cwd=PACKAGING)


def _demo(arguments: list[str]) -> None:
    """: load examples/bikehire into a local Iceberg table and query it"""
    argparse.ArgumentParser(prog="./dev demo").parse_args(arguments)
    _build(["skipprd"])
    folder = build_folder() / "demo"
    if folder.exists():
        shutil.rmtree(folder)
    shutil.copytree(ROOT / "examples/bikehire", folder, ignore=shutil.ignore_patterns(".skippr"))
    variables = clean_variables(dev_tree() / "bin")
    variables["BIKEHIRE_WAREHOUSE"] = (folder / "warehouse").as_uri()
    sql = (folder / "query.sql").read_text()
    say("\n$ skipprd sync --once")
    run(["skipprd", "sync", "--once"], variables, cwd=folder)
    say(f'\n$ skipprd query --sql "{sql.strip()}"')
    run(["skipprd", "query", "--sql", sql], variables, cwd=folder)
    say(f"\nThe Iceberg warehouse is {folder / 'warehouse'}")


def _wheel(arguments: list[str]) -> None:
    """[--python 3.N]: build a self-contained wheel into dist/"""
    parser = argparse.ArgumentParser(prog="./dev wheel")
    parser.add_argument("--python", metavar="3.N", help="default: the version that runs ./dev")
    print(make_wheel(ROOT / "dist", parser.parse_args(arguments).python))


def _bench(arguments: list[str]) -> None:
    """[NAME] [--help]: run the benchmark bench/NAME.py, by default `load`"""
    script = "bench/load.py"
    if arguments and not arguments[0].startswith("-"):
        script, arguments = f"bench/{arguments[0]}.py", arguments[1:]
    if not (ROOT / script).exists():
        raise DevError(f"there is no {script}; docs/performance.md names the benchmarks")
    _build(["skipprd", "_native", "simdjson_floor"])
    if script in ("bench/load.py", "bench/formats.py", "bench/cdc.py"):
        peers = pypi_environment("pypi-bench", plain=True) / "bin/python"
        arguments = ["--python", str(peers), *arguments]
    with without_cloud(dev_variables()) as variables:
        scratch = build_folder() / "bench"
        run(["python", ROOT / script, "--scratch", scratch, *arguments], variables)


def _simulate(arguments: list[str]) -> None:
    """[--help]: try every fault at every I/O call of the engine, on a simulated disk"""
    _build(["simulate"])
    _run([str(dev_tree() / "tests/simulation/simulate"), *arguments])


def _run(command: list[str]) -> None:
    """COMMAND...: run a command with the dev build and the pinned tools on PATH"""
    if not command:
        raise DevError("name a command, as in `./dev run skipprd --help`")
    variables = dev_variables()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, variables)
    except OSError as error:
        raise DevError(f"cannot run {command[0]}: {error.strerror}") from error


def _lock(names: list[str]) -> None:
    """[NAME...]: renew the pins in packaging/pins"""
    lock(names)


_COMMANDS: dict[str, Callable[[list[str]], None]] = {
    command.__name__.lstrip("_"): command
    for command in (
        *(_build, _test, _sanitize, _fuzz, _simulate, _lint, _format, _generate),
        *(_demo, _wheel, _bench, _run, _lock),
    )
}


def _usage() -> str:
    lines = ["usage: ./dev COMMAND", ""]
    for name, command in _COMMANDS.items():
        arguments, _, purpose = (command.__doc__ or "").partition(": ")
        lines.append(f"  {f'{name} {arguments}':24}{purpose}")
    return "\n".join(lines)


def main() -> int:
    name, *arguments = sys.argv[1:] or [""]
    if name in ("-h", "--help"):
        print(_usage())
        return 0
    if name not in _COMMANDS:
        say(_usage())
        return 2
    try:
        _COMMANDS[name](arguments)
    except (DevError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
