import json
import logging
import traceback
from pathlib import Path

import numpy
import pytest
import torch

import tch_video
from tch_video import (
    Bucket,
    Catalog,
    ClipDataset,
    EncodedVideo,
    Entry,
    Frames,
    LabeledBox,
    MixUp,
    Sampler,
    Transform,
    View,
)

SMALL = dict(frames=Frames.strided(4, 2), transform=Transform().resize((32, 16)), batch_size=2, workers=2)


def test_a_batch_has_the_frames_and_classes_that_its_clips_name(videos):
    dataset = ClipDataset(videos, **SMALL)
    assert (len(dataset), dataset.clip_count, dataset.class_count) == (3, 6, 2)
    assert repr(dataset) == "ClipDataset(6 videos, 6 clips, 3 batches)"
    clips = [row for batch in dataset for row in zip(batch.video, batch.labels, batch.clips, strict=True)]
    assert sorted(clip.video_id for _, _, clip in clips) == list(range(6))
    for pixels, label, clip in clips:
        assert torch.equal(
            pixels, EncodedVideo(clip.source, transform=SMALL["transform"]).get_frames(clip.indices).video
        )
        assert dataset.catalog.classes[label] == Path(clip.source).parent.name
    assert dataset.report().delivered_clips == 6


def test_batches_that_are_kept_do_not_change(videos):
    dataset = ClipDataset(videos, **SMALL, framework="numpy")
    kept = [(batch.video[1], batch.video[1].copy()) for epoch in dataset.epochs(5) for batch in epoch]
    del dataset
    assert len(kept) == 15 and all(numpy.array_equal(*pair) for pair in kept)


def test_a_table_opens_with_its_fields_and_splits(videos):
    table = videos / "table.csv"
    table.write_text("clip,label,split,speed\nrun/0.mp4,run,train,2.5\nwalk/1.mp4,walk,val,1\nwalk/9.mp4,walk,val,0\n")
    catalog = Catalog.from_table(table, path_column="clip")
    assert (catalog.classes, catalog.splits, catalog.missing()) == (["run", "walk"], ["train", "val"], [2])
    assert (catalog[-2].label, catalog[-2].field("speed"), catalog[-2].source.path) == (1, 1, videos / "walk/1.mp4")
    assert [entry.split for entry in catalog.split("val")] == ["val", "val"]
    fast = catalog.filter(lambda entry: entry.field("speed") > 2).with_classes(["walk", "run"])
    [batch] = ClipDataset(fast, **SMALL, collate_fields=["speed"])
    assert (batch.labels.tolist(), batch.tensor("speed").tolist()) == ([1], [2.5])
    with pytest.raises(IndexError):
        catalog[3]
    with pytest.raises(TypeError, match="did you mean 'path_column'"):
        Catalog.from_table(table, path_colum="clip")


def test_settings_come_from_toml_unless_they_are_given(videos):
    file = videos.parent / "datasets.toml"
    file.write_text(
        'version = 1\n[datasets.mine]\npath = "videos"\n[datasets.mine.loader]\nbatch_size = 3\n'
        "frames = { strided = { count = 2, stride = 5 } }\ntransform = [{ resize = 8 }]\n"
    )
    catalog = Catalog.from_toml(file, "mine")
    assert next(iter(ClipDataset(catalog))).video.shape == (3, 3, 2, 8, 8)
    dataset = ClipDataset(catalog, batch_size=4, audio=(0.1, 8000))
    assert dataset.frames == Frames.strided(2, 5)
    batch = next(iter(dataset))
    again = next(iter(ClipDataset(videos, **dataset.to_config())))
    assert batch.video.shape == (4, 3, 2, 8, 8)
    assert torch.equal(batch.video, again.video) and torch.equal(batch.audio, again.audio)


def test_a_robot_gives_the_windows_that_lerobot_gave(corpus):
    folder = corpus.parents[1] / "lerobot"
    rows = [json.loads(line) for line in (folder / "v3.0-rows.jsonl").open()]
    catalog = Catalog.from_lerobot(folder / "v3.0", delta_timestamps={"action": [0]})
    batch = next(iter(ClipDataset(catalog, mode="evaluation", batch_size=4)))
    assert len(catalog) == len(rows)
    assert torch.equal(batch.tensor("action")[:, 0], torch.tensor([row["action"] for row in rows[:4]]))
    assert list(batch.views) == catalog.video_names


@pytest.mark.parametrize(
    "settings, error, words",
    [
        (dict(batchsize=2), TypeError, "did you mean 'batch_size'"),
        (dict(batch_size=-1), ValueError, "batch_size"),
        (dict(batch_size="2"), ValueError, "batch_size"),
        (dict(batch_size=0), ValueError, "batch.size"),
        (dict(mode="eval"), ValueError, "evaluation"),
        (dict(frames=16), ValueError, "frames"),
        (dict(transform=lambda video: video), (TypeError, ValueError), "transform"),
        (dict(transform=Transform().dtype(torch.int32)), ValueError, "int32"),
        (dict(framework="pytorch"), ValueError, "did you mean 'torch'"),
        (dict(rank=(2, 2)), ValueError, "rank"),
        (dict(audio=True), ValueError, "audio"),
        (dict(hook="tokenize"), TypeError, "hook"),
    ],
)
def test_a_wrong_setting_is_named(videos, settings, error, words):
    with pytest.raises(error, match=words):
        ClipDataset(videos, **SMALL | settings)


