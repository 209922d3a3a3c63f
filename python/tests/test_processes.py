"""The GIL, Ctrl-C, exiting, pickling, forking and a DataLoader's workers."""

import os
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset

from tch_video import Catalog, ClipDataset, EncodedVideo, Entry, Frames, InvalidArgumentError, Rank, Transform

PRELUDE = """
import io, os, signal, sys, threading, time, warnings
from tch_video import *
VIDEO, LONG, SERVER, FOLDER = sys.argv[1:]
STALLED = SERVER + "/stalled/a.mp4"
warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)

def new_dataset(source=VIDEO, count=8, framework="numpy", **settings):
    videos = Catalog.from_entries([Entry(source)] * count)
    transform = Transform().random_resized_crop(16)
    return ClipDataset(
        videos, frames=Frames.strided(2, 1), transform=transform, batch_size=2, workers=2, framework=framework, **settings
    )

def small(source):
    return EncodedVideo(source, width=8, height=8, audio=False, threads=2, framework="numpy")

class SlowFile(io.RawIOBase):
    def __init__(self, path, pause):
        self.pause, self.data = pause, io.BytesIO(open(path, "rb").read())
        self.seek = self.data.seek

    def read(self, count):
        time.sleep(self.pause)
        return self.data.read(count)
"""


@pytest.fixture(scope="module")
def video(corpus):
    return corpus / "h264_baseline.mp4"


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """It takes many seconds to decode."""
    folder = tmp_path_factory.mktemp("long")
    ffmpeg = ["ffmpeg", "-v", "error"]
    source = ["-f", "lavfi", "-i", "color=size=1280x720:duration=4"]
    subprocess.run([*ffmpeg, *source, "-preset", "ultrafast", folder / "part.mov"], check=True)
    (folder / "videos").mkdir()
    long = folder / "videos/long.mp4"
    subprocess.run([*ffmpeg, "-stream_loop", "500", "-i", folder / "part.mov", "-c", "copy", long], check=True)
    return long


@pytest.fixture(scope="module")
def server(corpus):
    command = [sys.executable, Path(__file__).parent / "scripts/serve.py", corpus]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        process.kill()


