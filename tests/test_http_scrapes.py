"""An HttpClient scrape that succeeds has missed no record, and doubled none."""

import json
import shutil
import time
from datetime import datetime, timedelta, timezone
from email.utils import formatdate

import pytest

import sinks
from project import lines
from test_http_client import RECORDS, SINCE_N, UNDER_DATA, configure, numbers
from web import Api, Reply

ALL = [0, 1, 2, 3, 4]
BY_CURSOR = {"style": "cursor", "next_path": "to", "param": "at"}
BY_PAGE = {"style": "page"}
POLICIES = [
    {"write_policy": "append"},
    {"write_policy": "merge_by_key", "primary_key": ["n"]},
    {"write_policy": "replace_table"},
]


@pytest.fixture
def api():
    with Api() as server:
        yield server


def refusal(project):
    report = project.sync(status=1)
    assert report.get("total_rows", 0) == 0
    return " ".join(report["stderr"].split())


def test_with_only_a_url_the_table_is_what_the_api_has(project, api):
    records = list(RECORDS)
    more = {"Link": '<items?page=2>; rel="next"'}
    api.answer = lambda request: records[2:] if request.query else Reply(records[:2], headers=more)
    configure(project, api, lake=True)
    for _ in range(2):
        project.sync()
        assert numbers(project) == ALL
    del records[3]
    project.sync()
    assert numbers(project) == [0, 1, 2, 4]
    project.run("verify")


@pytest.mark.parametrize(
    "link",
    [
        {"next": "?p=2"},
        {"links": {"next": "/v1/items?p=2"}},
        {"_links": {"next": {"href": "items?p=2"}}},
        {"@odata.nextLink": "?p=2", "next_cursor": "abc"},
        {"hydra:view": {"hydra:next": "?p=2"}},
        {"link": [{"relation": "self", "url": "?p=1"}, {"relation": "next", "url": "?p=2"}]},
        {"links": [{"rel": "next", "href": "?p=2"}], "cursor": "abc"},
    ],
)
def test_a_next_link_in_the_body_is_followed_too(project, api, link):
    api.play({"data": RECORDS[:2], **link}, {"data": RECORDS[2:]})
    configure(project, api, **UNDER_DATA)
    project.sync()
    assert (numbers(project), api.requests[1].query) == (ALL, {"p": "2"})


def test_a_link_that_nobody_asked_for_must_stay_on_the_server_and_come_to_an_end(project, api):
    with Api() as elsewhere:
        api.play({"data": RECORDS, "next": elsewhere.url})
        configure(project, api, **UNDER_DATA)
        assert "not on this server" in refusal(project)
        assert elsewhere.requests == []
    api.answer = lambda _: {"data": [], "next": f"?p={len(api.requests)}"}
    assert "no records" in refusal(project)


def test_the_members_of_a_plain_record_are_no_hints(project, api):
    api.play({"n": 1, "total": 250, "next": "/elsewhere", "stats": {"has_more": True}})
    configure(project, api)
    project.sync()
    assert (numbers(project), len(api.requests)) == ([1], 1)


@pytest.mark.parametrize(("policy", "rows"), [("append", 15), ("replace_table", 5)])
def test_appended_history_is_neither_wiped_nor_doubled_until_the_config_says(
    project, api, policy, rows
):
    api.play(RECORDS)
    configure(project, api, lake=True, write_policy="append")
    project.sync()
    project.sync()
    configure(project, api, lake=True)
    for _ in range(2):
        assert "they were appended" in refusal(project)
    assert "--force" in project.run("sync", "--full-refresh", status=1).stderr
    assert len(numbers(project)) == 10
    configure(project, api, lake=True, write_policy=policy)
    project.sync()
    assert len(numbers(project)) == rows


def test_by_default_a_scrape_replaces_no_rows_that_were_written_beside_it(project, api):
    api.play(RECORDS)
    configure(project, api)
    project.sync()
    project.session().write([{"n": 9}], "http")
    assert "they were appended" in refusal(project)
    assert numbers(project) == [*ALL, 9]


