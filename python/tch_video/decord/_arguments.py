"""decord's arguments as the engine's."""

from __future__ import annotations

import math
import operator
import os
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from .._arguments import plain
from .._choices import Tolerance
from .._settings import Limits
from .._source import Source, SourceLike
from .base import DECORDError
from .ndarray import DECORDContext, cpu

#: A list, a range, or an array of any framework. Fractions are cut off, since many programs pass a `linspace`.
Indices = Any

CPU = cpu()
#: decord has no bound on a result, and its callers have no way to raise the engine's.
LIMITS = Limits(max_output_bytes=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))


def check_context(ctx: DECORDContext) -> None:
    if not hasattr(ctx, "device_type"):
        raise TypeError(f"ctx is a device such as cpu(0), not {ctx!r}")
    if ctx.device_type != CPU.device_type:
        raise DECORDError(f"CUDA not enabled: pass ctx=cpu(0), not {ctx}")


def source_of(uri: SourceLike) -> Source:
    """A file object is read at once, from where it stands. Callers count on that, and close or reuse it."""
    if not hasattr(uri, "read"):
        return Source(uri)
    data = uri.read()
    if isinstance(data, str):
        raise TypeError("a video's file object must be binary: open it with 'rb'")
    name = getattr(uri, "name", None)
    return Source(data, Source(name).name if isinstance(name, str) else None)


def positive(number: SupportsIndex) -> int | None:
    """decord spells a default as -1 or 0."""
    whole = operator.index(number)
    return whole if whole > 0 else None


def tolerance_of(fault_tol: float) -> Tolerance:
    amount = float(fault_tol)
    # decord's interface cannot mark a frame, so by default no damaged one is delivered.
    if amount < 0:
        return Tolerance.Strict
    if amount == math.inf:
        return Tolerance.Unlimited
    is_count = amount > 1 or isinstance(fault_tol, SupportsIndex)
    return Tolerance.Count(int(amount)) if is_count else Tolerance.Fraction(amount)


def checked_index(index: SupportsIndex, length: int) -> int:
    """A negative one counts from the end."""
    whole = operator.index(index)
    if not -length <= whole < length:
        raise IndexError(f"Index: {whole} out of bound: {length}")
    return whole % length


def checked_indices(indices: Indices, length: int) -> npt.NDArray[np.int64]:
    """In the shape given. Negative ones count from the end."""
    if isinstance(indices, slice):
        indices = range(length)[indices]
    if isinstance(indices, range):
        indices = np.arange(indices.start, indices.stop, indices.step)
    numbers = np.asarray(indices if isinstance(indices, np.ndarray) else plain(indices))
    if numbers.dtype == np.bool_:
        raise TypeError("indices are numbers, not a mask: pass numpy.flatnonzero(mask)")
    whole = np.trunc(numbers.astype(np.float64))
    is_inside = (whole >= -length) & (whole < length)
    if not is_inside.all():
        raise IndexError(f"Out of bound indices: {numbers[~is_inside]}, for a length of {length}")
    return np.where(whole < 0, whole + length, whole).astype(np.int64)
