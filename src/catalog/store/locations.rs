//! Where each row's video is, stored as a shared folder and a name.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use super::column::Strings;
use crate::base::source::{ImageSeries, Source, Stamp, refuse_tilde};
use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::{self, Location, folder_of, without_extension};

/// The folder of a source that is neither a file nor a URL, or is absent.
const NO_FOLDER: u32 = u32::MAX;
/// In bytes, for a path or a URL with its signature.
const LONGEST_PATH: usize = 64 << 10;

/// Where a video is, as its reader knows that.
#[derive(Clone)]
pub(crate) enum Place<'a> {
    /// A folder, and a path or a URL that may start there.
    File(&'a Location, &'a [u8]),
    /// In a tar file, which had this stamp when its members were listed.
    Member { shard: &'a Location, stamp: Stamp, name: &'a [u8], bytes: Range<u64> },
    /// With a relative path, which counts only for a source that is neither a file nor a URL.
    Source(&'a Source, &'a [u8]),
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
    known_folders: HashMap<Vec<u8>, u32>,
    /// Folders that relative paths must start at or above.
    roots: Vec<Location>,
    /// Until a path is relative to one of the roots, they do not count.
    uses_roots: bool,
}

impl Locations {
    pub fn len(&self) -> usize {
        self.folder_of.len()
    }

    pub fn source(&self, row: usize) -> Source {
        if let Some(source) = self.given(row) {
            return source.clone();
        }
        if self.is_absent(row) {
            return Source::absent();
        }
        let (folder, name) = self.path_parts(row);
        match self.members.get(row) {
            Some(bytes) => {
                let stamp = self.shard_stamps[self.folder_of[row] as usize];
                Source::member(
                    paths::as_path(folder).into(),
                    stamp,
                    String::from_utf8_lossy(name).into(),
                    bytes.clone(),
                )
            }
            None => {
                let source = Source::from(paths::as_path(&self.path(row)));
                match self.series(row) {
                    Some(series) => Source::from_images(&source, series.clone()),
                    None => source,
                }
            }
        }
    }

    pub fn is_absent(&self, row: usize) -> bool {
        self.folder_of[row] == NO_FOLDER && self.given(row).is_none()
    }

    /// The path or URL of a row that is a file.
    pub fn path(&self, row: usize) -> Vec<u8> {
        let (folder, name) = self.path_parts(row);
        [folder, name].concat()
    }

    /// Whether a text is the row's file name, with any of the folders before it.
    pub fn ends_with(&self, row: usize, text: &str) -> bool {
        let (folder, name) = self.path_parts(row);
        text.as_bytes().strip_suffix(name).is_some_and(|rest| folder.ends_with(rest))
    }

    fn path_parts(&self, row: usize) -> (&[u8], &[u8]) {
        let folder = self.folder_of[row];
        (if folder == NO_FOLDER { &[] } else { self.folders.get(folder as usize) }, self.names.get(row))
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
            return if self.is_absent(row) { PathBuf::new() } else { paths::confined(name) };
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
        rows.filter(|&row| !self.is_absent(row))
            .map(|row| (self.path_parts(row), self.series(row)))
            .collect::<HashSet<_>>()
            .len()
    }

    pub fn is_remote(&self, row: usize) -> bool {
        let (folder, _) = self.path_parts(row);
        self.given(row).map_or_else(|| paths::is_url(folder), Source::is_remote)
    }

    fn given(&self, row: usize) -> Option<&Source> {
        self.given.binary_search_by_key(&row, |&(row, _)| row).ok().map(|found| &self.given[found].1)
    }

    /// Makes relative paths start at or above this folder.
    pub fn add_root(&mut self, root: &Location) {
        if !self.roots.contains(root) {
            self.roots.push(root.clone());
        }
    }

    /// For the files that are pushed from now on.
    pub fn use_images(&mut self, series: &ImageSeries) {
        let current = self.series.last().map(|(_, current)| current);
        if series != current.unwrap_or(&ImageSeries::default()) {
            self.series.push((self.len(), series.clone()));
        }
    }

