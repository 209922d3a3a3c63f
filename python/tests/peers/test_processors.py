"""Patches and spectrograms against the processors of transformers. With `-s` it prints the largest differences."""

import subprocess
from pathlib import Path

import numpy
import pytest
import torch
from transformers import Qwen2VLVideoProcessor, WhisperFeatureExtractor

from tch_video import OPENAI_CLIP, Catalog, ClipDataset, EncodedVideo, Frames, LogMel, PixelBudget, Transform

ROOT = Path(__file__).resolve().parents[3]
FILES = ROOT / "tests/corpus/files"
REAL = sorted((ROOT.parent / "shared/videos/k256").glob("*.mp4"))[:3]
VIDEOS = [FILES / "h264_baseline.mp4", FILES / "rotate_90.mp4", FILES / "odd_size.webm", *REAL]
PIXELS = (128 * 28 * 28, 768 * 28 * 28)
RESIZED = Transform().pixel_budget(PixelBudget(28, PIXELS)).filter("bicubic")


def one_batch(videos, **settings):
    (batch,) = ClipDataset(Catalog.from_entries(videos), mode="evaluation", batch_size=len(videos), **settings)
    return batch


def patches_and_qwens(frames, transform_before_qwen, **options):
    batch = one_batch(VIDEOS, frames=frames, transform=RESIZED.normalize(OPENAI_CLIP), patches=(14, 2, 2))
    readers = [EncodedVideo(clip.source, transform=transform_before_qwen.layout("tchw")) for clip in batch.clips]
    clips = [reader.get_frames(clip.indices).video for reader, clip in zip(readers, batch.clips, strict=True)]
    processor = Qwen2VLVideoProcessor(size={"shortest_edge": PIXELS[0], "longest_edge": PIXELS[1]})
    qwens = processor(videos=clips, do_sample_frames=False, return_tensors="pt", **options)
    assert torch.equal(batch.grid_thw, qwens["video_grid_thw"])
    assert batch.video.shape == qwens["pixel_values_videos"].shape
    return batch.video, qwens["pixel_values_videos"]


@pytest.mark.parametrize("frames", [Frames.video_llm(0.5, 2, 4), Frames.uniform(3), Frames.uniform(1)], ids=repr)
def test_the_patches_of_the_same_pixels_are_qwens(frames):
    ours, qwens = patches_and_qwens(frames, RESIZED, do_resize=False)
    print(f"\n{frames}: at most {(ours - qwens).abs().max():.1e} apart")
    assert (ours - qwens).abs().max() < 1e-5


def test_the_patches_are_near_those_that_qwen_resizes_itself():
    """It resizes bytes of RGB, and we the video's own planes. Single pixels near black or white differ the most."""
    ours, qwens = patches_and_qwens(Frames.video_llm(0.5, 2, 4), Transform().dtype("uint8"))
    levels = (ours - qwens).abs() * 255 * max(OPENAI_CLIP.std)
    print(f"\nresized by each: {levels.mean():.2f} levels apart on average, and at most {levels.max():.1f}")
    assert levels.mean() < 1


@pytest.mark.parametrize("bins", [80, 128])
@pytest.mark.parametrize("seconds", [0.73, 30])
def test_the_spectrogram_is_whispers(bins, seconds, tmp_path):
    sweep = tmp_path / "sweep.mkv"
    inputs = "-f lavfi -i color=s=16x16:r=2:d=31 -f lavfi -i aevalsrc=0.5*sin(2*PI*(50+120*t)*t):s=44100:d=31"
    subprocess.run(["ffmpeg", "-v", "error", *inputs.split(), "-c:a", "flac", sweep], check=True)
    batch = one_batch(
        [sweep, FILES / "opus.webm", FILES / "no_audio.mp4", *REAL],
        frames=Frames.uniform(2),
        transform=Transform().resize(8),
        audio=(seconds, 16_000),
        log_mel=LogMel(bins, 400, 160, padded_to=30),
    )
    extractor = WhisperFeatureExtractor(feature_size=bins)
    whispers = extractor(list(batch.audio.numpy()), sampling_rate=16_000, return_attention_mask=True)
    difference = abs(batch.tensor("log_mel").numpy() - whispers["input_features"]).max()
    print(f"\n{bins} bins, {seconds} s, {batch.has_audio.sum()} clips with sound: at most {difference:.1e} apart")
    assert difference < 1e-3
    assert numpy.array_equal(batch.tensor_mask("log_mel"), whispers["attention_mask"])
