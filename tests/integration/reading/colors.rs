//! Every colour matrix of H.273, against stripes encoded by the standard's own formulas.

use std::path::{Path, PathBuf};

use tch_video::{Catalog, EncodedVideo, Entry, ErrorKind, Preparation};

use crate::support::*;

type Triple = [f64; 3];

const STRIPES: [Triple; 7] = [
    [220.0, 60.0, 50.0],
    [60.0, 200.0, 70.0],
    [50.0, 70.0, 220.0],
    [221.0, 210.0, 80.0],
    [80.0, 201.0, 210.0],
    [128.0, 128.0, 128.0],
    [190.0, 160.0, 175.0],
];
const STRIPE_WIDTH: usize = 16;
const HEIGHT: usize = 32;

/// The codes of matrix, primaries and transfer.
#[derive(Clone, Copy, Debug)]
struct Tags(u8, u8, u8);

/// Ten-bit levels of luma from 0 to 1, and chroma from -0.5 to 0.5.
fn levels([luma, first, second]: Triple, full_range: bool) -> Triple {
    match full_range {
        true => [1023.0 * luma, 512.0 + 1023.0 * first, 512.0 + 1023.0 * second],
        false => [64.0 + 876.0 * luma, 512.0 + 896.0 * first, 512.0 + 896.0 * second],
    }
}

fn ycbcr([r, g, b]: Triple, kr: f64, kb: f64) -> Triple {
    let luma = kr * r + (1.0 - kr - kb) * g + kb * b;
    [luma, (b - luma) / (2.0 - 2.0 * kb), (r - luma) / (2.0 - 2.0 * kr)]
}

/// A curve from light to signal, as H.273 states it.
fn signal_of(light: f64, transfer: u8) -> f64 {
    match transfer {
        4 => light.powf(1.0 / 2.2),
        13 if light < 0.0031308 => 12.92 * light,
        13 => 1.055 * light.powf(1.0 / 2.4) - 0.055,
        _ if light < 0.018 => 4.5 * light,
        _ => 1.099 * light.powf(0.45) - 0.099,
    }
}

fn light_of(signal: f64, transfer: u8) -> f64 {
    let bisect = |light: f64, bit: i32| {
        let higher = light + 0.5f64.powi(bit);
        if signal_of(higher, transfer) <= signal { higher } else { light }
    };
    (1..50).fold(0.0, bisect)
}

fn constant_luminance(rgb: Triple, kr: f64, kb: f64, transfer: u8) -> Triple {
    let [r, g, b] = rgb.map(|signal| light_of(signal, transfer));
    let luma = signal_of(kr * r + (1.0 - kr - kb) * g + kb * b, transfer);
    let chroma = |difference: f64, weight: f64| match difference > 0.0 {
        true => difference / (2.0 * (1.0 - signal_of(weight, transfer))),
        false => difference / (2.0 * signal_of(1.0 - weight, transfer)),
    };
    [luma, chroma(rgb[2] - luma, kb), chroma(rgb[0] - luma, kr)]
}

fn reversible_ycgco(rgb: Triple, rgb_bits: u32, full_range: bool) -> Triple {
    let unit = f64::from(1 << (rgb_bits - 8));
    let level = |value: f64| if full_range { value * (256.0 * unit - 1.0) } else { (16.0 + 219.0 * value) * unit };
    let [r, g, b] = rgb.map(|value| level(value).round() as i32);
    let middle = b + ((r - b) >> 1);
    [middle + ((g - middle) >> 1), g - middle + 512, r - b + 512].map(f64::from)
}

