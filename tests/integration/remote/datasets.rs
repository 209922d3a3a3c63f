//! Lists and shards over HTTP.

use std::time::Duration;

use tch_video::{Catalog, ClipCache, ClipDataset, ClipRequest};

use super::server::Answer;
use super::{assert_same_batches, loader, site, write_datasets, write_shard, write_video};

#[test]
fn batches_equal_those_from_disk() {
    let (folder, server) = site();
    write_datasets(folder.path());
    server.behave(|request| Answer::After(Duration::from_millis(request.number as u64 % 4 * 10)));
    for dataset in ["list.txt", "shard-{0..1}.tar", "long.mp4"] {
        assert_same_batches(&server.url(dataset), &folder.path().join(dataset));
    }
    assert_same_batches(&server.url("shard-{0..1}.tar?token=1"), &folder.path().join("shard-{0..1}.tar"));
}

#[test]
fn large_members_are_listed_without_being_fetched() {
    let (folder, server) = site();
    let shard = folder.path().join("shard.tar");
    write_shard(&shard, &vec![write_video(&folder.path().join("a.mp4"), 20, false); 20]);
    assert_eq!(Catalog::open(server.url("shard.tar")).unwrap().len(), 20);
    let traffic = server.traffic();
    assert!(traffic.bytes < shard.metadata().unwrap().len() / 20 && traffic.requests <= 21, "{traffic:?}");
}

#[test]
fn small_members_are_listed_in_bulk_and_read_with_one_request_each() {
    let (folder, server) = site();
    let shard = folder.path().join("shard.tar");
    write_shard(&shard, &vec![crate::support::corpus("no_audio.mp4"); 100]);
    let catalog = Catalog::open(server.url("shard.tar")).unwrap();
    assert!(server.traffic().requests <= 10, "{:?}", server.traffic());

    server.behave(|_| Answer::Normal);
    assert_eq!(loader(catalog).build().unwrap().epoch(0).map(Result::unwrap).count(), 50);
    let traffic = server.traffic();
    assert!(traffic.requests == 100 && traffic.bytes < shard.metadata().unwrap().len(), "{traffic:?}");
}

#[test]
fn a_clip_takes_one_request_for_each_keyframe() {
    let (folder, server) = site();
    write_video(&folder.path().join("a.mp4"), 120, false);
    for first_frame in [1800, 1830, 1859] {
        server.behave(|_| Answer::Normal);
        let request = ClipRequest::frames(server.url("a.mp4"), (first_frame..).step_by(4).take(16));
        let dataset = ClipDataset::from_requests([request]).audio(2.0, 16_000).build().unwrap();
        assert_eq!(dataset.epoch(0).map(Result::unwrap).count(), 1);
        // The start of the file, its index, and two groups of pictures with their audio.
        assert!(server.traffic().requests <= 4, "{:?} from frame {first_frame}", server.traffic());
    }
}

#[test]
fn with_a_clip_cache_a_video_is_fetched_once_for_all_epochs() {
    let (folder, server) = site();
    let length = write_video(&folder.path().join("a.mp4"), 20, true).metadata().unwrap().len();
    let cache = ClipCache::new(folder.path().join("cache"), 1 << 30).epochs(12);
    let dataset = loader(Catalog::open(server.url("a.mp4")).unwrap()).clip_cache(cache).build().unwrap();
    dataset.epoch(0).next().unwrap().unwrap();
    assert!(server.traffic().bytes <= length * 11 / 10, "{:?} for {length}", server.traffic());
    for number in 1..12 {
        server.behave(|_| Answer::Normal);
        let mut epoch = dataset.epoch(number);
        epoch.next().unwrap().unwrap();
        assert_eq!((epoch.stats().cache_hits, server.traffic().requests), (1, 1));
        assert!(server.traffic().bytes <= 256 << 10, "{:?}", server.traffic());
    }
}

#[cfg(feature = "parquet")]
#[test]
fn videos_in_parquet_equal_those_from_disk() {
    let (folder, server) = site();
    let path = folder.path().join("videos.parquet");
    std::fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/parquet/files/embedded-corpus.parquet"), &path).unwrap();
    assert_same_batches(&server.url("videos.parquet"), &path);
}
