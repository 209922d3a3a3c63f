"""What Python and PyTorch programmers write from habit either works or is refused, and never means something else."""

import copy
import pickle
import shutil
from collections import UserDict
from pathlib import Path

import numpy
import pytest
import torch

from tch_video import (
    Catalog,
    ClipDataset,
    ClipRequest,
    EncodedVideo,
    Entry,
    Error,
    Frames,
    InvalidArgumentError,
    LabeledBox,
    StorageError,
    Transform,
    View,
)

SMALL = dict(frames=Frames.strided(4, 1), transform=Transform().resize(8), batch_size=2, workers=1)


def new_dataset(videos, **settings):
    return ClipDataset(videos, **SMALL | settings)


def first_batch(videos, **settings):
    return next(iter(new_dataset(videos, **settings)))


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda videos: Catalog.open(videos, classes=Path("classes.txt")), "classes takes a list"),
        (lambda videos: Catalog.open(videos, ignore_columns="caption"), "ignore_columns takes a list"),
        (lambda videos: Catalog.open(videos).with_classes({"walk": 1, "run": 0}), "not one dict"),
        (lambda videos: Catalog.open(videos).with_classes({"walk", "run"}), "sort it"),
        (lambda videos: Catalog.from_entries(str(videos / "run/0.mp4")), "from_entries takes a list"),
        (lambda videos: Catalog.from_entries(set(videos.rglob("*.mp4"))), "sort it"),
        (lambda videos: new_dataset(videos, collate_fields="pose"), "collate_fields takes a list"),
        (lambda videos: new_dataset(videos, views=View("a")), "not one View"),
        (lambda videos: new_dataset(videos, shuffle="False"), "shuffle takes no text"),
        (lambda videos: EncodedVideo(videos / "run/0.mp4", tone_map="no"), "tone_map takes no text"),
        (lambda videos: new_dataset(videos, transform=torch.nn.Sequential(torch.nn.Identity())), "hook="),
        (lambda videos: new_dataset(videos, sampler=lambda video: [0]), "Sampler.custom"),
        (lambda videos: new_dataset(videos, rank=0), "world_size"),
        (lambda videos: new_dataset(videos).set_epoch(-1), "0 or more"),
        (lambda videos: new_dataset(videos, device=torch.float16), "Transform.dtype"),
        (lambda videos: first_batch(videos).to(torch.float16), "Transform.dtype"),
        (lambda videos: first_batch(videos, framework="numpy").to("cpu"), "framework"),
        (lambda _: Entry("a.mp4", label=numpy.array([0, 0, 1])), "for each class"),
        (lambda _: Entry("a.mp4").with_label(torch.tensor([False, True])), "for each class"),
        (lambda _: Entry("a.mp4", boxes=[LabeledBox((0, 0, 9, 9), [0, 1, 1])]), "for each class"),
        (lambda _: Entry("a.mp4", boxes=numpy.zeros((1, 4))), "LabeledBox"),
        (lambda _: ClipRequest.frames("a.mp4", numpy.array([True, False])), "mask"),
    ],
)
def test_what_would_be_misread_is_refused(videos, call, words):
    with pytest.raises(InvalidArgumentError, match=words):
        call(videos)


@pytest.mark.parametrize(
    "hook, words",
    [
        (lambda sample: setattr(sample.info, "labels", 1), "did you mean 'label'"),
        (lambda sample: setattr(sample.info, "video_id", 1), "not 'video_id'"),
        (lambda sample: setattr(sample.info, "label", torch.tensor([0, 0, 1])), "for each class"),
        (lambda sample: sample.select_frames(torch.tensor([True, False, True, False])), "mask"),
        (lambda sample: sample.insert("tokens", UserDict(input_ids=[1])), "each of a tokenizer's outputs"),
    ],
)
def test_a_hook_is_told_of_a_change_that_would_be_lost_or_misread(videos, hook, words):
    with pytest.raises(Error, match=words):
        first_batch(videos, hook=hook)


def test_arrays_and_generators_serve_as_lists(videos):
    def keep_left(sample):
        sample.info.boxes = (box for box in sample.info.boxes if box.corners[0] == 0)
        sample.select_frames(torch.tensor([0, 3]))

    boxes = [LabeledBox(numpy.array([left, 0, left + 80, 48]), numpy.int64(1)) for left in (0, 80)]
    entries = (Entry(path, label=torch.tensor([0, 1]), boxes=iter(boxes)) for path in sorted(videos.rglob("*.mp4")))
    catalog = Catalog.from_entries(entries).with_classes(numpy.array(["a", "b", "c"]))
    batch = first_batch(catalog, weights=torch.ones(6), collate_fields=set(), hook=keep_left).to("cpu")
    assert batch.labels.tolist() == [[1, 1, 0]] * 2
    assert batch.boxes.tolist() == [[0, 0, 0, 4, 4], [1, 0, 0, 4, 4]]
    assert batch.video.shape == (2, 3, 2, 8, 8)


def test_a_setting_cannot_be_assigned(videos):
    with pytest.raises(AttributeError, match="batch_size="):
        new_dataset(videos).batch_size = 4


def test_entries_and_their_sources_are_found_by_value(videos):
    catalog = Catalog.open(videos)
    held_out = {catalog[1], catalog[4]}
    assert list(catalog.filter(lambda entry: entry not in held_out)) == [catalog[index] for index in (0, 2, 3, 5)]
    assert catalog[0].with_field("a", numpy.nan) == catalog[0].with_field("a", numpy.nan) != catalog[0]
    assert catalog[0].with_label(1) != catalog[0]
    seen = {clip.source for clip in first_batch(catalog).clips}
    assert len(catalog.filter(lambda entry: entry.source not in seen)) == 4


def test_a_copy_does_not_load_another_dataset(videos, monkeypatch):
    monkeypatch.chdir(videos.parent)
    dataset = new_dataset("videos")
    stored = pickle.dumps(dataset)
    assert len(list(copy.deepcopy(dataset))) == 3

    shutil.copytree(videos, "elsewhere/videos")
    monkeypatch.chdir("elsewhere")
    Path("videos/run").rename("videos/jump")
    with pytest.raises(StorageError, match="videos: the dataset had other classes"):
        list(pickle.loads(stored))
    Path("videos/jump/0.mp4").unlink()
    with pytest.raises(StorageError, match="had 6 entries when it was opened, and a copy finds 5"):
        list(pickle.loads(stored))


def test_an_option_that_is_none_is_not_given(videos):
    (videos.parent / "table.csv").write_text("path,split\nvideos/run/0.mp4,train\nvideos/run/1.mp4,val\n")
    assert len(Catalog.open(f"{videos.parent}/table.csv:val", label_column=None)) == 1
