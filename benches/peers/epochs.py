"""Times other loaders on the job of the `clip_cache` benchmark.

    epochs.py PLAN [--workers N] [PEER ...]

An epoch has a random clip from each of 48 videos, which are the plan's in turn, with torchvision's
random resized crop. A peer does the same work in every epoch, so it is timed on fewer of them: at
least two, and five seconds. Its workers go on from one to the next, and it is spared the flip.
Prints `name<TAB>clips per second`.
"""

import argparse
import math
import random
from itertools import cycle, islice
from pathlib import Path

import torch
from peers import PEERS, Job, read_plan, time_epoch
from timing import LEAST_SECONDS, print_rates
from torchcodec.decoders import VideoDecoder
from torchvision.transforms import RandomResizedCrop

VIDEOS, FRAMES, STRIDE = 48, 16, 4
SPAN = (FRAMES - 1) * STRIDE + 1


def draw_clips(paths: list[str], epochs: int) -> list[Job]:
    videos = {path: VideoDecoder(path).metadata for path in paths}
    clips = []
    for _ in range(epochs):
        for path in random.sample(list(islice(cycle(paths), VIDEOS)), VIDEOS):
            video = videos[path]
            start = random.randint(0, video.num_frames - SPAN)
            frame = torch.empty(video.height, video.width)
            y, x, h, w = RandomResizedCrop.get_params(frame, [0.08, 1.0], [3 / 4, 4 / 3])
            clips.append(Job(path, list(range(start, start + SPAN, STRIDE)), [x, y, w, h]))
    return clips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("peers", nargs="*", default=["torchcodec", "decord"])
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    paths = sorted({job.path for job in read_plan(args.plan)})

    def run(name: str) -> tuple[int, float]:
        clips, seconds = time_epoch(draw_clips(paths, 2), PEERS[name], args.workers)
        if seconds >= LEAST_SECONDS:
            return clips, seconds
        # One longer run, so that the workers' start counts only once.
        return time_epoch(draw_clips(paths, math.ceil(2.5 * LEAST_SECONDS / seconds)), PEERS[name], args.workers)

    print_rates(args.peers, run)


if __name__ == "__main__":
    main()