def test_an_error_does_not_replace_the_lines_of_an_earlier_scrape(project, api):
    configure(project, api, {"max_attempts": 1})
    api.play(lines(*RECORDS))
    project.sync()
    api.play({"message": "busy"})
    assert "unlike the records before it" in refusal(project)
    assert numbers(project) == ALL


def test_by_default_a_scrape_replaces_only_one_of_the_same_request(project, api):
    api.play(RECORDS)
    configure(project, api, {"url": f"{api.url}/rides?day=1"}, lake=True)
    project.sync()
    api.play([{"n": 9}])
    configure(project, api, {"url": f"{api.url}/rides?day=2"}, lake=True)
    assert "another request" in refusal(project)
    shutil.rmtree(project.state)
    for _ in range(2):
        assert "another request" in refusal(project)
    assert sorted(project.iceberg("http").scan().to_arrow()["n"].to_pylist()) == ALL


def test_the_default_suits_folders_and_stdout_and_stops_where_it_cannot_replace(
    project, api, request
):
    api.play([{"n": 1, "kind": "a"}])
    for kind, rows in [(sinks.File, 1), (sinks.Stdout, 2)]:
        sink = kind(project, request)
        configure(project, api, {"namespace": "t"})
        sinks.attach(project, "data_sink", sink.block)
        sink.sync()
        sink.sync()
        assert len(sink.rows()) == rows
        shutil.rmtree(project.state)
    configure(project, api, transform={"namespace_fields": "kind"})
    project.sync()
    assert "rows that it would double" in refusal(project)
    configure(project, api, transform={"namespace_fields": "kind"}, write_policy="replace_table")
    project.sync()
    assert project.query("select n from p.a") == [[1]]


@pytest.mark.parametrize(
    ("body", "headers", "hint"),
    [
        ({"has_more": True}, {}, "has_more"),
        ({"pageInfo": {"hasNextPage": True}}, {}, "pageInfo.hasNextPage"),
        ({"isLast": False}, {}, "isLast"),
        ({"nextPageToken": "abc"}, {}, "nextPageToken"),
        ({"paging": {"next": {"after": "7"}}}, {}, "paging.next.after"),
        ({"meta": {"total_count": 6}}, {}, "meta.total_count"),
        ({"count": "6"}, {}, "count"),
        ({"total_pages": 2}, {}, "total_pages"),
        ({"meta": {"current_page": 1, "last_page": 3}}, {}, "meta.last_page"),
        ({"page": 1, "pages": 3}, {}, "pages"),
        ({"offset": "itrX/recY"}, {}, "offset"),
        ({"after": "t3_x"}, {}, "after"),
        ({"cursor": "abc", "Count": 5}, {}, "cursor"),
        ({"LastEvaluatedKey": {"id": 2}}, {}, "LastEvaluatedKey"),
        ({"metadata": {"continue": "a"}}, {}, "metadata.continue"),
        ({"end_of_stream": False}, {}, "end_of_stream"),
        ({"AFTER_CURSOR": "a"}, {}, "AFTER_CURSOR"),
        ({"numFound": 6}, {}, "numFound"),
        ({"nbHits": 6}, {}, "nbHits"),
        ({"nbPages": 2}, {}, "nbPages"),
        ({"recordsTotal": 6}, {}, "recordsTotal"),
        ({"errcode": 45009}, {}, "errcode"),
        ({"incomplete_results": True}, {}, "incomplete_results"),
        ({"errors": ["shard 3 is down"]}, {}, "errors"),
        ({}, {"X-Total-Count": "6"}, "X-Total-Count"),
        ({}, {"Content-Range": "0-4/6"}, "Content-Range"),
    ],
)
def test_a_reply_that_tells_of_more_fails_until_its_hint_is_ignored(
    project, api, body, headers, hint
):
    api.play(Reply({"data": RECORDS, **body}, headers=headers))
    configure(project, api, **UNDER_DATA)
    assert f"If {hint} means something else" in refusal(project)
    configure(project, api, {"ignored_hints": [hint]}, **UNDER_DATA)
    project.sync()
    assert numbers(project) == ALL


