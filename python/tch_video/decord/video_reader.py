"""The frames of one video."""

from __future__ import annotations

import functools
import operator
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from .._arguments import suggesting
from .._source import SourceLike
from .._transform import Transform
from .._video import EncodedVideo
from ._arguments import (
    CPU,
    LIMITS,
    Indices,
    check_context,
    checked_index,
    checked_indices,
    positive,
    source_of,
    tolerance_of,
)
from .base import decord_errors
from .bridge import bridge_out
from .logging import logger
from .ndarray import DECORDContext, NDArray

_AS_BYTES = Transform().layout("thwc").dtype("uint8")


class VideoReader:
    """Gives RGB bytes: `[H, W, 3]` for a frame, and `[T, H, W, 3]` for a batch or a slice.

    `width` and `height` each change one side alone. `num_threads=0` is one for each core. `fault_tol` is how many
    damaged frames the reader may deliver: a count, or a fraction of the video. By default there may be none.
    """

    # Subclasses read `_num_frame`. The other attributes are mangled, so that theirs cannot clash with them.

    @suggesting
    def __init__(
        self,
        uri: SourceLike,
        ctx: DECORDContext = CPU,
        width: int = -1,
        height: int = -1,
        num_threads: int = 0,
        fault_tol: float = -1,
    ) -> None:
        check_context(ctx)
        open_video = functools.partial(
            EncodedVideo,
            source_of(uri),
            audio=False,
            tone_map=False,
            threads=positive(num_threads),
            tolerance=tolerance_of(fault_tol),
            limits=LIMITS,
            framework="numpy",
        )
        new_width, new_height = positive(width), positive(height)
        with decord_errors():
            if new_width and new_height:
                video = open_video(transform=_AS_BYTES.resize((new_width, new_height)))
            else:
                video = open_video(transform=_AS_BYTES)
                if new_width or new_height:
                    size = (new_width or video.width, new_height or video.height)
                    video = open_video(transform=_AS_BYTES.resize(size))
        self.__video = video
        self.__position = 0
        self.__has_warned = False
        self._num_frame = video.frame_count

    def __len__(self) -> int:
        return self._num_frame

    def __getitem__(self, idx: SupportsIndex | slice) -> Any:
        if isinstance(idx, slice):
            return self.get_batch(range(len(self))[idx])
        return self.__frame(checked_index(idx, self._num_frame))

    def get_batch(self, indices: Indices) -> Any:
        """In any order and with any repeats. Each frame is decoded once."""
        return bridge_out(NDArray(self.__read(self._validate_indices(indices).ravel().tolist())))

    def next(self) -> Any:
        """The frame after the last that was read, or the one sought. At the end it raises `StopIteration`."""
        if self.__position >= self._num_frame:
            raise StopIteration
        return self.__frame(self.__position)

    def seek(self, pos: SupportsIndex) -> None:
        """Sets the frame that `next` gives. It is exact, and decodes nothing."""
        self.__move_to(pos)

    def seek_accurate(self, pos: SupportsIndex) -> None:
        """The same as `seek`."""
        self.__move_to(pos)

    def skip_frames(self, num: SupportsIndex = 1) -> None:
        count = operator.index(num)
        if count < 0:
            raise ValueError(f"skip_frames cannot skip {count} frames: go back with seek")
        self.__position += count

    def get_frame_timestamp(self, idx: Indices) -> npt.NDArray[np.float32]:
        """The start and the end in seconds: `[2]` for an index, and `[N, 2]` for several or for a slice."""
        indices = self._validate_indices(idx)
        return self._frame_bounds[np.stack([indices, indices + 1], axis=-1)].astype(np.float32)

    def get_key_indices(self) -> list[int]:
        """They start with 0, as callers expect, even where an edit list hides the first keyframe."""
        with decord_errors():
            return sorted({0, *self.__video.keyframes})

    def get_avg_fps(self) -> float:
        """Frames over duration."""
        return self.__video.fps

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.__video.name!r}, {self._num_frame} frames)"

    @functools.cached_property
    def _frame_bounds(self) -> npt.NDArray[np.float64]:
        """Each frame's start, and then the end of the last."""
        with decord_errors():
            return np.array([*self.__video.frame_times, self.__video.duration])

    def _validate_indices(self, indices: Indices) -> npt.NDArray[np.int64]:
        return checked_indices(indices, self._num_frame)

    def __move_to(self, pos: SupportsIndex) -> None:
        position = operator.index(pos)
        if not 0 <= position < self._num_frame:
            raise IndexError(f"cannot seek to frame {position}: {self.__video.name} has {self._num_frame}")
        self.__position = position

    def __frame(self, index: int) -> Any:
        return bridge_out(NDArray(self.__read([index])[0]))

    def __read(self, indices: list[int]) -> npt.NDArray[np.uint8]:
        with decord_errors():
            clip = self.__video.get_frames(indices)
        if indices:
            # decord copies a repeated frame, and does not move for it.
            self.__position = list(dict.fromkeys(indices))[-1] + 1
        if any(clip.damaged) and not self.__has_warned:
            self.__has_warned = True
            message = "%s: frame %d and perhaps others are damaged, and concealed or replaced, as fault_tol allows"
            logger.warning(message, self.__video.name, indices[clip.damaged.index(True)])
        frames: npt.NDArray[np.uint8] = clip.video
        return frames
