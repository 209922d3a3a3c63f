//! LeRobot datasets, against what lerobot's own reader returns. tests/lerobot/make_dataset.py wrote both.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tch_video::tch::{Kind, Tensor};
use tch_video::{
    Batch, Catalog, ClipDataset, ClipDatasetBuilder, ErrorKind, Frames, LeRobotOptions, Mode, Result, Tolerance,
    Transform, View,
};
use tempfile::TempDir;

use crate::support::{difference, ffmpeg};

const VERSIONS: [&str; 2] = ["v2.1", "v3.0"];
const CAMERAS: [&str; 3] = ["observation.images.top", "observation.images.wrist", "observation.images.side"];
const STEPS: [(&str, &[i32]); 6] = [
    (CAMERAS[0], &[-3, -1, 0, 2]),
    (CAMERAS[2], &[-1, 0]),
    ("observation.state", &[-2, 0]),
    ("observation.grid", &[1]),
    ("action", &[0, 1, 2, 3, 12]),
    ("next.done", &[0, 1]),
];

type Item = Map<String, Value>;

pub fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lerobot").join(name)
}

/// `kind` is `rows` or `windows`. A camera has the numbers that its frames show.
fn items(version: &str, kind: &str) -> Vec<Item> {
    let lines = fs::read_to_string(stored(&format!("{version}-{kind}.jsonl"))).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn seconds(steps: &[i32]) -> Vec<f64> {
    steps.iter().map(|&step| f64::from(step) / 30.0).collect()
}

fn with_windows(root: impl AsRef<Path>) -> Result<Catalog> {
    let add = |options: LeRobotOptions, &(name, steps): &(&str, &[i32])| options.delta_timestamps(name, seconds(steps));
    Catalog::from_lerobot(root, &STEPS.iter().fold(LeRobotOptions::new(), add))
}

fn batches(catalog: Catalog, mode: Mode) -> Result<Vec<Batch>> {
    let builder = ClipDataset::builder(catalog).mode(mode).transform(Transform::new().dtype(Kind::Uint8));
    builder.batch_size(8).workers(2).failure_budget(Tolerance::Strict).build()?.epoch(0).collect()
}

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Bool(truth) => vec![f64::from(*truth)],
        number => vec![number.as_f64().unwrap()],
    }
}

/// The number in each frame of a `[3, T, H, W]` clip, read as the script reads it.
fn numbers_shown(clip: &Tensor) -> Vec<i64> {
    let (_, frames, height, width) = clip.size4().unwrap();
    let bit = |frame, column: i64| clip.int64_value(&[1, frame, height / 4, (2 * column + 1) * width / 20]) / 128;
    (0..frames).map(|frame| (0..10).fold(0, |number, column| 2 * number + bit(frame, column))).collect()
}

/// JSON's floats may be off in the last place of an `f64`.
fn is_same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| is_same(ours, theirs))
        }
        _ if ours.is_f64() && theirs.is_f64() => (numbers(ours)[0] - numbers(theirs)[0]).abs() < 1e-14,
        _ => ours == theirs,
    }
}

fn assert_fields(catalog: &Catalog, items: &[Item]) {
    assert_eq!(catalog.len(), items.len());
    for (entry, item) in catalog.iter().zip(items) {
        assert_eq!(entry.fields().len() + CAMERAS.len(), item.len(), "{:?}", entry.fields());
        for (name, field) in entry.fields().iter() {
            assert!(is_same(&serde_json::to_value(field).unwrap(), &item[name]), "{name}: {field} in {item:?}");
        }
    }
}

