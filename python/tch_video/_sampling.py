"""Where a video's clips start, and which frames those have."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from . import _native
from ._arguments import Spelled, arguments_text, given, spelled_as
from ._choices import ShortVideo
from ._errors import InvalidArgumentError


class AnchorWindows(Spelled):
    """`anchors` evenly spread windows of `window` frames, `step` frames apart."""

    def __init__(self, anchors: int, window: int, step: int) -> None:
        self._spelling = given(anchors=anchors, window=window, step=step)

    def anchor_indices(self, total: int) -> list[int]:
        """For a video of `total` frames."""
        return _native.anchor_indices(self._spelling, total)

    def window_indices(self, anchor: int, total: int) -> list[int]:
        return _native.window_indices(self._spelling, anchor, total)


class Frames(Spelled):
    """Which frames make up a clip. `strided` and `at_fps` set its length, and the others span the video."""

    def __init__(self) -> None:
        raise TypeError("choose a rule, such as Frames.strided(16, 4)")

    @staticmethod
    def strided(count: int, stride: int) -> Frames:
        return spelled_as(Frames, {"strided": given(count=count, stride=stride)})

    @staticmethod
    def at_fps(count: int, fps: float) -> Frames:
        """The frames on screen at intervals of `1 / fps` seconds, whatever the video's own rate."""
        return spelled_as(Frames, {"at_fps": given(count=count, fps=fps)})

    @staticmethod
    def all() -> Frames:
        """Every frame. A batch is padded to its longest clip."""
        return spelled_as(Frames, {"all": {}})

    @staticmethod
    def uniform(count: int) -> Frames:
        """From the first frame to the last."""
        return spelled_as(Frames, {"uniform": given(count=count)})

    @staticmethod
    def segments(count: int) -> Frames:
        """One frame from each of `count` equal segments, as in TSN."""
        return spelled_as(Frames, {"segments": given(count=count)})

    @staticmethod
    def keyframes(count: int) -> Frames:
        return spelled_as(Frames, {"keyframes": given(count=count)})

    @staticmethod
    def video_llm(fps: float, min: int, max: int) -> Frames:
        """Evenly spread frames at about `fps`, as Qwen-VL takes them."""
        return spelled_as(Frames, {"video_llm": given(fps=fps, min=min, max=max)})

    @staticmethod
    def anchor_windows(windows: AnchorWindows) -> Frames:
        """The anchors in `video`, and their windows, end to end, in `gray`."""
        return spelled_as(Frames, {"anchor_windows": windows})

    @staticmethod
    def at_offsets(seconds: Iterable[float]) -> Frames:
        """The frames nearest to an entry's moment plus each of these."""
        return spelled_as(Frames, {"at_offsets": seconds})

    def _with(self, **modifier: object) -> Frames:
        return spelled_as(Frames, self._spelling | modifier)

    def within(self, seconds: float) -> Frames:
        """Makes a clip this long, in place of the whole video."""
        return self._with(within=seconds)

    def speed_jitter(self, speeds: tuple[float, float]) -> Frames:
        """Plays each clip at a random speed between these two."""
        return self._with(speed_jitter=speeds)

    def random_reverse(self, probability: float) -> Frames:
        return self._with(random_reverse=probability)

    def when_short(self, policy: ShortVideo | str) -> Frames:
        return self._with(when_short=policy)

    def slow_pathway(self, ratio: int) -> Frames:
        """Also delivers SlowFast's slow pathway: one in `ratio` of the frames."""
        return self._with(slow_pathway=ratio)

    def __repr__(self) -> str:
        return "Frames" + "".join(f".{name}({arguments_text(value)})" for name, value in self._spelling.items())


@dataclass(frozen=True)
class SamplerInput:
    """What a custom sampler is told about a video, or about a segment of one."""

    video_id: int
    duration: float
    frame_count: int
    fps: float
    clip_duration: float
    #: Random bits, fixed by the dataset's seed, the epoch and the video's place in it.
    seed: int


class Sampler(Spelled):
    """Where in a video its clips start. How long they are is up to `Frames`."""

    _starts: Callable[[SamplerInput], Iterable[float]] | None = None

    def __init__(self) -> None:
        raise TypeError("choose a rule, such as Sampler.random(1)")

    @staticmethod
    def random(clips: int) -> Sampler:
        """Each at a random place, anew in each epoch."""
        return spelled_as(Sampler, {"random": given(clips=clips)})

    @staticmethod
    def evenly(clips: int) -> Sampler:
        """From the video's very start to its very end."""
        return spelled_as(Sampler, {"evenly": given(clips=clips)})

    @staticmethod
    def center() -> Sampler:
        return spelled_as(Sampler, "center")

    @staticmethod
    def whole_video() -> Sampler:
        return spelled_as(Sampler, "whole_video")

    @staticmethod
    def tiled() -> Sampler:
        """As many clips as fit, one after another. All videos are opened when the dataset is made, to count them."""
        return spelled_as(Sampler, {"tiled": {}})

    @staticmethod
    def streaming() -> Sampler:
        """Each row of a batch follows one video through consecutive clips, from the one that `is_first` to its end."""
        return spelled_as(Sampler, "streaming")

    @staticmethod
    def custom(starts: Callable[[SamplerInput], Iterable[float]], clips_per_video: int | None = None) -> Sampler:
        """`starts` gives each clip's start in seconds. Their number must not depend on the seed."""
        sampler = spelled_as(Sampler, {"custom": {"clips_per_video": clips_per_video}})
        sampler._starts = starts
        return sampler

    def _tiled_with(self, **option: object) -> Sampler:
        if "tiled" not in self._spelling:
            raise InvalidArgumentError("stride and backpad apply to Sampler.tiled only")
        return spelled_as(Sampler, {"tiled": self._spelling["tiled"] | given(**option)})

    def stride(self, seconds: float) -> Sampler:
        """For `tiled`: from one clip's start to the next."""
        return self._tiled_with(stride=seconds)

    def backpad(self, on: bool = True) -> Sampler:
        """For `tiled`: covers the rest of the video with one more clip, moved back to fit."""
        return self._tiled_with(backpad=on)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sampler) and (self._spelling, self._starts) == (other._spelling, other._starts)

    __hash__ = Spelled.__hash__

    def __repr__(self) -> str:
        rule = {self._spelling: {}} if isinstance(self._spelling, str) else self._spelling
        return "Sampler" + "".join(f".{name}({arguments_text(value)})" for name, value in rule.items())
