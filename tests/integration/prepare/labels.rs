//! A view of labels gives the same from a copy as from its original: the values, and the frames that have them.

use std::fs;
use std::path::Path;

use rand::RngExt;
use tch_video::tch::{Kind, Tensor};
use tch_video::{
    Batch, Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, Entry, Frames, ImageSeries, Mode, Preparation, Result,
    Source, Tolerance, Transform, View,
};

use super::exact::encode;
use super::{files_in, made, prepare};
use crate::support::{ffmpeg, random, warnings_about};

const PIXELS: usize = 32 * 24;

fn loading(catalog: Catalog) -> ClipDatasetBuilder {
    let views = [View::new("rgb"), View::new("mask").labels_for("rgb")];
    let builder = ClipDataset::builder(catalog).views(views).frames(Frames::all()).mode(Mode::Evaluation);
    builder.failure_budget(Tolerance::Strict).workers(1)
}

fn load(builder: ClipDatasetBuilder) -> Result<Batch> {
    builder.build()?.epoch(0).next().unwrap()
}

fn labels(builder: ClipDatasetBuilder) -> Vec<i64> {
    load(builder).unwrap().view("mask").unwrap().video.flatten(0, -1).try_into().unwrap()
}

fn write_pictures(frames: usize, options: &str, out: &Path) {
    encode("gray", &vec![128; frames * PIXELS], options, out);
}

fn write_palette_png(path: &Path, ids: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut encoder = png::Encoder::new(fs::File::create(path).unwrap(), 32, 24);
    encoder.set_color(png::ColorType::Indexed);
    // Many ids share a colour, so that colours cannot stand in for them.
    encoder.set_palette((0..=255u8).flat_map(|id| [id % 4 * 60, 0, 200]).collect::<Vec<_>>());
    encoder.write_header().unwrap().write_image_data(ids).unwrap();
}

#[test]
fn values_stay_as_they_are_stored_in_a_copy_of_any_size_and_in_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    write_pictures(2, "-pix_fmt yuv420p", &path("rgb.mp4"));
    let mut random = random(0);
    let noise: Vec<u16> = (0..2 * PIXELS).map(|_| random.random()).collect();
    let below = |end: u32| noise.iter().map(|&it| (u32::from(it) % end) as u16).collect::<Vec<_>>();
    for (name, format, options, values) in [
        ("palette", "", "", below(256)),
        ("gray/%d.png", "gray", "", below(256)),
        ("sixteen/%d.png", "gray16le", "", below(1 << 16)),
        ("tiff/%d.tiff", "gray16le", "", below(1 << 16)),
        ("extremes/%d.png", "gray16le", "", below(2).iter().map(|it| it * u16::MAX).collect()),
        ("twelve.mkv", "gray12le", "-c:v ffv1", below(1 << 12)),
        ("limited.mkv", "gray10le", "-c:v ffv1 -vf setrange=tv", below(1 << 10)),
        ("narrow.mkv", "gray", "-c:v ffv1 -vf setrange=tv", below(256)),
    ] {
        let narrow: Vec<u8> = values.iter().map(|&it| it as u8).collect();
        match format {
            "" => (0..).zip(narrow.chunks(PIXELS)).for_each(|(at, ids)| {
                write_palette_png(&path(&format!("{name}/{at}.png")), ids);
            }),
            "gray" => encode(format, &narrow, options, &path(name)),
            _ => {
                encode(format, &values.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>(), options, &path(name))
            }
        }
        let entry = Entry::new(path("rgb.mp4")).with_video("mask", path(name.split('/').next().unwrap()), 0.0);
        let catalog = Catalog::from_entries([entry]).unwrap();
        let values: Vec<i64> = values.into_iter().map(i64::from).collect();
        assert!(labels(loading(catalog.clone())) == values, "{name}");

        let [cache, whole, third] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        prepare(&catalog, whole.path());
        for catalog in [catalog.clone(), Catalog::open(whole.path()).unwrap()] {
            let cached = loading(catalog).clip_cache(ClipCache::new(cache.path(), 1 << 30));
            assert!(labels(cached.clone()) == values && labels(cached) == values, "{name}");
        }
        made(Preparation::new().short_side(12), &catalog, third.path());
        let smaller = loading(catalog).transform(Transform::new().resize((16, 12)));
        assert!(labels(loading(Catalog::open(third.path()).unwrap())) == labels(smaller), "{name}");
    }
}

