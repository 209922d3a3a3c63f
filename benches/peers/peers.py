"""Times other video loaders on a clip plan, each used the fastest way found for it.

A plan is a TSV with one clip a line: path, frame indices, crop box `x,y,w,h`. Paths are relative
to the plan's folder. Every loader must deliver those frames, cropped, resized to 224x224
(bilinear) and normalised, as float32 batches of shape [8, 3, T, 224, 224].

    peers.py PLAN [--workers N] [PEER ...]

With one worker a peer runs in this process on one thread. With more it runs under torch's
DataLoader, as its users run it. Prints `name<TAB>clips per second`.
"""

import argparse
import io
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from timing import print_rates

SIZE, BATCH, MEAN, STD = 224, 8, 0.45 * 255, 0.225 * 255


@dataclass
class Job:
    path: str
    frames: list[int]
    crop: list[int]


def read_plan(plan: Path) -> list[Job]:
    rows = (line.split("\t") for line in plan.read_text().splitlines())
    return [
        Job(str(plan.parent / path), [int(i) for i in frames.split(",")], [int(i) for i in crop.split(",")])
        for path, frames, crop in rows
    ]


def normalise(tchw: torch.Tensor) -> torch.Tensor:
    cthw = tchw.permute(1, 0, 2, 3)
    return torch.empty(cthw.shape).copy_(cthw).sub_(MEAN).div_(STD)


def crop_resize(tchw: torch.Tensor, job: Job) -> torch.Tensor:
    """Stays in uint8 and channels-last, where torch has a SIMD path."""
    x, y, w, h = job.crop
    return F.interpolate(tchw[..., y : y + h, x : x + w], (SIZE, SIZE), mode="bilinear", antialias=True)


def torchcodec(job: Job) -> torch.Tensor:
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(job.path, seek_mode="approximate")
    return normalise(crop_resize(decoder.get_frames_at(job.frames).data, job))


def torchcodec_transforms(job: Job) -> torch.Tensor:
    """It takes no crop position, so a centred box of the same size stands in: the same work."""
    from torchcodec.decoders import VideoDecoder
    from torchcodec.transforms import CenterCrop, Resize

    _, _, w, h = job.crop
    steps = [CenterCrop((h, w)), Resize((SIZE, SIZE))]
    decoder = VideoDecoder(job.path, seek_mode="approximate", transforms=steps)
    return normalise(decoder.get_frames_at(job.frames).data)


def decord(job: Job) -> torch.Tensor:
    import decord

    frames = decord.VideoReader(job.path, num_threads=1).get_batch(job.frames)
    return normalise(crop_resize(torch.from_dlpack(frames.to_dlpack()).permute(0, 3, 1, 2), job))


def pytorchvideo(job: Job) -> torch.Tensor:
    """`get_clip` on the decord back end, then subsampling: that library's usual recipe."""
    from pytorchvideo.data.encoded_video_decord import EncodedVideoDecord

    video = EncodedVideoDecord(io.BytesIO(Path(job.path).read_bytes()), decode_audio=False, num_threads=1)
    first, last = job.frames[0], job.frames[-1]
    clip = video.get_clip(max(first - 0.5, 0) / video._fps, (last + 0.5) / video._fps)["video"]
    x, y, w, h = job.crop
    clip = clip[:, [i - first for i in job.frames], y : y + h, x : x + w]
    return F.interpolate(clip, (SIZE, SIZE), mode="bilinear").contiguous().sub_(MEAN).div_(STD)


def spdl(job: Job) -> torch.Tensor:
    import spdl.io

    first, last = job.frames[0], job.frames[-1]
    x, y, w, h = job.crop
    with spdl.io.Demuxer(job.path) as demuxer:
        num, den = demuxer.video_codec.frame_rate
        start, end = max(first - 0.5, 0) * den / num, (last + 0.5) * den / num
        packets = demuxer.demux_video((start, end))
    wanted = "+".join(f"eq(n\\,{i - first})" for i in job.frames)
    graph = (
        f"trim=start={start}:end={end},select={wanted},crop={w}:{h}:{x}:{y},"
        f"scale={SIZE}:{SIZE}:flags=bilinear,format=rgb24"
    )
    frames = spdl.io.convert_frames(spdl.io.decode_packets(packets, filter_desc=graph))
    return normalise(spdl.io.to_torch(frames).permute(0, 3, 1, 2))


def video_reader_rs(job: Job) -> torch.Tensor:
    from video_reader import PyVideoReader

    frames = np.from_dlpack(PyVideoReader(job.path, threads=1).get_batch(job.frames))
    return normalise(crop_resize(torch.from_numpy(frames).permute(0, 3, 1, 2), job))


PEERS: dict[str, Callable[[Job], torch.Tensor]] = {
    peer.__name__: peer for peer in (torchcodec, torchcodec_transforms, decord, pytorchvideo, spdl, video_reader_rs)
}


class Clips(torch.utils.data.Dataset):
    def __init__(self, jobs: list[Job], load: Callable[[Job], torch.Tensor]) -> None:
        self.jobs, self.load = jobs, load

    def __len__(self) -> int:
        return len(self.jobs)

    def __getitem__(self, index: int) -> torch.Tensor:
        job = self.jobs[index]
        clip = self.load(job)
        if clip.shape != (3, len(job.frames), SIZE, SIZE):
            raise ValueError(f"{job.path}: got shape {tuple(clip.shape)}")
        return clip


def time_epoch(jobs: list[Job], load: Callable[[Job], torch.Tensor], workers: int) -> tuple[int, float]:
    clips = Clips(jobs, load)
    clips[0]  # Imports and first-use costs stay outside the timing.
    start = time.perf_counter()
    for _ in torch.utils.data.DataLoader(clips, BATCH, num_workers=workers if workers > 1 else 0):
        pass
    return len(jobs), time.perf_counter() - start


def time_peers(
    description: str, peers: Iterable[str], run: Callable[[list[Job], str, int], tuple[int, float]]
) -> None:
    """The command line of a script that times peers on a plan. `run` takes the jobs, a peer's name and the workers."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("peers", nargs="*", default=list(peers))
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    jobs = read_plan(args.plan)
    print_rates(args.peers, lambda name: run(jobs, name, args.workers))


if __name__ == "__main__":
    time_peers(__doc__, PEERS, lambda jobs, name, workers: time_epoch(jobs, PEERS[name], workers))
