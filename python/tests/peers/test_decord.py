"""`tch_video.decord` beside the real decord: where they agree, each difference in docs/decord.md, and its users."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import decord as real
import numpy as np
import pytest

import tch_video.decord as ours

CORPUS = Path(__file__).parents[3] / "tests/corpus/files"
MANIFEST = {file["name"]: file for file in json.loads((CORPUS / "manifest.json").read_text())["files"]}
# Each frame shows its own index.
PLAIN = "h264_b_pyramid.mp4"
ORDINARY_FILES = [
    PLAIN,
    "h264_baseline.mp4",
    "vp9.webm",
    "mjpeg_full_range.avi",
    "prores_422.mov",
    "ntsc_29_97.mp4",
    "no_edit_list.mp4",
    "rotate_90.mp4",
    "non_square_pixels.mp4",
    "odd_size.webm",
    "bt709.mp4",
    "single_frame.mp4",
]


def both(name, kind="VideoReader", **options):
    return [getattr(module, kind)(str(CORPUS / name), **options) for module in (ours, real)]


def shown(frames):
    """The number that a frame of the corpus has drawn on it, or those of a batch."""
    pixels = frames.asnumpy()
    height, width = pixels.shape[-3:-1]
    bits = pixels[..., height // 4, (np.arange(10) * 2 + 1) * width // 20, 1] > 128
    return (bits @ (1 << np.arange(9, -1, -1))).tolist()


def distance(first, second):
    assert (first.shape, first.dtype) == (second.shape, second.dtype)
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def joined(pieces):
    return np.concatenate([piece.asnumpy() for piece in pieces], axis=1)


def test_every_public_name_is_there_or_is_listed_as_missing():
    page = (CORPUS.parents[2] / "docs/decord.md").read_text()
    missing = page[page.index("## Not provided") :]
    for kind in ["VideoReader", "AudioReader", "AVReader"]:
        assert {name for name in dir(getattr(real, kind)) if name[0] != "_"} <= set(dir(getattr(ours, kind)))
    classes = [name for name, value in vars(real).items() if isinstance(value, type) and name != "TypeCode"]
    assert [name for name in classes if not hasattr(ours, name) and f"`{name}`" not in missing] == []
    assert ours.__version__ == real.__version__


@pytest.mark.parametrize("name", ORDINARY_FILES)
def test_they_agree_on_ordinary_files(name):
    our, their = both(name, num_threads=1)
    assert len(our) == len(their)
    assert our.get_avg_fps() == pytest.approx(their.get_avg_fps(), rel=1e-12)
    assert our.get_key_indices() == their.get_key_indices()
    for indices in [range(len(our)), -1, [0, 0], []]:
        times = [reader.get_frame_timestamp(indices) for reader in (our, their)]
        np.testing.assert_allclose(*times, atol=1e-6, strict=True)
    indices = np.linspace(len(our) - 1, 0, 7)
    batches = [reader.get_batch(indices) for reader in (our, their)]
    assert shown(batches[0]) == shown(batches[1])
    assert distance(*(batch.asnumpy() for batch in batches)) < 2.5


@pytest.mark.parametrize("size", [{"width": 224, "height": 224}, {"width": 80, "height": 48}, {"width": 100}])
def test_they_agree_on_resizing(size):
    assert distance(*(reader[10].asnumpy() for reader in both(PLAIN, **size))) < 3


def test_they_agree_on_the_position_after_any_calls():
    readers = both(PLAIN)
    random = np.random.default_rng(0)
    for _ in range(60):
        index = int(random.integers(1, 60))
        calls = [("seek_accurate", index), ("__getitem__", index), ("get_batch", [index, 60 - index, index])]
        name, argument = calls[random.integers(len(calls))]
        for reader in readers:
            getattr(reader, name)(argument)
            reader.next()
            reader.skip_frames(1 + index % 5)
        assert shown(readers[0].next()) == shown(readers[1].next())
    for reader in readers:
        reader[-1]
        with pytest.raises(StopIteration):
            reader.next()


@pytest.mark.parametrize("name", [PLAIN, "audio_5_1.mp4"])
def test_they_agree_on_mono_audio_at_its_own_rate(name):
    our, their = both(name, "AudioReader")
    assert len(our) == len(their)
    for key in [slice(144_000), 11_600]:
        np.testing.assert_allclose(our[key].asnumpy(), their[key].asnumpy(), atol=1e-5, strict=True)
    our, their = both(name, "AVReader", sample_rate=48_000)
    np.testing.assert_allclose(joined(our[:25][0]), joined(their[:25][0]), atol=1e-5, strict=True)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3"])
def test_they_agree_on_audio_files(name, tmp_path):
    subprocess.run(["ffmpeg", "-v", "error", "-i", CORPUS / PLAIN, "-vn", tmp_path / name], check=True)
    our, their = both(tmp_path / name, "AudioReader")
    np.testing.assert_allclose(our[:].asnumpy(), their[:].asnumpy(), atol=1e-4, strict=True)


def test_they_agree_on_the_padding_of_late_audio():
    our, their = both("audio_late.mp4", "AudioReader")
    assert our.add_padding() == pytest.approx(their.add_padding(), abs=1)


# Where decord is wrong. Each test is a row of the table in docs/decord.md.


@pytest.mark.parametrize("name", ["h264_intra_refresh.mp4", "hevc_10bit.mp4", "mpeg4_b_frames.avi", "ts_late_start.ts"])
def test_decord_gives_other_frames_than_those_asked_for(name):
    our, their = both(name)
    indices = [74, 37, 25, 0, 50]
    assert shown(our.get_batch(indices)) == indices != shown(their.get_batch(indices))


def test_decord_fails_on_vp9_with_threads():
    our, their = both("vp9.webm", num_threads=3)
    indices = [74, 61, 49, 37, 24, 12, 0]
    assert shown(our.get_batch(indices)) == indices
    with pytest.raises(real.DECORDError):
        their.get_batch(indices)


def test_decords_seek_lands_on_a_keyframe_and_takes_it_for_the_frame_sought():
    our, their = both(PLAIN)
    our.seek(30)
    their.seek(30)
    assert shown(our[30]) == 30 != shown(their[30])


@pytest.mark.parametrize("name", ["edit_list_preroll.mp4", "vp8_hidden_frames.webm", "hevc_starts_at_cra.ts"])
def test_decord_counts_frames_that_are_never_shown(name):
    our, their = both(name)
    assert len(our) == len(MANIFEST[name]["video"]["frames"]) < len(their)


def test_decords_key_indices_are_in_the_order_of_decoding():
    our, their = both("h264_open_gop.mp4")
    # It was encoded with a keyframe every 22 frames.
    assert our.get_key_indices() == [0, 22, 44, 66] != their.get_key_indices()


def test_decords_timestamps_fail():
    our, their = both("mpeg4_b_frames.avi")
    assert our.get_frame_timestamp(range(75)).max() == 3
    assert np.abs(their.get_frame_timestamp(range(75))).max() > 1e9
    our, their = both("h264_aac.flv")
    assert np.diff(our.get_frame_timestamp(range(75))).min() > 0 == np.diff(their.get_frame_timestamp(range(75))).min()
    assert our.get_frame_timestamp(slice(2)).shape == (2, 2)
    with pytest.raises(TypeError):
        their.get_frame_timestamp(slice(2))


def test_decords_rate_is_the_headers():
    our, their = both("avi_dropped_frames.avi")
    duration = MANIFEST["avi_dropped_frames.avi"]["video"]["times"][-1] + 1 / 25
    assert len(our) / our.get_avg_fps() == pytest.approx(duration) != len(their) / their.get_avg_fps()


def test_decord_does_not_mirror():
    our, their = both("mirrored.mp4")
    assert shown(our[5]) == 5 != shown(their[5])


@pytest.mark.parametrize("name", ["av1.mp4", "animated.gif", "browser_recording.webm", "raw_stream.h264"])
def test_decord_cannot_open_some_intact_files(name):
    assert shown(ours.VideoReader(str(CORPUS / name))[:]) == MANIFEST[name]["video"]["frames"]
    with pytest.raises(real.DECORDError):
        real.VideoReader(str(CORPUS / name))


def test_decords_fault_tol_neither_tolerates_lost_packets_nor_counts_concealed_frames():
    our, their = both("damaged_packets.mp4", fault_tol=1.0, num_threads=1)
    assert our[:].shape[0] == 75
    with pytest.raises(real.DECORDError):
        their[:]
    for fault_tol in [-1, 0, 1]:
        our, their = both("damaged_bytes.mp4", fault_tol=fault_tol, num_threads=1)
        assert their[:].shape[0] == 75
        with pytest.raises(ours.DECORDLimitReachedError):
            our[:]


@pytest.mark.parametrize("name", ["audio_gap.mkv", "audio_late.mp4", "audio_short.mp4"])
def test_decords_audio_does_not_span_the_frames(name):
    our, their = both(name, "AVReader")
    assert joined(our[:][0]).shape[1] == 3 * 44_100
    assert joined(their[:][0]).shape[1] < 2.5 * 44_100


@pytest.mark.parametrize(("rate", "channels"), [(44_100, 1), (48_000, 2)])
def test_decord_distorts_audio_that_it_resamples_or_gives_in_stereo(rate, channels):
    command = ["ffmpeg", "-v", "error", "-i", CORPUS / PLAIN, *f"-ar {rate} -ac {channels} -f f32le -".split()]
    expected = np.frombuffer(subprocess.check_output(command), np.float32).reshape(-1, channels).T[:, :130_000]
    readers = both(PLAIN, "AudioReader", sample_rate=rate, mono=channels == 1)
    our, their = (np.abs(reader[:130_000].asnumpy() - expected).max() for reader in readers)
    # decord's samples are at times not even numbers.
    assert our < 0.01 and not their <= 0.5


def test_decord_forgets_the_files_own_sample_rate():
    assert [reader.sample_rate for reader in both(PLAIN, "AudioReader")] == [48_000, -1]
    assert [reader[3][0].shape for reader in both(PLAIN, "AVReader", sample_rate=-1)] == [(1, 1920), (1, 0)]


def test_decord_rounds_the_audios_duration_down():
    our, their = both("audio_short.mp4", "AudioReader")
    assert our.duration() == our.shape[1] / 48_000
    assert their.duration() == 1 and their.shape[1] >= 1.5 * 48_000


# Libraries that import decord themselves, each run once on either.

STAND_IN = "import sys, tch_video.decord; sys.modules['decord'] = tch_video.decord\n"
USERS = """
import io, os, pickle, sys
os.environ["FORCE_QWENVL_VIDEO_READER"] = "decord"
import decord
from qwen_vl_utils import vision_process

