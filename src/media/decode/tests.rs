//! What a reader costs once the file is known.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{ReadSettings, Reader};
use crate::base::source::{ImageSeries, Source};
use crate::media::plan::{Afterwards, Plan};

struct Counting(File, Arc<AtomicUsize>);

impl Read for Counting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count, Ordering::Relaxed))
    }
}

impl Seek for Counting {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

/// A frame near the end, and the second of audio around it.
fn clip(reader: &mut Reader) -> (Vec<u8>, Option<Vec<Vec<f32>>>) {
    let frame = reader.index().frame_count() - 40;
    let plan = Plan::new(reader.index(), [frame], Afterwards::Nothing);
    let sample = (reader.index().time(frame) * 16_000.0) as i64;
    let sound = reader.audio(sample - 8000..sample + 8000, 16_000, 1).unwrap();
    (reader.frame(&plan, frame).unwrap().picture.packed_bytes().unwrap(), sound.map(|sound| sound.channels))
}

#[test]
fn a_clip_of_a_known_file_reads_only_its_own_packets() {
    let folder = tempfile::tempdir().unwrap();
    let part = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/files/h264_baseline.mp4");
    for (name, options) in [
        ("a.mp4", "-c copy"),
        ("b.mp4", "-c copy -movflags frag_keyframe"),
        ("c.mkv", "-c copy"),
        ("d.avi", "-an -c copy"),
    ] {
        let path = folder.path().join(name);
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args("-nostdin -v error -stream_loop 199 -i".split(' ')).arg(&part).args(options.split(' ')).arg(&path);
        assert!(ffmpeg.status().expect("run the tests through ./dev").success());
        let bytes_read = Arc::new(AtomicUsize::new(0));
        let source = Source::from_reader(name, Counting(File::open(&path).unwrap(), bytes_read.clone())).unwrap();
        let open = |known| Reader::open(&source, source.open().unwrap(), &ReadSettings::default(), known).unwrap();
        let mut first = open(None);
        let expected = clip(&mut first);

        bytes_read.store(0, Ordering::Relaxed);
        let mut second = open(Some(first.indexes().clone()));
        assert_eq!(bytes_read.load(Ordering::Relaxed), 0, "{name}");
        assert!(clip(&mut second) == expected, "{name}");
        assert_eq!(second.audio_format().unwrap().is_none(), options.contains("-an"), "{name}");
        assert!(bytes_read.load(Ordering::Relaxed) <= 64 << 10, "{name}: {bytes_read:?}");
    }
}

#[test]
fn only_a_folder_without_a_stated_rate_has_an_assumed_one() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let has_assumed_rate = |path: &str, series: ImageSeries| {
        let source = Source::from_images(tests.join(path), series.pattern("img_*.jpg"));
        Reader::open(&source, source.open().unwrap(), &ReadSettings::default(), None).unwrap().index().has_assumed_rate
    };
    assert!(has_assumed_rate("images/turned", ImageSeries::new()));
    assert!(!has_assumed_rate("images/turned", ImageSeries::new().fps(30.0)));
    assert!(!has_assumed_rate("corpus/files/vp9.webm", ImageSeries::new()));
}

#[test]
fn a_stated_rate_of_30_changes_no_stored_name() {
    let stated = Source::from_images(".", ImageSeries::new().fps(30.0));
    assert_eq!(stated.lasting_name(), Source::from(".").lasting_name());
}
