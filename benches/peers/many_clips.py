"""Times other loaders on the jobs of `clips_per_second` that take several clips from each video.

    many_clips.py PLAN --job random4|views10x3 [--workers N] [PEER ...]

`torchcodec` and `decord` decode once for each clip, with all its crops. Their `_one_call` forms ask
for all of a video's frames at once. Prints `name<TAB>clips per second`; each crop counts as a clip.
"""

import argparse
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from peers import BATCH, SIZE, Job, crop_resize, normalise, read_plan
from timing import print_rates

FRAMES, STRIDE = 16, 4
SPAN = (FRAMES - 1) * STRIDE + 1


def torchcodec(path: str, frames: list[int]) -> torch.Tensor:
    from torchcodec.decoders import VideoDecoder

    return VideoDecoder(path, seek_mode="approximate").get_frames_at(frames).data


def decord(path: str, frames: list[int]) -> torch.Tensor:
    import decord

    batch = decord.VideoReader(path, num_threads=1).get_batch(frames)
    return torch.from_dlpack(batch.to_dlpack()).permute(0, 3, 1, 2)


READERS = {"torchcodec": torchcodec, "decord": decord}


def clips_of(path: str, job: str, draws: random.Random) -> list[Job]:
    """Made before the timing starts. A clip without a crop box gets three crops."""
    from torchcodec.decoders import VideoDecoder

    video = VideoDecoder(path).metadata
    slack = video.num_frames - SPAN
    if job == "views10x3":
        return [Job(path, [round(i * slack / 9) + t for t in range(0, SPAN, STRIDE)], []) for i in range(10)]
    clips: list[Job] = []
    while len(clips) < 4:
        area, ratio = video.width * video.height * draws.uniform(0.4, 1), (4 / 3) ** draws.uniform(-1, 1)
        w, h, start = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio)), draws.randint(0, slack)
        if w <= video.width and h <= video.height:
            box = [draws.randint(0, video.width - w), draws.randint(0, video.height - h), w, h]
            clips.append(Job(path, list(range(start, start + SPAN, STRIDE)), box))
    return clips


def views(tchw: torch.Tensor, clip: Job) -> list[torch.Tensor]:
    if clip.crop:
        return [normalise(crop_resize(tchw, clip))]
    width = int(tchw.shape[3] / tchw.shape[2] * SIZE)
    scaled = F.interpolate(tchw, (SIZE, width), mode="bilinear", antialias=True)
    return [normalise(scaled[..., x : x + SIZE]) for x in (0, math.ceil((width - SIZE) / 2), width - SIZE)]


@dataclass
class Calls:
    """Each item is the clips that one call to the loader serves."""

    groups: list[list[Job]]
    read: Callable[[str, list[int]], torch.Tensor]

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, index: int) -> list[torch.Tensor]:
        clips = self.groups[index]
        wanted = sorted({frame for clip in clips for frame in clip.frames})
        frames = self.read(clips[0].path, wanted)
        if len(clips) == 1:
            return views(frames, clips[0])
        return [view for clip in clips for view in views(frames[[wanted.index(i) for i in clip.frames]], clip)]


def joined(items: list[list[torch.Tensor]]) -> torch.Tensor:
    return torch.utils.data.default_collate([view for item in items for view in item])


def time_epoch(videos: list[list[Job]], name: str, workers: int) -> tuple[int, float]:
    groups = videos if name.endswith("_one_call") else [[clip] for clips in videos for clip in clips]
    calls = Calls(groups, READERS[name.removesuffix("_one_call")])
    batch = max(1, round(BATCH / len(calls[0])))  # Also keeps imports and first-use costs out of the timing.
    start = time.perf_counter()
    loader = torch.utils.data.DataLoader(calls, batch, num_workers=workers if workers > 1 else 0, collate_fn=joined)
    return sum(len(clips) for clips in loader), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("peers", nargs="*", default=[name + form for name in READERS for form in ("", "_one_call")])
    parser.add_argument("--job", choices=["random4", "views10x3"], required=True)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    plan, draws = read_plan(args.plan), random.Random(0)
    lines = plan[: 12 if args.job == "views10x3" else len(plan) // 2]
    videos = [clips_of(line.path, args.job, draws) for line in lines]
    print_rates(args.peers, lambda name: time_epoch(videos, name, args.workers))


if __name__ == "__main__":
    main()
