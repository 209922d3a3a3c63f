//! Where each row's video is, stored as a shared folder and a name.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use super::strings::Strings;
use crate::base::source::{ImageSeries, Source, Stamp};
use crate::catalog::paths::{self, Location, split_extension, split_folder};

/// The folder of a source that is neither a file nor a URL.
const NO_FOLDER: u32 = u32::MAX;
const NO_MIXING: &str = "a dataset cannot have both shards and single files";

/// A tar file, in the state in which its members were listed.
pub(crate) struct Shard<'a> {
    pub location: &'a Location,
    pub stamp: Stamp,
}

#[derive(Default)]
pub(crate) struct Locations {
    folder_of: Vec<u32>,
    names: Strings,
    /// Paths or URLs: of folders, or of tar files if there are `members`.
    folders: Strings,
    relative_folders: Strings,
    /// Empty, or the bytes of every row in its tar file.
    members: Vec<Range<u64>>,
    /// Empty, or the state of each tar file in `folders`.
    shard_stamps: Vec<Stamp>,
    /// The sources that their names cannot bring back, in the order of their rows.
    given: Vec<(usize, Source)>,
    /// What is stated about images. Each holds from its row up to that of the next.
    series: Vec<(usize, ImageSeries)>,
}

impl Locations {
    pub fn len(&self) -> usize {
        self.folder_of.len()
    }

    pub fn source(&self, row: usize) -> Source {
        if let Some(source) = self.given(row) {
            return source.clone();
        }
        let folder_id = self.folder_of[row] as usize;
        let folder = self.folders.get(folder_id);
        let name = self.names.get(row);
        match self.members.get(row) {
            Some(bytes) => {
                let name = String::from_utf8_lossy(name).into();
                Source::member(paths::as_path(folder).into(), self.shard_stamps[folder_id], name, bytes.clone())
            }
            None => {
                let source = Source::from(paths::as_path(&[folder, name].concat()));
                match self.series(row) {
                    Some(series) => Source::from_images(&source, series.clone()),
                    None => source,
                }
            }
        }
    }

    /// `None` where nothing is stated.
    pub fn series(&self, row: usize) -> Option<&ImageSeries> {
        let (_, series) = self.series[..self.series.partition_point(|&(first_row, _)| first_row <= row)].last()?;
        (*series != ImageSeries::default()).then_some(series)
    }

    pub fn relative_path(&self, row: usize) -> PathBuf {
        let folder = self.folder_of[row];
        let name = self.names.get(row);
        if folder == NO_FOLDER {
            return paths::confined(name);
        }
        let relative_folder = self.relative_folders.get(folder as usize);
        if self.members.is_empty() && paths::is_http(self.folders.get(folder as usize)) {
            return paths::confined(&[relative_folder, &paths::percent_decode(name)].concat());
        }
        paths::confined(&[relative_folder, name].concat())
    }

    /// A number that the members of one tar file share.
    pub fn shard(&self, row: usize) -> Option<u32> {
        self.members.get(row).map(|_| self.folder_of[row])
    }

    /// How many different videos these rows name.
    pub fn count_videos(&self, rows: impl Iterator<Item = usize>) -> usize {
        let folder =
            |row: usize| (self.folder_of[row] != NO_FOLDER).then(|| self.folders.get(self.folder_of[row] as usize));
        rows.map(|row| (folder(row), self.names.get(row), self.series(row))).collect::<HashSet<_>>().len()
    }

    pub fn any_remote(&self, mut rows: impl Iterator<Item = usize>) -> bool {
        let is_remote: Vec<bool> = self.folders.iter().map(paths::is_url).collect();
        rows.any(|row| self.given(row).map_or_else(|| is_remote[self.folder_of[row] as usize], Source::is_remote))
    }

    fn given(&self, row: usize) -> Option<&Source> {
        self.given.binary_search_by_key(&row, |&(row, _)| row).ok().map(|found| &self.given[found].1)
    }
}

#[derive(Default)]
pub(crate) struct LocationsBuilder {
    locations: Locations,
    known_folders: HashMap<Vec<u8>, u32>,
    /// Folders that relative paths must start at or above.
    roots: Vec<Location>,
    /// Until a path is relative to one of the roots, they do not count.
    uses_roots: bool,
}

impl LocationsBuilder {
    pub fn len(&self) -> usize {
        self.locations.len()
    }

    /// The path or URL of a row that [`push_file`](Self::push_file) added. Empty for a source that has neither.
    pub fn path(&self, row: usize) -> Vec<u8> {
        let Locations { folders, folder_of, names, .. } = &self.locations;
        match folder_of[row] {
            NO_FOLDER => Vec::new(),
            folder => [folders.get(folder as usize), names.get(row)].concat(),
        }
    }

