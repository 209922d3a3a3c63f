//! Tone mapping, against what FFmpeg's filters gave in `tests/hdr/make.sh`.

use std::path::{Path, PathBuf};

use tch_video::tch::Tensor;
use tch_video::{Catalog, ClipCache, ClipDataset, EncodedVideo, Frames, Hdr, Mode, VideoOptions};

use crate::support::*;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hdr").join(name)
}

/// What FFmpeg makes of a fixture.
pub fn reference(name: &str) -> Tensor {
    let video = open(fixture(name), 1);
    ffmpeg_frames(&fixture(name).with_extension("png"), 1, video.width(), video.height())
}

fn first_frame(path: &Path, tone_map: bool) -> Tensor {
    let options = VideoOptions::new().threads(1).tone_map(tone_map);
    EncodedVideo::open_with(path, &options).unwrap().get_frames(&[0]).unwrap().video
}

#[test]
fn hlg_and_pq_come_out_as_from_ffmpegs_filters() {
    for name in ["hlg_colors.mkv", "pq_colors.mkv", "pq_p3_full_range.mkv", "hlg.mov", "hlg_8_bits.mp4", "pq.webm"] {
        let expected = reference(name);
        let by_default = EncodedVideo::open(fixture(name)).unwrap().get_frames(&[0]).unwrap().video;
        let (mean, largest) = difference(&by_default, &expected);
        assert!(mean < 0.3 && largest < 3.0, "{name}: off by {mean}, and up to {largest}");
        assert!(difference(&first_frame(&fixture(name), false), &expected).0 > 10.0, "{name}");
        assert_eq!(
            open(fixture(name), 1).hdr().unwrap(),
            Some(if name.starts_with("pq") { Hdr::Pq } else { Hdr::Hlg })
        );
    }
}

#[test]
fn a_dataset_maps_if_asked_whatever_its_clip_cache_holds() {
    let folder = tempfile::tempdir().unwrap();
    let recipe = format!("[datasets.phone]\npath = {:?}\nloader = {{ tone_map = true }}\n", fixture("hlg.mov"));
    std::fs::write(folder.path().join("datasets.toml"), recipe).unwrap();
    let builder = ClipDataset::builder(Catalog::from_toml(folder.path().join("datasets.toml"), "phone", "").unwrap())
        .mode(Mode::Evaluation)
        .frames(Frames::strided(1, 1))
        .clip_cache(ClipCache::new(folder.path().join("cache"), 1 << 24));
    for (builder, is_mapped) in [(builder.clone(), true), (builder.clone().tone_map(false), false), (builder, true)] {
        let dataset = builder.build().unwrap();
        for epoch in 0..2 {
            let clip = dataset.epoch(epoch).next().unwrap().unwrap().video.get(0);
            assert!(difference(&clip, &first_frame(&fixture("hlg.mov"), is_mapped)).1 <= 0.51);
        }
    }
}

#[test]
fn other_video_is_untouched() {
    for name in ["bt709.mp4", "hevc_10bit.mp4", "gray.mp4", "planar_rgb.mkv", "animated.gif"] {
        assert!(first_frame(&corpus(name), true).equal(&first_frame(&corpus(name), false)), "{name}");
        assert_eq!(open(corpus(name), 1).hdr().unwrap(), None, "{name}");
    }
}

#[test]
fn a_mapped_frame_is_the_same_however_it_is_reached() {
    let open =
        |threads| EncodedVideo::open_with(corpus("hevc_hlg_bt2020.mp4"), &as_bytes(threads).tone_map(true)).unwrap();
    let mut video = open(1);
    assert_eq!(video.hdr().unwrap(), Some(Hdr::Hlg));
    let in_order = video.get_frames(&(0..12).collect::<Vec<_>>()).unwrap();
    assert_eq!(frame_numbers(&in_order.video), in_order.indices);
    assert!(is_part_of(&open(3).get_frames(&[11, 4]).unwrap(), &in_order));
}

/// The truth is the same picture in RGB, as it comes out without tone mapping.
#[test]
fn every_layout_of_planes_is_mapped_alike() {
    let folder = tempfile::tempdir().unwrap();
    let [raw, planes, rgb] = ["raw", "planes.mkv", "rgb.mkv"].map(|name| folder.path().join(name));
    let as_hlg = "setparams=color_trc=arib-std-b67 -color_trc arib-std-b67 -c:v ffv1 -strict -2";
    for format in ["yuv420p10le", "yuv440p10le", "yuv411p", "yuv410p", "gray10le"] {
        let filters = format!("format=yuv444p16le,crop=45:29:0:0,format={format}");
        ffmpeg(&format!("-i {{}} -vf {filters},{as_hlg} {{}}"), &[&fixture("hlg.mov"), &planes]);
        let levels = Vec::<f32>::try_from(first_frame(&planes, false).permute([1, 2, 3, 0]).reshape(-1)).unwrap();
        let samples = levels.iter().flat_map(|level| ((level * 257.0).round() as u16).to_le_bytes());
        std::fs::write(&raw, samples.collect::<Vec<_>>()).unwrap();
        ffmpeg(
            &format!("-f rawvideo -pix_fmt rgb48le -s 45x29 -i {{}} -vf format=gbrp16le,{as_hlg} {{}}"),
            &[&raw, &rgb],
        );
        let mapped = first_frame(&planes, true);
        let (mean, _) = difference(&mapped, &first_frame(&rgb, true));
        assert!(mean < 0.1 && difference(&mapped, &first_frame(&planes, false)).0 > 0.5, "{format}: off by {mean}");
    }
}

#[test]
fn interlaced_video_is_told_from_progressive() {
    let folder = tempfile::tempdir().unwrap();
    let fields = "-an -frames:v 2 -vf setfield=tff -flags +ildct+ilme";
    for path in [
        corpus("h264_interlaced.ts"),
        recoded(folder.path(), "a.mp4", &format!("{fields} -c:v libx264")),
        recoded(folder.path(), "b.mpg", &format!("{fields} -c:v mpeg2video")),
        recoded(folder.path(), "c.mov", &format!("{fields} -c:v prores_ks")),
    ] {
        assert!(open(&path, 1).is_interlaced().unwrap(), "{}", path.display());
    }
    for name in ["h264_baseline.mp4", "mpeg2_ps.mpg", "prores_422.mov", "vp9.webm"] {
        assert!(!open(corpus(name), 1).is_interlaced().unwrap(), "{name}");
    }
}
