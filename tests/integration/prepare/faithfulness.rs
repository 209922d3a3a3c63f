//! A copy gives what its original gives, or is refused: HDR and damaged audio.
//!
//! `tests/stored/prepared_2_unchecked` was made before HDR was mapped by default and audio was checked.

use std::fs;
use std::path::Path;

use tch_video::{Catalog, EncodedVideo, Entry, ErrorKind, Preparation, Tolerance, VideoOptions};

use super::stored::{copy_of, stored};
use super::{made, prepare};
use crate::support::{difference, open, read_all};

fn originals(names: &[&str]) -> Catalog {
    let folder = stored("prepared_2_unchecked/originals");
    Catalog::from_entries(names.iter().map(|name| Entry::new(folder.join(name)))).unwrap()
}

fn is_hdr(path: &Path) -> bool {
    open(path, 1).hdr().unwrap().is_some()
}

#[test]
fn hdr_is_mapped_unless_the_run_or_the_dataset_says_otherwise() {
    let folder = tempfile::tempdir().unwrap();
    let original = stored("prepared_2_unchecked/originals/pq.mkv");
    let recipe = folder.path().join("datasets.toml");
    fs::write(&recipe, format!("[datasets.raw]\npath = {original:?}\nloader.tone_map = false\n")).unwrap();
    let raw = Catalog::from_toml(recipe, "raw", "").unwrap();
    let plain = originals(&["pq.mkv"]);
    let out = folder.path().join("out");
    for (preparation, catalog, is_mapped) in [
        (Preparation::new(), &plain, true),
        (Preparation::new().tone_map(false), &plain, false),
        (Preparation::new().tone_map(true), &raw, true),
        (Preparation::new(), &raw, false),
    ] {
        assert_eq!(made(preparation, catalog, &out), [true]);
        let copy = out.join("pq.mp4");
        assert_eq!(is_hdr(&copy), !is_mapped);
        let options = VideoOptions::new().tone_map(is_mapped);
        let [copy, original] =
            [&copy, &original].map(|path| read_all(&mut EncodedVideo::open_with(path, &options).unwrap()).video);
        assert!(difference(&copy, &original).0 < 3.0);
    }
}

#[test]
fn damaged_audio_counts_against_the_tolerance_frame_by_frame() {
    let catalog = originals(&["damaged_audio.mp4"]);
    let options = VideoOptions::new().native_sample_rate();
    let mut original = EncodedVideo::open_with(catalog.get(0).unwrap().source(), &options).unwrap();
    let times: Vec<f64> = original.frame_times().into_iter().chain([original.duration()]).collect();
    let damaged = times.windows(2).filter(|pair| original.get_clip(pair[0], pair[1]).unwrap().audio_damaged).count();
    assert!((1..times.len() / 2).contains(&damaged), "{damaged}");

    let out = tempfile::tempdir().unwrap();
    for tolerance in [Tolerance::Strict, Tolerance::Count(damaged - 1)] {
        let report = Preparation::new().tolerance(tolerance).run(&catalog, out.path()).unwrap();
        let error = &report.failures[0];
        assert!(error.kind() == ErrorKind::TooManyFaults && error.message().contains("audio"), "{error}");
    }
    assert_eq!(made(Preparation::new().tolerance(Tolerance::Count(damaged)), &catalog, out.path()), [true]);
}

#[test]
fn of_an_earlier_versions_copies_only_those_that_are_right_are_kept() {
    let out = copy_of("prepared_2_unchecked/copies");
    let sound = originals(&["pq.mkv", "sound.mp4"]);
    assert_eq!(made(Preparation::new().tone_map(false), &sound, out.path()), [false, false]);
    assert_eq!(prepare(&sound, out.path()), [true, false]);
    assert!(!is_hdr(&out.path().join("pq.mp4")));
    assert_eq!(prepare(&sound, out.path()), [false, false]);
    let report = Preparation::new().run(&originals(&["damaged_audio.mp4"]), out.path()).unwrap();
    assert!(report.failures[0].message().contains("damaged audio"), "{report:?}");
}

#[test]
fn the_stored_wording_of_the_present_settings_is_understood() {
    let out = copy_of("prepared_2_checked");
    assert_eq!(prepare(&originals(&["pq.mkv"]), out.path()), [false]);
    assert_eq!(made(Preparation::new().tone_map(false), &originals(&["pq.mkv"]), out.path()), [true]);
}
