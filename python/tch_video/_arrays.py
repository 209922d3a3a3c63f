"""The engine's arrays as those of a framework, and back. No framework is imported before it is needed."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from . import _native
from ._arguments import no_such
from ._errors import InvalidArgumentError

#: With `dlpack`, arrays are the engine's own, for any library that has a `from_dlpack`.
Framework = Literal["torch", "numpy", "jax", "dlpack"]
#: A `torch.Tensor`, unless another framework was chosen.
Tensor = Any

_MODULES = {"torch": "torch", "numpy": "numpy", "jax": "jax.numpy", "dlpack": None}


def checked_framework(framework: Framework) -> Framework:
    if framework not in _MODULES:
        raise no_such("framework", framework, _MODULES)
    return framework


def checked_device(device: Any) -> Any:
    """`Tensor.to` also takes a type, which would round labels and indices."""
    torch = importlib.import_module("torch")
    if isinstance(device, torch.dtype | torch.Tensor):
        raise InvalidArgumentError(
            f"a batch moves to a device, which a {type(device).__name__} is not: "
            "set the type of its pixels with Transform.dtype, or convert batch.video"
        )
    return torch.device(device)


def importer(framework: Framework) -> Callable[[_native.Array | None], Tensor]:
    """Gives views of arrays, which keep them alive. `None` stays `None`."""
    name = _MODULES[framework]
    if name is None:
        return lambda array: array
    try:
        from_dlpack = importlib.import_module(name).from_dlpack
    except ModuleNotFoundError as error:
        message = f"{framework} is not installed: install it, or choose among {list(_MODULES)} with framework="
        raise ModuleNotFoundError(message, name=framework) from error
    return lambda array: None if array is None else from_dlpack(array)


class Converting(Mapping[str, Tensor]):
    """Named arrays, each of which becomes a tensor on first use."""

    def __init__(self, arrays: Iterable[tuple[str, _native.Array]], convert: Callable[[_native.Array], Tensor]) -> None:
        self._values: dict[str, Any] = dict(arrays)
        self._convert = convert

    def __getitem__(self, name: str) -> Tensor:
        if isinstance(value := self._values[name], _native.Array):
            value = self._values[name] = self._convert(value)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def like(model: Tensor, values: Tensor) -> Tensor:
    """In a form that can be computed with `model`, which may be of another framework or on another device."""
    if hasattr(model, "resolve_conj"):
        return (values if hasattr(values, "resolve_conj") else importer("torch")(values)).to(model.device)
    return importlib.import_module("numpy").from_dlpack(values.cpu() if hasattr(values, "cpu") else values)


def to_engine(values: Any, framework: Framework = "numpy") -> _native.Array:
    """A view where there can be one. Numbers and lists get the type that the framework gives them."""
    if isinstance(values, _native.Array):
        return values
    if isinstance(values, str | Mapping):
        raise TypeError(
            f"expected a tensor, a list or a number, not a {type(values).__name__}: "
            "in a hook, insert each of a tokenizer's outputs by itself, and put text in sample.info.fields"
        )
    if not hasattr(values, "__dlpack__") and framework == "torch":
        values = importlib.import_module("torch").as_tensor(values)
    if hasattr(values, "resolve_conj"):
        values = values.detach().cpu().resolve_conj().resolve_neg().contiguous()
    else:
        # Before version 1 of DLPack, NumPy hands out only arrays that can be written.
        values = importlib.import_module("numpy").require(values, requirements=["C", "W"])
    return _native.Array.from_dlpack(values)


def describe(tensor: Tensor) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"
