"""Runs the Python and the TOML of docs/recipes.md as they stand, and checks what they give by other means."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from tch_video import Catalog, ClipDataset

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/recipes.md"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def block(heading, language):
    """With as many empty lines before it as the page has lines, so that a traceback shows the page's own."""
    text = PAGE.read_text()
    start = text.index(f"\n## {heading}\n")
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    found = pattern.search(text, start, text.index("\n## ", start + 1))
    return "\n" * text.count("\n", 0, found.start(1)) + found[1]


def run(heading, name_in_toml=None):
    """Gives the recipe's variables, with those of each turn of its loop in `turns`."""
    session = {"__name__": "recipe"}
    turns = []

    def noting(dataset):
        for batch in dataset:
            yield batch
            kept = {name: it.clone() if isinstance(it, torch.Tensor) else it for name, it in session.items()}
            turns.append(SimpleNamespace(**kept))

    code = block(heading, "python").replace("for batch in dataset:", "for batch in noting(dataset):")
    session["noting"] = noting
    exec(compile(code, str(PAGE), "exec"), session)
    dataset = session["dataset"]
    assert turns and not dataset.report().faults
    if name_in_toml:
        Path("datasets.toml").write_text(block(heading, "toml"))
        of_toml = ClipDataset(name_in_toml)
        assert of_toml.to_config() == dataset.to_config()
        assert list(map(essence, of_toml.catalog)) == list(map(essence, dataset.catalog))
    return SimpleNamespace(**session, turns=turns)


def essence(entry):
    sources = [entry.source, *(video.source for video in entry.videos)]
    return [source.path and source.path.resolve() for source in sources], entry.moment, entry.field("action")


def ffmpeg(*arguments, given=b""):
    return subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], input=given, stdout=-1, check=True).stdout


def write_video(path, size, seconds, *more):
    Path(path).parent.mkdir(exist_ok=True)
    # Grey, since decoders interpolate colour in different ways.
    source = f"testsrc2=s={size}:r=10:d={seconds},hue=s=0"
    ffmpeg("-f", "lavfi", "-i", source, *more, "-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p", path)


def frames_of(clip):
    width, height = clip.geometry.source_size
    raw = ffmpeg(
        "-i", clip.source, "-sws_flags", "accurate_rnd+full_chroma_int", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"
    )
    return [Image.fromarray(frame) for frame in np.frombuffer(raw, np.uint8).reshape(-1, height, width, 3)]


def as_in_clip(image, geometry, resample):
    resized = np.asarray(image.resize(geometry.size, resample, box=geometry.crop))
    return resized[:, ::-1] if geometry.is_flipped else resized


def test_masks_are_the_indices_that_pillow_reads_and_lie_on_their_objects():
    colors = np.zeros((256, 3), np.uint8)
    colors[[1, 2, 255]] = [(250, 0, 0), (0, 250, 0), (0, 0, 250)]
    # The second has a mask for every third frame alone.
    steps = {"bear": 1, "boat": 3, "camel": 1}
    rows = block("Segmentation masks", "text").strip().splitlines()
    Path("davis.csv").write_text("\n".join([rows[0], *(rows[1].replace("bear", name) for name in steps)]))
    for name, step in steps.items():
        for kind in ["JPEGImages", "Annotations"]:
            Path(kind, "480p", name).mkdir(parents=True)
        for frame in range(10):
            ids = np.zeros((60, 107), np.uint8)
            ids[10:45, 5 * frame : 5 * frame + 40] = 1
            ids[3 * frame : 3 * frame + 25, 55:95] = 2
            ids[48:] = 255
            Image.fromarray(colors[ids]).save(f"JPEGImages/480p/{name}/{frame:05}.jpg", quality=95, subsampling=0)
            if frame % step == 0:
                mask = Image.fromarray(ids)
                mask.putpalette(colors.tobytes())
                mask.save(f"Annotations/480p/{name}/{frame:05}.png")

    turns = run("Segmentation masks", "davis").turns
    seen = set()
    for turn in turns:
        assert turn.targets.dtype == torch.int64
        for row, clip in enumerate(turn.batch.clips):
            for place, frame in enumerate(clip.indices):
                file = Path(clip.source.replace("JPEGImages", "Annotations"), f"{frame:05}.png")
                target = turn.targets[row, place].numpy()
                assert turn.batch.view("mask").absent[row, place] == (not file.exists())
                if not file.exists():
                    assert (target == 255).all()
                    seen.add("absent")
                    continue
                # A pixel whose middle lies on an edge may go either way.
                assert (target == as_in_clip(Image.open(file), clip.geometry, Image.NEAREST)).mean() > 0.99
                strongest = turn.batch.video[row, :, place].argmax(0).numpy()
                assert not target.any() or (np.array([1, 2, 255])[strongest] == target)[target > 0].mean() > 0.97
                seen |= set(np.unique(target))
    assert seen == {0, 1, 2, 255, "absent"}


