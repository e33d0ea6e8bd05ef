"""Connectors that come from a plugin registry."""

from __future__ import annotations

from os import PathLike

from skippr._blocks import DeadletterSink, require_type
from skippr._refs import EnvRef


class DataSinkPlugin(DeadletterSink):
    """A sink that is not built in, as in `DataSinkPlugin("Sqlite", path="a.db", version="1.0.0")`.

    It needs `Config.plugin_registry`. The plugin checks its options when a `Session` first uses it.
    """

    def __new__(cls, *_plugin: object, **_options: object) -> DataSinkPlugin:
        return object.__new__(cls)

    def __init__(
        self, plugin: str, /, **options: str | int | bool | PathLike[str] | EnvRef | None
    ) -> None:
        require_type(plugin, str, "The name of a plugin")
        vars(self).update(options, _plugin=plugin)

    def __repr__(self) -> str:
        # Any value may be a secret that the config has yet to refuse.
        keys = "".join(f", {key}=..." for key in self._set_keys())
        return f"{type(self).__name__}({self._plugin!r}{keys})"

    def _set_keys(self) -> dict[str, object]:
        return {key: value for key, value in super()._set_keys().items() if key != "_plugin"}
