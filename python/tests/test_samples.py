"""What is particular to Python in labels, keypoints, token budgets, sound, robots and streams."""

import copy
import json
import pickle
from pathlib import Path

import numpy
import pytest
import torch

from tch_video import (
    Bucket,
    Catalog,
    ClipDataset,
    Entry,
    Error,
    Frames,
    InvalidArgumentError,
    LogMel,
    Masking,
    Sampler,
    Scaling,
    Transform,
    View,
)

TESTS = Path(__file__).parents[2] / "tests"
FILES = TESTS / "corpus/files"
SMALL = dict(frames=Frames.strided(4, 2), transform=Transform().resize((32, 16)), batch_size=2, workers=2)
PARTS = "video grid_thw audio has_audio audio_lengths labels padding damaged absent".split()


def catalog():
    """Its video has 75 frames of 160x96."""
    fields = {"pose": [[40, 24], [120, 48]], "gaze": [[0.25, 0.5]], "step": list(range(75)), "caption": "a cup"}
    return Catalog.from_entries([Entry(FILES / "h264_baseline.mp4", fields=fields, videos={"mask": FILES / "gray.mp4"})] * 5)


def robot():
    return Catalog.from_lerobot(TESTS / "lerobot/v3.0", delta_timestamps={"action": [0, 0.1]})


def new_dataset(videos=None, **settings):
    return ClipDataset(videos or catalog(), **SMALL | settings)


def first_batch(**settings):
    return next(iter(new_dataset(**settings)))


def ten_more_for_each_entry(clips):
    return numpy.int64(10 * (clips[0].video_id + 1))


def ragged(sample):
    sample.insert("ids", [7] * sample.info.video_id)


def tensors_in(batch):
    for view in batch.views.values() or [batch]:
        yield from (tensor for name in PARTS if (tensor := getattr(view, name)) is not None)
        yield from (*view.videos, *view.tensors.values(), *(tensor for mask in view.masks for tensor in mask))
        yield from (view.tensor_mask(name) for name in view.tensors if not name.endswith(("_scale", "_offset")))


def contents(batch):
    return len(batch), [tensor.tolist() for tensor in tensors_in(batch)], [clip.is_first for clip in batch.clips]


