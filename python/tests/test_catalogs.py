import json
import pickle
import shutil

import pytest

from tch_video import Catalog, ClipDataset, Entry, Error, Frames, Preparation


def episodes(catalog):
    return {entry.field("episode_index") for entry in catalog}


def test_a_split_by_episode_is_that_of_datasets_toml_and_pickles(corpus, tmp_path):
    robot = corpus.parents[1] / "lerobot/v3.0"
    train, val = Catalog.open(robot).split_by_episode(0.4, seed=3)
    assert (len(episodes(train)), len(episodes(val)), episodes(train) & episodes(val)) == (3, 2, set())
    recipe = tmp_path / "datasets.toml"
    recipe.write_text(f"[datasets.arm]\npath = '{robot}'\nsplit_by_episode = {{ val_share = 0.4, seed = 3 }}")
    assert list(Catalog.from_toml(recipe, "arm", "val")) == list(val) == list(pickle.loads(pickle.dumps(val)))


def test_a_crop_comes_from_an_entry_or_a_column_and_follows_a_copy(corpus, tmp_path):
    video = corpus / "single_frame.mp4"
    entry = Entry(video, crop=(8, 4, (64, 32)))
    assert entry.crop == (8, 4, (64, 32)) and entry == Entry(video).with_crop(8, 4, (64, 32)) != Entry(video)
    assert Entry(video).with_crop(0, 0, 16).crop == (0, 0, (16, 16))
    (tmp_path / "clips.csv").write_text(f"path,cut\n{video},64:32:8:4\n")
    catalog = Catalog.open(tmp_path / "clips.csv", crop_column=("cut", ("width", "height", "x", "y")))
    assert catalog[0].crop == entry.crop
    whole, cropped = (next(iter(ClipDataset(it, frames=Frames.all()))).video for it in [video, catalog])
    assert (whole[..., 4:36, 8:72] - cropped).abs().max() < 0.01
    Preparation(short_side=48).run(catalog, tmp_path / "copies")
    assert Catalog.open(tmp_path / "copies")[0].crop == (4, 2, (32, 16))


def test_conversations_have_no_video_or_several(corpus, tmp_path):
    shutil.copy(corpus / "single_frame.mp4", tmp_path / "a.mp4")
    turns = [{"from": "human", "value": "Why?"}]
    records = [{"conversations": turns}, {"conversations": turns, "video": ["a.mp4", "a.mp4"]}]
    (tmp_path / "chats.json").write_text(json.dumps(records))
    text, pair = Catalog.open(tmp_path / "chats.json")
    assert (text.has_video, pair.has_video, [video.name for video in pair.videos]) == (False, True, ["video[1]"])
    assert [json.loads(turn) for turn in text.field("conversations")] == turns
    alone = pickle.loads(pickle.dumps(Entry.without_video().with_field("id", 7)))
    assert (alone.has_video, Catalog.from_entries([alone, pair])[0].fields) == (False, {"id": 7})


@pytest.mark.parametrize(("path", "cause"), [("~/videos", "expanduser"), ("v/*.mp4", "pattern"), ("a/b", "hub")])
def test_a_path_that_was_meant_as_something_else_is_called_that(path, cause):
    with pytest.raises(Error, match=cause):
        ClipDataset(path)
