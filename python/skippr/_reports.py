"""What `Session.sync` and `Session.doctor` return."""

from __future__ import annotations

from typing import Literal, TypedDict


class SyncCounts(TypedDict):
    """How many records a run read, and what became of them.

    `read` equals `total_rows + deadlettered + filtered`, and `total_rows` equals
    `added + replaced + merged`.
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
    """One check by `Session.doctor`. `ok` is false only for an error; `hint` says how to fix it."""

    name: str
    ok: bool
    severity: Literal["info", "warning", "error"]
    message: str
    hint: str


class DoctorReport(TypedDict):
    """The result of `Session.doctor`. `ok` is true if no check found an error."""

    ok: bool
    checks: list[Check]
