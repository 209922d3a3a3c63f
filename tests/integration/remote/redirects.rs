//! Redirects: what the next server is told, and how often the first is asked.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use tch_video::{Catalog, ErrorKind};

use super::credentials::{KEYS, assert_clean};
use super::server::{Answer, Request, Server};
use super::{error_of, everything_in, is_in_process_with, loader, site, write_shard, write_video};
use crate::support::{corpus, open, read_all};

fn redirect(status: u16, location: &str) -> Answer {
    Answer::with_header(status, "location", location)
}

/// A server of the corpus, and the heads of the requests that it has had.
fn recording(behaviour: impl Fn(&Request) -> Answer + Send + 'static) -> (Server, Arc<Mutex<String>>) {
    let server = Server::start(&corpus(""));
    let heads = Arc::new(Mutex::new(String::new()));
    let record = heads.clone();
    server.behave(move |request| {
        record.lock().unwrap().push_str(&request.head);
        behaviour(request)
    });
    (server, heads)
}

/// Sends a request on within the server, and then serves it.
fn second_hop(request: &Request) -> Answer {
    if request.head.starts_with("GET /hop") { redirect(302, "/no_audio.mp4") } else { Answer::AtMost(4000) }
}

fn assert_told_nothing(heads: &Mutex<String>) {
    let heads = heads.lock().unwrap();
    assert!(heads.contains("GET /no_audio.mp4"));
    assert_clean(&heads);
    assert!(["authorization", "referer", "x-amz"].iter().all(|name| !heads.contains(name)), "{heads}");
}

#[test]
fn no_password_or_signature_goes_to_another_origin() {
    for status in [301, 302, 303, 307, 308] {
        let (last, last_heads) = recording(second_hop);
        let last_url = last.url("hop");
        let (middle, middle_heads) = recording(move |_| redirect(status, &last_url));
        let middle_url = format!("http://other:HUSH@{}/a?sig=HUSH-middle", middle.address);
        let (first, _) = recording(move |_| redirect(status, &middle_url));

        assert_eq!(open(format!("http://user:HUSH@{}/a?sig=HUSH-first", first.address), 1).frame_count(), 75);
        assert_told_nothing(&last_heads);
        let middle_heads = middle_heads.lock().unwrap();
        assert!(middle_heads.contains("?sig=HUSH-middle") && middle_heads.contains("Basic b3RoZXI6SFVTSA=="));
        assert!(!middle_heads.contains("HUSH-first") && !middle_heads.contains("dXNlcj"), "{middle_heads}");
    }
}

#[test]
fn a_password_follows_redirects_within_its_origin_and_not_to_another_name_for_it() {
    let (server, _) = recording(|request| {
        let port = request.head.split("host: ").nth(1).unwrap().split([':', '\r']).nth(1).unwrap();
        match request.head.split(' ').nth(1).unwrap() {
            _ if !request.head.contains("authorization: Basic dXNlcj") => Answer::Status(401),
            "/near" => redirect(302, &format!("http://127.0.0.1:{port}/hop")),
            "/far" => redirect(302, &format!("http://[::ffff:127.0.0.1]:{port}/hop")),
            _ => second_hop(request),
        }
    });
    assert_eq!(open(format!("http://user:HUSH@{}/near", server.address), 1).frame_count(), 75);
    assert_eq!(error_of(format!("http://user:HUSH@{}/far", server.address)).kind(), ErrorKind::Io);
}

#[test]
fn no_s3_key_goes_to_another_origin() {
    let (mirror, heads) = recording(second_hop);
    let mirror_url = mirror.url("hop");
    let (store, _) = recording(move |request| match request.head.split(' ').nth(1).unwrap() {
        _ if !request.head.contains("x-amz-security-token: HUSH-token") => Answer::Status(403),
        "/bucket/a.mp4" => redirect(307, "/bucket/b.mp4"),
        _ => redirect(307, &mirror_url),
    });
    if is_in_process_with(&[KEYS[0], KEYS[1], KEYS[2], ("AWS_ENDPOINT_URL", &store.url(""))]) {
        assert_eq!(open("s3://bucket/a.mp4", 1).frame_count(), 75);
    } else {
        assert_told_nothing(&heads);
    }
}

