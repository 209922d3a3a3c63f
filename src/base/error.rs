//! The crate's one error type.

use std::fmt;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for code that reacts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a setting is wrong.
    InvalidArgument,
    /// The file does not exist.
    NotFound,
    /// Reading or writing failed.
    Io,
    /// The file was replaced or altered while in use.
    Changed,
    /// The file holds no video, or is malformed.
    InvalidData,
    /// The file or the request needs something that this build lacks.
    Unsupported,
    /// The video lacks frames that were asked for.
    TooShort,
    /// One of the [`Limits`](crate::Limits) would be exceeded.
    LimitExceeded,
    /// A [`Tolerance`](crate::Tolerance) was exceeded.
    TooManyFaults,
    /// A clip took longer than its deadline.
    TimedOut,
    /// The work was called off.
    Cancelled,
    /// A reader, sampler, hook or worker panicked.
    Panicked,
    /// The user's hook returned an error.
    Hook,
    /// The framework refused an operation.
    Torch,
    /// The video is smaller than a crop that the dataset takes from it.
    TooSmall,
}

/// An error with its kind, and the file, time and underlying cause where there is one.
///
/// ```
/// use tch_video::{EncodedVideo, ErrorKind};
///
/// let error = EncodedVideo::open("absent.mp4").unwrap_err();
/// assert_eq!((error.kind(), error.file()), (ErrorKind::NotFound, Some("absent.mp4")));
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    time: Option<f64>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    /// The message holds the cause's text, so a printed chain of sources must pass over it.
    quotes_cause: bool,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            file: None,
            time: None,
            cause: None,
            quotes_cause: false,
        }))
    }

    pub(crate) fn argument(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidData, message)
    }

    /// `action` completes "cannot ...".
    pub(crate) fn io(action: &str, cause: io::Error) -> Self {
        let kind = if cause.kind() == io::ErrorKind::NotFound { ErrorKind::NotFound } else { ErrorKind::Io };
        Self::new(kind, format!("cannot {action}: {cause}")).quoting(cause)
    }

    pub(crate) fn panicked(who: &str, payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        Self::new(ErrorKind::Panicked, format!("{who} panicked: {}", text.unwrap_or("no message")))
    }

    /// Names the file, unless one is named already.
    pub(crate) fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    pub(crate) fn at(mut self, seconds: f64) -> Self {
        self.0.time.get_or_insert(seconds);
        self
    }

    pub(crate) fn caused_by(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.cause = Some(Arc::from(cause.into()));
        self
    }

    /// As [`caused_by`](Self::caused_by), for a cause whose text is in the message.
    pub(crate) fn quoting(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.quotes_cause = true;
        self.caused_by(cause)
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// The operating system's or the reader's own error, if one is behind this. Its text is part of the message.
    pub fn io_error(&self) -> Option<&io::Error> {
        let cause = self.0.cause.as_deref()?;
        cause.downcast_ref().or_else(|| cause.downcast_ref::<Self>()?.io_error())
    }

    /// The kind of error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause in plain words, without the file and the time.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name of the file concerned.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The place in the video, in seconds.
    pub fn time(&self) -> Option<f64> {
        self.0.time
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.file, self.0.time) {
            (Some(file), Some(time)) => write!(f, "{file} at {time:.3} s: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.0.message)
    }
}

/// Readable, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let cause = self.0.cause.as_deref()?;
        if self.0.quotes_cause { cause.source() } else { Some(cause) }
    }
}

/// Returns an `InvalidArgument` error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::base::error::Error::argument(format!($($message)+)));
        }
    };
}
pub(crate) use require;
