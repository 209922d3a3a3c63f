"""Writes a small dataset with depth in each of lerobot's forms, and the metres that lerobot's own reader returns.

    benches/peers/lerobot-python 0.7.1 tests/lerobot/make_depth.py

Its robot has other cameras and longer vectors than that of make_dataset.py.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy
import torch
from lerobot.configs import DepthEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset

HERE = Path(__file__).resolve().parent
ROOT = HERE / "depth"
WIDTH, HEIGHT = 32, 24
EPISODES = [3, 4]
COLOR = "observation.images.front"
# The dtype of the feature, and that of the frames: floats are metres, and whole numbers millimetres.
DEPTH = {
    "observation.depth.codes": ("video", "float32"),
    "observation.depth.millimetres": ("image", "uint16"),
    "observation.depth.metres": ("image", "float32"),
}


def write() -> None:
    names = ["height", "width", "channels"]
    features: dict[str, Any] = {
        COLOR: {"dtype": "video", "shape": (72, 96, 3), "names": names},
        "observation.state": {"dtype": "float32", "shape": (5,), "names": None},
        "action": {"dtype": "float32", "shape": (4,), "names": None},
    }
    for key, (dtype, _) in DEPTH.items():
        features[key] = {"dtype": dtype, "shape": (HEIGHT, WIDTH, 1), "names": names, "info": {"is_depth_map": True}}
    encoder = DepthEncoderConfig(depth_min=0.1, depth_max=6.0, shift=2.0)
    dataset = LeRobotDataset.create("test/depth", fps=10, features=features, root=ROOT, depth_encoder=encoder)
    random = numpy.random.default_rng(2)
    for length in EPISODES:
        for step in range(length):
            frame = {
                COLOR: numpy.full((72, 96, 3), 40 * step, dtype="uint8"),
                "observation.state": random.normal(size=5).astype("float32"),
                "action": random.normal(size=4).astype("float32"),
                "task": "Reach.",
            }
            for key, (_, dtype) in DEPTH.items():
                metres = random.uniform(0, 7, size=(HEIGHT // 2, WIDTH // 2, 1)).repeat(2, axis=0).repeat(2, axis=1)
                frame[key] = (metres * 1000 if dtype == "uint16" else metres).astype(dtype)
            dataset.add_frame(frame)
        dataset.save_episode()
    dataset.finalize()
    shutil.rmtree(ROOT / "images", ignore_errors=True)


def record() -> None:
    reader = LeRobotDataset("test/depth", root=ROOT, depth_output_unit="m", video_backend="pyav")
    metres = {key: torch.stack([reader[row][key] for row in range(len(reader))]).numpy() for key in DEPTH}
    numpy.savez_compressed(HERE / "depth-metres.npz", **metres)


if __name__ == "__main__":
    shutil.rmtree(ROOT, ignore_errors=True)
    write()
    record()
