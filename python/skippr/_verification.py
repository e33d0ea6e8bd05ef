"""What `Session.verify` returns."""

from __future__ import annotations

from typing import Literal, TypedDict


class Receipt(TypedDict):
    """The row counts of one run or, if `summary` is true, the totals of several older runs.

    `read` equals `committed + deadlettered + filtered`, and `committed` equals `delivered + pending
    + discarded`.
    """

    first_commit: int
    last_commit: int
    began_at_ms: int
    ended_at_ms: int
    summary: bool
    read: int
    committed: int
    deadlettered: int
    filtered: int
    delivered: int
    pending: int
    discarded: int


class VerifiedTable(TypedDict):
    """How many `rows` a table has in the sink, and how many were `expected`. None is unknown."""

    name: str
    where: str | None
    rows: int | None
    expected: int | None
    rejected: int
    pending: int


class Discrepancy(TypedDict):
    """A count that does not match. `rows` is positive for extra rows, negative for missing ones."""

    table: str | None
    first_commit: int | None
    last_commit: int | None
    rows: int
    message: str
    hint: str


class NamedRow(TypedDict):
    """A row that differs from the source: its `key`, as text, and any `columns` that changed."""

    finding: Literal["changed", "missing", "extra"]
    key: dict[str, str | None]
    columns: list[str]


class NamedFile(TypedDict):
    """A source file that does not match its table, or that could not be compared."""

    finding: Literal["differs", "not_loaded", "modified", "unreadable", "gone"]
    path: str


class ComparedTable(TypedDict):
    """How a table compares with its source. `rows` and `files` list up to 100 differences each."""

    name: str
    verdict: Literal["equal", "differs", "unchecked", "left_over"]
    equal: int
    behind: int
    deadlettered: int
    unchecked: int
    changed: int
    missing: int
    extra: int
    rows: list[NamedRow]
    files: list[NamedFile]
    missing_columns: list[str]
    extra_columns: list[str]
    retyped_columns: list[str]
    notes: list[str]


class _Comparison(TypedDict, total=False):
    compared: list[ComparedTable]
    repaired: list[ComparedTable]


class Verification(_Comparison):
    """The result of `Session.verify`. `ok` is true if there are no discrepancies.

    `compared` and `repaired` are present only with `source=True`.
    """

    pipeline: str
    ok: bool
    runs: list[Receipt]
    tables: list[VerifiedTable]
    discrepancies: list[Discrepancy]
    accepted: list[Discrepancy]
