"""`tch_video.decord` against the corpus manifest and the ffmpeg command."""

import copy
import io
import json
import multiprocessing
import os
import pickle
import re
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tch_video
import tch_video.decord as decord
from tch_video.decord import AudioReader, AVReader, DECORDError, DECORDLimitReachedError, VideoReader

CORPUS = Path(__file__).parents[2] / "tests/corpus/files"
MANIFEST = {file["name"]: file for file in json.loads((CORPUS / "manifest.json").read_text())["files"]}
# Each frame shows its own index.
PLAIN = CORPUS / "h264_b_pyramid.mp4"


def names(expect):
    return [name for name, file in MANIFEST.items() if file["expect"] == expect and name != "large_frames.mp4"]


def shown(frames):
    """The number that a frame of the corpus has drawn on it, or those of a batch."""
    pixels = frames.asnumpy()
    height, width = pixels.shape[-3:-1]
    bits = pixels[..., height // 4, (np.arange(10) * 2 + 1) * width // 20, 1] > 128
    return (bits @ (1 << np.arange(9, -1, -1))).tolist()


def ffmpeg(path, *arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *arguments, "-"])


def ffmpeg_audio(path, rate, channels):
    raw = ffmpeg(path, "-ar", str(rate), "-ac", str(channels), "-f", "f32le")
    return np.frombuffer(raw, np.float32).reshape(-1, channels).T


def joined(pieces):
    return np.concatenate([piece.asnumpy() for piece in pieces], axis=1)


def run_python(code, folder):
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def reader():
    return VideoReader(str(PLAIN), ctx=decord.cpu(0), num_threads=1)


@pytest.mark.parametrize("name", names("ok"))
def test_the_corpus_has_the_frames_and_times_of_its_manifest(name):
    truth = MANIFEST[name]["video"]
    reader = VideoReader(CORPUS / name, num_threads=1, fault_tol=0)
    count = len(truth["frames"])
    assert len(reader) == count
    indices = [count - 1, count // 3, 0, count // 3, count * 2 // 3]
    batch = reader.get_batch(indices)
    assert (batch.shape, batch.dtype) == ((5, truth["height"], truth["width"], 3), "uint8")
    assert shown(batch) == [truth["frames"][index] for index in indices]
    starts, ends = reader.get_frame_timestamp(range(count)).T
    assert starts == pytest.approx(truth["times"], abs=truth["time_tolerance"])
    assert (ends[:-1] == starts[1:]).all()
    assert reader.get_avg_fps() == pytest.approx(count / ends[-1])


@pytest.mark.parametrize("name", [*names("error"), "absent.mp4"])
def test_a_file_without_video_is_an_error_that_names_it(name):
    with pytest.raises(DECORDError, match=name) as caught:
        VideoReader(CORPUS / name)
    assert isinstance(caught.value, RuntimeError)
    assert isinstance(caught.value.__cause__, tch_video.Error)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("width", "height", "shape"),
    [(-1, -1, (96, 160)), (120, 64, (64, 120)), (100, -1, (96, 100)), (0, 144, (144, 160))],
)
def test_pixels_are_ffmpegs_and_each_side_is_resized_alone(width, height, shape):
    scale = f"format=gbrp,scale={shape[1]}:{shape[0]}:flags=bilinear+accurate_rnd"
    flags = ["-sws_flags", "bilinear+accurate_rnd+full_chroma_int"]
    raw = ffmpeg(PLAIN, "-frames:v", "4", "-vf", scale, *flags, "-pix_fmt", "rgb24", "-f", "rawvideo")
    expected = np.frombuffer(raw, np.uint8).reshape(4, *shape, 3)
    frames = VideoReader(PLAIN, width=width, height=height)[:4].asnumpy()
    assert frames.shape == expected.shape
    assert np.abs(frames.astype(int) - expected).mean() < 1.5


def test_hdr_is_given_as_it_is_stored():
    truth = MANIFEST["hevc_hlg_bt2020.mp4"]["video"]
    frame = VideoReader(CORPUS / "hevc_hlg_bt2020.mp4")[0].asnumpy()
    for patch in truth["patches"]:
        x, y, width, height = patch["box"]
        colour = frame[y : y + height, x : x + width].mean(axis=(0, 1))
        assert colour == pytest.approx(patch["rgb"], abs=truth["colour_tolerance"])


