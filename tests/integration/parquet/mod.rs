//! Parquet files. Those in tests/parquet/files were written by pyarrow, pandas and `datasets`.

#[cfg(feature = "parquet")]
mod damage;
#[cfg(feature = "parquet")]
mod embedded;
#[cfg(feature = "parquet")]
mod tables;

use std::path::{Path, PathBuf};

use tch_video::{Catalog, ErrorKind};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/parquet/files").join(name)
}

#[test]
fn the_feature_decides_whether_parquet_is_read() {
    for name in ["clips.parquet", "hub", "videos", "hub/data/train-0000{0..1}-of-00002.parquet", "../../lerobot/v3.0"] {
        let opened = Catalog::open(file(name));
        assert_eq!(opened.is_ok(), cfg!(feature = "parquet"), "{name}: {opened:?}");
        if let Err(error) = opened {
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.message().contains("`parquet` feature") && error.file().is_some());
        }
    }
}
