//! Images as cameras and libraries save them. Those in `tests/images` all show `upright.png`.

use tch_video::tch::Tensor;

use super::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/images").join(name)
}

fn upright() -> Tensor {
    ffmpeg_frames(&fixture("upright.png"), 1, 47, 31)
}

#[track_caller]
fn assert_all_upright(source: Source) {
    let clip = read_all(&mut open(&source, 1));
    let expected = upright().select(1, 0);
    for (frame, image) in clip.video.unbind(1).iter().enumerate() {
        let (mean, _) = difference(image, &expected);
        assert!(mean < 2.0 && !clip.damaged[frame], "{source:?}, frame {frame}: off by {mean}");
    }
}

#[test]
fn each_image_is_turned_by_its_own_orientation() {
    for first in 1..=8 {
        let folder = tempfile::tempdir().unwrap();
        for number in 1..=8 {
            fs::copy(fixture(&format!("turned/img_{number}.jpg")), folder.path().join(format!("{number}.jpg")))
                .unwrap();
        }
        fs::copy(fixture(&format!("turned/img_{first}.jpg")), folder.path().join("0.jpg")).unwrap();
        assert_all_upright(folder.path().into());
    }
}

#[test]
fn cmyk_progressive_and_other_forms_show_the_same_picture_alone_and_mixed() {
    for file in fixture("forms").read_dir().unwrap() {
        assert_all_upright(file.unwrap().path().into());
    }
    assert_eq!(open(fixture("forms"), 1).frame_count(), 6);
    assert_all_upright(fixture("forms").into());
}

#[test]
fn gray_palette_alpha_and_16_bits_give_what_ffmpeg_gives() {
    let folder = tempfile::tempdir().unwrap();
    let pngs =
        ["gray", "gray16be", "ya8", "ya16be", "monob", "pal8", "rgba", "rgb48be", "rgba64be"].map(|it| (it, "png"));
    let jpegs = ["yuvj444p", "yuvj422p", "yuvj420p"].map(|format| (format, "jpg"));
    let mut expected = Vec::new();
    for (number, (format, extension)) in pngs.into_iter().chain(jpegs).enumerate() {
        let path = folder.path().join(format!("{number}.{extension}"));
        let filters = "-vf format=rgba,colorchannelmixer=aa=0.5";
        ffmpeg(&format!("-i {{}} {filters} -pix_fmt {format} -q:v 2 {{}}"), &[&fixture("upright.png"), &path]);
        expected.push((format, ffmpeg_frames(&path, 1, 47, 31)));
    }
    let clip = read_all(&mut open(folder.path(), 1));
    for (image, (format, expected)) in clip.video.split(1, 1).iter().zip(expected) {
        let (mean, _) = difference(image, &expected);
        // With subsampled chroma at an odd size, FFmpeg 5.1's conversion is 2.04 away.
        assert!(mean < if format == "yuvj420p" { 2.5 } else { 2.0 }, "{format}: off by {mean}");
    }
}

#[test]
fn other_sizes_are_scaled_to_the_first() {
    let folder = tempfile::tempdir().unwrap();
    for (name, size) in [("1.jpg", "47x31"), ("2.jpg", "94x62"), ("3.png", "40x40"), ("4.jpg", "141x31")] {
        ffmpeg(&format!("-i {{}} -s {size} -q:v 1 {{}}"), &[&fixture("upright.png"), &folder.path().join(name)]);
    }
    assert_all_upright(folder.path().into());
}

#[test]
fn a_flat_picture_is_not_taken_for_a_hole() {
    let folder = tempfile::tempdir().unwrap();
    for (number, tables) in ["optimal", "default"].into_iter().enumerate() {
        let path = folder.path().join(format!("{number}.jpg"));
        ffmpeg(&format!("-f lavfi -i color=black:s=640x480 -frames:v 1 -huffman {tables} {{}}"), &[&path]);
    }
    let mut video = EncodedVideo::open_with(folder.path(), &as_bytes(1).width(8)).unwrap();
    assert_eq!(read_all(&mut video).damaged, [false, false]);
}
