"""Fast, exact video loading for PyTorch, NumPy and JAX.

`EncodedVideo` reads one video. `ClipDataset` loads batches ahead on worker threads, from a `Catalog` of videos: a
`Sampler` says where clips start, `Frames` which frames they have, and a `Transform` what is done to their pixels.

The names are those of the Rust crate, and its builder methods are keyword arguments.
"""

from . import _native
from ._accuracy import Accuracy
from ._batch import Batch, ClipInfo, Mask
from ._catalog import Catalog
from ._choices import Color, Downmix, Filter, Layout, Mode, Preset, Scaling, ShortVideo, Tolerance
from ._dataset import ClipDataset
from ._entry import Entry, LabeledBox, LabeledSegment, NamedVideo
from ._epoch import Epoch, EpochReport, Fault, ResumeState
from ._errors import (
    Error,
    HookError,
    InvalidArgumentError,
    InvalidDataError,
    NotFoundError,
    StorageError,
    TimedOutError,
    TooManyFaultsError,
)
from ._hooks import Generator, Sample
from ._native import Array, Geometry
from ._prepare import Preparation, PreparationReport, PreparedVideo
from ._preview import Preview
from ._request import ClipRequest
from ._sampling import AnchorWindows, Frames, Sampler, SamplerInput
from ._settings import Bucket, ClipCache, Limits, LogMel, Masking, MixUp, Rank, View
from ._source import ImageSeries, Source
from ._stats import Stats
from ._transform import IMAGENET, KINETICS, OPENAI_CLIP, QWEN2_5_VL, UNIT_RANGE, Normalization, PixelBudget, Transform
from ._video import AnchorClip, Clip, EncodedVideo, Frame
from ._writing import VideoWriter, write_video

__version__ = _native.VERSION

__all__ = [
    "Accuracy",
    "AnchorClip",
    "AnchorWindows",
    "Array",
    "Batch",
    "Bucket",
    "Catalog",
    "Clip",
    "ClipCache",
    "ClipDataset",
    "ClipInfo",
    "ClipRequest",
    "Color",
    "Downmix",
    "EncodedVideo",
    "Entry",
    "Epoch",
    "EpochReport",
    "Error",
    "Fault",
    "Filter",
    "Frame",
    "Frames",
    "Generator",
    "Geometry",
    "HookError",
    "IMAGENET",
    "ImageSeries",
    "InvalidArgumentError",
    "InvalidDataError",
    "KINETICS",
    "LabeledBox",
    "LabeledSegment",
    "Layout",
    "Limits",
    "LogMel",
    "Mask",
    "Masking",
    "MixUp",
    "Mode",
    "NamedVideo",
    "Normalization",
    "NotFoundError",
    "OPENAI_CLIP",
    "PixelBudget",
    "Preparation",
    "PreparationReport",
    "PreparedVideo",
    "Preset",
    "Preview",
    "QWEN2_5_VL",
    "Rank",
    "ResumeState",
    "Sample",
    "Sampler",
    "SamplerInput",
    "Scaling",
    "ShortVideo",
    "Source",
    "Stats",
    "StorageError",
    "TimedOutError",
    "Tolerance",
    "TooManyFaultsError",
    "Transform",
    "UNIT_RANGE",
    "VideoWriter",
    "View",
    "write_video",
]
