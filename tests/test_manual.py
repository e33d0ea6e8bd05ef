"""The manual's links lead somewhere, and what it tells a new user to type works."""

import json
import re
import shutil
import subprocess
import sys

import boto3
import pytest

from project import Project, numbered
from s3_server import ACCESS_KEY, SECRET_KEY
from sinks import attach
from skippr_dev.places import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())


def blocks(page, language):
    return [code for kind, code in BLOCK.findall((ROOT / page).read_text()) if kind == language]


def links(page):
    """Each link within the repository, as its file and its anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)]*)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name} has no #{anchor}"


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {file for file, _ in links(readme)}


def shell(script, folder):
    return subprocess.check_output(["bash", "-ec", script], cwd=folder, text=True)


def test_the_readmes_examples_run(tmp_path):
    shutil.copytree(ROOT / "examples/bikehire", tmp_path / "examples/bikehire")
    rides = sum(len(file.read_text().splitlines()) for file in tmp_path.rglob("*.jsonl"))
    _install, load = blocks("README.md", "sh")
    assert str(rides) in shell(load, tmp_path).split()
    (script,) = blocks("README.md", "python")
    assert f"[[{rides}]]".encode() in subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path
    )


def test_the_first_steps_run(tmp_path):
    printed = shell("".join(blocks("docs/start.md", "sh")), tmp_path)
    assert '{"orderId": 4, "total":' in printed
    query = "skipprd query --format csv --sql 'SELECT sum(total), max(coupon) FROM shop.orders'"
    assert shell(query, tmp_path).splitlines()[1] == "49.5,SPRING"


def assume(bucket, monkeypatch, *grants):
    """Leaves only the S3 actions that deploy.md lists for each (purpose, prefix)."""
    statements = []
    for purpose, prefix in grants:
        row = re.search(rf"^\| {purpose} \| `s3` \|(.*?)\|", prose(ROOT / "docs/deploy.md"), re.M)
        for action in re.findall(r"`(\w+)`", row[1]):
            resource = bucket.name if action == "ListBucket" else f"{bucket.name}/{prefix}/*"
            grant = {"Action": [f"s3:{action}"], "Resource": [f"arn:aws:s3:::{resource}"]}
            statements.append({"Effect": "Allow", **grant})
    sts = boto3.client(
        "sts",
        endpoint_url=bucket.url,
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
    )
    role = sts.assume_role(
        RoleArn="arn:minio:iam:::role/unused",
        RoleSessionName="test",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}),
    )["Credentials"]
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", role["AccessKeyId"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", role["SecretAccessKey"])
    monkeypatch.setenv("AWS_SESSION_TOKEN", role["SessionToken"])


STATE = ("State in S3", ".skippr/default/p")
SOURCE = ("`S3` source", "in")


def in_bucket(project, bucket, sink):
    project.configure(skippr={"skipprd_el_storage_mode": "s3", "skippr_s3_bucket": bucket.name})
    attach(project, "data_source", {"S3": {"s3_bucket": bucket.name, "s3_prefix": "in"}})
    attach(project, "data_sink", sink)
    bucket.put("in/t/0.json", numbered(3))


def test_the_listed_permissions_serve_an_s3_sink(project, bucket, monkeypatch):
    in_bucket(project, bucket, {"S3": {"s3_bucket": bucket.name, "s3_prefix": "out"}})
    assume(bucket, monkeypatch, STATE, SOURCE)
    assert "s3:PutObject" in project.sync(status=1)["stderr"]
    assume(bucket, monkeypatch, STATE, SOURCE, ("`S3` or `Athena` sink", "out"))
    assert project.sync()["delivered"] == 3
    project.run("doctor")
    project.run("verify")


@pytest.mark.usefixtures("moto_proxy")
def test_the_listed_permissions_serve_a_lake_and_its_readers(
    project, bucket, monkeypatch, tmp_path_factory
):
    lake = {"warehouse": f"s3://{bucket.name}/lake", "catalog_table": bucket.name}
    in_bucket(project, bucket, {"SkipprLake": lake})
    assume(bucket, monkeypatch, STATE, SOURCE, ("Iceberg files, with any catalog", "lake"))
    assert project.sync()["delivered"] == 3
    project.run("doctor")
    project.run("verify")

    reader = Project(tmp_path_factory.mktemp("reader"))
    shutil.copy(project.config_file, reader.config_file)
    queries = "A host that only queries"
    assume(bucket, monkeypatch, (queries, STATE[1]), (queries, "lake"))
    assert reader.query("SELECT count(*) FROM p.t") == [[3]]
    reader.run("status")
