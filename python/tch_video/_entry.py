"""A row of a catalog."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from ._arguments import given, plain, suggesting
from ._errors import InvalidArgumentError
from ._handle import Handle
from ._source import Source, SourceLike, source_at

#: A class's number, a list of those, a score, or nothing.
Label = int | list[int] | float | None
#: Text, a number, a boolean, or a list of such values.
Field = Any


class LabeledBox(NamedTuple):
    #: x1, y1, x2, y2.
    corners: Sequence[float]
    label: Label = None


class LabeledSegment(NamedTuple):
    """A class that holds from `start` to `end`, in seconds."""

    start: float
    end: float
    label: int


class NamedVideo(NamedTuple):
    name: str
    source: Source
    #: Added to a time of the entry's own video, it gives the time in this one.
    offset_sec: float


def boxes_of(rows: Iterable[Mapping[str, Any]]) -> list[LabeledBox]:
    return [LabeledBox(tuple(row["corners"]), row["label"]) for row in rows]


def checked_label(label: Label) -> Label:
    """Refuses a one-hot or multi-hot vector, which would be read as the classes 0 and 1."""
    label = plain(label)
    is_vector = isinstance(label, list) and (
        any(isinstance(item, bool) for item in label) or len(label) > 2 and all(item in (0, 1) for item in label)
    )
    if is_vector:
        raise InvalidArgumentError(
            f"a label lists its classes' numbers, and not a 0 or 1 for each class as {label} does"
        )
    return label


def checked_boxes(boxes: Iterable[LabeledBox] | None) -> list[LabeledBox] | None:
    if boxes is None:
        return None
    rows = plain(boxes)
    if not isinstance(rows, list) or not all(map(_is_box, rows)):
        raise InvalidArgumentError(f"boxes are a list of LabeledBox((x1, y1, x2, y2), label), not {rows!r:.200}")
    return [LabeledBox(tuple(corners), checked_label(label)) for corners, label in rows]


def _sized_crop(x: int, y: int, size: int | tuple[int, int]) -> tuple[object, ...]:
    sides = plain(size)
    return x, y, sides if isinstance(sides, list) else (sides, sides)


def _is_box(row: object) -> bool:
    return isinstance(row, list) and len(row) == 2 and isinstance(row[0], list)


class Entry:
    """A video or a segment of one, with what is known about it. Each `with_` method gives a new entry."""

    _handle: Handle[_native.Entry]

    @suggesting
    def __init__(
        self,
        source: SourceLike,
        *,
        label: Label = None,
        segment: tuple[float, float] | None = None,
        split: str | None = None,
        fields: Mapping[str, Field] | None = None,
        boxes: Iterable[LabeledBox] | None = None,
        relative_boxes: Iterable[LabeledBox] | None = None,
        labeled_segments: Iterable[LabeledSegment] | None = None,
        moment: float | None = None,
        crop: tuple[int, int, int | tuple[int, int]] | None = None,
        videos: Mapping[str, SourceLike] | None = None,
    ) -> None:
        changes = given(
            label=checked_label(label),
            segment=segment,
            split=split,
            fields=fields,
            boxes=checked_boxes(boxes),
            relative_boxes=checked_boxes(relative_boxes),
            labeled_segments=labeled_segments,
            moment=moment,
            crop=None if crop is None else _sized_crop(*crop),
        )
        self._handle = Handle(_new_entry, Source(source)._handle, changes).made()
        for name, video in (videos or {}).items():
            self._handle = self.with_video(name, video)._handle

    @staticmethod
    def without_video() -> Entry:
        """A row that has only fields, such as a conversation about no video. Its clip is blank, and all padding."""
        return entry_at(Handle("Entry.without_video"))

    def _with(self, **changes: object) -> Entry:
        return entry_at(Handle("Entry.changed", self._handle, plain(changes)).made())

    def with_label(self, label: Label) -> Entry:
        return self._with(label=checked_label(label))

    def with_segment(self, start_sec: float, end_sec: float) -> Entry:
        return self._with(segment=(start_sec, end_sec))

    def with_split(self, name: str) -> Entry:
        return self._with(split=name)

    def with_field(self, name: str, value: Field) -> Entry:
        return self._with(fields={name: value})

    def with_boxes(self, boxes: Iterable[LabeledBox]) -> Entry:
        """In pixels of the upright video."""
        return self._with(boxes=checked_boxes(boxes))

    def with_relative_boxes(self, boxes: Iterable[LabeledBox]) -> Entry:
        """In shares of the upright video's sides."""
        return self._with(relative_boxes=checked_boxes(boxes))

    def with_labeled_segments(self, segments: Iterable[LabeledSegment]) -> Entry:
        return self._with(labeled_segments=segments)

    def with_moment(self, seconds: float) -> Entry:
        """Its clips are taken around this time."""
        return self._with(moment=seconds)

    def with_crop(self, x: int, y: int, size: int | tuple[int, int]) -> Entry:
        """Keeps the box whose top left corner is at `x`, `y`, before any transform. A size is width and height."""
        return self._with(crop=_sized_crop(x, y, size))

    def with_video(self, name: str, source: SourceLike, offset_sec: float = 0.0) -> Entry:
        """Adds another video, such as a second camera, for a `View` of that name."""
        return entry_at(Handle("Entry.with_video", self._handle, name, Source(source)._handle, offset_sec).made())

    @cached_property
    def _facts(self) -> _native._EntryFacts:
        return self._handle.get().facts()

    @property
    def has_video(self) -> bool:
        return self._facts["has_video"]

    @property
    def source(self) -> Source:
        return source_at(Handle("Entry.source", self._handle, None))

    @property
    def label(self) -> Label:
        return self._facts["label"]

    @property
    def segment(self) -> tuple[float, float] | None:
        return self._facts["segment"]

    @property
    def split(self) -> str | None:
        return self._facts["split"]

    @property
    def relative_path(self) -> Path:
        """Its path within its dataset."""
        return Path(self._facts["relative_path"])

    @property
    def fields(self) -> dict[str, Field]:
        return self._handle.get().fields()

    def field(self, name: str) -> Field | None:
        return self.fields.get(name)

    @property
    def boxes(self) -> list[LabeledBox]:
        return boxes_of(self._facts["boxes"])

    @property
    def has_relative_boxes(self) -> bool:
        return self._facts["has_relative_boxes"]

    @property
    def labeled_segments(self) -> list[LabeledSegment]:
        return [LabeledSegment(*row) for row in self._facts["labeled_segments"]]

    @property
    def moment(self) -> float | None:
        return self._facts["moment"]

    @property
    def crop(self) -> tuple[int, int, tuple[int, int]] | None:
        """`x`, `y`, and the width and height."""
        return self._facts["crop"]

    @property
    def videos(self) -> list[NamedVideo]:
        return [
            NamedVideo(name, source_at(Handle("Entry.source", self._handle, number)), offset_sec)
            for number, (name, offset_sec) in enumerate(self._facts["videos"])
        ]

    @property
    def origin(self) -> int:
        """0, or which of the joined catalogs it is from."""
        return self._facts["origin"]

    def _contents(self) -> object:
        # As text, so that a NaN equals itself.
        return self.source, self.videos, json.dumps(self.fields, sort_keys=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self._facts == other._facts and self._contents() == other._contents()

    def __hash__(self) -> int:
        return hash((self.source, self.segment, self.moment))

    def __repr__(self) -> str:
        known = given(label=self.label, segment=self.segment, split=self.split, fields=list(self.fields) or None)
        return f"Entry({self.source.name!r}" + "".join(f", {name}={value!r}" for name, value in known.items()) + ")"


def entry_at(handle: Handle[_native.Entry]) -> Entry:
    entry = Entry.__new__(Entry)
    entry._handle = handle
    return entry


def _new_entry(source: _native.Source, changes: dict[str, Any]) -> _native.Entry:
    return _native.Entry.of(source).changed(changes)
