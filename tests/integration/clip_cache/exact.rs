//! Depth and labels come out of the cache as they went in.

use tch::Kind;
use tch_video::{Catalog, Color, EncodedVideo, Entry, Filter, KINETICS};

use super::*;

/// Six frames of 64x48 in this pixel format, with noise in every bit.
fn noise(path: &Path, format: &str, codec: &str) -> ClipDatasetBuilder {
    let source = "nullsrc=s=64x48:d=0.24,format=gbrp16,geq=r=random(0)*65535:g=random(0)*65535:b=random(0)*65535";
    ffmpeg(&format!("-f lavfi -i {source} -pix_fmt {format} -c:v {codec} {{}}"), &[path]);
    ClipDataset::builder(Catalog::from_entries([Entry::new(path)]).unwrap()).frames(Frames::strided(3, 1)).workers(1)
}

#[test]
fn deep_and_nearest_pictures_are_exact_from_levels_planes_and_whole_frames() {
    let scratch = tempfile::tempdir().unwrap();
    let cases = [
        ("gray16be", "png", Filter::Bilinear),
        ("gray12le", "ffv1", Filter::Bicubic),
        ("rgb48be", "png", Filter::Nearest),
        ("yuv444p16le", "ffv1", Filter::Area),
        ("gray", "png", Filter::Nearest),
        ("yuv420p", "ffv1", Filter::Nearest),
    ];
    for (format, codec, filter) in cases {
        let builder = noise(&scratch.path().join(format!("{format}.mov")), format, codec);
        let small = Transform::new().random_resized_crop(11).filter(filter);
        // Over many epochs, whole frames take less room than the clips do.
        for (number, (transform, epochs)) in [
            (small.clone().color(Color::Gray), 2),
            (small.clone().normalize(KINETICS).dtype(Kind::Half), 2),
            (small.clone().letterbox((16, 13)).dtype(Kind::Uint8), 2),
            (Transform::new().random_crop((20, 20)).filter(filter), 2),
            (small, 200),
        ]
        .into_iter()
        .enumerate()
        {
            let builder = builder.clone().transform(transform);
            let folder = scratch.path().join(format!("{format}-{number}"));
            let dataset = cached(&builder, &folder, AMPLE, epochs);
            for epoch in 0..2 {
                let (batches, stats) = load(&dataset, epoch);
                assert_eq!(stats.cache_hits, epoch, "{format} {number}");
                assert_alike(&batches, &load(&builder.clone().build().unwrap(), epoch).0, 0.0);
            }
            assert_eq!(entries_in(&folder).len() == 1, epochs == 200, "{format} {number}");
        }
    }
}

#[test]
fn ordinary_10_bit_video_is_kept_in_bytes() {
    let scratch = tempfile::tempdir().unwrap();
    let builder = noise(&scratch.path().join("a.mov"), "yuv420p10le", "ffv1");
    let dataset = cached(&builder.transform(Transform::new().resize((20, 20))), scratch.path(), AMPLE, 2);
    load(&dataset, 0);
    let bytes = load(&dataset, 1).1.cache_bytes_read;
    // Noise hardly packs.
    assert!((3 * 3 * 20 * 16..3 * 3 * 20 * 22).contains(&bytes), "{bytes}");
}

#[test]
fn every_value_of_a_16_bit_png_can_be_told() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("depth.png");
    let mut encoder = png::Encoder::new(std::fs::File::create(&path).unwrap(), 256, 256);
    encoder.set_depth(png::BitDepth::Sixteen);
    let samples: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_be_bytes).collect();
    encoder.write_header().unwrap().write_image_data(&samples).unwrap();
    let frame = EncodedVideo::open(&path).unwrap().get_frames(&[0]).unwrap().video;
    let values = Vec::<i32>::try_from((frame.get(0) * 257).round().to_kind(Kind::Int).view([-1])).unwrap();
    assert_eq!(values.iter().zip(0..).find(|(value, truth)| *value != truth), None);
}