/// Loads a shuffled epoch, and finds each sample's item by its `index`.
fn assert_samples(catalog: Catalog, items: &[Item], cameras: &[&str]) {
    let mut unseen: Vec<i64> = catalog.iter().map(|entry| entry.field("index").unwrap().as_i64().unwrap()).collect();
    for batch in batches(catalog, Mode::Training).unwrap() {
        assert_eq!(batch.views().map(|(name, _)| name).collect::<Vec<_>>(), cameras);
        for sample in 0..batch.clips.len() as i64 {
            let index = batch.tensor("index").unwrap().int64_value(&[sample]);
            unseen.retain(|&other| other != index);
            let item = &items[index as usize];
            let row_of = |tensor: &Tensor| Vec::<f64>::try_from(tensor.get(sample).flatten(0, -1)).unwrap();
            for (name, view) in batch.views() {
                assert_eq!(json!(numbers_shown(&view.video.get(sample))), item[name], "{name} in row {index}");
                let is_pad = item.get(&format!("{name}_is_pad")).map_or(vec![0.0], numbers);
                assert_eq!(row_of(&view.padding), is_pad, "{name} in row {index}");
            }
            for (name, value) in item.iter().filter(|(name, _)| !CAMERAS.contains(&name.as_str()) && *name != "task") {
                assert!(is_same(&json!(row_of(batch.tensor(name).unwrap())), &json!(numbers(value))), "{name}");
            }
            assert_eq!(batch.clips[sample as usize].field("task").unwrap().as_str(), item["task"].as_str());
        }
    }
    assert!(unseen.is_empty(), "{unseen:?}");
}

pub fn copy_of(version: &str) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in walkdir::WalkDir::new(stored(version)).into_iter().map(|entry| entry.unwrap()) {
        let target = copy.path().join(entry.path().strip_prefix(stored(version)).unwrap());
        if entry.file_type().is_dir() { fs::create_dir_all(target) } else { fs::copy(entry.path(), target).map(drop) }
            .unwrap();
    }
    copy
}

fn with_info(version: &str, change: impl FnOnce(&mut Value)) -> TempDir {
    let copy = copy_of(version);
    let path = copy.path().join("meta/info.json");
    let mut info = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    change(&mut info);
    fs::write(path, info.to_string()).unwrap();
    copy
}

#[track_caller]
fn assert_refused(opened: Result<Catalog>, file: &str, cause: &str) {
    let error = opened.unwrap_err();
    assert!(error.file().unwrap().ends_with(file) && error.message().contains(cause), "{error}");
}

#[test]
fn rows_and_their_frames_are_lerobots() {
    for version in VERSIONS {
        let catalog = Catalog::open(stored(version)).unwrap();
        assert_eq!((catalog.splits(), catalog.missing()), (vec!["train"], vec![]));
        assert_fields(&catalog, &items(version, "rows"));
        assert_samples(catalog, &items(version, "rows"), &CAMERAS);
    }
}

#[test]
fn windows_and_masks_are_lerobots() {
    for version in VERSIONS {
        let catalog = with_windows(stored(version)).unwrap();
        assert_fields(&catalog, &items(version, "windows"));
        assert_samples(catalog, &items(version, "windows"), &CAMERAS);
    }
}

#[test]
fn pixels_are_lerobots() {
    for version in VERSIONS {
        let is_recorded =
            |entry: &tch_video::Entry| [0, 18, 31].contains(&entry.field("index").unwrap().as_i64().unwrap());
        let batch =
            batches(Catalog::open(stored(version)).unwrap().filter(is_recorded), Mode::Evaluation).unwrap().remove(0);
        let recorded = Tensor::read_npz(stored(&format!("{version}-frames.npz"))).unwrap();
        assert_eq!(recorded.len(), CAMERAS.len());
        for (camera, frames) in recorded {
            let (mean, largest) = difference(&batch.view(&camera).unwrap().video.select(2, 0).transpose(0, 1), &frames);
            // lerobot repeats a video's chroma where we interpolate it, and these frames are full of colour edges.
            assert!(if camera == CAMERAS[2] { largest == 0.0 } else { mean < 4.0 }, "{camera}: {mean}, {largest}");
        }
    }
}

#[test]
fn a_selection_keeps_the_windows_of_whole_episodes() {
    let joined = Catalog::concat(VERSIONS.map(|version| with_windows(stored(version)).unwrap())).unwrap();
    let every_fourth = joined.filter(|entry| entry.field("index").unwrap().as_i64().unwrap() % 4 == 3);
    let expected = VERSIONS.map(|version| items(version, "windows").into_iter().skip(3).step_by(4).collect::<Vec<_>>());
    assert_fields(&every_fourth, &expected.concat());
    assert_samples(every_fourth, &items("v3.0", "windows"), &CAMERAS);
}

