"""Batches against the hashes that Rust has for the matrix of tests/integration/recorded.rs, and states against its own."""

import json
from pathlib import Path

import pytest
import torch
import xxhash

from tch_video import (
    IMAGENET,
    KINETICS,
    AnchorWindows,
    Bucket,
    Catalog,
    ClipCache,
    ClipDataset,
    ClipRequest,
    Color,
    EncodedVideo,
    Entry,
    Filter,
    Frames,
    LabeledBox,
    LabeledSegment,
    Layout,
    LogMel,
    Masking,
    MixUp,
    Mode,
    PixelBudget,
    Preset,
    Rank,
    Sampler,
    ShortVideo,
    Tolerance,
    Transform,
    View,
)

TESTS = Path(__file__).parents[2] / "tests"
FILES = TESTS / "corpus/files"
RECORDED = {name: hashes for name, *hashes in map(str.split, (TESTS / "stored/batch_hashes.txt").open())}
PLAIN = "h264_baseline.mp4"
VIDEOS = [PLAIN, "h264_b_pyramid.mp4", "rotate_90.mp4", "vp9.webm", "hevc_10bit.mp4", "odd_size.webm"]
VIDEOS += ["h264_open_gop.mp4"]
KINDS = {"float32": "Float", "float16": "Half", "bfloat16": "BFloat16", "float64": "Double"}
CROP = Transform().random_resized_crop((32, 16)).random_flip(0.5)


class Hashes:
    def __init__(self):
        self.choices = xxhash.xxh3_64()
        self.values = xxhash.xxh3_64()

    def tensor(self, name, tensor, is_media):
        if tensor is not None:
            dtype = str(tensor.dtype).removeprefix("torch.")
            self.choices.update(f"{name} {list(tensor.shape)} {KINDS.get(dtype, dtype.title())}".encode())
            (self.values if is_media else self.choices).update(tensor.double().contiguous().numpy().tobytes())

    def view(self, view):
        for name in ["video", "slow", "gray", "audio"]:
            self.tensor(name, getattr(view, name), True)
        for name in "has_audio labels soft_labels frame_labels boxes box_labels padding damaged".split():
            self.tensor(name, getattr(view, name), False)
        for name in ["pose", "step", "noise", "action"]:
            self.tensor(name, view.tensors.get(name), False)
        for clip in view.videos:
            self.tensor("listed", clip, True)
        self.tensor("grid_thw", view.grid_thw, False)
        self.tensor("audio_lengths", view.audio_lengths, False)
        self.tensor("absent", view.absent if view.absent.any() else None, False)
        for name in ["points", "ids"]:
            self.tensor(name, view.tensors.get(name), False)
        for name in ["points", "ids", "log_mel"]:
            self.tensor("tensor_mask", view.tensor_mask(name) if name in view.tensors else None, False)
        for mask in view.masks:
            for tensor in mask:
                self.tensor("mask", tensor, False)
        for clip in view.clips:
            numbers = (clip.video_id, clip.clip_id, clip.crop_id, clip.copy_id, clip.origin)
            marks = str((clip.is_reversed, clip.is_substitute, clip.is_repeat)).lower()
            matrix = ", ".join("[{:.6f}, {:.6f}, {:.6f}]".format(*row) for row in clip.geometry.matrix)
            self.choices.update(f"{numbers} {marks} {clip.indices} [{matrix}]".encode())

    def assert_are(self, name):
        choices, values = RECORDED[name]
        assert self.choices.hexdigest() == choices
        # Kernels differ in the last bit, and the record is of the one for AVX2.
        if torch.backends.cpu.get_cpu_capability().startswith("AVX"):
            assert self.values.hexdigest() == values


def entries(more=lambda entry, number: entry):
    return Catalog.from_entries(more(Entry(FILES / name, label=n % 3), n) for n, name in enumerate(VIDEOS))


def files(*names):
    return Catalog.from_entries(FILES / name for name in names)


def hook(sample):
    sample.video = sample.video * 0.5
    sample.select_frames([3, 0])
    sample.insert("noise", torch.tensor(sample.random.between(0.0, 1.0), dtype=torch.float64))


def pixel_cases():
    recipe = CROP.color_jitter(0.3, 0.3, 0.3).rand_augment("rand-m7-n2-mstd0.5-inc1").random_erase(0.5)
    return {
        "default": {},
        "normalised": dict(transform=CROP.normalize(KINETICS)),
        "bytes": dict(transform=CROP.dtype(torch.uint8).layout(Layout.Thwc)),
        "halves": dict(transform=CROP.dtype("float16").layout("tchw").filter(Filter.Bicubic)),
        "bfloat16": dict(transform=CROP.dtype(torch.bfloat16).color(Color.Gray)),
        "rgb_and_gray": dict(transform=CROP.color(Color.RgbAndGray)),
        "letterbox": dict(transform=Transform().letterbox(24).padding_color((9, 8, 7))),
        "three_crop": dict(transform=Transform().short_side(20).three_crop(20), mode=Mode.Evaluation),
        "augmented": dict(transform=recipe.normalize(IMAGENET)),
        "colours": dict(transform=CROP.random_color_jitter(0.8, 0.4, 0.4, 0.2, 0.1).random_blur(0.5, (0.1, 2.0))),
        "native_size": dict(videos=files(PLAIN, "h264_b_pyramid.mp4", "vp9.webm"), transform=Transform()),
        "own_sizes": dict(transform=Transform().short_side(16), batch_size=1),
    }


