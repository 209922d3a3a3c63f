"""Keeps how each of the engine's objects was made, so that another process can make it again."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from . import _native

Native = TypeVar("Native")


class Handle(Generic[Native]):
    """`recipe` is the name of a function of the extension, such as `Catalog.split`, or a function that pickles.

    Handles among the arguments, also in lists and tuples, stand for their objects. One that `has_threads` is made
    again in a forked child. Any is made again, on first use, after unpickling.
    """

    __slots__ = ("_arguments", "_has_threads", "_made", "_process", "_recipe")

    def __init__(self, recipe: str | Callable[..., Native], *arguments: object, has_threads: bool = False) -> None:
        self._recipe = recipe
        self._arguments = arguments
        self._has_threads = has_threads
        self._made: Native | None = None
        self._process = 0

    def get(self) -> Native:
        if self._made is None or self._has_threads and self._process != os.getpid():
            make: Any = self._recipe
            if isinstance(make, str):
                owner, name = make.split(".")
                make = getattr(getattr(_native, owner), name)
            self._made = make(*map(_resolved, self._arguments))
            self._process = os.getpid()
        return self._made

    def made(self) -> Handle[Native]:
        """Makes the object now, so that an error comes where its cause is."""
        self.get()
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unmade, (self._recipe, self._arguments, self._has_threads)


def _unmade(recipe: str | Callable[..., Native], arguments: tuple[object, ...], has_threads: bool) -> Handle[Native]:
    return Handle(recipe, *arguments, has_threads=has_threads)


def _resolved(argument: object) -> object:
    if isinstance(argument, Handle):
        return argument.get()
    if type(argument) in (list, tuple):
        return type(argument)(map(_resolved, argument))  # type: ignore[call-arg, call-overload]
    return argument
