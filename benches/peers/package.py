"""Times the Python package on the jobs of the Rust benchmarks, and its `get_batch` beside decord's.

    package.py PLAN --job plan|epochs|get_batch [--workers N] [NAME ...]

`plan` is the job of `clips_per_second`, and `epochs` that of `clip_cache`. `get_batch` opens a video and takes a
clip's frames with one thread, for the plan's first 24 lines. Prints `name<TAB>clips per second`.
"""

import argparse
import importlib
import shutil
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import torch
from peers import BATCH, SIZE, Job, read_plan
from tch_video import KINETICS, ClipCache, ClipDataset, ClipRequest, Epoch, Frames, Transform
from timing import print_rates

VIDEOS, EPOCHS, CACHE_SIZE, LONE_CLIPS = 48, 32, "4GB", 24
MODULES = {"tch_video": "tch_video.decord", "decord": "decord"}


def planned_dataset(jobs: list[Job], workers: int) -> ClipDataset:
    def request(job: Job) -> ClipRequest:
        x, y, width, height = job.crop
        return ClipRequest.frames(job.path, job.frames).with_crop(x, y, (width, height))

    transform = Transform().resize(SIZE).normalize(KINETICS)
    return ClipDataset(map(request, jobs), transform=transform, batch_size=BATCH, workers=workers, failure_budget="strict")


def count_clips(epoch: Epoch) -> int:
    clips = 0
    for batch in epoch:
        if batch.video.shape[1] != 3 or batch.video.shape[3:] != (SIZE, SIZE):
            raise ValueError(f"got a batch of shape {tuple(batch.video.shape)}")
        clips += len(batch)
        del batch  # As the Rust benchmarks do, before they ask for the next.
    return clips


def time_plan(jobs: list[Job], workers: int) -> tuple[int, float]:
    start = time.perf_counter()
    return count_clips(planned_dataset(jobs, workers).epoch(0)), time.perf_counter() - start


def time_epochs(jobs: list[Job], workers: int) -> tuple[int, float]:
    def run(videos: str, cache: str) -> int:
        dataset = ClipDataset(
            videos,
            frames=Frames.strided(16, 4),
            transform=Transform().random_resized_crop(SIZE).random_flip(0.5).normalize(KINETICS),
            batch_size=BATCH,
            workers=workers,
            failure_budget="strict",
            clip_cache=ClipCache(cache, CACHE_SIZE),
        )
        return sum(map(count_clips, dataset.epochs(EPOCHS)))

    originals = sorted({Path(job.path) for job in jobs})
    with tempfile.TemporaryDirectory() as videos, tempfile.TemporaryDirectory() as cache:
        for number, original in enumerate(islice(cycle(originals), VIDEOS)):
            shutil.copyfile(original, Path(videos, f"{number}{original.suffix}"))
        start = time.perf_counter()
        return run(videos, cache), time.perf_counter() - start


def time_get_batch(jobs: list[Job], name: str) -> tuple[int, float]:
    decord = importlib.import_module(MODULES[name])

    def read(job: Job) -> None:
        frames = decord.VideoReader(job.path, num_threads=1).get_batch(job.frames)
        if frames.shape[0] != len(job.frames):
            raise ValueError(f"{job.path}: got shape {frames.shape}")

    read(jobs[0])  # First-use costs stay outside the timing.
    start = time.perf_counter()
    for job in jobs:
        read(job)
    return len(jobs), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("names", nargs="*", default=["tch_video"], help="get_batch also takes decord")
    parser.add_argument("--job", choices=["plan", "epochs", "get_batch"], default="plan")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_intermixed_args()
    if args.job != "get_batch" and args.names != ["tch_video"]:
        parser.error("peers.py and epochs.py time the other loaders on this job")
    torch.set_num_threads(1)
    jobs = read_plan(args.plan)
    runs = {
        "plan": lambda name: time_plan(jobs, args.workers),
        "epochs": lambda name: time_epochs(jobs, args.workers),
        "get_batch": lambda name: time_get_batch(jobs[:LONE_CLIPS], name),
    }
    print_rates(args.names, runs[args.job])


if __name__ == "__main__":
    main()