def frame_cases():
    return {
        "at_fps": dict(frames=Frames.at_fps(5, 7)),
        "segments": dict(frames=Frames.segments(3)),
        "uniform": dict(frames=Frames.uniform(4).within(1), sampler=Sampler.evenly(2), mode="evaluation"),
        "keyframes": dict(frames=Frames.keyframes(3)),
        "padded": dict(videos=entries(lambda it, n: it.with_segment(0, 0.1 + 0.04 * n)), frames=Frames.all()),
        "video_llm": dict(frames=Frames.video_llm(2, 2, 8)),
        "looped": dict(frames=Frames.strided(6, 30).when_short(ShortVideo.Loop)),
        "slow_pathway": dict(frames=Frames.strided(8, 1).slow_pathway(4)),
        "anchor_windows": dict(frames=Frames.anchor_windows(AnchorWindows(2, 3, 1))),
        "timing": dict(frames=Frames.strided(4, 2).speed_jitter((0.5, 2.0)).random_reverse(0.5)),
        "aligned": dict(align_keyframes=1),
        "offsets": dict(
            videos=entries(lambda it, n: it.with_moment(0.1 * n)), frames=Frames.at_offsets([-0.2, 0, 0.2])
        ),
        "tiled": dict(frames=Frames.strided(4, 6), sampler=Sampler.tiled().backpad()),
        "preset": dict(preset=Preset.Tsn, frames=None, transform=None, batch_size=4),
    }


def order_cases():
    buckets = [Bucket(4, (32, 16), 2), Bucket(4, (16, 32), 1), Bucket(2, 16, 3)]
    bucketed = dict(transform=Transform().random_flip(0.5), buckets=buckets)
    failing = dict(videos=files(PLAIN, "empty.mp4", "vp9.webm", "text.mp4", PLAIN), failure_budget=Tolerance.Unlimited)
    return {
        "evaluation": dict(mode="evaluation", sampler=Sampler.evenly(3), rank=Rank(1, 2)),
        "several_clips": dict(sampler=Sampler.random(3)),
        "shuffle_buffer": dict(sampler=Sampler.random(4), shuffle_buffer=9, rank=Rank(1, 3)),
        "drop_last": dict(drop_last=True, rank=Rank(1, 2)),
        "kept_on_rank": dict(keep_videos_on_rank=True, rank=Rank(1, 2)),
        "weights": dict(weights=torch.tensor([1.0, 0, 3, 1, 2, 1, 1]), epoch_length=10),
        "class_balanced": dict(class_balanced=True),
        "mix": dict(videos=Catalog.concat([files(PLAIN)] * 3), mix=[0.2, 0.5, 0.3], epoch_length=8),
        "copies": dict(repeated_augmentation=2, batch_size=4),
        "buckets": bucketed,
        "buckets_on_ranks": dict(bucketed, sampler=Sampler.random(2), rank=Rank(1, 3)),
        "buckets_evaluated": dict(bucketed, mode="evaluation", rank=Rank(1, 2)),
        "substitutes": failing,
        "left_out": dict(failing, mode="evaluation"),
    }


def sample_cases(folder):
    fields = entries(lambda it, n: it.with_field("pose", [n + 0.5, -2.0]).with_field("step", n))
    small = View("small", frames=Frames.strided(2, 3), transform=Transform().random_resized_crop(8))
    requests = [
        ClipRequest.frames(FILES / PLAIN, [9, 3, 3]).with_crop(8, 8, (64, 48)),
        ClipRequest.timestamps(FILES / PLAIN, [0.4, 1.0, 2.0], 0.1),
        ClipRequest.times(FILES / "vp9.webm", 1.0, 1.2),
    ]
    with_sound = dict(videos=files("audio_gap.mkv", "no_audio.mp4", "audio_gap.mkv"), audio=(0.32, 9600))
    cache = ClipCache(folder, "256MiB")
    return {
        "fields": dict(videos=fields, collate_fields=["pose", "step"]),
        "boxes": dict(videos=entries(lambda it, n: it.with_boxes([LabeledBox((4, 4, 60, 50), n % 3)]))),
        "frame_labels": dict(videos=entries(lambda it, n: it.with_labeled_segments([LabeledSegment(0.2, 1.5, n % 3)]))),
        "views": dict(views=[View("a"), View("b"), small, View("later", own_moment=True)]),
        "follower": dict(
            videos=entries(lambda it, _: it.with_video("side", FILES / "h264_b_pyramid.mp4")),
            views=[View("own"), View("side", same_choices_as="own")],
        ),
        "requests": dict(videos=requests, frames=None, batch_size=2),
        "hook": dict(hook=hook),
        "mixup": dict(mixup=MixUp(), label_smoothing=0.1, batch_size=4),
        "mixup_bytes": dict(mixup=MixUp(0.8, 0), transform=CROP.dtype("uint8")),
        "masks": dict(masks=[Masking.tube(0.5).patch(2, 8), Masking.blocks(2, 0.2).patch(2, 4)]),
        "audio": with_sound,
        "cached": dict(transform=CROP.normalize(KINETICS), clip_cache=cache),
        "cached_slow": dict(frames=Frames.strided(4, 1).slow_pathway(2), clip_cache=cache),
        "cached_audio": dict(with_sound, clip_cache=cache),
    }


