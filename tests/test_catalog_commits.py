"""What every catalog must do, however its commits fare."""

import itertools

import pytest

from lakes import DynamoDbLake, FolderLake, GlueLake, RestLake, s3_properties
from project import lines
from rest_server import RestServer
from s3_server import LOSE_REPLY, Proxy

remote = pytest.mark.parametrize("lake", ["dynamodb", "glue", "rest"], indirect=True)
every = pytest.mark.parametrize("lake", ["dynamodb", "glue", "rest", "folder"], indirect=True)


@pytest.fixture
def lake(request, project, tmp_path_factory, monkeypatch):
    """With `proxy`, through which Skippr alone reaches the catalog."""
    if request.param == "folder":
        yield FolderLake(project)
        return
    bucket = request.getfixturevalue("bucket")
    if request.param == "rest":
        store = s3_properties(bucket)
        folder = tmp_path_factory.mktemp("rest")
        with (
            RestServer(folder, warehouse=f"s3://{bucket.name}", **store) as server,
            Proxy(server.url) as proxy,
        ):
            lake = RestLake(project, server.url, proxy, **store)
            lake.proxy = proxy
            yield lake
        return
    kind = DynamoDbLake if request.param == "dynamodb" else GlueLake
    lake = kind(project, bucket, request.getfixturevalue("moto"))
    service = request.getfixturevalue("moto_proxy")
    if kind is GlueLake:
        service.intercept = lake.check_version
    with Proxy(service.url) as lake.proxy:
        monkeypatch.setenv(f"AWS_ENDPOINT_URL_{request.param.upper()}", lake.proxy.url)
        yield lake


def on_commits(lake, verdicts):
    """Has the proxy call the next of `verdicts` for each commit. Returns the commits so far."""
    commits, verdicts = [], iter(verdicts)

    def intercept(request):
        if not lake.is_commit(request):
            return None
        commits.append(request.body)
        return next(verdicts, passes)(request)

    lake.proxy.intercept = intercept
    return commits


def passes(request):
    return None


@every
def test_pyiceberg_reads_nested_and_drifting_rows(lake):
    # Catalogs that renumber go level by level, and pass over a field that has no type yet.
    first = {"gap": None, "place": {"code": 7, "tags": ["a"]}, "n": 0, "kind": "x", "fare": 1}
    second = {"gap": "filled", "place": {"code": 8, "tags": []}, "n": 1, "kind": "y", "fare": 2.5}
    lake.configure(transform={"batch_partition_fields": "kind", "batch_order_fields": "n"})
    for record in first, second:
        lake.project.write(f"{record['n']}.json", lines(record))
        lake.project.sync()
    table = lake.table()
    assert table.scan().to_arrow().sort_by("n").to_pylist() == [first, second]
    assert len(list(table.scan(row_filter="kind = 'y'").plan_files())) == 1
    assert table.properties["skippr.owner"] == "default/p"
    assert lake.project.query("select place.code, fare from p.t order by n") == [[7, 1], [8, 2.5]]
    lake.project.run("doctor")


@remote
@pytest.mark.parametrize("fault", ["lost reply", "500 after", "500 before"])
def test_an_unknown_outcome_leaves_each_row_once(lake, fault):
    def fail(request):
        if fault == "500 after":
            request.forward()
        return LOSE_REPLY if fault == "lost reply" else 500

    commits = on_commits(lake, itertools.cycle([fail, passes] if "before" in fault else [fail]))
    lake.load()
    lake.load()
    assert lake.numbers() == [0, 1, 2, 3]
    if "before" not in fault:
        assert len(set(commits)) == len(commits), "a commit was sent twice"


@remote
def test_a_rival_before_every_first_attempt_keeps_its_rows_and_ours(lake):
    lake.load()
    rivals = itertools.count(-1, -1)
    commits = on_commits(lake, itertools.cycle([lambda _: lake.append(next(rivals)), passes]))
    lake.load()
    lake.load()
    assert len(commits) == 4
    assert lake.numbers() == [-2, -1, 0, 1, 2, 3, 4, 5]


@remote
def test_a_commit_that_arrives_after_its_retry_is_refused(lake):
    lake.load()
    late = []
    on_commits(lake, [lambda request: late.append(request) or 504])
    lake.load()
    lake.load()
    assert late[0].forward()[0] in (400, 409)
    assert lake.numbers() == [0, 1, 2, 3, 4, 5]


@remote
def test_refusals_are_clear_and_lose_nothing(lake, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    lake.load()
    is_rest = isinstance(lake, RestLake)
    for refusal, cure in (lake.denied, "Grant" if is_rest else "Allow"), (lake.throttled, "later"):
        on_commits(lake, itertools.repeat(lambda _, refusal=refusal: refusal))
        message = lake.load(status=1)["stderr"]
        assert "made up by the proxy" in message
        assert cure in message
    on_commits(lake, [])
    lake.project.sync()
    assert lake.numbers() == [0, 1, 2, 3, 4, 5]


@every
def test_another_configs_pipeline_may_not_replace_the_table(lake):
    lake.load()
    lake.configure(skippr={"workspace": "other"}, write_policy="replace_table")
    owned = "belongs to the pipeline default/p, and this is other/p"
    assert owned in lake.project.run("doctor", status=1).stdout
    assert owned in lake.load(status=1)["stderr"]
    assert lake.numbers() == [0, 1]