def test_a_complete_reply_passes_whatever_else_its_envelope_has(project, api):
    configure(project, api, {"url": f"{api.url}/items?after=2020-01-01T00:00"}, **UNDER_DATA)
    for envelope in [
        {"offset": 0, "page": 1, "pages": 1, "page_number": 7, "request_id": "a1"},
        {"after": "2020-01-01T00:00", "offset": "+02:00", "next_billing_date": "2030-01-01"},
        {"cursor": "a", "next_cursor": None},
        {"_scroll_id": "a", "numFound": 5},
        {"after_cursor": "a", "end_of_stream": True},
        {"recordsTotal": 90, "recordsFiltered": 5},
        {"errcode": 0, "errmsg": "all is well", "links": [{"rel": "self", "href": "?p=1"}]},
    ]:
        api.play({"data": RECORDS, **envelope})
        project.sync()
        assert (numbers(project), len(api.requests)) == (ALL, 1)


def test_a_record_with_a_list_may_have_pages_and_a_status_of_its_own(project, api):
    configure(project, api, write_policy="append")
    book = {"id": 1, "pages": 300, "done": False, "after": "tea"}
    for n, (status, items) in enumerate([("lent", [{"to": "Ann"}]), ("lost", [])]):
        api.play({"n": n, "status": status, "items": items, **book})
        project.sync()
    assert numbers(project) == [0, 1]


def test_the_cursor_that_a_refusal_names_reads_every_page(project, api):
    api.play(
        {"data": RECORDS[:2], "after_cursor": "a", "end_of_stream": False},
        {"data": RECORDS[2:], "after_cursor": "b", "end_of_stream": True},
        {"data": [], "after_cursor": "b", "end_of_stream": True},
    )
    configure(project, api, **UNDER_DATA)
    assert "style: cursor, next_path: after_cursor" in refusal(project)
    api.requests.clear()
    configure(
        project, api, {"pagination": {**BY_CURSOR, "next_path": "after_cursor"}}, **UNDER_DATA
    )
    project.sync()
    assert numbers(project) == ALL


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"errcode": 0}, {"errcode": 45009, "errmsg": "limit"}),
        ({"code": 0}, {"code": 429, "message": "Too many requests"}),
        ({"status": "1"}, {"status": "0"}),
        ({"meta": {"retCode": 1000}}, {"meta": {"retCode": 1006}}),
        ({"msg": "Found 5 in 3ms"}, {"msg": "Slow down"}),
        ({}, {"Note": "Slow down"}),
    ],
)
def test_an_empty_page_with_another_status_neither_empties_nor_shrinks_a_table(
    project, api, good, bad
):
    configure(project, api, {"pagination": BY_PAGE}, **UNDER_DATA)
    end = {"data": [], **good, "request_id": "b", "time": 2}
    api.play({"data": RECORDS, **good, "request_id": "a", "time": 1}, end)
    project.sync()
    for before in ([], [{"data": RECORDS[:2], **good}]):
        api.play(*before, {"data": [], **bad})
        assert "`ignored_hints`" in refusal(project)
    assert numbers(project) == ALL
    api.play({**end, "message": "No records found."})
    project.sync()
    assert numbers(project) == []


def test_a_zero_based_api_that_counts_its_hits_is_told_where_to_start(project, api):
    api.answer = lambda request: {
        "data": RECORDS[3 * int(request.query["page"]) :][:3],
        "nbHits": 5,
        "nbPages": 2,
    }
    configure(project, api, {"pagination": BY_PAGE}, **UNDER_DATA)
    assert "`pagination.start: 0`" in refusal(project)
    configure(project, api, {"pagination": {**BY_PAGE, "start": 0}}, **UNDER_DATA)
    project.sync()
    assert numbers(project) == ALL


