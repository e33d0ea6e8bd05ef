"""The files in packaging/pins: NAME.in says what we ask for, NAME.lock what we get."""

from skippr_dev.places import PINS

CHANNEL = "conda-forge"
#: The oldest glibc that the pinned packages, and so the wheel, run on.
GLIBC = "2.28"


def read(file_name: str) -> list[str]:
    """The requirements in one file, without its comments."""
    lines = (line.strip() for line in (PINS / file_name).read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def write_lock(name: str, requirements: list[str]) -> None:
    heading = f"# Written by `./dev lock {name}` from {name}.in."
    (PINS / f"{name}.lock").write_text("\n".join([heading, *sorted(requirements), ""]))
