//! What needs the index itself, which is not public.

use std::path::{Path, PathBuf};

use super::*;
use crate::av::{Media, Track};
use crate::index::VideoIndex;
use crate::limits::Limits;
use crate::source::Source;

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/files")
}

fn index(path: &Path, depth: Depth) -> Option<VideoIndex> {
    let mut track = Track::open(&Source::from(path).open().ok()?, Media::Video, None, Limits::default()).ok()??;
    index_video(&mut track, Limits::default(), depth).ok()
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

#[test]
fn stored_indexes_of_version_1_still_open() {
    let (_, video) = cache::decode::<VideoIndex>(include_bytes!("../../tests/stored/video_index_1")).unwrap();
    assert_eq!(
        (video.frame_count(), video.duration(), video.size, video.keyframes()),
        (75, 3.0, [160, 96], vec![0, 25, 50])
    );
    assert!(video.is_consistent() && video.has_audio && video.codec_state.headers.len() == 1);
}
