"""Writes the sizes that Qwen2.5-VL's own preprocessing gives, for the test of its pixel budget.

    pip install torch torchvision qwen-vl-utils==0.0.14 && python tests/augment/make_qwen_sizes.py

Each line has a video's width, height and number of frames, `max_pixels`, and the resulting width and height.
"""

import random
from pathlib import Path
from unittest import mock

import torch
from qwen_vl_utils import vision_process

UNLIMITED = 602_112


def resized(width: int, height: int, frames: int, max_pixels: int) -> tuple[int, int]:
    """The video is a tensor without memory."""
    video = torch.empty(frames, 3, height, width, device="meta")
    with (
        mock.patch.object(vision_process, "get_video_reader_backend", lambda: "empty"),
        mock.patch.dict(vision_process.VIDEO_READER_BACKENDS, empty=lambda _: (video, {}, 2.0)),
    ):
        request = {"video": "", "max_pixels": max_pixels} if max_pixels < UNLIMITED else {"video": ""}
        *_, new_height, new_width = vision_process.fetch_video(request).shape
    return new_width, new_height


def main() -> None:
    draws = random.Random(0)
    usual = [(176, 144), (320, 240), (340, 256), (640, 360), (854, 480), (1280, 720), (1080, 1920), (3840, 2160)]
    on_a_boundary = [(322, 350), (378, 406), (448, 224), (896, 672), (1792, 1344), (224, 112), (1000, 1000), (2000, 10)]
    odd = [(draws.randint(16, 2000), draws.randint(16, 2000)) for _ in range(14)]
    clips = [(4, UNLIMITED), (302, UNLIMITED), (768, UNLIMITED), (4000, UNLIMITED), (32, 360 * 420)]
    cases = [(*size, *clip) for size in usual + on_a_boundary + odd for clip in clips]
    lines = (" ".join(map(str, case + resized(*case))) + "\n" for case in cases)
    Path(__file__).with_name("qwen_sizes.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