def test_a_custom_sampler_places_the_clips(videos):
    dataset = ClipDataset(videos, **SMALL, sampler=Sampler.custom(lambda video: [0.4, video.video_id * 0.04]))
    starts = {(clip.video_id, clip.clip_id): clip.indices[0] for batch in dataset for clip in batch.clips}
    assert starts == {(video, clip): [10, video][clip] for video in range(6) for clip in range(2)}


def test_a_dataset_says_what_it_resolved(videos):
    buckets = [Bucket(2, (32, 16), 2), Bucket(2, (16, 32), 1)]
    dataset = ClipDataset(videos, buckets=buckets)
    assert (dataset.buckets, dataset.bucket_of(0), dataset.mode) == (buckets, buckets[0], "training")
    [clip] = dataset.dry_run(0)
    assert (len(clip.indices), clip.geometry.size, clip.geometry.source_size) == (2, [32, 16], [160, 96])


def test_a_budget_is_only_lowered():
    budget = tch_video.PixelBudget(28, (100, 200))
    assert budget.at_most(500) == budget
    assert budget.at_most(50) == tch_video.PixelBudget(28, (50, 50))


def test_how_a_dataset_was_read_is_logged(videos, caplog):
    with caplog.at_level(logging.INFO, logger="tch_video"):
        Catalog.open(videos)
    [record] = caplog.records
    assert record.name == "tch_video" and str(videos) in record.message and "2 classes" in record.message


def test_a_failed_video_is_reported(videos):
    (videos / "run/0.mp4").write_text("no video")
    dataset = ClipDataset(videos, **SMALL, failure_budget=1)
    assert sum(clip.is_substitute for batch in dataset for clip in batch.clips) == 1
    assert [(fault.video_id, fault.error) for fault in dataset.report().faults] == [(0, "invalid_data")]
    with pytest.raises(tch_video.TooManyFaultsError, match="run/0.mp4"):
        list(ClipDataset(videos, **SMALL, failure_budget="strict"))


def captioned(corpus):
    box = LabeledBox((0, 0, 80, 48), 1)
    fields = [{"caption": "a" * (number + 1), "pose": [1.0, number], "big": 2**60 + 1} for number in range(4)]
    return Catalog.from_entries(Entry(corpus / "h264_baseline.mp4", label=0, fields=it, boxes=[box]) for it in fields)


@pytest.mark.parametrize("framework", ["torch", "numpy"])
def test_a_hook_tokenizes_and_changes_its_sample(corpus, framework):
    def tokenize(sample):
        caption = sample.info.field("caption")
        sample.insert("tokens", [ord(letter) for letter in caption.ljust(5, "\0")])
        sample.video[0] = 7
        sample.tensor("pose")[0] += 1
        sample.info.label = len(caption)
        sample.info.fields["caption"] = caption.upper()

    dataset = ClipDataset(captioned(corpus), **SMALL, hook=tokenize, collate_fields=["pose"], framework=framework)
    batch = next(iter(dataset))
    for row, clip in enumerate(batch.clips):
        length = clip.video_id + 1
        assert batch.tensor("tokens")[row].tolist() == [97] * length + [0] * (5 - length)
        assert batch.tensor("pose")[row].tolist() == [2, clip.video_id]
        assert clip.fields == {"caption": "A" * length, "pose": [1.0, clip.video_id], "big": 2**60 + 1}
        assert (batch.labels[row], clip.boxes) == (length, [((0, 0, 16, 8), 1)])
    assert (batch.video[:, 0] == 7).all() and not (batch.video[:, 1] == 7).all()


def test_a_hook_reaches_every_view_before_mixing(videos):
    def level(sample):
        sample.video = torch.full_like(sample.video, 3).flip(1)
        sample.view("b").video.fill_(5)

    dataset = ClipDataset(videos, **SMALL, views=[View("a"), View("b")], hook=level, mixup=MixUp())
    for batch in dataset:
        assert torch.allclose(batch.video, torch.tensor(3.0)) and torch.allclose(
            batch.view("b").video, torch.tensor(5.0)
        )


def test_the_exception_of_a_hook_keeps_its_traceback(videos):
    def look_up(sample):
        return {}["absent"]

    with pytest.raises(tch_video.Error, match="KeyError") as caught:
        list(ClipDataset(videos, **SMALL, hook=look_up))
    assert isinstance(caught.value.__cause__, KeyError)
    assert traceback.extract_tb(caught.value.__cause__.__traceback__)[-1].line == 'return {}["absent"]'


def test_a_sample_that_is_kept_cannot_be_used(videos):
    kept = []
    list(ClipDataset(videos, **SMALL, hook=kept.append))
    with pytest.raises(tch_video.Error, match="hook"):
        kept[0].insert("late", 1)
