//! Paths and URLs as bytes: joining them, and cutting them down to relative paths.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::names::{file_name, folder_of, is_image};
use crate::base::source::{self, Source};

/// The bytes of a file's path that are escaped in a URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A path or a URL. That of a folder ends in a slash, or is empty for the working directory.
///
/// It has no `Display`, because a URL may hold credentials. Show its [`source`](Self::source).
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Location(Vec<u8>);

impl Location {
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(path.as_ref().as_os_str().as_bytes().to_vec())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn source(&self) -> Source {
        as_path(&self.0).into()
    }

    /// The path, unless this is a URL.
    pub fn local(&self) -> Option<&Path> {
        (!is_url(&self.0)).then(|| if self.0.is_empty() { Path::new(".") } else { as_path(&self.0) })
    }

    pub fn is_file(&self) -> bool {
        self.local().is_some_and(Path::is_file)
    }

    pub fn is_folder(&self) -> bool {
        self.local().is_some_and(Path::is_dir)
    }

    /// Whether this is a local folder with an image directly in it.
    pub fn has_images(&self) -> bool {
        let files = self.local().and_then(|folder| folder.read_dir().ok());
        files.into_iter().flatten().map_while(Result::ok).any(|file| is_image(file.file_name().as_bytes()))
    }

    pub fn file_name(&self) -> &[u8] {
        file_name(without_query(&self.0))
    }

    pub fn parent(&self) -> Self {
        Self(folder_of(without_query(&self.0)).to_vec())
    }

    /// The folder that holds this folder, as far as the path itself tells.
    pub fn enclosing_folder(&self) -> Self {
        Self(folder_of(self.0.strip_suffix(b"/").unwrap_or(&self.0)).to_vec())
    }

    pub fn into_folder(mut self) -> Self {
        self.0.truncate(without_query(&self.0).len());
        if self.0.last().is_some_and(|&last| last != b'/') {
            self.0.push(b'/');
        }
        self
    }

    /// Where `path` leads from this folder.
    pub fn join(&self, path: impl AsRef<[u8]>) -> Self {
        let mut path = path.as_ref();
        if is_absolute(path) {
            return Self(path.to_vec());
        }
        while let Some(rest) = path.strip_prefix(b"./") {
            path = &rest[rest.iter().take_while(|&&byte| byte == b'/').count()..];
        }
        let mut joined = Vec::with_capacity(self.0.len() + path.len());
        joined.extend_from_slice(&self.0);
        if !is_url(&self.0) {
            joined.extend_from_slice(path);
            return Self(joined);
        }
        // Object stores take `..` literally, so it is resolved here.
        let host_end = memchr::memchr_iter(b'/', &self.0).nth(2).map_or(self.0.len(), |slash| slash + 1);
        for part in path.split_inclusive(|&byte| byte == b'/') {
            match part {
                b"." | b"./" | b"/" => {}
                b".." | b"../" => joined.truncate(folder_of(&joined[..joined.len() - 1]).len().max(host_end)),
                _ if is_http(&self.0) => joined.extend(percent_encode(part, ESCAPED).flat_map(str::bytes)),
                _ => joined.extend_from_slice(part),
            }
        }
        Self(joined)
    }
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn is_url(location: &[u8]) -> bool {
    matches!(location.first(), Some(b's' | b'h')) && str::from_utf8(location).is_ok_and(source::is_url)
}

pub(crate) fn is_http(location: &[u8]) -> bool {
    location.starts_with(b"http://") || location.starts_with(b"https://")
}

pub(crate) fn is_absolute(location: &[u8]) -> bool {
    location.starts_with(b"/") || is_url(location)
}

pub(crate) fn without_query(location: &[u8]) -> &[u8] {
    let query = if is_http(location) { memchr::memchr2(b'?', b'#', location) } else { None };
    &location[..query.unwrap_or(location.len())]
}

/// The file name or path that a part of an HTTP URL stands for.
pub(crate) fn percent_decode(text: &[u8]) -> Vec<u8> {
    let path = &text[..memchr::memchr2(b'?', b'#', text).unwrap_or(text.len())];
    percent_encoding::percent_decode(path).collect()
}

/// The names from the top of the file system, or from the host, down to a location, each followed by a slash.
pub(crate) fn hierarchy(location: &[u8], working_directory: &[u8]) -> Vec<u8> {
    let (start, path): (&[u8], Cow<[u8]>) = if is_url(location) {
        let name = Source::from(as_path(location)).name();
        let path = name.split_once("://").map_or("", |(_, path)| path).as_bytes();
        (b"", if is_http(location) { percent_decode(path) } else { path.to_vec() }.into())
    } else {
        (if is_absolute(location) { b"" } else { working_directory }, location.into())
    };
    let mut names = Vec::with_capacity(start.len() + path.len() + 1);
    for part in [start, &path].into_iter().flat_map(|text| text.split(|&byte| byte == b'/')) {
        match part {
            b"" | b"." => {}
            b".." => names.truncate(folder_of(&names[..names.len().saturating_sub(1)]).len()),
            _ => names.extend(part.iter().chain(b"/")),
        }
    }
    names
}

/// The path without whatever could lead out of a folder that it is joined to.
pub(crate) fn confined(path: &[u8]) -> PathBuf {
    let mut kept = Vec::with_capacity(path.len() + 1);
    for part in path.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b"." | b"..")) {
        kept.extend_from_slice(part);
        kept.push(b'/');
    }
    if kept.pop().is_none() { "video".into() } else { OsString::from_vec(kept).into() }
}
