"""What is done to the pixels of a clip."""

from __future__ import annotations

from collections.abc import Sequence

from . import _native
from ._arguments import Spelled, arguments_text, given, plain, spelled_as, suggesting
from ._choices import Color, Filter, Layout

#: One number for a square, or `(width, height)`.
Size = int | tuple[int, int]
#: The least and the most, both included.
Bounds = tuple[float, float]

_DTYPES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "uint8": "u8"}


def width_and_height(size: Size) -> list[int]:
    sides = plain(size)
    return sides if isinstance(sides, list) else [sides, sides]


class Normalization(Spelled):
    """Maps each channel to `(value / 255 - mean) / std`."""

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        self._spelling = given(mean=mean, std=std)

    @property
    def mean(self) -> list[float]:
        return list(self._spelling["mean"])

    @property
    def std(self) -> list[float]:
        return list(self._spelling["std"])


class PixelBudget(Spelled):
    """Bounds on the pixels of a frame, and of a whole clip, for sides that are multiples of a patch."""

    @suggesting
    def __init__(self, multiple: int, pixels: tuple[int, int], *, per_clip: int | None = None) -> None:
        self._spelling = given(multiple=multiple, pixels=pixels, per_clip=per_clip)

    def at_most(self, pixels: int) -> PixelBudget:
        """With this bound on a frame's pixels."""
        return spelled_as(
            PixelBudget, self._spelling | {"pixels": [min(it, pixels) for it in self._spelling["pixels"]]}
        )

    def size(self, source_size: Size, frames: int) -> list[int]:
        """The width and height that it gives to a clip."""
        width, height = width_and_height(source_size)
        return _native.budget_size(self._spelling, (width, height), frames)


_CONSTANTS = _native.constants()
KINETICS = spelled_as(Normalization, _CONSTANTS["KINETICS"])
IMAGENET = spelled_as(Normalization, _CONSTANTS["IMAGENET"])
OPENAI_CLIP = spelled_as(Normalization, _CONSTANTS["OPENAI_CLIP"])
UNIT_RANGE = spelled_as(Normalization, _CONSTANTS["UNIT_RANGE"])
QWEN2_5_VL = spelled_as(PixelBudget, _CONSTANTS["QWEN2_5_VL"])


class Transform(Spelled):
    """Resizing, cropping, colour changes, augmentation and the output's type. Each method gives a new transform.

    By itself it leaves frames as they are: RGB, CTHW, float32 from 0 to 255. Crops, resizes and flips apply in the
    order given, and the source is resampled once. Random choices are made once for each clip.
    """

    def __init__(self) -> None:
        self._spelling = []

    def _then(self, name: str, value: object) -> Transform:
        return spelled_as(Transform, [*self._spelling, {name: value}])

    def square_pixels(self) -> Transform:
        """Stretches or squeezes the width of a video with non-square pixels, as a player does."""
        return spelled_as(Transform, [*self._spelling, "square_pixels"])

    def resize(self, size: Size) -> Transform:
        return self._then("resize", size)

    def short_side(self, length: int) -> Transform:
        """Scales so that the shorter side has this length."""
        return self._then("short_side", length)

    def random_short_side(self, lengths: tuple[int, int]) -> Transform:
        return self._then("random_short_side", lengths)

    def letterbox(self, size: Size) -> Transform:
        """Scales to fit inside this size, and pads the rest evenly."""
        return self._then("letterbox", size)

    def cover(self, size: Size) -> Transform:
        """Scales to the smallest size that covers this one, and keeps the middle."""
        return self._then("cover", size)

    def pixel_budget(self, budget: PixelBudget) -> Transform:
        """Scales to the size that a budget such as `QWEN2_5_VL` gives for the video and the clip's length."""
        return self._then("pixel_budget", budget)

    def padding_color(self, rgb: tuple[int, int, int]) -> Transform:
        return self._then("padding_color", rgb)

    def crop(self, x: int, y: int, size: Size) -> Transform:
        return self._then("crop", given(x=x, y=y, size=size))

    def center_crop(self, size: Size) -> Transform:
        return self._then("center_crop", size)

    def random_crop(self, size: Size) -> Transform:
        return self._then("random_crop", size)

    def three_crop(self, size: Size) -> Transform:
        """Makes three samples of each clip: the start, middle and end of the longer side."""
        return self._then("three_crop", size)

    def random_resized_crop(self, size: Size) -> Transform:
        """Scales a random box to this size, with torchvision's defaults."""
        return self._then("random_resized_crop", size)

    def random_resized_crop_with(self, size: Size, area: Bounds, aspect: Bounds) -> Transform:
        return self._then("random_resized_crop_with", given(size=size, area=area, aspect=aspect))

    def random_flip(self, probability: float) -> Transform:
        """Mirrors left to right."""
        return self._then("random_flip", probability)

    def color_jitter(self, brightness: float, contrast: float, saturation: float) -> Transform:
        """Scales each by a random factor from `1 - amount` to `1 + amount`."""
        return self._then("color_jitter", given(brightness=brightness, contrast=contrast, saturation=saturation))

    def rand_augment(self, configuration: str) -> Transform:
        """RandAugment, as timm spells it: `rand-m7-n4-mstd0.5-inc1`."""
        return self._then("rand_augment", configuration)

    def random_color_jitter(
        self, probability: float, brightness: float, contrast: float, saturation: float, hue: float
    ) -> Transform:
        """As torchvision's `ColorJitter` under `RandomApply`."""
        amounts = given(brightness=brightness, contrast=contrast, saturation=saturation, hue=hue)
        return self._then("random_color_jitter", {"probability": probability, **amounts})

    def random_hue(self, amount: float) -> Transform:
        return self._then("random_hue", amount)

    def random_grayscale(self, probability: float) -> Transform:
        return self._then("random_grayscale", probability)

    def random_blur(self, probability: float, sigma: Bounds) -> Transform:
        return self._then("random_blur", given(probability=probability, sigma=sigma))

    def random_erase(self, probability: float) -> Transform:
        """Fills a random box with noise, as timm does."""
        return self._then("random_erase", probability)

    def random_erase_with(self, probability: float, area: Bounds, aspect: Bounds) -> Transform:
        return self._then("random_erase_with", given(probability=probability, area=area, aspect=aspect))

    def normalize(self, normalization: Normalization) -> Transform:
        """With a preset such as `KINETICS`, or with your own figures."""
        return self._then("normalize", normalization)

    def filter(self, filter: Filter | str) -> Transform:
        return self._then("filter", filter)

    def color(self, color: Color | str) -> Transform:
        return self._then("color", color)

    def layout(self, layout: Layout | str) -> Transform:
        return self._then("layout", layout)

    def dtype(self, dtype: object) -> Transform:
        """`float32`, `float16`, `bfloat16` or `uint8`: by name, or as torch, NumPy or JAX has it."""
        name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
        return self._then("dtype", _DTYPES.get(name, name))

    def __repr__(self) -> str:
        steps = ({step: {}} if isinstance(step, str) else step for step in self._spelling)
        calls = (f".{name}({arguments_text(value)})" for step in steps for name, value in step.items())
        return "Transform()" + "".join(calls)