def test_a_batch_has_the_patches_and_the_text_of_as_many_rows_as_fit():
    write_video("wide.mp4", "96x54", 2)
    write_video("tall.mp4", "48x64", 3)
    # Qwen's smart_resize and smart_nframes, worked out for these two.
    grids = {"wide.mp4": [2, 18, 32], "tall.mp4": [3, 28, 20]}
    media = [["wide.mp4"], [], ["tall.mp4", "wide.mp4"], ["tall.mp4"], []]
    texts = [chr(ord("a") + row) * (5000 + 500 * row) for row in range(len(media))]
    records = [
        {"conversations": [{"from": "human", "value": text[:9]}, {"from": "gpt", "value": text[9:]}]}
        | ({"video": videos if len(videos) > 1 else videos[0]} if videos else {})
        for videos, text in zip(media, texts, strict=True)
    ]
    Path("llava.json").write_text(json.dumps(records))
    mean, std = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]

    turns = run("A video-language model", "llava").turns
    assert len(turns) == 3
    assert sorted(clip.video_id for turn in turns for clip in turn.batch.clips) == list(range(len(media)))
    for turn in turns:
        rows = [clip.video_id for clip in turn.batch.clips]
        patches, grid_thw, input_ids, attention_mask = turn.inputs.values()
        assert len(turn.batch) == len(rows) == len(input_ids)
        assert [bytes(ids[mask].tolist()).decode() for ids, mask in zip(input_ids, attention_mask)] == [
            texts[row] for row in rows
        ]
        assert grid_thw.tolist() == [grids[name] for row in rows for name in media[row]]
        assert len(patches) // 4 + attention_mask.sum() <= 16_384
        clips = [clip for row in zip(*(view.clips for view in turn.batch.views.values())) for clip in row]
        shown = [clip for clip in clips if not all(clip.absent)]
        for clip, own in zip(shown, patches.split(grid_thw.prod(1).tolist()) if shown else [], strict=True):
            times, down, across = grids[Path(clip.source).name]
            frames = frames_of(clip)
            indices = np.linspace(0, len(frames) - 1, 2 * times).round().astype(int)
            pixels = np.stack([frames[index].resize((14 * across, 14 * down), Image.BICUBIC) for index in indices])
            cut = ((pixels / 255 - mean) / std).reshape(times, 2, down // 2, 2, 14, across // 2, 2, 14, 3)
            assert abs(own.numpy() - cut.transpose(0, 2, 5, 3, 6, 8, 1, 4, 7).reshape(-1, 1176)).mean() < 0.01


def whisper_log_mel(samples):
    """As its paper and librosa's filters define it."""
    padded = np.pad(np.pad(samples, (0, 480_000 - len(samples))), 200, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:3000]
    power = abs(np.fft.rfft(windows * np.hanning(401)[:-1])) ** 2
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), 82)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    triangles = np.lib.stride_tricks.sliding_window_view(corners, 3)
    filters = [np.interp(np.arange(201) * 40, it, [0, 2 / (it[2] - it[0]), 0]) for it in triangles]
    level = np.log10(np.maximum(filters @ power.T, 1e-10))
    return (np.maximum(level, level.max() - 8) + 4) / 4


def test_the_spectrogram_is_that_of_the_sound_beside_the_frames():
    sound = "aevalsrc='0.3*sin(2*PI*(200+500*t)*t)+0.02*random(0)|0.2*sin(2*PI*3000*t)':s=16000:d=4"
    for name in ["a", "b"]:
        write_video(f"talks/{name}.mov", "64x48", 4, "-f", "lavfi", "-i", sound, "-c:a", "pcm_s16le")
    write_video("talks/mute.mov", "64x48", 4)

    [turn] = run("Sound for Whisper", "talks").turns
    heard = [(row, clip) for row, clip in enumerate(turn.batch.clips) if "mute" not in clip.source]
    assert turn.input_features.shape == (2, 80, 3000) and turn.batch.audio_lengths.tolist() == [32_000] * 3
    assert turn.attention_mask.tolist() == [[True] * 200 + [False] * 2800] * 2
    assert any(clip.indices[0] > 0 for _, clip in heard)
    for (row, clip), features in zip(heard, turn.input_features, strict=True):
        track = np.frombuffer(ffmpeg("-i", clip.source, "-f", "f32le", "-"), np.float32).reshape(-1, 2).mean(1)
        samples = track[1600 * clip.indices[0] :][:32_000]
        assert abs(turn.batch.audio[row].numpy() - samples).max() < 1e-6
        assert abs(features.numpy() - whisper_log_mel(samples)).max() < 1e-3


