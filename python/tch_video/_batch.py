"""What a dataset delivers."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from . import _native
from ._arguments import PathLike, no_such
from ._arrays import Converting, Tensor, checked_device, describe, like
from ._entry import Field, Label, LabeledBox, LabeledSegment, boxes_of
from ._errors import InvalidArgumentError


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
    #: Which frames are blank: those without labels, and all where the entry lacks the view's video.
    absent: list[bool]
    #: No clip of its video has come before it. In a stream, reset the row's state here.
    is_first: bool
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


class _Part:
    """A tensor of a batch, made on first use. No other thread can share the work of the one that takes the batches."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, batch: Batch | None, owner: type) -> Tensor:
        if batch is None:
            return self
        array = batch._engine and batch._engine.array(batch._view, self._name)
        return vars(batch).setdefault(self._name, array and batch._convert(array))


class Batch:
    """Clips stacked along a first dimension. Its length is their number.

    With views, this is the first, and `view` gives each of them. The tensors stay valid for as long as you hold them.
    """

    #: `[B, 3, T, H, W]`, unless the transform says otherwise. With `patches` it is `[patches, values]`, for all views
    #: of pictures, row by row. It is empty where `videos` or the first view has the clips.
    video: Tensor = _Part()
    #: `[clips, 3]`, beside patches: how many each clip has in time, down and across. Absent clips are left out.
    grid_thw: Tensor | None = _Part()
    slow: Tensor | None = _Part()
    gray: Tensor | None = _Part()
    #: `[B, S]` or `[B, channels, S]`, with silence where a video has none.
    audio: Tensor | None = _Part()
    has_audio: Tensor | None = _Part()
    #: `[B]`, with `clip_audio`: the samples that are each clip's own.
    audio_lengths: Tensor | None = _Part()
    #: Classes: `[B]`, int64, -1 for none. Several classes: `[B, classes]`. Scores: `[B]`, float32.
    labels: Tensor = _Part()
    #: `[B, classes]`, in training with `mixup` or `label_smoothing`.
    soft_labels: Tensor | None = _Part()
    #: `[B, T, classes]`, if the catalog has labelled segments.
    frame_labels: Tensor | None = _Part()
    #: `[K, 5]`: the clip's row in the batch, and x1, y1, x2, y2, as RoIAlign takes them.
    boxes: Tensor | None = _Part()
    box_labels: Tensor | None = _Part()
    #: `[B, T]`, boolean: frames that only make up for a short video.
    padding: Tensor = _Part()
    #: `[B, T]`, boolean: frames that are replaced, concealed, or predicted from such a frame.
    damaged: Tensor = _Part()
    #: `[B, T]`, boolean: frames that are blank, since they have no labels or the entry lacks the view's video.
    absent: Tensor = _Part()

    #: The engine's own batch. A pickled one lacks it, and has all its parts made.
    _engine: _native.Batch | None = None
    #: This view's number there.
    _view = 0
    _convert: Callable[[_native.Array], Tensor]

    @cached_property
    def videos(self) -> list[Tensor]:
        """Under a token budget, without patches: each row's clip, at its own size and length."""
        return list(map(self._convert, self._engine.videos(self._view))) if self._engine else []

    @cached_property
    def masks(self) -> list[Mask]:
        """One for each of the dataset's `masks`."""
        return [Mask(*map(self._convert, mask)) for mask in self._engine.masks(self._view)] if self._engine else []

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        """The collated fields, what hooks have inserted, and `log_mel`."""
        return dict(self._tensors)

    @cached_property
    def clips(self) -> list[ClipInfo]:
        """Where each clip came from."""
        return list(map(clip_info, self._engine.clips(self._view))) if self._engine else []

    @property
    def views(self) -> dict[str, Batch]:
        """By name. It is empty if the dataset has no views."""
        return {view._name: view for view in (self, *self._later_views) if view._name is not None}

    def view(self, name: str) -> Batch:
        """The clips of one view, with their own masks, geometry and boxes."""
        views = self.views
        if name not in views:
            raise no_such("view", name, views)
        return views[name]

    def tensor(self, name: str) -> Tensor:
        """A collated field, what a hook has inserted, or `log_mel`."""
        return self._named(vars(self).get("tensors", self._tensors), name)

    def tensor_mask(self, name: str) -> Tensor:
        """Boolean, and true where that `tensor` is neither padding nor missing.

        A field's has the field's shape, that of a hook's tensor is `[B, length]`, and that of `log_mel` `[B, frames]`.
        """
        return self._named(self._tensor_masks, name)

    def unnormalize(self, field: str, predictions: Tensor) -> Tensor:
        """Undoes `normalize_fields`, for predictions that have the batch's rows and end in the field's vector."""
        try:
            scale, offset = self.tensor(f"{field}_scale"), self.tensor(f"{field}_offset")
        except InvalidArgumentError:
            raise InvalidArgumentError(f"normalize_fields has no {field!r}") from None
        rows, *vector = scale.shape
        shape = list(predictions.shape)
        between = len(shape) - len(scale.shape)
        if between < 0 or shape[0] != rows or shape[1 + between :] != vector:
            raise InvalidArgumentError(
                f"predictions of {field!r} need {rows} rows and must end in the shape {vector}, but have {shape}"
            )
        scale, offset = (like(predictions, part).reshape([rows, *[1] * between, *vector]) for part in (scale, offset))
        return predictions * scale + offset

    def to(self, device: Any, non_blocking: bool = False) -> Batch:
        """With every torch tensor on this device, those of all views included."""
        if not hasattr(self.video, "to"):
            raise InvalidArgumentError('only a batch of torch tensors can be moved: load it with framework="torch"')
        device = checked_device(device)
        return self._changed(lambda tensor: tensor.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> Batch:
        return self._changed(lambda tensor: tensor.pin_memory())

    def save_preview(self, path: PathLike) -> None:
        """Writes a PNG with a row for each clip. `Preview` has more options."""
        preview = _native.Preview.of({})
        self._add_to(preview)
        preview.save(path)

    @cached_property
    def _name(self) -> str | None:
        names = self._engine.view_names() if self._engine else []
        return names[self._view] if names else None

    @cached_property
    def _later_views(self) -> list[Batch]:
        if not self._engine or self._view > 0:
            return []
        return [batch_of(self._convert, self._engine, view) for view in range(1, len(self._engine.view_names()))]

    @cached_property
    def _tensors(self) -> Mapping[str, Tensor]:
        return Converting(self._engine.tensors(self._view), self._convert) if self._engine else {}

    @cached_property
    def _tensor_masks(self) -> Mapping[str, Tensor]:
        return Converting(self._engine.tensor_masks(self._view), self._convert) if self._engine else {}

    def _named(self, tensors: Mapping[str, Tensor], name: str) -> Tensor:
        try:
            return tensors[name]
        except KeyError:
            if not any(name in clip.fields for clip in self.clips):
                raise no_such("tensor", name, tensors) from None
            raise InvalidArgumentError(
                f"the field {name!r} is no tensor here: name it in collate_fields and ask the first view, or read it "
                "from a clip's fields"
            ) from None

    def _add_to(self, preview: _native.Preview) -> None:
        if self._engine is None:
            raise InvalidArgumentError(
                "a batch can be previewed only in the process that loaded it, and not as a deep copy"
            )
        preview.add(self._engine, self._view)

    def _changed(self, change: Callable[[Tensor], Tensor]) -> Batch:
        batch = copy.copy(self)
        for name in _PARTS:
            tensor = getattr(self, name)
            setattr(batch, name, None if tensor is None else change(tensor))
        batch.videos = list(map(change, self.videos))
        batch.masks = [Mask(*map(change, mask)) for mask in self.masks]
        batch._tensors = batch.tensors = {name: change(tensor) for name, tensor in self.tensors.items()}
        batch._tensor_masks = {name: change(mask) for name, mask in self._tensor_masks.items()}
        batch._later_views = [view._changed(change) for view in self._later_views]
        return batch

    def __copy__(self) -> Batch:
        batch = Batch()
        vars(batch).update(vars(self))
        return batch

    def __getstate__(self) -> dict[str, Any]:
        made = {name: getattr(self, name) for name in (*_PARTS, "videos", "masks", "tensors", "clips")}
        made |= {"_name": self._name, "_later_views": self._later_views, "_tensor_masks": dict(self._tensor_masks)}
        return {name: it for name, it in vars(self).items() if name not in ("_engine", "_convert", "_tensors")} | made

    def __len__(self) -> int:
        return len(self._engine or self.clips)

    def __repr__(self) -> str:
        present = {name: getattr(self, name) for name in _PARTS if name not in ("padding", "damaged", "absent")}
        parts = [f"{name}={describe(it)}" for name, it in (present | self.tensors).items() if it is not None]
        if self.videos:
            parts[0] = f"videos=[{', '.join(map(describe, self.videos))}]"
        return f"Batch({', '.join(parts + ([f'views={list(self.views)}'] if self.views else []))})"


_PARTS = [name for name, value in vars(Batch).items() if isinstance(value, _Part)]


def batch_of(convert: Callable[[_native.Array], Tensor], engine: _native.Batch, view: int = 0) -> Batch:
    batch = Batch()
    batch._engine = engine
    batch._view = view
    batch._convert = convert
    return batch
