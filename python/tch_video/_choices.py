"""Settings that are one of a few words. The word itself is taken too, such as `"evaluation"` for `Mode.Evaluation`."""

from __future__ import annotations

from enum import Enum
from typing import ClassVar

from ._arguments import Spelled, spelled_as


class Mode(str, Enum):
    """Training shuffles, takes random clips and replaces those that fail. Evaluation gives every clip once."""

    Training = "training"
    Evaluation = "evaluation"


class Preset(str, Enum):
    """A published recipe for Kinetics."""

    VideoMae = "videomae"
    SlowFast = "slowfast"
    X3d = "x3d"
    Tsn = "tsn"


class Filter(str, Enum):
    """How pixels are resampled."""

    Bilinear = "bilinear"
    BilinearNoAntialias = "bilinear_no_antialias"
    Bicubic = "bicubic"
    Area = "area"
    Nearest = "nearest"


class Layout(str, Enum):
    """The order of a clip's dimensions: channel, time, height and width."""

    Cthw = "cthw"
    Tchw = "tchw"
    Thwc = "thwc"


class Color(str, Enum):
    """The channels that are delivered."""

    Rgb = "rgb"
    Gray = "gray"
    RgbAndGray = "rgb_and_gray"


class ShortVideo(str, Enum):
    """What to do when a video has too few frames for a clip."""

    RepeatLast = "repeat_last"
    Loop = "loop"
    Reject = "reject"


class Downmix(str, Enum):
    """How the audio's channels become one."""

    Mean = "mean"
    Ffmpeg = "ffmpeg"


class Scaling(str, Enum):
    """How `normalize_fields` scales a field. These are lerobot's modes."""

    #: To a mean of 0 and a deviation of 1.
    MeanStd = "mean_std"
    #: The least value becomes -1, and the greatest 1.
    MinMax = "min_max"
    #: The 1st percentile becomes -1, and the 99th 1.
    Quantiles = "quantiles"
    #: The 10th percentile becomes -1, and the 90th 1.
    Quantile10 = "quantile10"


class Tolerance(Spelled):
    """How many faults are allowed. A count such as `3`, or text such as `"5%"` and `"strict"`, is taken too."""

    Strict: ClassVar[Tolerance]
    Unlimited: ClassVar[Tolerance]

    @staticmethod
    def Count(faults: int) -> Tolerance:
        return spelled_as(Tolerance, faults)

    @staticmethod
    def Fraction(share: float) -> Tolerance:
        return spelled_as(Tolerance, {"fraction": share})


Tolerance.Strict = spelled_as(Tolerance, "strict")
Tolerance.Unlimited = spelled_as(Tolerance, "unlimited")
ToleranceLike = Tolerance | int | str
