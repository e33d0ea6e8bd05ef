"""Runs dbt on what `skipprd dbt` prints."""

import json
import os
import subprocess

from skippr_dev.dbt import dbt_variables

#: Text that would be code if it were not escaped, for YAML, Jinja, str.format, SQL and globs.
HOSTILE = "a'b\" {{ 1 }} {% x {# {name} #: [c]"


def run_with_dbt(command, folder, home, **variables):
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | dbt_variables(home) | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def ask_dbt(project, sql):
    """The rows of `sql`, as dicts, in a new dbt project for the pipeline `p`."""
    folder = project.root / "dbt"
    (folder / "models").mkdir(parents=True)
    (folder / "dbt_project.yml").write_text("name: test\nprofile: p\n")
    (folder / "profiles.yml").write_text(project.run("dbt", "profiles").stdout)
    (folder / "models/sources.yml").write_text(project.run("dbt", "sources").stdout)
    command = ["dbt", "--quiet", "show", "--output", "json", "--inline", sql]
    return json.loads(run_with_dbt(command, folder, project.root / "home"))["show"]
