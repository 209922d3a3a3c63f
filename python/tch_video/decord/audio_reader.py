"""The audio of one video."""

from __future__ import annotations

from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from .._arguments import suggesting
from .._source import Source, SourceLike
from .._video import EncodedVideo
from ._arguments import CPU, LIMITS, Indices, check_context, checked_index, checked_indices, positive, source_of
from .base import DECORDError, decord_errors
from .bridge import bridge_out
from .ndarray import DECORDContext, NDArray


class AudioReader:
    """Decodes a video's audio at once, to floats of shape `[C, S]`. An index is a sample's, and the length is `C`.

    The samples span the video, with silence where it has no audio. `sample_rate=-1` is the file's own.
    """

    @suggesting
    def __init__(self, uri: SourceLike, ctx: DECORDContext = CPU, sample_rate: int = -1, mono: bool = True) -> None:
        check_context(ctx)
        video, self.sample_rate = open_for_audio(source_of(uri), sample_rate, mono)
        with video:
            self._array = read_audio(video, 0.0, video.duration)
        self._num_channels: int = self._array.shape[0]
        self._num_samples_per_channel: int = self._array.shape[1]

    @property
    def shape(self) -> tuple[int, int]:
        return self._num_channels, self._num_samples_per_channel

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
        """Adds nothing, since the samples already start with the first frame."""
        return 0

    def get_info(self) -> None:
        print(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape}, {self.sample_rate} Hz, {self.duration():.3f} s)"


def open_for_audio(source: Source, sample_rate: int, mono: bool) -> tuple[EncodedVideo, int]:
    """With the rate that it delivers."""
    wanted_rate = positive(sample_rate)
    with decord_errors():
        video = EncodedVideo(
            source,
            sample_rate=wanted_rate,
            native_sample_rate=wanted_rate is None,
            mono=bool(mono),
            downmix="ffmpeg",
            threads=1,
            limits=LIMITS,
            framework="numpy",
        )
        rate = video.sample_rate
    if rate is None:
        raise DECORDError(f"{video.name}: Can't find audio stream; VideoReader reads a video without one")
    return video, rate


def read_audio(video: EncodedVideo, start_sec: float, end_sec: float) -> npt.NDArray[np.float32]:
    with decord_errors():
        samples: Any = video.get_audio(start_sec, end_sec)
    return np.atleast_2d(samples)
