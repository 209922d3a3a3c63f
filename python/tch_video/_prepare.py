"""Re-encodes a dataset into the shape that loads fastest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import _native
from ._arguments import PathLike, arguments_text, given, suggesting
from ._catalog import Catalog, catalog_of
from ._choices import ToleranceLike
from ._errors import Error
from ._settings import Limits, Rank


@dataclass(frozen=True)
class PreparedVideo:
    #: The original's name.
    source: str
    path: Path
    source_bytes: int
    bytes: int
    psnr: float | None


@dataclass(frozen=True)
class PreparationReport:
    videos: list[PreparedVideo]
    #: One for each video that has no copy.
    failures: list[Error]

    def __repr__(self) -> str:
        return f"PreparationReport({len(self.videos)} videos, {len(self.failures)} failures)"


class Preparation:
    """Makes copies with the same frames, times and labels. `on_progress` gets the videos done, and their total."""

    @suggesting
    def __init__(
        self,
        *,
        short_side: int | None = None,
        crf: float | None = None,
        min_psnr: float | None = None,
        workers: int | None = None,
        rank: Rank | None = None,
        tolerance: ToleranceLike | None = None,
        tone_map: bool | None = None,
        limits: Limits | None = None,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> None:
        self._on_progress = on_progress
        self._options = given(
            short_side=short_side,
            crf=crf,
            min_psnr=min_psnr,
            workers=workers,
            rank=rank,
            tolerance=tolerance,
            tone_map=tone_map,
            limits=limits,
        )

    def run(self, videos: Catalog | PathLike, folder: PathLike) -> PreparationReport:
        """A run that was broken off goes on where it was. `Catalog.open(folder)` then opens the copy."""
        options = self._options | {"on_progress": self._on_progress}
        copies, failures = _native.prepare(catalog_of(videos)._handle.get(), folder, options)
        return PreparationReport([PreparedVideo(**copy) for copy in copies], failures)

    def __repr__(self) -> str:
        return f"Preparation({arguments_text(self._options)})"
