"""Running and querying one pipeline."""

from __future__ import annotations

import json
import sys
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

from skippr import _native
from skippr._config import PipelineRef
from skippr._errors import Error
from skippr._records import Data, feed, require_data
from skippr._reports import DoctorReport, SyncCounts
from skippr._verification import Verification

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pyarrow

_ROWS_PER_FETCH = 16_384


class Session:
    """Runs and queries one pipeline.

    A session uses the config as it was when the session was created. Its methods release the GIL,
    and Ctrl-C interrupts them. Messages go to the logger named `skippr`.
    """

    def __init__(self, pipeline: PipelineRef) -> None:
        if not isinstance(pipeline, PipelineRef):
            raise TypeError(
                f"Session takes a pipeline ref, not {type(pipeline).__name__}; "
                "get one from Config.get_pipeline(name)"
            )
        self._name = pipeline.name
        self._native = _native.Session(pipeline.config._native, pipeline.name)
        self._stop = _native.Stop()

    def __repr__(self) -> str:
        return f"<skippr.Session of {self._name!r}>"

    def doctor(self) -> DoctorReport:
        """Check the config, the source, the sinks and the write-ahead log. This changes no data."""
        return self._native.doctor()

    def verify(
        self, *, accept: bool = False, source: bool = False, repair: bool = False
    ) -> Verification:
        """Check that the sinks' row counts match what was loaded. This works during a sync.

        `accept=True` accepts changes made outside Skippr. `source=True` also compares the values
        with the source. Add `repair=True` to reload what differs; that writes to the pipeline, so
        no sync may be running.
        """
        if repair and not source:
            raise ValueError("repair=True needs source=True")
        if accept and source:
            raise ValueError("accept=True cannot be used with source=True")
        text = self._native.verify_source(repair) if source else self._native.verify(accept)
        verification: Verification = json.loads(text)
        return verification

    def discover(self) -> dict[str, dict[str, str]]:
        """Sample the source and return the column types of each table. This loads no rows."""
        return self._native.discover()

    def sync(
        self,
        once: bool = False,
        *,
        full_refresh: bool = False,
        namespaces: Sequence[str] = (),
        force: bool = False,
    ) -> SyncCounts:
        """Load new records from the source into the sink.

        By default this runs until Ctrl-C or `stop`, and logs and retries temporary errors. With
        `once=True` it loads what the source has now and returns. If a file cannot be read, it loads
        the other files and then raises `SourceError`.

        `full_refresh=True` reads the whole source again, infers the schema again, and replaces
        every table, or only those in `namespaces`. If that would lose rows which the source no
        longer has, it also needs `force=True`.
        """
        if (namespaces or force) and not full_refresh:
            raise ValueError("namespaces and force are options of full_refresh=True")
        _flush_stdout()
        if full_refresh:
            return self._native.full_refresh(
                [namespaces] if isinstance(namespaces, str) else list(namespaces), force
            )
        if once:
            return self._native.sync_once()
        try:
            return self._native.sync(self._stop)
        finally:
            self._stop = _native.Stop()

    def stop(self) -> None:
        """Stop this session's continuous `sync` after its current commit.

        If none is running, the next one stops.
        """
        self._stop.request()

    def write(self, data: Data, namespace: str | None = None) -> SyncCounts:
        """Load dicts, a pandas or polars frame, or any Arrow stream, in a single commit.

        The rows go to the table `namespace`, which defaults to the pipeline's name, and are
        delivered to the sink. An iterable is read lazily on the calling thread, and may yield
        frames as well as dicts. If it raises an exception, nothing is committed.
        """
        require_data(data)
        writer = self._native.writer(namespace)
        try:
            writer.wait_until_ready()  # A write that cannot start must use up no record.
            feed(writer, data)
            _flush_stdout()
            return writer.commit()
        finally:
            writer.abandon()

    def replay(self) -> SyncCounts:
        """Try again to load the rejected records (deadletters). None is loaded twice."""
        _flush_stdout()
        return self._native.replay()

    def df(self, namespace: str | None = None) -> pyarrow.Table:
        """Return a table's rows, including those not yet delivered to the sink.

        Without `namespace`, if the pipeline has several tables, they are combined by column name.
        The column `_namespace` then says which table each row came from.
        """
        return _fetch(self._native.df(namespace), sys.maxsize).read_all()

    def query(self, sql: str) -> pyarrow.Table:
        """Run SQL, in DuckDB's dialect. Name a table as `<pipeline>.<table>`."""
        return _fetch(self._native.query(sql), sys.maxsize).read_all()

    def reader(self, sql: str) -> pyarrow.RecordBatchReader:
        """Like `query`, but stream the result, which may be larger than memory."""
        cursor = self._native.query(sql)
        empty = _fetch(cursor, 0)
        return type(empty).from_batches(empty.schema, _Batches(cursor))


class _Batches:
    """Iterates over a cursor. After an error it raises again, where a generator would just end."""

    def __init__(self, cursor: _native.Cursor) -> None:
        self._cursor = cursor
        self._fetched: deque[pyarrow.RecordBatch] = deque()
        self._failure: BaseException | None = None

    def __iter__(self) -> _Batches:
        return self

    def __next__(self) -> pyarrow.RecordBatch:
        if self._failure is not None:
            raise Error("the query has already failed", "Run it again.") from self._failure
        try:
            if not self._fetched:
                self._fetched.extend(_fetch(self._cursor, _ROWS_PER_FETCH))
        except BaseException as error:
            self._failure = error
            raise
        if not self._fetched:
            raise StopIteration
        return self._fetched.popleft()


def _fetch(cursor: _native.Cursor, rows: int) -> pyarrow.RecordBatchReader:
    # Imported late: it takes longer than a sync with nothing new.
    import pyarrow

    return pyarrow.RecordBatchReader.from_stream(cursor.fetch(rows))


def _flush_stdout() -> None:
    """Keep what Python has printed ahead of the rows of a `Stdout` sink."""
    with suppress(AttributeError, OSError, ValueError):  # It may be None, broken or closed.
        sys.stdout.flush()
