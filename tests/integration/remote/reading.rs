//! One video over HTTP: what is read, and what that costs.

use tch_video::{EncodedVideo, ErrorKind};

use super::server::{Answer, Server};
use super::{error_of, site, write_video};
use crate::support::{cases, corpus, is_part_of, open, read_all};

#[test]
fn the_corpus_reads_as_from_disk() {
    let server = Server::start(&corpus(""));
    for case in cases("ok").into_iter().chain(cases("recoverable")) {
        let remote = read_all(&mut open(server.url(&case.name), 1));
        let local = read_all(&mut open(case.path(), 1));
        assert!(remote.indices == local.indices && is_part_of(&remote, &local), "{}", case.name);
    }
    for case in cases("error") {
        assert_eq!(error_of(server.url(&case.name)).message(), error_of(case.path()).message());
    }
    let traffic = server.traffic();
    assert!(traffic.connections < traffic.requests / 4, "{traffic:?}");
}

#[test]
fn two_seconds_of_ten_minutes_fetch_under_five_percent() {
    let (folder, server) = site();
    for index_first in [true, false] {
        let path = write_video(&folder.path().join("long.mp4"), 600, index_first);
        let mut local = EncodedVideo::open(&path).unwrap();
        for start in [0.0, 301.5, 597.0] {
            server.behave(|_| Answer::Normal);
            let clip = EncodedVideo::open(server.url("long.mp4")).unwrap().get_clip(start, start + 2.0).unwrap();
            let traffic = server.traffic();
            let expected = local.get_clip(start, start + 2.0).unwrap();
            assert!(clip.video.equal(&expected.video) && clip.audio.unwrap().equal(&expected.audio.unwrap()));
            assert!(traffic.bytes < path.metadata().unwrap().len() / 20, "{traffic:?} at {start}");
            assert!(traffic.requests <= 12, "{traffic:?} at {start}");
        }
    }
}

#[test]
fn a_short_video_takes_few_requests() {
    let (folder, server) = site();
    for (seconds, most_requests) in [(2, 1), (8, 3)] {
        write_video(&folder.path().join("short.mp4"), seconds, false);
        server.behave(|_| Answer::Normal);
        read_all(&mut open(server.url("short.mp4"), 1));
        assert!(server.traffic().requests <= most_requests, "{:?}", server.traffic());
    }
}

#[test]
fn it_works_inside_the_applications_runtime() {
    let server = Server::start(&corpus(""));
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let frames = runtime.block_on(async { open(server.url("no_audio.mp4"), 1).frame_count() });
    assert_eq!(frames, open(corpus("no_audio.mp4"), 1).frame_count());
}

#[test]
fn servers_that_ignore_or_shorten_ranges_are_read() {
    let (folder, server) = site();
    let expected = read_all(&mut open(write_video(&folder.path().join("a.mp4"), 12, false), 1));
    let behaviours: [fn(usize) -> Answer; 3] = [
        |_| Answer::IgnoringRange,
        |_| Answer::AtMost(10_000),
        |number| if number == 0 { Answer::Normal } else { Answer::IgnoringRange },
    ];
    for behaviour in behaviours {
        server.behave(move |request| behaviour(request.number));
        assert!(read_all(&mut open(server.url("a.mp4"), 1)).video.equal(&expected.video));
    }

    std::fs::File::create(folder.path().join("large.mp4")).unwrap().set_len(17 << 20).unwrap();
    server.behave(|_| Answer::IgnoringRange);
    let error = error_of(server.url("large.mp4"));
    assert!(error.kind() == ErrorKind::Unsupported && error.message().contains("ignores range"), "{error}");
    server.behave(|_| Answer::WrongRange);
    assert!(error_of(server.url("a.mp4")).message().contains("another range"));
}

#[test]
fn an_object_whose_length_is_not_stated_is_read() {
    let (folder, server) = site();
    // The longer one has its index at the end, far past the first block.
    for (seconds, also_in_refusals, most_requests) in [(2, true, 2), (12, false, 8), (12, true, 40)] {
        let expected = read_all(&mut open(write_video(&folder.path().join("a.mp4"), seconds, false), 1));
        server.behave(move |_| Answer::HidingLength { also_in_refusals });
        assert!(read_all(&mut open(server.url("a.mp4"), 1)).video.equal(&expected.video));
        assert!(server.traffic().requests <= most_requests, "{:?}", server.traffic());
    }
}

#[test]
fn an_object_that_is_replaced_or_deleted_has_changed() {
    let (folder, server) = site();
    let path = folder.path().join("a.mp4");
    let other = folder.path().join("b.mp4");
    let bytes = std::fs::read(write_video(&path, 60, true)).unwrap();
    for replacement in [Some(&bytes[..]), Some(&bytes[..1000]), None] {
        std::fs::write(&path, &bytes).unwrap();
        let mut video = open(server.url("a.mp4"), 1);
        match replacement {
            Some(bytes) => std::fs::write(&other, bytes).and_then(|()| std::fs::rename(&other, &path)).unwrap(),
            None => std::fs::remove_file(&path).unwrap(),
        }
        assert_eq!(video.get_clip(30.0, 31.0).unwrap_err().kind(), ErrorKind::Changed);
    }
}
