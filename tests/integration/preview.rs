//! Previews, decoded by another PNG library and compared with the batch's own tensors.

use std::io::Cursor;

use tch_video::tch::{Kind, Tensor};
use tch_video::{
    Batch, Catalog, ClipDataset, ClipDatasetBuilder, Color, Entry, ErrorKind, Frames, IMAGENET, Label, LabeledBox,
    Layout, Masking, MixUp, Mode, Preview, Transform, View,
};

use crate::support::*;

const SIDE: i64 = 32;
const GREEN: [u8; 3] = [60, 255, 120];

fn entry() -> Entry {
    Entry::new(corpus("h264_baseline.mp4"))
}

fn loader(entries: impl IntoIterator<Item = Entry>) -> ClipDatasetBuilder {
    let builder = ClipDataset::builder(Catalog::from_entries(entries).unwrap()).mode(Mode::Evaluation);
    builder.frames(Frames::strided(2, 5)).transform(small()).batch_size(4).workers(1)
}

fn small() -> Transform {
    Transform::new().resize(SIDE as usize)
}

fn first(builder: ClipDatasetBuilder) -> Batch {
    builder.build().unwrap().epoch(0).next().unwrap().unwrap()
}

/// `[3, H, W]`
fn decoded(png: Vec<u8>) -> Tensor {
    let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let size = reader.next_frame(&mut bytes).unwrap();
    Tensor::from_slice(&bytes).view([size.height.into(), size.width.into(), 3]).permute([2, 0, 1])
}

fn drawn(mut preview: Preview, batch: &Batch) -> Tensor {
    preview.add(batch).unwrap();
    decoded(preview.to_png().unwrap())
}

/// A frame in a preview whose headings take one line each.
fn tile(sheet: &Tensor, row: i64, column: i64) -> Tensor {
    sheet.narrow(1, 20 + row * (SIDE + 40), SIDE).narrow(2, 4 + column * 68, SIDE)
}

fn assert_shows(tile: &Tensor, batch: &Batch, slot: i64, frame: i64) {
    let expected = batch.video.get(slot).select(1, frame).clamp(0.0, 255.0).expand([3, -1, -1], false);
    assert!(difference(tile, &expected).1 <= 1.0, "clip {slot}, frame {frame}");
}

#[test]
fn every_format_looks_like_the_plain_one() {
    for color in [Color::Rgb, Color::Gray] {
        let plain = first(loader([entry()]).transform(small().color(color)));
        for layout in [Layout::Cthw, Layout::Tchw, Layout::Thwc] {
            let base = small().color(color).layout(layout);
            let normalized = base.clone().normalize(IMAGENET);
            for transform in [base.dtype(Kind::Uint8), normalized.clone().dtype(Kind::Half), normalized] {
                let sheet = drawn(Preview::new(), &first(loader([entry()]).transform(transform)));
                assert_shows(&tile(&sheet, 0, 1), &plain, 0, 1);
            }
        }
    }
}

#[test]
fn a_batch_saves_what_its_hook_left() {
    let folder = tempfile::tempdir().unwrap();
    let batch = first(loader([entry()]).transform(small().normalize(IMAGENET)).hook(|sample| {
        let _ = sample.video.zero_();
        Ok(())
    }));
    batch.save_preview(folder.path().join("new/batch.png")).unwrap();
    let sheet = decoded(std::fs::read(folder.path().join("new/batch.png")).unwrap());
    let imagenet_mean = Tensor::from_slice(&[124_u8, 116, 104]).view([3, 1, 1]).expand([-1, SIDE, SIDE], false);
    assert_eq!(tile(&sheet, 0, 0), imagenet_mean);

    let error = batch.save_preview(folder.path().join("video.mp4")).unwrap_err();
    assert!(error.to_string().ends_with("video.mp4: a preview's name must end in .png"), "{error}");
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let refusal = |mut preview: Preview, batch: &Batch| preview.add(batch).unwrap_err();
    let mut batch = first(loader([entry().with_field("caption", "x")]));
    assert_eq!(
        refusal(Preview::new().field("title"), &batch).message(),
        "there is no field `title`; the videos have `caption`"
    );
    assert_eq!(refusal(Preview::new().columns(0), &batch).kind(), ErrorKind::InvalidArgument);
    assert_eq!(Preview::new().to_png().unwrap_err().message(), "the preview has no clips");
    batch.video = batch.video.narrow(3, 0, 1).narrow(4, 0, 1).expand([-1, -1, -1, 20_000, 20_000], false);
    assert_eq!(refusal(Preview::new().height(usize::MAX), &batch).kind(), ErrorKind::LimitExceeded);
    batch.video = Tensor::from_slice2(&[[0.0_f32; 512]]);
    assert!(refusal(Preview::new(), &batch).message().ends_with("the batch has the shape [1, 512]"));
}

#[test]
fn each_view_and_camera_has_a_row_below_the_first() {
    let entries = [0, 1].map(|_| entry().with_video("side", corpus("bt601.mp4"), 0.0));
    let views = [View::new("a"), View::new("b").transform(small().random_flip(1.0)), View::new("c").video("side")];
    let batch = first(loader(entries).views(views));
    let sheet = drawn(Preview::new().clips(1), &batch);
    for (row, (_, view)) in (0..).zip(batch.views()).take(2) {
        assert_shows(&tile(&sheet, row, 1), view, 0, 1);
    }
    // This title has a whole path, and may take two lines.
    let last = sheet.narrow(1, sheet.size()[1] - 24 - SIDE, SIDE).narrow(2, 4, SIDE);
    assert_shows(&last, batch.view("c").unwrap(), 0, 0);
    assert_eq!(drawn(Preview::new(), &batch).size()[1] - 4, 2 * (sheet.size()[1] - 4));
}

