"""The HttpClient source."""

import base64
import time
from email.utils import formatdate
from urllib.parse import quote

import pytest

import web
from project import numbered
from service import Service
from web import Api, Reply

RECORDS = [{"n": n} for n in range(5)]
UNDER_DATA = {"transform": {"record_field_path": "data"}}
NEXT_URL = {"style": "next_url", "next_path": "next"}
SINCE_N = {"cursor_field": "n", "param": "since"}


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def elsewhere():
    with Api() as server:
        yield server


def configure(project, api, source=None, **pipeline):
    web.configure(
        project, "HttpClient", {"url": f"{api.url}/v1/items", **(source or {})}, **pipeline
    )


def numbers(project):
    return [n for (n,) in project.query("select n from p.http order by n")]


def paged(request):
    """Two records a page, by any style of paging."""
    query = request.query
    start = 2 * int(query["page"]) - 2 if "page" in query else int(query.get("at", 0))
    onward = start + 2 if start + 2 < len(RECORDS) else None
    link = onward and f"items?at={onward}"
    body = {"data": RECORDS[start : start + 2], "@odata.nextLink": link, "meta": {"to": onward}}
    return Reply(body, headers={"Link": f'<{link}>; rel="next"'} if link else {})


@pytest.mark.parametrize(
    ("pagination", "requests"),
    [
        ({}, 3),
        ({"style": "link_header"}, 3),
        ({"style": "next_url", "next_path": "@odata.nextLink"}, 3),
        ({"style": "cursor", "next_path": "meta.to", "param": "at"}, 3),
        ({"style": "page"}, 4),
        ({"style": "page", "has_more_path": "meta.to"}, 3),
        ({"style": "offset", "param": "at"}, 4),
    ],
)
def test_each_style_reads_every_page(project, api, pagination, requests):
    api.answer = paged
    configure(project, api, {"pagination": pagination}, **UNDER_DATA)
    assert project.sync()["deadlettered"] == 0
    assert (numbers(project), len(api.requests)) == ([0, 1, 2, 3, 4], requests)
    assert len({request.port for request in api.requests}) == 1


def test_arrays_and_lines_keep_their_numbers_and_a_bad_record_is_a_deadletter(project, api):
    exact = "12345678901234567890.123456789012345678"
    api.play(f'[{{"n":0,"x":{exact}}},7]', numbered(3, 1), Reply(status=204))
    source = {"pagination": {"style": "offset"}}
    configure(project, api, source, deadletters=True, columns={"x": "decimal(38,18)"})
    project.sync()
    assert [request.query["offset"] for request in api.requests] == ["0", "2", "4"]
    rows = project.query("select n, x::varchar from p.http order by n")
    assert rows == [[0, exact], [1, None], [2, None]]
    assert [row["record"] for row in project.deadletters()] == ["7"]


def test_a_page_with_several_lists_needs_to_be_told_which(project, api):
    api.play({"data": RECORDS, "links": [{"a": 1}]}, {"data": [], "links": [{"a": 2}]})
    configure(project, api, {"pagination": {"style": "page"}}, **UNDER_DATA)
    assert "records_path" in project.sync(status=1)["stderr"]
    api.requests.clear()
    configure(project, api, {"pagination": {"style": "page"}, "records_path": "data"}, **UNDER_DATA)
    assert (project.sync()["total_rows"], len(api.requests)) == (5, 2)


@pytest.mark.parametrize(
    ("pagination", "message"),
    [
        ({"style": "page"}, "repeats an earlier page"),
        (NEXT_URL, "leads back"),
        ({"style": "cursor", "next_path": "next"}, "leads back"),
    ],
)
def test_a_page_that_repeats_fails_the_scrape_and_loads_nothing(project, api, pagination, message):
    api.answer = lambda _: {"data": RECORDS, "next": "again", "served": len(api.requests)}
    configure(project, api, {"pagination": pagination}, **UNDER_DATA)
    error = project.sync(status=1)["stderr"]
    assert f"page 2 of {api.url}/v1/items" in error
    assert message in error
    api.play({"data": [{"n": 9}]}, {"data": []})
    project.sync()
    assert numbers(project) == [9]


@pytest.mark.parametrize(
    ("lesser", "greatest"),
    [(99, 100), (2**63, 2**63 + 1), ("2026-03-01T12:00:00+02:00", "2026-03-01T11:00:00+00:00")],
)
def test_the_cursor_is_the_greatest_value_and_moves_only_with_a_whole_scrape(
    project, api, lesser, greatest
):
    incremental = {"cursor_field": "at.t", "param": "since", "start": "0"}
    configure(project, api, {"incremental": incremental, "pagination": {"style": "page"}})
    pages = [[{"n": 0, "at": {"t": greatest}}], [{"n": 1, "at": {"t": lesser}}]]
    api.play(pages[0], Reply(status=404))
    project.sync(status=1)
    api.play(*pages, [])
    project.sync()
    assert [request.query["since"] for request in api.requests] == ["0"] * 3
    api.play([])
    project.sync()
    project.sync()
    assert [request.query["since"] for request in api.requests] == [str(greatest)] * 2
    assert numbers(project) == [0, 1]


