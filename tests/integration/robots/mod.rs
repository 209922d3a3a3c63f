//! Robots as training takes them. tests/lerobot has two: an arm with three cameras, and one with depth and longer vectors.

mod depth;
mod episodes;
mod mixed;
mod scaling;

use std::fs;
use std::path::Path;

use tch_video::tch::{Kind, Tensor};
use tch_video::{
    Batch, Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, Mode, Preparation, Rank, Scaling, Tolerance, Transform,
    View,
};

use crate::dataset::all;
use crate::lerobot::{copy_of, stored};
use crate::support::difference;

const TOP: &str = "observation.images.top";
const FRONT: &str = "observation.images.front";
const STATE: &str = "observation.state";

fn open(name: &str) -> Catalog {
    Catalog::open(stored(name)).unwrap()
}

fn loading(catalog: Catalog) -> ClipDatasetBuilder {
    ClipDataset::builder(catalog).failure_budget(Tolerance::Strict).batch_size(4).workers(2)
}

/// All rows, in order.
#[track_caller]
fn whole_batch(builder: &ClipDatasetBuilder) -> Batch {
    all(builder.clone().mode(Mode::Evaluation).batch_size(64).build().unwrap().epoch(0)).remove(0)
}

/// The dataset `it`. `ARM` and `DEPTH` in the text stand for the two robots' folders.
fn of_toml(text: &str, split: &str) -> Catalog {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("datasets.toml");
    let [arm, depth] = ["v3.0", "depth"].map(|name| format!("{:?}", stored(name)));
    fs::write(&file, text.replace("ARM", &arm).replace("DEPTH", &depth)).unwrap();
    Catalog::from_toml(file, "it", split).unwrap()
}

#[track_caller]
fn prepared(catalog: &Catalog, out: &Path) -> Catalog {
    let report = Preparation::new().workers(1).run(catalog, out).unwrap();
    assert!(report.failures.is_empty(), "{:?}", report.failures);
    Catalog::open(out).unwrap()
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.to_kind(Kind::Double).reshape([-1]).try_into().unwrap()
}

/// Each row has all that the `expected` row of its entry has. Pictures may differ by `tolerance`, and nothing else may.
#[track_caller]
fn assert_rows_among(got: &[Batch], expected: &[Batch], tolerance: f64) {
    fn rows(batches: &[Batch]) -> impl Iterator<Item = (&Batch, i64, usize)> {
        batches.iter().flat_map(|batch| (0..).zip(&batch.clips).map(move |(row, clip)| (batch, row, clip.video_id)))
    }
    for (ours, our_row, entry) in rows(got) {
        let (theirs, their_row, _) = rows(expected).find(|&(_, _, other)| other == entry).unwrap();
        let gap = |one: &Tensor, other: &Tensor| difference(&one.get(our_row), &other.get(their_row)).1;
        assert_eq!(ours.tensors().count(), theirs.tensors().count());
        for (name, tensor) in ours.tensors() {
            assert_eq!(gap(tensor, theirs.tensor(name).unwrap()), 0.0, "{name} of {entry}");
            let masks = ours.tensor_mask(name).ok().zip(theirs.tensor_mask(name).ok());
            assert!(masks.is_none_or(|(one, other)| gap(one, other) == 0.0), "{name} of {entry}");
        }
        assert_eq!(ours.views().count(), theirs.views().count());
        for (name, view) in ours.views() {
            let other = theirs.view(name).unwrap();
            let allowed = if view.video.size()[1] == 1 { 0.0 } else { tolerance };
            assert!(gap(&view.video, &other.video) <= allowed, "{name} of {entry}");
            assert_eq!(gap(&view.absent, &other.absent) + gap(&view.padding, &other.padding), 0.0, "{name} of {entry}");
        }
    }
}

/// Workers, resuming, ranks and the clip cache must not show in a row.
#[track_caller]
fn assert_reproducible(builder: &ClipDatasetBuilder) {
    let order = |batches: &[Batch]| batches.iter().flat_map(|it| &it.clips).map(|it| it.video_id).collect::<Vec<_>>();
    let expected = all(builder.clone().workers(1).build().unwrap().epoch(1));
    let dataset = builder.clone().build().unwrap();
    let mut epoch = dataset.epoch(1);
    epoch.next().unwrap().unwrap();
    let rest = all(dataset.resume(&epoch.state()).unwrap());
    assert_eq!(order(&rest), order(&expected[1..]));
    assert_rows_among(&rest, &expected, 0.0);

    let shares = [0, 1].map(|rank| all(builder.clone().rank(Rank::new(rank, 2).unwrap()).build().unwrap().epoch(1)));
    assert_eq!(shares[0].len(), shares[1].len());
    let shared = shares.into_iter().flatten().collect::<Vec<_>>();
    assert!(order(&expected).iter().all(|entry| order(&shared).contains(entry)));
    let is_new = |batch: &Batch| batch.clips.iter().all(|clip| !clip.is_repeat);
    assert_rows_among(&shared.into_iter().filter(is_new).collect::<Vec<_>>(), &expected, 0.0);

    let folder = tempfile::tempdir().unwrap();
    let cached = builder.clone().clip_cache(ClipCache::new(folder.path(), 1 << 30).epochs(2)).build().unwrap();
    all(cached.epoch(0));
    let mut epoch = cached.epoch(1);
    let batches: Vec<Batch> = epoch.by_ref().map(Result::unwrap).collect();
    assert_eq!(order(&batches), order(&expected));
    assert_rows_among(&batches, &expected, 0.51);
    assert!(epoch.stats().cache_hits > 3 * epoch.stats().cache_misses, "{:?}", epoch.stats());
}
