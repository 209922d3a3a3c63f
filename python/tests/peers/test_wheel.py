"""The installed release wheel: what it carries, and how it gets on with other FFmpegs in its process."""

import importlib.metadata
import json
import subprocess
import sys
from pathlib import Path

import jax
import numpy
import pytest

import tch_video
from tch_video import ClipDataset, EncodedVideo, Frames, Transform

FILES = Path(__file__).parents[3] / "tests/corpus/files"
CASES = json.loads((FILES / "manifest.json").read_text())["files"]

# Each library in turn is imported and used, and then all are used again.
IN_ONE_PROCESS = """
import sys

corpus, folder, *order = sys.argv[1:]
plain = f"{corpus}/h264_baseline.mp4"

def tch_video():
    import tch_video
    for name in ["av1.mp4", "opus.webm"]:
        assert tch_video.EncodedVideo(f"{corpus}/{name}", framework="numpy").get_clip(0, 0.2).video.std() > 10
    video = tch_video.EncodedVideo(plain, sample_rate=48000, framework="numpy")
    clip = video.get_clip(0, 0.4)
    for path in [f"{folder}/a.mp4", f"{folder}/a.webm"]:
        tch_video.write_video(path, clip.video, 25, audio=clip.audio, sample_rate=48000)
        assert abs(tch_video.EncodedVideo(path, framework="numpy").get_clip(0, 0.4).video - clip.video).mean() < 4
    return video.get_frames([40]).video[:, 0].transpose(1, 2, 0)

def torchcodec():
    from torchcodec.decoders import VideoDecoder
    return VideoDecoder(plain, dimension_order="NHWC")[40].numpy()

def av():
    import av
    return list(av.open(plain).decode(video=0))[40].to_ndarray(format="rgb24")

def cv2():
    import cv2
    capture = cv2.VideoCapture(plain)
    return [capture.read()[1] for _ in range(41)][-1][..., ::-1]

def decord():
    import decord
    return decord.VideoReader(plain)[40].asnumpy()

frames = [globals()[name]().astype(float) for name in order * 2]
assert all(abs(frame - frames[0]).mean() < 3 for frame in frames)
"""


@pytest.mark.parametrize(
    "order",
    [
        "tch_video torchcodec av cv2",
        "torchcodec av cv2 tch_video",
        "cv2 av tch_video torchcodec",
        # It makes the symbols of its own old FFmpeg, x264 and libvpx global.
        "decord tch_video",
        "tch_video decord",
    ],
)
def test_it_works_in_one_process_with_other_readers(order, tmp_path):
    subprocess.run([sys.executable, "-c", IN_ONE_PROCESS, FILES, tmp_path, *order.split()], check=True)


def test_it_loads_only_its_own_libraries_and_the_systems():
    listing = subprocess.check_output(["ldd", tch_video._native.__file__], text=True, env={"PATH": "/usr/bin:/bin"})
    outside = {line.split()[0].split(".so")[0] for line in listing.splitlines() if "=>" in line and ".libs/" not in line}
    assert "libc" in outside and outside <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt"}


def test_it_has_its_tag_and_its_licences():
    distribution = importlib.metadata.distribution("tch-video")
    assert "Tag: cp310-abi3-manylinux_2_28_x86_64" in distribution.read_text("WHEEL")
    assert distribution.metadata["License-Expression"] == "GPL-3.0-or-later"
    names = distribution.metadata.get_all("License-File")
    assert all(distribution.read_text(f"licenses/{name}") for name in names)
    for part in ["LICENSE-MIT", "ffmpeg", "x264", "libdav1d", "libvpx", "libopus", "libzlib", "aws-lc-sys", "pyo3"]:
        assert any(name.startswith(part) for name in names), part


@pytest.mark.parametrize("case", [case for case in CASES if case["expect"] != "error"], ids=lambda case: case["name"])
def test_it_decodes_the_corpus(case):
    with EncodedVideo(FILES / case["name"], threads=1, framework="numpy") as video:
        intact = sum(not frame.damaged for frame in video.iter_frames())
        if case["expect"] == "ok":
            assert intact == len(case["video"]["frames"])
            if (case.get("audio") or {}).get("clicks"):
                assert abs(video.get_audio(0, video.duration)).max() > 0.01
        else:
            assert intact > 0


def test_jax_gets_the_batches_that_numpy_gets(videos):
    def first_batch(framework):
        settings = {"frames": Frames.strided(3, 2), "transform": Transform(), "batch_size": 2, "framework": framework}
        return next(iter(ClipDataset(videos, **settings)))

    ours, expected = first_batch("jax"), first_batch("numpy")
    assert isinstance(ours.video, jax.Array) and expected.video.std() > 0
    assert numpy.array_equal(ours.video, expected.video)
    assert numpy.array_equal(ours.labels, expected.labels)
