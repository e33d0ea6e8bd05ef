"""References: to an environment variable, and to what a config holds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from skippr._errors import ConfigError

if TYPE_CHECKING:
    from skippr._config import Config


@dataclass(frozen=True)
class EnvRef:
    """An environment variable, saved as `${NAME}` and read only when a pipeline uses it."""

    name: str

    def __post_init__(self) -> None:
        # The error shows nothing, since a common mistake is to pass the variable's value.
        if not (isinstance(self.name, str) and self.name.isascii() and self.name.isidentifier()):
            raise ConfigError(
                "EnvRef takes the name of an environment variable",
                'Use letters, digits and underscores, as in EnvRef("POSTGRES_PASSWORD").',
            )

    def __str__(self) -> str:
        return f"${{{self.name}}}"


@dataclass(frozen=True)
class Ref:
    """A named part of one config. `Config` hands these out."""

    name: str
    config: Config = field(repr=False)


class PipelineRef(Ref):
    """A pipeline, for a `Session` to run."""


class DataSourceRef(Ref):
    """An entry of `data_sources`."""


class DataSinkRef(Ref):
    """An entry of `data_sinks`."""


class SchemaSinkRef(Ref):
    """An entry of `schema_sinks`."""


class DeadletterSinkRef(Ref):
    """An entry of `deadletter_sinks`."""
