//! Prepared copies against the manifest, and the care taken of other files.

mod exact;
mod faithfulness;
mod frames;
mod labels;
mod privacy;
mod ranks;
mod reruns;
mod rows;
mod samples;
mod stored;
mod views;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tch_video::{Catalog, EncodedVideo, Entry, ErrorKind, Label, Preparation, Tolerance};

use crate::audio::onsets;
use crate::support::*;

/// Writes three frames of one small colour, which differs with the number.
fn write_tiny(path: &Path, number: usize) {
    let frame = [&b"FRAME\n"[..], &[40 + 8 * number as u8; 256], &[128; 128]].concat();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, [&b"YUV4MPEG2 W16 H16 F10:1 Ip A1:1 C420mpeg2\n"[..], &frame.repeat(3)].concat()).unwrap();
}

/// Writes tiny videos and a table of them, whose first column is the path.
fn table(folder: &Path, name: &str, text: &str) -> Catalog {
    for (number, line) in text.lines().enumerate().skip(1) {
        let path = folder.join(line.split(',').next().unwrap());
        if !path.exists() {
            write_tiny(&path, number);
        }
    }
    fs::write(folder.join(name), text).unwrap();
    Catalog::open(folder.join(name)).unwrap()
}

type Row = (PathBuf, Label, Option<Range<f64>>, Option<String>);

/// With the names that copies get.
fn rows_of(catalog: &Catalog) -> Vec<Row> {
    let row = |it: Entry| {
        (it.relative_path().with_extension("mp4"), it.label().clone(), it.segment(), it.split().map(str::to_owned))
    };
    catalog.iter().map(row).collect()
}

fn rows_in(folder: &Path) -> Vec<Row> {
    rows_of(&Catalog::open(folder).unwrap())
}

/// Every file below a folder, hidden ones too.
fn files_in(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries
        .map(|it| (it.path().strip_prefix(folder).unwrap().into(), fs::read(it.path()).unwrap_or_default()))
        .collect()
}

/// Which copies are made anew. None may fail.
fn made(preparation: Preparation, catalog: &Catalog, out: &Path) -> Vec<bool> {
    let report = preparation.workers(1).run(catalog, out).unwrap();
    assert!(report.failures.is_empty(), "{:?}", report.failures);
    report.videos.iter().map(|video| video.psnr.is_some()).collect()
}

fn prepare(catalog: &Catalog, out: &Path) -> Vec<bool> {
    made(Preparation::new(), catalog, out)
}

/// Ends a run after its first video, with nothing tidied up.
fn cut_short(preparation: Preparation, catalog: &Catalog, out: &Path) {
    let preparation = preparation.workers(1).on_progress(|_, _| std::panic::resume_unwind(Box::new(())));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| preparation.run(catalog, out))).is_err());
}

fn assert_unfinished(folder: &Path) {
    let error = Catalog::open(folder).unwrap_err();
    assert!(error.message().contains("unfinished"), "{error}");
}

#[test]
fn copies_keep_frames_times_colours_orientation_and_audio_sync() {
    let folder = tempfile::tempdir().unwrap();
    for case in cases("ok").into_iter().filter(|case| case.video().width < 1000) {
        let (truth, name, out) = (case.video(), &case.name, folder.path().join(&case.name));
        let report = Preparation::new().workers(1).run(&catalog_of([&**name]), &out).unwrap();
        assert!(report.failures.is_empty(), "{:?}", report.failures);
        let (mut copy, mut original) = (open(&report.videos[0].path, 1), open(case.path(), 1));
        assert!((copy.duration() - original.duration()).abs() < 1e-4, "{name}");
        let (clip, before) = (read_all(&mut copy), read_all(&mut original));
        assert_eq!(frame_numbers(&clip.video), truth.frames, "{name}");
        assert!(
            clip.times.iter().zip(&truth.times).all(|(got, wanted)| (got - wanted).abs() <= truth.time_tolerance),
            "{name}"
        );
        let error =
            (clip.video.to_kind(tch_video::tch::Kind::Float) - before.video).square().mean(None).double_value(&[]);
        let psnr = 10.0 * (255.0 * 255.0 / error).log10();
        assert!(psnr >= 38.0 && (psnr - report.videos[0].psnr.unwrap()).abs() < 0.01, "{name}: {psnr}");
        let [heard, wanted] = [copy, original].map(|mut video| {
            video.get_audio(0.0, 9.0).unwrap().map(|audio| onsets(&audio, 44_100)).unwrap_or_default()
        });
        assert!(
            heard.len() == wanted.len() && heard.iter().zip(&wanted).all(|(a, b)| (a - b).abs() < 0.001),
            "{name}: {heard:?}"
        );
    }
}

#[test]
fn the_short_side_scales_down_only_and_ffmpeg_reads_the_result() {
    let folder = tempfile::tempdir().unwrap();
    let report =
        Preparation::new().short_side(98).run(&catalog_of(["unaligned_size.mp4", "bt709.mp4"]), folder.path()).unwrap();
    for (video, (width, height)) in report.videos.iter().zip([(164, 98), (160, 96)]) {
        let mut copy = open(&video.path, 1);
        assert_eq!((copy.width(), copy.height(), copy.keyframes()), (width, height, vec![0, 33, 66]));
        let theirs = ffmpeg_frames(&video.path, 1, width, height);
        assert!(
            frame_numbers(&theirs).into_iter().eq(0..75) && difference(&theirs, &read_all(&mut copy).video).0 < 1.5
        );
    }
}