def test_hints_that_agree_with_the_records_pass_and_style_none_reads_one_page(project, api):
    configure(project, api, **UNDER_DATA)
    api.play({"data": RECORDS, "total": 5, "count": 100, "next_cursor": "a", "has_more": False})
    project.sync()
    api.play({"data": RECORDS[:2], "total": 5, "next": "?p=2"})
    configure(project, api, {"pagination": {"style": "none"}}, **UNDER_DATA)
    project.sync()
    assert (numbers(project), len(api.requests)) == ([0, 1], 1)


@pytest.mark.parametrize(
    ("pagination", "last"),
    [
        ({**BY_CURSOR, "has_more_path": "go_on"}, {"data": RECORDS[3:], "go_on": True}),
        ({**BY_CURSOR, "has_more_path": "go_on"}, {"data": RECORDS[3:], "go_on": 1, "to": None}),
        (BY_CURSOR, {"data": RECORDS[3:], "has_more": True}),
        ({**BY_PAGE, "has_more_path": "go_on"}, {"data": [], "go_on": True}),
    ],
)
def test_more_pages_with_no_way_to_them_fail_and_leave_the_cursor(project, api, pagination, last):
    configure(project, api, {"pagination": pagination, "incremental": SINCE_N}, **UNDER_DATA)
    api.play({"data": RECORDS[:3], "to": "a", "go_on": True}, last)
    assert "says that there is more" in refusal(project)
    api.play({"data": RECORDS, "to": None, "go_on": 0})
    project.sync()
    assert (numbers(project), "since" in api.requests[0].query) == (ALL, False)


def test_a_next_path_must_match_once_unless_it_may_be_absent(project, api):
    api.play({"kind": "list", "data": RECORDS, "too": "a"})
    configure(project, api, {"pagination": BY_CURSOR}, **UNDER_DATA)
    assert "no page has had to" in refusal(project)
    assert "no page has had to" in " ".join(project.run("doctor", status=1).stdout.split())
    configure(project, api, {"pagination": BY_CURSOR, "may_be_absent": ["to"]}, **UNDER_DATA)
    project.sync()

    configure(project, api, {"pagination": BY_CURSOR}, **UNDER_DATA)
    api.play({"data": RECORDS[:2], "to": "a"}, {"kind": "list", "data": RECORDS[2:]})
    project.sync()
    api.play({"kind": "list", "data": RECORDS[:1]})
    project.sync()
    assert numbers(project) == [0]


def test_records_that_move_between_numbered_pages_fail_the_scrape(project, api):
    def serve(change):
        records = [{"id": n, "n": n} for n in range(5)]

        def answer(request):
            start = int(request.query["offset"])
            page = {"total": len(records), "data": records[start : start + 2]}
            if start == 0:
                change(records)
            return page

        api.answer = answer

    configure(project, api, {"pagination": {"style": "offset"}}, **UNDER_DATA)
    serve(lambda records: records.pop(0))
    assert "tells of 5 records, but the scrape ends after 4" in refusal(project)
    serve(lambda records: records.append({**records.pop(0), "n": 9}))
    assert "the same id" in refusal(project)
    serve(lambda records: records.append({"id": 5, "n": 5}))
    project.sync()
    assert numbers(project) == [*ALL, 5]


def test_pages_that_count_from_zero_are_found_out_by_their_total(project, api):
    api.answer = lambda request: Reply(
        RECORDS[2 * int(request.query["page"]) :][:2], headers={"X-Total-Pages": "3"}
    )
    configure(project, api, {"pagination": BY_PAGE})
    assert "tells of 3 pages" in refusal(project)
    configure(project, api, {"pagination": {**BY_PAGE, "start": 0}})
    project.sync()
    assert numbers(project) == ALL


