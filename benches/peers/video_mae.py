"""Times VideoMAE's fine-tuning recipe with timm and Pillow, on the frames of a clip plan.

    video_mae.py PLAN [--workers N] [decord] [torchcodec]

The steps and their order are those of the `video_mae` benchmark. A clip is decoded once and augmented twice: a random
resized crop, a flip, RandAugment, normalising and erasing. Batches of 16 are mixed in the workers. That is less work
than VideoMAE's own loader does, which augments whole frames and resizes floats. Prints `name<TAB>clips per second`.
"""

import random
import time
from collections.abc import Callable

import numpy as np
import torch
from many_clips import READERS
from peers import BATCH, SIZE, Job, crop_resize, time_peers
from PIL import Image
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, Mixup, rand_augment_transform
from timm.data.random_erasing import RandomErasing
from torchvision.transforms import RandomResizedCrop

REPEATS = 2
MEAN, STD = (torch.tensor(it).view(3, 1, 1, 1) * 255 for it in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD))
RAND_AUGMENT = rand_augment_transform(
    "rand-m7-n4-mstd0.5-inc1", {"interpolation": Image.Resampling.BICUBIC, "img_mean": (128, 128, 128)}
)
ERASE = RandomErasing(0.25, mode="pixel", device="cpu")


def rand_augment(thwc: np.ndarray) -> np.ndarray:
    """timm draws anew for each image, so every frame starts from the same seed."""
    seed = random.getrandbits(32)
    frames = []
    for frame in thwc:
        random.seed(seed)
        np.random.seed(seed)
        frames.append(np.asarray(RAND_AUGMENT(Image.fromarray(frame))))
    return np.stack(frames)


def augment(tchw: torch.Tensor, clip: torch.Tensor) -> None:
    """Writes one version of the frames into its place in the batch."""
    y, x, h, w = RandomResizedCrop.get_params(tchw, [0.08, 1.0], [0.75, 4 / 3])
    thwc = crop_resize(tchw, Job("", [], [x, y, w, h])).permute(0, 2, 3, 1)
    if random.random() < 0.5:
        thwc = thwc.flip(2)
    clip.copy_(torch.from_numpy(rand_augment(thwc.numpy())).permute(3, 0, 1, 2)).sub_(MEAN).div_(STD)
    # As one image with many channels, all frames share the box.
    ERASE(clip.view(-1, SIZE, SIZE))


class Batches(torch.utils.data.Dataset):
    def __init__(self, jobs: list[Job], read: Callable[[str, list[int]], torch.Tensor]) -> None:
        self.jobs, self.read = jobs, read
        self.mixup = Mixup(mixup_alpha=0.8, cutmix_alpha=1.0, label_smoothing=0.1, num_classes=len(jobs))

    def __len__(self) -> int:
        return -(-len(self.jobs) // BATCH)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        labels = torch.arange(len(self.jobs))[index * BATCH :][:BATCH]
        video = torch.empty(len(labels), REPEATS, 3, len(self.jobs[0].frames), SIZE, SIZE)
        for label, clips in zip(labels.tolist(), video):
            tchw = self.read(self.jobs[label].path, self.jobs[label].frames)
            for clip in clips:
                augment(tchw, clip)
        _, targets = self.mixup(video.view(len(labels) * REPEATS, -1, SIZE, SIZE), labels.repeat_interleave(REPEATS))
        return video.flatten(0, 1), targets


def time_epoch(jobs: list[Job], read: Callable[[str, list[int]], torch.Tensor], workers: int) -> tuple[int, float]:
    Batches(jobs[:1], read)[0]  # Imports and first-use costs stay outside the timing.
    start = time.perf_counter()
    loader = torch.utils.data.DataLoader(Batches(jobs, read), None, num_workers=workers if workers > 1 else 0)
    clips = sum(len(video) for video, _ in loader)
    return clips, time.perf_counter() - start


if __name__ == "__main__":
    time_peers(__doc__, READERS, lambda jobs, name, workers: time_epoch(jobs, READERS[name], workers))