KINDS = {
    "labels": lambda: dict(views=[View("rgb"), View("mask", video="mask", labels_for="rgb", ignore_value=0)]),
    "points": lambda: dict(keypoints={"pose": (1, 0)}, relative_keypoints={"gaze": []}, frame_fields=["step"]),
    "listed": lambda: dict(token_budget=60, count_tokens=ten_more_for_each_entry, batch_size=None),
    "patches": lambda: dict(patches=(4, 2, 2), token_budget=32),
    "sound": lambda: dict(
        videos=Catalog.from_entries([FILES / "audio_gap.mkv"] * 3),
        clip_audio=8000,
        audio_channels=2,
        log_mel=LogMel(8, 64, 32),
    ),
    "robot": lambda: dict(
        videos=robot().filter(lambda entry: entry.field("index") < 4),
        frames=None,
        normalize_fields={"action": Scaling.Quantiles, "observation.state": "quantile10"},
    ),
    "streams": lambda: dict(sampler=Sampler.streaming(), frames=Frames.strided(2, 20)),
    "masks": lambda: dict(masks=[Masking.tube(0.5).patch(2, 8)]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_settings_and_batches_survive_their_spelling_pickling_and_resuming(kind):
    settings = KINDS[kind]()
    dataset = new_dataset(**settings)
    expected = list(map(contents, dataset.epoch(0)))
    config = json.loads(json.dumps(dataset.to_config()))
    spelt = ClipDataset(dataset.catalog, count_tokens=settings.get("count_tokens"), **config)
    assert spelt.to_config() == dataset.to_config()
    for other in [spelt, pickle.loads(pickle.dumps(dataset))]:
        assert list(map(contents, other)) == expected

    epoch = dataset.epoch(0)
    batch = next(epoch)
    assert list(map(contents, spelt.resume(json.loads(json.dumps(epoch.state()))))) == expected[1:]
    for other in [pickle.loads(pickle.dumps(batch)), copy.copy(batch), copy.deepcopy(batch.to("cpu"))]:
        assert contents(other) == expected[0] and repr(other) == repr(batch)
    assert all(tensor.is_meta for tensor in tensors_in(first_batch(**settings, device="meta")))


def test_a_part_becomes_a_tensor_once_and_only_when_it_is_used(monkeypatch):
    made = []
    from_dlpack = numpy.from_dlpack
    monkeypatch.setattr(numpy, "from_dlpack", lambda array: made.append(array.shape) or from_dlpack(array))
    batch = first_batch(**KINDS["points"](), framework="numpy")
    assert (len(batch), made) == (2, [])
    assert batch.video is batch.video and batch.tensor("pose") is batch.tensor("pose")
    assert made == [(2, 3, 4, 16, 32), (2, 2, 3)]
    assert batch.tensor("pose") is batch.tensors["pose"]

    batch.labels = batch.tensors["pose"] = "mine"
    assert batch.labels == batch.tensor("pose") == copy.deepcopy(batch).labels == "mine"


def test_points_follow_the_flip_and_fields_their_frames():
    flipped = SMALL["transform"].random_flip(1)
    batch = first_batch(**KINDS["points"](), collate_fields=["step"], transform=flipped)
    assert batch.tensor("pose").tolist() == [[[8, 8, 1], [24, 4, 1]]] * 2
    assert batch.tensor("gaze").tolist() == [[[24, 8, 1]]] * 2
    assert batch.tensor("step").tolist() == [clip.indices for clip in batch.clips]


def test_listed_clips_fit_the_budget_by_the_users_count():
    batches = list(new_dataset(**KINDS["listed"]()))
    assert sorted(clip.video_id for batch in batches for clip in batch.clips) == list(range(5))
    assert len(batches) == 3
    for batch in batches:
        assert sum(10 * (clip.video_id + 1) for clip in batch.clips) <= 60
        assert [clip.shape for clip in batch.videos] == [(3, 4, 16, 32)] * len(batch)
        assert repr(batch).startswith("Batch(videos=[float32[3, 4, 16, 32]")


@pytest.mark.parametrize("framework", ["torch", "numpy"])
def test_lists_of_differing_lengths_are_padded_even_if_one_is_empty(framework):
    batch = first_batch(hook=ragged, mode="evaluation", batch_size=3, framework=framework)
    assert batch.tensor("ids").tolist() == [[0, 0], [7, 0], [7, 7]] and "int64" in str(batch.tensor("ids").dtype)
    assert batch.tensor_mask("ids").tolist() == [[False, False], [True, False], [True, True]]


@pytest.mark.parametrize("framework", ["torch", "numpy", "dlpack"])
@pytest.mark.parametrize("kind", [torch.as_tensor, numpy.asarray])
def test_predictions_of_any_framework_are_unnormalized(framework, kind):
    batch = first_batch(videos=robot(), frames=None, normalize_fields={"action": "mean_std"}, framework=framework)
    statistics = json.loads((TESTS / "lerobot/v3.0/meta/stats.json").read_text())["action"]
    for shape in [(2, 2), (2, 5, 4, 2)]:
        predictions = kind(numpy.ones(shape, "float32"))
        commands = batch.unnormalize("action", predictions)
        assert (type(commands), commands.shape) == (type(predictions), shape)
        assert numpy.allclose(commands, numpy.add(statistics["mean"], statistics["std"]), atol=1e-6)
    for shape in [(2,), (3, 2), (2, 2, 3)]:
        with pytest.raises(InvalidArgumentError, match=r"need 2 rows and must end in the shape \[2\]"):
            batch.unnormalize("action", kind(numpy.ones(shape)))


def test_the_exception_of_a_count_is_the_cause():
    with pytest.raises(Error, match="h264_baseline.mp4.*count_tokens failed") as caught:
        new_dataset(token_budget=100, count_tokens=lambda clips: clips[0].fields["text"])
    assert isinstance(caught.value.__cause__, KeyError)


def test_streams_are_refused_where_workers_would_take_turns():
    dataset = new_dataset(**KINDS["streams"]())
    with pytest.raises(Error, match="take turns"):
        next(iter(torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=2)))


def spectrum(sample):
    sample.audio = sample.audio.reshape(2, -1)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: first_batch().tensor("step"), "name it in collate_fields"),
        (lambda: first_batch().tensor_mask("step"), "name it in collate_fields"),
        (lambda: first_batch(hook=lambda sample: sample.tensor("caption")), "name it in collate_fields"),
        (lambda: first_batch(keypoints={"pose": []}).tensor("poses"), "did you mean 'pose'"),
        (lambda: first_batch().unnormalize("pose", torch.ones(2, 2)), "normalize_fields has no 'pose'"),
        (lambda: new_dataset().scale_and_offset("pose", 0), "normalize_fields has no"),
        (lambda: new_dataset(buckets=[Bucket(256, 17, 4)]), "swapped"),
        (lambda: first_batch(videos=FILES / "audio_gap.mkv", clip_audio=8000, hook=spectrum), "the audio's shape"),
        (lambda: new_dataset(clip_audio=True), "takes a sample rate"),
        (lambda: new_dataset(clip_audio=8000, audio=(1, 8000)), "give one of them"),
        (lambda: new_dataset(audio=16_000), r"audio takes \(seconds, sample_rate\)"),
        (lambda: new_dataset(log_mel=LogMel(80, 400, 160)), "needs audio"),
        (lambda: new_dataset(patches=14), r"patches takes \(size, frames, merge\)"),
        (lambda: new_dataset(keypoints=["pose"]), "with its flip order"),
        (lambda: new_dataset(relative_keypoints="gaze"), "with its flip order"),
        (lambda: new_dataset(keypoints={"pose": {0: 1, 1: 0}}), "not one dict"),
        (lambda: new_dataset(keypoints={"pose": []}, relative_keypoints={"pose": []}), "given twice"),
        (lambda: new_dataset(frame_fields="step"), "frame_fields takes a list"),
        (lambda: new_dataset(normalize_fields=["action"]), "takes a dict"),
        (lambda: new_dataset(normalize_fields={"action": "mean"}), "mean_std"),
        (lambda: new_dataset(token_budget=100, count_tokens=lambda clips: 2.5), "whole number"),
        (lambda: new_dataset(token_budget=100, count_tokens=lambda clips: torch.tensor(2.5)), "count_tokens failed"),
        (lambda: new_dataset(token_budget=100, count_tokens=lambda clips: -1), "whole number"),
    ],
)
def test_a_mistake_is_made_plain(call, words):
    with pytest.raises(Error, match=words):
        call()


def test_none_stands_for_a_point_that_is_missing():
    videos = Catalog.from_entries([Entry(FILES / "h264_baseline.mp4", fields={"pose": [None, [40, 24]]})])
    assert first_batch(videos=videos, keypoints={"pose": []}).tensor("pose").tolist() == [[[0, 0, 0], [8, 4, 1]]]
