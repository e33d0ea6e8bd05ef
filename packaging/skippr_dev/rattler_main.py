"""The only module that imports py-rattler: `solve SPEC...` or `install PREFIX SPEC...`."""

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
        prefix, *specs = arguments
        await rattler.install(await solve(specs), prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
    # rattler's threads outlive the event loop, and must not meet an interpreter shutting down.
    sys.stdout.flush()
    os._exit(0)
