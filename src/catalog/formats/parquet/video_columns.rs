//! Which columns of a Parquet table hold videos.

use std::sync::Arc;

use super::columns::{Column, Meaning};
use super::embedded::{EmbeddedVideos, LastPage};
use super::file::ParquetFile;
use super::hub::HubFeatures;
use crate::base::error::{Error, Result};
use crate::catalog::message::{listed, quoted};
use crate::catalog::paths::file_name;
use crate::catalog::text::columns::{ColumnNames, how_to_name, plain, position};

/// As [`plain`] writes them. The extensions are what WebDataset's members become.
const USUAL_NAMES: &[&str] =
    &["video", "videobytes", "videodata", "clip", "clipbytes", "mp4", "webm", "mkv", "mov", "avi"];

/// A column of bytes, or a struct of `bytes` and `path`, as `datasets` writes it.
#[derive(Clone)]
pub(super) struct BytesColumn<'a> {
    pub name: String,
    bytes: &'a Column,
    /// The name that the video had. Where its bytes are null, it is still there.
    pub path: Option<&'a Column>,
}

impl<'a> BytesColumn<'a> {
    fn all(file: &'a ParquetFile) -> Vec<Self> {
        let describe = |bytes: &'a Column| match bytes.name.strip_suffix(".bytes") {
            Some(name) => Self { name: name.to_owned(), bytes, path: file.find(&format!("{name}.path")) },
            None => Self { name: bytes.name.clone(), bytes, path: None },
        };
        file.columns.iter().filter(|column| column.meaning == Meaning::Bytes).map(describe).collect()
    }

    /// The columns of videos, the entries' own first. None if the table names files instead.
    pub fn choose(file: &'a ParquetFile, hub: &HubFeatures, given: &ColumnNames, has_paths: bool) -> Result<Vec<Self>> {
        let all = Self::all(file);
        let names: Vec<String> = all.iter().map(|column| column.name.clone()).collect();
        let those = |fits: &dyn Fn(&str) -> bool| -> Vec<Self> {
            all.iter().filter(|column| fits(&column.name) && !given.ignores(&column.name)).cloned().collect()
        };
        let mut chosen = those(&|name| hub.type_of(name) == Some("Video"));
        if let Some(name) = &given.path {
            let own = position(&names, name).or_else(|| all.iter().position(|column| column.bytes.name == *name));
            let Some(own) = own else { return Ok(Vec::new()) };
            chosen.retain(|other| other.name != names[own]);
            chosen.insert(0, all[own].clone());
        } else if chosen.is_empty() {
            chosen = those(&|name| USUAL_NAMES.contains(&plain(name).as_str()));
            let unknown = those(&|name| !matches!(hub.type_of(name), Some("Image" | "Audio")));
            let doubtful = if chosen.is_empty() && !has_paths { &unknown[..] } else { &chosen[..] };
            if doubtful.len() > chosen.len().min(1) {
                let names: Vec<&str> = doubtful.iter().map(|column| column.name.as_str()).collect();
                let advice = how_to_name("path").replacen("`path`", "`video`", 1);
                return Err(Error::data(format!("the videos may be the bytes in {}: {advice}", listed(&names))));
            }
        }
        match chosen.iter().find(|column| column.bytes.is_list()) {
            Some(Self { name, .. }) => Err(Error::data(format!(
                "the column {} holds lists of videos, but a cell can have only one",
                quoted(name)
            ))),
            None => Ok(chosen),
        }
    }

    pub fn open(&self, file: &ParquetFile, last_page: &LastPage) -> Result<Arc<EmbeddedVideos>> {
        EmbeddedVideos::new(file, self.bytes, last_page.clone()).map(Arc::new)
    }
}

/// The row's number from 1, since the names that videos had need not differ.
pub(super) fn member_name(row: usize, path: &str) -> String {
    // A path may be a URL with a signature, or come from Windows.
    let path = path.split(['?', '#']).next().unwrap_or_default().replace('\\', "/");
    match String::from_utf8_lossy(file_name(path.as_bytes())) {
        name if name.is_empty() || name.len() > 200 || name.contains(char::is_control) => format!("{}", row + 1),
        name => format!("{}-{name}", row + 1),
    }
}
