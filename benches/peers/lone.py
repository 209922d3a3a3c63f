"""Times other loaders on the jobs of the `lone_reader` benchmark.

    lone.py VIDEOS --job clip|anchors|sequential|random [--workers THREADS] [PEER ...]

VIDEOS is a video or a folder of MP4s. Prints `name<TAB>rate`.
"""

import argparse
import io
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from timing import print_rates
from torchcodec.decoders import AudioDecoder, VideoDecoder

# Last, because decord's own FFmpeg must not be loaded before torchcodec's.
import decord  # isort: skip

STARTS, SEQUENTIAL, RANDOM = (0.5, 2.5, 4.5, 6.5), 900, 24


def has_audio(path: Path) -> bool:
    try:
        AudioDecoder(path)
    except (RuntimeError, ValueError):
        return False
    return True


WITH_AUDIO: set[Path] = set()


def pytorchvideo_clip(path: Path, threads: int) -> int:
    from pytorchvideo.data.encoded_video_decord import EncodedVideoDecord

    for start in STARTS:
        video = EncodedVideoDecord(io.BytesIO(path.read_bytes()), decode_audio=path in WITH_AUDIO, num_threads=threads)
        video.get_clip(start, start + 2)
    return len(STARTS)


def torchcodec_clip(path: Path, threads: int) -> int:
    for start in STARTS:
        decoder = VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=threads)
        frames = decoder.get_frames_played_in_range(start, start + 2).data.permute(1, 0, 2, 3)
        torch.empty(frames.shape).copy_(frames)
        if path in WITH_AUDIO:
            AudioDecoder(path, sample_rate=44100, num_channels=1).get_samples_played_in_range(start, start + 2)
    return len(STARTS)


def decord_anchors(path: Path, threads: int) -> int:
    reader = decord.VideoReader(str(path), num_threads=threads)
    anchors = np.linspace(0, len(reader) - 8, 16).round().astype(int)
    wanted, small = {anchor + step for anchor in anchors for step in range(8)}, {}
    for index in range(len(reader)):
        frame = reader.next()
        if index in wanted:
            small[index] = cv2.resize(frame.asnumpy(), (224, 224), interpolation=cv2.INTER_AREA)
    gray = {index: cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32) for index, rgb in small.items()}
    np.stack([small[anchor] for anchor in anchors])
    np.stack([[gray[anchor + step] for step in range(8)] for anchor in anchors])
    return 1


def decord_sequential(path: Path, threads: int) -> int:
    reader = decord.VideoReader(str(path), num_threads=threads)
    return sum(reader.next() is not None for _ in range(min(SEQUENTIAL, len(reader))))


def torchcodec_sequential(path: Path, threads: int) -> int:
    decoder = VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=threads)
    return sum(decoder[index] is not None for index in range(min(SEQUENTIAL, len(decoder))))


def decord_random(path: Path, threads: int) -> int:
    reader = decord.VideoReader(str(path), num_threads=threads)
    return sum(reader[nth * 7919 % len(reader)] is not None for nth in range(1, RANDOM + 1))


def torchcodec_random(path: Path, threads: int) -> int:
    decoder = VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=threads)
    return sum(decoder[nth * 7919 % len(decoder)] is not None for nth in range(1, RANDOM + 1))


JOBS: dict[str, dict[str, Callable[[Path, int], int]]] = {
    "clip": {"pytorchvideo": pytorchvideo_clip, "torchcodec": torchcodec_clip},
    "anchors": {"decord": decord_anchors},
    "sequential": {"decord": decord_sequential, "torchcodec": torchcodec_sequential},
    "random": {"decord": decord_random, "torchcodec": torchcodec_random},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", type=Path)
    parser.add_argument("peers", nargs="*")
    parser.add_argument("--job", choices=list(JOBS), required=True)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_intermixed_args()
    torch.set_num_threads(args.workers)
    cv2.setNumThreads(args.workers)
    paths = sorted(args.videos.glob("*.mp4")) if args.videos.is_dir() else [args.videos]
    WITH_AUDIO.update(filter(has_audio, paths))

    def run(name: str) -> tuple[int, float]:
        job = JOBS[args.job][name]
        if len(paths) > 1:
            job(paths[0], args.workers)  # Imports and first-use costs stay outside the timing.
        start = time.perf_counter()
        return sum(job(path, args.workers) for path in paths), time.perf_counter() - start

    print_rates(args.peers or JOBS[args.job], run)


if __name__ == "__main__":
    main()
