//! Against a real S3 server. It is slow to start, so each test covers much.

use std::time::Duration;

use tch_video::{Catalog, Entry, ErrorKind};
use tempfile::TempDir;

use super::seaweed::Seaweed;
use super::{assert_same_batches, error_of, everything_in, loader, write_datasets, write_video};
use crate::support::{corpus, open, read_all};

#[test]
fn a_bucket_reads_as_a_folder_does() {
    let Some(server) = Seaweed::start() else { return };
    let folder = TempDir::new().unwrap();
    write_datasets(folder.path());
    for file in folder.path().read_dir().unwrap().map(Result::unwrap) {
        server.put(&format!("my set/{}", file.file_name().display()), &file.path());
    }
    for dataset in ["list.txt", "shard-{0..1}.tar", "x%20y+z&=.ts"] {
        assert_same_batches(&format!("s3://data/my set/{dataset}"), &folder.path().join(dataset));
    }

    let presigned = server.presign("my set/long.mp4");
    assert!(
        read_all(&mut open(&presigned, 1)).video.equal(&read_all(&mut open(folder.path().join("long.mp4"), 1)).video)
    );
    let refused = everything_in(&error_of(presigned.replace("long.mp4", "list.txt")));
    assert!(refused.contains("SignatureDoesNotMatch") && !refused.contains("HUSH") && !refused.contains("X-Amz"));

    server.put("empty.mp4", &corpus("empty.mp4"));
    assert_eq!(error_of("s3://data/empty.mp4").message(), "the file is empty");
    for url in ["s3://data/gone.mp4", "s3://other/a.mp4"] {
        assert_eq!(error_of(url).kind(), ErrorKind::NotFound, "{url}");
    }

    server.put("a.mp4", &write_video(&folder.path().join("a.mp4"), 60, true));
    let mut video = open("s3://data/a.mp4", 1);
    server.put("a.mp4", &write_video(&folder.path().join("a.mp4"), 60, false));
    assert_eq!(video.get_clip(30.0, 31.0).unwrap_err().kind(), ErrorKind::Changed);
}

#[test]
fn killing_the_server_mid_epoch_ends_it_with_an_error() {
    let Some(server) = Seaweed::start() else { return };
    server.put("a.mp4", &corpus("no_audio.mp4"));
    let catalog = Catalog::from_entries(vec![Entry::new("s3://data/a.mp4"); 200]).unwrap();
    let mut epoch = loader(catalog).deadline(Duration::from_secs(1)).build().unwrap().epoch(0);
    epoch.next().unwrap().unwrap();
    drop(server);
    let error = epoch.find_map(Result::err).unwrap();
    assert_eq!((error.kind(), error.file()), (ErrorKind::TooManyFaults, Some("s3://data/a.mp4")));
    assert!(epoch.next().is_none() && epoch.report().failed_clips > 0);
    assert!(!format!("{} {:?}", everything_in(&error), epoch.report()).contains("HUSH"));
}
