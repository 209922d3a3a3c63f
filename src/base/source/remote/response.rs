//! What the answer to a ranged GET means.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use headers::{ContentRange, Date, Header, HeaderMapExt};
use reqwest::Response;
use url::Url;

use super::address::Address;
use super::cache::CAPACITY;
use super::failure::{Failure, Pause, Trouble};
use super::server::Server;
use super::tokens::variable_for;
use crate::base::error::ErrorKind;
use crate::base::source::storage::Stamp;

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
        Stamp { len: self.object_len.unwrap_or(len), modified: self.modified, identity: self.identity, status: None }
    }
}

pub(super) async fn read(
    address: &Address,
    link: &Url,
    asked: &Range<u64>,
    response: Response,
) -> Result<Piece, Failure> {
    let entity_tag = header(&response, "etag").filter(|tag| !tag.is_empty());
    let modified = date(&response, "last-modified").filter(|_| entity_tag.is_none());
    let modified = modified.and_then(|date| date.duration_since(UNIX_EPOCH).ok()).map_or(0, |since| since.as_nanos());
    let range = response.headers().typed_get::<ContentRange>();
    let object_len = range.as_ref().and_then(ContentRange::bytes_len);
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
            if range.and_then(|range| range.bytes_range()).is_none_or(|(first, _)| first != asked.start) {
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
pub(super) fn location(response: &Response) -> Option<&str> {
    let location = response.headers().get("location")?;
    // Not `to_str`, as some servers leave letters outside ASCII unescaped.
    str::from_utf8(location.as_bytes()).ok().filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308))
}

/// Reads a short body to its end, which frees the connection for another request.
pub(super) async fn short_body(response: Response) -> Bytes {
    body(response, 64 << 10).await.ok().flatten().unwrap_or_default()
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn date(response: &Response, name: &str) -> Option<SystemTime> {
    Date::decode(&mut response.headers().get(name).into_iter()).ok().map(SystemTime::from)
}

/// Seconds, or a date by the server's own clock.
fn retry_after(response: &Response) -> Option<Duration> {
    if let Ok(seconds) = header(response, "retry-after")?.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    date(response, "retry-after")?.duration_since(date(response, "date").unwrap_or_else(SystemTime::now)).ok()
}

/// The time until the quotas that are used up are renewed, from a header such as `"resolvers";r=0;t=55`.
///
/// Every answer of the Hugging Face hub has that header, so a quota with requests remaining is not the cause.
fn quota_renewal(response: &Response) -> Option<Duration> {
    let lines = response.headers().get_all("ratelimit").iter().filter_map(|line| line.to_str().ok());
    let renewal = |quota: &str| {
        let parameters = || quota.split(';').filter_map(|parameter| parameter.split_once('='));
        let number = |key| parameters().find(|(name, _)| name.trim() == key)?.1.trim().parse::<u32>().ok();
        number("t").filter(|_| number("r").is_none_or(|remaining| remaining == 0))
    };
    lines.flat_map(|line| line.split(',')).filter_map(renewal).max().map(|seconds| Duration::from_secs(seconds.into()))
}

fn pause_asked_for(response: &Response) -> Option<Pause> {
    /// The hub's quotas are for five minutes.
    const LONGEST_WINDOW: Duration = Duration::from_secs(300);
    let renewal = quota_renewal(response).filter(|_| response.status() == 429);
    let length = renewal.max(retry_after(response))?;
    Some(Pause { length, ends_with_new_quota: renewal.is_some() && length <= LONGEST_WINDOW })
}

/// `None` if it is longer than `most` bytes.
async fn body(mut response: Response, most: u64) -> reqwest::Result<Option<Bytes>> {
    let announced = response.content_length().unwrap_or(0);
    if announced > most {
        return Ok(None);
    }
    let mut body = Vec::with_capacity(announced as usize);
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 > most {
            return Ok(None);
        }
    }
    Ok(Some(body.into()))
}

async fn refusal(address: &Address, link: &Url, response: Response) -> Failure {
    let status = response.status();
    let pause = pause_asked_for(&response);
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
                Server::with(link, |server| server.leave_alone_for(pause));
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
            format!("check the URL's password, or the token in {}", variable_for(&address.home.origin()))
        }
        _ => return None,
    })
}

/// The one word that names an S3 error, such as `NoSuchBucket`.
fn s3_code(body: &[u8]) -> Option<&str> {
    let code = str::from_utf8(body).ok()?.split_once("<Code>")?.1.split_once("</Code>")?.0;
    Some(code).filter(|code| code.len() <= 40 && code.bytes().all(|byte| byte.is_ascii_alphabetic()))
}