/// Each mask holds its file's number everywhere.
fn write_masks(folder: &Path, numbers: &[u8]) {
    let _ = fs::remove_dir_all(folder);
    numbers.iter().for_each(|&number| write_palette_png(&folder.join(format!("{number:05}.png")), &[number; PIXELS]));
}

/// The number of each frame's mask, and -1 where it is marked as absent.
fn masks_shown(catalog: Catalog) -> Vec<i64> {
    let batch = load(loading(catalog)).unwrap();
    let masks = batch.view("mask").unwrap();
    let numbers: Tensor = masks.video.flatten(3, 4).mean_dim(3, false, Kind::Double).flatten(0, -1);
    numbers.to_kind(Kind::Int64).masked_fill(&masks.absent.get(0), -1).try_into().unwrap()
}

#[test]
fn sparse_masks_stay_with_their_frames() {
    const NO: i64 = -1;
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    write_pictures(8, "-start_number 10", &path("frames/%05d.png"));
    write_pictures(8, "-pix_fmt yuv420p", &path("steady.mp4"));
    write_pictures(8, "-vf setpts=N*N -fps_mode passthrough -bf 0 -pix_fmt yuv420p", &path("uneven.mp4"));
    let plain = ImageSeries::new;
    let cases: [(_, &[u8], _, _, _); 10] = [
        ("frames", &[0, 5, 10, 15, 20, 25, 30, 35], plain(), 0.0, [0, 5, 10, 15, 20, 25, 30, 35]),
        ("frames", &[10, 13, 16], plain(), 0.0, [10, NO, NO, 13, NO, NO, 16, NO]),
        ("frames", &[12, 13, 17], plain(), 0.0, [NO, NO, 12, 13, NO, NO, NO, 17]),
        ("frames", &[15], plain(), 0.0, [NO, NO, NO, NO, NO, 15, NO, NO]),
        ("frames", &[8, 9, 10, 11, 12, 13, 14, 15, 16, 17], plain(), 0.0, [10, 11, 12, 13, 14, 15, 16, 17]),
        ("steady.mp4", &[0, 5], plain(), 0.0, [0, NO, NO, NO, NO, 5, NO, NO]),
        ("steady.mp4", &[3, 4, 8], plain().numbers(1..9), 0.0, [NO, NO, 3, 4, NO, NO, NO, 8]),
        ("steady.mp4", &[3, 4, 8], plain().numbers(1..9), 0.04, [NO, 3, 4, NO, NO, NO, 8, NO]),
        ("steady.mp4", &[1, 2, 4], plain().fps(12.5), 0.0, [1, NO, 2, NO, NO, NO, 4, NO]),
        ("uneven.mp4", &[1, 2, 6], plain().numbers(0..8), 0.0, [NO, 1, 2, NO, NO, NO, 6, NO]),
    ];
    for (pictures, numbers, series, offset_sec, expected) in cases {
        write_masks(&path("masks"), numbers);
        let entry =
            Entry::new(path(pictures)).with_video("mask", Source::from_images(path("masks"), series), offset_sec);
        let catalog = Catalog::from_entries([entry]).unwrap();
        assert_eq!(masks_shown(catalog.clone()), expected, "the original");
        let [first, second] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        prepare(&catalog, first.path());
        let before = files_in(first.path());
        assert!(prepare(&catalog, first.path()) == [false; 2] && files_in(first.path()) == before, "{numbers:?}");
        prepare(&Catalog::open(first.path()).unwrap(), second.path());
        for copy in [first, second] {
            assert_eq!(masks_shown(Catalog::open(copy.path()).unwrap()), expected);
        }
    }
}

