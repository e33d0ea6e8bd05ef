"""`Session.write`."""

import datetime as dt
import json
import math
import os
import signal
import threading
import uuid
from decimal import Decimal
from types import MappingProxyType

import polars as pl
import pyarrow as pa
import pytest

import skippr
from sinks import attach

UTC = dt.timezone.utc
PADDING = "x" * 1000


def open_session(project, **settings):
    """A session of a pipeline that has no source."""
    project.configure(**settings)
    config = json.loads(project.config_file.read_text())
    del config["data_sources"], config["pipelines"]["p"]["data_source"]
    project.config_file.write_text(json.dumps(config))
    return project.session()


def numbers(session, table="p"):
    return session.query(f"select n from p.{table} order by n")["n"].to_pylist()


def many(count):
    return ({"n": n, "padding": PADDING} for n in range(count))


def test_dicts_are_committed_and_delivered(project):
    session = open_session(project, lake=True)
    counts = session.write([{"n": 1}, MappingProxyType({"n": 2})], "Bike Rides")
    assert [counts[key] for key in ("read", "total_rows", "delivered", "pending")] == [2, 2, 2, 0]
    assert sorted(project.iceberg("bike_rides").scan().to_arrow()["n"].to_pylist()) == [1, 2]


def test_no_value_of_a_dict_changes(project):
    moment = dt.datetime(2031, 3, 4, 9, 30, 0, 250)
    odd_zone = dt.timezone(dt.timedelta(minutes=19, seconds=32))
    kept = {
        "wide": 2**53 + 1,
        "huge": -(2**100),
        "tenth": 0.1,
        "infinite": -math.inf,
        "naive": moment,
        "zoned": moment.replace(tzinfo=odd_zone),
        "day": dt.date(1, 1, 1),
        "text": 'a\n"é\0\u2028',
        "nested": {"list": [{"at": moment.replace(tzinfo=UTC)}]},
        "price": Decimal("1234567890123456789.10"),
    }
    as_text = {
        "vast": (10**40, "1" + "0" * 40),
        "amount": (Decimal("0.10"), "0.10"),
        "id": (uuid.UUID(int=255), "00000000-0000-0000-0000-0000000000ff"),
        "blob": (b"\xff\x00", "/wA="),
        "clock": (dt.time(9, 30), "09:30:00"),
    }
    session = open_session(project, columns={"price": "decimal(21,2)"})
    session.write([{**kept, **{k: v[0] for k, v in as_text.items()}, "nan": math.nan}])
    (row,) = session.df().to_pylist()
    assert math.isnan(row.pop("nan"))
    assert row == {**kept, **{k: v[1] for k, v in as_text.items()}}


def test_a_dict_that_its_maker_reuses_is_taken_as_it_was(project):
    def records():
        record = {}
        for record["n"] in range(3):
            yield record

    session = open_session(project)
    session.write(records())
    assert numbers(session) == [0, 1, 2]


@pytest.mark.parametrize("value", [{1}, dt.timedelta(1), "\ud800", {(1, 2): 3}, object()], ids=type)
def test_a_value_that_cannot_be_stored_is_named_and_nothing_is_written(project, value):
    session = open_session(project)
    with pytest.raises(skippr.SourceError, match="record 2, field 'bad', cannot be stored"):
        session.write([{"n": 1}, {"n": 2, "bad": value}])
    assert session.df().num_rows == 0


def test_what_is_not_records_is_refused(project):
    session = open_session(project)
    for data in ({"n": 1}, '{"n": 1}', None):
        with pytest.raises(TypeError, match="iterable of dicts"):
            session.write(data)
    with pytest.raises(skippr.SourceError, match="record 1 is of the type tuple"):
        session.write([(1, 2)])
    with pytest.raises(skippr.SourceError, match="no form as an Arrow table"):
        session.write(pl.Series([1]))
    with pytest.raises(skippr.ConfigError, match="cannot name a table"):
        session.write([{"n": 1}], "..")


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, lambda c: pa.table(c).to_reader()])
def test_arrow_keeps_its_types(project, make):
    columns = {
        "n": [1, None],
        "blob": [b"\xff", b""],
        "price": [Decimal("1.50"), None],
        "text": ["2031-03-04", "2031-03-05"],
        "tags": [["a"], []],
    }
    session = open_session(project)
    session.write(make(columns))
    assert session.df().sort_by("n").to_pydict() == columns


def test_pandas_keeps_only_an_index_that_has_a_name(project):
    import pandas as pd

    session = open_session(project)
    frame = pd.DataFrame({"n": [1, 2, 3], "x": [0.5, None, 1.5]}).iloc[[1, 2, 0]]
    session.write(frame, "plain")
    session.write(frame.rename_axis("place"), "named")
    assert session.df("plain").sort_by("n").to_pydict() == {"n": [1, 2, 3], "x": [0.5, None, 1.5]}
    assert session.df("named").sort_by("n")["place"].to_pylist() == [0, 1, 2]
    row = {"n": frame["n"].to_numpy()[0], "at": pd.NaT, "x": pd.NA}
    session.write([row], "scalars")
    assert session.df("scalars").to_pylist() == [{"n": 2, "at": None, "x": None}]
    with pytest.raises(skippr.SourceError, match="column mixed"):
        session.write(pd.DataFrame({"mixed": [1, "a"]}))