fn frames_of(builder: ClipDatasetBuilder, view: &str) -> Result<Vec<(String, Vec<usize>)>> {
    let of_batch = |batch: Result<Batch>| {
        let clip = batch?.view(view)?.clips[0].clone();
        Ok((clip.source.name(), clip.indices))
    };
    builder.mode(Mode::Evaluation).build()?.epoch(0).map(of_batch).collect()
}

#[test]
fn a_view_that_is_named_like_a_camera_has_that_camera_and_its_window() {
    let builder = ClipDataset::builder(with_windows(stored("v3.0")).unwrap());
    for camera in CAMERAS {
        let own = builder.clone().views([View::new(camera).transform(Transform::new().resize(8))]);
        assert_eq!(frames_of(own.clone(), camera).unwrap(), frames_of(builder.clone(), camera).unwrap());
        assert!(frames_of(own.frames(Frames::strided(5, 1)), camera).unwrap().iter().all(|it| it.1.len() == 5));
    }
}

#[test]
fn joined_datasets_each_keep_their_own_windows() {
    let folder = tempfile::tempdir().unwrap();
    let recipes = folder.path().join("datasets.toml");
    let member = |name: &str, steps: &[i32]| {
        let (path, camera, window) = (stored("v3.0"), CAMERAS[0], seconds(steps));
        format!("[datasets.{name}]\npath = {path:?}\ndelta_timestamps = {{ {camera:?} = {window:?} }}\n")
    };
    let joined = "[datasets.alike]\nconcat = [\"a\", \"b\"]\n[datasets.unlike]\nconcat = [\"a\", \"c\"]\n";
    fs::write(&recipes, member("a", &[-1, 0]) + &member("b", &[-1, 0]) + &member("c", &[-4, -2, 0]) + joined).unwrap();
    let open = |name| Catalog::from_toml(&recipes, name, "").unwrap();
    let loading = |catalog| ClipDataset::builder(catalog).collate_fields(["action"]);
    let frames = |catalog| frames_of(loading(catalog), CAMERAS[0]);

    assert_eq!(frames(open("alike")).unwrap(), [frames(open("a")).unwrap(), frames(open("b")).unwrap()].concat());
    let batch = ClipDataset::builder(open("alike")).build().unwrap().epoch(0).next().unwrap().unwrap();
    assert_eq!(batch.tensor("frame_index").unwrap().size(), [1]);
    assert_eq!(frames(open("unlike")).unwrap(), [frames(open("a")).unwrap(), frames(open("c")).unwrap()].concat());
    let together = loading(open("unlike")).batch_size(open("unlike").len()).build().unwrap();
    let batch = together.epoch(0).next().unwrap().unwrap();
    for (row, clip) in batch.clips.iter().enumerate() {
        assert_eq!(clip.indices.len(), 2 + clip.origin);
        assert_eq!(batch.padding.int64_value(&[row as i64, 2]), 1 - clip.origin as i64);
    }
    assert_eq!(frames(open("unlike").filter(|entry| entry.origin() == 1)).unwrap(), frames(open("c")).unwrap());
}

#[test]
fn a_recipe_gives_windows_and_splits() {
    let copy = with_info("v3.0", |info| info["splits"] = json!({"train": "0:1", "val": "1:5"}));
    let windows: Vec<String> = STEPS.iter().map(|(name, steps)| format!("{name:?} = {:?}", seconds(steps))).collect();
    let recipe =
        format!("version = 1\n[datasets.arm]\npath = \".\"\ndelta_timestamps = {{ {} }}\n", windows.join(", "));
    let recipes = copy.path().join("datasets.toml");
    fs::write(&recipes, recipe.clone() + "format = \"lerobot\"\n").unwrap();
    assert_fields(&Catalog::from_toml(&recipes, "arm", "val").unwrap(), &items("v3.0", "windows")[7..]);
    fs::write(&recipes, recipe + "format = \"folder\"\n").unwrap();
    assert_refused(Catalog::from_toml(&recipes, "arm", ""), "datasets.toml", "`lerobot`");
}

