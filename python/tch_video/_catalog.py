"""Lists of videos."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._arguments import PathLike, check_keywords, given, listed, plain, suggesting
from ._entry import Entry, entry_at
from ._errors import of_kind
from ._handle import Handle
from ._source import ImageSeries, Source

if TYPE_CHECKING:
    from typing_extensions import Unpack


class TableOptions(TypedDict, total=False):
    """What you know of a dataset's columns, classes or subset. `""` as a column means that there is none."""

    path_column: str
    label_column: str
    segment_columns: tuple[str, str]
    split_column: str
    boxes_column: str
    relative_boxes_column: str
    labeled_segments_column: str
    moment_column: str
    #: The column, and what its four numbers are, as in `("crop", ("x", "y", "width", "height"))`.
    crop_column: tuple[str, Sequence[str]]
    #: These three are by the names of further videos.
    video_columns: Mapping[str, str]
    video_offsets: Mapping[str, float]
    video_offset_columns: Mapping[str, str]
    field_columns: Sequence[str]
    ignore_columns: Sequence[str]
    delimiter: str
    root: PathLike
    images: ImageSeries
    subset: str
    label_kind: Literal["class", "classes", "score"]
    classes: Sequence[str]


def _table_options(caller: str, options: TableOptions) -> dict[str, Any]:
    check_keywords(caller, options, TableOptions.__annotations__)
    return given(**options)


class Catalog:
    """The videos of a dataset, as entries. It has a length, and can be indexed and iterated.

    It pickles as the calls that made it, so another process reads its files again. That fails if they now give
    another number of entries, or other classes.
    """

    _handle: Handle[_native.Catalog]

    def __init__(self, dataset: PathLike, **options: Unpack[TableOptions]) -> None:
        """As `Catalog.open`."""
        self._handle = Catalog.open(dataset, **options)._handle

    @staticmethod
    def open(dataset: PathLike, **options: Unpack[TableOptions]) -> Catalog:
        """A folder, a list, a table, tar shards, one video, or `NAME[:SPLIT]` in `./datasets.toml`.

        `PATH:SPLIT` takes one split of a folder or a table. With options, it is a path or a URL alone.
        """
        stated = _table_options("Catalog.open", options)
        return _opened("open_with", dataset, stated) if stated else _opened("open", dataset)

    @staticmethod
    def from_folder(path: PathLike) -> Catalog:
        return _opened("from_folder", path)

    @staticmethod
    def from_video_files(path: PathLike) -> Catalog:
        """The videos in a folder, whatever tables lie beside them."""
        return _opened("from_video_files", path)

    @staticmethod
    def from_folder_with_images(path: PathLike) -> Catalog:
        """Each image is a video of one frame."""
        return _opened("from_folder_with_images", path)

    @staticmethod
    def from_frame_folders(path: PathLike, series: ImageSeries | None = None) -> Catalog:
        """Each folder of images is a video."""
        return _opened("from_frame_folders", path, plain(series or ImageSeries()))

    @staticmethod
    def from_list(path: PathLike) -> Catalog:
        return _opened("from_list", path)

    @staticmethod
    def from_table(path: PathLike, **options: Unpack[TableOptions]) -> Catalog:
        """CSV, TSV, JSON or Parquet."""
        return _opened("from_table", path, _table_options("Catalog.from_table", options))

    @staticmethod
    def from_shards(pattern: PathLike) -> Catalog:
        """Tar shards, as WebDataset writes them."""
        return _opened("from_shards", pattern)

    @staticmethod
    def from_shards_with_images(pattern: PathLike) -> Catalog:
        return _opened("from_shards_with_images", pattern)

    @staticmethod
    @suggesting
    def from_lerobot(folder: PathLike, *, delta_timestamps: Mapping[str, Iterable[float]] | None = None) -> Catalog:
        """A robot's episodes, with an entry for each row."""
        return _opened("from_lerobot", folder, plain(delta_timestamps or {}))

    @staticmethod
    def from_toml(path: PathLike, name: str, split: str = "") -> Catalog:
        """A dataset in a `datasets.toml` file, with its loader settings."""
        return _opened("from_toml", path, name, split)

    @staticmethod
    def from_entries(entries: Iterable[Entry | PathLike]) -> Catalog:
        rows = (it if isinstance(it, Entry) else Entry(it) for it in listed("from_entries", entries))
        return _made("Catalog.from_entries", [row._handle for row in rows])

    @staticmethod
    def concat(catalogs: Iterable[Catalog | PathLike]) -> Catalog:
        """Joins catalogs by class name."""
        return _made("Catalog.concat", [catalog_of(it)._handle for it in listed("concat", catalogs)])

    def split(self, name: str) -> Catalog:
        """The entries of one split, with the same class ids."""
        return _made("Catalog.split", self._handle, name)

    def split_by_episode(self, val_share: float, seed: int = 0) -> tuple[Catalog, Catalog]:
        """The splits `train` and `val`, where `val` has this share of a robot's episodes, or else of the videos."""
        both = Handle[Any]("Catalog.split_by_episode", self._handle, plain(val_share), plain(seed)).made()
        return catalog_at(Handle(operator.getitem, both, 0)), catalog_at(Handle(operator.getitem, both, 1))

    def filter(self, keep: Callable[[Entry], object]) -> Catalog:
        return _made("Catalog.filter", self._handle, bytes(bool(keep(entry)) for entry in self))

    def with_classes(self, names: Iterable[str]) -> Catalog:
        """With these class names, in the order of their ids."""
        return _made("Catalog.with_classes", self._handle, listed("with_classes", names))

    @property
    def classes(self) -> list[str]:
        return self._handle.get().classes()

    @property
    def splits(self) -> list[str]:
        return self._handle.get().splits()

    @property
    def field_names(self) -> list[str]:
        return self._handle.get().field_names()

    @property
    def video_names(self) -> list[str]:
        return self._handle.get().video_names()

    @property
    def origin_count(self) -> int:
        """How many catalogs were joined into it."""
        return self._handle.get().origin_count()

    def missing(self) -> list[int]:
        """Looks for each entry's files, and gives the indices of those that lack one."""
        return self._handle.get().missing()

    def __len__(self) -> int:
        return len(self._handle.get())

    def __getitem__(self, index: int) -> Entry:
        return entry_at(Handle("Catalog.get", self._handle, range(len(self))[operator.index(index)]))

    def __iter__(self) -> Iterator[Entry]:
        return (entry_at(Handle("Catalog.get", self._handle, index)) for index in range(len(self)))

    def __repr__(self) -> str:
        splits = f", splits {self.splits}" if self.splits else ""
        return f"Catalog({len(self)} entries, {len(self.classes)} classes{splits})"