def test_a_replacement_ignores_the_cursor_and_outlives_a_bad_reply(project, api):
    configure(project, api, {"incremental": SINCE_N}, lake=True, write_policy="replace_table")
    for records in (RECORDS, RECORDS[:2]):
        api.play(records)
        project.sync()
        assert api.requests[0].query == {}
    for bad, message in [
        ("<html>Log in</html>", "no JSON objects"),
        ('[{"n":7},', "breaks off"),
        ([{"m": 1}], "no record has a value for n"),
    ]:
        api.play(bad)
        assert message in project.sync(status=1)["stderr"]
    assert numbers(project) == [0, 1]
    api.play([])
    project.sync()
    assert numbers(project) == []


def test_an_error_that_comes_with_a_200_replaces_nothing(project, api):
    def refused(*replies, command=("--once",)):
        api.play(*replies)
        stderr = project.run("sync", *command, status=1).stderr
        assert numbers(project) == [0, 1, 2, 3, 4]
        return stderr

    pages = {"pagination": {"style": "page"}}
    configure(project, api, pages, deadletters=True, write_policy="replace_table", **UNDER_DATA)
    api.play({"data": RECORDS, "error": None}, {"data": None})
    project.sync()
    first = {"data": [{"n": 9}]}
    for reply in ({"message": "slow down"}, {"data": "slow down"}, {"data": None}):
        assert "no records under data" in refused(reply)
    assert "no records under data" in refused(first, {"message": "slow down"})
    for reply in ({"data": [], "error": "quota"}, {"data": None, "errors": [{"code": 7}]}):
        assert "an error in place of records" in refused(first, reply)

    configure(project, api, deadletters=True, **UNDER_DATA)
    assert "no records under data" in refused({"message": "no"}, command=["--full-refresh"])
    configure(project, api, pages, deadletters=True, **UNDER_DATA)
    assert "an error in place of records" in refused(first, {"error": "quota"})

    configure(project, api, write_policy="replace_table")
    assert "an error in place of records" in refused({"error": {"code": 7}})
    api.play(RECORDS)
    project.sync()
    assert "arrays of records came before" in refused({"message": "slow down"})
    configure(project, api, {"url": f"{api.url}/latest"}, write_policy="replace_table")
    api.play({"n": 7, "error": False})
    project.sync()
    assert numbers(project) == [7]


def test_a_continuous_sync_scrapes_again_and_discover_moves_no_cursor(project, api):
    api.answer = lambda request: RECORDS[int(request.query.get("since", -1)) + 1 :][:2]
    configure(project, api, {"incremental": SINCE_N, "scrape_interval_seconds": 0})
    project.run("discover")
    assert "has one page" in project.run("doctor").stdout
    with Service(project) as sync:
        sync.until(lambda: api.requests[-1].query == {"since": "4"})
        sync.stop()
    assert numbers(project) == [0, 1, 2, 3, 4]


def test_failures_that_may_pass_are_tried_again_when_the_server_says(project, api):
    configure(project, api, {"max_attempts": 3}, write_policy="replace_table")
    cut_off = Reply("[", headers={"Content-Length": "9"})
    api.play(cut_off, Reply(status=429, headers={"Retry-After": "2"}), RECORDS)
    warnings = project.sync()["stderr"]
    assert "trying again in 0.5 s" in warnings
    assert "status 429; trying again in 2 s" in warnings
    assert numbers(project) == [0, 1, 2, 3, 4]

    in_an_hour = {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}
    for reply, attempts, message in [
        (Reply(status=503), 3, "raise max_attempts"),
        (Reply(status=503, headers=in_an_hour), 1, "asked for a pause of 3"),
        (Reply(status=202), 3, "not ready"),
        (Reply({}, status=202), 3, "not ready"),
        (Reply(status=403, headers={"Retry-After": "0"}), 3, "raise max_attempts"),
        (Reply(status=403), 1, "Check `auth`"),
        (Reply(status=401), 1, "Check `auth`"),
        (Reply(status=302, headers={"Location": "items"}), 11, "redirects in a row"),
    ]:
        api.play(reply)
        assert message in project.sync(status=1)["stderr"]
        assert len(api.requests) == attempts
    assert numbers(project) == [0, 1, 2, 3, 4]


def test_a_continuous_sync_outlives_a_quota(project, api):
    configure(project, api, {"max_attempts": 1})
    spent = Reply(status=403, headers={"X-RateLimit-Remaining": "0"})
    api.play(Reply(status=403, headers={"Retry-After": "0"}), spent, RECORDS)
    with Service(project, "--log", "info") as sync:
        sync.until(lambda: "commit 1" in sync.stderr)
    assert numbers(project) == [0, 1, 2, 3, 4]


