"""Clips that are named one by one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from . import _native
from ._arguments import frame_numbers, given, plain
from ._entry import Field, Label, checked_label
from ._handle import Handle
from ._source import Source, SourceLike
from ._transform import Size, width_and_height


@dataclass(frozen=True)
class ClipRequest:
    """One clip for `ClipDataset`, from `frames`, `timestamps` or `times`. Each `with_` method gives a new request."""

    source: Source
    _clip: dict[str, Any]
    _videos: tuple[tuple[str, Source, float], ...] = ()

    @staticmethod
    def frames(source: SourceLike, indices: Iterable[int]) -> ClipRequest:
        """Exactly these frames, in any order and with any repeats."""
        return ClipRequest(Source(source), given(frames=frame_numbers(indices)))

    @staticmethod
    def timestamps(source: SourceLike, seconds: Iterable[float], tolerance_sec: float) -> ClipRequest:
        """The frames whose times are nearest to these. The clip fails if one is further off than the tolerance."""
        return ClipRequest(Source(source), given(timestamps=seconds, tolerance_sec=tolerance_sec))

    @staticmethod
    def times(source: SourceLike, start_sec: float, end_sec: float) -> ClipRequest:
        """The frames of this stretch: all of them, or those that the dataset's `Frames` pick there."""
        return ClipRequest(Source(source), given(times=(start_sec, end_sec)))

    def _with(self, **changes: object) -> ClipRequest:
        return replace(self, _clip=self._clip | plain(changes))

    def with_crop(self, x: int, y: int, size: Size) -> ClipRequest:
        """Keeps only this box, before the dataset's transform."""
        return self._with(crop=(x, y, width_and_height(size)))

    def with_label(self, label: Label) -> ClipRequest:
        return self._with(label=checked_label(label))

    def with_field(self, name: str, value: Field) -> ClipRequest:
        return self._with(fields=self._clip.get("fields", {}) | {name: value})

    def with_video(self, name: str, source: SourceLike, offset_sec: float = 0.0) -> ClipRequest:
        return replace(self, _videos=(*self._videos, (name, Source(source), offset_sec)))

    def _handle(self) -> Handle[_native.Request]:
        videos = [(name, source._handle, offset_sec) for name, source, offset_sec in self._videos]
        return Handle("Request.of", self.source._handle, self._clip, videos)

    def __repr__(self) -> str:
        return f"ClipRequest({self.source.name!r}" + "".join(f", {k}={v!r}" for k, v in self._clip.items()) + ")"
