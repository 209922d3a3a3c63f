//! What the answer to a ranged GET means.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use object_store::client::{HttpError, HttpResponse};

use super::address::{Address, Link};
use super::authorization::variable_for;
use super::cache::CAPACITY;
use super::failure::{Failure, Trouble};
use super::server::Server;
use crate::error::ErrorKind;
use crate::source::storage::Stamp;

/// Some bytes of an object: fewer than asked for if it ends first, none if it ends before they start, and all if the
/// server ignores ranges.
#[derive(Clone)]
pub(super) struct Piece {
    pub start: u64,
    pub bytes: Bytes,
    /// The whole object's, if the server states it.
    pub object_len: Option<u64>,
    modified: i128,
    identity: u64,
}

impl Piece {
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// The object's stamp, with this length unless the server states one.
    pub fn stamp(&self, len: u64) -> Stamp {
        Stamp::of_object(self.object_len.unwrap_or(len), self.modified, self.identity)
    }
}

pub(super) async fn read(
    address: &Address,
    link: &Link,
    asked: &Range<u64>,
    response: HttpResponse,
) -> Result<Piece, Failure> {
    let entity_tag = header(&response, "etag").filter(|tag| !tag.is_empty());
    let modified = date(&response, "last-modified").filter(|_| entity_tag.is_none());
    let modified = modified.and_then(|date| date.duration_since(UNIX_EPOCH).ok()).map_or(0, |since| since.as_nanos());
    let (stated_start, object_len) = content_range(&response);
    let mut piece = Piece {
        start: asked.start,
        bytes: Bytes::new(),
        object_len,
        modified: modified as i128,
        identity: address.identity(entity_tag, modified != 0),
    };
    match response.status().as_u16() {
        206 => {
            let wrong = || Failure::lasting(ErrorKind::Io, "the server answered with another range than was asked for");
            if stated_start != Some(asked.start) {
                return Err(wrong());
            }
            let most = asked.end.min(object_len.unwrap_or(u64::MAX)).saturating_sub(asked.start);
            piece.bytes = body(response, most).await?.filter(|body| !body.is_empty()).ok_or_else(wrong)?;
        }
        200 => {
            let most = CAPACITY >> 20;
            let message = format!("the server ignores range requests, and the object is larger than {most} MiB");
            let whole = body(response, CAPACITY).await?;
            piece.bytes = whole.ok_or_else(|| Failure::lasting(ErrorKind::Unsupported, message))?;
            piece.start = 0;
            piece.object_len = Some(piece.bytes.len() as u64);
        }
        416 => piece.object_len = object_len.map(|len| len.min(asked.start)),
        _ => return Err(refusal(address, link, response).await),
    }
    Ok(piece)
}

/// Where a redirect leads. `None` for any other answer.
pub(super) fn location(response: &HttpResponse) -> Option<&str> {
    let location = response.headers().get("location")?;
    // Not `to_str`, as some servers leave letters outside ASCII unescaped.
    str::from_utf8(location.as_bytes()).ok().filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308))
}

/// Reads a short body to its end, which frees the connection for another request.
pub(super) async fn short_body(response: HttpResponse) -> Bytes {
    body(response, 64 << 10).await.ok().flatten().unwrap_or_default()
}

fn header<'a>(response: &'a HttpResponse, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn date(response: &HttpResponse, name: &str) -> Option<SystemTime> {
    httpdate::parse_http_date(header(response, name)?).ok()
}

/// The first byte and the object's length in `bytes 0-99/100`. A `*` may stand for either.
fn content_range(response: &HttpResponse) -> (Option<u64>, Option<u64>) {
    let parts = header(response, "content-range").and_then(|text| text.strip_prefix("bytes ")?.split_once('/'));
    let (range, len) = parts.unwrap_or_default();
    (range.split_once('-').and_then(|(first, _)| first.parse().ok()), len.parse().ok())
}

/// Seconds, or a date by the server's own clock.
fn retry_after(response: &HttpResponse) -> Option<Duration> {
    if let Ok(seconds) = header(response, "retry-after")?.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    date(response, "retry-after")?.duration_since(date(response, "date").unwrap_or_else(SystemTime::now)).ok()
}

/// `None` if it is longer than `most` bytes.
async fn body(response: HttpResponse, most: u64) -> Result<Option<Bytes>, HttpError> {
    let announced = header(&response, "content-length").and_then(|text| text.parse().ok()).unwrap_or(0);
    if announced > most {
        return Ok(None);
    }
    let mut body = Vec::with_capacity(announced as usize);
    let mut chunks = response.into_body().bytes_stream();
    while let Some(chunk) = std::future::poll_fn(|context| chunks.as_mut().poll_next(context)).await {
        body.extend_from_slice(&chunk?);
        if body.len() as u64 > most {
            return Ok(None);
        }
    }
    Ok(Some(body.into()))
}

async fn refusal(address: &Address, link: &Link, response: HttpResponse) -> Failure {
    let status = response.status();
    let pause = retry_after(&response);
    let body = short_body(response).await;
    let code = s3_code(&body);
    let is_elsewhere = link.origin() != address.home.origin();
    let server = if is_elsewhere { "the server that it redirects to" } else { "the server" };
    let mut reason = format!("{server} answered {status}");
    reason.extend(code.map(|code| format!(" ({code})")));
    reason.extend(advice(address, is_elsewhere, status.as_u16(), code).map(|advice| format!("; {advice}")));
    match (status.as_u16(), code) {
        (404 | 410, _) => Failure::lasting(ErrorKind::NotFound, reason),
        (408 | 429 | 500 | 502.., _) | (400, Some("RequestTimeout")) => {
            if let Some(pause) = pause {
                Server::with(link.origin(), |server| server.leave_alone_for(pause));
            }
            let is_busy = pause.is_some() || matches!(status.as_u16(), 429 | 502..=504);
            Failure::Passing(Trouble { reason, is_busy, pause: pause.unwrap_or_default() })
        }
        _ => Failure::lasting(ErrorKind::Io, reason),
    }
}

fn advice(address: &Address, is_elsewhere: bool, status: u16, code: Option<&str>) -> Option<String> {
    const REGION: &str = "set AWS_REGION to the bucket's region";
    Some(match (status, address.store) {
        (401 | 403, Some(_)) if is_elsewhere => format!("keys are not passed on, so {REGION}, or AWS_ENDPOINT_URL"),
        (401 | 403, Some(store)) if !store.has_credentials() => {
            "the request was unsigned: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into()
        }
        (301, Some(_)) => REGION.into(),
        (400, Some(_)) if code == Some("AuthorizationHeaderMalformed") => REGION.into(),
        (401, None) if is_elsewhere => "credentials are not passed on to another scheme, host or port".into(),
        (401, None) => {
            format!("check the URL's password, or the token in {}", variable_for(&address.home.url.origin()))
        }
        _ => return None,
    })
}

/// The one word that names an S3 error, such as `NoSuchBucket`.
fn s3_code(body: &[u8]) -> Option<&str> {
    let code = str::from_utf8(body).ok()?.split_once("<Code>")?.1.split_once("</Code>")?.0;
    Some(code).filter(|code| code.len() <= 40 && code.bytes().all(|byte| byte.is_ascii_alphabetic()))
}
