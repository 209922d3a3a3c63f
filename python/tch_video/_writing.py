"""Tensors as MP4, WebM or GIF, by the path's extension."""

from __future__ import annotations

from . import _native
from ._arguments import PathLike, given, suggesting
from ._arrays import Tensor, to_engine
from ._choices import Layout
from ._errors import InvalidArgumentError
from ._transform import Normalization


@suggesting
def write_video(
    path: PathLike,
    video: Tensor,
    fps: float,
    *,
    audio: Tensor | None = None,
    sample_rate: int | None = None,
    layout: Layout | str | None = None,
    denormalize: Normalization | None = None,
    crf: float | None = None,
    pixel_aspect: float | None = None,
) -> None:
    """Writes `[3, T, H, W]` with levels from 0 to 255, and audio of `[S]` or `[C, S]`. The file appears only whole."""
    if (audio is None) != (sample_rate is None):
        raise InvalidArgumentError("audio and sample_rate go together")
    options = given(layout=layout, denormalize=denormalize, crf=crf, pixel_aspect=pixel_aspect)
    samples = None if audio is None else to_engine(audio)
    if samples is not None:
        options |= given(audio=(sample_rate, samples.shape[0] if len(samples.shape) > 1 else 1))
    _native.write_video(path, to_engine(video), samples, fps, options)


class VideoWriter:
    """Writes a video piece by piece. The file appears with `finish`, or at the end of a `with` block that succeeds.

    `audio` is the sample rate and the number of channels.
    """

    @suggesting
    def __init__(
        self,
        path: PathLike,
        fps: float,
        *,
        audio: tuple[int, int] | None = None,
        layout: Layout | str | None = None,
        denormalize: Normalization | None = None,
        crf: float | None = None,
        pixel_aspect: float | None = None,
    ) -> None:
        options = given(audio=audio, layout=layout, denormalize=denormalize, crf=crf, pixel_aspect=pixel_aspect)
        self._native = _native.Writer.create(path, fps, options)
        self._path = path
        self._is_finished = False

    def write(self, frames: Tensor) -> None:
        """A clip, or one frame."""
        self._native.write(to_engine(frames), None)

    def write_for(self, frames: Tensor, seconds: float) -> None:
        """Shows each of the frames for this long."""
        self._native.write(to_engine(frames), seconds)

    def write_audio(self, samples: Tensor) -> None:
        self._native.write_audio(to_engine(samples))

    def finish(self) -> None:
        self._is_finished = True
        self._native.finish()

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is not None:
            self._native.close()
        elif not self._is_finished:
            self.finish()

    def __repr__(self) -> str:
        return f"VideoWriter({str(self._path)!r})"
