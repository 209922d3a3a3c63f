"""The audio of one file."""

from __future__ import annotations

from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from .. import _native
from .._arguments import given, suggesting
from .._source import SourceLike
from ._arguments import CPU, LIMITS, Indices, check_context, checked_index, checked_indices, positive, source_of
from .base import DECORDLimitReachedError, decord_errors
from .bridge import bridge_out
from .logging import logger
from .ndarray import DECORDContext, NDArray


def tolerate_damaged_audio(name: str, fault_tol: float) -> None:
    if not fault_tol > 0:
        raise DECORDLimitReachedError(f"{name}: some of the audio is damaged; with fault_tol=1.0 that part is silent")
    logger.warning("%s: some of the audio is damaged, and silent", name)


class AudioReader:
    """Decodes an audio file, or a video's audio, at once. `sample_rate=-1` is the file's own.

    Samples are floats of shape `[C, S]`. An index is a sample's, but the length is `C`. Audio that cannot be decoded is
    an error, unless `fault_tol` is above 0.
    """

    @suggesting
    def __init__(
        self, uri: SourceLike, ctx: DECORDContext = CPU, sample_rate: int = -1, mono: bool = True, fault_tol: float = -1
    ) -> None:
        check_context(ctx)
        source = source_of(uri)
        options = given(sample_rate=positive(sample_rate), mono=bool(mono), downmix="ffmpeg", limits=LIMITS)
        with decord_errors():
            audio = _native.read_audio(source._handle.get(), options)
        if audio["damaged"]:
            tolerate_damaged_audio(source.name, fault_tol)
        self.sample_rate: int = audio["sample_rate"]
        self._array: npt.NDArray[Any] = np.from_dlpack(audio["samples"])
        self.__delay: int = audio["delay"]

    @property
    def shape(self) -> tuple[int, int]:
        return self._num_channels, self._num_samples_per_channel

    @property
    def _num_channels(self) -> int:
        return len(self._array)

    @property
    def _num_samples_per_channel(self) -> int:
        return len(self._array[0])

    def __len__(self) -> int:
        return self._num_channels

    def __getitem__(self, idx: SupportsIndex | slice) -> Any:
        samples = idx if isinstance(idx, slice) else checked_index(idx, self._num_samples_per_channel)
        return bridge_out(NDArray(self._array[:, samples].copy()))

    def get_batch(self, indices: Indices) -> Any:
        return bridge_out(NDArray(self._array.take(checked_indices(indices, self._num_samples_per_channel), axis=1)))

    def duration(self) -> float:
        return self._num_samples_per_channel / self.sample_rate

    def add_padding(self) -> int:
        """Puts silence in front, so that the samples start with the video's first frame. Returns how many it adds."""
        added, self.__delay = self.__delay, 0
        if added:
            self._array = np.pad(self._array, [(0, 0), (added, 0)])
        return added

    def get_info(self) -> None:
        print(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, {self.sample_rate} Hz, {self.duration():.3f} s)"
