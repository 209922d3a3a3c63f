"""decord's interface, on `EncodedVideo`: `import tch_video.decord as decord`.

With `sys.modules["decord"] = decord`, libraries that import decord themselves use it too. It needs NumPy.
"""

from . import _alias, _ffi, audio_reader, av_reader, base, bridge, logging, ndarray, video_reader
from . import ndarray as nd
from .audio_reader import AudioReader
from .av_reader import AVReader
from .base import DECORDError, DECORDLimitReachedError
from .ndarray import cpu, gpu
from .video_reader import VideoReader

#: The release of decord whose interface this is. Libraries compare it with the oldest that they support.
__version__ = "0.6.0"

__all__ = [
    "AVReader",
    "AudioReader",
    "DECORDError",
    "DECORDLimitReachedError",
    "VideoReader",
    "_ffi",
    "audio_reader",
    "av_reader",
    "base",
    "bridge",
    "cpu",
    "gpu",
    "logging",
    "nd",
    "ndarray",
    "video_reader",
]

_alias.install()
