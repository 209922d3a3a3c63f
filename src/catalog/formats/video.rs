//! A dataset of one video.

use super::input::FormatInput;
use crate::base::error::{Error, Result};
use crate::catalog::draft::{Draft, Row};
use crate::catalog::paths::Location;

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let video = input.location();
    let pushed = match video.local() {
        Some(_) => draft.push_file(&video.parent(), video.file_name(), Row::default()),
        None => draft.push_file(&Location::default(), video.bytes(), Row::default()),
    };
    pushed.map_err(Error::data)
}
