"""What the generated config classes share."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import ClassVar, TypeVar

from skippr import _native
from skippr._errors import ConfigError
from skippr._refs import EnvRef, Ref

_B = TypeVar("_B", bound="Block")


def require_type(value: object, wanted: type | tuple[type, ...], taker: str) -> None:
    """Raise TypeError unless `value` is a `wanted`. The message omits it: it may be a secret."""
    if isinstance(value, wanted):
        return
    kinds = wanted if isinstance(wanted, tuple) else (wanted,)
    names = " or ".join(kind.__name__ for kind in kinds)
    cure = (
        "; Config returns one when you register or get a name" if issubclass(kinds[0], Ref) else ""
    )
    raise TypeError(f"{taker} takes {names}, not {type(value).__name__}{cure}")


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Block:
    """One block of a config. A key left as None is not set, and keeps any value that it had."""

    # The keys that take only one class, or an EnvRef. The engine checks the others.
    _classes: ClassVar[Mapping[str, type]] = {}

    def __new__(cls: type[_B], *_positional: object, **keys: object) -> _B:
        known = [field.name for field in dataclasses.fields(cls)]
        for key in keys:
            if key not in known:
                raise TypeError(f"{cls.__name__} has no key {key!r}. {_native.suggest(key, known)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for key, wanted in self._classes.items():
            value, place = getattr(self, key), f"{type(self).__name__}.{key}"
            if value is None or isinstance(value, EnvRef):
                continue
            if wanted is EnvRef:
                raise ConfigError(
                    f"{place} is a secret, so it takes only an EnvRef",
                    'Put the value in an environment variable or in .env, and pass EnvRef("NAME").',
                )
            require_type(value, wanted, place)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *self._set_keys()))  # The values may be lists.

    def __repr__(self) -> str:
        keys = ", ".join(f"{key}={value!r}" for key, value in self._set_keys().items())
        return f"{type(self).__name__}({keys})"

    def _set_keys(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if value is not None}


class Connector(Block):
    """The settings of one source or sink."""

    _plugin: ClassVar[str]


class DataSource(Connector):
    """The base of the `DataSource<Plugin>` classes."""


class DataSink(Connector):
    """The base of the `DataSink<Plugin>` classes."""


class DeadletterSink(DataSink):
    """The base of the data sinks that can also take deadletters."""


class SchemaSink(Connector):
    """The base of the `SchemaSink<Plugin>` classes."""
