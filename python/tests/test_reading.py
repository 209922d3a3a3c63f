import gc
import io
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import torch

import tch_video
from tch_video import EncodedVideo, Frames, ImageSeries, Limits, Source, Transform

FILES = Path(__file__).parents[2] / "tests/corpus/files"
CASES = json.loads((FILES / "manifest.json").read_text())["files"]
PLAIN = FILES / "h264_baseline.mp4"
BYTES = Transform().dtype("uint8").layout("thwc")


@pytest.mark.parametrize("case", [case for case in CASES if case["expect"] == "ok"], ids=lambda case: case["name"])
def test_a_video_is_as_the_manifest_says(case):
    with EncodedVideo(FILES / case["name"], audio=False, threads=1) as video:
        truth = case["video"]
        assert (len(video), video.width, video.height) == (len(truth["frames"]), truth["width"], truth["height"])
        assert video.frame_times == pytest.approx(truth["times"], abs=2e-3)


def test_frames_in_any_order_are_those_of_the_ffmpeg_command():
    command = ["ffmpeg", "-v", "error", "-i", PLAIN, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    truth = numpy.frombuffer(subprocess.check_output(command), numpy.uint8).reshape(-1, 96, 160, 3).astype(float)
    video = EncodedVideo(PLAIN, transform=BYTES, framework="numpy")
    draws = random.Random(1)
    for kind in [list, numpy.array, torch.tensor, iter]:
        indices = draws.choices(range(len(video)), k=5)
        frames = video.get_frames(kind(indices)).video
        assert [abs(truth - frame).mean((1, 2, 3)).argmin() for frame in frames] == indices
        assert abs(truth[indices] - frames).mean() < 3


def test_every_way_of_asking_gives_the_same_frames():
    video = EncodedVideo(PLAIN)
    clip = video.get_clip(0.4, 0.6)
    assert (clip.indices, list(video.indices_between(0.4, 0.6))) == ([10, 11, 12, 13, 14],) * 2
    assert (clip.video.dtype, clip.video.shape, clip.audio.shape) == (torch.float32, (3, 5, 96, 160), (8820,))
    assert torch.equal(video.get_audio(0.4, 0.6), clip.audio)
    assert torch.equal(video.get_frames_shown_at(numpy.array(clip.times) + 0.01).video, clip.video)
    assert torch.equal(video.get_frames_nearest(clip.times, 0.001).video, clip.video)
    assert torch.equal(torch.stack([frame.image for frame in video.iter_frames(10, 15)], 1), clip.video)
    assert video.sample_indices(Frames.uniform(3), 0.4, 0.6) == [10, 12, 14]
    assert repr(clip) == "Clip(video=float32[3, 5, 96, 160], audio=float32[8820])"


class Trickle(io.RawIOBase):
    """A file object that gives a few bytes at a time."""

    def __init__(self, data, fails_after=float("inf")):
        self.inner = io.BytesIO(data)
        self.fails_after = fails_after

    def seek(self, *place):
        return self.inner.seek(*place)

    def read(self, count):
        if self.inner.tell() > self.fails_after:
            raise ConnectionResetError("the line is down")
        return self.inner.read(min(count, 1000))


@pytest.mark.parametrize("kind", ["text", "bytes", "bytearray", "memory", "file", "closed file", "trickle"])
def test_every_kind_of_source_gives_the_same_frames(kind):
    data = PLAIN.read_bytes()
    with PLAIN.open("rb") as file:
        others = {"text": str(PLAIN), "bytes": data, "bytearray": bytearray(data), "memory": io.BytesIO(data)}
        video = EncodedVideo((others | {"trickle": Trickle(data)}).get(kind, file))
        if kind == "closed file":
            file.close()
        assert torch.equal(video.get_frames([70, 3]).video, EncodedVideo(PLAIN).get_frames([70, 3]).video)


def test_a_file_object_that_fails_gives_its_cause():
    with pytest.raises(OSError, match="the line is down"):
        EncodedVideo(Trickle(PLAIN.read_bytes(), fails_after=3000)).get_frames([70])


def test_a_name_that_is_not_unicode_opens(tmp_path):
    path = tmp_path / "caf\udce9.mp4"
    path.write_bytes(PLAIN.read_bytes())
    assert len(EncodedVideo(path)) == 75
    assert tch_video.Catalog.open(tmp_path)[0].source.path == path


def test_a_folder_of_images_is_a_video(tmp_path):
    subprocess.check_call(["ffmpeg", "-v", "error", "-i", PLAIN, "-frames:v", "6", tmp_path / "%d.png"])
    video = EncodedVideo(Source.from_images(tmp_path, ImageSeries(fps=2, numbers=range(2, 6))))
    assert (len(video), video.duration) == (4, 2.0)


def test_frameworks_share_one_array_which_outlives_its_reader():
    video = EncodedVideo(PLAIN, framework="dlpack")
    array = video.get_frames([5]).video
    tensor = torch.from_dlpack(array)
    values = numpy.from_dlpack(array)
    assert tensor.data_ptr() == values.ctypes.data
    assert numpy.from_dlpack(array, copy=True).ctypes.data != values.ctypes.data

    del array, tensor
    for index in range(20):
        video.get_frames([index + 6])
    video.close()
    del video
    gc.collect()
    assert numpy.array_equal(values, EncodedVideo(PLAIN).get_frames([5]).video.numpy())


def test_errors_are_ours_and_those_that_python_users_catch():
    with pytest.raises(FileNotFoundError, match="absent.mp4") as caught:
        EncodedVideo(FILES / "absent.mp4")
    assert isinstance(caught.value, tch_video.Error)
    assert (caught.value.kind, caught.value.file) == ("not_found", str(FILES / "absent.mp4"))
    with pytest.raises(ValueError, match="text.mp4") as caught:
        EncodedVideo(FILES / "text.mp4")
    assert isinstance(caught.value, tch_video.InvalidDataError)
    with pytest.raises(TypeError, match="did you mean 'sample_rate'"):
        EncodedVideo(PLAIN, samplerate=16000)
    with pytest.raises(tch_video.Error, match="max_output_bytes"):
        EncodedVideo(PLAIN, limits=Limits(max_output_bytes="1kB")).get_clip(0, 1)
    with pytest.raises(TypeError, match="binary file object"), PLAIN.open() as text:
        EncodedVideo(text)


@pytest.mark.parametrize("indices", [[75], [-1], [2**70], [1.5], ["1"], numpy.array([True, False])])
def test_a_wrong_index_is_an_argument_error(indices):
    with pytest.raises(tch_video.InvalidArgumentError):
        EncodedVideo(PLAIN).get_frames(indices)


def test_a_closed_video_says_so():
    with EncodedVideo(PLAIN) as video:
        pass
    with pytest.raises(ValueError, match="closed"):
        video.get_frames([0])


def test_importing_loads_no_framework():
    script = "import sys, tch_video; print(sorted({'torch', 'numpy', 'jax'} & set(sys.modules)), open('/proc/self/maps').read().count('libtorch'))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] 0\n"
