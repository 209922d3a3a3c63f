//! The shards or tables that make up a dataset, and the splits that they are in.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::contents::slices;
use super::input::FormatInput;
use super::roles::Declared;
use super::table_rows::Table;
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::draft::Draft;
use crate::catalog::message::{Remarks, listed};
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{
    Location, braces, folder_of, folders_of, is_parquet, numbered_shard_name, partition, wildcards, without_query,
};
use crate::catalog::tree::{Card, SplitLayout, VideoFinder};

pub(super) struct DataFiles<'a> {
    /// At least one.
    pub locations: Vec<Location>,
    pub options: &'a TableOptions,
    /// Each file's path from the folder that holds them all.
    paths: Vec<Vec<u8>>,
    splits: SplitLayout,
    /// Where the paths in a table start.
    videos: Location,
    declared: Declared,
    by_id: Rc<OnceCell<VideoFinder>>,
}

impl<'a> DataFiles<'a> {
    pub fn of_pattern(draft: &Draft, input: &'a FormatInput) -> Result<Self> {
        let locations = expand(input).map_err(|error| error.in_file(input.location().source()))?;
        let whole: Vec<&[u8]> = locations.iter().map(|file| without_query(file.bytes())).collect();
        let shared = whole.iter().map(|path| path.iter().zip(whole[0]).take_while(|(a, b)| a == b).count()).min();
        let folder = folder_of(&whole[0][..shared.unwrap_or(0)]);
        let paths: Vec<&[u8]> = whole.iter().map(|path| &path[folder.len()..]).collect();
        // The name of one file, such as `test.tar`, tells nothing apart.
        let splits = SplitLayout::of_numbered_shards(&paths).or_else(|| {
            Some(SplitLayout::find(&paths, &mut Remarks::default()))
                .filter(|it| it.count() > 1 && !draft.has_imposed_split())
        });
        let videos = videos_root(input, &Location::default().join(folder));
        let paths = paths.into_iter().map(<[u8]>::to_vec).collect();
        Ok(Self {
            locations,
            options: &input.options,
            paths,
            splits: splits.unwrap_or_default(),
            videos,
            declared: Declared::default(),
            by_id: Rc::default(),
        })
    }

    pub fn below(
        draft: &mut Draft,
        root: &Location,
        paths: &[Vec<u8>],
        card: Option<&Card>,
        input: &'a FormatInput,
    ) -> Result<Self> {
        if paths.is_empty() {
            return Err(Error::data("this folder has no files of that format"));
        }
        let (paths, splits) = arrange(draft, &[], slices(paths), card);
        if card.is_none() {
            check_one_subset(&paths, &splits)?;
            if !draft.has_imposed_split() {
                splits.check(&paths, |_| true, |_| false, false)?;
            }
        }
        let classes = card.map(|it| it.classes.clone()).unwrap_or_default();
        Ok(Self {
            locations: paths.iter().map(|path| root.join(path)).collect(),
            options: &input.options,
            paths: paths.into_iter().map(<[u8]>::to_vec).collect(),
            splits,
            videos: videos_root(input, root),
            declared: Declared { classes, may_omit_folders: true, ..Declared::default() },
            by_id: Rc::default(),
        })
    }

    pub fn table(&self, index: usize) -> Result<Table<'_>> {
        Ok(Table {
            declared: self.declared.clone(),
            by_id: self.by_id.clone(),
            ..Table::new(self.locations[index].clone(), &self.videos, self.options)?
        })
    }

    /// Has `read` add the rows of each file, which comes with its path, and then puts them in their splits.
    pub fn read_each(
        &self,
        draft: &mut Draft,
        mut read: impl FnMut(&mut Draft, Table, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut splits = Vec::new();
        for (index, path) in self.paths.iter().enumerate() {
            let first_row = draft.len();
            read(draft, self.table(index)?, path).map_err(|error| error.in_file(self.locations[index].source()))?;
            splits.push((first_row..draft.len(), self.splits.name(index)));
        }
        let splits = splits.iter().flat_map(|(rows, name)| rows.clone().map(|row| (row, *name)));
        draft.declare_splits(splits, self.options.columns.split.is_some())
    }
}

