"""Times image decoders on a clip plan whose videos are folders of JPEG frames. See peers.py for the job.

    frames.py PLAN [--workers N] [PEER ...]
    frames.py PLAN --extract FOLDER

The second form makes such a plan, FOLDER/plan.tsv, from one of videos. Each of its lines has a folder of its own (a
link), so that a loader which lists folders must do so for every clip.
"""

import argparse
import subprocess
from collections.abc import Callable
from pathlib import Path

import torch
from peers import Job, crop_resize, normalise, read_plan, time_epoch
from timing import print_rates


def files_of(job: Job) -> list[str]:
    return [f"{job.path}/img_{frame + 1:05}.jpg" for frame in job.frames]


def finish(images: list[torch.Tensor], job: Job) -> torch.Tensor:
    """The images are [H, W, 3]. Only the crop is copied, and it stays channels-last."""
    x, y, w, h = job.crop
    clip = torch.stack([image[y : y + h, x : x + w] for image in images]).permute(0, 3, 1, 2)
    return normalise(crop_resize(clip, Job(job.path, job.frames, [0, 0, w, h])))


def decode_jpeg(job: Job) -> torch.Tensor:
    import torchvision.io

    images = torchvision.io.decode_jpeg([torchvision.io.read_file(file) for file in files_of(job)])
    return finish([image.permute(1, 2, 0) for image in images], job)


def opencv(job: Job) -> torch.Tensor:
    import cv2

    cv2.setNumThreads(1)
    return finish([torch.from_numpy(cv2.imread(file, cv2.IMREAD_COLOR_RGB)) for file in files_of(job)], job)


PEERS: dict[str, Callable[[Job], torch.Tensor]] = {peer.__name__: peer for peer in (decode_jpeg, opencv)}


def extract(jobs: list[Job], out: Path) -> None:
    lines = []
    for number, job in enumerate(jobs):
        folder = out / Path(job.path).name
        if not folder.exists():
            folder.mkdir(parents=True)
            command = ["ffmpeg", "-v", "error", "-i", job.path, "-fps_mode", "passthrough", "-q:v", "2"]
            subprocess.run([*command, f"{folder}/img_%05d.jpg"], check=True)
        (out / f"clip{number}").symlink_to(folder.name)
        lines.append(f"clip{number}\t{','.join(map(str, job.frames))}\t{','.join(map(str, job.crop))}\n")
    (out / "plan.tsv").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("peers", nargs="*", default=list(PEERS))
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--extract", type=Path, metavar="FOLDER")
    args = parser.parse_intermixed_args()
    jobs = read_plan(args.plan)
    if args.extract:
        extract(jobs, args.extract)
        return
    torch.set_num_threads(1)
    print_rates(args.peers, lambda name: time_epoch(jobs, PEERS[name], args.workers))


if __name__ == "__main__":
    main()