def target_cases():
    packed = dict(
        frames=Frames.video_llm(2, 2, 8),
        transform=Transform().pixel_budget(PixelBudget(8, (256, 1024))),
        batch_size=None,
    )
    return {
        "labels": dict(
            videos=entries(lambda it, _: it.with_video("mask", FILES / "gray.mp4", 1.0)),
            views=[View("rgb"), View("mask", video="mask", labels_for="rgb", ignore_value=255)],
        ),
        "keypoints": dict(
            videos=entries(lambda it, n: it.with_field("points", [[0.25, 0.5], [0.5, 0.125 * n], [0.75, 0.5]])),
            relative_keypoints={"points": [2, 1, 0]},
        ),
        "token_budget": dict(packed, token_budget=16),
        "patches": dict(
            packed,
            patches=(4, 2, 2),
            token_budget=150,
            count_tokens=lambda clips: 30 + 10 * clips[0].video_id,
            hook=lambda sample: sample.insert("ids", [7] * (sample.info.video_id + 1)),
        ),
        "clip_audio": dict(
            videos=files("audio_gap.mkv", "no_audio.mp4", "audio_gap.mkv"),
            clip_audio=9600,
            audio_channels=2,
            log_mel=LogMel(8, 64, 32, padded_to=1),
        ),
        "streams": dict(frames=Frames.strided(4, 6), sampler=Sampler.streaming()),
    }


READERS = {
    "reader": ("audio_gap.mkv", {}),
    "reader_turned": (
        "rotate_90.mp4",
        dict(audio=False, transform=Transform().short_side(24).color("rgb_and_gray").dtype(torch.half)),
    ),
    "reader_random": ("vp9.webm", dict(audio=False, transform=CROP.random_erase(1), seed=3)),
}


@pytest.mark.parametrize("name", [name for name in RECORDED if name not in READERS])
def test_batches_equal_those_of_rust(name, tmp_path):
    cases = pixel_cases() | frame_cases() | order_cases() | sample_cases(tmp_path / "cache") | target_cases()
    usual = dict(videos=entries(), frames=Frames.strided(4, 2), transform=CROP, batch_size=3, seed=5, workers=2)
    hashes = Hashes()
    for epoch in ClipDataset(**usual | cases[name]).epochs(range(1, 3)):
        for batch in epoch:
            for view in batch.views.values() or [batch]:
                hashes.view(view)
    hashes.assert_are(name)


@pytest.mark.parametrize("name", READERS)
def test_clips_equal_those_of_rust(name):
    file, options = READERS[name]
    video = EncodedVideo(FILES / file, native_sample_rate=True, **options)
    hashes = Hashes()
    for clip in [video.get_clip(0.3, 0.7), video.get_frames([9, 0, 9, 4])]:
        for part in ["video", "gray", "audio"]:
            hashes.tensor(part, getattr(clip, part), True)
        hashes.choices.update(str(clip.indices).encode())
    for frame in video.iter_frames(2, step=11):
        hashes.tensor("image", frame.image, True)
    anchored = video.anchor_windows(AnchorWindows(2, 3, 1))
    hashes.tensor("anchors", anchored.anchors.video, True)
    hashes.tensor("windows", anchored.windows, True)
    hashes.assert_are(name)


def test_a_state_passes_between_the_languages():
    """Rust's tests make this same state, and resume it to these same clips."""
    videos = files(PLAIN, "rotate_90.mp4", "vp9.webm", "opus.webm")
    settings = dict(buckets=[Bucket(2, (16, 32), 2), Bucket(2, (32, 16), 3)], sampler=Sampler.tiled().stride(1))
    settings |= dict(seed=2**64 - 1)
    of_rust = json.loads((TESTS / "stored/resume_state_2.json").read_text())

    epoch = ClipDataset(videos, rank=Rank(0, 2), **settings).epoch(4)
    next(epoch)
    epoch = ClipDataset(videos, **settings).resume(epoch.state())
    next(epoch)
    assert json.loads(json.dumps(epoch.state())) == of_rust

    rest = [clip for batch in ClipDataset(videos, **settings).resume(of_rust) for clip in batch.clips]
    assert sorted((clip.video_id, clip.indices) for clip in rest) == [(0, [0, 1]), (0, [25, 26]), (0, [50, 51])]
