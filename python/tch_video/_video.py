"""One video, read on demand."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from . import _native
from ._arguments import PathLike, frame_numbers, given, plain, suggesting
from ._arrays import Framework, Tensor, checked_framework, describe, importer
from ._choices import Downmix, ToleranceLike
from ._errors import InvalidArgumentError
from ._handle import Handle
from ._sampling import AnchorWindows, Frames
from ._settings import Limits
from ._source import Source, SourceLike
from ._stats import Stats
from ._transform import Transform


@dataclass
class Clip:
    """Frames of one video, with their audio if it was asked for."""

    #: `[3, T, H, W]`, float32 from 0 to 255, unless the transform says otherwise.
    video: Tensor
    gray: Tensor | None
    #: `[S]` or `[C, S]`. Only `get_clip` gives audio, if the file has any.
    audio: Tensor | None
    #: Whether some of the audio could not be decoded, and is silent.
    audio_damaged: bool
    indices: list[int]
    times: list[float]
    #: Which frames are replaced, concealed, or predicted from such a frame.
    damaged: list[bool]
    geometry: _native.Geometry

    def __repr__(self) -> str:
        audio = "" if self.audio is None else f", audio={describe(self.audio)}"
        damaged = f", {sum(self.damaged)} damaged" if any(self.damaged) else ""
        return f"Clip(video={describe(self.video)}{audio}{damaged})"


@dataclass
class Frame:
    #: As a clip's `video`, without the time dimension.
    image: Tensor
    gray: Tensor | None
    index: int
    time: float
    damaged: bool

    def __repr__(self) -> str:
        return f"Frame(image={describe(self.image)}, index={self.index}, time={self.time}, damaged={self.damaged})"


@dataclass
class AnchorClip:
    anchors: Clip
    #: Every window in grey: `[anchors, window, H, W]`.
    windows: Tensor
    window_indices: list[list[int]]
    window_damaged: list[list[bool]]

    def __repr__(self) -> str:
        return f"AnchorClip(anchors={self.anchors}, windows={describe(self.windows)})"


class EncodedVideo:
    """A video that is decoded on demand. However a frame is reached, its pixels are the same.

    By default clips are full-size float32 RGB, with mono audio at 44,100 Hz. `threads` is one for each core, so set
    it to 1 in a `DataLoader`'s workers. Its length is its number of frames.
    """

    @suggesting
    def __init__(
        self,
        source: SourceLike,
        *,
        audio: bool | None = None,
        sample_rate: int | None = None,
        native_sample_rate: bool = False,
        mono: bool | None = None,
        downmix: Downmix | str | None = None,
        width: int | None = None,
        height: int | None = None,
        transform: Transform | None = None,
        seed: int | None = None,
        tone_map: bool | None = None,
        threads: int | None = None,
        video_stream: int | None = None,
        audio_stream: int | None = None,
        tolerance: ToleranceLike | None = None,
        limits: Limits | None = None,
        index_cache: PathLike | None = None,
        framework: Framework = "torch",
    ) -> None:
        self._framework = checked_framework(framework)
        self._options = given(
            audio=audio,
            sample_rate=sample_rate,
            native_sample_rate=native_sample_rate,
            mono=mono,
            downmix=downmix,
            width=width,
            height=height,
            transform=transform,
            seed=seed,
            tone_map=tone_map,
            threads=threads,
            video_stream=video_stream,
            audio_stream=audio_stream,
            tolerance=tolerance,
            limits=limits,
            index_cache=index_cache,
        )
        self._handle = Handle[_native.Video]("Video.open", Source(source)._handle, self._options, has_threads=True)
        self._facts = self._handle.get().facts()

    @property
    def name(self) -> str:
        return self._facts["name"]

    @property
    def duration(self) -> float:
        """The end of the last frame, in seconds."""
        return self._facts["duration"]

    @property
    def frame_count(self) -> int:
        return self._facts["frame_count"]

    @property
    def absent_frames(self) -> int:
        """How many frames the index alone shows to be lost. They are delivered as damaged."""
        return self._facts["absent_frames"]

    @property
    def fps(self) -> float:
        """Frames over duration."""
        return self._facts["fps"]

    @property
    def width(self) -> int:
        """Upright, and before any resizing."""
        return self._facts["width"]

    @property
    def height(self) -> int:
        return self._facts["height"]

    @property
    def pixel_aspect(self) -> float:
        return self._facts["pixel_aspect"]

    @property
    def codec(self) -> str:
        return self._facts["codec"]

    @property
    def has_audio(self) -> bool:
        return self._facts["has_audio"]

    @property
    def sample_rate(self) -> int | None:
        """The rate at which audio is delivered."""
        return self._handle.get().sample_rate()

    @property
    def frame_times(self) -> list[float]:
        return self._handle.get().frame_times()

    @property
    def keyframes(self) -> list[int]:
        return self._handle.get().keyframes()

    @property
    def hdr(self) -> str | None:
        """`HLG` or `PQ`, if the video has a high dynamic range. This decodes the first frame."""
        return self._handle.get().hdr()

    @property
    def is_interlaced(self) -> bool:
        """This decodes the first frame."""
        return self._handle.get().is_interlaced()

    def stats(self) -> Stats:
        """The work done since opening."""
        return Stats(**self._handle.get().stats())

    def reseed(self, seed: int) -> None:
        """Makes the transform's random choices anew."""
        self._handle.get().reseed(seed)
        # For the next process that opens it.
        self._options["seed"] = plain(seed)

    def get_clip(self, start_sec: float, end_sec: float) -> Clip:
        """The frames whose time is in `[start_sec, end_sec)`, and the audio of that stretch."""
        return self._clip(self._handle.get().get_clip(start_sec, end_sec))

    def get_audio(self, start_sec: float, end_sec: float) -> Tensor | None:
        """To learn whether it is damaged, use `get_audio_clip`."""
        return importer(self._framework)(self._handle.get().get_audio(start_sec, end_sec))

    def get_audio_clip(self, start_sec: float, end_sec: float) -> Clip:
        """A clip with the audio of this stretch, its `audio_damaged`, and no frames."""
        return self._clip(self._handle.get().get_audio_clip(start_sec, end_sec))

    def get_frames(self, indices: Iterable[int]) -> Clip:
        """In any order and with any repeats. Each is decoded once."""
        return self._clip(self._handle.get().get_frames(frame_numbers(indices)))

    def get_frames_shown_at(self, seconds: Iterable[float]) -> Clip:
        return self._clip(self._handle.get().get_frames_shown_at(plain(seconds)))

    def get_frames_nearest(self, seconds: Iterable[float], tolerance_sec: float) -> Clip:
        return self._clip(self._handle.get().get_frames_nearest(plain(seconds), tolerance_sec))

    def indices_between(self, start_sec: float, end_sec: float) -> range:
        """Those of the frames that `get_clip` would give."""
        return range(*self._handle.get().indices_between(start_sec, end_sec))

    def sample_indices(self, frames: Frames, start_sec: float, end_sec: float) -> list[int]:
        """The indices that a rule picks from this stretch, for `get_frames`."""
        return self._handle.get().sample_indices(plain(frames), start_sec, end_sec)

    def anchor_windows(self, windows: AnchorWindows) -> AnchorClip:
        found = self._handle.get().anchor_windows(plain(windows))
        found["anchors"] = self._clip(found["anchors"])
        found["windows"] = importer(self._framework)(found["windows"])
        return AnchorClip(**found)

    def iter_frames(self, start: int = 0, stop: int | None = None, step: int = 1) -> Iterator[Frame]:
        """One frame at a time, at constant memory. The range is clamped to the video."""
        if min(start, stop or 0, step) < 0:
            raise InvalidArgumentError("iter_frames takes no negative start, stop or step")
        video = self._handle.get()
        cursor = video.cursor(start, stop, step)
        convert = importer(self._framework)
        frames = iter(lambda: video.next_frame(cursor), None)
        return (Frame(**(it | {"image": convert(it["image"]), "gray": convert(it["gray"])})) for it in frames)

    def close(self) -> None:
        """Lets go of the file and the decoder now, and not when the video is collected."""
        self._handle.get().close()

    def _clip(self, clip: dict[str, Any]) -> Clip:
        convert = importer(self._framework)
        return Clip(**(clip | {name: convert(clip[name]) for name in ("video", "gray", "audio")}))

    def __len__(self) -> int:
        return self.frame_count

    def __enter__(self) -> EncodedVideo:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"EncodedVideo({self.name!r}, {self.width}x{self.height}, {len(self)} frames, {self.duration:.3f} s)"
