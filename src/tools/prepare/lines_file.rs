//! A file of lines, read and written a line at a time. A robot's dataset has millions, each of a kilobyte or more.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::line::Line;
use crate::base::atomic_file::{Access, AtomicFile};
use crate::base::error::{Error, Result};
use crate::base::interrupt;

/// It stays as it was when it was opened, also once another file has taken its name.
pub(super) struct LinesFile {
    path: PathBuf,
    /// `None` if it does not exist.
    file: Option<File>,
    /// The bytes of each line that is not blank.
    spans: Vec<Range<u64>>,
}

pub(super) fn malformed(what: &str, file: &Path) -> Error {
    let message = format!("{what} is not as `prepare` wrote it; repair it, or choose another output folder");
    Error::data(message).in_file(file.display())
}

impl LinesFile {
    /// Visits each line. A file that does not exist has none.
    pub fn open(path: &Path, mut visit: impl FnMut(Line)) -> Result<Self> {
        let failed = |cause| Error::io("read the file", cause).in_file(path.display());
        let mut spans = Vec::new();
        let file = match File::open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            file => Some(file.map_err(failed)?),
        };
        let mut start = 0;
        for (number, bytes) in (1..).zip(file.iter().flat_map(|file| BufReader::new(file).split(b'\n'))) {
            interrupt::check()?;
            let bytes = bytes.map_err(failed)?;
            let end = start + bytes.len() as u64;
            if !bytes.trim_ascii().is_empty() {
                visit(parse(&bytes).ok_or_else(|| malformed(&format!("line {number}"), path))?);
                spans.push(start..end);
            }
            start = end + 1;
        }
        Ok(Self { path: path.to_owned(), file, spans })
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn get(&self, place: usize) -> Result<Line> {
        let Range { start, end } = self.spans[place];
        let mut bytes = vec![0; (end - start) as usize];
        let read = self.file.iter().try_for_each(|file| file.read_exact_at(&mut bytes, start));
        read.map_err(|cause| Error::io("read the file", cause).in_file(self.path.display()))?;
        parse(&bytes).ok_or_else(|| malformed("a line", &self.path))
    }
}

fn parse(bytes: &[u8]) -> Option<Line> {
    Line::parse(str::from_utf8(bytes).ok()?.trim_start_matches('\u{feff}'))
}

/// The file appears whole or not at all.
pub(super) fn write(path: &Path, limit: Option<Access>, lines: impl Iterator<Item = Result<Line>>) -> Result<()> {
    let failed = |cause| Error::io("write the file", cause).in_file(path.display());
    let output = AtomicFile::create_within(path, limit).map_err(failed)?;
    let mut writer = BufWriter::new(output.file());
    for line in lines {
        interrupt::check()?;
        write!(writer, "{}", line?).map_err(failed)?;
    }
    writer.into_inner().map_err(|error| failed(error.into_error()))?;
    output.commit().map_err(failed)
}