def test_the_reason_for_a_refusal_is_shown_without_secrets(project, api, monkeypatch):
    secrets = {"TOKEN": "sk_live/Ab9x+77qz", "KEY": "hunter2", "QUERY": "swordfish"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    source = {
        "url": api.url + "/v1/items?limit=900&k=${KEY}&api_key=literal5",
        "auth": {"token": "${TOKEN}"},
        "body": '{"word": "${QUERY}"}',
    }
    configure(project, api, source)
    token = secrets["TOKEN"]
    echoes = [token, quote(token, safe=""), token[:12] + "...", "hunter2", "literal5", "SWORDFISH"]
    echoes.append(base64.b64encode(f"Bearer {token}".encode()).decode())
    api.play(Reply({"why": "limit is 900,\x1b at most 100", "you_sent": echoes}, status=400))
    error = project.sync(status=1)["stderr"]
    assert "limit is 900,\\u001b at most 100" in error
    assert error.count('"***"') == len(echoes)


def test_a_user_and_a_port_from_the_environment_are_masked(project, api, monkeypatch):
    address, port = api.url.rsplit(":", 1)
    monkeypatch.setenv("PORT", port)
    configure(project, api, {"url": address + ":${PORT}/items", "auth": {"user": "keyasuser"}})
    api.play(Reply(f"no account keyasuser at port {port} today", status=400))
    error = " ".join(project.sync(status=1)["stderr"].split())
    assert "no account *** at port *** today" in error


def test_basic_auth_and_a_body_follow_a_redirect_only_within_the_origin(
    project, api, elsewhere, monkeypatch
):
    monkeypatch.setenv("PASSWORD", "pass:wörd")
    auth = {"strategy": "basic", "user": "me", "password": "${PASSWORD}"}
    configure(project, api, {"auth": auth, "body": '{"q":1}'})
    api.play(Reply(status=307, headers={"Location": "/v2"}), RECORDS)
    project.sync()
    last = api.requests[-1]
    assert (last.method, last.path, last.body) == ("POST", "/v2", '{"q":1}')
    assert last.headers["Content-Type"] == "application/json"
    assert (
        last.headers["Authorization"]
        == "Basic " + base64.b64encode("me:pass:wörd".encode()).decode()
    )

    api.play(Reply(status=307, headers={"Location": elsewhere.url}))
    assert "another origin" in project.sync(status=1)["stderr"]
    assert elsewhere.requests == []


@pytest.mark.parametrize("by_redirect", [False, True])
def test_secrets_reach_no_other_origin_log_or_file(
    project, api, elsewhere, monkeypatch, by_redirect
):
    monkeypatch.setenv("SECRET", "s3cret")
    source = {
        "url": api.url.replace("//", "//me:${SECRET}@") + "/${SECRET}?key=${SECRET}",
        "auth": {"token": "${SECRET}"},
        "headers": {"X-Key": "${SECRET}"},
        "pagination": NEXT_URL,
    }
    configure(project, api, source, deadletters=True, metadata_columns=True, **UNDER_DATA)
    away = elsewhere.url.removeprefix("http:") + "/more"
    redirect = Reply(status=302, headers={"Location": away})
    api.play(redirect if by_redirect else {"data": [], "next": away})
    elsewhere.play({"data": [{"n": 1}, 7]})
    said = project.run("sync", "--once", "--log", "debug").stderr
    assert api.requests[0].headers["Authorization"] == "Bearer s3cret"
    assert api.requests[0].headers["X-Key"] == "s3cret"
    (foreign,) = elsewhere.requests
    assert (foreign.query, foreign.headers["Authorization"]) == ({}, None)
    assert "s3cret" not in str(foreign.headers)
    assert project.query("select _source_uri from p.http") == [[api.url + "/${SECRET}"]]

    api.play(Reply("s3cret is wrong", status=403))
    said += project.sync(status=1)["stderr"] + project.run("doctor", status=1).stdout
    (deadletter,) = project.deadletters()
    assert "s3cret" not in said + str(deadletter)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"url": "items.json"}, "not an http or https URL"),
        ({"auth": {"strategy": "bearer"}}, "token"),
        ({"auth": {"strategy": "bearer", "user": "me"}}, "`bearer` has no use for this"),
        ({"auth": {"user": "me"}, "headers": {"authorization": "x"}}, "Keep one of the two"),
        ({"pagination": {"param": "p"}}, "style"),
        ({"pagination": {"style": "cursor"}}, "next_path"),
        ({"pagination": {"style": "link_header", "start": 1}}, "has no use for this"),
        ({"incremental": {"param": "since"}}, "cursor_field"),
    ],
)
def test_bad_settings_are_refused_before_any_request(project, api, source, message):
    configure(project, api, source)
    assert message in project.sync(status=1)["stderr"]
    assert api.requests == []
