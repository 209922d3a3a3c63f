//! A checkpoint's head is of use only with the class ids that it was trained with.

use anyhow::{Result, ensure};
use tch_video::ClipDataset;

use crate::checkpoint::Progress;
use crate::options::Options;

/// Fails unless the run's class ids are those of the dataset.
pub fn check(progress: &Progress, training: &ClipDataset, options: &Options) -> Result<()> {
    let classes = training.catalog().classes();
    let Some(trained) = &progress.classes else {
        ensure!(
            options.same_classes || were_the_same(progress, training, options),
            "it holds no class names, and its class ids may differ from the dataset's, which count from 0 through \
             {classes:?}. If it was trained with these, pass --same-classes. If not, first give the dataset its order, \
             with `classes` in datasets.toml"
        );
        return Ok(());
    };
    ensure!(
        trained == classes,
        "it was trained with the classes {trained:?}, and the dataset has {classes:?}. Give the dataset that order, \
         with `classes` in datasets.toml"
    );
    Ok(())
}

/// Whether the videos are the same, and have ids by a rule that no release has changed: sorted names, or a table's numbers.
fn were_the_same(progress: &Progress, training: &ClipDataset, options: &Options) -> bool {
    let classes = training.catalog().classes();
    let are_numbers = classes.iter().enumerate().all(|(id, name)| *name == id.to_string());
    let follow_a_rule = match &options.dataset {
        None => true,
        Some(path) if path.is_file() => classes.is_sorted() || are_numbers,
        // A name in datasets.toml can come with a class file.
        Some(path) => path.is_dir() && classes.is_sorted(),
    };
    follow_a_rule && training.resume_epochs(&progress.place, 0).is_ok()
}
