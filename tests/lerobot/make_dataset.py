"""Writes a small dataset with the installed lerobot, and what lerobot's own reader returns from it.

    benches/peers/lerobot-python 0.3.3 tests/lerobot/make_dataset.py   # v2.1
    benches/peers/lerobot-python 0.7.1 tests/lerobot/make_dataset.py   # v3.0

Each frame shows a number, as those of the corpus do: its row, plus a number for each camera.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy
import torch
from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "corpus"))
from make_corpus import draw_frame  # noqa: E402

FPS = 30
EPISODES = [(7, "Pick up the cup."), (11, "Wipe the\ntable"), (2, "007"), (7, "Pick up the cup."), (5, "拿起杯子")]
# The dtype, the width, the height and the first frame's number.
CAMERAS = {
    "observation.images.top": ("video", 120, 72, 0),
    "observation.images.wrist": ("video", 80, 72, 512),
    "observation.images.side": ("image", 20, 12, 256),
}
FEATURES = {
    "observation.state": {"dtype": "float32", "shape": (3,), "names": ["x", "y", "grip"]},
    "observation.grid": {"dtype": "int64", "shape": (2, 2), "names": None},
    "action": {"dtype": "float32", "shape": (2,), "names": ["x", "y"]},
    "next.reward": {"dtype": "float64", "shape": (1,), "names": None},
    "next.done": {"dtype": "bool", "shape": (1,), "names": None},
}
STEPS = {
    "observation.images.top": [-3, -1, 0, 2],
    "observation.images.side": [-1, 0],
    "observation.state": [-2, 0],
    "observation.grid": [1],
    "action": [0, 1, 2, 3, 12],
    "next.done": [0, 1],
}
ROWS_WITH_PIXELS = [0, 18, 31]


def write(root: Path) -> None:
    features: dict[str, Any] = dict(FEATURES)
    for key, (dtype, width, height, _) in CAMERAS.items():
        features[key] = {"dtype": dtype, "shape": (height, width, 3), "names": ["height", "width", "channels"]}
    dataset = LeRobotDataset.create("test/arm", fps=FPS, features=features, root=root)
    if CODEBASE_VERSION == "v3.0":
        # Several files and chunks, which the two cameras leave at different episodes.
        dataset.meta.update_chunk_settings(chunks_size=2, data_files_size_in_mb=0.012, video_files_size_in_mb=0.018)
    else:
        dataset.meta.info["chunks_size"] = 2
    random = numpy.random.default_rng(1)
    row = 0
    for length, task in EPISODES:
        for step in range(length):
            frame = {
                "observation.state": random.normal(size=3).astype("float32"),
                "observation.grid": numpy.array([[row, -row], [step, 2**53 + 1]]),
                "action": random.normal(size=2).astype("float32"),
                "next.reward": numpy.array([step / 8]),
                "next.done": numpy.array([step == length - 1]),
            }
            for key, (_, width, height, first) in CAMERAS.items():
                pixels = numpy.frombuffer(draw_frame(first + row, width, height), dtype="uint8")
                frame[key] = pixels.reshape(height, width, 3).copy()
            if CODEBASE_VERSION == "v3.0":
                dataset.add_frame({**frame, "task": task})
            else:
                dataset.add_frame(frame, task)
            row += 1
        dataset.save_episode()
    if CODEBASE_VERSION == "v3.0":
        dataset.finalize()
    shutil.rmtree(root / "images", ignore_errors=True)


def number_shown(image: torch.Tensor) -> int:
    _, height, width = image.shape
    bits = [image[1, height // 4, (2 * column + 1) * width // 20] > 0.5 for column in range(10)]
    return sum(int(bit) << (9 - place) for place, bit in enumerate(bits))


def frames_of(item: dict[str, Any], key: str) -> torch.Tensor:
    return item[key].reshape(-1, *item[key].shape[-3:])


def describe(item: dict[str, Any]) -> dict[str, Any]:
    """The item as JSON, with each frame as the number that it shows."""
    values = {key: value.tolist() if torch.is_tensor(value) else value for key, value in item.items() if key not in CAMERAS}
    return values | {key: [number_shown(frame) for frame in frames_of(item, key)] for key in CAMERAS}


def record(root: Path) -> None:
    deltas = {key: [step / FPS for step in steps] for key, steps in STEPS.items()}
    readers = {
        "rows": LeRobotDataset("test/arm", root=root),
        "windows": LeRobotDataset("test/arm", root=root, delta_timestamps=deltas),
    }
    for name, reader in readers.items():
        lines = [json.dumps(describe(reader[row]), ensure_ascii=False) + "\n" for row in range(len(reader))]
        (HERE / f"{CODEBASE_VERSION}-{name}.jsonl").write_text("".join(lines))
    pixels = {}
    for key in CAMERAS:
        frames = torch.stack([readers["rows"][row][key] for row in ROWS_WITH_PIXELS], dim=1)
        pixels[key] = (frames * 255).round().byte().contiguous().numpy()
    numpy.savez_compressed(HERE / f"{CODEBASE_VERSION}-frames.npz", **pixels)


if __name__ == "__main__":
    shutil.rmtree(HERE / CODEBASE_VERSION, ignore_errors=True)
    write(HERE / CODEBASE_VERSION)
    record(HERE / CODEBASE_VERSION)