@pytest.fixture
def start(video, long_video, server, tmp_path):
    """Starts Python with these arguments, or with a program, in a process group that ends with the test."""
    processes = []
    variables = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    variables |= {"NO_PROXY": "127.0.0.1", "AWS_ENDPOINT_URL": server, "AWS_SKIP_SIGNATURE": "true"}

    def start(*arguments, program=None):
        if program:
            arguments = ["-c", PRELUDE + textwrap.dedent(program), video, long_video, server, tmp_path]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen([sys.executable, *arguments], env=variables, start_new_session=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


def assert_ends_cleanly(process):
    output, errors = process.communicate(timeout=120)
    assert (process.returncode, errors, output) == (0, "", "done\n")


def new_dataset(videos, **settings):
    transform = Transform().random_resized_crop(8)
    return ClipDataset(videos, frames=Frames.strided(2, 1), transform=transform, batch_size=2, workers=1, **settings)


def contents(batches):
    return [([clip.video_id for clip in batch.clips], batch.video.tolist()) for batch in batches]


def test_other_threads_run_while_a_video_is_decoded(long_video):
    video = EncodedVideo(long_video, threads=1, framework="dlpack")
    decoding = threading.Thread(target=video.get_frames, args=([99, 199, 299, 399],))
    turns = 0
    # With this, a thread gets the GIL only if another gives it up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        decoding.start()
        while decoding.is_alive():
            turns += 1
            time.sleep(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert turns > 10


def test_other_threads_run_while_a_batch_is_waited_for(video):
    released = threading.Event()
    threading.Timer(0.3, released.set).start()
    dataset = new_dataset(Catalog.from_entries([video] * 2), hook=lambda it: it.insert("ok", released.wait(60)))
    assert next(iter(dataset)).tensor("ok").all()


#: What comes first, what Ctrl-C breaks off, and what must work afterwards.
INTERRUPTED = {
    "an epoch that waits for a server": ("it = new_dataset(STALLED, check_files=False)", "list(it)", ""),
    "an epoch that waits for a hook": (
        "go = threading.Event(); it = new_dataset(hook=lambda _: go.wait() and None); epoch = it.epoch(0)",
        "next(epoch)",
        "go.set(); assert len(list(epoch)) == 4",
    ),
    "a long clip": ("it = small(LONG)", "it.get_clip(0, it.duration)", "assert it.get_frames([7]).indices == [7]"),
    "opening a video": ("", "small(STALLED)", ""),
    "opening a catalog": ("", "Catalog.open(SERVER + '/stalled/a.csv')", ""),
    "building a dataset": ("", "new_dataset(STALLED, sampler=Sampler.tiled())", ""),
    "a read that is stuck": (
        "file = SlowFile(LONG, 0); it = small(file); file.pause = 600",
        "with it: it.get_clip(1000, 2000)",
        "",
    ),
    "preparing": ("", "Preparation().run(os.path.dirname(LONG), FOLDER)", ""),
}


@pytest.mark.parametrize("case", INTERRUPTED)
def test_ctrl_c_works_within_a_second(start, case):
    before, call, after = INTERRUPTED[case]
    program = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        {before}
        def press():
            global pressed
            pressed = time.monotonic()
            os.kill(os.getpid(), signal.SIGINT)
        threading.Timer(0.5, press).start()
        try:
            {call}
        except KeyboardInterrupt:
            assert time.monotonic() - pressed < 1
            print("done")
        {after}
    """
    assert_ends_cleanly(start(program=program))


def test_ctrl_c_ends_the_command(start, long_video, tmp_path):
    process = start("-m", "tch_video", "prepare", long_video.parent, tmp_path / "copy")
    while not (tmp_path / "copy").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.wait(1) == -signal.SIGINT


EXITING = {
    "in mid-epoch": "it = iter(new_dataset(count=1000)); next(it)",
    "with a server that stalls": "it = new_dataset(STALLED, check_files=False).epoch(0)",
    "with hooks running": "it = iter(new_dataset(count=1000, hook=lambda it: it.insert('a', busy(0.05)))); next(it)",
    "with a hook that never returns": "it = new_dataset(hook=lambda _: busy(600)).epoch(0); time.sleep(0.5)",
    "with hooks in torch": """
        import torch
        def hook(sample): sample.video = sample.video + sum(torch.rand(99, 99).sum() for _ in range(99))
        it = iter(new_dataset(count=1000, hook=hook, framework="torch")); next(it)
    """,
    "with a file being read": "it = iter(new_dataset(SlowFile(VIDEO, 0.02), count=1000)); next(it)",
    "with a daemon thread in an epoch": "in_daemon(lambda: list(new_dataset(count=99999, hook=lambda _: None)))",
    "with a daemon thread in a clip": "it = small(LONG); in_daemon(lambda: it.get_clip(0, it.duration))",
    "with a daemon thread that has tensors": """
        import torch
        it = new_dataset(count=99999, framework="torch")
        in_daemon(lambda: [batch.video.mean() for batch in it])
    """,
}


@pytest.mark.parametrize("case", EXITING)
def test_the_interpreter_exits_cleanly(start, case):
    helpers = """
        def busy(seconds, clock=time.monotonic):
            end = clock() + seconds
            while clock() < end: pass
            return 0

        def in_daemon(work):
            threading.Thread(target=work, daemon=True).start()
            time.sleep(1)

        class Lingering:
            # Other threads get a turn while the interpreter is taken apart.
            def __del__(self, sleep=time.sleep): sleep(0.2)
        sys.modules["lingering"] = Lingering()
    """
    assert_ends_cleanly(start(program="\n".join(map(textwrap.dedent, [helpers, EXITING[case], "print('done')"]))))


FORKED = {
    "a path": "VIDEO",
    "a file object": "Source(SlowFile(VIDEO, 0.01))",
    "a URL": "SERVER + '/moved/h264_baseline.mp4'",
    "a store": "'s3://bucket/h264_baseline.mp4'",
}


@pytest.mark.parametrize("source", FORKED)
def test_a_child_that_is_forked_in_mid_epoch_works_and_harms_nothing(start, source):
    program = f"""
        import gc
        source = {FORKED[source]}
        def pixels(batches): return [batch.video.tolist() for batch in batches]
        def frames(reader): return reader.get_frames([9, 2]).video.tolist()
        dataset, reader = new_dataset(source, hook=lambda it: it.insert("a", 1)), small(source)
        truth = new_dataset()
        assert frames(reader) == frames(small(VIDEO))

        for number, role in enumerate(["uses", "drops", "exits"]):
            loop = iter(dataset)
            first = next(loop)
            # So that the fork comes in the middle of a read.
            threading.Thread(target=small, args=(source,)).start()
            time.sleep(0.005)
            if (child := os.fork()) == 0:
                if role == "uses":
                    assert dataset.state_dict()["epoch"] == number + 1
                    assert pixels(dataset) == pixels(truth.epoch(number + 1))
                    assert frames(reader) == frames(small(VIDEO))
                    try:
                        next(loop)
                        sys.exit("the parent's epoch went on")
                    except InvalidArgumentError as error:
                        assert "forked" in str(error)
                if role == "drops":
                    del dataset, reader, loop, first, truth, source
                    gc.collect()
                sys.exit()
            assert pixels([first, *loop]) == pixels(truth.epoch(number))
            assert os.waitpid(child, 0)[1] == 0
            assert frames(reader) == frames(small(VIDEO))
        print("done")
    """
    assert_ends_cleanly(start(program=program))


def add_id(sample):
    sample.insert("id", sample.info.video_id)


def test_readers_catalogs_and_datasets_pickle(video):
    def again(value):
        return pickle.loads(pickle.dumps(value))

    with open(video, "rb") as file:
        for source in (video, video.read_bytes(), file):
            reader = EncodedVideo(source, transform=Transform().random_crop(8), seed=0)
            reader.reseed(3)
            assert again(reader).get_frames([4]).video.equal(reader.get_frames([4]).video)

    catalog = Catalog.from_entries(Entry(video).with_label(label) for label in range(6)).filter(lambda it: it.label)
    assert [(entry.source, entry.label) for entry in again(catalog)] == [(it.source, it.label) for it in catalog]

    dataset = new_dataset(catalog, hook=add_id)
    batch = next(iter(dataset))
    assert contents([again(batch)]) == contents([batch])
    copy = again(dataset)
    assert contents(copy) == contents(dataset.epoch(1))
    assert len(again(copy.catalog)) == 5
    assert all(batch.tensor("id").tolist() == [clip.video_id for clip in batch.clips] for batch in copy)


class FramesOf(Dataset):
    def __init__(self, reader, catalog):
        self.reader, self.catalog = reader, catalog

    def __len__(self):
        return len(self.catalog)

    def __getitem__(self, index):
        opened = EncodedVideo(self.catalog[index].source, threads=1)
        return torch.stack([reader.get_frames([3 * index]).video for reader in (self.reader, opened)])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
class TestInADataLoader:
    def test_readers_and_catalogs_work(self, video, method):
        frames = FramesOf(EncodedVideo(video, threads=2), Catalog.from_entries([video] * 4))
        expected = [frames[index] for index in range(4)]
        loader = DataLoader(frames, batch_size=4, num_workers=1, multiprocessing_context=method, timeout=120)
        assert next(iter(loader)).equal(torch.stack(expected))

    def test_workers_share_a_dataset(self, video, method):
        catalog = Catalog.from_entries([video] * 8)
        dataset = new_dataset(catalog, hook=add_id)
        next(iter(dataset))
        dataset.set_epoch(3)
        loader = DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context=method, timeout=120)
        batches = contents(loader)
        assert sorted(video for videos, _ in batches for video in videos) == list(range(8))
        assert batches[1::2] == contents(new_dataset(catalog, rank=Rank(1, 2)).epoch(3))


class Wrapper(IterableDataset):
    def __init__(self, dataset):
        self.dataset = dataset

    def __iter__(self):
        return iter(self.dataset)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_that_would_repeat_each_other_are_refused(video):
    dataset = Wrapper(new_dataset(Catalog.from_entries([video] * 8), rank=Rank(0, 2)))
    with pytest.raises(InvalidArgumentError, match="same batches"):
        list(DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context="fork", timeout=120))
