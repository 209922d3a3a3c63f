"""Accuracy by video, from several clips and crops of each."""

from __future__ import annotations

from collections.abc import Sequence

from . import _native
from ._arrays import Tensor
from ._batch import ClipInfo


class Accuracy:
    """A video's prediction is the mean of the softmax over its clips and crops.

    It pickles, so ranks can pass theirs with `torch.distributed.all_gather_object`, and `merge` them.
    """

    def __init__(self) -> None:
        self._native = _native.Accuracy(None)

    def add(self, clips: Sequence[ClipInfo], logits: Tensor) -> None:
        """Counts `batch.clips`, given `[B, classes]` logits on any device. Repeats and substitutes are left out."""
        self._native.add(clips, tuple(logits.shape), logits.reshape(-1).tolist())

    def merge(self, other: Accuracy) -> None:
        """Adds what another rank has counted from the same catalog."""
        self._native.merge(other._native)

    @property
    def video_count(self) -> int:
        """The videos with at least one counted clip."""
        return self._native.video_count()

    def top(self, k: int) -> float:
        """The share of videos whose class is among the `k` likeliest, or NaN if there are no videos."""
        return self._native.top(k)

    def confusion(self) -> list[list[int]]:
        """Counts of videos, as `[true class][predicted class]`."""
        return self._native.confusion()

    def __repr__(self) -> str:
        return f"Accuracy({self.video_count} videos, top 1: {self.top(1):.1%}, top 5: {self.top(5):.1%})"
