"""The package's exceptions."""

from __future__ import annotations

from typing import Any


class Error(Exception):
    """Anything that goes wrong. `kind` is the crate's `ErrorKind` in snake case, such as `too_short`."""

    kind: str = "invalid_argument"
    #: The cause in plain words, without the file and the time.
    message: str = ""
    file: str | None = None
    #: The place in the video, in seconds.
    time: float | None = None

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.message = str(arguments[0]) if arguments else ""

    def __reduce__(self) -> tuple[Any, ...]:
        return of_kind, (self.kind, (str(self), self.message, self.file, self.time, getattr(self, "errno", None)))


class InvalidArgumentError(Error, ValueError):
    """An argument or a setting is wrong."""


class InvalidDataError(Error, ValueError):
    """The file holds no video, or is malformed."""


class StorageError(Error, OSError):
    """Reading or writing failed, or the file changed while it was in use."""


class NotFoundError(StorageError, FileNotFoundError):
    """The file does not exist."""


class TimedOutError(Error, TimeoutError):
    """A clip took longer than its deadline."""


class TooManyFaultsError(Error):
    """A tolerance or the failure budget was exceeded. If a hook raised the last fault, that is the `__cause__`."""


class HookError(Error):
    """A hook raised an exception, which is the `__cause__`."""


_CLASSES: dict[str, type[Error]] = {
    "invalid_argument": InvalidArgumentError,
    "invalid_data": InvalidDataError,
    "io": StorageError,
    "changed": StorageError,
    "not_found": NotFoundError,
    "timed_out": TimedOutError,
    "too_many_faults": TooManyFaultsError,
    "hook": HookError,
}


def of_kind(kind: str, details: tuple[str, str, str | None, float | None, int | None]) -> Error:
    text, message, file, time, errno = details
    error = _CLASSES.get(kind, Error)(text)
    error.kind = kind
    error.message = message
    error.file = file
    error.time = time
    if isinstance(error, OSError):
        error.errno = errno
    return error
