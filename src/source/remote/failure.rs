//! Why one attempt at a request failed.
//!
//! No failure has a cause attached, quotes a URL or a setting, or repeats what a server sent: all can hold secrets.

use std::time::Duration;

use object_store::client::{HttpError, HttpErrorKind};

use crate::error::{Error, ErrorKind};

pub(super) enum Failure {
    /// Another attempt may succeed.
    Passing(Trouble),
    Lasting(Error),
}

pub(super) struct Trouble {
    pub reason: String,
    /// The server is there, and says to come back later.
    pub is_busy: bool,
    /// How long the server wants to be left alone.
    pub pause: Duration,
}

impl Failure {
    pub fn passing(reason: impl Into<String>) -> Self {
        Self::Passing(Trouble { reason: reason.into(), is_busy: false, pause: Duration::ZERO })
    }

    pub fn lasting(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::Lasting(Error::new(kind, message))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        let what = match error.kind() {
            HttpErrorKind::Timeout => return Self::passing("the server did not answer in time"),
            HttpErrorKind::Connect => "cannot connect to the server",
            _ => "the request broke off",
        };
        // The innermost cause is the system's or TLS's. The outer ones may quote a URL.
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        match causes.last().map(ToString::to_string).filter(|text| !text.contains(['/', '?', '@'])) {
            Some(cause) if cause.starts_with("invalid peer certificate") => {
                Self::lasting(ErrorKind::Io, format!("{what}: {cause}"))
            }
            Some(cause) => Self::passing(format!("{what}: {cause}")),
            None => Self::passing(what),
        }
    }
}

/// Bad data and not a bad argument, so that one line of a list costs one video.
pub(super) fn malformed(why: impl std::fmt::Display) -> Error {
    Error::data(format!("the URL is malformed: {why}"))
}
