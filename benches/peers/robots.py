"""Times `LeRobotDataset` in a shuffled `DataLoader`, and makes a dataset to time it on.

    robots.py DATASET [--workers N] [PEER ...]
    robots.py DATASET --make-from FOLDER_OF_VIDEOS

Run it with `lerobot-python 0.7.1`. A sample is one frame of each camera, the row's state, and the next 16 actions,
in batches of 8. `lerobot` delivers floats, as by default, and `lerobot_bytes` has `return_uint8`.
Prints `name<TAB>samples per second`.
"""

import argparse
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from timing import print_rates

BATCH, ACTIONS = 8, 16
CAMERAS = ["observation.images.top", "observation.images.wrist"]
WIDTH, HEIGHT, FPS, EPISODES, LENGTH = 640, 480, 30, 10, 120


def frames_of(videos: list[Path]) -> Iterator[np.ndarray]:
    for path in itertools.cycle(videos):
        with av.open(str(path)) as container:
            for frame in container.decode(video=0):
                yield frame.to_ndarray(width=WIDTH, height=HEIGHT, format="rgb24")


def make(root: Path, footage: Path) -> None:
    """With lerobot's default codec and file sizes. Each camera shows half of the videos."""
    videos = sorted(footage.glob("*.mp4"))
    streams = {key: frames_of(videos[number :: len(CAMERAS)]) for number, key in enumerate(CAMERAS)}
    camera = {"dtype": "video", "shape": (HEIGHT, WIDTH, 3), "names": ["height", "width", "channels"]}
    joints = {"dtype": "float32", "shape": (6,), "names": None}
    features = {key: dict(camera) for key in CAMERAS} | {"observation.state": joints, "action": joints}
    dataset = LeRobotDataset.create(
        "bench/arm", FPS, features, root=root, streaming_encoding=True, encoder_drop_on_full=False
    )
    random = np.random.default_rng(0)
    for _ in range(EPISODES):
        for _ in range(LENGTH):
            state, action = random.normal(size=(2, 6)).astype("float32")
            frames = {key: next(stream) for key, stream in streams.items()}
            dataset.add_frame({**frames, "observation.state": state, "action": action, "task": "Type."})
        dataset.save_episode()
    dataset.finalize()


def time_epoch(root: Path, as_bytes: bool, workers: int) -> tuple[int, float]:
    fps = LeRobotDataset("bench/arm", root=root).fps
    deltas = {"action": [step / fps for step in range(ACTIONS)]}
    dataset = LeRobotDataset("bench/arm", root=root, delta_timestamps=deltas, return_uint8=as_bytes)
    batches = iter(torch.utils.data.DataLoader(dataset, BATCH, shuffle=True, num_workers=workers))
    # Starting the workers, and their imports, stay outside the timing.
    for _ in range(workers):
        next(batches)
    start = time.perf_counter()
    count = sum(len(batch["action"]) for batch in batches)
    return count, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("peers", nargs="*", choices=["lerobot", "lerobot_bytes"])
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--make-from", type=Path)
    args = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    if args.make_from:
        make(args.dataset, args.make_from)
    print_rates(args.peers, lambda name: time_epoch(args.dataset, name == "lerobot_bytes", args.workers))


if __name__ == "__main__":
    main()