path = sys.argv[1]
request = {"video": path, "fps": 4, "video_start": 0.5, "resized_height": 112, "resized_width": 168}
video, metadata = vision_process.fetch_video(request, return_video_metadata=True)
found = {"module": decord.__name__, "qwen": video.numpy(), "metadata": metadata}
found["is_found"] = vision_process.is_decord_available()

# This sets the torch bridge, under which qwen-vl-utils does not work.
from pytorchvideo.data.encoded_video_decord import EncodedVideoDecord

for has_audio in [True, False]:
    with open(path, "rb") as file:
        video = EncodedVideoDecord(io.BytesIO(file.read()), decode_audio=has_audio, sample_rate=48000)
    clip = video.get_clip(0.0, 1.0)
    found[has_audio] = video.duration, clip["video"].numpy(), clip["audio"].numpy() if has_audio else clip["audio"]
    video.close()
pickle.dump(found, sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def results():
    def run(code):
        done = subprocess.run([sys.executable, "-c", code, CORPUS / PLAIN], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return pickle.loads(done.stdout)

    our, their = run(STAND_IN + USERS), run(USERS)
    assert (our["module"], their["module"]) == ("tch_video.decord", "decord")
    return our, their


def test_qwen_vl_utils_runs_unchanged(results):
    our, their = results
    assert our["is_found"]
    assert our["metadata"] == their["metadata"]
    assert our["metadata"]["video_backend"] == "decord"
    assert distance(our["qwen"], their["qwen"]) < 2


@pytest.mark.parametrize("has_audio", [True, False])
def test_pytorchvideo_runs_unchanged(results, has_audio):
    (our_duration, our_video, our_audio), (duration, video, audio) = (found[has_audio] for found in results)
    assert our_duration == duration
    assert distance(our_video, video) < 2
    assert distance(our_audio, audio) < 1e-6 if has_audio else our_audio is None
