"""Writes what timm, Pillow and torchvision make of a small clip, for the tests of augmentation.

    benches/peers/python tests/augment/make_references.py

Each file holds clips of 2 frames of 29x19, one after another, as bytes in the order time, channel, row, column.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image, ImageFilter
from timm.data import auto_augment
from torchvision.transforms.v2 import functional

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 29, 19
CONFIGURATIONS = ["rand-m7-n1-p1-inc1", "rand-m3-n1-p1", "rand-m15-mmax15-n1-p1"]
SIGMAS = [0.1, 0.7, 1.5, 2.0, 12.0]
HUES = [-0.5, -0.15, 0.04, 0.3]

Change = Callable[[Image.Image], Image.Image]


def make_clip() -> list[Image.Image]:
    """Gradients, noise and hard edges. The second frame is dull, with other histograms and a flat channel."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    noise = np.random.default_rng(0).integers(-40, 40, (2, HEIGHT, WIDTH, 3))
    vivid = np.stack([x * 9, y * 13, (x + y) % 7 * 40], axis=-1) + noise[0]
    vivid[4:9, 5:12], vivid[9:14, 5:12] = 255, 0
    dull = np.stack([60 + x * y // 8, 190 - x * 2, x], axis=-1) + noise[1] // 4
    dull[..., 2] = 77
    return [Image.fromarray(frame.clip(0, 255).astype(np.uint8)) for frame in (vivid, dull)]


def as_bytes(clip: Iterable[Image.Image]) -> bytes:
    return b"".join(np.asarray(frame).transpose(2, 0, 1).tobytes() for frame in clip)


def write(name: str, changes: Iterable[Change]) -> None:
    """Equal results are written once."""
    results = dict.fromkeys(as_bytes(map(change, make_clip())) for change in changes)
    (HERE / f"{name}.rgb").write_bytes(b"".join(results))


def with_sign(sign: int, operation: Change, frame: Image.Image) -> Image.Image:
    with mock.patch.object(auto_augment, "_randomly_negate", lambda value: sign * value):
        return operation(frame)


def rand_augment_operations(configuration: str) -> Iterator[Change]:
    settings = {"interpolation": Image.Resampling.BICUBIC, "img_mean": (128, 128, 128)}
    for operation in auto_augment.rand_augment_transform(configuration, settings).ops:
        yield from (partial(with_sign, sign, operation) for sign in (1, -1))


def blur(sigma: float, frame: Image.Image) -> Image.Image:
    return frame.filter(ImageFilter.GaussianBlur(sigma))


def turn_hue(turns: float, frame: Image.Image) -> Image.Image:
    """On a tensor, since Pillow's own HSV has only 256 hues."""
    turned = functional.adjust_hue(torch.from_numpy(np.array(frame)).permute(2, 0, 1), turns)
    return Image.fromarray(turned.permute(1, 2, 0).numpy())


def main() -> None:
    write("input", [lambda frame: frame])
    write("grayscale", [lambda frame: frame.convert("L").convert("RGB")])
    write("blur", (partial(blur, sigma) for sigma in SIGMAS))
    write("hue", (partial(turn_hue, turns) for turns in HUES))
    for configuration in CONFIGURATIONS:
        write(configuration, rand_augment_operations(configuration))


if __name__ == "__main__":
    main()
