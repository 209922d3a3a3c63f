//! Files that appear whole or not at all, and have no more readers than the ones they replace.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::base::error::{Error, Result};

const PREFIX: &str = ".tch-video-partial-";
const GROUP_BITS: u32 = 0o070;

/// Who may use a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub mode: u32,
    pub group: u32,
}

impl Access {
    /// What both allow.
    pub fn within(self, limit: Self) -> Self {
        let mode = self.mode & limit.mode;
        Self { mode: if self.group == limit.group { mode } else { mode & !GROUP_BITS }, group: self.group }
    }

    fn give_to(self, file: &File) -> io::Result<()> {
        // What one group was allowed must not pass to another.
        let has_group = file.metadata()?.gid() == self.group || fchown(file, None, Some(self.group)).is_ok();
        file.set_permissions(Permissions::from_mode(if has_group { self.mode } else { self.mode & !GROUP_BITS }))
    }
}

/// A hidden file that is renamed into place once it is complete, and deleted if it is dropped before.
#[derive(Debug)]
pub(crate) struct AtomicFile {
    partial: NamedTempFile,
    path: PathBuf,
    /// `None` leaves it to the umask.
    access: Option<Access>,
}

impl AtomicFile {
    /// The folder must exist. The mode and the group will be those of the file that has the name now, if one does.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::create_within(path, None)
    }

    /// As [`create`](Self::create), but it allows no more than `limit` does.
    pub(crate) fn create_within(path: &Path, limit: Option<Access>) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let replaced = path.metadata().ok().filter(|metadata| metadata.is_file());
        let replaced = replaced.map(|metadata| Access { mode: metadata.mode() & 0o777, group: metadata.gid() });
        let access = replaced.into_iter().chain(limit).reduce(Access::within);
        let mode_while_written = if access.is_some() { 0o600 } else { 0o666 };
        let partial = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(mode_while_written))
            .tempfile_in(path.parent().unwrap_or(&path))?;
        Ok(Self { partial, path, access })
    }

    /// It is open for reading and writing.
    pub fn file(&self) -> &File {
        self.partial.as_file()
    }

    /// Gives the file its name.
    pub fn commit(self) -> io::Result<()> {
        if let Some(access) = self.access {
            // Some file systems refuse, and the file then stays its owner's alone.
            let _ = access.give_to(self.file());
        }
        self.file().sync_data()?;
        self.partial.persist(&self.path).map(drop).map_err(|error| error.error)
    }
}

/// An [`AtomicFile`] in one call, which also makes its folder.
pub(crate) fn write(path: &Path, contents: impl Read) -> Result<()> {
    write_within(path, None, contents)
}

/// As [`write`], but the file allows no more than `limit` does.
pub(crate) fn write_within(path: &Path, limit: Option<Access>, mut contents: impl Read) -> Result<()> {
    let mut attempt = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let output = AtomicFile::create_within(path, limit)?;
        io::copy(&mut contents, &mut output.file())?;
        output.commit()
    };
    attempt().map_err(|cause| Error::io("write the file", cause).in_file(path.display()))
}

/// Deletes what killed writers left below a folder. No other may be at work there.
pub(crate) fn remove_leftovers(folder: &Path) {
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