/// The paths, with their splits by the README or else by their names. `files` come after `rows`, and one that the
/// README has in several splits comes once for each.
pub(super) fn arrange<'p>(
    draft: &mut Draft,
    rows: &[&'p [u8]],
    files: Vec<&'p [u8]>,
    card: Option<&Card>,
) -> (Vec<&'p [u8]>, SplitLayout) {
    let mut paths = [rows, &files].concat();
    let mut splits = match draft.has_imposed_split() {
        true => SplitLayout::of_numbered_shards(&paths).unwrap_or_else(|| SplitLayout::of_top_folders(&paths)),
        false => SplitLayout::find(&paths, &mut draft.rows.remarks),
    };
    if let Some(card) = card.filter(|card| card.names_splits()) {
        draft.note("splits from README.md");
        let splits_of = |path: &[u8]| {
            // A folder of frames stands for the images in it.
            let mut paths = ["", "/0.jpg", "/0.png"].into_iter().map(|ending| [path, ending.as_bytes()].concat());
            paths.find(|it| card.has(it)).map_or(Vec::new(), |path| card.splits_of(&path).collect())
        };
        let of_rows = rows.iter().map(|&path| (path, splits_of(path).first().copied()));
        let of_files = files.iter().flat_map(|&path| splits_of(path).into_iter().map(move |split| (path, Some(split))));
        let (declared_paths, declared): (Vec<_>, Vec<_>) = of_rows.chain(of_files).unzip();
        let declared =
            SplitLayout::collect(declared.into_iter().map(|it| it.map(|split| (split.name.clone(), split.depth))));
        let is_as_named =
            declared_paths == paths && (0..paths.len()).all(|index| declared.name(index) == splits.name(index));
        if !is_as_named {
            draft.rows.corrections.has_other_rows = true;
            (paths, splits) = (declared_paths, declared);
        }
    }
    draft.rows.corrections.has_other_rows |= splits.has_own_names();
    (paths, splits)
}

/// Tables that lie in several folders may be subsets that hold the same videos, such as `360p` and `720p`.
fn check_one_subset(paths: &[&[u8]], splits: &SplitLayout) -> Result<()> {
    let mut folders_of_split: HashMap<&str, BTreeSet<String>> = HashMap::new();
    for (index, path) in paths.iter().enumerate().filter(|(_, it)| is_parquet(it) || numbered_shard_name(it).is_some())
    {
        let above_split = folders_of(path).take(splits.depth(index).unwrap_or(usize::MAX));
        let names: Vec<_> = above_split.filter(|name| partition(name).is_none()).map(String::from_utf8_lossy).collect();
        let folders = folders_of_split.entry(splits.name(index)).or_default();
        if folders.insert(names.join("/") + "/") && folders.len() > 1 {
            return Err(Error::data(format!(
                "the files in {} may be subsets with the same videos: open one folder, or name all with a pattern \
                 such as `*/*.parquet`",
                listed(&Vec::from_iter(folders.iter()))
            )));
        }
    }
    Ok(())
}

/// The user's folder for the videos, or else the one that holds the files.
fn videos_root(input: &FormatInput, folder: &Location) -> Location {
    if input.videos == input.location().parent() { folder.clone() } else { input.videos.clone() }
}

/// Braces are expanded, and then `*` in a local path. A file that has those in its name stands for itself.
fn expand(input: &FormatInput) -> Result<Vec<Location>> {
    let literal = input.location();
    let Some(pattern) = input.path.to_str().filter(|_| !literal.is_file()) else { return Ok(vec![literal]) };
    let mut files = Vec::new();
    for name in braces::expand(pattern).map_err(Error::argument)? {
        let file = input.root.join(name);
        match file.local().filter(|_| file.bytes().contains(&b'*')) {
            Some(path) => files.extend(wildcards::expand(path)?.into_iter().map(Location::new)),
            None => files.push(file),
        }
    }
    if files.is_empty() { Err(Error::new(ErrorKind::NotFound, "no file fits this pattern")) } else { Ok(files) }
}
