"""The only module that imports py-rattler: `solve SPEC...` or `install PREFIX PIN...`."""

import asyncio
import os
import sys

import rattler

from skippr_dev.pins import CHANNEL, GLIBC


async def solve(specs: list[str]) -> list[rattler.RepoDataRecord]:
    """Solves for the oldest system that we support, so that no pin depends on this one."""
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in (("__unix", "0"), ("__linux", "4.18"), ("__glibc", GLIBC))
    ]
    records: list[rattler.RepoDataRecord] = await rattler.solve(
        [CHANNEL], specs, platforms=["linux-64", "noarch"], virtual_packages=system
    )
    return records


async def main(action: str, *arguments: str) -> None:
    if action == "solve":
        for record in await solve(list(arguments)):
            print(f"{record.name.normalized}={record.version}={record.build}")
    else:
        prefix, *pins = arguments
        specs = ["{} =={} {}".format(*pin.split("=")) for pin in pins]
        await rattler.install(await solve(specs), prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:]))
    except Exception as error:  # rattler's errors have no common base.
        sys.exit(f"error: cannot get packages from {CHANNEL}: {error}")
    # Skips the interpreter's shutdown, during which rattler's threads may still call into it.
    sys.stdout.flush()
    os._exit(0)