#[test]
fn a_run_resumes_on_a_copy_of_the_dataset() {
    let build = |root: &Path| ClipDataset::builder(Catalog::open(root).unwrap()).batch_size(16).build().unwrap();
    let indices = |batch: Result<Batch>| Vec::<i64>::try_from(batch.unwrap().tensor("index").unwrap()).unwrap();
    let (original, copy) = (build(&stored("v3.0")), copy_of("v3.0"));
    let mut epoch = original.epoch(0);
    epoch.next();
    let resumed = build(copy.path()).resume(&epoch.state()).unwrap().next().map(indices);
    assert_eq!((resumed.is_some(), resumed), (true, epoch.next().map(indices)));
}

#[test]
fn a_camera_of_images_can_be_the_only_one() {
    for version in VERSIONS {
        let copy =
            with_info(version, |info| info["features"].as_object_mut().unwrap().retain(|_, it| it["dtype"] != "video"));
        fs::remove_dir_all(copy.path().join("videos")).unwrap();
        assert_samples(Catalog::open(copy.path()).unwrap(), &items(version, "rows"), &CAMERAS[2..]);
    }
}

#[test]
fn a_depth_camera_is_read_only_under_a_name_that_says_it_is_gray() {
    let copy = with_info("v3.0", |info| info["features"][CAMERAS[0]]["info"]["is_depth_map"] = json!(true));
    assert_samples(Catalog::open(copy.path()).unwrap(), &items("v3.0", "rows"), &CAMERAS[1..]);
    let with_window = |name| Catalog::from_lerobot(copy.path(), &LeRobotOptions::new().delta_timestamps(name, [0.0]));
    let gray = "observation.images.top.gray";
    assert_refused(with_window(CAMERAS[0]), "meta/info.json", gray);
    let batch = batches(with_window(gray).unwrap(), Mode::Evaluation).unwrap().remove(0);
    assert_eq!(numbers_shown(&batch.view(gray).unwrap().video.get(3)), [3]);

    let only_depth = with_info("v3.0", |info| {
        CAMERAS.iter().for_each(|camera| info["features"][camera]["info"]["is_depth_map"] = json!(true));
    });
    assert_refused(Catalog::open(only_depth.path()), "meta/info.json", "holds depth");
}

#[test]
fn splits_may_be_open_or_in_percent() {
    let cases = [
        (json!({"train": "0:100%"}), vec![32]),
        (json!({"train": ":2", "val": "2:"}), vec![18, 14]),
        (json!({"train": "0:80%", "val": "80%:100%"}), vec![27, 5]),
    ];
    for (splits, sizes) in cases {
        let catalog = Catalog::open(with_info("v3.0", |info| info["splits"] = splits).path()).unwrap();
        assert_eq!(catalog.splits().iter().map(|it| catalog.split(it).unwrap().len()).collect::<Vec<_>>(), sizes);
    }
}

#[test]
fn a_feature_has_no_value_where_it_has_no_column() {
    let copy = with_info("v3.0", |info| {
        info["features"]["effort"] = json!({"dtype": "float32"});
        info["features"]["observation.images.rear"] = json!({"dtype": "image"});
    });
    let catalog = Catalog::open(copy.path()).unwrap();
    assert_fields(&catalog, &items("v3.0", "rows"));
    assert_samples(catalog, &items("v3.0", "rows"), &CAMERAS);
    let options = LeRobotOptions::new().delta_timestamps("effort", [0.0]);
    assert_refused(Catalog::from_lerobot(copy.path(), &options), "meta/info.json", "has `effort`");

    let in_last_file = Catalog::open(stored("irregular/dropped-row")).unwrap();
    assert!(in_last_file.iter().map(|it| it.field("effort").is_some()).eq((0..15).map(|row| row >= 9)));
}

/// For the datasets in tests/lerobot/irregular. They have episodes of 4, 6 and 6 rows at 10 fps, and the frames of the
/// row with the `index` i have the grey level 40 + 8i. Gives each row that loads, with those that its views show.
fn rows_shown(builder: ClipDatasetBuilder) -> Vec<(i64, Vec<Vec<i64>>)> {
    let builder = builder.mode(Mode::Evaluation).workers(2).failure_budget(Tolerance::Unlimited);
    let shown = |batch: Batch| {
        let of_view = |(_, view): (&str, &Batch)| {
            let levels = Vec::<f64>::try_from(view.video.mean_dim([0, 1, 3, 4].as_slice(), false, Kind::Double));
            levels.unwrap().iter().map(|level| ((level - 40.0) / 8.0).round() as i64).collect()
        };
        (batch.tensor("index").unwrap().int64_value(&[0]), batch.views().map(of_view).collect())
    };
    builder.build().unwrap().epoch(0).map(Result::unwrap).map(shown).collect()
}

