import io
import json
import os
import pickle
import subprocess
import sys

import numpy
import PIL.Image
import pytest
import torch

import tch_video
from tch_video import Catalog, ClipDataset, EncodedVideo, Frames, Preparation, Preview, VideoWriter, write_video


def probe(path):
    command = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", path]
    return json.loads(subprocess.check_output(command))["streams"]


def test_prepare_copies_a_dataset(videos, tmp_path):
    progress = []
    report = Preparation(short_side=48, on_progress=lambda *done: progress.append(done)).run(videos, tmp_path / "copy")
    assert (len(report.videos), report.failures, max(progress)) == (6, [], (6, 6))
    picture = probe(report.videos[0].path)[0]
    assert (picture["width"], picture["height"], picture["nb_read_frames"]) == (80, 48, "75")
    assert Catalog.open(tmp_path / "copy").classes == ["run", "walk"]


def test_a_notebook_gets_the_preview_that_is_saved(videos, tmp_path):
    batch = next(iter(ClipDataset(videos, frames=Frames.strided(3, 2), batch_size=2)))
    batch.save_preview(tmp_path / "batch.png")
    shown = PIL.Image.open(io.BytesIO(Preview(batch)._repr_png_()))
    assert numpy.array_equal(shown, PIL.Image.open(tmp_path / "batch.png"))
    assert PIL.Image.open(io.BytesIO(Preview(batch, clips=1).to_png())).height < shown.height


def test_a_preview_shows_each_field_that_is_named(corpus):
    entry = tch_video.Entry(corpus / "h264_baseline.mp4", fields={"caption": "a cat", "speed": 2})
    [batch] = ClipDataset(Catalog.from_entries([entry]), frames=Frames.strided(3, 2))
    one, listed, both = (Preview(batch, field=it).to_png() for it in ["caption", ["caption"], ["caption", "speed"]])
    assert one == listed != both


@pytest.mark.parametrize("kind", [torch.clone, torch.Tensor.numpy, lambda video: video.clone().requires_grad_()])
def test_a_written_video_reads_back(corpus, tmp_path, kind):
    clip = EncodedVideo(corpus / "h264_baseline.mp4").get_clip(0, 0.4)
    # The permutation leaves it without contiguous memory.
    write_video(
        tmp_path / "a.mp4", kind(clip.video.permute(1, 2, 3, 0)), 25, layout="thwc", audio=clip.audio, sample_rate=44100
    )
    picture, sound = probe(tmp_path / "a.mp4")
    assert (picture["nb_read_frames"], sound["sample_rate"], sound["channels"]) == ("10", "44100", 1)
    assert (EncodedVideo(tmp_path / "a.mp4").get_clip(0, 1).video - clip.video).abs().mean() < 4


def test_a_writer_leaves_a_file_only_if_its_block_succeeds(tmp_path):
    with VideoWriter(tmp_path / "a.webm", 10) as writer:
        writer.write(torch.zeros(3, 2, 16, 16))
        writer.write_for(torch.zeros(3, 16, 16), 0.5)
    assert probe(tmp_path / "a.webm")[0]["nb_read_frames"] == "3"
    with pytest.raises(tch_video.InvalidArgumentError), VideoWriter(tmp_path / "b.mp4", 10) as writer:
        writer.write(torch.zeros(3, 2, 16, 16))
        writer.write(torch.zeros(3, 2, 32, 16))
    assert os.listdir(tmp_path) == ["a.webm"]


def test_accuracy_over_ranks_is_that_of_the_mean_softmax(videos):
    logits = torch.randn(6, 3, 4, generator=torch.Generator().manual_seed(2)) * 3
    total = tch_video.Accuracy()
    for rank in range(4):
        accuracy = tch_video.Accuracy()
        settings = dict(mode="evaluation", sampler=tch_video.Sampler.evenly(3), rank=tch_video.Rank(rank, 4))
        for batch in ClipDataset(videos, frames=Frames.strided(1, 1), batch_size=2, **settings):
            accuracy.add(batch.clips, torch.stack([logits[clip.video_id, clip.clip_id] for clip in batch.clips]))
        total.merge(pickle.loads(pickle.dumps(accuracy)))
    is_right = logits.softmax(2).mean(1).argsort(1, descending=True) == torch.tensor([0, 0, 0, 1, 1, 1])[:, None]
    assert [total.top(k) for k in [1, 2, 3]] == [is_right[:, :k].sum().item() / 6 for k in [1, 2, 3]]
    assert (total.video_count, sum(map(sum, total.confusion()))) == (6, 6)
    with pytest.raises(ValueError, match="shape"):
        total.add(batch.clips, logits)


def test_the_command_comes_with_the_package(videos):
    command = [sys.executable, "-m", "tch_video"]
    assert len(subprocess.check_output([*command, "list", "--json", videos]).splitlines()) == 6
    failed = subprocess.run([*command, "info", videos / "absent.mp4"], capture_output=True, text=True)
    assert failed.returncode != 0 and "absent.mp4" in failed.stderr


def test_the_stubs_match_the_module(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "tch_video._native"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"MYPYPATH": os.path.dirname(tch_video.__path__[0])},
    )
    assert done.returncode == 0, done.stdout