@pytest.mark.parametrize(
    "key", [0, 74, -1, -75, np.int32(7), slice(3, 30, 4), slice(None, None, -9), slice(-3, 500), slice(9, 9)]
)
def test_indexing_is_that_of_a_list(reader, key):
    assert shown(reader[key]) == list(range(75))[key]
    assert reader.get_frame_timestamp(key)[..., 0] == pytest.approx((np.arange(75) / 25)[key])


def test_a_batch_takes_indices_in_any_form(reader):
    import torch

    array = np.array([50, -1, 3, 3])
    forms = [array, tuple(array), array.astype(np.int8), array.reshape(2, 2), iter(array), [50.9, -1.5, 3.0, 3.2]]
    for indices in [*forms, torch.tensor(array), list(torch.tensor(array))]:
        assert shown(reader.get_batch(indices)) == [50, 74, 3, 3]
    assert array[1] == -1
    assert reader.get_batch([]).shape == (0, 96, 160, 3)


def test_wrong_indices_are_refused(reader):
    for index in [75, -76, 2**70]:
        for read in [reader.__getitem__, reader.seek, reader.seek_accurate, reader.get_frame_timestamp]:
            with pytest.raises(IndexError):
                read(index)
    for index in [75, -76, 2**70, float("nan"), float("inf"), np.uint64(2**64 - 1)]:
        with pytest.raises(IndexError):
            reader.get_batch([0, index])
    with pytest.raises(TypeError, match="mask"):
        reader.get_batch(np.arange(75) > 70)
    with pytest.raises(TypeError):
        reader[1.0]
    with pytest.raises(ValueError, match="seek"):
        reader.skip_frames(-1)


def test_wrong_arguments_are_refused():
    for kind in [VideoReader, AudioReader, AVReader]:
        with pytest.raises(DECORDError, match=r"cpu\(0\)"):
            kind(PLAIN, ctx=decord.gpu(0))
    with pytest.raises(TypeError, match="ctx"):
        VideoReader(PLAIN, 224, 224)
    with pytest.raises(TypeError, match="did you mean 'num_threads'"):
        VideoReader(PLAIN, threads=1)
    with pytest.raises(TypeError, match="binary"):
        VideoReader(io.StringIO("text"))
    with pytest.raises(ValueError, match="only 'native', 'torch'"):
        decord.bridge.set_bridge("mxnet")


def test_next_follows_reads_seeks_and_skips(reader):
    assert [shown(reader.next()) for _ in range(2)] == [0, 1]
    reader.skip_frames(30)
    reader.skip_frames()
    assert shown(reader.next()) == 33
    for seek in [reader.seek, reader.seek_accurate]:
        seek(12)
        assert shown(reader.next()) == 12
    reader[60]
    assert shown(reader.next()) == 61
    reader.get_batch([40, 20])
    assert shown(reader.next()) == 21
    reader.skip_frames(1000)
    with pytest.raises(StopIteration):
        reader.next()
    assert [shown(frame) for frame in reader] == list(range(75))


def test_key_indices_are_in_the_order_of_display():
    path = CORPUS / "h264_open_gop.mp4"
    probe = ["ffprobe", "-v", "error", "-show_entries", "frame=key_frame", "-of", "json", path]
    frames = json.loads(subprocess.run(probe, check=True, capture_output=True).stdout)["frames"]
    assert VideoReader(path).get_key_indices() == [index for index, frame in enumerate(frames) if frame["key_frame"]]
    # Its keyframes are 25 apart, and the first 10 frames are hidden.
    assert VideoReader(CORPUS / "edit_list_preroll.mp4").get_key_indices() == [0, 15, 40]


def test_a_result_is_the_callers_own(reader):
    first = reader.get_batch([5, 6])
    kept = first.asnumpy().copy()
    for _ in range(6):
        reader.get_batch([5, 6]).asnumpy()[:] = 0
    assert np.array_equal(first, kept)
    assert np.array_equal(reader.get_batch([5, 6]), kept)
    assert np.shares_memory(first.asnumpy(), first.asnumpy())
    assert first.asnumpy().flags.c_contiguous