def test_a_large_frame_and_dicts_keep_their_order_in_a_merge(project):
    session = open_session(project, write_policy="merge_by_key", primary_key="id")
    rows = range(6000)
    frame = pl.DataFrame({"id": [n % 3 for n in rows], "n": rows, "x": [f"{n:1000}" for n in rows]})
    data = [{"id": 0, "n": -1}, frame.to_arrow(), frame, {"id": 1, "n": 7}]
    assert session.write(data)["read"] == 12002
    assert numbers(session) == [7, 5997, 5999]


def test_a_merge_needs_a_key(project):
    with pytest.raises(skippr.ConfigError, match="primary_key"):
        open_session(project, write_policy="merge_by_key").write([{"n": 1}])


def test_a_replacement_touches_only_a_table_that_it_is_given_rows_or_columns_for(project):
    session = open_session(project, lake=True, write_policy="replace_table")
    for table, n in [("a", 1), ("b", 2), ("a", 3)]:
        session.write([{"n": n}], table)
    session.write([], "a")
    assert (numbers(session, "a"), numbers(session, "b")) == ([3], [2])
    session.write(pa.table({"n": pa.array([], pa.int64())}), "a")
    assert (numbers(session, "a"), numbers(session, "b")) == ([], [2])


@pytest.mark.parametrize("as_arrow", [False, True])
def test_an_exception_of_the_iterator_comes_out_as_itself_and_commits_nothing(project, as_arrow):
    eager = {"buffer_threshold_bytes": 1, "buffer_threshold_seconds": 0}
    session = open_session(project, skippr={"memory_limit": "4MiB"}, **eager)
    session.write([{"n": -1}])
    committed = project.segments()
    failure = LookupError("the API is down")
    schema = pa.schema({"n": pa.int64(), "padding": pa.string()})

    def records():
        assert threading.current_thread() is threading.main_thread()
        for _ in range(6):
            rows = list(many(1100))
            yield from [pa.RecordBatch.from_pylist(rows, schema)] if as_arrow else rows
        assert len(project.segments()) > len(committed)  # They do not wait in memory.
        raise failure

    with pytest.raises(LookupError) as caught:
        session.write(
            pa.RecordBatchReader.from_batches(schema, records()) if as_arrow else records()
        )
    assert caught.value is failure
    session.write([{"n": -2}])
    assert numbers(session) == [-2, -1]


def test_ctrl_c_commits_nothing(project):
    def endless():
        yield from many(3000)
        threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()
        yield from many(10**9)

    session = open_session(project)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            session.write(endless())
    finally:
        signal.signal(signal.SIGINT, previous)
    session.write([{"n": -1}])
    assert numbers(session) == [-1]


def test_a_disabled_pipeline_raises_before_it_takes_a_record(project):
    project.write("a.json", '{"n":0}\n')
    project.sync()
    session = project.session()
    session.query("DISABLE PIPELINE p")
    records = iter([{"n": 1}])
    with pytest.raises(skippr.ConfigError, match="disabled, so nothing was written"):
        session.write(records, "t")
    session.query("ENABLE PIPELINE p")
    session.write(records, "t")
    assert numbers(session, "t") == [0, 1]


def test_a_record_that_breaks_a_rule_is_a_deadletter_with_its_number(project):
    session = open_session(project, deadletters=True, columns={"n": "long"})
    counts = session.write([*many(2000), {"n": "one"}])
    assert (counts["total_rows"], counts["deadlettered"]) == (2000, 1)
    (letter,) = project.deadletters()
    assert (letter["record"], letter["offset_pos"]) == ('{"n":"one"}', 2001)


def test_an_error_of_the_engine_commits_nothing(project):
    session = open_session(project, max_columns=2)
    with pytest.raises(skippr.ConfigError, match="max_columns"):
        session.write([*many(2000), {"third": 1}, *many(20000)])
    assert session.df().num_rows == 0


def test_a_write_whose_sink_is_down_returns_with_its_rows_pending(project, caplog):
    session = open_session(project, lake=True)
    project.warehouse.touch()
    counts = session.write([{"n": 1}])
    assert [counts[key] for key in ("total_rows", "delivered", "pending")] == [1, 0, 1]
    assert "after committing 1 row: cannot deliver 1 row" in caplog.text
    with pytest.raises(skippr.Error, match="cannot deliver 1 row"):
        session.write([])
    project.warehouse.unlink()
    assert session.write([])["delivered"] == 1


def test_an_interruption_after_the_commit_says_what_is_committed(project, proxy, bucket):
    project.configure()
    attach(project, "data_sink", {"S3": {"s3_bucket": bucket.name}})
    once = threading.Lock()

    def interrupt(_request):
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
        return 503

    proxy.intercept = interrupt
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            project.session().write([{"n": 1}, {"n": 2}])
    finally:
        signal.signal(signal.SIGINT, previous)
    assert caught.value.committed_rows == 2
    proxy.intercept = lambda _request: None
    assert project.session().write([])["delivered"] == 2
