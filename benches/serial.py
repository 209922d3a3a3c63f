"""For each feature of the Python package, the share of CPU time on the thread that takes the batches.

    PROFILE=release ./dev python/dev python benches/serial.py VIDEOS [FEATURE ...]

Work on that thread cannot be shared, so its share bounds the speed-up. A warm clip cache makes it the largest. The job
is that of the section `serial` of the Rust benchmark `scaling`, and the loop takes the tensors that a model would.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

from tch_video import (
    KINETICS,
    OPENAI_CLIP,
    Batch,
    Catalog,
    ClipCache,
    ClipDataset,
    Entry,
    Frames,
    LogMel,
    Masking,
    MixUp,
    PixelBudget,
    Sample,
    Sampler,
    Transform,
    View,
)

USUAL = dict(
    frames=Frames.strided(16, 4),
    transform=Transform().random_resized_crop(224).random_flip(0.5).normalize(KINETICS),
    batch_size=8,
    failure_budget="strict",
)
PACKED = dict(
    frames=Frames.video_llm(1, 4, 16),
    transform=Transform().pixel_budget(PixelBudget(28, (224**2, 256**2))).normalize(OPENAI_CLIP),
    token_budget=4096,
    batch_size=None,
)


def tokenize(sample: Sample) -> None:
    sample.insert("ids", list(range(1 + sample.random.up_to(100))))


#: The settings, and what the loop takes besides `video` and `labels`.
FEATURES: dict[str, tuple[dict[str, Any], Callable[[Batch], object]]] = {
    "plain": ({}, len),
    "hook": (dict(hook=lambda sample: None), len),
    "tokenizer": (dict(hook=tokenize), lambda batch: (batch.tensor("ids"), batch.tensor_mask("ids"))),
    "captions": ({}, lambda batch: [clip.field("caption") for clip in batch.clips]),
    "mixup": (dict(mixup=MixUp()), lambda batch: batch.soft_labels),
    "masks": (dict(masks=[Masking.tube(0.9)]), lambda batch: batch.masks),
    "keypoints": (dict(keypoints={"pose": [1, 0]}), lambda batch: batch.tensor("pose")),
    "audio": (dict(audio=(2.0, 16_000)), lambda batch: batch.audio),
    "log_mel": (dict(clip_audio=16_000, log_mel=LogMel(80, 400, 160)), lambda batch: batch.tensor("log_mel")),
    "views": (dict(views=[View("query"), View("key")]), lambda batch: batch.view("key").video),
    "lengths": (dict(frames=Frames.video_llm(1, 4, 16)), lambda batch: batch.padding),
    "token_budget": (PACKED, lambda batch: batch.videos),
    "patches": (PACKED | dict(patches=(14, 2, 2)), lambda batch: batch.grid_thw),
    "streams": (dict(sampler=Sampler.streaming()), lambda batch: [clip.is_first for clip in batch.clips]),
}


def measure(dataset: ClipDataset, take: Callable[[Batch], object], epochs: int, seconds: float) -> tuple[float, float]:
    """This thread's share of the CPU time, and its seconds for a batch."""
    batches = 0
    start, own_start, all_start = time.perf_counter(), time.thread_time(), time.process_time()
    while not batches or time.perf_counter() - start < seconds:
        for epoch in dataset.epochs(epochs):
            for batch in epoch:
                batch.video, batch.labels, take(batch)
                batches += 1
    own = time.thread_time() - own_start
    return own / (time.process_time() - all_start), own / batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", help="a folder of videos")
    parser.add_argument("features", nargs="*", help=f"all by default: {', '.join(FEATURES)}")
    parser.add_argument("--clips", type=int, default=48, help="entries in the catalog")
    parser.add_argument("--epochs", type=int, default=6, help="of a run")
    parser.add_argument("--seconds", type=float, default=2, help="the least time for each figure")
    arguments = parser.parse_args()
    if unknown := set(arguments.features) - set(FEATURES):
        parser.error(f"there is no feature {unknown.pop()}")

    videos = islice(cycle(Catalog.from_video_files(arguments.videos)), arguments.clips)
    fields = {"pose": [[50, 60], [70, 80]], "caption": "Someone opens a door."}
    catalog = Catalog.from_entries(Entry(it.source, label=row % 2, fields=fields) for row, it in enumerate(videos))
    with tempfile.TemporaryDirectory() as folder:
        cache = ClipCache(folder, "16GiB", epochs=arguments.epochs)
        for name in arguments.features or FEATURES:
            settings, take = FEATURES[name]
            keywords: dict[str, Any] = USUAL | settings
            dataset = ClipDataset(catalog, clip_cache=cache, **keywords)
            # An epoch of streams has every frame of its videos.
            epochs = 1 if name == "streams" else arguments.epochs
            measure(dataset, take, epochs, seconds=0)
            share, seconds = measure(dataset, take, epochs, arguments.seconds)
            print(f"serial\t{name}\t{share:.2%} of CPU time, {seconds * 1e6:.0f} µs a batch", flush=True)


if __name__ == "__main__":
    main()
