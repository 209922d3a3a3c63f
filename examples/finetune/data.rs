//! From a catalog to batches for training and validation.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use tch::Device;
use tch_video::{Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, Entry, Frames, Label, Mode, Sampler, Transform};

use crate::options::Options;

/// The training and the validation videos. Those without a class are left out.
pub fn split(catalog: &Catalog) -> Result<(Catalog, Catalog)> {
    let labelled = catalog.filter(|entry| matches!(entry.label(), Label::Class(_)));
    ensure!(
        !labelled.is_empty() && labelled.classes().len() > 1,
        "this example needs one class for each video, and at least two classes: use CLASS/x.mp4, or a label column"
    );
    let splits = labelled.splits();
    let train = if splits.is_empty() { labelled.clone() } else { labelled.split("train")? };
    match ["val", "validation", "valid", "dev", "test"].into_iter().find(|name| splits.contains(name)) {
        Some(name) => {
            println!("validating on the split `{name}`");
            Ok((train, labelled.split(name)?))
        }
        None => hold_out(&train),
    }
}

/// Decides by file, so that segments of one video stay on one side.
fn hold_out(catalog: &Catalog) -> Result<(Catalog, Catalog)> {
    println!("there is no validation split: holding out every fifth file of each class");
    let mut files_in_class = vec![0; catalog.classes().len()];
    let mut held_out = HashMap::new();
    for entry in catalog.iter() {
        held_out.entry(entry.relative_path().to_owned()).or_insert_with(|| {
            let files = &mut files_in_class[entry.label().classes()[0]];
            *files += 1;
            *files % 5 == 0
        });
    }
    let is_held_out = |entry: &Entry| held_out[entry.relative_path()];
    let val = catalog.filter(is_held_out);
    ensure!(!val.is_empty(), "no class has five files, so none is left for validation");
    Ok((catalog.filter(|entry| !is_held_out(entry)), val))
}

pub fn for_training(videos: Catalog, options: &Options, device: Device) -> Result<ClipDataset> {
    let augmentation = Transform::new()
        .random_resized_crop_with(options.size, 0.4..=1.0, 0.75..=4.0 / 3.0)
        .random_flip(if options.flip { 0.5 } else { 0.0 })
        .color_jitter(0.2, 0.2, 0.2);
    let mut builder = loader(videos, options, device)
        .mode(Mode::Training)
        .sampler(Sampler::random(1))
        .transform(augmentation.normalize(options.normalization()));
    if let Some(folder) = &options.clip_cache {
        let epochs = options.epochs.max(options.head_epochs);
        builder = builder.clip_cache(ClipCache::new(folder, options.clip_cache_size.0).epochs(epochs));
    }
    Ok(builder.build()?)
}

/// One crop of each video for every epoch, and several clips in three crops for the end.
pub fn for_validation(videos: Catalog, options: &Options, device: Device) -> Result<[ClipDataset; 2]> {
    // Videos held out of a training split would otherwise inherit the balancing from datasets.toml.
    let builder = loader(videos, options, device).mode(Mode::Evaluation).class_balanced(false);
    let scaled = Transform::new().short_side(options.size).normalize(options.normalization());
    let clips = if options.val_clips == 1 { Sampler::center() } else { Sampler::evenly(options.val_clips) };
    Ok([
        builder.clone().sampler(Sampler::center()).transform(scaled.clone().center_crop(options.size)).build()?,
        builder.sampler(clips).transform(scaled.three_crop(options.size)).build()?,
    ])
}

fn loader(videos: Catalog, options: &Options, device: Device) -> ClipDatasetBuilder {
    ClipDataset::builder(videos)
        .frames(Frames::strided(options.frames, options.stride))
        .batch_size(options.batch_size)
        .seed(options.seed.into())
        .device(device)
}
