//! Keeps `--out` from replacing what tch-video did not write.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::media::encode::MARK;

#[derive(Clone, Copy)]
pub enum Format {
    Video,
    Png,
    Npz,
}

/// Only an empty file, or an earlier output, may be in the way.
pub fn check_may_replace(out: &Path, format: Format) -> Result<()> {
    if out.symlink_metadata().is_err() {
        return Ok(());
    }
    ensure!(
        out.is_file() && is_own(out, format).unwrap_or(false),
        "{}: the file exists and is not marked as such an output of tch-video, so it is left alone; delete it, or \
         give --out another name",
        out.display()
    );
    Ok(())
}

fn is_own(path: &Path, format: Format) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let len = file.metadata()?.len();
    let place_of_mark = match format {
        // The index of an MP4 comes before it.
        Format::Video => 0..16 << 20,
        Format::Png => 0..128,
        Format::Npz => len.saturating_sub(MARK.len() as u64)..len,
    };
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(place_of_mark.start))?;
    file.take(place_of_mark.end - place_of_mark.start).read_to_end(&mut bytes)?;
    Ok(len == 0 || memchr::memmem::find(&bytes, MARK.as_bytes()).is_some())
}
