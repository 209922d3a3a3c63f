//! The clip cache. The truth is always the same dataset without it.

mod exact;
mod harm;
mod identity;
mod room;
mod samples;

use std::path::{Path, PathBuf};

use tch_video::{Batch, ClipCache, ClipDataset, ClipDatasetBuilder, Frames, Stats, Transform};

use crate::support::*;

const AMPLE: u64 = 1 << 30;

/// `videos` entries of one file, whose clips take about 11 kB each.
fn plain(videos: usize) -> ClipDatasetBuilder {
    ClipDataset::builder(catalog_of(vec!["h264_b_pyramid.mp4"; videos]))
        .frames(Frames::strided(4, 3))
        .transform(Transform::new().random_resized_crop_with(30, 0.4..=1.0, 0.75..=1.33))
        .batch_size(2)
        .workers(2)
}

fn cached(builder: &ClipDatasetBuilder, folder: &Path, bytes: u64, epochs: u64) -> ClipDataset {
    builder.clone().clip_cache(ClipCache::new(folder, bytes).epochs(epochs)).build().unwrap()
}

fn load(dataset: &ClipDataset, epoch: u64) -> (Vec<Batch>, Stats) {
    let mut epoch = dataset.epoch(epoch);
    (epoch.by_ref().map(Result::unwrap).collect(), epoch.stats())
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|file| file.file_type().is_file());
    files.map(walkdir::DirEntry::into_path).collect()
}

fn entries_in(folder: &Path) -> Vec<PathBuf> {
    files_in(folder).into_iter().filter(|path| path.extension().is_some_and(|it| it == "clip")).collect()
}

fn bytes_in(folder: &Path) -> u64 {
    files_in(folder).iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
}

/// All but the pixels must be equal, and those within `tolerance`.
#[track_caller]
fn assert_alike(got: &[Batch], expected: &[Batch], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    for (got, expected) in got.iter().zip(expected) {
        assert_eq!(got.clips, expected.clips);
        assert!(got.audio == expected.audio && got.has_audio == expected.has_audio && got.labels == expected.labels);
        assert_eq!((got.slow.is_some(), got.gray.is_some()), (expected.slow.is_some(), expected.gray.is_some()));
        let others = got.slow.iter().zip(&expected.slow).chain(got.gray.iter().zip(&expected.gray));
        for (ours, theirs) in others.chain([(&got.video, &expected.video)]) {
            let (_, largest) = difference(ours, theirs);
            assert!(largest <= tolerance, "off by {largest} in {:?}", got.clips);
        }
    }
}
