"""Configs, and references to what they hold."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from skippr import _native


@dataclass(frozen=True)
class PipelineRef:
    """One pipeline of one config."""

    name: str
    config: Config = field(repr=False)


class Config:
    """The pipelines of a `skippr.yml`."""

    def __init__(self, native: _native.Config) -> None:
        self._native = native

    @classmethod
    def discover(cls) -> Config:
        """Load the file that `SKIPPR_CONFIG_FILE` names, or else the nearest `skippr.yml`."""
        return cls(_native.Config.discover())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Config:
        """Load the file at `path`."""
        return cls(_native.Config.load(path))

    def get_pipeline(self, name: str) -> PipelineRef:
        """Return the pipeline called `name`, for a `Session` to run."""
        self._native.require_pipeline(name)
        return PipelineRef(name, self)