def catalog_at(handle: Handle[_native.Catalog]) -> Catalog:
    catalog = Catalog.__new__(Catalog)
    catalog._handle = handle
    return catalog


def catalog_of(videos: Catalog | PathLike) -> Catalog:
    return videos if isinstance(videos, Catalog) else Catalog.open(videos)


def _opened(constructor: str, location: PathLike, *arguments: object) -> Catalog:
    path = os.fspath(location)
    if arguments:
        handle = Handle[_native.Catalog](f"Catalog.{constructor}", path, *arguments)
    else:
        handle = Handle("Catalog.open", constructor, path)
    return catalog_at(Handle(_unchanged, handle, path, len(handle.get()), handle.get().classes()).made())


def _unchanged(catalog: _native.Catalog, path: str, length: int, classes: list[str]) -> _native.Catalog:
    """A copy's ids must mean what the original's do, though its files or its working directory may be others."""
    if len(catalog) != length:
        change = f"had {length} entries when it was opened, and a copy finds {len(catalog)}"
    elif catalog.classes() != classes:
        change = "had other classes when it was opened than a copy finds"
    else:
        return catalog
    name = Source(path).name
    message = f"the dataset {change}: open it again, by an absolute path if the working directory changes"
    raise of_kind("changed", (f"{name}: {message}", message, name, None, None))


def _made(recipe: str, *arguments: object) -> Catalog:
    return catalog_at(Handle[_native.Catalog](recipe, *arguments).made())