#[test]
fn a_box_is_drawn_where_the_clip_has_it() {
    let boxed = entry().with_relative_boxes([LabeledBox::new([0.125, 0.5, 0.5, 0.875], Label::Class(0))]);
    let flipped = Transform::new().resize(2 * SIDE as usize).random_flip(1.0);
    let sheet = drawn(Preview::new().height(SIDE as usize), &first(loader([boxed]).transform(flipped)));
    let is_green = tile(&sheet, 0, 0).eq_tensor(&Tensor::from_slice(&GREEN).view([3, 1, 1])).all_dim(0, false);
    let count = |top, height, left, width| {
        is_green.narrow(0, top, height).narrow(1, left, width).sum(Kind::Int64).int64_value(&[])
    };
    // The outline of 12 by 12 pixels, with nothing inside, and above it a label with dark letters on green.
    assert_eq!([count(16, 12, 16, 12), count(17, 10, 17, 10), count(16, 16, 0, SIDE)], [44, 0, 44]);
    assert!((45..7 * 13).contains(&count(3, 13, 16, 7)));
}

#[test]
fn a_mask_has_a_row_with_its_patches_dimmed() {
    let batch = first(loader([entry()]).masks([Masking::tube(0.5).patch(2, 8)]));
    let sheet = drawn(Preview::new(), &batch);
    assert_shows(&tile(&sheet, 0, 1), &batch, 0, 1);
    for (row, column) in (0..16).map(|patch| (patch / 4, patch % 4)) {
        let patch = |sheet_row| tile(&sheet, sheet_row, 1).narrow(1, 8 * row, 8).narrow(2, 8 * column, 8);
        let brightness = if batch.masks[0].hidden.int64_value(&[0, 0, row, column]) == 1 { 0.15 } else { 1.0 };
        assert!(difference(&patch(1), &(patch(0).to_kind(Kind::Float) * brightness)).1 <= 1.0);
    }
}

#[test]
fn mixing_and_augmentation_show_as_delivered() {
    let entries = [entry().with_label(Label::Class(0)), Entry::new(corpus("bt601.mp4")).with_label(Label::Class(1))];
    let transform = small().rand_augment("rand-m7-n4-mstd0.5-inc1").random_erase(1.0);
    let mut batch = first(loader(entries).mode(Mode::Training).transform(transform).mixup(MixUp::default()));
    let with_target = drawn(Preview::new().clips(1), &batch);
    batch.soft_labels = None;
    let sheet = drawn(Preview::new(), &batch);
    assert_shows(&tile(&sheet, 0, 0), &batch, 0, 0);
    assert_shows(&tile(&sheet, 1, 1), &batch, 1, 1);
    assert_ne!(with_target.narrow(1, 0, 36), sheet.narrow(1, 0, 36), "the title has the target");
}

#[test]
fn a_caption_stays_text() {
    let mut batch = first(loader([entry().with_field("text", "")]));
    let mut sheet = |text: &str| {
        batch.clips[0].fields = entry().with_field("text", text).fields().clone();
        drawn(Preview::new().field("text"), &batch)
    };
    // What has no glyph is spelt out, and so tells texts apart.
    assert_eq!(sheet("a\nb\t\u{1b}\u{202e}猫"), sheet(r"a\nb\t\u{1b}\u{202e}\u{732b}"));
    assert_eq!(sheet("cafe\u{301}"), sheet("café"));
    let letters = ["?", "é", "ł", "ж", "λ", "ğ", "“", "ș"].map(&mut sheet);
    for (number, letter) in letters.iter().enumerate() {
        assert!(!letters[..number].contains(letter));
        // One glyph after `text: `, and nothing behind it.
        assert_eq!(letter.narrow(2, 4 + 7 * 7, 400), letters[0].narrow(2, 4 + 7 * 7, 400));
    }
    let one_line = sheet("word").size();
    assert_eq!(sheet(&"word ".repeat(20)).size(), [3, one_line[1] + 16, one_line[2]]);
    for endless in ["word ", "w", " ", "\n", "猫"] {
        assert_eq!(sheet(&endless.repeat(20_000)).size(), [3, one_line[1] + 5 * 16, one_line[2]]);
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_command_prints_a_field() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(corpus("single_frame.mp4"), folder.path().join("a.mp4")).unwrap();
    std::fs::write(folder.path().join("list.csv"), "path,caption\na.mp4,\"猫\n\u{202e}\"\n").unwrap();
    let preview = |words: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tch-video"));
        command.args(format!("preview list.csv --size 16 --frames 1 {words}").split(' '));
        command.current_dir(folder.path()).output().unwrap()
    };
    let printed = String::from_utf8(preview("--field caption").stdout).unwrap();
    assert!(printed.ends_with("a.mp4: caption: 猫\\n\\u202e\npreview.png: 1 clips\n"), "{printed}");
    let report: serde_json::Value = serde_json::from_slice(&preview("--field caption --json").stdout).unwrap();
    assert_eq!(report["clips"][0]["fields"]["caption"], "猫\n\u{202e}");
    assert_eq!(preview("--field title").status.code(), Some(1));
}
