//! When two URLs are one object, and when an object has changed.

use std::path::Path;

use tch_video::{Catalog, EncodedVideo, Entry, ErrorKind};

use super::server::Answer;
use super::{loader, site, write_video};
use crate::support::{as_bytes, corpus, open, read_all};

const MONDAY: &str = "last-modified: Mon, 02 Jan 2023 10:00:00 GMT\r\n";
const TUESDAY: &str = "last-modified: Tue, 03 Jan 2023 10:00:00 GMT\r\n";

fn open_cached(url: &str, cache: &Path) -> EncodedVideo {
    EncodedVideo::open_with(url, &as_bytes(1).index_cache(cache)).unwrap()
}

/// Writes `1.mp4` and `2.mp4`: different videos of one length.
fn write_twins(folder: &Path) {
    for (name, original) in [("1.mp4", "no_audio.mp4"), ("2.mp4", "slideshow_1fps.mp4")] {
        let mut bytes = std::fs::read(corpus(original)).unwrap();
        bytes.extend((100_000 - bytes.len() as u32).to_be_bytes());
        bytes.extend(b"free");
        bytes.resize(100_000, 0);
        std::fs::write(folder.join(name), bytes).unwrap();
    }
}

#[test]
fn urls_that_differ_in_their_query_share_no_index() {
    let (folder, server) = site();
    write_twins(folder.path());
    let cases =
        [("id", ""), ("id", MONDAY), ("id", "etag: \"1\"\r\n"), ("token", MONDAY), ("sig", "etag: W/\"1\"\r\n")];
    for (parameter, validators) in cases {
        server.behave(move |request| {
            Answer::File(if request.head.contains("=1 ") { "1.mp4" } else { "2.mp4" }, validators)
        });
        let cache = tempfile::tempdir().unwrap();
        for number in [1, 2, 1] {
            let got = read_all(&mut open_cached(&server.url(&format!("get?{parameter}={number}")), cache.path()));
            let expected = read_all(&mut open(folder.path().join(format!("{number}.mp4")), 1));
            assert!(got.times == expected.times && got.video.equal(&expected.video), "{parameter} {validators}");
        }
    }
}

#[test]
fn a_url_that_is_signed_anew_keeps_its_index() {
    let (folder, server) = site();
    let cache = tempfile::tempdir().unwrap();
    let video = write_video(&folder.path().join("a.mp4"), 20, true);
    // Its index takes reading all of it.
    crate::support::ffmpeg("-i {} -c copy {}", &[&video, &folder.path().join("a.mkv")]);
    let bytes_fetched = ["a", "b"].map(|signature| {
        server.behave(|_| Answer::Normal);
        open_cached(&server.url(&format!("a.mkv?X-Amz-Signature={signature}")), cache.path());
        server.traffic().bytes
    });
    assert!(bytes_fetched[1] < bytes_fetched[0] / 2, "{bytes_fetched:?}");
}

#[test]
fn a_reader_and_a_dataset_agree_on_what_a_change_is() {
    let tagged = |tag: &str, date: &str| &*format!("etag: {tag}\r\n{date}").leak();
    let (folder, server) = site();
    write_video(&folder.path().join("a.mp4"), 20, true);
    for (before, after, is_change) in [
        (tagged("\"1\"", MONDAY), tagged("\"1\"", TUESDAY), false),
        (tagged("W/\"1\"", MONDAY), tagged("\"1\"", MONDAY), false),
        (tagged("\"1\"", MONDAY), tagged("\"2\"", MONDAY), true),
        (MONDAY, TUESDAY, true),
        ("", "", false),
    ] {
        server.behave(move |_| Answer::File("a.mp4", before));
        let mut video = open(server.url("a.mp4"), 1);
        let catalog = Catalog::from_entries(vec![Entry::new(server.url("a.mp4")); 12]).unwrap();
        let mut epoch = loader(catalog).prefetch(1).build().unwrap().epoch(0);
        epoch.next().unwrap().unwrap();

        server.behave(move |_| Answer::File("a.mp4", after));
        let expected = is_change.then_some(ErrorKind::Changed);
        assert_eq!(video.get_clip(15.0, 15.2).err().map(|error| error.kind()), expected, "{before} {after}");
        epoch.by_ref().for_each(drop);
        assert_eq!(epoch.report().faults.first().and_then(|fault| fault.error), expected, "{before} {after}");
    }
}
