"""What a dataset delivers."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from . import _native
from ._arguments import PathLike, no_such
from ._arrays import Tensor, checked_device, describe
from ._entry import Field, Label, LabeledBox, LabeledSegment, boxes_of
from ._errors import InvalidArgumentError

_TENSORS = (
    *("video", "slow", "gray", "audio", "has_audio", "labels", "soft_labels", "frame_labels", "boxes", "box_labels"),
    *("padding", "damaged"),
)


@dataclass
class ClipInfo:
    """Where a clip came from, and what its entry says about it."""

    #: The video's name.
    source: str
    #: Its index in the catalog, or among the requests.
    video_id: int
    clip_id: int
    crop_id: int
    copy_id: int
    #: 0, or which of the joined catalogs it is from.
    origin: int
    label: Label
    fields: dict[str, Field]
    geometry: _native.Geometry
    #: What the clip shows of the entry's boxes, in the clip's pixels.
    boxes: list[LabeledBox]
    indices: list[int]
    times: list[float]
    #: Which frames only make up for a short video.
    padding: list[bool]
    damaged: list[bool]
    audio_damaged: bool
    is_reversed: bool
    #: It stands in for a clip that failed.
    is_substitute: bool
    #: It comes a second time in this epoch, so that all ranks get as many batches.
    is_repeat: bool
    #: What the clip has of the entry's labelled segments, in seconds from its own start.
    segments: list[LabeledSegment]
    #: For each frame, the classes of the segments that it lies in.
    frame_labels: list[list[int]]

    def field(self, name: str) -> Field | None:
        return self.fields.get(name)

    def __repr__(self) -> str:
        frames = f"{len(self.indices)} frames from {self.indices[0]} to {self.indices[-1]}" if self.indices else ""
        return f"ClipInfo({self.source!r}, video_id={self.video_id}, label={self.label}, {frames})"


def clip_info(clip: _native.ClipInfo, kind: type[ClipInfo] = ClipInfo) -> ClipInfo:
    facts = clip.facts()
    facts["boxes"] = boxes_of(facts["boxes"])
    facts["segments"] = [LabeledSegment(*row) for row in facts["segments"]]
    info = kind.__new__(kind)
    vars(info).update(facts)
    return info


class Mask(NamedTuple):
    """The patches that one `Masking` hides. They are numbered by time, then row, then column."""

    #: `[B, times, rows, columns]`, boolean.
    hidden: Tensor
    #: `[B, n]`: the numbers of the patches that are shown.
    context: Tensor
    #: The same for the hidden ones.
    target: Tensor


class Batch:
    """Clips stacked along a first dimension. Its length is their number.

    With views, this is the first, and `view` gives each of them. The tensors stay valid for as long as you hold them.
    """

    #: `[B, 3, T, H, W]`, unless the transform says otherwise.
    video: Tensor
    slow: Tensor | None
    gray: Tensor | None
    #: `[B, S]`, with silence where a video has none.
    audio: Tensor | None
    has_audio: Tensor | None
    #: Classes: `[B]`, int64, -1 for none. Several classes: `[B, classes]`. Scores: `[B]`, float32.
    labels: Tensor
    #: `[B, classes]`, in training with `mixup` or `label_smoothing`.
    soft_labels: Tensor | None
    #: `[B, T, classes]`, if the catalog has labelled segments.
    frame_labels: Tensor | None
    #: `[K, 5]`: the clip's row in the batch, and x1, y1, x2, y2, as RoIAlign takes them.
    boxes: Tensor | None
    box_labels: Tensor | None
    #: `[B, T]`, boolean: frames that only make up for a short video.
    padding: Tensor
    #: `[B, T]`, boolean: frames that are replaced, concealed, or predicted from such a frame.
    damaged: Tensor
    masks: list[Mask]
    #: The collated fields, and what hooks have inserted.
    tensors: dict[str, Tensor]

    _name: str | None
    _later_views: list[Batch]
    _clips: list[_native.ClipInfo]
    #: The engine's own batch and this view's number there, for previews.
    _origin: tuple[_native.Batch, int] | None

    @cached_property
    def clips(self) -> list[ClipInfo]:
        """Where each clip came from."""
        return [clip_info(clip) for clip in self._clips]

    @property
    def views(self) -> dict[str, Batch]:
        """By name. It is empty if the dataset has no views."""
        return {view._name: view for view in (self, *self._later_views) if view._name is not None}

    def view(self, name: str) -> Batch:
        """The clips of one view, with their own masks, geometry and boxes."""
        if name not in self.views:
            raise no_such("view", name, self.views)
        return self.views[name]

    def tensor(self, name: str) -> Tensor:
        """A collated field, or what a hook has inserted."""
        if name not in self.tensors:
            raise no_such("tensor", name, self.tensors)
        return self.tensors[name]

    def to(self, device: Any, non_blocking: bool = False) -> Batch:
        """With every torch tensor on this device, those of all views included."""
        if not hasattr(self.video, "to"):
            raise InvalidArgumentError('only a batch of torch tensors can be moved: load it with framework="torch"')
        device = checked_device(device)
        return self._converted(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> Batch:
        return self._converted(lambda tensor: tensor.pin_memory())

    def save_preview(self, path: PathLike) -> None:
        """Writes a PNG with a row for each clip. `Preview` has more options."""
        preview = _native.Preview.of({})
        self._add_to(preview)
        preview.save(path)

    def _add_to(self, preview: _native.Preview) -> None:
        if self._origin is None:
            raise InvalidArgumentError(
                "a batch can be previewed only in the process that loaded it, and not as a deep copy"
            )
        preview.add(*self._origin)

    def _converted(self, change: Callable[[Any], Tensor]) -> Batch:
        batch = copy.copy(self)
        for name in _TENSORS:
            if (tensor := getattr(self, name)) is not None:
                setattr(batch, name, change(tensor))
        batch.masks = [Mask(*map(change, mask)) for mask in self.masks]
        batch.tensors = {name: change(tensor) for name, tensor in self.tensors.items()}
        batch._later_views = [view._converted(change) for view in self._later_views]
        return batch

    def __copy__(self) -> Batch:
        batch = Batch()
        vars(batch).update(vars(self))
        return batch

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"clips": self.clips, "_clips": [], "_origin": None}

    def __len__(self) -> int:
        return int(self.video.shape[0])

    def __repr__(self) -> str:
        present = {name: getattr(self, name) for name in _TENSORS[:-2]} | self.tensors
        parts = [f"{name}={describe(tensor)}" for name, tensor in present.items() if tensor is not None]
        return f"Batch({', '.join(parts + ([f'views={list(self.views)}'] if self.views else []))})"


def batch_of(native: _native.Batch, convert: Callable[[_native.Array], Tensor]) -> Batch:
    views = []
    for number, arrays in enumerate(native.arrays()):
        view = Batch()
        view._name = arrays.pop("name")
        view._clips = arrays.pop("clips")
        view._later_views = []
        view._origin = (native, number)
        vars(view).update(arrays, tensors=dict(arrays["tensors"]))
        views.append(view)
    views[0]._later_views = views[1:]
    return views[0]._converted(convert)
