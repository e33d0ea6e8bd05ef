"""References: to an environment variable, and to what a config holds."""

from __future__ import annotations

from dataclasses import dataclass, field

from skippr._errors import ConfigError


@dataclass(frozen=True)
class EnvRef:
    """A reference to an environment variable.

    It is saved as `${NAME}`, and the variable is read only when a pipeline uses it.
    """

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
    """A reference to a named part of a config. The methods of `Config` return these."""

    name: str
    config: object = field(repr=False)


class DataSourceRef(Ref):
    """An entry of `data_sources`."""


class DataSinkRef(Ref):
    """An entry of `data_sinks`."""


class SchemaSinkRef(Ref):
    """An entry of `schema_sinks`."""


class DeadletterSinkRef(Ref):
    """An entry of `deadletter_sinks`."""
