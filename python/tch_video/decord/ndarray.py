"""What readers give without a bridge, and the devices that they can be asked for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

_CPU = 1
_GPU = 2


@dataclass(frozen=True)
class DECORDContext:
    device_type: int
    device_id: int

    def __repr__(self) -> str:
        return f"{'cpu' if self.device_type == _CPU else 'gpu'}({self.device_id})"


def cpu(dev_id: int = 0) -> DECORDContext:
    return DECORDContext(_CPU, dev_id)


def gpu(dev_id: int = 0) -> DECORDContext:
    """Readers refuse it, as those of decord's own wheels do."""
    return DECORDContext(_GPU, dev_id)


class NDArray:
    """Frames or samples in main memory."""

    ctx = context = cpu()

    def __init__(self, values: npt.NDArray[Any]) -> None:
        # Older versions of NumPy take whatever comes by DLPack to be read-only.
        self._values = values if values.flags.writeable else values.copy()

    @property
    def shape(self) -> tuple[int, ...]:
        return self._values.shape

    @property
    def dtype(self) -> str:
        return self._values.dtype.name

    def asnumpy(self) -> npt.NDArray[Any]:
        """A view, where decord makes a copy. It shares no memory with the reader, or with another read."""
        return self._values.view()

    def to_dlpack(self) -> Any:
        return self._values.__dlpack__()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        return np.array(self._values, dtype) if copy else np.asarray(self.asnumpy(), dtype)

    def __repr__(self) -> str:
        return f"<decord.NDArray shape={self.shape}, {self.ctx}>\n{self._values!r}"

    def __str__(self) -> str:
        return str(self._values)


def array(arr: npt.ArrayLike, ctx: DECORDContext = NDArray.ctx) -> NDArray:
    """A copy, in main memory."""
    return NDArray(np.array(arr, order="C"))
