//! Videos that are stored in Parquet files.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rand::RngExt;
use rand::seq::IndexedRandom;
use tch_video::{Catalog, ClipDataset, EncodedVideo, ErrorKind, Frames, Mode, Source, TableOptions, VideoOptions};

use super::file;
use crate::support::{corpus, open, random, read_all};

const NAMES: [&str; 6] = ["a.mp4", "b.mp4", "c.mp4", "d.mp4", "e.mp4", "f.mp4"];

#[track_caller]
fn assert_same_video(source: &Source, original: impl Into<Source>) {
    assert!(read_all(&mut open(source, 1)).video.equal(&read_all(&mut open(original, 1)).video), "{source}");
}

/// Writes one row group with columns of bytes.
fn write(path: &Path, columns: &[(&str, Vec<Option<Vec<u8>>>)], properties: WriterProperties) {
    let fields: String = columns.iter().map(|(name, _)| format!("optional binary {name};")).collect();
    let schema = Arc::new(parse_message_type(&format!("message table {{ {fields} }}")).unwrap());
    let mut writer = SerializedFileWriter::new(File::create(path).unwrap(), schema, Arc::new(properties)).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for (_, cells) in columns {
        let values: Vec<ByteArray> = cells.iter().flatten().cloned().map(Into::into).collect();
        let levels: Vec<i16> = cells.iter().map(|cell| cell.is_some().into()).collect();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&values, Some(&levels), None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();
}

#[test]
fn each_row_is_its_video_however_pyarrow_stores_it() {
    for variant in ["default", "pages", "plain", "version-2", "zstd", "delta", "partly", "checksums"] {
        let catalog = Catalog::open(file(&format!("embedded-{variant}.parquet"))).unwrap();
        assert_eq!(catalog.len(), 6);
        for (row, entry) in catalog.iter().enumerate().rev() {
            assert_eq!(entry.source().path().is_some(), variant == "partly" && row % 2 == 0);
            assert_same_video(entry.source(), file("videos").join(NAMES[row]));
        }
    }
    for entry in Catalog::open(file("embedded-corpus.parquet")).unwrap().iter() {
        assert_same_video(entry.source(), corpus(entry.field("path").unwrap().as_str().unwrap()));
    }
}

#[test]
fn hub_shards_load_like_the_files_that_they_were_made_from() {
    let load = |catalog| {
        let builder = ClipDataset::builder(catalog).mode(Mode::Evaluation).frames(Frames::uniform(3)).batch_size(4);
        builder.workers(2).build().unwrap().epoch(0).next().unwrap().unwrap().video
    };
    let files = Catalog::from_entries(NAMES.map(|name| tch_video::Entry::new(file("videos").join(name)))).unwrap();
    assert!(load(Catalog::open(file("hub")).unwrap().split("train").unwrap()).equal(&load(files)));
}

#[test]
fn rows_keep_apart_in_the_index_cache() {
    let folder = tempfile::tempdir().unwrap();
    let options = VideoOptions::new().index_cache(folder.path());
    for _ in 0..2 {
        let catalog = Catalog::open(file("embedded-pages.parquet")).unwrap();
        let count = |entry: tch_video::Entry| EncodedVideo::open_with(entry.source(), &options).unwrap().frame_count();
        assert_eq!(catalog.iter().map(count).collect::<Vec<_>>(), [3, 4, 5, 6, 7, 8]);
    }
}

/// Raw video shows each of its bytes. Noise leaves Snappy nothing to pack, and runs and repeats give it much.
fn raw_video(random: &mut impl RngExt) -> Vec<u8> {
    let mut video = b"YUV4MPEG2 W64 H64 F10:1 Cmono XCOLORRANGE=FULL\n".to_vec();
    for _ in 0..random.random_range(1..24) {
        let period = *[1, 7, 300, 4096, 4096].choose(random).unwrap();
        let pattern: Vec<u8> = (0..period).map(|_| random.random()).collect();
        video.extend(b"FRAME\n".iter().chain(pattern.iter().cycle().take(64 * 64)));
    }
    video
}

#[test]
fn any_layout_of_pages_gives_each_row_its_own_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let codecs =
        [Compression::SNAPPY, Compression::SNAPPY, Compression::UNCOMPRESSED, Compression::ZSTD(Default::default())];
    for seed in 0..24 {
        let mut random = random(seed);
        let videos: Vec<Vec<u8>> = (0..5).map(|_| raw_video(&mut random)).collect();
        let rows: Vec<_> = (0..20).map(|_| videos.get(random.random_range(0..6)).cloned()).collect();
        let properties = WriterProperties::builder()
            .set_compression(codecs[seed as usize % 4])
            .set_writer_version(if random.random() { WriterVersion::PARQUET_1_0 } else { WriterVersion::PARQUET_2_0 })
            .set_dictionary_enabled(random.random())
            .set_dictionary_page_size_limit(random.random_range(1..300_000))
            .set_data_page_size_limit(random.random_range(1..500_000))
            .set_write_batch_size(random.random_range(1..24))
            .set_statistics_enabled(if random.random() { EnabledStatistics::None } else { EnabledStatistics::Page });
        let path = folder.path().join(format!("{seed}.parquet"));
        write(&path, &[("video", rows.clone())], properties.build());
        let catalog = Catalog::open(&path).unwrap();
        for _ in 0..4 {
            let row = random.random_range(0..20);
            let entry = catalog.get(row).unwrap();
            match rows[row].clone() {
                Some(bytes) => assert_same_video(entry.source(), Source::from_bytes("original", bytes)),
                None => assert_eq!(EncodedVideo::open(entry.source()).unwrap_err().message(), "the row has no video"),
            }
        }
    }
}

#[test]
fn a_column_of_unknown_bytes_is_taken_only_if_it_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pairs.parquet");
    let cells = |name| vec![Some(fs::read(file("videos").join(name)).unwrap())];
    write(&path, &[("left", cells("a.mp4")), ("right", cells("b.mp4"))], WriterProperties::default());
    let message = Catalog::open(&path).unwrap_err().to_string();
    assert!(message.contains("pairs.parquet: the videos may be the bytes in `left`, `right`"), "{message}");
    let catalog = Catalog::from_table(&path, &TableOptions::new().path_column("right")).unwrap();
    assert_same_video(catalog.get(0).unwrap().source(), file("videos/b.mp4"));
}

#[test]
fn each_of_several_video_features_is_a_named_video() {
    let entry = Catalog::open(file("embedded-pairs.parquet")).unwrap().get(1).unwrap();
    let [left, right] = entry.videos() else { panic!("{entry:?}") };
    assert_eq!((&*left.name, &*right.name, &left.source), ("left", "right", entry.source()));
    assert_same_video(&left.source, file("videos/b.mp4"));
    assert_same_video(&right.source, file("videos/d.mp4"));
}

#[test]
fn a_replaced_file_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shard.parquet");
    fs::copy(file("embedded-plain.parquet"), &path).unwrap();
    let catalog = Catalog::open(&path).unwrap();
    fs::copy(file("embedded-pages.parquet"), &path).unwrap();
    assert_eq!(EncodedVideo::open(catalog.get(0).unwrap().source()).unwrap_err().kind(), ErrorKind::Changed);
}