#[test]
fn a_bearer_token_goes_to_its_own_origin_alone() {
    let (mirror, heads) = recording(second_hop);
    let mirror_url = mirror.url("hop");
    let (gated, _) = recording(move |request| {
        let is_known = request.head.contains("authorization: Bearer HUSH=\r\n") && request.head.contains("/a.mp4");
        if is_known { redirect(302, &mirror_url) } else { Answer::Status(401) }
    });
    // The mirror's token is for HTTPS, as no scheme is given.
    let tokens = format!("{}=HUSH-mirror,http://{}=HUSH=", mirror.address, gated.address);
    let variables = [("TCH_VIDEO_BEARER_TOKENS", &*tokens), ("HF_TOKEN", "HUSH-hf"), ("GATED", &gated.url(""))];
    if is_in_process_with(&variables) {
        let gated = std::env::var("GATED").unwrap();
        assert_eq!(open(format!("{gated}a.mp4"), 1).frame_count(), 75);
        let refused = everything_in(&error_of(format!("{gated}b.mp4")));
        assert!(refused.contains("401") && refused.contains("TCH_VIDEO_BEARER_TOKENS"), "{refused}");
        assert_clean(&refused);
    } else {
        assert_told_nothing(&heads);
    }
}

#[test]
fn a_redirect_that_leads_nowhere_is_an_error_that_does_not_quote_it() {
    let (mirror, _) = recording(|_| Answer::Status(403));
    let server = Server::start(&corpus(""));
    for (location, cause) in [
        ("/again?sig=HUSH".to_owned(), "more than 10 times"),
        ("file:///HUSH".to_owned(), "neither HTTP nor HTTPS"),
        ("http://[HUSH".to_owned(), "malformed"),
        (mirror.url("a?sig=HUSH"), "redirects to answered 403"),
    ] {
        server.behave(move |_| redirect(302, &location));
        let text = everything_in(&error_of(server.url("a.mp4")));
        assert!(text.contains(cause), "{text}");
        assert_clean(&text);
    }
}

#[test]
fn a_redirect_is_followed_once_and_again_when_its_target_expires() {
    let (folder, mirror) = site();
    let expected = read_all(&mut open(write_video(&folder.path().join("a.mp4"), 4, false), 1));
    let server = Server::start(folder.path());
    for refusal in [None, Some(400), Some(401), Some(403), Some(404), Some(410)] {
        let target = mirror.url("a.mp4");
        server.behave(move |request| redirect(302, &format!("{target}?link={}", request.number)));
        // The first link expires after three requests.
        mirror.behave(move |request| match refusal {
            Some(status) if request.number >= 3 && request.head.contains("link=0") => Answer::Status(status),
            _ => Answer::AtMost(20_000),
        });
        assert!(read_all(&mut open(server.url("a.mp4"), 1)).video.equal(&expected.video), "{refusal:?}");
        assert!(mirror.traffic().requests > 10);
        assert_eq!(server.traffic().requests, 1 + usize::from(refusal.is_some()), "{refusal:?}");
    }
}

#[test]
fn a_shards_members_share_its_redirect_and_a_file_that_is_opened_again_asks_again() {
    let (folder, mirror) = site();
    write_shard(&folder.path().join("shard.tar"), &vec![corpus("no_audio.mp4"); 10]);
    let server = Server::start(folder.path());
    let target = mirror.url("shard.tar");
    server.behave(move |_| redirect(302, &target));
    let dataset = loader(Catalog::open(server.url("shard.tar")).unwrap()).build().unwrap();
    assert_eq!(dataset.epoch(0).map(Result::unwrap).count(), 5);
    assert_eq!(server.traffic().requests, 1);

    let files = Server::start(&corpus(""));
    let targets = [files.url("no_audio.mp4"), files.url("single_frame.mp4")];
    let asked = AtomicUsize::new(0);
    server.behave(move |_| redirect(302, &targets[asked.fetch_add(1, Ordering::SeqCst)]));
    assert_eq!([(); 2].map(|()| open(server.url("latest.mp4"), 1).frame_count()), [75, 1]);
}
