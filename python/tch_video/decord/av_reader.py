"""The frames of one video, each with its audio."""

from __future__ import annotations

import functools
import itertools
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from .._arguments import suggesting
from .._source import SourceLike
from .._video import EncodedVideo
from ._arguments import CPU, LIMITS, Indices, checked_index, checked_indices, positive, source_of
from .audio_reader import AudioReader, tolerate_damaged_audio
from .base import DECORDError, decord_errors
from .bridge import bridge_out
from .ndarray import DECORDContext, NDArray
from .video_reader import VideoReader


class AVReader:
    """Gives `(audio, frame)`, or a list of audio and a batch. A frame's audio is `[C, S]`, up to the next frame.

    The arguments are those of `AudioReader` and `VideoReader`. Only the audio that is asked for is decoded.
    """

    # Libraries reach for `_AVReader__video_reader` and `_AVReader__audio_reader`, so both keep decord's names.

    @suggesting
    def __init__(
        self,
        uri: SourceLike,
        ctx: DECORDContext = CPU,
        sample_rate: int = 44100,
        mono: bool = True,
        width: int = -1,
        height: int = -1,
        num_threads: int = 0,
        fault_tol: float = -1,
    ) -> None:
        self.__source = source_of(uri)
        self.__video_reader = VideoReader(self.__source, ctx, width, height, num_threads, fault_tol)
        self.__mono = mono
        self.__fault_tol = fault_tol
        with decord_errors():
            self.__sound = EncodedVideo(
                self.__source,
                sample_rate=positive(sample_rate),
                native_sample_rate=not positive(sample_rate),
                mono=bool(mono),
                downmix="ffmpeg",
                threads=1,
                limits=LIMITS,
                framework="numpy",
            )
            rate = self.__sound.sample_rate
        if rate is None:
            raise DECORDError(f"{self.__source}: the file has no audio stream; VideoReader reads it")
        self.__sample_rate = rate

    def __len__(self) -> int:
        return len(self.__video_reader)

    def __getitem__(self, idx: SupportsIndex | slice) -> tuple[Any, Any]:
        frame_count = len(self.__video_reader)
        if isinstance(idx, slice):
            return self.get_batch(range(frame_count)[idx])
        index = checked_index(idx, frame_count)
        return self.__audio_of([index])[0], self.__video_reader[index]

    def get_batch(self, indices: Indices) -> tuple[list[Any], Any]:
        frames = self._validate_indices(indices).ravel().tolist()
        # Neighbours are decoded in one go. In a run of them, the index is always as far from the place in the list.
        runs = itertools.groupby(enumerate(frames), key=lambda placed: placed[1] - placed[0])
        audio = [samples for _, run in runs for samples in self.__audio_of([index for _, index in run])]
        return audio, self.__video_reader.get_batch(frames)

    def _validate_indices(self, indices: Indices) -> npt.NDArray[np.int64]:
        return checked_indices(indices, len(self.__video_reader))

    @functools.cached_property
    def __audio_reader(self) -> AudioReader:
        reader = AudioReader(self.__source, CPU, self.__sample_rate, self.__mono, self.__fault_tol)
        reader.add_padding()
        return reader

    def __audio_of(self, run: list[int]) -> list[Any]:
        times = self.__video_reader._frame_bounds[run[0] : run[-1] + 2]
        with decord_errors():
            clip = self.__sound.get_audio_clip(times[0], times[-1])
        if clip.audio_damaged:
            tolerate_damaged_audio(self.__sound.name, self.__fault_tol)
        samples: Any = clip.audio
        # Halves go up, as in the engine.
        starts = np.floor(times[:-1] * self.__sample_rate + 0.5).astype(np.int64)
        pieces = np.split(np.atleast_2d(samples), starts[1:] - starts[0], axis=1)
        return [bridge_out(NDArray(np.ascontiguousarray(piece))) for piece in pieces]
