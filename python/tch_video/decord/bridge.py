"""Chooses the type that readers give. As in decord, each thread has its own choice, and starts with `native`."""

from __future__ import annotations

import importlib
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .._arguments import no_such
from .._arrays import Tensor
from .ndarray import NDArray


def to_torch(decord_arr: NDArray) -> Tensor:
    """Without a copy."""
    return importlib.import_module("torch").from_numpy(decord_arr.asnumpy())


def from_torch(tensor: Tensor) -> NDArray:
    return NDArray(tensor.numpy())


_BRIDGES: dict[str, Callable[[NDArray], Any]] = {"native": lambda array: array, "torch": to_torch}


class _Choice(threading.local):
    type = "native"


_CURRENT_BRIDGE = _Choice()


def set_bridge(new_bridge: str) -> None:
    """`native` or `torch`."""
    if new_bridge not in _BRIDGES:
        raise no_such("bridge", str(new_bridge), _BRIDGES)
    _CURRENT_BRIDGE.type = new_bridge


def reset_bridge() -> None:
    set_bridge("native")


def use_torch() -> AbstractContextManager[None]:
    """For a `with` block."""
    return _using("torch")


def bridge_out(native_arr: NDArray) -> Any:
    return _BRIDGES[_CURRENT_BRIDGE.type](native_arr)


@contextmanager
def _using(bridge: str) -> Iterator[None]:
    earlier = _CURRENT_BRIDGE.type
    set_bridge(bridge)
    try:
        yield
    finally:
        set_bridge(earlier)
