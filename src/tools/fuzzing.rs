//! What the targets in `fuzz/` run. An error is a fine answer; a panic, a hang or a huge allocation is not.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::media::av::Mp4Outline;
use crate::media::bitstream::{self, Codec, ImageOutline, Inspector, Unpacker};
use crate::media::index::{AudioIndex, VideoIndex};
use crate::media::plan::{Afterwards, Plan};
use crate::media::sampling::{Extent, Frames, Start};
use crate::media::scan::{ScannedVideo, parse_body};
use crate::{Catalog, Limits, Source};

/// A byte for the codec and one for the extradata's length, then the extradata, and then two packets of equal length.
pub fn bitstream(data: &[u8]) {
    use Codec::*;
    let [codec, extradata_len, rest @ ..] = data else { return };
    let codec = [H264, Hevc, Mpeg2, Mpeg4, Vp8, Vp9, Av1][usize::from(*codec) % 7];
    let (extradata, packets) = rest.split_at(rest.len().min(usize::from(*extradata_len)));
    let mut inspector = Inspector::new(codec, extradata);
    let mut unpacker = Unpacker::default();
    bitstream::repaired_hevc_extradata(extradata);
    for packet in [packets, &packets[packets.len() / 2..]] {
        inspector.inspect(packet);
        inspector.has_square_pixels(extradata, packet);
        if let Some(repaired) = inspector.repaired(packet) {
            inspector.inspect(&repaired);
        }
        let _ = inspector.read_headers(packet.len(), |at, len| Ok(packet.iter().skip(at).take(len).copied().collect()));
        bitstream::x264_build(packet);
        unpacker.unpack(packet);
    }
}

/// A JPEG, PNG or TIFF file.
pub fn image(data: &[u8]) {
    assert!(ImageOutline::read(data).is_none_or(|outline| outline.len <= data.len()));
}

/// An MP4 file.
pub fn mp4_tables(data: &[u8]) {
    let storage = Source::from_bytes("input", data.to_vec()).open().expect("memory can be opened");
    let _ = Mp4Outline::read(&*storage, &Limits::default());
}

/// Into a folder that also holds `list.txt`.
fn write(name: &str, contents: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
        let folder = tempfile::tempdir().expect("a temporary folder");
        fs::write(folder.path().join("list.txt"), "a.mp4 0\n").expect("a writable folder");
        folder
    });
    let path = FOLDER.path().join(name);
    fs::write(&path, contents).expect("a writable folder");
    path
}

/// A Parquet file. The videos that it holds are found and read.
pub fn parquet(data: &[u8]) {
    // The `parquet` crate meets some malformed files with a panic, which the reader catches. libFuzzer's hook would
    // abort first. It also aborts on any panic that is not caught.
    std::panic::set_hook(Box::new(|_| {}));
    let Ok(catalog) = Catalog::open(write("x.parquet", data)) else { return };
    // Other rows name files, which are not the input's to choose.
    for entry in catalog.iter().take(64).filter(|entry| entry.source().path().is_none() && !entry.source().is_remote())
    {
        let _ = entry.source().open().and_then(|storage| storage.read_contents(&mut |_| {}));
    }
}

/// A byte for the kind of file, and then the file.
pub fn catalog(data: &[u8]) {
    const FILES: [&str; 6] = ["x.csv", "x.tsv", "x.txt", "x.json", "x.jsonl", "x.tar"];
    const RECIPES: [&str; 13] = [
        "format = 'kinetics'\npath = 'x'",
        "format = 'ucf101'\npath = 'x'",
        "format = 'epic_kitchens'\npath = 'x'",
        "format = 'ssv2'\npath = 'x'\nclasses = ['a', 'b']",
        "path = 'list.txt'\nclasses = 'x'",
        "path = 'list.txt'\n[datasets.one.loader]\n",
        "format = 'ava'\npath = 'x'",
        "format = 'activitynet'\npath = 'x'",
        "format = 'thumos'\npath = 'x'",
        "format = 'charades'\npath = 'x'",
        "format = 'webvid'\npath = 'x'",
        "format = 'rawframes_with_offset'\npath = 'x'",
        "path = 'x'\ncolumns = { boxes = 'boxes', segments = 'events', moment = 'at' }",
    ];
    let Some((&kind, contents)) = data.split_first() else { return };
    let kind = usize::from(kind) % (FILES.len() + RECIPES.len());
    let catalog = match kind.checked_sub(FILES.len()).map(|recipe| RECIPES[recipe]) {
        None => Catalog::open(write(FILES[kind], contents)),
        Some(recipe) => {
            write("x", contents);
            // Only a loader table is left to the input: it cannot send the readers to other files of this machine.
            let is_loader_table = recipe.ends_with("loader]\n") && !contents.windows(8).any(|it| it == b"datasets");
            let more = if is_loader_table { contents } else { &[] };
            Catalog::from_toml(
                write("datasets.toml", &[b"[datasets.one]\n", recipe.as_bytes(), more].concat()),
                "one",
                "",
            )
        }
    };
    if let Ok(catalog) = catalog {
        assert!(
            catalog.iter().all(|entry| entry.label().classes().iter().all(|&class| class < catalog.classes().len()))
        );
        catalog.fingerprint();
    }
}

/// What follows a record's checksum. An index that passes as consistent is used.
pub fn index_cache(data: &[u8]) {
    let scanned = parse_body::<ScannedVideo>(data).map(|(_, _, video)| video.index);
    if let Some(index) = scanned.filter(VideoIndex::is_consistent) {
        Plan::new(&index, 0..index.frame_count(), Afterwards::Nothing).byte_ranges(&index);
        index.absent_frames();
        index.frame_nearest(index.duration() / 2.0);
        let extent = Extent::new(&index, None).expect("the whole video");
        for frames in [Frames::at_fps(4, 3.0), Frames::keyframes(2), Frames::video_llm(2.0, 1, 8).within(1.0)] {
            let _ = frames.pick(&extent, Start::Seconds(0.0), crate::media::sampling::Within::MIDDLE);
        }
    }
    if let Some(index) = parse_body(data).and_then(|(_, _, index)| index).filter(AudioIndex::is_consistent) {
        index.byte_range(&(0.0..1.0));
        for part in 0..index.parts.len() {
            index.span_of(part, 16_000);
            index.packets_for(part, &(0..16_000));
        }
    }
}