def test_each_robot_is_normalised_by_its_own_statistics_as_in_lerobot():
    folder = ROOT / "tests/lerobot"
    rows = [json.loads(line) for line in (folder / "v3.0-rows.jsonl").open()]
    for name in ["arm", "gantry"]:
        shutil.copytree(folder / "v3.0", name)
    # The second has other statistics, and no camera on its wrist.
    info = json.loads(Path("gantry/meta/info.json").read_text())
    del info["features"]["observation.images.wrist"]
    Path("gantry/meta/info.json").write_text(json.dumps(info))
    statistics = [json.loads(Path("arm/meta/stats.json").read_text()) for _ in range(2)]
    statistics[1]["action"] |= {"min": [-4, -5], "max": [6, 3]}
    statistics[1]["observation.state"] |= {"mean": [1, 2, 3], "std": [0.5, 2, 4]}
    Path("gantry/meta/stats.json").write_text(json.dumps(statistics[1]))

    recipe = run("A policy for two robots", "robots:train")
    trained = set()
    for turn in recipe.turns:
        batch = turn.batch
        wrist = batch.view("observation.images.wrist")
        assert (batch.video.shape[1:], wrist.video.shape[1:]) == ((3, 1, 112, 112), (3, 1, 96, 96))
        errors = []
        for row, clip in enumerate(batch.clips):
            own = rows[clip.field("index")]
            episode = [other for other in rows if other["episode_index"] == own["episode_index"]]
            places = own["frame_index"] + np.array([0, 3, 6])
            actions = np.array([episode[min(place, len(episode) - 1)]["action"] for place in places])
            low, high = (np.array(statistics[clip.origin]["action"][name]) for name in ["min", "max"])
            mean, std = (np.array(statistics[clip.origin]["observation.state"][name]) for name in ["mean", "std"])
            normalized = 2 * (actions - low) / (high - low) - 1
            assert np.allclose(batch.tensor("action")[row], normalized, atol=1e-5)
            state = (own["observation.state"] - mean) / (std + 1e-8)
            assert np.allclose(batch.tensor("observation.state")[row], state, atol=1e-5)
            assert np.allclose(turn.commands[row], (low + high) / 2, atol=1e-5)
            assert np.allclose(batch.unnormalize("action", batch.tensor("action"))[row], actions, atol=1e-5)
            assert wrist.absent[row].item() == (clip.origin == 1) == (not wrist.video[row].any())
            errors.extend(abs(normalized[places < len(episode)]).ravel())
            trained.add((clip.origin, own["episode_index"]))
        assert turn.loss.item() == pytest.approx(np.mean(errors), abs=1e-5)

    held_out = {(entry.origin, entry.field("episode_index")) for entry in recipe.val}
    assert (len(trained), len(held_out), trained & held_out) == (9, 1, set())
    low, high = (np.array(statistics[0]["action"][name]) for name in ["min", "max"])
    assert np.allclose(recipe.offset - recipe.scale, low) and np.allclose(recipe.offset + recipe.scale, high)


def test_the_state_of_a_row_sums_up_its_video_so_far():
    for number, seconds in enumerate([1.2, 3.5, 2, 4.8]):
        write_video(f"videos/{number}.mp4", "96x72", seconds)

    turns = run("A model that carries state").turns
    whole = {}
    for row in range(2):
        for turn in turns:
            clip = turn.batch.clips[row]
            if clip.is_first:
                first, frames, done = clip, frames_of(clip)[::2], 0
            assert (clip.source, clip.geometry) == (first.source, first.geometry)
            done += 8
            so_far = [as_in_clip(frame, first.geometry, Image.BILINEAR).mean((0, 1)) for frame in frames[:done]]
            assert clip.indices[0] == 2 * (done - 8)
            assert np.allclose(turn.state[row] / len(so_far), np.mean(so_far, 0), atol=0.5)
            if not clip.is_repeat:
                whole[clip.video_id] = done >= len(frames)
    assert whole == dict.fromkeys(range(len(Catalog.open("videos"))), True)
