//! S3 credentials that a service hands out.
//!
//! Each test names a metadata service of its own, so that a source that is passed over cannot lead to a real one.

use tch_video::ErrorKind;

use super::credentials::assert_clean;
use super::server::{Answer, Server};
use super::{error_of, everything_in, is_in_process_with};
use crate::support::{corpus, open};

const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const TOKEN: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN";
const ROLE: &str = r#"{"AccessKeyId": "HUSH-id", "SecretAccessKey": "HUSH-key", "Token": "HUSH-session",
    "Expiration": "2999-01-01T00:00:00Z"}"#;

/// Runs `check` in a process with these variables, and a store that knows only the role. `false` in that process.
fn has_run_with(variables: &[(&str, &str)], check: impl FnOnce()) -> bool {
    let store = Server::start(&corpus(".."));
    store.behave(|request| {
        let is_signed = request.head.contains("Credential=HUSH-id/") && request.head.contains("token: HUSH-session");
        if is_signed && !request.head.contains("HUSH-container") { Answer::AtMost(4000) } else { Answer::Status(403) }
    });
    let metadata = Server::start(&corpus(""));
    let servers = [("AWS_ENDPOINT_URL", &*store.url("")), ("AWS_METADATA_ENDPOINT", &metadata.url(""))];
    if is_in_process_with(&[&servers, variables].concat()) {
        check();
        return false;
    }
    assert_eq!(metadata.traffic().requests, 0);
    true
}

fn assert_opens() {
    assert_eq!(open("s3://files/no_audio.mp4", 1).frame_count(), 75);
}

#[test]
fn a_containers_role_is_fetched_once_with_the_token_in_a_file_or_a_variable_or_none() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("token");
    std::fs::write(&file, "HUSH-container-file").unwrap();
    let in_file = ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file.to_str().unwrap());
    let in_variable = (TOKEN, "HUSH-container-variable");
    for (tokens, expected) in [
        (&[][..], None),
        (&[in_variable], Some("HUSH-container-variable")),
        (&[in_file], Some("HUSH-container-file")),
        (&[in_variable, in_file], Some("HUSH-container-file")),
    ] {
        let service = Server::start(folder.path());
        service.behave(move |request| {
            let token = request.head.lines().find_map(|line| line.strip_prefix("authorization:")).map(str::trim);
            if token == expected { Answer::Reply(200, "", ROLE) } else { Answer::Status(401) }
        });
        if !has_run_with(&[&[(FULL_URI, &*service.url("role"))], tokens].concat(), assert_opens) {
            return;
        }
        assert_eq!(service.traffic().requests, 1, "{expected:?}");
    }
}

#[test]
fn an_instances_role_comes_from_the_metadata_service_that_is_named() {
    let service = Server::start(&corpus(""));
    service.behave(|request| match request.head.split(' ').nth(1).unwrap() {
        "/latest/api/token" => Answer::Reply(200, "", "pass"),
        _ if !request.head.contains("x-aws-ec2-metadata-token: pass") => Answer::Status(401),
        "/latest/meta-data/iam/security-credentials/" => Answer::Reply(200, "", "trainer"),
        _ => Answer::Reply(200, "", ROLE),
    });
    has_run_with(&[("AWS_METADATA_ENDPOINT", &format!("http://{}", service.address))], assert_opens);
}

#[test]
fn a_containers_token_follows_no_redirect_and_is_in_no_error() {
    let elsewhere = Server::start(&corpus(""));
    let service = Server::start(&corpus(""));
    let target = elsewhere.url("role");
    service.behave(move |_| Answer::with_header(307, "location", &target));
    let variables = [(FULL_URI, &*service.url("role?key=HUSH")), (TOKEN, "HUSH-container"), ("AWS_MAX_ATTEMPTS", "1")];
    let has_run = has_run_with(&variables, || {
        let text = everything_in(&error_of("s3://files/no_audio.mp4"));
        assert!(text.contains("cannot get S3 credentials"), "{text}");
        assert_clean(&text);
    });
    assert!(!has_run || (service.traffic().requests, elsewhere.traffic().requests) == (1, 0));
}

#[test]
fn a_source_that_is_incomplete_or_malformed_is_named_and_not_passed_over() {
    let service = Server::start(&corpus(""));
    let url = service.url("role");
    let identity = ("AWS_WEB_IDENTITY_TOKEN_FILE", "HUSH");
    for (variables, named) in [
        (&[(FULL_URI, "HUSH")][..], FULL_URI),
        (&[(FULL_URI, &url), (TOKEN, "HUSH\n")], TOKEN),
        (&[identity], "AWS_ROLE_ARN"),
        (&[identity, ("AWS_ROLE_ARN", "HUSH"), ("AWS_ENDPOINT_URL_STS", &url)], "AWS_ENDPOINT_URL_STS"),
        (&[("AWS_SECRET_ACCESS_KEY", "HUSH")], "AWS_ACCESS_KEY_ID"),
    ] {
        let has_run = has_run_with(&[variables, &[("NAMED", named)]].concat(), || {
            let error = error_of("s3://files/no_audio.mp4");
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(error.message().contains(&std::env::var("NAMED").unwrap()), "{error}");
            assert_clean(&everything_in(&error));
        });
        if !has_run {
            return;
        }
    }
    assert_eq!(service.traffic().requests, 0);
}