fn encoded(rgb: Triple, Tags(matrix, primaries, transfer): Tags, full_range: bool) -> Triple {
    // The weights that the standards of these primaries publish.
    let (kr, kb) = match (matrix, primaries) {
        (1, _) | (12 | 13, 1) => (0.2126, 0.0722),
        (9 | 10, _) | (12 | 13, 9) => (0.2627, 0.0593),
        (7, _) | (12 | 13, 7) => (0.212, 0.087),
        (4, _) => (0.30, 0.11),
        (12 | 13, 11) => (0.2095, 0.0689),
        (12 | 13, 12) => (0.2290, 0.0793),
        _ => (0.299, 0.114),
    };
    let [r, g, b] = rgb.map(|value| levels([value, 0.0, 0.0], full_range)[0]);
    match matrix {
        0 => [g, b, r],
        8 => [0.5 * g + 0.25 * (r + b), 512.0 + 0.5 * g - 0.25 * (r + b), 512.0 + 0.5 * (r - b)],
        10 | 13 => levels(constant_luminance(rgb, kr, kb, transfer), full_range),
        16 => reversible_ycgco(rgb, 8, full_range),
        17 => reversible_ycgco(rgb, 9, full_range),
        _ => levels(ycbcr(rgb, kr, kb), full_range),
    }
}

/// Encodes three frames of ten-bit stripes with these output options.
fn stripes(folder: &Path, name: &str, encode: impl Fn(Triple) -> Triple, options: &str) -> PathBuf {
    let samples = STRIPES.map(|rgb| encode(rgb.map(|level| level / 255.0)));
    let row = |plane: usize| samples.map(|it| (it[plane].round() as u16).to_le_bytes().repeat(STRIPE_WIDTH)).concat();
    let raw = folder.join("stripes.yuv");
    std::fs::write(&raw, [0, 1, 2].map(|plane| row(plane).repeat(HEIGHT)).concat().repeat(3)).unwrap();
    let path = folder.join(name);
    let input = format!("-f rawvideo -pix_fmt yuv444p10le -s {}x{HEIGHT}", STRIPES.len() * STRIPE_WIDTH);
    ffmpeg(&format!("{input} -i {{}} {options} {{}}"), &[&raw, &path]);
    path
}

fn h264_options(Tags(matrix, primaries, transfer): Tags, full_range: bool, format: &str) -> String {
    format!(
        "-pix_fmt {format} -c:v libx264 -qp 0 -bsf:v h264_metadata=matrix_coefficients={matrix}:\
         colour_primaries={primaries}:transfer_characteristics={transfer}:video_full_range_flag={}",
        u8::from(full_range)
    )
}

/// The largest error in the middle of a stripe, in 8-bit levels.
fn worst_error(path: &Path) -> f64 {
    let video = EncodedVideo::open(path).unwrap().get_frames(&[1]).unwrap().video;
    let error = |(stripe, channel): (usize, usize)| {
        let at = [channel, 0, HEIGHT / 2, stripe * STRIPE_WIDTH + STRIPE_WIDTH / 2].map(|it| it as i64);
        (video.double_value(&at) - STRIPES[stripe][channel]).abs()
    };
    (0..STRIPES.len() * 3).map(|at| error((at / 3, at % 3))).fold(0.0, f64::max)
}

fn prepared(path: &Path, folder: &Path) -> tch_video::PreparationReport {
    let catalog = Catalog::from_entries([Entry::new(path)]).unwrap();
    Preparation::new().crf(1.0).workers(1).run(&catalog, folder).unwrap()
}

/// Decoders older than FFmpeg 7.1 report the codes from 15 on as untagged.
fn ffmpeg_knows(Tags(matrix, ..): Tags) -> bool {
    static HELP: std::sync::OnceLock<Vec<u8>> = std::sync::OnceLock::new();
    matrix < 15 || String::from_utf8_lossy(HELP.get_or_init(|| ffmpeg("-h full", &[]))).contains("ycgco-re")
}