@pytest.mark.parametrize("policy", POLICIES, ids=lambda policy: policy["write_policy"])
@pytest.mark.parametrize("form", ["array", "lines", "object"])
def test_an_error_with_a_200_on_a_later_page_fails_the_scrape(project, api, policy, form):
    page = {"array": list, "lines": lambda r: lines(*r), "object": lambda r: {"data": r}}[form]
    settings = {**policy, **(UNDER_DATA if form == "object" else {}), "deadletters": True}
    configure(project, api, {"pagination": BY_PAGE, "incremental": SINCE_N}, **settings)
    errors = [{"message": "slow down"}, {"ok": False}, {"data": None, "message": "slow down"}]
    for error in errors + (['{"n":1}\n{"n":'] if form == "lines" else [""]):
        api.play(page(RECORDS[3:]), error, page([]))
        assert "page 2" in refusal(project)
    api.play(page(RECORDS[3:]), page(RECORDS[2:3]), page(RECORDS[:2]), page([]))
    project.sync()
    assert (numbers(project), "since" in api.requests[0].query) == (ALL, False)


def test_a_list_that_has_been_there_must_be_unless_it_may_be_absent(project, api):
    source = {"incremental": SINCE_N}
    configure(project, api, source, **UNDER_DATA)
    api.play({"data": RECORDS})
    project.sync()
    api.play({"kind": "list"})
    assert "no records under data" in refusal(project)
    configure(project, api, {**source, "may_be_absent": ["data"]}, **UNDER_DATA)
    assert project.sync()["read"] == 0


@pytest.mark.parametrize("source", [{}, {"may_be_absent": ["alerts"]}, {"incremental": SINCE_N}])
def test_a_list_may_come_and_go_in_a_reply_that_is_one_row(project, api, source):
    configure(project, api, source, write_policy="append")
    some = {"alerts": [{"level": 1}]}
    for n, rest in enumerate([some, {}, {"alerts": []}, some, {"alerts": None}]):
        api.play({"n": n, **rest})
        project.sync()
    assert numbers(project) == ALL


def test_an_error_does_not_replace_a_reply_that_is_one_row(project, api):
    configure(project, api)
    api.play({"n": 1, "alerts": [{"level": 1}]})
    project.sync()
    api.play({"message": "all clear"})
    assert "`may_be_absent`" in refusal(project)
    configure(project, api, {"may_be_absent": ["alerts"]})
    project.sync()
    assert project.query("select message from p.http") == [["all clear"]]


@pytest.mark.parametrize("error", [{}, {"messages": ["slow down"]}, {"code": 429, "msg": "later"}])
def test_an_error_that_is_a_little_like_the_row_is_refused(project, api, error):
    configure(project, api)
    api.play({"code": 0, "at": 5, "data": [{"n": 1}]})
    project.sync()
    api.play(error)
    refusal(project)
    assert project.query("select code from p.http") == [[0]]


def test_a_record_beside_an_absent_list_is_not_dropped(project, api):
    source = {"may_be_absent": ["alerts"]}
    configure(project, api, source, write_policy="append", **UNDER_DATA)
    api.play({"data": {"n": 0}, "alerts": [{"level": 1}]})
    project.sync()
    api.play({"data": {"n": 1}})
    assert "Set the source's records_path" in refusal(project)
    configure(project, api, {"records_path": "data"}, write_policy="append", **UNDER_DATA)
    project.sync()
    assert numbers(project) == [0, 1]


@pytest.mark.parametrize("policy", [{}, {"write_policy": "replace_table"}])
def test_only_an_empty_list_empties_a_table(project, api, policy):
    configure(project, api, **policy)
    api.play(RECORDS)
    project.sync()
    as_lines = {"Content-Type": "application/x-ndjson"}
    for reply in ("", " \n", Reply(status=204), Reply(headers=as_lines)):
        api.play(reply)
        assert "no body" in refusal(project)
    assert numbers(project) == ALL
    configure(project, api, {"may_be_absent": ["body"]}, **policy)
    project.sync()
    assert numbers(project) == []


