"""Runs `verify --source` in a project, and reads its JSON."""

import json

COUNTS = ("equal", "behind", "deadlettered", "unchecked", "changed", "missing", "extra")


class Verified:
    """The result for the pipeline `p`. With `ok` False the command must exit with 1."""

    def __init__(self, project, *flags, ok=True):
        done = project.run("verify", "--source", "--output", "json", *flags, status=None)
        assert done.returncode == (0 if ok else 1), done.stdout + done.stderr
        (self.json,) = json.loads(done.stdout)["pipelines"]
        assert self.json["ok"] == ok
        self.tables = {table["name"]: table for table in self.json["compared"]}
        self.errors = "\n".join(f"{d['message']}. {d['hint']}" for d in self.json["discrepancies"])

    def table(self, name=None):
        if name is None:
            (name,) = self.tables
        return self.tables[name]

    def counts(self, name=None):
        """Those that are not zero."""
        table = self.table(name)
        return {count: table[count] for count in COUNTS if table[count]}

    def rows(self, name=None):
        """Each named row as its finding, the values of its key, and the columns that differ."""
        return [
            (row["finding"], *row["key"].values(), *row["columns"])
            for row in self.table(name)["rows"]
        ]

    def files(self, name=None):
        return {f["path"].split("/")[-1]: f["finding"] for f in self.table(name)["files"]}


def repair(project):
    """Repairs, and checks that both kinds of verification then pass. Returns the records read."""
    runs = len(project.session().verify()["runs"])
    repaired = Verified(project, "--repair").json
    assert repaired["repaired"]
    assert project.session().verify()["ok"]
    return sum(run["read"] for run in repaired["runs"][runs:])
