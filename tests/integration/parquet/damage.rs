//! Parquet files that are damaged, or are something else.

use std::fs::{self, File};

use parquet::file::metadata::ParquetMetaDataReader;
use rand::RngExt;
use tch_video::{Catalog, EncodedVideo, Result, TableOptions};

use super::file;
use crate::support::random;

fn open(bytes: &[u8], options: &TableOptions, then: impl FnOnce(Catalog) -> Result<()>) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.parquet");
    fs::write(&path, bytes).unwrap();
    Catalog::from_table(path, options).and_then(then)
}

fn with_column_wiped(name: &str, column: &str) -> Vec<u8> {
    let mut bytes = fs::read(file(name)).unwrap();
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&File::open(file(name)).unwrap()).unwrap();
    let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
    for (start, len) in chunks.filter(|chunk| chunk.column_path().string() == column).map(|chunk| chunk.byte_range()) {
        bytes[start as usize..][..len as usize].fill(0xff);
    }
    bytes
}

#[test]
fn columns_that_are_not_needed_are_not_read() {
    let bytes = with_column_wiped("clips.parquet", "caption");
    assert!(open(&bytes, &TableOptions::new(), |_| Ok(())).unwrap_err().message().contains("damaged"));
    open(&bytes, &TableOptions::new().ignore_columns(["caption"]), |_| Ok(())).unwrap();

    for (name, column) in [("embedded-plain.parquet", "video"), ("hub/data/test-00000-of-00001.parquet", "video.bytes")]
    {
        let read_first = |catalog: Catalog| {
            let error = EncodedVideo::open(catalog.get(0).unwrap().source()).unwrap_err().to_string();
            assert!(error.contains("table.parquet/1") && error.contains("damaged"), "{error}");
            Ok(())
        };
        open(&with_column_wiped(name, column), &TableOptions::new(), read_first).unwrap();
    }
}

#[test]
fn what_is_not_a_whole_parquet_file_is_named() {
    let whole = fs::read(file("clips.parquet")).unwrap();
    let cases: [(&[u8], &str); 6] = [
        (&whole[..whole.len() - 1], "lacks its end"),
        (b"", "not a Parquet file"),
        (b"path,label\na.mp4,1\n", "not a Parquet file"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
        (b"PARE\0\0\0\0PARE", "encrypted"),
        (b"PAR1\xff\xff\xff\x7fPAR1", "damaged"),
    ];
    for (bytes, expected) in cases {
        let message = open(bytes, &TableOptions::new(), |_| Ok(())).unwrap_err().to_string();
        assert!(message.contains("table.parquet: ") && message.contains(expected), "{message}");
    }
}

#[test]
fn altered_bytes_give_a_catalog_or_an_error_that_names_the_file() {
    let rounds = std::env::var("TCH_VIDEO_TEST_MUTATIONS").map_or(400, |count| count.parse().unwrap());
    let names = ["types", "clips-none", "clips-version-2", "embedded-pages", "embedded-version-2", "embedded-delta"];
    let mut refused = 0;
    for seed in 0..rounds {
        let mut random = random(seed);
        let mut bytes = fs::read(file(&format!("{}.parquet", names[seed as usize % names.len()]))).unwrap();
        for _ in 0..random.random_range(1..4) {
            let position = random.random_range(0..bytes.len());
            bytes[position] = random.random();
        }
        let read_embedded = |catalog: Catalog| {
            let mut embedded = catalog.iter().filter(|entry| entry.source().path().is_none());
            embedded.try_for_each(|entry| EncodedVideo::open(entry.source()).map(drop))
        };
        if let Err(error) = open(&bytes, &TableOptions::new(), read_embedded) {
            assert!(error.file().is_some_and(|file| file.contains("table.parquet")), "{seed}: {error}");
            refused += 1;
        }
    }
    assert!(refused > rounds / 10);
}

#[test]
fn a_page_that_does_not_fit_its_checksum_fails_alone() {
    let whole = fs::read(file("embedded-checksums.parquet")).unwrap();
    let with_bit_flipped_in = |part: &[u8]| {
        let mut bytes = whole.clone();
        bytes[whole.windows(part.len()).position(|it| it == part).unwrap() + part.len() - 1] ^= 1;
        bytes
    };
    let error = open(&with_bit_flipped_in(b"first of six"), &TableOptions::new(), |_| Ok(())).unwrap_err();
    assert!(error.message().contains("checksum"), "{error}");

    let read = |catalog: Catalog| {
        let results = catalog.iter().map(|entry| EncodedVideo::open(entry.source()).map(drop));
        let failures: Vec<String> = results.filter_map(|result| Some(result.err()?.to_string())).collect();
        assert!(
            failures.len() == 1 && failures[0].contains("parquet/3") && failures[0].contains("checksum"),
            "{failures:?}"
        );
        Ok(())
    };
    open(&with_bit_flipped_in(&fs::read(file("videos/c.mp4")).unwrap()), &TableOptions::new(), read).unwrap();
}