    pub fn source(&self, row: usize) -> Source {
        self.locations.source(row)
    }

    pub fn add_root(&mut self, root: &Location) {
        if !self.roots.contains(root) {
            self.roots.push(root.clone());
        }
    }

    /// For the files that are pushed from now on.
    pub fn use_images(&mut self, series: &ImageSeries) {
        let current = self.locations.series.last().map(|(_, current)| current);
        if series != current.unwrap_or(&ImageSeries::default()) {
            self.locations.series.push((self.len(), series.clone()));
        }
    }

    pub fn push_file(&mut self, root: &Location, path: &[u8]) -> Result<(), String> {
        if !self.locations.members.is_empty() {
            return Err(NO_MIXING.into());
        }
        if !paths::is_absolute(path) {
            self.add_root(root);
            self.uses_roots = true;
        }
        let location = root.join(path);
        let folder = split_folder(paths::without_query(location.bytes())).0;
        self.push(folder, &location.bytes()[folder.len()..])
    }

    pub fn push_member(&mut self, shard: &Shard, name: &[u8], bytes: Range<u64>) -> Result<(), String> {
        if self.locations.members.len() != self.len() {
            return Err(NO_MIXING.into());
        }
        self.uses_roots = true;
        self.locations.members.push(bytes);
        self.push(shard.location.bytes(), name)?;
        let shard_id = self.locations.folder_of[self.len() - 1] as usize;
        match self.locations.shard_stamps.get(shard_id) {
            None => self.locations.shard_stamps.push(shard.stamp),
            Some(&earlier) if earlier != shard.stamp => return Err("the shard changed while it was listed".into()),
            Some(_) => {}
        }
        Ok(())
    }

    pub fn replace_last_source(&mut self, source: Source) {
        self.locations.given.push((self.len() - 1, source));
    }

    pub fn push_source(&mut self, source: &Source, relative_path: &[u8]) -> Result<(), String> {
        self.use_images(source.image_series().unwrap_or(&ImageSeries::default()));
        if let Some(path) = source.path() {
            return self.push_file(&Location::default(), path.as_os_str().as_encoded_bytes());
        }
        self.locations.given.push((self.len(), source.clone()));
        let name = source.name();
        if paths::is_url(name.as_bytes()) {
            return self.push_file(&Location::default(), name.as_bytes());
        }
        self.locations.folder_of.push(NO_FOLDER);
        self.locations.names.push(relative_path)
    }

    fn push(&mut self, folder: &[u8], name: &[u8]) -> Result<(), String> {
        // With a folder for each video, remembering them all would cost more than it saves.
        const REMEMBERED: usize = 1 << 16;
        let id = match self.known_folders.get(folder) {
            Some(&id) => id,
            None => {
                if self.known_folders.len() == REMEMBERED {
                    self.known_folders.clear();
                }
                let id = self.locations.folders.len() as u32;
                self.locations.folders.push(folder)?;
                self.known_folders.insert(folder.to_vec(), id);
                id
            }
        };
        self.locations.folder_of.push(id);
        self.locations.names.push(name)
    }

    /// Works out the relative paths, which start at the common ancestor of the roots and the folders.
    pub fn finish(self) -> Result<Locations, String> {
        let Self { mut locations, roots, uses_roots, .. } = self;
        let working_directory = Location::new(std::env::current_dir().unwrap_or_default());
        let hierarchy = |location: &[u8]| paths::hierarchy(location, working_directory.bytes());
        let in_shards = !locations.members.is_empty();

        let folders = locations.folders.iter();
        let folders =
            folders.map(|folder| if in_shards { split_folder(paths::without_query(folder)).0 } else { folder });
        let roots = roots.iter().map(Location::bytes).filter(|_| uses_roots);
        let ancestor = folders.chain(roots).map(hierarchy).reduce(common_ancestor).unwrap_or_default();

        for folder in locations.folders.iter() {
            let names = hierarchy(folder);
            let below = names.get(ancestor.len()..).unwrap_or_default();
            match below.strip_suffix(b"/").filter(|_| in_shards) {
                Some(shard) => locations.relative_folders.push(&[split_extension(shard).0, b"/"].concat())?,
                None => locations.relative_folders.push(below)?,
            }
        }
        locations.folder_of.shrink_to_fit();
        locations.names.shrink_to_fit();
        locations.members.shrink_to_fit();
        Ok(locations)
    }
}

fn common_ancestor(mut first: Vec<u8>, second: Vec<u8>) -> Vec<u8> {
    let shared = first.iter().zip(&second).take_while(|(a, b)| a == b).count();
    first.truncate(split_folder(&first[..shared]).0.len());
    first
}
