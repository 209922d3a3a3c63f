//! Servers that refuse, stumble, stall or die.

use std::time::Duration;

use tch_video::{Catalog, Entry, ErrorKind, Mode, Tolerance};

use super::server::{Answer, Server};
use super::{error_of, is_in_process_with, loader, site, write_video};
use crate::support::{corpus, open, read_all};

fn catalog(server: &Server, names: &[&str]) -> Catalog {
    Catalog::from_entries(names.iter().map(|name| Entry::new(server.url(name)))).unwrap()
}

#[test]
fn passing_faults_are_retried() {
    let (folder, server) = site();
    let expected = read_all(&mut open(write_video(&folder.path().join("a.mp4"), 8, false), 1));
    let s3_timeout = Answer::Reply(400, "", "<Error><Code>RequestTimeout</Code></Error>");
    for fault in [Answer::Status(503), Answer::Status(429), s3_timeout, Answer::HangUp, Answer::CutShort] {
        server.behave(move |request| if request.number % 2 == 0 { fault } else { Answer::Normal });
        assert!(read_all(&mut open(server.url("a.mp4"), 1)).video.equal(&expected.video), "{fault:?}");
        assert!(server.traffic().requests >= 4, "{fault:?}");
    }
}

#[test]
fn lasting_faults_are_not_retried() {
    let (_folder, server) = site();
    for (status, kind) in [(404, ErrorKind::NotFound), (403, ErrorKind::Io)] {
        server.behave(move |_| Answer::Status(status));
        let error = error_of(server.url("a.mp4"));
        assert_eq!((error.kind(), error.file(), server.traffic().requests), (kind, Some(&*server.url("a.mp4")), 1));
        assert!(error.message().contains(&status.to_string()), "{error}");
    }
    assert_eq!(error_of("http://127.0.0.1:port/a.mp4").kind(), ErrorKind::InvalidData);
}

#[test]
fn retries_are_bounded_and_stop_while_a_server_is_down() {
    let server = Server::start(&corpus(""));
    let url = server.url("no_audio.mp4");
    server.behave(|_| Answer::Status(500));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert!(error_of(&url).message().contains("after 6 attempts")));
        }
    });
    assert_eq!(server.traffic().requests, 18);
    assert_eq!((error_of(&url).kind(), server.traffic().requests), (ErrorKind::Io, 19));

    server.behave(|request| if request.number == 1 { Answer::Status(500) } else { Answer::Normal });
    assert_eq!(open(&url, 1).frame_count(), open(&url, 1).frame_count());
    assert_eq!(server.traffic().requests, 3);
}

#[test]
fn the_deadline_ends_a_wait_for_a_silent_server() {
    let server = Server::start(&corpus(""));
    server.behave(|_| Answer::Silence);
    let dataset = loader(catalog(&server, &["no_audio.mp4"])).mode(Mode::Evaluation);
    let dataset = dataset.deadline(Duration::from_millis(200)).failure_budget(Tolerance::Unlimited).build().unwrap();
    let mut epoch = dataset.epoch(0);
    assert!(epoch.next().is_none());
    assert_eq!(epoch.report().faults[0].error, Some(ErrorKind::TimedOut));
}

#[test]
fn a_silent_server_times_out() {
    let (_folder, server) = site();
    server.behave(|_| Answer::Silence);
    let variables = [
        ("AWS_ENDPOINT_URL", &*server.url("")),
        ("AWS_ACCESS_KEY_ID", "id"),
        ("AWS_SECRET_ACCESS_KEY", "key"),
        ("AWS_READ_TIMEOUT", "200ms"),
        ("AWS_MAX_ATTEMPTS", "2"),
    ];
    if is_in_process_with(&variables) {
        assert_eq!(error_of("s3://bucket/a.mp4").message(), "the server did not answer in time (after 2 attempts)");
    }
}

#[test]
fn failures_count_against_the_budget() {
    let server = Server::start(&corpus(""));
    server.behave(|request| if request.head.contains("/vp9") { Answer::Status(403) } else { Answer::Normal });
    let dataset = loader(catalog(&server, &["no_audio.mp4", "gone.mp4", "vp9.webm", "h264_baseline.mp4"]));

    let mut epoch = dataset.clone().failure_budget(Tolerance::Count(2)).build().unwrap().epoch(0);
    assert_eq!(epoch.by_ref().map(|batch| batch.unwrap().clips.len()).sum::<usize>(), 4);
    let faults: Vec<_> = epoch.report().faults.iter().map(|fault| (fault.video_id, fault.error.unwrap())).collect();
    assert_eq!((epoch.report().failed_clips, faults), (2, vec![(1, ErrorKind::NotFound), (2, ErrorKind::Io)]));

    let error = dataset.failure_budget(Tolerance::Count(1)).build().unwrap().epoch(0).find_map(Result::err);
    assert_eq!(error.unwrap().kind(), ErrorKind::TooManyFaults);
}

#[test]
fn a_server_that_goes_down_mid_epoch_ends_it_with_an_error() {
    let server = Server::start(&corpus(""));
    let dataset = loader(catalog(&server, &["no_audio.mp4"; 8])).deadline(Duration::from_secs(1));
    let mut epoch = dataset.failure_budget(Tolerance::Strict).prefetch(2).build().unwrap().epoch(0);
    epoch.next().unwrap().unwrap();
    server.behave(|_| Answer::HangUp);
    let error = epoch.find_map(Result::err).unwrap();
    assert!(error.kind() == ErrorKind::TooManyFaults && error.message().contains("broke off"), "{error}");
    assert!(epoch.next().is_none());
}
