//! What the name of a file or a folder says about it.

use crate::base::source::is_image_name;

const VIDEO_EXTENSIONS: &[&str] = &[
    "mp4", "avi", "webm", "mkv", "mov", "m4v", "mpg", "mpeg", "mpe", "m2v", "ts", "mts", "m2ts", "flv", "f4v", "wmv",
    "asf", "ogv", "3gp", "3g2", "mxf", "vob", "y4m", "gif", "qt", "rm", "rmvb", "divx", "dv", "ivf", "nut", "h264",
    "h265", "hevc", "mjpeg", "mjpg",
];

fn is_among(names: &[&str], name: &[u8]) -> bool {
    names.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name))
}

/// With its last slash.
pub(crate) fn folder_of(path: &[u8]) -> &[u8] {
    &path[..memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)]
}

pub(crate) fn file_name(path: &[u8]) -> &[u8] {
    &path[folder_of(path).len()..]
}

pub(crate) fn without_extension(path: &[u8]) -> &[u8] {
    &path[..memchr::memrchr2(b'.', b'/', path).filter(|&at| path[at] == b'.').unwrap_or(path.len())]
}

/// Without its dot.
fn extension(path: &[u8]) -> &[u8] {
    path.get(without_extension(path).len() + 1..).unwrap_or_default()
}

/// The file's name without its extension.
pub(crate) fn stem(path: &[u8]) -> &[u8] {
    without_extension(file_name(path))
}

pub(crate) fn has_extension(path: &[u8], extensions: &[&str]) -> bool {
    is_among(extensions, extension(path))
}

pub(crate) fn is_video(path: &[u8]) -> bool {
    has_extension(path, VIDEO_EXTENSIONS)
}

pub(crate) fn is_image(path: &[u8]) -> bool {
    is_image_name(file_name(path))
}

pub(crate) fn is_parquet(path: &[u8]) -> bool {
    has_extension(path, &["parquet", "parq", "pq"])
}

/// Whether the path ends in something like an extension, known or not.
pub(crate) fn has_any_extension(path: &str) -> bool {
    let extension = extension(path.as_bytes());
    (2..=5).contains(&extension.len())
        && extension.iter().all(u8::is_ascii_alphanumeric)
        && extension.iter().any(u8::is_ascii_alphabetic)
}

/// Where the last video name in a line of text ends.
pub(crate) fn end_of_video_name(line: &str) -> Option<usize> {
    end_of_name(line, is_video)
}

/// Where the last name of a kind ends in a line of text.
pub(crate) fn end_of_name(line: &str, is_of_kind: fn(&[u8]) -> bool) -> Option<usize> {
    memchr::memrchr_iter(b'.', line.as_bytes()).find_map(|dot| {
        let end = dot + 1 + line[dot + 1..].bytes().take_while(u8::is_ascii_alphanumeric).count();
        let ends_there = line[end..].chars().next().is_none_or(|next| next.is_whitespace() || ",;|\"'”".contains(next));
        (ends_there && is_of_kind(&line.as_bytes()[..end])).then_some(end)
    })
}

/// The folders on a relative path, outermost first.
pub(crate) fn folders_of(path: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    folder_of(path).split(|&byte| byte == b'/').filter(|name| !name.is_empty())
}

/// The folders on a path, each as a path that ends in a slash.
pub(crate) fn enclosing_folders(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|slash| &path[..=slash])
}

/// The column and the value that a folder of a partitioned table stands for, as `label=run` does.
pub(crate) fn partition(folder: &[u8]) -> Option<(&str, &str)> {
    str::from_utf8(folder).ok()?.split_once('=').filter(|(column, _)| !column.is_empty())
}

/// Whether any part of the path is something that desktops and file servers leave behind.
pub(crate) fn is_litter(path: &[u8]) -> bool {
    const LITTER: &[&str] = &[".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir", "$RECYCLE.BIN"];
    path.split(|&byte| byte == b'/').any(|part| part.starts_with(b"._") || is_among(LITTER, part))
}
