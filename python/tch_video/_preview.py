"""Pictures of what the model is given."""

from __future__ import annotations

from collections.abc import Sequence

from . import _native
from ._arguments import PathLike, given, suggesting
from ._batch import Batch


class Preview:
    """A contact sheet with a row for each clip, as sampled and augmented. A notebook shows it.

    `clips` and `columns` are the most rows and frames, `height` is a frame's, and each `field` is written beside a clip.
    """

    @suggesting
    def __init__(
        self,
        *batches: Batch,
        clips: int | None = None,
        columns: int | None = None,
        height: int | None = None,
        field: str | Sequence[str] | None = None,
    ) -> None:
        field = [field] if isinstance(field, str) else field
        self._native = _native.Preview.of(given(clips=clips, columns=columns, height=height, field=field))
        for batch in batches:
            self.add(batch)

    def add(self, batch: Batch) -> None:
        if not isinstance(batch, Batch):
            raise TypeError(f"a preview takes batches, each as an argument of its own, not a {type(batch).__name__}")
        batch._add_to(self._native)

    def to_png(self) -> bytes:
        return self._native.to_png()

    def save(self, path: PathLike) -> None:
        self._native.save(path)

    def _repr_png_(self) -> bytes:
        return self.to_png()

    def __repr__(self) -> str:
        return "Preview(show it in a notebook, or save it)"
