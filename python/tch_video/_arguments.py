"""Turns arguments into the plain values that the engine reads, and says what a misspelt name may have meant."""

from __future__ import annotations

import enum
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeVar

from ._errors import InvalidArgumentError

PathLike = str | os.PathLike[str]
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Item = TypeVar("Item")

#: The engine reads these by their truth, so that the text "False" would turn one on.
_SWITCHES = {
    *("audio", "backpad", "check_files", "class_balanced", "drop_last", "keep_videos_on_rank", "mono"),
    *("native_sample_rate", "own_moment", "shuffle", "tone_map"),
}
#: The keywords that take a list, and whether its order matters.
_LISTS = {
    **dict.fromkeys(("buckets", "classes", "masks", "mix", "segment_columns", "views", "weights"), True),
    **dict.fromkeys(("box_fields", "collate_fields", "field_columns", "frame_fields", "ignore_columns"), False),
}


class Spelled:
    """A setting that is kept as `datasets.toml` spells it. The engine checks it when it is used."""

    _spelling: Any

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._spelling == other._spelling

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({arguments_text(self._spelling)})"


Setting = TypeVar("Setting", bound=Spelled)


def spelled_as(kind: type[Setting], spelling: object) -> Setting:
    setting = kind.__new__(kind)
    setting._spelling = plain(spelling)
    return setting


def arguments_text(spelling: object) -> str:
    if isinstance(spelling, dict):
        return ", ".join(f"{name}={value!r}" for name, value in spelling.items())
    return repr(spelling)


def plain(value: Any) -> Any:
    """With only `None`, booleans, numbers, text, lists and dicts in it."""
    if isinstance(value, enum.Enum):
        return value.value
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Spelled):
        return value._spelling
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [plain(item) for item in value]
    return value


def given(**arguments: object) -> dict[str, Any]:
    """Those that are not `None`."""
    return {name: _setting(name, value) for name, value in arguments.items() if value is not None}


def _setting(name: str, value: Any) -> Any:
    if name in _SWITCHES and isinstance(value, str):
        raise InvalidArgumentError(f"{name} takes no text, but this is {value!r}")
    if name in _LISTS and not hasattr(value, "tolist"):
        value = listed(name, value, is_ordered=_LISTS[name])
    return plain(value)


def listed(name: str, items: Iterable[Item], *, is_ordered: bool = True) -> list[Item]:
    """Refuses what would be gone through otherwise than it is meant: text by its letters, a dict by its keys."""
    if isinstance(items, str | bytes | os.PathLike | Spelled | Mapping):
        raise InvalidArgumentError(f"{name} takes a list, not one {type(items).__name__}")
    if is_ordered and isinstance(items, set | frozenset):
        raise InvalidArgumentError(f"{name} takes a list: a set has another order in each process, so sort it")
    try:
        iterator = iter(items)
    except TypeError:
        raise InvalidArgumentError(f"{name} takes a list, not one {type(items).__name__}") from None
    return list(iterator)


def frame_numbers(indices: Iterable[int]) -> list[int]:
    """Refuses a mask, which would pick the frames 0 and 1."""
    numbers: list[int] = plain(indices)
    if isinstance(numbers, list) and any(isinstance(number, bool) for number in numbers):
        raise InvalidArgumentError(
            "frames are picked by their numbers, not by a mask: give the places where it is true"
        )
    return numbers


def did_you_mean(name: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f"; did you mean {close[0]!r}?" if close else ""


def no_such(what: str, name: str, known: Iterable[str]) -> InvalidArgumentError:
    names = list(known)
    others = f"only {', '.join(map(repr, names))}" if names else "nor any other"
    return InvalidArgumentError(f"there is no {what} {name!r}, {others}{did_you_mean(name, names)}")


def check_keywords(caller: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise TypeError(f"{caller}() got an unexpected keyword argument {name!r}{did_you_mean(name, known)}")


def suggesting(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Python itself suggests a keyword only from 3.13 on."""
    code = function.__code__
    known = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @functools.wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        check_keywords(function.__qualname__.removesuffix(".__init__"), keywords, known)
        return function(*arguments, **keywords)

    return checked
