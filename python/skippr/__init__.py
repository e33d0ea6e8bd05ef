"""Load data into a lake exactly once, and query it, in this process.

A `Config` describes pipelines, and a `Session` runs one of them.
"""

from skippr import _native
from skippr._config import Config, PipelineRef
from skippr._errors import (
    ConfigError,
    ConflictError,
    CorruptStateError,
    Error,
    OutcomeUnknownError,
    RetryableError,
    SourceError,
)
from skippr._session import Session, SyncCounts

__version__: str = _native.version

__all__ = [
    "Config",
    "ConfigError",
    "ConflictError",
    "CorruptStateError",
    "Error",
    "OutcomeUnknownError",
    "PipelineRef",
    "RetryableError",
    "Session",
    "SourceError",
    "SyncCounts",
]
