//! Bytes that all come from one version of an object.

use std::ops::Range;

use bytes::Bytes;

use super::response::Piece;
use super::retry::{self, Patience};
use super::route::Route;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::storage::Stamp;

fn changed(how: &str) -> Error {
    Error::new(ErrorKind::Changed, format!("the object was {how} while it was being read"))
}

/// What there is of these bytes, and the object's stamp.
pub(super) async fn first(route: &Route, bytes: Range<u64>, patience: Patience) -> Result<(Piece, Stamp)> {
    let piece = retry::get(route, bytes, patience).await?;
    let len = match piece.object_len {
        Some(len) => len,
        // The object is empty, or has become too short for the member that is being opened.
        None if piece.bytes.is_empty() => 0,
        None => find_len(route, &piece, patience).await?,
    };
    let stamp = piece.stamp(len);
    Ok((piece, stamp))
}

/// Finds the end of an object whose server does not state its length, by asking for single bytes.
///
/// One or two requests do if the first piece reaches the end, or if a refused range states the length, as it should.
async fn find_len(route: &Route, first: &Piece, patience: Patience) -> Result<u64> {
    const LONGEST: u64 = 1 << 50;
    let mut at_least = first.end();
    let mut at_most = LONGEST;
    let mut offset = at_least;
    while at_least < at_most {
        let probe = retry::get(route, offset..offset + 1, patience).await?;
        if !probe.bytes.is_empty() && probe.stamp(0) != first.stamp(probe.object_len.unwrap_or(0)) {
            return Err(changed("replaced"));
        }
        match probe.object_len {
            Some(len) if len < at_least => return Err(changed("replaced")),
            Some(len) => return Ok(len),
            None if probe.bytes.is_empty() => at_most = offset,
            None => at_least = offset + 1,
        }
        // The geometric mean, which finds the order of magnitude in a few steps.
        offset = (u128::from(at_least) * u128::from(at_most)).isqrt() as u64;
    }
    Ok(at_least)
}

/// Exactly these bytes, from the version that was opened.
pub(super) async fn exactly(route: &Route, opened: Stamp, bytes: Range<u64>, patience: Patience) -> Result<Bytes> {
    let mut offset = bytes.start;
    let mut parts = Vec::new();
    // A server may send less than it is asked for.
    while offset < bytes.end {
        let piece = match retry::get(route, offset..bytes.end, patience).await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(changed("deleted")),
            piece => piece?,
        };
        if piece.stamp(opened.len) != opened || piece.end() <= offset {
            return Err(changed("replaced"));
        }
        if (piece.start..piece.end()) == bytes {
            return Ok(piece.bytes);
        }
        let end = bytes.end.min(piece.end());
        parts.push(piece.bytes.slice((offset - piece.start) as usize..(end - piece.start) as usize));
        offset = end;
    }
    Ok(parts.concat().into())
}
