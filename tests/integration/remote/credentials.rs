//! Credentials reach the server, and nothing else.

use tch_video::{Catalog, Entry, ErrorKind, Mode, Preparation, Source, Tolerance};

use super::server::{Answer, Server};
use super::{error_of, everything_in, is_in_process_with, loader, site};
use crate::support::{corpus, logged, open};

pub const KEYS: [(&str, &str); 3] =
    [("AWS_ACCESS_KEY_ID", "HUSH-id"), ("AWS_SECRET_ACCESS_KEY", "HUSH-key"), ("AWS_SESSION_TOKEN", "HUSH-token")];

pub fn assert_clean(text: &str) {
    // The last is the start of `user:` in Base64.
    assert!(["HUSH", "Signature=", "dXNlcj"].iter().all(|secret| !text.contains(secret)), "{text}");
}

#[test]
fn passwords_and_queries_are_sent_as_given() {
    let server = Server::start(&corpus(""));
    server.behave(|request| {
        let is_signed = request.head.starts_with("GET /no_audio.mp4?sig=a%2Fb+c&x= ");
        let is_known = request.head.contains("authorization: Basic dXNlcjpwQHNz\r\n");
        if is_signed || is_known { Answer::Normal } else { Answer::Status(401) }
    });
    let with_password = open(format!("http://user:p%40ss@{}/no_audio.mp4", server.address), 1);
    assert_eq!(with_password.frame_count(), open(server.url("no_audio.mp4?sig=a%2Fb+c&x="), 1).frame_count());
    assert!(error_of(server.url("no_audio.mp4")).message().contains("401"));
}

#[test]
fn a_urls_secrets_are_in_no_error_or_report() {
    let (folder, server) = site();
    let url = |name: &str| format!("http://user:HUSH@{}/{name}?sig=HUSH", server.address);
    std::fs::copy(corpus("no_audio.mp4"), folder.path().join("a.mp4")).unwrap();
    std::fs::write(folder.path().join("list.txt"), format!("a.mp4 0\nb.mp4 1\n{} 1\n", url("c.mp4"))).unwrap();
    let catalog = Catalog::open(url("list.txt")).unwrap();
    let builder = loader(catalog.clone()).mode(Mode::Evaluation).failure_budget(Tolerance::Unlimited);
    let dataset = builder.clone().build().unwrap();
    let mut epoch = dataset.epoch(0);
    let batches: Vec<_> = epoch.by_ref().map(Result::unwrap).collect();
    let report = epoch.report();
    let entries = catalog.iter().collect::<Vec<_>>();
    assert_eq!((report.delivered_clips, report.failed_clips), (1, 2));
    assert_clean(&format!("{catalog:?} {entries:?} {builder:?} {dataset:?} {epoch:?} {batches:?} {report} {report:?}"));
    assert_clean(&format!("{:?} {:?}", epoch.state(), open(url("a.mp4"), 1)));

    for answer in [Answer::Status(403), Answer::Status(301), Answer::HangUp] {
        // One that has answered before would be waited for.
        let (_folder, new_server) = site();
        new_server.behave(move |_| answer);
        assert_clean(&everything_in(&error_of(format!("http://user:HUSH@{}/a.mp4?sig=HUSH", new_server.address))));
    }
    server.behave(|_| Answer::Status(403));
    for name in ["list.txt", "shard-{0..1}.tar", "shard-{0..x.tar"] {
        assert_clean(&everything_in(&Catalog::open(url(name)).unwrap_err()));
    }
}

#[test]
fn a_password_that_was_not_escaped_is_hidden_too() {
    for url in ["s3://id:HUSH/HUSH@bucket/a.mp4", "https://user:HUSH#HUSH?@bucket/a.mp4?sig=HUSH"] {
        assert!(Source::from(url).name().ends_with("://bucket/a.mp4"), "{url}");
    }
    for url in ["http://host:80/a@b.mp4", "http://[::1]/a@b.mp4", "s3://bucket/a:b@c.mp4"] {
        assert_eq!(Source::from(url).name(), url);
    }
}

