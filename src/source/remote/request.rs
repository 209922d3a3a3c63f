//! One ranged GET, and what its answer means.
//!
//! Errors have no cause attached and do not repeat what a server sent: both can hold credentials.

use std::ops::Range;

use bytes::Bytes;
use object_store::client::{HttpError, HttpErrorKind, HttpResponse};
use xxhash_rust::xxh3::xxh3_64;

use super::address::Address;
use super::cache::CAPACITY;
use crate::error::{Error, ErrorKind};
use crate::source::Stamp;

/// Some bytes of an object: fewer than asked for if it ends first, and all if the server ignores ranges.
#[derive(Clone)]
pub(super) struct Piece {
    pub start: u64,
    pub bytes: Bytes,
    pub stamp: Stamp,
}

pub(super) enum Failure {
    /// Another attempt may succeed.
    Passing(String),
    Lasting(Error),
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        let what = match error.kind() {
            HttpErrorKind::Timeout => return Self::Passing("the server did not answer in time".into()),
            HttpErrorKind::Connect => "cannot connect to the server",
            _ => "the request broke off",
        };
        // The innermost cause is the system's or TLS's. The outer ones may quote a URL.
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        let cause = causes.last().map(ToString::to_string).filter(|text| !text.contains(['/', '?', '@']));
        Self::Passing(cause.map_or_else(|| what.into(), |cause| format!("{what}: {cause}")))
    }
}

pub(super) async fn get(address: &Address, bytes: &Range<u64>) -> Result<Piece, Failure> {
    let response = address.client.execute(address.request(bytes).await.map_err(Failure::Lasting)?).await?;
    let lasting = |kind, message: &str| Failure::Lasting(Error::new(kind, message));
    let mut stamp = Stamp {
        len: 0,
        modified: header(&response, "last-modified")
            .and_then(|date| chrono::DateTime::parse_from_rfc2822(date).ok())
            .map_or(0, |date| i128::from(date.timestamp()) * 1_000_000_000),
        identity: header(&response, "etag").map_or(0, |tag| xxh3_64(tag.as_bytes())),
    };
    let range = header(&response, "content-range").and_then(|text| text.strip_prefix("bytes ")?.split_once('/'));
    let len = range.and_then(|(_, len)| len.parse::<u64>().ok());
    let start = range.and_then(|(range, _)| range.split_once('-')?.0.parse::<u64>().ok());
    match response.status().as_u16() {
        206 => {
            let wrong = || lasting(ErrorKind::Io, "the server answered with another range than was asked for");
            stamp.len = len.filter(|_| start == Some(bytes.start)).ok_or_else(wrong)?;
            let body = body(response, bytes.end.min(stamp.len).saturating_sub(bytes.start)).await?;
            Ok(Piece { start: bytes.start, bytes: body.filter(|body| !body.is_empty()).ok_or_else(wrong)?, stamp })
        }
        200 => {
            let most = CAPACITY >> 20;
            let message = format!("the server ignores range requests, and the object is larger than {most} MiB");
            let bytes = body(response, CAPACITY).await?.ok_or_else(|| lasting(ErrorKind::Unsupported, &message))?;
            Ok(Piece { start: 0, stamp: Stamp { len: bytes.len() as u64, ..stamp }, bytes })
        }
        // The object ends before the range starts, as an empty one does.
        416 => {
            stamp.len = len.unwrap_or(0).min(bytes.start);
            Ok(Piece { start: stamp.len, bytes: Bytes::new(), stamp })
        }
        _ => Err(refusal(address, response).await),
    }
}

fn header<'a>(response: &'a HttpResponse, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// `None` if it is longer than `most` bytes.
async fn body(response: HttpResponse, most: u64) -> Result<Option<Bytes>, HttpError> {
    let announced = header(&response, "content-length").and_then(|text| text.parse().ok()).unwrap_or(0);
    if announced > most {
        return Ok(None);
    }
    let (mut body, mut chunks) = (Vec::with_capacity(announced as usize), response.into_body().bytes_stream());
    while let Some(chunk) = std::future::poll_fn(|context| chunks.as_mut().poll_next(context)).await {
        body.extend_from_slice(&chunk?);
        if body.len() as u64 > most {
            return Ok(None);
        }
    }
    Ok(Some(body.into()))
}

async fn refusal(address: &Address, response: HttpResponse) -> Failure {
    let status = response.status();
    let body = body(response, 64 << 10).await.ok().flatten().unwrap_or_default();
    let code = s3_code(&body);
    let mut message = format!("the server answered {status}");
    message.extend(code.map(|code| format!(" ({code})")));
    message += match (status.as_u16(), address.store()) {
        (401 | 403, Some(store)) if !store.has_credentials() => {
            "; the request was unsigned: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        }
        (301, Some(_)) => "; set AWS_REGION to the bucket's region",
        (400, Some(_)) if code == Some("AuthorizationHeaderMalformed") => "; set AWS_REGION to the bucket's region",
        _ => "",
    };
    match status.as_u16() {
        404 | 410 => Failure::Lasting(Error::new(ErrorKind::NotFound, message)),
        408 | 429 | 500 | 502.. => Failure::Passing(message),
        _ => Failure::Lasting(Error::new(ErrorKind::Io, message)),
    }
}

/// The one word that names an S3 error, such as `NoSuchBucket`.
fn s3_code(body: &[u8]) -> Option<&str> {
    let code = str::from_utf8(body).ok()?.split_once("<Code>")?.1.split_once("</Code>")?.0;
    Some(code).filter(|code| code.len() <= 40 && code.bytes().all(|byte| byte.is_ascii_alphabetic()))
}