#[test]
fn every_supported_matrix_gives_its_colours_and_so_does_its_prepared_copy() {
    let linear = [0, 1, 2, 4, 5, 6, 7, 8, 9, 16, 17].map(|matrix| Tags(matrix, 1, 1));
    let derived = [1, 4, 7, 9, 11, 12].map(|primaries| Tags(12, primaries, 1));
    let curved = [Tags(10, 9, 14), Tags(10, 2, 2), Tags(13, 1, 13), Tags(13, 12, 4)];
    let all = linear.into_iter().chain(derived).chain(curved);
    for (number, tags) in all.filter(|&tags| ffmpeg_knows(tags)).enumerate() {
        let folder = tempfile::tempdir().unwrap();
        let is_rgb = tags.0 == 0;
        let variants = [(true, "yuv444p10le"), (false, ["yuv420p10le", "yuv422p10le"][number % 2])];
        for (full_range, format) in variants.into_iter().take(if is_rgb { 1 } else { 2 }) {
            let options = h264_options(tags, full_range, format);
            let path = stripes(folder.path(), &format!("{format}.mp4"), |rgb| encoded(rgb, tags, full_range), &options);
            let allowed = if tags.0 == 16 && full_range { 0.001 } else { 0.9 };
            assert!(worst_error(&path) < allowed, "{tags:?} in {format}: {}", worst_error(&path));
            let copy = &prepared(&path, &folder.path().join(format)).videos[0].path;
            assert!(worst_error(copy) < allowed + 2.5, "a copy of {tags:?} in {format}: {}", worst_error(copy));
        }
    }
}

#[test]
fn other_matrices_are_refused_by_name() {
    let refused = [
        (Tags(3, 1, 1), "3 (reserved)"),
        (Tags(200, 1, 1), "200 (reserved)"),
        (Tags(10, 9, 16), "BT.2020 constant luminance"),
        (Tags(11, 10, 16), "SMPTE 2085"),
        (Tags(12, 2, 1), "chromaticity-derived non-constant luminance) is not supported with the colour primaries 2"),
        (Tags(13, 9, 9), "with the transfer characteristics 9"),
        (Tags(14, 9, 16), "ICtCp"),
        (Tags(15, 9, 16), "IPT-C2"),
    ];
    for (tags, name) in refused.into_iter().filter(|&(tags, _)| ffmpeg_knows(tags)) {
        let folder = tempfile::tempdir().unwrap();
        // FFmpeg's H.264 decoder reports reserved codes as untagged.
        let options = match name.contains("reserved") {
            true => format!("-c:v mpeg2video -bsf:v mpeg2_metadata=matrix_coefficients={}", tags.0),
            false => h264_options(tags, false, "yuv420p10le"),
        };
        let path = stripes(folder.path(), "odd.mp4", |_| [512.0; 3], &options);
        let error = EncodedVideo::open(&path).and_then(|mut video| video.get_frames(&[0])).unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains(name), "{error}");
        assert!(error.file().unwrap().ends_with("odd.mp4"));
        assert!(prepared(&path, &folder.path().join("out")).failures[0].message().contains(name));
    }
}

#[test]
fn a_containers_tag_counts_also_for_packed_formats_and_a_zero_on_subsampled_video_is_no_tag() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        (Tags(0, 1, 1), Tags(0, 1, 1), "-c:v ffv1", 0.9),
        (Tags(0, 1, 1), Tags(6, 1, 1), "-c:v ffv1 -pix_fmt yuv420p10le", 0.9),
        (Tags(0, 1, 1), Tags(6, 1, 1), "-c:v rawvideo -pix_fmt uyvy422", 3.0),
        (Tags(8, 1, 1), Tags(8, 1, 1), "-c:v rawvideo -pix_fmt uyvy422", 3.0),
        (Tags(12, 9, 1), Tags(12, 9, 1), "-c:v rawvideo -pix_fmt yuyv422", 3.0),
        (Tags(10, 9, 14), Tags(10, 9, 14), "-c:v rawvideo -pix_fmt nv12", 4.0),
    ];
    for (number, (stated, actual, options, allowed)) in cases.into_iter().enumerate() {
        let plain = stripes(folder.path(), "plain.mkv", |rgb| encoded(rgb, actual, false), options);
        let Tags(matrix, primaries, transfer) = stated;
        let tags = format!("-colorspace {matrix} -color_primaries {primaries} -color_trc {transfer} -color_range 1");
        let path = folder.path().join("tagged.mkv");
        ffmpeg(&format!("-i {{}} -c copy {tags} {{}}"), &[&plain, &path]);
        assert!(worst_error(&path) < allowed, "{stated:?} {options}: {}", worst_error(&path));
        let copy = &prepared(&path, &folder.path().join(number.to_string())).videos[0].path;
        assert!(worst_error(copy) < allowed + 2.5, "a copy of {stated:?} {options}: {}", worst_error(copy));
    }
}
