"""Batches of clips, loaded ahead on worker threads."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native
from ._arguments import PathLike, check_keywords, plain, spelled_as
from ._arrays import Framework, Tensor, checked_device, checked_framework, importer
from ._batch import Batch, ClipInfo, batch_of, clip_info
from ._catalog import Catalog, catalog_at, catalog_of
from ._choices import Mode
from ._config import LoaderSettings, config_of
from ._epoch import Epoch, EpochReport, ResumeState, closed_at_exit
from ._errors import InvalidArgumentError
from ._handle import Handle
from ._hooks import Callbacks, Hook, TokenCounter
from ._loop import Loop
from ._request import ClipRequest
from ._sampling import Frames
from ._settings import Bucket, Rank, View
from ._sharing import Sharing, register_as_iterable
from ._transform import Transform

if TYPE_CHECKING:
    from typing_extensions import Unpack

_ENDLESS = 2**64 - 1
_KEYWORDS = [*LoaderSettings.__annotations__, "rank", "hook", "count_tokens", "framework", "device"]


class _Share(NamedTuple):
    """The dataset as it is built for one rank."""

    rank: Rank
    builder: Handle[_native.Builder]
    dataset: Handle[_native.Dataset]
    facts: Mapping[str, Any]
    loop: Loop


class ClipDataset:
    """Batches of clips, loaded ahead on worker threads. A batch depends on the seed, the epoch and its position alone.

    `videos` is a `Catalog`, anything that `Catalog.open` takes, or a list of `ClipRequest`s. `hook` is a function that
    the workers run on each `Sample`, or a list of those. Each `for batch in dataset` goes through the next epoch.
    `count_tokens` gives what a sample costs of the `token_budget`, from a list with the `ClipInfo` of each view.

    With `rank="distributed"` it has this process's rank in `torch.distributed`, also if that group starts later.
    """

    def __init__(
        self,
        videos: Catalog | PathLike | Iterable[ClipRequest],
        *,
        rank: Rank | Literal["distributed"] | None = None,
        hook: Hook | Iterable[Hook] | None = None,
        count_tokens: TokenCounter | None = None,
        framework: Framework = "torch",
        device: Any = None,
        **settings: Unpack[LoaderSettings],
    ) -> None:
        check_keywords("ClipDataset", settings, _KEYWORDS)
        self._config = config_of(settings)
        if device is not None and framework != "torch":
            raise InvalidArgumentError(
                f"device= moves batches with torch's own calls, so it does not go with {framework}"
            )
        self._framework = checked_framework(framework)
        self._device = None if device is None else checked_device(device)
        self._sharing = Sharing(rank)
        hooks = [] if hook is None else [hook] if callable(hook) else list(hook)
        self._callbacks = Callbacks(hooks, getattr(settings.get("sampler"), "_starts", None), count_tokens, framework)
        self._videos = _handles_of(videos)
        self._last_share = self._build(0)
        register_as_iterable(ClipDataset)

    @staticmethod
    def from_requests(requests: Iterable[ClipRequest], **settings: Any) -> ClipDataset:
        return ClipDataset(list(requests), **settings)

    def epoch(self, number: int) -> Epoch:
        """Starts loading an epoch, and no other. Its number, with the seed, decides every random choice."""
        return self._epoch(plain(number))

    def epochs(self, numbers: range | int) -> Iterator[Epoch]:
        """These epochs in turn. Workers go straight on from one to the next."""
        numbers = numbers if isinstance(numbers, range) else range(numbers)
        if numbers.step != 1:
            raise InvalidArgumentError(f"epochs follow each other, so their range has no step, but this is {numbers}")
        return self._epochs(numbers.start, max(numbers.stop, 0))

    def resume(self, state: ResumeState) -> Epoch:
        """Goes on with an epoch: the batches are those that were still to come."""
        return self._epoch(_plain_state(state))

    def resume_epochs(self, state: ResumeState, end: int) -> Iterator[Epoch]:
        """The rest of a state's epoch, and then those before epoch `end`."""
        return self._epochs(_plain_state(state), end)

    def __iter__(self) -> Iterator[Batch]:
        """Goes through the next epoch. Nothing happens until its first batch is asked for."""
        self._sharing.check_loop(self, self._is_streaming)
        loop = self._loop
        epoch = loop.begin(lambda start: self._epochs(start, _ENDLESS))
        # Not `yield from epoch`, which would close it when the loop is left, and its state with it.
        yield from (batch for batch in epoch)
        loop.finish(epoch)

    def set_epoch(self, number: int) -> None:
        """Has the next loop go through this epoch. A state that was loaded for that same epoch still holds."""
        number = operator.index(number)
        if number < 0:
            raise InvalidArgumentError(f"an epoch's number is 0 or more, not {number}")
        self._loop.set_epoch(number)

    def state_dict(self) -> ResumeState:
        """The place after the last batch that a loop has taken. Once that loop has ended, the next epoch's start."""
        place = self._loop.place()
        return place if isinstance(place, dict) else self._handle.get().state_before(place)

    def load_state_dict(self, state: ResumeState) -> None:
        """Has the next loop give the rest of the state's epoch. It fails at once if that is of another dataset."""
        state = _plain_state(state)
        self._loop.start_at(state, self._epochs(state, _ENDLESS))

    def report(self) -> EpochReport | None:
        """That of the epoch which the last loop over the dataset went through."""
        return None if self._loop.current is None else self._loop.current.report()

    @property
    def batch_sampler(self) -> SimpleNamespace:
        """Only for Lightning, which tells a loader its epoch by `batch_sampler.sampler.set_epoch`."""
        set_epoch = partial(self._loop.follow_lightning, batch_count=len(self))
        return SimpleNamespace(sampler=SimpleNamespace(set_epoch=set_epoch))

    @property
    def rank(self) -> Rank:
        """The one whose share this process loads."""
        return self._sharing.rank(self)

    def __len__(self) -> int:
        return self.batch_count

    @property
    def batch_count(self) -> int:
        """In epoch 0, on this rank. With streams or a token budget, another epoch may have a few more or fewer."""
        return int(self._facts["batch_count"])

    @property
    def clip_count(self) -> int:
        """In an epoch, on this rank. Each crop and copy of a clip counts."""
        return int(self._facts["clip_count"])

    @property
    def class_count(self) -> int:
        """The outputs that a classifier needs. It fails unless every video has one class."""
        return self._handle.get().class_count()

    @property
    def catalog(self) -> Catalog:
        return catalog_at(Handle("Dataset.catalog", self._handle))

    @property
    def mode(self) -> Mode:
        return Mode(self._facts["mode"])

    @property
    def frames(self) -> Frames:
        return spelled_as(Frames, self._facts["frames"])

    @property
    def transform(self) -> Transform:
        return spelled_as(Transform, self._facts["transform"])

    @property
    def views(self) -> list[View]:
        return [spelled_as(View, view) for view in self._facts["views"]]

    @property
    def buckets(self) -> list[Bucket]:
        return [spelled_as(Bucket, bucket) for bucket in self._facts["buckets"]]

    @property
    def missing(self) -> list[int]:
        """The indices of the entries whose file was missing when the dataset was made."""
        return list(self._facts["missing"])

    def bucket_of(self, video_id: int) -> Bucket | None:
        bucket = self._handle.get().bucket_of(video_id)
        return None if bucket is None else spelled_as(Bucket, bucket)

    def scale_and_offset(self, field: str, video_id: int) -> tuple[Tensor, Tensor]:
        """`value * scale + offset` undoes `normalize_fields` for this entry's robot. Keep them with a policy."""
        scale, offset = map(importer(self._framework), self._handle.get().scale_and_offset(field, video_id))
        return scale, offset

    def dry_run(self, video_id: int) -> list[ClipInfo]:
        """What a sample of this entry could be, with a clip for each view. Nothing is decoded."""
        return [clip_info(clip) for clip in self._handle.get().dry_run(video_id)]

    def to_config(self) -> dict[str, Any]:
        """All that is set, here and in `datasets.toml`, as a `loader` table spells it. `ClipDataset` takes it back."""
        return self._builder.get().to_config()

    def _is_streaming(self) -> bool:
        # A custom sampler has no spelling.
        return self._callbacks.starts is None and self.to_config().get("sampler") == "streaming"

    def _epoch(self, start: int | ResumeState) -> Epoch:
        # First, since it imports the framework, which takes very long once hooks compete for the GIL.
        deliver = self._delivery()
        return Epoch(self._handle.get().epoch(start), deliver, self._callbacks)

    def _epochs(self, start: int | ResumeState, end: int) -> Iterator[Epoch]:
        deliver = self._delivery()
        epochs = closed_at_exit(self._handle.get().epochs(start, end))
        callbacks = self._callbacks
        return (Epoch(epoch, deliver, callbacks) for epoch in iter(epochs.next, None))

    def _delivery(self) -> Callable[[_native.Batch], Batch]:
        in_main_memory = partial(batch_of, importer(self._framework))
        device = self._device
        return in_main_memory if device is None else lambda batch: in_main_memory(batch).to(device)

    @property
    def _builder(self) -> Handle[_native.Builder]:
        return self._share().builder

    @property
    def _handle(self) -> Handle[_native.Dataset]:
        return self._share().dataset

    @property
    def _facts(self) -> Mapping[str, Any]:
        return self._share().facts

    @property
    def _loop(self) -> Loop:
        return self._share().loop.of_this_process()

    def _share(self) -> _Share:
        """It is built anew if the rank has changed, as it does when a process group starts."""
        last = self._last_share
        if last.rank != self.rank:
            self._last_share = self._build(last.loop.start)
        return self._last_share

    def _build(self, start: int | ResumeState) -> _Share:
        rank = self.rank
        builder = Handle(_builder, self._videos, self._config, tuple(rank), self._callbacks)
        dataset = Handle[_native.Dataset]("Builder.build", builder, has_threads=True)
        return _Share(rank, builder, dataset, dataset.get().facts(), Loop(start))

    def __setattr__(self, name: str, value: object) -> None:
        # A subclass may keep attributes of its own under these names.
        if name in _KEYWORDS and type(self) is ClipDataset:
            raise AttributeError(f"a dataset keeps its settings: make another, with {name}=")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group, and goes by the rank that this process has now.
        self._share()
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._last_share = self._last_share._replace(loop=Loop(self._last_share.loop.start))
        register_as_iterable(ClipDataset)

    def __repr__(self) -> str:
        return f"ClipDataset({len(self.catalog)} videos, {self.clip_count} clips, {self.batch_count} batches)"


def _plain_state(state: Mapping[str, Any]) -> ResumeState:
    if not isinstance(state, Mapping):
        raise TypeError(f"a state is a dict, as from epoch.state() or json.load, not {type(state).__name__}")
    return dict(plain(state))


def _handles_of(videos: Catalog | PathLike | Iterable[ClipRequest]) -> object:
    if isinstance(videos, Catalog | str | os.PathLike):
        return catalog_of(videos)._handle
    requests = list(videos)
    if not all(isinstance(request, ClipRequest) for request in requests):
        raise TypeError("a list must be of ClipRequests: for entries or paths, use Catalog.from_entries")
    return [request._handle() for request in requests]


def _builder(videos: Any, config: dict[str, Any], rank: tuple[int, int], callbacks: Callbacks) -> _native.Builder:
    sampler = None
    if callbacks.starts is not None:
        config = dict(config)
        sampler = (callbacks.for_sampler(), config.pop("sampler")["custom"]["clips_per_video"])
    return _native.Builder.of(videos, config, rank, callbacks.for_hooks(), sampler, callbacks.for_counter())
