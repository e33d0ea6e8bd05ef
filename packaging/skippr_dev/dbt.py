"""dbt, Soda and a DuckDB that reads Iceberg, set up to reach no outside host."""

import os
from pathlib import Path

from skippr_dev.toolchain import pypi_environment


def dbt_programs() -> Path:
    """The folder with `dbt`, `soda` and their `python`."""
    return pypi_environment("pypi-dbt") / "bin"


def dbt_variables(home: Path) -> dict[str, str]:
    """Fills the new folder `home`, and returns the variables to add when running those programs.

    Only `dbt --version` asks for newer releases, so do not run that.
    """
    (home / ".soda").mkdir(parents=True)
    (home / ".soda/config.yml").write_text("send_anonymous_usage_stats: false\n")
    # DuckDB downloads only the extensions that it does not find here.
    for file in dbt_programs().parent.glob("lib/*/site-packages/*/extensions/*/*.duckdb_extension"):
        folder = home / ".duckdb/extensions" / file.parent.name / "linux_amd64"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / file.name).symlink_to(file)
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(dbt_programs()), os.environ["PATH"]]),
        "DO_NOT_TRACK": "1",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    }