def test_a_file_object_may_be_closed_and_need_not_seek(tmp_path):
    with open(PLAIN, "rb") as file:
        from_file = VideoReader(file)
    with subprocess.Popen(["cat", PLAIN], stdout=subprocess.PIPE) as cat:
        from_pipe = AVReader(cat.stdout)
    buffer = io.BytesIO(b"skip" + PLAIN.read_bytes())
    buffer.seek(4)
    from_deleted = VideoReader(shutil.copy(PLAIN, tmp_path / "a.mp4"))
    os.remove(tmp_path / "a.mp4")
    frames = [from_file[40], from_pipe[40][1], VideoReader(buffer)[40], from_deleted[40]]
    assert list(map(shown, frames)) == [40] * 4


@pytest.mark.parametrize("name", names("recoverable"))
def test_a_wrong_frame_is_never_silent(name, caplog):
    truth = MANIFEST[name]["video"]
    strict = VideoReader(CORPUS / name, num_threads=1)
    delivered = set()
    for index, number in enumerate(truth["frames"]):
        try:
            assert shown(strict[index]) == number
            delivered.add(number)
        except DECORDLimitReachedError as error:
            assert name in str(error) and "fault_tol" in str(error)
    assert delivered >= set(truth["intact_frames"])
    lenient = VideoReader(CORPUS / name, num_threads=1, fault_tol=1.0)
    assert lenient[:].shape[0] == lenient[:].shape[0] == len(truth["frames"])
    warnings = [record for record in caplog.records if record.name == "tch_video.decord" and name in record.message]
    assert len(warnings) == (len(delivered) < len(truth["frames"]))


@pytest.mark.parametrize(
    ("fault_tol", "is_enough"),
    [(-1, False), (0, False), (15, False), (16, True), (15.5, False), (16.0, True), (0.2, False), (0.22, True)]
    + [(1, False), (1.0, True), (np.int64(1), False), (float("inf"), True)],
)
def test_fault_tol_is_a_count_or_a_fraction(fault_tol, is_enough):
    # 16 of its 75 frames are damaged.
    reader = VideoReader(CORPUS / "damaged_packets.mp4", num_threads=1, fault_tol=fault_tol)
    if is_enough:
        assert reader[:].shape[0] == 75
    else:
        with pytest.raises(DECORDError, match="fault_tol"):
            reader[:]


def test_the_torch_bridge_holds_for_its_thread_and_its_block(reader):
    import torch

    expected = torch.from_numpy(reader[2:4].asnumpy())
    with pytest.raises(KeyError), decord.bridge.use_torch():
        assert torch.equal(reader[2:4], expected)
        assert torch.equal(reader[3], expected[1])
        assert AudioReader(PLAIN)[:9].dtype == AVReader(PLAIN)[0][0].dtype == torch.float32
        with ThreadPoolExecutor(1) as pool:
            assert shown(pool.submit(reader.__getitem__, 3).result()) == 3
        raise KeyError
    assert torch.equal(decord.bridge.to_torch(reader[2:4]), expected)
    assert torch.equal(torch.utils.dlpack.from_dlpack(reader[2:4].to_dlpack()), expected)
    decord.bridge.set_bridge("torch")
    frame = reader[2]
    decord.bridge.reset_bridge()
    assert torch.equal(frame, expected[0])
    assert shown(reader[2]) == 2


class Rewinding(VideoReader):
    """What many projects do about decord's growing memory, with attributes whose names might clash."""

    def __init__(self, path, **options):
        super().__init__(path, **options)
        self.path = self._video = self._position = path
        self.seek(0)

    def __getitem__(self, key):
        frames = super().__getitem__(key)
        self.seek(0)
        return frames

    def last(self):
        return self[self._num_frame - 1]


def test_a_subclass_works_and_pickles():
    reader = Rewinding(PLAIN, width=320)
    assert [shown(reader.last()), shown(reader[4:6]), shown(reader.next())] == [74, [4, 5], 0]
    for other in [pickle.loads(pickle.dumps(reader)), copy.deepcopy(reader)]:
        frame = other.next()
        assert (other.path, shown(frame), frame.shape) == (PLAIN, 1, (96, 320, 3))


def send_frame(reader, connection):
    connection.send(reader[60])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_used_reader_works_in_another_process(method):
    reader = AVReader(io.BytesIO(PLAIN.read_bytes()), num_threads=2)
    expected = reader[60][0].asnumpy()
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    child = context.Process(target=send_frame, args=(reader, theirs), daemon=True)
    child.start()
    theirs.close()
    assert ours.poll(60)
    audio, frame = ours.recv()
    child.join()
    assert shown(frame) == 60
    assert np.array_equal(audio, expected)