#[test]
fn the_output_opens_with_the_same_labels_segments_and_splits() {
    let folder = tempfile::tempdir().unwrap();
    let (source, out) = (folder.path().join("source"), folder.path().join("out"));
    fs::create_dir_all(source.join("deep")).unwrap();
    fs::copy(corpus("single_frame.mp4"), source.join("a.MP4")).unwrap();
    fs::copy(corpus("slideshow_1fps.mp4"), source.join("deep/b c.mov")).unwrap();
    let rows = "path,label,split,start,end\na.MP4,cat,train,,\ndeep/b c.mov,dog,val,1,2\ndeep/b c.mov,cat,val,2,4.5\n";
    fs::write(source.join("clips.csv"), rows).unwrap();
    let catalog = Catalog::open(source.join("clips.csv")).unwrap().with_classes(["zebra", "dog", "cat"]).unwrap();
    for split in ["train", "val"] {
        assert_eq!(Preparation::new().run(&catalog.split(split).unwrap(), &out).unwrap().videos.len(), 1);
    }
    let describe = |entry: Entry| {
        (
            entry.relative_path().with_extension("mp4"),
            entry.label().clone(),
            entry.segment(),
            entry.split().map(str::to_owned),
        )
    };
    let prepared = Catalog::open(&out).unwrap();
    assert_eq!(prepared.iter().map(describe).collect::<Vec<_>>(), catalog.iter().map(describe).collect::<Vec<_>>());
    assert_eq!((prepared.classes(), prepared.missing()), (catalog.classes(), vec![]));

    for label in [Label::Score(3.0), Label::Classes(vec![0, 2]), Label::None] {
        let (catalog, out) = (
            Catalog::from_entries([Entry::new(source.join("a.MP4")).with_label(label.clone())]).unwrap(),
            tempfile::tempdir().unwrap(),
        );
        Preparation::new().run(&catalog, out.path()).unwrap();
        assert_eq!(Catalog::open(out.path()).unwrap().get(0).unwrap().label(), &label);
    }
}

#[test]
fn a_second_run_makes_only_what_is_missing_or_outdated() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = catalog_of(["single_frame.mp4", "slideshow_1fps.mp4"]);
    let made = |preparation: Preparation| {
        preparation.run(&catalog, folder.path()).unwrap().videos.iter().map(|it| it.psnr.is_some()).collect::<Vec<_>>()
    };
    assert_eq!(made(Preparation::new()), [true, true]);
    fs::remove_file(folder.path().join("slideshow_1fps.mp4")).unwrap();
    fs::write(folder.path().join(".tch-video-partial-killed"), "half").unwrap();
    assert_eq!(made(Preparation::new()), [false, true]);
    assert!(!folder.path().join(".tch-video-partial-killed").exists());
    assert_eq!(made(Preparation::new().short_side(48)), [true, true]);
}

#[test]
fn collisions_originals_and_other_peoples_files_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let error = Preparation::new().run(&catalog_of(["ntsc_29_97.mp4", "ntsc_29_97.mkv"]), &out).unwrap_err();
    assert!(error.message().contains("would both be written") && !out.exists(), "{error}");

    let precious = folder.path().join("single_frame.mp4");
    fs::copy(corpus("av1.mp4"), &precious).unwrap();
    let error = Preparation::new().run(&Catalog::open(folder.path()).unwrap(), folder.path()).unwrap_err();
    assert!(error.message().contains("one of the videos to prepare"), "{error}");
    let report = Preparation::new().run(&catalog_of(["single_frame.mp4"]), folder.path()).unwrap();
    assert!(report.failures[0].message().contains("not a prepared copy"));
    assert_eq!(fs::read(precious).unwrap(), fs::read(corpus("av1.mp4")).unwrap());
}

#[test]
fn a_name_of_dots_gets_a_copy_inside_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    prepare(&table(&folder.path().join("in"), "list.csv", "path\n..mp4\nx/...y4m\n.y4m\n"), &out);
    let copies: Vec<PathBuf> = Catalog::open(&out).unwrap().iter().map(|it| it.relative_path().into()).collect();
    assert_eq!(copies, ["..mp4", "x/...mp4", ".y4m.mp4"].map(PathBuf::from));
    assert!(copies.iter().all(|copy| out.join(copy).is_file()));
}

#[test]
fn damage_is_copied_only_when_tolerated() {
    let folder = tempfile::tempdir().unwrap();
    let catalog = catalog_of(["damaged_packets.mp4", "text.mp4", "single_frame.mp4"]);
    let report = Preparation::new().run(&catalog, folder.path()).unwrap();
    assert_eq!(
        report.failures.iter().map(|error| error.kind()).collect::<Vec<_>>(),
        [ErrorKind::TooManyFaults, ErrorKind::InvalidData]
    );
    assert_eq!(Catalog::open(folder.path()).unwrap().len(), 1);
    assert!(!folder.path().join("damaged_packets.mp4").exists());
    Preparation::new().tolerance(Tolerance::Count(16)).run(&catalog, folder.path()).unwrap();
    assert_eq!(EncodedVideo::open(folder.path().join("damaged_packets.mp4")).unwrap().frame_count(), 75);
}

#[test]
fn copies_inside_the_dataset_do_not_join_it() {
    let folder = tempfile::tempdir().unwrap();
    let (root, out) = (folder.path(), folder.path().join("copies/small"));
    fs::create_dir(root.join("cats")).unwrap();
    fs::copy(corpus("single_frame.mp4"), root.join("cats/a.mp4")).unwrap();
    Preparation::new().run(&Catalog::open(root).unwrap(), &out).unwrap();
    let originals = Catalog::open(root).unwrap();
    assert_eq!((originals.len(), originals.classes()), (1, &["cats".to_owned()][..]));
    assert_eq!(Catalog::open(root.join("copies")).unwrap().len(), 1);
}
