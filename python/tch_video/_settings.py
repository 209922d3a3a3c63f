"""The loader's settings that have several parts."""

from __future__ import annotations

from typing import NamedTuple

from . import _native
from ._arguments import PathLike, Spelled, given, spelled_as, suggesting
from ._sampling import Frames
from ._transform import Bounds, Size, Transform, width_and_height


class View(Spelled):
    """One of the clips that make up a sample. By default it has the dataset's frames and transform.

    `video` shows the entry's video of that name. With `own_moment`, the sampler chooses its place anew.
    `same_choices_as` takes the very geometry of an earlier view.

    `labels_for` makes it the masks or the depth of an earlier view, with that one's frames and geometry and with values
    as they are stored. `ignore_value` stands where there are none: by default -100, 255 for `uint8`, and 0 for depth.
    """

    @suggesting
    def __init__(
        self,
        name: str,
        *,
        frames: Frames | None = None,
        transform: Transform | None = None,
        video: str | None = None,
        own_moment: bool = False,
        same_choices_as: str | None = None,
        labels_for: str | None = None,
        ignore_value: float | None = None,
    ) -> None:
        self._spelling = given(
            name=name,
            frames=frames,
            transform=transform,
            video=video,
            own_moment=own_moment or None,
            same_choices_as=same_choices_as,
            labels_for=labels_for,
            ignore_value=ignore_value,
        )

    @property
    def name(self) -> str:
        return str(self._spelling["name"])


class Bucket(Spelled):
    """One shape of clips, with its own batch size."""

    @suggesting
    def __init__(self, frames: int, size: Size, batch_size: int) -> None:
        width, height = width_and_height(size)
        self._spelling = given(frames=frames, width=width, height=height, batch_size=batch_size)

    @property
    def frames(self) -> int:
        return int(self._spelling["frames"])

    @property
    def width(self) -> int:
        return int(self._spelling["width"])

    @property
    def height(self) -> int:
        return int(self._spelling["height"])

    @property
    def batch_size(self) -> int:
        return int(self._spelling["batch_size"])


class MixUp(Spelled):
    """MixUp and CutMix. An alpha of 0 turns that kind off. The defaults are VideoMAE's: 0.8 and 1."""

    @suggesting
    def __init__(
        self,
        mixup_alpha: float | None = None,
        cutmix_alpha: float | None = None,
        *,
        probability: float | None = None,
        cutmix_share: float | None = None,
    ) -> None:
        self._spelling = given(
            mixup_alpha=mixup_alpha, cutmix_alpha=cutmix_alpha, probability=probability, cutmix_share=cutmix_share
        )


class Masking(Spelled):
    """A rule for the patches that a masked model is to predict."""

    def __init__(self) -> None:
        raise TypeError("choose a rule, such as Masking.tube(0.9)")

    @staticmethod
    def tube(ratio: float) -> Masking:
        """Hides the same patches in all frames, as VideoMAE does."""
        return spelled_as(Masking, {"tube": ratio})

    @staticmethod
    def blocks(count: int, area: float) -> Masking:
        """Hides `count` blocks, each with this share of the frame, as V-JEPA does."""
        return spelled_as(Masking, {"blocks": given(count=count, area=area)})

    @staticmethod
    def blocks_with(count: int, area: float, aspect: Bounds) -> Masking:
        return spelled_as(Masking, {"blocks": given(count=count, area=area, aspect=aspect)})

    def patch(self, frames: int, side: int) -> Masking:
        """The size of a patch. The default is 2 frames of 16 x 16 pixels."""
        return spelled_as(Masking, self._spelling | {"patch": [frames, side]})


class LogMel(Spelled):
    """Whisper's spectrogram, with this many mel bins, from windows of `window` samples that are `hop` samples apart.

    With `padded_to`, silence follows the audio up to that many seconds.
    """

    @suggesting
    def __init__(self, bins: int, window: int, hop: int, *, padded_to: float | None = None) -> None:
        self._spelling = given(bins=bins, window=window, hop=hop, padded_to=padded_to)


class ClipCache(Spelled):
    """A folder on local disk where one pass over a video leaves the clips that later epochs will want.

    `max_bytes` may also be text, such as `"50GB"`. With `epochs`, nothing is cut for an epoch after the run.
    """

    @suggesting
    def __init__(self, folder: PathLike, max_bytes: int | str, *, epochs: int | None = None) -> None:
        self._spelling = given(folder=folder, size=max_bytes, epochs=epochs)


class Limits(Spelled):
    """Bounds that keep a small file, or a careless call, from exhausting memory."""

    @suggesting
    def __init__(
        self,
        *,
        max_frame_pixels: int | None = None,
        max_frames: int | None = None,
        max_output_bytes: int | str | None = None,
    ) -> None:
        self._spelling = given(
            max_frame_pixels=max_frame_pixels, max_frames=max_frames, max_output_bytes=max_output_bytes
        )


class Rank(NamedTuple):
    """This process's place among those that share a dataset."""

    index: int = 0  # type: ignore[assignment]
    world_size: int = 1

    @staticmethod
    def from_env() -> Rank:
        """As set by torchrun, Open MPI, MPICH or SLURM's `srun`. Without any of them, a process on its own."""
        return Rank(*_native.rank_from_env())
