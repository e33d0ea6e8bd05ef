"""What `Session.verify` returns."""

from __future__ import annotations

from typing import Literal, TypedDict


class Receipt(TypedDict):
    """What one run did, or several old ones if it is a `summary`.

    `read` is `committed + deadlettered + filtered`, and `committed` is
    `delivered + pending + discarded`.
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
    """The `rows` that the sink has and those `expected` there; None where it cannot tell."""

    name: str
    where: str | None
    rows: int | None
    expected: int | None
    rejected: int
    pending: int


class Discrepancy(TypedDict):
    """`rows` is how many are too many, or too few if it is negative."""

    table: str | None
    first_commit: int | None
    last_commit: int | None
    rows: int
    message: str
    hint: str


class NamedRow(TypedDict):
    """The values of its `key` are text. `columns` are those that differ in a changed row."""

    finding: Literal["changed", "missing", "extra"]
    key: dict[str, str | None]
    columns: list[str]


class NamedFile(TypedDict):
    """A file of the source that its table does not follow, or that could not be compared."""

    finding: Literal["differs", "not_loaded", "modified", "unreadable", "gone"]
    path: str


class ComparedTable(TypedDict):
    """How a table's rows compare with its source. `rows` and `files` name up to 100 each."""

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
    """`ok` unless there are discrepancies. `compared` and `repaired` come with `source=True`."""

    pipeline: str
    ok: bool
    runs: list[Receipt]
    tables: list[VerifiedTable]
    discrepancies: list[Discrepancy]
    accepted: list[Discrepancy]