    pub fn push(&mut self, video: Place) -> Result<(), String> {
        if self.members.len() != if matches!(video, Place::Member { .. }) { self.len() } else { 0 } {
            return Err("a dataset cannot have both shards and single files".into());
        }
        match video {
            Place::File(_, path) | Place::Member { name: path, .. } if path.len() > LONGEST_PATH => {
                Err(format!("{} is over {} KiB, the limit for a path", quoted_bytes(path), LONGEST_PATH >> 10))
            }
            Place::File(root, path) => {
                if path.starts_with(b"~/") && !root.join("~").is_folder() {
                    refuse_tilde(paths::as_path(path)).map_err(|error| error.message().to_owned())?;
                }
                if !paths::is_absolute(path) {
                    self.add_root(root);
                    self.uses_roots = true;
                }
                let location = root.join(path);
                let folder = folder_of(paths::without_query(location.bytes()));
                self.push_name(folder, &location.bytes()[folder.len()..])
            }
            Place::Member { shard, stamp, name, bytes } => {
                self.uses_roots = true;
                self.members.push(bytes);
                self.push_name(shard.bytes(), name)?;
                self.shard_stamps.resize(self.folders.len(), stamp);
                let is_unchanged = self.shard_stamps[self.folder_of[self.len() - 1] as usize] == stamp;
                if is_unchanged { Ok(()) } else { Err("the shard changed while it was listed".into()) }
            }
            Place::Source(source, relative_path) => self.push_source(source, relative_path),
        }
    }

    /// Has the last row read from another file. Its relative path, and so the fingerprint, stay.
    pub fn replace_last_source(&mut self, source: Source) {
        self.given.push((self.len() - 1, source));
    }

    fn push_source(&mut self, source: &Source, relative_path: &[u8]) -> Result<(), String> {
        if source.is_absent() {
            self.folder_of.push(NO_FOLDER);
            return self.names.push(b"");
        }
        self.use_images(source.image_series().unwrap_or(&ImageSeries::default()));
        if let Some(path) = source.path() {
            return self.push(Place::File(&Location::default(), path.as_os_str().as_encoded_bytes()));
        }
        self.given.push((self.len(), source.clone()));
        let name = source.name();
        if paths::is_url(name.as_bytes()) {
            return self.push(Place::File(&Location::default(), name.as_bytes()));
        }
        self.folder_of.push(NO_FOLDER);
        self.names.push(relative_path)
    }

    fn push_name(&mut self, folder: &[u8], name: &[u8]) -> Result<(), String> {
        // With a folder for each video, remembering them all would cost more than it saves.
        const REMEMBERED: usize = 1 << 16;
        let id = match self.known_folders.get(folder) {
            Some(&id) => id,
            None => {
                if self.known_folders.len() == REMEMBERED {
                    self.known_folders.clear();
                }
                let id = self.folders.len() as u32;
                self.folders.push(folder)?;
                self.known_folders.insert(folder.to_vec(), id);
                id
            }
        };
        self.folder_of.push(id);
        self.names.push(name)
    }

    /// Works out the relative paths, which start at the common ancestor of the roots and the folders.
    pub fn finish(&mut self) -> Result<(), String> {
        self.known_folders = HashMap::new();
        let working_directory = Location::new(std::env::current_dir().unwrap_or_default());
        let hierarchy = |location: &[u8]| paths::hierarchy(location, working_directory.bytes());
        let in_shards = !self.members.is_empty();

        let folders = self.folders.iter();
        let folders = folders.map(|folder| if in_shards { folder_of(paths::without_query(folder)) } else { folder });
        let roots = self.roots.iter().map(Location::bytes).filter(|_| self.uses_roots);
        let ancestor = folders.chain(roots).map(hierarchy).reduce(common_ancestor).unwrap_or_default();

        for folder in self.folders.iter() {
            let names = hierarchy(folder);
            let below = names.get(ancestor.len()..).unwrap_or_default();
            match below.strip_suffix(b"/").filter(|_| in_shards) {
                Some(shard) => self.relative_folders.push(&[without_extension(shard), b"/"].concat())?,
                None => self.relative_folders.push(below)?,
            }
        }
        Ok(())
    }
}

fn common_ancestor(mut first: Vec<u8>, second: Vec<u8>) -> Vec<u8> {
    let shared = first.iter().zip(&second).take_while(|(a, b)| a == b).count();
    first.truncate(folder_of(&first[..shared]).len());
    first
}