#[test]
fn s3_keys_are_in_no_error() {
    let (_folder, server) = site();
    server.behave(|request| Answer::Status(if request.head.contains("HUSH-token") { 403 } else { 400 }));
    if is_in_process_with(&[KEYS[0], KEYS[1], KEYS[2], ("AWS_ENDPOINT_URL", &server.url(""))]) {
        assert_eq!(error_of("s3://bucket/a.mp4").message(), "the server answered 403 Forbidden (Refused)");
        for url in ["s3://bucket/a.mp4", "s3://HUSH:HUSH/HUSH@bucket/a.mp4", "s3://bucket", "s3://bucket/../a"] {
            assert_clean(&everything_in(&error_of(url)));
        }
    } else {
        assert_eq!(server.traffic().requests, 2);
    }
}

#[test]
fn a_token_with_a_line_break_is_a_plain_error() {
    let (_folder, server) = site();
    let token = ("AWS_SESSION_TOKEN", "HUSH\n");
    if is_in_process_with(&[KEYS[0], KEYS[1], token, ("AWS_ENDPOINT_URL", &server.url(""))]) {
        let error = error_of("s3://bucket/a.mp4");
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_clean(&everything_in(&error));
    }
}

#[test]
fn public_buckets_are_read_unsigned() {
    let server = Server::start(&corpus(".."));
    server.behave(|request| {
        let is_public = request.head.contains("no_audio") && !request.head.contains("authorization");
        if is_public { Answer::Normal } else { Answer::Status(403) }
    });
    if is_in_process_with(&[KEYS[0], KEYS[1], ("AWS_SKIP_SIGNATURE", "true"), ("AWS_ENDPOINT_URL", &server.url(""))]) {
        assert!(open("s3://files/no_audio.mp4", 1).frame_count() > 0);
        assert!(error_of("s3://files/vp9.webm").message().contains("set AWS_ACCESS_KEY_ID"));
    } else {
        assert_eq!(server.traffic().requests, 2);
    }
}

#[test]
fn a_url_that_is_taken_for_a_path_shows_no_secret() {
    for start in ["HTTP://", " http://", "gs://", "\"https://"] {
        let url = format!("{start}user:HUSH@127.0.0.1/a.mp4?sig=HUSH");
        assert_clean(&everything_in(&error_of(&url)));
        assert_clean(&everything_in(&Catalog::open(&url).unwrap_err()));
    }
}

#[test]
fn no_secret_is_stored_or_logged() {
    let (folder, server) = site();
    let stored = tempfile::tempdir().unwrap();
    let url = |name: &str| format!("http://user:HUSH@{}/{name}?key=HUSH&sig=HUSH", server.address);
    for name in ["a.mp4", "b.mp4"] {
        std::fs::copy(corpus("slideshow_1fps.mp4"), folder.path().join(name)).unwrap();
    }
    std::fs::write(folder.path().join("list.txt"), format!("a.mp4 0\n{} 1\n{} 1\n", url("b.mp4"), url("gone.mp4")))
        .unwrap();
    let catalogs = [Catalog::open(url("list.txt")), Catalog::from_entries([Entry::new(url("a.mp4"))])];
    for (number, catalog) in catalogs.into_iter().map(Result::unwrap).enumerate() {
        let (report, lines) = logged(|| {
            let dataset = loader(catalog.clone()).index_cache(stored.path().join("indexes"));
            assert!(dataset.failure_budget(Tolerance::Unlimited).build().unwrap().epoch(0).all(|batch| batch.is_ok()));
            Preparation::new().workers(1).run(&catalog, stored.path().join(number.to_string())).unwrap()
        });
        assert!(!report.videos.is_empty());
        assert_clean(&format!("{report:?} {lines:?}"));
        assert_clean(&everything_in(&Preparation::new().run(&catalog, url("out")).unwrap_err()));
    }
    for entry in walkdir::WalkDir::new(stored.path()).into_iter().map(Result::unwrap) {
        assert_clean(&entry.path().strip_prefix(stored.path()).unwrap().to_string_lossy());
        assert_clean(&String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap_or_default()));
    }
}