#[test]
fn every_row_of_a_merged_dataset_has_its_own_frames_or_fails() {
    let cases: [(&str, &[i64]); 11] = [
        ("stale-last-file", &[]),
        ("merged-files", &[]),
        ("list-in-next-chunk", &[]),
        ("gap-in-lists", &[]),
        ("dropped-row", &[]),
        ("short-episode", &[2, 3]),
        ("overstated-end", &[2, 3]),
        ("short-second-camera", &[3]),
        ("slow-clock", &[2, 3, 6, 7, 8, 9, 12, 13, 14, 15]),
        ("video-rate", &[1, 2, 3, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15]),
        ("slow-first-camera", &[1, 3, 5, 7, 9, 11, 13, 15]),
    ];
    for (name, without_frame) in cases {
        let kept = |rows: std::ops::Range<i64>| rows.filter(|&row| (name, row) != ("dropped-row", 6)).collect();
        let episodes: [Vec<i64>; 3] = [0..4, 4..10, 10..16].map(kept);
        for steps in [&[0][..], &[-1, 0, 2]] {
            let window = |rows: &[i64], place: usize| -> Vec<i64> {
                steps.iter().map(|step| rows[place.saturating_add_signed(*step).min(rows.len() - 1)]).collect()
            };
            let all = episodes.iter().flat_map(|rows| (0..rows.len()).map(|place| (rows[place], window(rows, place))));
            let whole = all.filter(|(_, window)| !window.iter().any(|row| without_frame.contains(row)));
            let expected: Vec<_> = whole.map(|(row, window)| (row, vec![window; 2])).collect();

            let offsets = || steps.iter().map(|&step| step as f64 / 10.0);
            let options =
                LeRobotOptions::new().delta_timestamps(CAMERAS[0], offsets()).delta_timestamps(CAMERAS[1], offsets());
            let catalog = Catalog::from_lerobot(stored("irregular").join(name), &options).unwrap();
            assert_eq!(rows_shown(ClipDataset::builder(catalog)), expected, "{name} with {steps:?}");
        }
    }
}

#[test]
fn views_of_ones_own_stay_in_the_episode_too() {
    let catalog = Catalog::open(stored("irregular/short-second-camera")).unwrap();
    let of_camera =
        |camera, frames| ClipDataset::builder(catalog.clone()).views([View::new("a").video(camera).frames(frames)]);
    let strided = rows_shown(of_camera(CAMERAS[1], Frames::strided(3, 2)));
    assert_eq!(strided[2..4], [(2, vec![vec![0, 1, 2]]), (4, vec![vec![4, 4, 5]])]);
    assert_eq!(rows_shown(of_camera(CAMERAS[0], Frames::at_offsets([0.0]))).len(), 16);
}

/// Joining hundreds of episodes leaves their frames a tick or two from where the list of episodes has them.
#[test]
fn frames_that_are_a_tick_off_stay_in_their_episodes() {
    for shift in ["-1", "+1"] {
        let copy = copy_of("v3.0");
        let video = "videos/observation.images.top/chunk-000/file-000.mp4";
        let command = format!("-i {{}} -c copy -bsf:v setts=ts=TS{shift}*gt(N\\,0) {{}}");
        ffmpeg(&command, &[&stored("v3.0").join(video), &copy.path().join(video)]);
        assert_samples(with_windows(copy.path()).unwrap(), &items("v3.0", "windows"), &CAMERAS);
    }
}

#[test]
fn a_row_whose_frame_a_video_lacks_fails() {
    for camera in &CAMERAS[..2] {
        let copy = copy_of("v2.1");
        let video = format!("videos/chunk-000/{camera}/episode_000001.mp4");
        ffmpeg("-i {} -c copy -frames:v 10 {}", &[&stored("v2.1").join(&video), &copy.path().join(&video)]);
        let row = |index| Catalog::open(copy.path()).unwrap().filter(|it| it.field("index") == Some(&index));
        batches(row(16.into()), Mode::Evaluation).unwrap();
        let error = batches(row(17.into()), Mode::Evaluation).unwrap_err().to_string();
        assert!(error.contains(&video), "{error}");

        fs::remove_file(copy.path().join(&video)).unwrap();
        assert_eq!(Catalog::open(copy.path()).unwrap().missing(), Vec::from_iter(7..18));
    }
}