#[test]
fn the_rows_of_an_earlier_run_follow_masks_that_were_added_to() {
    let folder = tempfile::tempdir().unwrap();
    let [frames, masks, out] = ["frames", "masks", "out"].map(|name| folder.path().join(name));
    write_pictures(4, "", &frames.join("%05d.png"));
    let split = |name| Catalog::from_entries([Entry::new(&frames).with_video("mask", &masks, 0.0).with_split(name)]);
    for (name, numbers, expected) in [("train", &[3][..], [-1, -1, 3, -1]), ("val", &[1, 3], [1, -1, 3, -1])] {
        write_masks(&masks, numbers);
        prepare(&split(name).unwrap(), &out);
        assert_eq!(masks_shown(Catalog::open(&out).unwrap().split("train").unwrap()), expected);
    }
}

#[test]
fn masks_that_cannot_be_matched_are_refused_in_every_copy() {
    let folder = tempfile::tempdir().unwrap();
    let [frames, masks, out, again] = ["frames", "masks", "out", "again"].map(|name| folder.path().join(name));
    write_pictures(4, "", &frames.join("%05d.png"));
    write_masks(&masks, &[20, 21]);
    let catalog = Catalog::from_entries([Entry::new(&frames).with_video("mask", &masks, 0.0)]).unwrap();
    let refusal = |catalog| load(loading(catalog)).unwrap_err().to_string();
    assert!(refusal(catalog.clone()).contains("nothing tells which belong together"));
    warnings_about(&masks);
    prepare(&catalog, &out);
    assert!(warnings_about(&masks).iter().any(|warning| warning.contains("cannot be matched")));
    assert_eq!(prepare(&catalog, &out), [false; 2]);
    let copy = Catalog::open(&out).unwrap();
    prepare(&copy, &again);
    for copy in [Catalog::from_entries(copy.iter()).unwrap(), copy, Catalog::open(&again).unwrap()] {
        assert!(refusal(copy).contains("has not matched its frames"));
    }

    write_masks(&masks, &[2, 4]);
    prepare(&catalog, &out);
    assert_eq!(masks_shown(Catalog::open(&out).unwrap()), [-1, 2, -1, 4]);
}

#[test]
fn masks_of_another_camera_stay_with_its_frames_or_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    write_pictures(4, "-start_number 0", &path("own/%05d.png"));
    write_pictures(4, "-start_number 0", &path("alike/%05d.png"));
    write_pictures(4, "-start_number 1", &path("side/%05d.png"));
    write_masks(&path("masks"), &[2, 3]);
    fs::write(path("rows.csv"), "path,a,s,m\nown,alike,side,masks\n").unwrap();
    let dataset = "[datasets.rows]\npath = 'rows.csv'\ncolumns.videos = { alike = 'a', side = 's', mask = 'm' }\n";
    let shown = |catalog: &Catalog, camera: &str| {
        let views = [View::new(camera), View::new("mask").labels_for(camera)];
        let batch = load(loading(catalog.clone()).views(views)).map_err(|error| error.to_string());
        assert!(batch.as_ref().err().is_none_or(|message| message.contains("has not matched its frames")));
        Some(batch.ok()?.view("mask").unwrap().video.flatten(3, 4).select(3, 0).flatten(0, -1).try_into().unwrap())
    };
    let [early, late]: [Option<Vec<i64>>; 2] = [Some(vec![-100, 2, 3, -100]), Some(vec![-100, -100, 2, 3])];
    for (table, expected) in [
        ("", [late.clone(), late.clone(), None]),
        ("loader.views = [{ name = 'side' }, { name = 'mask', labels_for = 'side' }]", [None, None, early.clone()]),
    ] {
        fs::write(path("datasets.toml"), format!("{dataset}{table}")).unwrap();
        let original = Catalog::from_toml(path("datasets.toml"), "rows", "").unwrap();
        let all_shown = |catalog: &Catalog| ["own", "alike", "side"].map(|camera| shown(catalog, camera));
        assert_eq!(all_shown(&original), [late.clone(), late.clone(), early.clone()]);
        prepare(&original, &path("out"));
        assert_eq!(all_shown(&Catalog::open(path("out")).unwrap()), expected);
    }
}

