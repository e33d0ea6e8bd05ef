"""Turns what `Session.write` is given into JSON lines and Arrow batches."""

from __future__ import annotations

import base64
import datetime
import decimal
import enum
import json
import sys
import uuid
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from skippr._errors import SourceError

if TYPE_CHECKING:
    from skippr import _native

_CHUNK_BYTES = 1 << 20
_UNENCODABLE = (TypeError, ValueError, OverflowError, RecursionError)


class ArrowStream(Protocol):
    """A pyarrow table or reader, a pandas or polars frame, a DuckDB relation and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = ArrowStream | Iterable[Mapping[str, object] | ArrowStream]


def require_data(data: object) -> None:
    """Raise TypeError unless `data` is a table or an iterable that can hold records."""
    if _is_tabular(data):
        return
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise TypeError(
            "write takes an iterable of dicts, a data frame or an Arrow stream, "
            f"not {type(data).__name__}; put a single record in a list"
        )


def feed(writer: _native.Writer, data: Any) -> None:
    """Add all of `data`, in order. Each dict is encoded at once, since the caller may reuse it."""
    lines = bytearray()

    def flush() -> None:
        if lines:
            writer.add_lines(bytes(lines))
            lines.clear()

    for number, item in enumerate([data] if _is_tabular(data) else data, start=1):
        if isinstance(item, dict | Mapping):
            lines += _json_line(item, number)
            if len(lines) >= _CHUNK_BYTES:
                flush()
        elif _is_tabular(item):
            flush()
            _add_table(writer, item)
        else:
            raise SourceError(
                f"record {number} is of the type {type(item).__name__}, not a dict",
                "Nothing was written. Give each record as a dict.",
            )
    flush()


def _is_tabular(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or _is_pandas_frame(value)


def _is_pandas_frame(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def _add_table(writer: _native.Writer, table: Any) -> None:
    import pyarrow

    reader = _open_reader(table)
    is_empty = True
    batch: Any
    for batch in reader:
        writer.add_rows(*batch.__arrow_c_array__())
        is_empty = False
    if is_empty:  # Its columns still count.
        batch = pyarrow.RecordBatch.from_pylist([], reader.schema)
        writer.add_rows(*batch.__arrow_c_array__())


def _open_reader(table: Any) -> Any:
    import pyarrow

    # Through the C interface, an exception of the reader's own generator would become text.
    if isinstance(table, pyarrow.RecordBatchReader):
        return table
    try:
        if _is_pandas_frame(table):
            is_named = any(name is not None for name in table.index.names)
            table = pyarrow.Table.from_pandas(table, preserve_index=is_named)
        return pyarrow.RecordBatchReader.from_stream(table)
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise SourceError(
            f"the {type(table).__name__} has no form as an Arrow table: "
            + "; ".join(map(str, error.args)),
            "Nothing was written. Give each column one type, or pass the rows as dicts.",
        ) from error


def _plain(value: Any) -> object:
    """Convert `value` to a type that JSON has, without losing information."""
    if isinstance(value, datetime.date | datetime.time):
        return _iso_text(value)
    if isinstance(value, decimal.Decimal | uuid.UUID):
        return str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(bytes(value)).decode()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if value is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    numpy = sys.modules.get("numpy")
    # NumPy turns some of its times into bare numbers.
    if numpy and isinstance(value, numpy.generic | numpy.ndarray) and value.dtype.kind not in "mM":
        return value.tolist()
    raise TypeError(f"no column holds the type {type(value).__name__}")


def _iso_text(value: datetime.date | datetime.time) -> str | None:
    if value is getattr(sys.modules.get("pandas"), "NaT", None):
        return None
    # ISO 8601 has no seconds in an offset, as zones had before standard time.
    if isinstance(value, datetime.datetime) and value.utcoffset():
        return value.astimezone(datetime.timezone.utc).isoformat()
    return value.isoformat()


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain)


def _json_line(record: Mapping[Any, object], number: int) -> bytes:
    try:
        return (_ENCODER.encode(record) + "\n").encode()
    except _UNENCODABLE as error:
        raise SourceError(
            f"record {number}{_faulty_field(record)} cannot be stored: {error}",
            "Nothing was written. Turn that value into text, a number, a list or a dict.",
        ) from error


def _faulty_field(record: Mapping[Any, object]) -> str:
    for key, value in record.items():
        try:
            _ENCODER.encode({key: value}).encode()
        except _UNENCODABLE:
            return f", field {key!r},"
    return ""