#[test]
fn another_layout_is_refused_with_what_was_expected() {
    let cases = [
        ("codebase_version", json!("v4.0"), "is `v4.0`; expected `v2.0`, `v2.1` or `v3.0`"),
        ("codebase_version", json!("v1.6"), "is `v1.6`; expected"),
        ("codebase_version", Value::Null, "no `codebase_version`"),
        ("storage_format", json!("lance"), "is `lance`; expected `lerobot`"),
        ("fps", json!(0), "`fps`"),
        ("fps", json!("fast"), "not what LeRobot writes"),
        ("features", json!({}), "no camera"),
        ("splits", json!({"train": "all"}), "`train` is not a range"),
        ("splits", json!({"train": "0:100%", "val": "4:5"}), "`train` and `val` share episodes"),
        ("video_path", Value::Null, "no `video_path`"),
        ("data_path", json!("data/{shard:03d}.parquet"), "has `shard:03d`"),
    ];
    for version in VERSIONS {
        for (key, value, cause) in cases.clone() {
            assert_refused(Catalog::open(with_info(version, |info| info[key] = value).path()), "meta/info.json", cause);
        }
    }
    let mislabelled = with_info("v3.0", |info| info["codebase_version"] = json!("v2.1"));
    assert_refused(Catalog::open(mislabelled.path()), "meta/episodes.jsonl", "cannot open");
    let with_more = with_info("v3.0", |info| info["total_episodes"] = json!(6));
    assert_refused(Catalog::open(with_more.path()), "meta/info.json", "meta/episodes have 5");
}

#[test]
fn files_that_disagree_are_named() {
    let cases = [
        ("meta/episodes.jsonl", "\"length\": 11", "\"length\": 12", "episode_000001.parquet", "has 11 rows, but"),
        (
            "meta/episodes.jsonl",
            "\"length\": 11",
            "\"size\": 11",
            "meta/episodes.jsonl",
            "line 2: missing field `length`",
        ),
        ("meta/tasks.jsonl", "\"task_index\": 2", "\"task_index\": 9", "episode_000002.parquet", "no task 2"),
    ];
    for (changed, old, new, file, cause) in cases {
        let copy = copy_of("v2.1");
        let text = fs::read_to_string(copy.path().join(changed)).unwrap();
        fs::write(copy.path().join(changed), text.replace(old, new)).unwrap();
        assert_refused(Catalog::open(copy.path()), file, cause);
    }
    let copy = copy_of("v3.0");
    let data = |name: &str| copy.path().join("data").join(name);
    fs::copy(data("chunk-000/file-000.parquet"), data("chunk-001/file-000.parquet")).unwrap();
    assert_refused(Catalog::open(copy.path()), "chunk-001/file-000.parquet", "has had its rows already");
    let copy = copy_of("v3.0");
    fs::remove_file(copy.path().join("data/chunk-000/file-001.parquet")).unwrap();
    assert_eq!(Catalog::open(copy.path()).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_wrong_window_is_refused() {
    let cases: [(&str, &[f64], &str); 4] = [
        ("action", &[0.05], "no multiple of 1/30 s"),
        ("action", &[f64::NAN], "no multiple"),
        ("action", &[], "needs 1 to"),
        ("actions", &[0.0], "has `actions`, but the features are `action`"),
    ];
    for (name, offsets, cause) in cases {
        let options = LeRobotOptions::new().delta_timestamps(name, offsets.iter().copied());
        assert_refused(Catalog::from_lerobot(stored("v3.0"), &options), "meta/info.json", cause);
    }
}

#[test]
fn a_folder_whose_info_file_is_about_something_else_is_a_folder() {
    let copy = with_info("v2.1", |info| *info = json!({"author": "a camera"}));
    assert_eq!(Catalog::open(copy.path()).unwrap().len(), 10);
}
