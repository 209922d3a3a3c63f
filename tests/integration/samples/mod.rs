//! Samples that are more than one clip and one class. The corpus's frames show their own number.

mod buckets;
mod cameras;
mod combinations;
mod conversations;
mod crops;
mod fields;
mod geometry;
mod hooks;
mod keypoints;
mod labels;
mod mixing;
mod recipes;
mod sound;
mod streams;
mod time;
mod tokens;
mod views;

use tch_video::tch::{Kind, Tensor};
use tch_video::{
    Batch, Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, ClipInfo, Entry, ErrorKind, Frames, Label, Mode, Rank,
    Sampler, Tolerance, Transform, View,
};

use crate::dataset::all;
use crate::support::*;

/// 75 frames of 160x96, at 25 a second.
const PLAIN: &str = "h264_baseline.mp4";

fn of_entries(entries: impl IntoIterator<Item = Entry>) -> ClipDatasetBuilder {
    let builder = ClipDataset::builder(Catalog::from_entries(entries).unwrap());
    builder.frames(Frames::strided(4, 2)).transform(Transform::new().resize((40, 24))).workers(2)
}

fn plain_entries(count: usize) -> impl Iterator<Item = Entry> {
    (0..count).map(|class| Entry::new(corpus(PLAIN)).with_label(Label::Class(class)))
}

/// The builder of the only dataset in a `datasets.toml` that lists two videos, and has this `loader` table.
fn of_toml(loader: &str) -> ClipDatasetBuilder {
    let folder = tempfile::tempdir().unwrap();
    let path = corpus(PLAIN);
    let rows = format!("file_name,label,reference_file_name,weight\n{0},a,{0},1.5\n{0},b,{0},2\n", path.display());
    std::fs::write(folder.path().join("clips.csv"), rows).unwrap();
    let text = format!("version = 1\n[datasets.only]\npath = \"clips.csv\"\n[datasets.only.loader]\n{loader}");
    std::fs::write(folder.path().join("datasets.toml"), text).unwrap();
    ClipDataset::builder(Catalog::from_toml(folder.path().join("datasets.toml"), "only", "").unwrap())
}

#[track_caller]
fn load(builder: &ClipDatasetBuilder) -> Vec<Batch> {
    all(builder.clone().build().unwrap().epoch(0))
}

/// From `build`, or from the first epoch.
#[track_caller]
fn assert_refused(builder: ClipDatasetBuilder, fragment: &str) {
    let error = builder.build().and_then(|dataset| dataset.epoch(0).try_for_each(|batch| batch.map(drop))).unwrap_err();
    assert!(error.to_string().contains(fragment), "{error}");
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.to_kind(Kind::Double).reshape([-1]).try_into().unwrap()
}

fn clips(batches: &[Batch]) -> Vec<&ClipInfo> {
    batches.iter().flat_map(|batch| &batch.clips).collect()
}

fn of_ranks(builder: &ClipDatasetBuilder, ranks: usize) -> Vec<ClipDataset> {
    (0..ranks).map(|rank| builder.clone().rank(Rank::new(rank, ranks).unwrap()).build().unwrap()).collect()
}

#[track_caller]
fn assert_same(got: &[Batch], expected: &[Batch], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    for (got, expected) in got.iter().zip(expected) {
        let views = got.views().zip(expected.views()).map(|((_, got), (_, expected))| (got, expected));
        for (got, expected) in views.chain([(got, expected)]) {
            assert_eq!((&got.clips, &got.soft_labels), (&expected.clips, &expected.soft_labels));
            assert!(got.masks.iter().map(|it| &it.hidden).eq(expected.masks.iter().map(|it| &it.hidden)));
            assert_eq!((&got.audio, &got.grid_thw), (&expected.audio, &expected.grid_thw));
            assert!(got.tensors().eq(expected.tensors()) && got.videos.len() == expected.videos.len());
            for (own, other) in got.videos.iter().zip(&expected.videos).chain([(&got.video, &expected.video)]) {
                assert_eq!(own.size(), other.size());
                assert!(own.numel() == 0 || difference(own, other).1 <= tolerance, "{:?}", got.clips);
            }
        }
    }
}

/// Workers, memory, resuming and the clip cache must not show in a batch.
#[track_caller]
fn assert_reproducible(builder: &ClipDatasetBuilder) {
    let dataset = builder.clone().workers(3).build().unwrap();
    let expected = all(dataset.epoch(1));
    assert_same(&all(builder.clone().workers(1).memory_budget(1).build().unwrap().epoch(1)), &expected, 0.0);
    let mut epoch = dataset.epoch(1);
    epoch.next().unwrap().unwrap();
    assert_same(&all(dataset.resume(&epoch.state()).unwrap()), &expected[1..], 0.0);

    let folder = tempfile::tempdir().unwrap();
    let cached = builder.clone().clip_cache(ClipCache::new(folder.path(), 1 << 30).epochs(2)).build().unwrap();
    all(cached.epoch(0));
    let mut epoch = cached.epoch(1);
    let batches: Vec<Batch> = epoch.by_ref().map(Result::unwrap).collect();
    assert_same(&batches, &expected, 0.51);
    assert!(epoch.stats().cache_hits > 3 * epoch.stats().cache_misses, "{:?}", epoch.stats());
}
