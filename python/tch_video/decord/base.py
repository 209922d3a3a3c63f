"""decord's exceptions. The `__cause__` of each is the `tch_video.Error`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import Error, TooManyFaultsError


class DECORDError(RuntimeError):
    """A file cannot be read. decord raises a `RuntimeError` for some such files, so this is one too."""


class DECORDLimitReachedError(DECORDError):
    """More frames are damaged than `fault_tol` allows. decord raises a `DECORDError` for some, so this is one too."""


@contextmanager
def decord_errors() -> Iterator[None]:
    try:
        yield
    except TooManyFaultsError as error:
        raise DECORDLimitReachedError(f"{error}; fault_tol sets it, and 1.0 allows all") from error
    except Error as error:
        raise DECORDError(str(error)) from error
