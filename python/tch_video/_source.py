"""Where a video's bytes are."""

from __future__ import annotations

import io
import os
import threading
from pathlib import Path
from typing import IO, Any

from . import _native
from ._arguments import PathLike, Spelled, given, suggesting
from ._errors import InvalidArgumentError
from ._handle import Handle


class ImageSeries(Spelled):
    """How a folder of images is a video: its rate, a `pattern` for its names, and which of them it has.

    `numbers` are those in the names, and `frames` places in the folder's order.
    """

    @suggesting
    def __init__(
        self,
        *,
        fps: float | None = None,
        pattern: str | None = None,
        numbers: range | None = None,
        frames: range | None = None,
    ) -> None:
        self._spelling = given(fps=fps, pattern=pattern, numbers=_bounds(numbers), frames=_bounds(frames))


def _bounds(numbers: range | None) -> dict[str, int] | None:
    if numbers is not None and (not isinstance(numbers, range) or numbers.step != 1):
        raise InvalidArgumentError(f"images are chosen by a range without a step, but this is {numbers}")
    return None if numbers is None else {"start": numbers.start, "end": numbers.stop}


class Source:
    """A path, a URL, bytes or a binary file object. Each of those is also taken wherever a source is."""

    __slots__ = ("_handle",)
    _handle: Handle[_native.Source]

    def __init__(self, source: SourceLike, name: str | None = None) -> None:
        """`name` is what errors call bytes or a file object."""
        if isinstance(source, Source):
            self._handle = source._handle
        elif isinstance(source, str | os.PathLike):
            self._handle = Handle("Source.from_path", os.fspath(source))
        elif isinstance(source, bytes | bytearray | memoryview | io.BytesIO):
            data = source.getvalue() if isinstance(source, io.BytesIO) else bytes(source)
            self._handle = Handle("Source.from_bytes", name or "<bytes>", data)
        elif hasattr(source, "seek") and hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            own_name = getattr(source, "name", None)
            # By way of a path, which leaves the secrets out of a URL.
            name = name or (Source(own_name).name if isinstance(own_name, str) else "<file>")
            self._handle = Handle(_from_file, name, _File(source))
        else:
            raise TypeError(f"a video is a path, a URL, bytes or a binary file object, not {type(source).__name__}")

    @staticmethod
    def from_bytes(name: str, data: bytes) -> Source:
        return Source(bytes(data), name)

    @staticmethod
    def from_reader(name: str, reader: IO[bytes]) -> Source:
        return Source(reader, name)

    @staticmethod
    def from_images(location: PathLike, series: ImageSeries) -> Source:
        return source_at(Handle("Source.from_images", Source(location)._handle, series._spelling).made())

    @property
    def name(self) -> str:
        """Its path, its URL without secrets, or the name that it was given."""
        return self._handle.get().name

    @property
    def path(self) -> Path | None:
        return self._handle.get().path

    def __eq__(self, other: object) -> bool:
        """It also equals its name, which is what clips and reports give."""
        if isinstance(other, Source):
            return self._handle.get() == other._handle.get() and self.name == other.name
        return isinstance(other, str) and self.name == other

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Source({self.name!r})"


SourceLike = Source | PathLike | bytes | bytearray | memoryview | IO[bytes]


def source_at(handle: Handle[_native.Source]) -> Source:
    source = Source.__new__(Source)
    source._handle = handle
    return source


class _File:
    """A file object that is read at any place. It pickles as its bytes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        # One for each process, since a fork may leave a lock with a thread that is gone.
        self._locks: dict[int, threading.Lock] = {}
        self.length = file.seek(0, os.SEEK_END) or file.tell()
        # Processes share a descriptor's position, so a plain file is read without one. The caller may close theirs.
        raw = getattr(file, "raw", file)
        self._own = open(os.dup(raw.fileno()), "rb", buffering=0) if type(raw) is io.FileIO else None

    def read_at(self, offset: int, count: int) -> bytes:
        if self._own is not None:
            return os.pread(self._own.fileno(), count, offset)
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            self._file.seek(offset)
            return bytes(self._file.read(count))

    def __del__(self) -> None:
        if getattr(self, "_own", None) is not None:
            self._own.close()  # type: ignore[union-attr]

    def __reduce__(self) -> tuple[Any, ...]:
        data = bytearray()
        while piece := self.read_at(len(data), self.length - len(data)):
            data += piece
        return _File, (io.BytesIO(data),)


def _from_file(name: str, file: _File) -> _native.Source:
    return _native.Source.from_reader(name, file, file.length)