def test_no_content_is_nothing_new_for_an_incremental_scrape(project, api):
    configure(project, api, {"incremental": SINCE_N})
    api.play(RECORDS, Reply(status=204), "")
    project.sync()
    assert project.sync()["read"] == 0
    assert "no body" in refusal(project)


SPELLINGS = {
    "utc": lambda at: at.isoformat(),
    "local": lambda at: (at - timedelta(hours=8)).replace(tzinfo=None).isoformat(),
    "seconds": lambda at: int(at.timestamp()),
    "millis": lambda at: int(at.timestamp() * 1000),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("policy", POLICIES[:2], ids=lambda policy: policy["write_policy"])
def test_a_record_that_changes_during_a_scrape_comes_with_the_next(project, api, policy, spelling):
    # The server's clock is an hour behind ours.
    now = datetime.fromtimestamp(int(time.time()) - 3600, timezone.utc)
    spell = SPELLINGS[spelling]
    records = [{"n": n, "v": 0, "at": spell(now - timedelta(days=9 - n))} for n in range(4)]

    def answer(request):
        since = type(records[0]["at"])(request.query.get("since", 0))
        start = 2 * int(request.query["page"]) - 2
        page = [record for record in records if record["at"] > since][start : start + 2]
        if len(api.requests) == 1:
            for n in (0, 3):
                records[n] = {"n": n, "v": 1, "at": spell(now + timedelta(seconds=1 + n))}
        return Reply(page, headers={"Date": formatdate(now.timestamp(), usegmt=True)})

    api.answer = answer
    source = {"pagination": BY_PAGE, "incremental": {"cursor_field": "at", "param": "since"}}
    configure(project, api, source, **policy)
    for _ in range(3):
        project.sync()
    history = [[0, 0]] if policy["write_policy"] == "append" else []
    latest = [[record["n"], record["v"]] for record in records]
    assert project.query("select n, v from p.http order by all") == history + latest


@pytest.mark.parametrize("form", ["array", "lines", "object"])
def test_an_inclusive_cursor_appends_each_record_once(project, api, form):
    exact = "0.123456789012345678"
    records = [{"n": 0, "at": 1}, {"n": 1, "at": 2}, {"n": 1, "at": 2}]

    def answer(request):
        page = [r for r in records if r["at"] >= int(request.query.get("since", 0))]
        text = {"array": json.dumps(page, indent=1), "lines": lines(*page)}
        return text.get(form, json.dumps({"data": page})).replace('"exact"', exact)

    api.answer = answer
    settings = {"columns": {"x": "decimal(19,18)"}, **(UNDER_DATA if form == "object" else {})}
    configure(project, api, {"incremental": {"cursor_field": "at", "param": "since"}}, **settings)
    project.sync()
    assert project.sync()["read"] == 0
    records += [{"n": 1, "at": 2}, {"n": 2, "at": 2, "x": "exact", "s": 'é"\n'}]
    assert project.sync()["read"] == 2
    records.append({"n": 3, "at": 3})
    assert [project.sync()["read"] for _ in range(2)] == [1, 0]
    assert numbers(project) == [0, 1, 1, 1, 2, 3]
    assert project.query("select x::varchar, s from p.http where n = 2") == [[exact, 'é"\n']]


def test_an_api_that_ignores_the_cursor_doubles_nothing(project, api):
    api.play(RECORDS)
    configure(project, api, {"incremental": SINCE_N})
    project.sync()
    assert "Check incremental.param" in refusal(project)
    assert numbers(project) == ALL
    configure(project, api, {"incremental": SINCE_N}, **POLICIES[1])
    project.run("sync", "--full-refresh")
    project.sync()
    assert numbers(project) == ALL
