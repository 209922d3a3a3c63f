//! Stores that are away for a while, or ask for a pause.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tch_video::{Catalog, Entry, ErrorKind, Mode, Tolerance};

use super::server::{Answer, Server};
use super::{error_of, loader};
use crate::support::{corpus, open};

/// Answers so until one file has been asked for seven times, which is once more than an unknown server is.
fn go_down(server: &Server, fault: Answer) {
    let asked = Mutex::new(0);
    server.behave(move |request| {
        let mut asked = asked.lock().unwrap();
        *asked += usize::from(request.head.contains("/no_audio.mp4"));
        if *asked <= 7 { fault } else { Answer::Normal }
    });
}

#[test]
fn an_outage_costs_an_epoch_no_clip() {
    std::thread::scope(|scope| {
        for fault in [Answer::HangUp, Answer::CutShort, Answer::Status(500), Answer::Status(429)] {
            scope.spawn(move || {
                let server = Server::start(&corpus(""));
                let names = ["no_audio.mp4", "vp9.webm", "bt709.mp4", "bt601.mp4"];
                let catalog = Catalog::from_entries(names.map(|name| Entry::new(server.url(name)))).unwrap();
                let dataset = loader(catalog).failure_budget(Tolerance::Strict).build().unwrap();
                go_down(&server, fault);
                let during: Vec<_> = dataset.epoch(0).map(Result::unwrap).collect();
                let after: Vec<_> = dataset.epoch(0).map(Result::unwrap).collect();
                assert!(during.len() == 2 && during.iter().zip(&after).all(|(a, b)| a.video.equal(&b.video)));
            });
        }
    });
}

#[test]
fn a_lone_reader_waits_for_a_server_that_has_answered_or_is_busy() {
    std::thread::scope(|scope| {
        for (has_answered, fault) in [(true, Answer::HangUp), (false, Answer::Status(503))] {
            scope.spawn(move || {
                let server = Server::start(&corpus(""));
                if has_answered {
                    open(server.url("vp9.webm"), 1);
                }
                go_down(&server, fault);
                assert_eq!(open(server.url("no_audio.mp4"), 1).frame_count(), 75);
            });
        }
    });
}

#[test]
fn a_pause_holds_back_every_request_to_the_server() {
    // The second is a date by a clock that is far from ours.
    let as_date = "date: Mon, 02 Jan 2023 10:00:00 GMT\r\nretry-after: Mon, 02 Jan 2023 10:00:01 GMT\r\n";
    for (status, headers) in [
        (429, "retry-after: 1\r\n"),
        (503, as_date),
        (429, "ratelimit: \"resolvers\";r=0;t=1\r\n"),
        (429, "ratelimit: \"day\";r=9;t=9000, \"minute\"; t=1; r=0\r\nretry-after: 0\r\n"),
    ] {
        let server = Server::start(&corpus(""));
        let times = Arc::new(Mutex::new(Vec::new()));
        let record = times.clone();
        server.behave(move |request| {
            record.lock().unwrap().push(Instant::now());
            if request.number == 0 { Answer::Reply(status, headers, "") } else { Answer::Normal }
        });
        assert_eq!(open(server.url("no_audio.mp4"), 1).frame_count(), 75);
        let times = times.lock().unwrap();
        assert!(times[1] - times[0] >= Duration::from_secs(1), "{headers}");
    }

    let server = Server::start(&corpus(""));
    server.behave(|_| Answer::with_header(429, "retry-after", "90"));
    assert!(error_of(server.url("a.mp4")).message().contains("left alone for 90 s"));
    assert!(error_of(server.url("b.mp4")).message().contains("left alone for"));
    assert_eq!(server.traffic().requests, 1);
}

#[test]
fn only_a_quota_that_is_used_up_causes_a_pause() {
    for (status, quota) in [(429, "\"api\";r=7;t=9000"), (503, "\"api\";r=0;t=9000"), (429, "\"api\";r=0;t=-1, ;=")] {
        let server = Server::start(&corpus(""));
        let refusal = Answer::with_header(status, "ratelimit", quota);
        server.behave(move |request| if request.number == 0 { refusal } else { Answer::Normal });
        assert_eq!(open(server.url("no_audio.mp4"), 1).frame_count(), 75, "{quota}");
    }

    let server = Server::start(&corpus(""));
    server.behave(|_| Answer::with_header(429, "ratelimit", "\"day\";r=0;t=9000"));
    assert!(error_of(server.url("a.mp4")).message().contains("left alone for 9000 s"));
}

#[test]
fn a_clip_fails_at_its_deadline_with_the_cause() {
    let server = Server::start(&corpus(""));
    server.behave(|_| Answer::Status(503));
    let catalog = Catalog::from_entries([Entry::new(server.url("no_audio.mp4"))]).unwrap();
    let dataset = loader(catalog).mode(Mode::Evaluation).deadline(Duration::from_secs(2));
    let mut epoch = dataset.failure_budget(Tolerance::Unlimited).build().unwrap().epoch(0);
    assert!(epoch.next().is_none());
    let report = epoch.report();
    assert_eq!(report.faults[0].error, Some(ErrorKind::TimedOut));
    assert!(report.to_string().contains("503"), "{report}");
}
