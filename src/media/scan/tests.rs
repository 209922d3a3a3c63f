//! What needs the index itself, which is not public.

use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};

use super::listing::Depth;
use super::*;
use crate::base::limits::Limits;
use crate::base::source::Source;
use crate::media::av::{Media, Track};
use crate::media::index::{AudioIndex, VideoIndex};

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/files")
}

fn index(path: &Path, depth: Depth) -> Option<VideoIndex> {
    let mut track = Track::open(&Source::from(path).open().ok()?, Media::Video, None, Limits::default()).ok()??;
    index_video(&mut track, ScanSettings { depth, ..ScanSettings::default() }).ok().map(|video| video.index)
}

#[test]
fn the_index_from_an_mp4s_tables_equals_that_of_a_full_scan() {
    let mut videos = 0;
    for path in corpus().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let from_tables = index(&path, Depth::Tables);
        assert_eq!(from_tables, index(&path, Depth::Packets), "{}", path.display());
        videos += usize::from(from_tables.is_some_and(|index| index.is_consistent()));
    }
    assert_eq!(videos, 72);
}

/// What follows the checksum in a frozen record.
fn stored(name: &str) -> Vec<u8> {
    const CHECKSUM_END: usize = 20;
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name))
        .unwrap()
        .split_off(CHECKSUM_END)
}

fn parsed<T: serde::de::DeserializeOwned>(body: &[u8]) -> Option<T> {
    cache::parse_body(body).map(|(_, _, index)| index)
}

#[test]
fn the_layout_of_an_index_is_that_of_version_3() {
    let ScannedVideo { index: video, has_unsearched_keyframes } = parsed(&stored("video_index_3")).unwrap();
    assert!(!has_unsearched_keyframes);
    assert_eq!(
        (video.frame_count(), video.duration(), video.size, video.keyframes()),
        (75, 3.0, [160, 96], vec![0, 25, 50])
    );
    assert!(video.is_consistent() && video.has_audio && video.codec_state.headers.len() == 1);
    let audio: Option<AudioIndex> = parsed(&stored("audio_index_3")).unwrap();
    assert!(audio.is_some_and(|audio| audio.is_consistent() && (audio.sample_rate, audio.channels) == (48_000, 2)));
}

#[test]
fn a_mutated_index_that_passes_for_consistent_can_be_looked_up_in() {
    let original = stored("video_index_3");
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut consistent = 0;
    for _ in 0..2000 {
        let mut body = original.clone();
        body[random.random_range(0..original.len())] = random.random();
        let Some(index) = parsed(&body).filter(VideoIndex::is_consistent) else { continue };
        consistent += 1;
        for packet in (0..index.frame_count()).filter_map(|frame| index.packet_of(frame)) {
            assert!(index.entries_for(packet).all(|entry| entry <= packet));
        }
        assert!(index.frame_nearest(1.0) < index.frame_count() && index.absent_frames() <= index.frame_count());
    }
    assert!((100..1900).contains(&consistent), "{consistent}");
}

#[test]
fn a_truncated_mp4_knows_how_many_frames_it_lacks() {
    let path = corpus().join("truncated_faststart.mp4");
    let video = index(&path, Depth::Tables).unwrap();
    let len = path.metadata().unwrap().len() as i64;
    let beyond_the_end = video.places.iter().filter(|place| place.position + i64::from(place.size) > len).count();
    assert!(beyond_the_end > 0 && video.absent_frames() == beyond_the_end);
    assert_eq!(index(&corpus().join("no_audio.mp4"), Depth::Tables).unwrap().absent_frames(), 0);
}