#[test]
fn a_damaged_mask_that_is_tolerated_is_absent_from_the_copy() {
    let folder = tempfile::tempdir().unwrap();
    let [rgb, masks] = ["rgb.mp4", "masks"].map(|name| folder.path().join(name));
    write_pictures(4, "-pix_fmt yuv420p", &rgb);
    let catalog = Catalog::from_entries([Entry::new(&rgb).with_video("mask", &masks, 0.0)]).unwrap();
    for damaged in [0, 2, 3] {
        write_masks(&masks, &[0, 1, 2, 3]);
        let file = masks.join(format!("{damaged:05}.png"));
        fs::write(&file, &fs::read(&file).unwrap()[..100]).unwrap();
        let out = tempfile::tempdir().unwrap();
        for _ in 0..2 {
            made(Preparation::new().tolerance(Tolerance::Fraction(0.3)), &catalog, out.path());
            let expected = [0, 1, 2, 3].map(|frame| if frame == damaged { -1 } else { frame });
            assert_eq!(masks_shown(Catalog::open(out.path()).unwrap()), expected);
        }
    }
}

#[test]
fn masks_that_are_turned_or_drawn_in_transparency_are_refused_in_a_copy_too() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    write_pictures(1, "-pix_fmt yuv420p", &path("rgb.mp4"));
    write_pictures(1, "-vf scale=12:16", &path("turned/%d.png"));
    let matte: Vec<u8> = (0..PIXELS).flat_map(|pixel| [0, 0, 0, if pixel < 99 { 255 } else { 0 }]).collect();
    encode("rgba", &matte, "", &path("matte/%d.png"));
    for (masks, cause, in_copy) in [("turned", "turn them", "has not matched"), ("matte", "transparency", "lossy copy")]
    {
        let catalog =
            Catalog::from_entries([Entry::new(path("rgb.mp4")).with_video("mask", path(masks), 0.0)]).unwrap();
        let out = tempfile::tempdir().unwrap();
        prepare(&catalog, out.path());
        for (catalog, cause) in [(catalog, cause), (Catalog::open(out.path()).unwrap(), in_copy)] {
            let refusal = load(loading(catalog)).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}

#[test]
fn a_copy_that_has_not_kept_the_values_gives_no_labels() {
    let folder = tempfile::tempdir().unwrap();
    let [rgb, gray, lossy, out] = ["rgb.mp4", "gray.mkv", "lossy.mp4", "out"].map(|name| folder.path().join(name));
    write_pictures(2, "-pix_fmt yuv420p", &rgb);
    write_pictures(2, "-c:v ffv1", &gray);
    ffmpeg("-i {} -qp 0 -pix_fmt yuvj420p {}", &[&gray, &lossy]);
    let with_masks = |masks: &Path| Catalog::from_entries([Entry::new(&rgb).with_video("mask", masks, 0.0)]).unwrap();
    let refusal = || load(loading(Catalog::open(&out).unwrap())).unwrap_err().to_string();
    prepare(&with_masks(&lossy), &out);
    assert!(refusal().contains("it is a lossy copy"), "{}", refusal());

    prepare(&with_masks(&gray), &out);
    // Version 3 wrote no such key.
    let lines = fs::read_to_string(out.join("metadata.jsonl")).unwrap();
    fs::write(out.join("metadata.jsonl"), lines.replace(",\"original_size\":[32,24]", "")).unwrap();
    assert!(refusal().contains("prepare it again"), "{}", refusal());
    prepare(&with_masks(&gray), &out);
    assert_eq!(labels(loading(Catalog::open(&out).unwrap())), [128; 2 * PIXELS]);
}
