"""Running and querying one pipeline."""

from __future__ import annotations

import json
import sys
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypedDict

from skippr import _native
from skippr._config import PipelineRef
from skippr._errors import Error
from skippr._records import Data, feed, require_data
from skippr._verification import Verification

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pyarrow

_ROWS_PER_FETCH = 16_384


class SyncCounts(TypedDict):
    """What one run did.

    `read` is `total_rows + deadlettered + filtered`. `total_rows` is `added + replaced + merged`.
    """

    read: int
    total_rows: int
    added: int
    replaced: int
    merged: int
    removed: int
    deadlettered: int
    filtered: int
    delivered: int
    rejected: int
    pending: int
    namespaces_synced: int
    elapsed_ms: int


class Check(TypedDict):
    """One finding of `Session.doctor`. Only an error is not `ok`; its `hint` says what to do."""

    name: str
    ok: bool
    severity: Literal["info", "warning", "error"]
    message: str
    hint: str


class DoctorReport(TypedDict):
    """`ok` unless one of the checks is not."""

    ok: bool
    checks: list[Check]


class Session:
    """One pipeline, under its config as it is when the session is made.

    Calls release the GIL and honour Ctrl-C. Messages go to the logger `skippr`.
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
        """Check the config, source, sinks and WAL, without consuming or changing anything."""
        return self._native.doctor()

    def verify(
        self, *, accept: bool = False, source: bool = False, repair: bool = False
    ) -> Verification:
        """Check that the sinks' row counts match what was loaded. A sync may be running.

        `accept` accepts the changes that were made outside Skippr. `source` also compares the
        values with the source, and with `repair` it reloads what differs, as a writer.
        """
        if repair and not source:
            raise ValueError("repair=True needs source=True")
        if accept and source:
            raise ValueError("accept=True cannot be used with source=True")
        text = self._native.verify_source(repair) if source else self._native.verify(accept)
        verification: Verification = json.loads(text)
        return verification

    def discover(self) -> dict[str, dict[str, str]]:
        """Infer the schema without consuming anything, and return each table's column types."""
        return self._native.discover()

    def sync(
        self,
        once: bool = False,
        *,
        full_refresh: bool = False,
        namespaces: Sequence[str] = (),
        force: bool = False,
    ) -> SyncCounts:
        """Load what is new in the source and deliver it to the sink.

        With `once`, a file that cannot be read raises `SourceError` after the others have loaded.
        Without, it goes on until Ctrl-C or `stop`, and logs and retries what may pass by itself.
        `full_refresh` reads all of the source again under a fresh schema, and swaps each table,
        or those in `namespaces`. It needs `force` to drop rows that the source cannot give again.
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
        """End this session's continuous `sync`, or the next one, after the commit in hand."""
        self._stop.request()

    def write(self, data: Data, namespace: str | None = None) -> SyncCounts:
        """Commit dicts, a pandas or polars frame or any Arrow stream as one, and deliver it.

        The table is `namespace`, or has the pipeline's name. An iterable is read lazily, on this
        thread, and may yield frames too. If it raises, nothing is committed.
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
        """Feed the kept deadletters through the pipeline. Each is loaded at most once."""
        _flush_stdout()
        return self._native.replay()

    def df(self, namespace: str | None = None) -> pyarrow.Table:
        """Return the rows of one table, landed and in flight.

        Without `namespace`, several tables are united by column name and gain `_namespace`.
        """
        return _fetch(self._native.df(namespace), sys.maxsize).read_all()

    def query(self, sql: str) -> pyarrow.Table:
        """Run SQL, in DuckDB's dialect, over the tables `<pipeline>.<namespace>`."""
        return _fetch(self._native.query(sql), sys.maxsize).read_all()

    def reader(self, sql: str) -> pyarrow.RecordBatchReader:
        """Like `query`, but stream the result, which may be larger than memory."""
        cursor = self._native.query(sql)
        empty = _fetch(cursor, 0)
        return type(empty).from_batches(empty.schema, _Batches(cursor))


class _Batches:
    """Unlike a generator, it does not claim to have ended once it has raised."""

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
