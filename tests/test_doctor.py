import json
import shutil
import subprocess
import time

import pytest

from project import numbered


def doctor(project, status=0, stdin=""):
    """Returns the checks that did not simply pass, as `name: message` lines with their hints."""
    report = json.loads(
        project.run("doctor", "--output", "json", status=status, stdin=stdin).stdout
    )
    assert report["ok"] == (status == 0) == all(check["ok"] for check in report["checks"])
    findings = [check for check in report["checks"] if check["severity"] != "info"]
    assert all(check["hint"] for check in findings)
    return ["{name}: {message}\n{hint}".format(**check) for check in findings]


def failure(project):
    [finding] = doctor(project, status=1)
    return finding


def tree(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def use_source(project, plugin, **options):
    config = json.loads(project.config_file.read_text())
    config["data_sources"]["s"] = {plugin: options}
    project.config_file.write_text(json.dumps(config))


@pytest.fixture
def project(project):
    project.configure(lake=True, deadletters=True)
    project.write("a.json", numbered(20) + "{broken\n")
    return project


def test_it_changes_nothing_before_a_sync_or_after(project):
    for rows in (20, 0):
        before = tree(project.root)
        assert doctor(project) == []
        assert tree(project.root) == before
        assert project.sync()["total_rows"] == rows


def test_python_and_text_report_the_same_checks(project):
    project.sync()
    report = project.session().doctor()
    assert report["ok"] is True
    names = ["config", "wal", "disk", "lease", "schema", "source", "sink", "deadletter_sink"]
    assert [check["name"] for check in report["checks"]] == names
    assert set(report["checks"][0]) == {"name", "ok", "severity", "message", "hint"}
    lines = project.run("doctor").stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [["p"], *(["ok", f"{n}:"] for n in names)]


def test_a_config_that_does_not_load_is_a_failed_check(project):
    project.config_file.write_text("pipelines:\n  p:\n    data_sorce: s\n")
    finding = failure(project)
    assert finding.startswith("config: ")
    assert "skippr.yml:3" in finding
    assert "data_source" in finding


def test_every_unset_reference_is_named(project):
    project.configure(source={"path": "${RIDES_FOLDER}", "namespace": "${RIDES_TABLE}"})
    first, second = doctor(project, status=1)
    assert "RIDES_FOLDER is not set" in first
    assert "RIDES_TABLE is not set" in second
    assert project.session().doctor()["ok"] is False


def test_a_source_that_is_unreadable_empty_or_missing(project):
    project.write("a.json", b"PAR1\x15 cut short")
    assert failure(project).startswith("source: in/a.json")
    project.write("a.json", "")
    [warning] = doctor(project)
    assert warning.startswith("source: it has no files")
    shutil.rmtree(project.root / "in")
    assert "does not exist" in failure(project)


def test_stdin_is_left_unread(project):
    use_source(project, "Stdin")
    with (project.root / "in/a.json").open("rb", buffering=0) as stdin:
        assert project.start("doctor", stdin=stdin).wait(60) == 0
        assert stdin.tell() == 0


def test_a_bucket_that_may_be_listed_but_not_read(project, bucket, proxy):
    bucket.put("a.json", numbered(2))
    use_source(project, "S3", s3_bucket=bucket.name)
    assert doctor(project) == []
    proxy.intercept = lambda request: 403 if request.headers["Range"] else None
    finding = failure(project)
    assert f"s3://{bucket.name}/a.json" in finding
    assert "s3:GetObject" in finding


@pytest.mark.parametrize(
    ("folder", "names"),
    [("lake", ["sink"]), ("dead", ["deadletter_sink"]), (".skippr", ["wal", "disk", "lease"])],
)
def test_a_file_where_a_folder_must_be(project, folder, names):
    (project.root / folder).write_text("")
    assert [finding.split(":")[0] for finding in doctor(project, status=1)] == names


def test_a_damaged_catalog(project):
    project.warehouse.mkdir()
    (project.warehouse / "catalog.db").write_text("not a database" * 100)
    assert "catalog.db" in failure(project)


@pytest.mark.parametrize(
    ("lost", "expected"), [(".skippr", "state folder that is gone"), ("lake", "lacks rows")]
)
def test_a_table_that_does_not_meet_the_wal(project, lost, expected):
    project.sync()
    shutil.rmtree(project.root / lost)
    assert expected in failure(project)


def test_a_config_that_contradicts_the_stored_schema(project):
    project.sync()
    project.configure(lake=True, columns={"n": "date"})
    assert failure(project).startswith("schema: ")


def test_each_damaged_segment_is_named(project):
    project.configure(max_deadletters=1)
    project.sync()
    project.write("b.json", numbered(1))
    project.sync()
    first, second = project.segments()
    first.write_bytes(first.read_bytes().replace(b"PAR1", b"PAR2"))
    second.unlink()
    flipped, missing = doctor(project, status=1)
    assert first.name in flipped
    assert "checksum" in flipped
    assert second.name in missing


def test_damage_in_a_part_of_the_journal_that_a_sync_seldom_reads(project):
    project.sync()
    journal = project.state / "journal.db"
    content = bytearray(journal.read_bytes())
    content[36:40] = (7).to_bytes(4, "big")  # SQLite's count of free pages.
    journal.write_bytes(content)
    assert "journal.db is damaged" in failure(project)


def test_it_works_while_a_sync_holds_the_lease(project):
    use_source(project, "Stdin", namespace="t")
    with project.start("sync", "--once", stdin=subprocess.PIPE) as sync:
        while not (project.state / "journal.db").exists():
            assert sync.poll() is None
            time.sleep(0.01)
        [warning] = doctor(project)
        assert warning.startswith(f"lease: the pipeline is running in process {sync.pid}")
        sync.communicate(numbered(3).encode())
    assert project.query("SELECT count(*) FROM p.t") == [[3]]
