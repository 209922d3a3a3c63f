"""The user's functions that the workers call."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from . import _native
from ._arguments import did_you_mean, frame_numbers, plain
from ._arrays import Framework, Tensor, importer, to_engine
from ._batch import ClipInfo, clip_info
from ._entry import checked_boxes, checked_label
from ._sampling import SamplerInput

#: The parts of a sample's `info` that its batch is made from.
_FOLLOWED = ("label", "boxes", "fields", "indices", "times", "padding", "damaged")


class _SampleInfo(ClipInfo):
    """Refuses a change that the batch would not follow."""

    def __setattr__(self, name: str, value: Any) -> None:
        is_being_made = name in self.__dataclass_fields__ and name not in vars(self)
        if name not in _FOLLOWED and not is_being_made:
            hint = "" if name in vars(self) else did_you_mean(name, _FOLLOWED)
            raise AttributeError(f"a hook can set {', '.join(_FOLLOWED)} in sample.info, and not {name!r}{hint}")
        if name == "label":
            value = checked_label(value)
        elif name == "boxes":
            value = checked_boxes(value) or []
        super().__setattr__(name, value)


class Generator:
    """The random numbers of one sample. They do not depend on workers or timing, and are the same after resuming."""

    def __init__(self, sample: _native.Sample, view: str | None) -> None:
        self._sample = sample
        self._view = view

    def bits(self) -> int:
        """64 random bits, for instance to seed another generator."""
        return self._sample.bits(self._view)

    def up_to(self, most: int) -> int:
        """From 0 to `most`, inclusive."""
        return self._sample.up_to(self._view, most)

    def between(self, low: float, high: float) -> float:
        return self._sample.between(self._view, low, high)

    def chance(self, probability: float) -> bool:
        return self._sample.chance(self._view, probability)


class _Pathway:
    """A tensor of a sample, which is wrapped only when a hook asks for it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, sample: Sample, owner: type) -> Tensor:
        if sample is None:
            return self
        return importer(sample._framework)(sample._native.pathway(sample._view, self._name))

    def __set__(self, sample: Sample, values: Tensor) -> None:
        if values is None and self._name == "video":
            raise TypeError("a sample must keep its video")
        array = None if values is None else to_engine(values, sample._framework)
        sample._native.set_pathway(sample._view, self._name, array)


class Sample:
    """One clip as a hook sees it, until that returns. Its tensors are as in a `Batch`, without the first dimension.

    They lie in the batch's own memory, so a change in place costs no copy. They can also be assigned.
    """

    __slots__ = ("_framework", "_infos", "_native", "_view")

    video = _Pathway()
    slow = _Pathway()
    gray = _Pathway()
    #: `None` if the video has none. It must keep its shape.
    audio = _Pathway()

    def __init__(
        self, native: _native.Sample, framework: Framework, view: str | None, infos: dict[str | None, ClipInfo]
    ) -> None:
        self._native = native
        self._framework = framework
        self._view = view
        self._infos = infos

    @property
    def epoch(self) -> int:
        return self._native.epoch(self._view)

    @property
    def random(self) -> Generator:
        return Generator(self._native, self._view)

    @property
    def info(self) -> ClipInfo:
        """The batch follows changes to its `label`, `boxes`, `fields`, `indices`, `times`, `padding` and `damaged`."""
        if self._view not in self._infos:
            self._infos[self._view] = clip_info(self._native.info(self._view), _SampleInfo)
        return self._infos[self._view]

    def view(self, name: str) -> Sample:
        """One of the sample's views. The sample itself is the first."""
        return Sample(self._native, self._framework, None if self._native.is_first(name) else name, self._infos)

    def tensor(self, name: str) -> Tensor:
        """A collated field, or what this hook or an earlier one has inserted."""
        return importer(self._framework)(self._native.tensor(self._view, name))

    def insert(self, name: str, values: Any) -> None:
        """Adds a tensor, a list or a number for `batch.tensor(name)`. Every sample needs one.

        Only their first dimension may differ. It is padded with zeros, which `batch.tensor_mask(name)` marks.
        """
        self._native.insert(self._view, name, to_engine(values, self._framework))

    def select_frames(self, positions: Iterable[int]) -> None:
        """Keeps the frames at these positions, with their times, marks and labels."""
        self._store_infos()
        self._native.select_frames(self._view, frame_numbers(positions))
        if self._view in self._infos:
            vars(self._infos[self._view]).update(vars(clip_info(self._native.info(self._view))))

    def _store_infos(self) -> None:
        for view, info in self._infos.items():
            self._native.set_info(view, plain({name: getattr(info, name) for name in _FOLLOWED}))

    def __repr__(self) -> str:
        return f"Sample({self.info})"


Hook = Callable[[Sample], object]
TokenCounter = Callable[[list[ClipInfo]], int]


class Callbacks:
    """The engine holds these weakly, so that a hook which refers to its dataset does not keep that alive."""

    count_tokens: TokenCounter | None = None

    def __init__(
        self,
        hooks: list[Hook],
        starts: Callable[[SamplerInput], Iterable[float]] | None,
        count_tokens: TokenCounter | None,
        framework: Framework,
    ) -> None:
        if not all(map(callable, hooks)):
            raise TypeError("hook is a function that takes a Sample, or a list of those")
        if count_tokens is not None and not callable(count_tokens):
            raise TypeError("count_tokens is a function that takes a list with the ClipInfo of each view")
        self.hooks = hooks
        self.count_tokens = count_tokens
        self.starts = starts
        self.framework = framework

    def for_hooks(self) -> list[Callable[[_native.Sample], None]]:
        own = weakref.proxy(self)

        def runner(number: int) -> Callable[[_native.Sample], None]:
            def run(native: _native.Sample) -> None:
                sample = Sample(native, own.framework, None, {})
                result = own.hooks[number](sample)
                if result is not None and result is not sample:
                    raise TypeError("a hook changes its sample, as with sample.insert, and returns nothing")
                sample._store_infos()

            return run

        return [runner(number) for number in range(len(self.hooks))]

    def for_counter(self) -> Callable[[list[_native.ClipInfo]], int] | None:
        own = weakref.proxy(self)

        def count(clips: list[_native.ClipInfo]) -> int:
            tokens = own.count_tokens([clip_info(clip) for clip in clips])
            if not hasattr(tokens, "__index__") or tokens < 0:
                raise TypeError(f"it must return a whole number of 0 or more, not {tokens!r:.100}")
            return operator.index(tokens)

        return None if self.count_tokens is None else count

    def for_sampler(self) -> Callable[[dict[str, Any]], list[float]]:
        own = weakref.proxy(self)
        return lambda video: plain(own.starts(SamplerInput(**video)))