def test_threads_can_index_one_reader(reader):
    indices = np.random.default_rng(0).integers(75, size=40).tolist()
    with ThreadPoolExecutor(4) as pool:
        assert [shown(frame) for frame in pool.map(reader.__getitem__, indices)] == indices


@pytest.mark.parametrize(("rate", "mono"), [(-1, True), (-1, False), (16_000, True), (44_100, False)])
def test_audio_is_ffmpegs(rate, mono):
    hertz = 48_000 if rate == -1 else rate
    expected = ffmpeg_audio(PLAIN, hertz, 1 if mono else 2)[:, : 3 * hertz]
    pieces, frames = AVReader(PLAIN, sample_rate=rate, mono=mono)[:]
    assert shown(frames) == list(range(75))
    assert {piece.shape for piece in pieces} == {(len(expected), hertz // 25)}
    assert np.abs(joined(pieces) - expected).max() < 0.01
    audio = AudioReader(PLAIN, sample_rate=rate, mono=mono)
    assert (len(audio), audio.sample_rate) == (len(expected), hertz)
    assert audio.duration() == pytest.approx(3, abs=0.03)
    assert np.abs(audio[: 3 * hertz].asnumpy() - expected).max() < 0.01


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.m4a", "a.aac", "a.ogg", "a.opus", "a.ac3", "a.aiff"])
def test_an_audio_file_is_read_as_ffmpeg_reads_it(name, tmp_path):
    path = tmp_path / name
    subprocess.run(["ffmpeg", "-v", "error", "-i", PLAIN, "-vn", "-t", "1.45", path], check=True)
    for rate, channels in [(48_000, 2), (16_000, 1)]:
        expected = ffmpeg_audio(path, rate, channels)
        audio = AudioReader(io.BytesIO(path.read_bytes()), sample_rate=rate, mono=channels == 1)
        assert audio.add_padding() == 0
        assert audio.shape == expected.shape
        # Resampling keeps to the file's clock, on which an MP3's sound starts between two samples of the new rate.
        half_a_step = np.abs(np.diff(expected)).max() / 2
        bound = half_a_step if (name, rate) == ("a.mp3", 16_000) else 0.01
        assert np.abs(audio[:].asnumpy() - expected).max() < bound


@pytest.mark.parametrize(
    "name", ["audio_late.mp4", "audio_short.mp4", "audio_long.mp4", "audio_gap.mkv", "ts_late_start.ts", "opus.webm"]
)
def test_padded_audio_starts_with_the_video_and_has_its_own_length(name):
    truth = MANIFEST[name]["audio"]
    audio = AudioReader(CORPUS / name)
    assert audio.sample_rate == truth["sample_rate"]
    assert audio.duration() == pytest.approx(truth["end"] - truth["start"], abs=0.05)
    assert audio.add_padding() / audio.sample_rate == pytest.approx(truth["start"], abs=0.03)
    assert audio.add_padding() == 0
    loud = np.flatnonzero(np.abs(audio[:].asnumpy()[0]) > 0.1) / audio.sample_rate
    onsets = loud[np.diff(loud, prepend=-1) > 0.1]
    assert onsets == pytest.approx([click["time"] for click in truth["clicks"]], abs=0.003)


def test_damaged_audio_beside_sound_frames_needs_fault_tol():
    command = ["ffprobe", *"-v error -select_streams a:0 -show_entries packet=pos -of default=nw=1:nk=1".split(), PLAIN]
    offset = int(subprocess.check_output(command).split()[70])
    data = bytearray(PLAIN.read_bytes())
    data[offset : offset + 4] = b"\x55" * 4
    with pytest.raises(DECORDError, match="audio is damaged"):
        AVReader(bytes(data))[25:50]
    assert len(AVReader(bytes(data))[:25][0]) == len(AVReader(bytes(data), fault_tol=1.0)[25:50][0]) == 25


def test_audio_that_is_cut_short_and_what_is_no_audio_are_errors(tmp_path, caplog):
    path = tmp_path / "cut.m4a"
    subprocess.run(["ffmpeg", "-v", "error", "-i", PLAIN, "-vn", "-movflags", "faststart", path], check=True)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(DECORDError, match="cut.m4a"):
        AudioReader(path)
    assert AudioReader(path, fault_tol=1.0).duration() == pytest.approx(3, abs=0.05)
    assert "cut.m4a: some of the audio is damaged" in caplog.text
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile cut.m4a\n")
    for path in [tmp_path / "list.wav", tmp_path / "absent.wav", tmp_path, CORPUS / "text.mp4", CORPUS / "empty.mp4"]:
        with pytest.raises(DECORDError, match=path.name):
            AudioReader(path)
    with pytest.raises(DECORDError, match="sample rate"):
        AudioReader(PLAIN, sample_rate=5)


def test_audio_is_indexed_by_sample():
    audio = AudioReader(PLAIN, mono=False)
    whole = audio[:].asnumpy()
    assert whole.shape == audio.shape
    for key in [11_600, -1, slice(11_500, 11_900, 3), slice(None, None, -1000)]:
        assert np.array_equal(audio[key], whole[:, key])
    assert np.array_equal(audio.get_batch([11_600, -1, 0]), whole[:, [11_600, -1, 0]])
    audio[:].asnumpy()[:] = 0
    assert audio[:].asnumpy().any()
    with pytest.raises(IndexError):
        audio[whole.shape[1]]


@pytest.mark.parametrize(
    "name", ["audio_late.mp4", "audio_short.mp4", "audio_gap.mkv", "ts_late_start.ts", "vfr_gap.mp4"]
)
def test_each_click_comes_with_its_frame(name):
    truth = MANIFEST[name]
    reader = AVReader(CORPUS / name, num_threads=1)
    times = np.array(truth["video"]["times"])
    for click in truth["audio"]["clicks"]:
        index = np.searchsorted(times, click["time"] + 0.001) - 1
        audio, frame = reader[index]
        loud = times[index] + np.flatnonzero(np.abs(audio.asnumpy()[0]) > 0.1) / 44_100
        # A frame that is shown for long has earlier clicks too.
        assert loud[loud > click["time"] - 0.1][0] == pytest.approx(click["time"], abs=0.003)
        assert shown(frame) == truth["video"]["frames"][index]


def test_audio_of_scattered_frames_is_that_of_each_alone():
    # The frames of this one start between samples.
    reader = AVReader(CORPUS / "ntsc_29_97.mp4")
    indices = [6, 7, 8, 7, 24, -1, 0, 1]
    pieces, _ = reader.get_batch(indices)
    for index, piece in zip(indices, pieces, strict=True):
        np.testing.assert_allclose(piece, reader[index][0], atol=0.01)
    assert reader.get_batch([])[0] == []
    assert reader._AVReader__audio_reader.sample_rate == 44_100


def test_a_silent_video_has_no_audio_to_read():
    for kind in [AudioReader, AVReader]:
        with pytest.raises(DECORDError, match="no_audio.mp4.*audio stream"):
            kind(CORPUS / "no_audio.mp4")


def test_it_stands_in_for_decord_without_torch():
    code = """
        import importlib.util, sys
        import tch_video.decord
        sys.modules["decord"] = tch_video.decord

        assert importlib.util.find_spec("decord")
        import decord.bridge
        from decord import VideoReader, cpu
        from decord._ffi.base import DECORDError
        from decord.ndarray import NDArray
        from decord.video_reader import VideoReader as SameReader

        assert sys.modules["decord.bridge"] is decord.bridge is sys.modules["tch_video.decord.bridge"]
        assert DECORDError is decord.DECORDError and SameReader is VideoReader
        assert importlib.util.find_spec("decord.video_loader") is None
        assert type(VideoReader("damaged_packets.mp4", ctx=cpu(0), fault_tol=1.0)[:]) is NDArray
        decord.logging.set_level(decord.logging.QUIET)
        VideoReader("damaged_mostly.mp4", fault_tol=1.0)[:]
        assert "torch" not in sys.modules
    """
    done = run_python(code, CORPUS)
    assert "damaged_packets.mp4" in done.stderr
    assert "damaged_mostly.mp4" not in done.stderr


def test_the_code_in_the_manual_runs(tmp_path):
    shutil.copy(PLAIN, tmp_path / "clip.mp4")
    blocks = re.findall(r"```python\n(.*?)```", (CORPUS.parents[2] / "docs/decord.md").read_text(), re.DOTALL)
    done = run_python("".join(blocks) + "import decord; print(decord.__name__, frames.shape)", tmp_path)
    assert done.stdout == "tch_video.decord (16, 224, 224, 3)\n"
