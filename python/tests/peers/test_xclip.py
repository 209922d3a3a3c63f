"""examples/xclip, with the real model on real videos. With `-s` it prints how closely the logits agree."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from tch_video import Catalog
from torchcodec.decoders import VideoDecoder

ROOT = Path(__file__).resolve().parents[3]
VIDEOS = ROOT.parent / "shared/videos/k256"
CLASSES = [
    *("abseiling", "arm wrestling", "playing basketball", "juggling soccer ball", "playing guitar"),
    *("cooking", "dancing", "riding a bike", "swimming", "brushing teeth"),
]

pytestmark = pytest.mark.skipif(not VIDEOS.is_dir(), reason=f"needs videos in {VIDEOS}")


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "examples/xclip/xclip.py")))


@pytest.fixture(scope="module")
def classifier(example):
    return example.Classifier("microsoft/xclip-base-patch32", CLASSES).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def batch(example, classifier):
    catalog = Catalog.open(VIDEOS)
    (batch,) = example.load(catalog, classifier, training=False, batch_size=len(catalog))
    return batch


@pytest.fixture(scope="module")
def logits(classifier, batch):
    return classifier(batch.video)


def from_torchcodec(clip):
    return VideoDecoder(clip.source).get_frames_at(clip.indices).data


def from_accurate_ffmpeg(clip):
    wanted = "+".join(f"eq(n\\,{index})" for index in clip.indices)
    filters = f"select={wanted},scale=flags=bilinear+accurate_rnd+full_chroma_int,format=rgb24"
    command = [Path(sys.prefix, "bin/ffmpeg"), "-v", "error", "-i", clip.source, "-vf", filters]
    pixels = subprocess.check_output([*command, "-fps_mode", "passthrough", "-f", "rawvideo", "-"])
    size = VideoDecoder(clip.source).metadata
    frames = torch.frombuffer(bytearray(pixels), dtype=torch.uint8).view(-1, size.height, size.width, 3)
    return frames.permute(0, 3, 1, 2)


# torchcodec repeats chroma where FFmpeg's accurate conversion interpolates it, and most of the gap comes from that.
@pytest.mark.parametrize(
    ("read", "mean_gap", "probability_gap"), [(from_torchcodec, 1.0, 0.05), (from_accurate_ffmpeg, 0.25, 0.02)]
)
def test_logits_agree_with_those_from_the_models_own_processor(
    classifier, batch, logits, read, mean_gap, probability_gap
):
    videos = [list(read(clip)) for clip in batch.clips]
    inputs = classifier.processor(text=CLASSES, videos=videos, padding=True, return_tensors="pt")
    expected = classifier.model(**inputs).logits_per_video

    gaps = (logits - expected).abs()
    # Softmax does not see what a clip's logits have in common.
    centred = ((logits - expected) - (logits - expected).mean(dim=1, keepdim=True)).abs()
    probabilities = (logits.softmax(dim=1) - expected.softmax(dim=1)).abs()
    print(
        f"\n{read.__name__}: logits from {expected.min():.1f} to {expected.max():.1f} differ by {gaps.mean():.2f} "
        f"(at most {gaps.max():.2f}), centred by {centred.mean():.2f} (at most {centred.max():.2f}), "
        f"and probabilities by at most {probabilities.max():.3f}"
    )
    assert torch.equal(logits.argmax(dim=1), expected.argmax(dim=1))
    assert gaps.mean() < mean_gap
    assert probabilities.max() < probability_gap


def test_the_model_knows_what_it_sees(batch, logits):
    found = {Path(clip.source).name: CLASSES[best] for clip, best in zip(batch.clips, logits.argmax(dim=1))}
    assert found["abseiling_k400.mp4"] == "abseiling"


def test_fine_tuning_lowers_the_loss_and_the_saved_model_keeps_that(example, tmp_path, capsys):
    # Names that say nothing about the videos, so that there is something to learn.
    table = tmp_path / "videos.csv"
    table.write_text(f"path,label\n{VIDEOS / 'demo.mp4'},first kind\n{VIDEOS / 'abseiling_k400.mp4'},second kind\n")

    def validation_losses(*options):
        example.main([str(table), str(table), "--batch-size", "2", "--device", "cpu", *options])
        return [float(loss) for loss in re.findall(r"validation loss ([\d.]+)", capsys.readouterr().out)]

    losses = validation_losses("--epochs", "3", "--save", str(tmp_path / "tuned"))
    reloaded = validation_losses("--epochs", "0", "--model", str(tmp_path / "tuned"))
    print(f"\nvalidation losses: {losses}")
    assert len(losses) == 4
    assert losses[-1] < losses[0] / 2
    assert reloaded == pytest.approx(losses[-1:], abs=1e-3)
