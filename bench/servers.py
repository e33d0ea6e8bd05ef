"""The servers that the tests run, for the benchmarks."""

import os
import runpy
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def _harness(name: str) -> dict[str, Any]:
    return runpy.run_path(str(Path(__file__).parents[1] / "tests" / name))


def postgres(*, durable: bool = False) -> Any:
    """The context manager `run_postgres` of tests/postgres_server.py."""
    harness = _harness("postgres_server.py")
    os.environ["TEST_POSTGRES_PASSWORD"] = harness["PASSWORD"]
    return harness["run_postgres"](durable=durable)


def ray() -> Any:
    """The context manager `run_ray` of tests/ray_cluster.py."""
    return _harness("ray_cluster.py")["run_ray"]()


@contextmanager
def bucket(scratch: Path) -> Iterator[str]:
    """Yields the name of a bucket in MinIO, where processes that start meanwhile will look."""
    harness = _harness("s3_server.py")
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        harness["run_minio"](Path(folder)) as url,
    ):
        os.environ["AWS_ENDPOINT_URL"] = url
        os.environ["AWS_SECRET_ACCESS_KEY"] = harness["SECRET_KEY"]
        yield harness["Bucket"](url, "bench").name
