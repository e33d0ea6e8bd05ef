"""Run a large load on a Ray cluster. This needs Skippr's `ray` extra."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from skippr import _native
from skippr._errors import ConfigError
from skippr._reports import SyncCounts
from skippr._session import Session, _flush_stdout

__all__ = ["sync"]

# A task has one decoding thread. Retrying it is safe, so allow for many lost nodes.
_TASK_OPTIONS = {"name": "skippr", "num_cpus": 1, "max_retries": 10}


def sync(
    session: Session,
    *,
    parallelism: int | None = None,
    task_bytes: int | None = None,
    task_options: Mapping[str, Any] | None = None,
) -> SyncCounts:
    """Like `session.sync(once=True)`, but read a File or S3 source with Ray tasks.

    This uses the cluster that `ray.init` connects to. Every node must be able to reach the source
    and the write-ahead log. `parallelism` is the number of tasks to run at once, and defaults to
    the number of CPUs in the cluster. Each task reads about `task_bytes` of the source.
    `task_options` are passed to `ray.remote`.
    """
    if not isinstance(session, Session):
        raise TypeError(f"skippr.ray.sync takes a Session, not {type(session).__name__}")
    for name, value in (("parallelism", parallelism), ("task_bytes", task_bytes)):
        if value is not None and value < 1:
            raise ValueError(f"{name} must be at least 1, not {value}")
    ray = _connect()
    remote = ray.remote(_run_task).options(**{**_TASK_OPTIONS, **(task_options or {})})
    slots = parallelism or max(1, int(ray.cluster_resources().get("CPU", 0)))
    workers = _native.Workers(slots, task_bytes or 0)
    _flush_stdout()
    with ThreadPoolExecutor(1, "skippr-ray") as dispatcher:
        dispatcher.submit(_dispatch, ray, remote, workers)
        try:
            return session._native.sync_on(workers)
        finally:
            workers.close()


def _connect() -> Any:
    try:
        import ray
    except ModuleNotFoundError as error:
        if error.name != "ray":
            raise
        raise ConfigError("Ray is not installed", "Run `pip install ray`.") from None
    if not ray.is_initialized():
        ray.init()
    return ray


def _run_task(task: bytes) -> bytes:
    return _native.run_task(task)


def _dispatch(ray: Any, remote: Any, workers: _native.Workers) -> None:
    """Hand the engine's tasks to Ray, and their outcomes back, until `workers` is closed."""
    running: dict[int, Any] = {}

    def report(ticket: int, outcome: Future[bytes]) -> None:
        running.pop(ticket, None)
        try:
            workers.finish(ticket, outcome.result())
        except BaseException as error:
            _fail(workers, ticket, error)

    while order := workers.next_order():
        ticket, task = order
        try:
            if task is not None:
                running[ticket] = reference = remote.remote(task)
                reference.future().add_done_callback(partial(report, ticket))
            elif (reference := running.get(ticket)) is not None:
                ray.cancel(reference)
        except BaseException as error:
            _fail(workers, ticket, error)  # Nobody waits for a cancelled task.


def _fail(workers: _native.Workers, ticket: int, error: BaseException) -> None:
    reason = str(error).encode(errors="backslashreplace").decode()
    workers.fail(
        ticket,
        f"Ray could not run a task: {reason or type(error).__name__}",
        "Check that every node has Skippr and enough memory, and run again. Nothing is lost.",
    )
