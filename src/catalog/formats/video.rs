//! A dataset of one video.

use super::input::FormatInput;
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::paths::Location;
use crate::catalog::store::Place;

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let video = input.location();
    let folder = if video.local().is_some() { video.parent() } else { Location::default() };
    draft.push(Place::File(&folder, &video.bytes()[folder.bytes().len()..])).map_err(Error::data)
}
