//! The names of the cache's files, and their locks. A file with any other name is not the cache's, and is left alone.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// What an entry holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EntryKey {
    pub lifetime: Lifetime,
    /// A hash of the video's name, and of what was cut from it. It names the file.
    pub subject: u128,
    /// A hash of the video's state, and of the software. It is stored in the file.
    pub state: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lifetime {
    Epoch(u64),
    EveryEpoch,
}

impl EntryKey {
    pub(super) fn file_name(&self) -> String {
        match self.lifetime {
            Lifetime::Epoch(epoch) => format!("{epoch}-{:032x}.clip", self.subject),
            Lifetime::EveryEpoch => format!("all-{:032x}.clip", self.subject),
        }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum FileKind {
    Entry(Lifetime),
    /// With the name of the claim that its writer holds.
    Partial(String),
    Claim,
    Rank(usize),
}

impl FileKind {
    pub fn of(name: &str) -> Option<Self> {
        let is_pass = |stem: &str| stem.split_once('-').is_some_and(|(a, b)| is_number(a) && is_number(b));
        match name.split('.').collect::<Vec<_>>()[..] {
            [stem, "clip"] => match stem.split_once('-').filter(|(_, subject)| is_hex(subject, 32))?.0 {
                "all" => Some(Self::Entry(Lifetime::EveryEpoch)),
                epoch => Some(Self::Entry(Lifetime::Epoch(epoch.parse().ok()?))),
            },
            [pass, unique, "part"] if is_pass(pass) && is_hex(unique, 16) => {
                Some(Self::Partial(format!("{pass}.pass")))
            }
            [pass, "pass"] if is_pass(pass) => Some(Self::Claim),
            [rank, "rank"] => Some(Self::Rank(rank.parse().ok()?)),
            _ => None,
        }
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<u64>().is_ok()
}

pub(super) fn is_hex(text: &str, len: usize) -> bool {
    text.len() == len && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What a file of this length takes: whole blocks, and its place in the folder.
pub(super) fn footprint(len: u64) -> u64 {
    len.next_multiple_of(4096) + 256
}

/// A link in the place of one of our files is not followed, and a pipe does not block. Only its owner can read a new
/// file, since a video may be private.
pub(super) fn options() -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).mode(0o600);
    options
}

/// Makes the folder if need be, and shuts others out of it and of all that it already holds.
pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    let metadata = fs::symlink_metadata(path)?;
    if metadata.is_dir() && metadata.mode() & 0o077 != 0 {
        // It fails for another user's folder, and on file systems without modes.
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(metadata.mode() & !0o077));
    }
    Ok(())
}

pub(super) fn open_or_create(path: &Path) -> io::Result<File> {
    options().read(true).write(true).create(true).truncate(false).open(path)
}

/// `false` if someone else holds the lock.
pub(super) fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

/// Whether a living process has this file locked.
pub(super) fn is_held(path: &Path) -> bool {
    options().read(true).open(path).and_then(|file| try_lock(&file)).is_ok_and(|was_free| !was_free)
}

/// Whether the path still names the open file. A lock on a deleted file keeps nobody out.
pub(super) fn is_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), fs::symlink_metadata(path)), (Ok(open), Ok(named)) if open.ino() == named.ino())
}
