"""The exceptions that the engine raises."""


class Error(Exception):
    """The base of all Skippr errors. `message` says what went wrong, and `hint` how to fix it."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class ConfigError(Error, ValueError):
    """The config, an argument or the SQL is wrong."""


class SourceError(Error):
    """Some of the input could not be loaded. Everything else has been loaded."""


class RetryableError(Error):
    """A disk or a service failed. The same call may work later."""


class ConflictError(Error):
    """Another process is writing to the same pipeline or table."""


class OutcomeUnknownError(Error):
    """It is not known whether a commit succeeded. The next sync checks, and adds no duplicates."""


class CorruptStateError(Error):
    """Stored data is damaged or inconsistent. Retrying will not help."""
