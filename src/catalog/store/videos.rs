//! The named videos of each row.

use std::path::PathBuf;

use super::lists::Lists;
use super::locations::{Locations, LocationsBuilder};
use crate::base::source::ImageSeries;
use crate::catalog::entry::NamedVideo;
use crate::catalog::message::quoted;

/// The videos of a row. Many rows may share one set, as the moments of an episode do.
#[derive(Clone, Copy)]
pub(crate) struct VideoSet(u32);

struct StoredVideo {
    name: u32,
    location: u32,
    offset_sec: f64,
}

/// `L` is a [`LocationsBuilder`] while the rows are read.
#[derive(Default)]
pub(crate) struct NamedVideos<L = Locations> {
    /// Ends at the last row that has a set. The set 0 is empty.
    set_of_row: Vec<u32>,
    sets: Lists<StoredVideo>,
    names: Vec<String>,
    locations: L,
}

impl NamedVideos<LocationsBuilder> {
    /// A set that is empty until [`add`](Self::add) fills it, which must come before the next set.
    pub fn new_set(&self) -> VideoSet {
        VideoSet(self.sets.len().max(1) as u32)
    }

    /// `push_location` adds the one place of the video.
    pub fn add(
        &mut self,
        set: VideoSet,
        name: &str,
        offset_sec: f64,
        push_location: impl FnOnce(&mut LocationsBuilder) -> Result<(), String>,
    ) -> Result<(), String> {
        const MOST_NAMES: usize = 1024;
        if name.is_empty() {
            return Err("the name of a further video is empty".into());
        }
        if !offset_sec.is_finite() {
            return Err(format!("the offset of the video {} is {offset_sec}, and not a time", quoted(name)));
        }
        let number = self.names.iter().position(|known| known == name).unwrap_or(self.names.len());
        if number == MOST_NAMES {
            return Err(format!("the further videos have over {MOST_NAMES} names"));
        }
        if number == self.names.len() {
            self.names.push(name.to_owned());
        }
        if self.sets.get(set.0 as usize).iter().any(|video| video.name as usize == number) {
            return Err(format!("two videos are named {}", quoted(name)));
        }
        let location = self.locations.len() as u32;
        push_location(&mut self.locations)?;
        self.sets.push(set.0 as usize, StoredVideo { name: number as u32, location, offset_sec })
    }

    pub fn use_images(&mut self, series: &ImageSeries) {
        self.locations.use_images(series);
    }

    pub fn assign(&mut self, row: usize, set: VideoSet) {
        if !self.sets.get(set.0 as usize).is_empty() {
            self.set_of_row.resize(row + 1, 0);
            self.set_of_row[row] = set.0;
        }
    }

    pub fn finish(self) -> Result<NamedVideos, String> {
        let Self { set_of_row, sets, names, locations } = self;
        Ok(NamedVideos { set_of_row, sets, names, locations: locations.finish()? })
    }
}

impl NamedVideos {
    pub fn of_row(&self, row: usize) -> Vec<NamedVideo> {
        let named = |video: &StoredVideo| NamedVideo {
            name: self.names[video.name as usize].clone(),
            source: self.locations.source(video.location as usize),
            offset_sec: video.offset_sec,
        };
        self.stored(row).iter().map(named).collect()
    }

    /// The name, the path below the common ancestor of all the named videos, and the offset of each.
    pub fn described(&self, row: usize) -> impl Iterator<Item = (&str, PathBuf, f64)> {
        self.stored(row).iter().map(|video| {
            (&*self.names[video.name as usize], self.locations.relative_path(video.location as usize), video.offset_sec)
        })
    }

    /// The names that any of these rows has.
    pub fn names(&self, rows: impl Iterator<Item = usize>) -> Vec<&str> {
        let mut is_used = vec![false; self.names.len()];
        for video in self.of_rows(rows) {
            is_used[video.name as usize] = true;
        }
        self.names.iter().zip(is_used).filter(|&(_, is_used)| is_used).map(|(name, _)| name.as_str()).collect()
    }

    pub fn any_remote(&self, rows: impl Iterator<Item = usize>) -> bool {
        self.locations.any_remote(self.of_rows(rows).map(|video| video.location as usize))
    }

    fn of_rows(&self, rows: impl Iterator<Item = usize>) -> impl Iterator<Item = &StoredVideo> {
        rows.take_while(|_| !self.names.is_empty()).flat_map(|row| self.stored(row))
    }

    fn stored(&self, row: usize) -> &[StoredVideo] {
        self.sets.get(self.set_of_row.get(row).map_or(0, |&set| set as usize))
    }
}
