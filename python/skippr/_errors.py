"""What the engine raises. Each class says what the caller should do next."""


class Error(Exception):
    """The base of all of Skippr's errors: `message` names the fault, and `hint` the cure."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class ConfigError(Error, ValueError):
    """Change the config, the arguments or the SQL."""


class SourceError(Error):
    """Mend the input. Whatever else could be loaded has been."""


class RetryableError(Error):
    """A disk or a service failed. The same call may work later."""


class ConflictError(Error):
    """Another process is writing the same pipeline or table."""


class OutcomeUnknownError(Error):
    """A commit may have happened. The next sync finds out, and adds no row twice."""


class CorruptStateError(Error):
    """Stored data is damaged or inconsistent. A person must look."""
