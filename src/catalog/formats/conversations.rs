//! LLaVA's JSON, in which each record is a conversation about a video, an image, several of those or nothing.

use std::borrow::Cow;

use crate::catalog::json;
use crate::catalog::message::quoted;
use crate::catalog::paths::is_image;
use crate::catalog::text::Record;
use crate::catalog::text::columns::{ColumnNames, plain, position};

/// The name of a row's video at this place in its list. The one at 0 is the entry's own.
pub(super) fn listed_name(place: usize) -> String {
    format!("video[{place}]")
}

/// Whether a named video is one of a row's list, which other rows may lack.
pub(crate) fn is_listed_video(name: &str) -> bool {
    let place = name.strip_prefix("video[").and_then(|rest| rest.strip_suffix(']'));
    place.and_then(|digits| digits.parse().ok()).is_some_and(|place| place > 0 && listed_name(place) == name)
}

/// The columns of records that may be conversations.
pub(super) struct Conversations {
    turns: usize,
    /// The first of these that is filled counts.
    pub media: Vec<usize>,
}

impl Conversations {
    pub fn find(header: &[String], names: &ColumnNames) -> Result<Option<Self>, String> {
        let Some(turns) = position(header, "conversations").or(position(header, "messages")) else { return Ok(None) };
        let usual = names.find_path(header)?;
        if names.path.is_some() {
            return Ok(Some(Self { turns, media: usual.into_iter().collect() }));
        }
        // Beside a file, that is where the file came from.
        let is_address = |&column: &usize| ["url", "uri"].contains(&&*plain(&header[column]));
        let others = ["videos", "image", "images"].map(|name| position(header, name));
        let media = [usual.filter(|it| !is_address(it))].into_iter().chain(others).chain([usual.filter(is_address)]);
        Ok(Some(Self { turns, media: media.flatten().collect() }))
    }

    /// Only JSON tells an array of turns from text.
    pub fn has(&self, record: &Record) -> bool {
        record.json_cell(Some(self.turns)).starts_with('[')
    }

    /// The paths that a conversation lists, as they are written.
    pub fn paths<'r>(&self, record: &'r Record) -> Result<Vec<Cow<'r, str>>, String> {
        for &column in &self.media {
            let name = &record.header[column];
            let cell = record.cell(Some(column));
            let paths: Vec<Cow<str>> = match json::items(record.json_cell(Some(column))) {
                Some(items) => (items.into_iter().map(json::string).collect::<Option<_>>())
                    .ok_or_else(|| format!("{} is neither a path nor a list of paths", quoted(name)))?,
                None if cell.is_empty() => Vec::new(),
                None => vec![cell.into()],
            };
            if paths.len() > 1 && plain(name) == "video" && paths.iter().all(|path| is_image(path.as_bytes())) {
                return Err(format!(
                    "{} lists images, which may be the frames of one video or pictures of their own: give their \
                     folder, or list them under `image`",
                    quoted(name)
                ));
            }
            if !paths.is_empty() {
                return Ok(paths);
            }
        }
        match self.placeholder(record) {
            Some(mark) => Err(format!("the conversation shows {mark}, but the row names no `video` or `image`")),
            None => Ok(Vec::new()),
        }
    }

    /// Where a turn starts or ends with one, it is no mere mention, as of a tag in HTML.
    fn placeholder(&self, record: &Record) -> Option<&'static str> {
        let turns = record.json_cell(Some(self.turns));
        let is_shown = |mark: &&str| turns.contains(&format!("\"{mark}\\n")) || turns.contains(&format!("\\n{mark}\""));
        ["<video>", "<image>"].into_iter().find(is_shown)
    }
}
