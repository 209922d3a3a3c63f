//! Videos whose folders give their classes and splits, or whose metadata files do, as in Hugging Face's videofolder.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::contents::{Contents, METADATA_FILES, slices};
use super::data_files::arrange;
use super::parquet;
use super::table::read_table;
use super::table_rows::Table;
use crate::base::error::{Error, Result};
use crate::base::parallel;
use crate::catalog::draft::Draft;
use crate::catalog::message::quoted_bytes;
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{
    Location, enclosing_folders, file_name, folder_of, is_absolute, is_parquet, without_extension, without_query,
};
use crate::catalog::store::{FieldValue, Place};
use crate::catalog::text::{WrittenLabel, class_file, with_small_text};
use crate::catalog::tree::{Card, ClassFolders, PreparedVersion, SplitLayout};

const CLASS_FILE: &str = "classes.json";
const CAPTION: &str = "caption";

pub(super) struct VideoFolder<'a> {
    pub root: &'a Location,
    pub options: &'a TableOptions,
    pub card: Option<&'a Card>,
    pub contents: &'a Contents,
}

impl VideoFolder<'_> {
    /// `videos` are files, or folders of frames.
    pub fn read(&self, draft: &mut Draft, videos: Vec<&[u8]>, ignores_metadata: bool) -> Result<()> {
        let described = if ignores_metadata { BTreeSet::new() } else { self.described_folders(&videos) };
        match videos[..] {
            [] if described.is_empty() => return Err(Error::data("there are no videos in this folder")),
            [b""] if described.is_empty() => {
                let name = self.root.bytes().strip_suffix(b"/").map_or(&b"."[..], |folder| file_name(folder));
                return draft.push(Place::File(&self.root.enclosing_folder(), name)).map_err(Error::data);
            }
            _ => {}
        }
        let first_row = draft.len();
        let listed = self.read_described(draft, &described)?;
        let is_unlisted =
            |video: &&[u8]| !described.contains(&b""[..]) && !enclosing_folders(video).any(|it| described.contains(it));
        let unlisted: Vec<&[u8]> = videos.into_iter().filter(is_unlisted).collect();
        let (paths, splits) = arrange(draft, &slices(&listed), unlisted, self.card);
        let unlisted = listed.len()..paths.len();

        if self.card.is_none_or(|card| !card.names_splits()) && !draft.has_imposed_split() {
            let lacks_split = |index: usize| unlisted.contains(&index) || draft.rows.split(first_row + index).is_none();
            let may_be_class = |index: usize| unlisted.contains(&index);
            splits.check(&paths, lacks_split, may_be_class, draft.classes.is_some())?;
        }
        // A prepared folder, which is listed as a whole, keeps the splits that it was given.
        let is_open = |&index: &usize| !paths[index].ends_with(b"/") || draft.rows.split(first_row + index).is_none();
        let open: Vec<usize> = (0..listed.len()).filter(is_open).collect();
        let declared = open.iter().map(|&index| (first_row + index, splits.name(index)));
        draft.declare_splits(declared, self.options.columns.split.is_some())?;
        draft.begin_file(self.root);
        self.push_videos(draft, &paths, &splits, unlisted)
    }

    /// The folders whose metadata files are about videos of the dataset, outermost first.
    fn described_folders(&self, videos: &[&[u8]]) -> BTreeSet<&[u8]> {
        let mut folders: BTreeSet<&[u8]> = self.contents.metadata.iter().map(|file| folder_of(file)).collect();
        let enclosing = videos.iter().flat_map(|video| enclosing_folders(video));
        let with_videos: HashSet<&[u8]> = enclosing.filter(|folder| folders.contains(folder)).collect();
        folders.retain(|folder| folder.is_empty() || videos.is_empty() || with_videos.contains(folder));
        folders
    }

    /// Adds the rows of each metadata file, and gives their paths. Of two rows for one video, the outer file's counts.
    fn read_described(&self, draft: &mut Draft, described: &BTreeSet<&[u8]>) -> Result<Vec<Vec<u8>>> {
        let class_file = self.root.join(CLASS_FILE);
        if described.contains(&b""[..]) && draft.classes.is_none() && class_file.is_file() {
            draft.classes = Some(class_file::read(&class_file, 0)?);
        }
        let mut paths: Vec<Vec<u8>> = Vec::new();
        let mut outer: HashSet<Vec<u8>> = HashSet::new();
        let mut rest = described.iter().peekable();
        while let Some(&folder) = rest.next() {
            let location = self.root.join(folder);
            let Some(file) = METADATA_FILES.iter().map(|name| location.join(name)).find(Location::is_file) else {
                continue;
            };
            let path_of = |video: &[u8]| [folder, path_below(&location, video)].concat();
            let has_all_rows = self.card.is_none_or(|card| card.has(&path_of(file.bytes())));
            let wants = |video: &Location| {
                let path = path_of(video.bytes());
                !outer.contains(&path) && self.card.is_none_or(|card| has_all_rows || card.has(&path))
            };
            let wants_all = has_all_rows && outer.is_empty();
            let rows = read_metadata(draft, &location, file.clone(), self.options, (!wants_all).then_some(&wants))?;
            let is_nested = [&b""[..]]
                .into_iter()
                .chain(enclosing_folders(folder))
                .any(|it| it != folder && described.contains(it));
            draft.rows.corrections.has_other_rows |= is_nested && !rows.is_empty();
            // The names inside a prepared folder are those of the originals, and say nothing about splits.
            let is_prepared = PreparedVersion::of(&location)?.is_some();
            let first = paths.len();
            for row in rows {
                let path = if is_prepared { folder.to_vec() } else { path_of(&draft.rows.locations.path(row)) };
                let is_in_card = self.card.is_none_or(|card| card.has(&path));
                paths.push(if is_in_card { path } else { path_of(file.bytes()) });
            }
            if rest.peek().is_some_and(|next| next.starts_with(folder)) {
                outer.extend(paths[first..].iter().cloned());
            }
        }
        Ok(paths)
    }

    fn push_videos(
        &self,
        draft: &mut Draft,
        paths: &[&[u8]],
        splits: &SplitLayout,
        videos: Range<usize>,
    ) -> Result<()> {
        const AT_ONCE: usize = 4096;
        // One split alone cannot tell a class from a folder that wraps the classes.
        let classes = if draft.has_imposed_split() {
            ClassFolders::outermost(paths, splits, videos.clone())
        } else {
            ClassFolders::find(paths, splits, videos.clone())
        };
        classes.describe(&mut draft.rows.remarks);
        for start in videos.clone().step_by(AT_ONCE) {
            let chunk = &paths[start..videos.end.min(start + AT_ONCE)];
            for (index, caption) in (start..).zip(self.captions(chunk)) {
                let class = classes.class(index).map(class_name).unwrap_or_default();
                draft.has_class_folders |= !class.is_empty();
                draft.push(Place::File(self.root, paths[index])).map_err(Error::data)?;
                draft
                    .set_label(WrittenLabel::named(&class))
                    .and_then(|()| draft.set_split(splits.name(index)))
                    .map_err(Error::data)?;
                if let Some(caption) = caption? {
                    draft.add_field(CAPTION, &FieldValue::Text(caption.into()));
                }
            }
        }
        Ok(())
    }

    /// The text of `a.txt` for `a.mp4`, without the line break that ends a file.
    fn captions(&self, videos: &[&[u8]]) -> Vec<Result<Option<String>>> {
        let captions = &self.contents.captions;
        if captions.is_empty() || !self.options.columns.keeps(CAPTION) {
            return vec![Ok(None); videos.len()];
        }
        parallel::map(videos.len(), parallel::STORAGE_THREADS, |index| {
            let starts = [videos[index], without_extension(videos[index])];
            let names = starts.into_iter().flat_map(|start| [b".txt", b".TXT"].map(|ending| [start, ending].concat()));
            let read = |name: Vec<u8>| {
                with_small_text(&self.root.join(name), |text| Ok(text.trim_end_matches('\n').to_owned()))
            };
            names.into_iter().find(|name| captions.contains(name)).map(read).transpose()
        })
    }
}

/// Adds the rows of a metadata file, with the classes that `prepare` wrote beside it.
pub(super) fn read_metadata(
    draft: &mut Draft,
    folder: &Location,
    metadata: Location,
    options: &TableOptions,
    wants: Option<&dyn Fn(&Location) -> bool>,
) -> Result<Range<usize>> {
    let first_row = draft.len();
    draft.note(format!("rows from {}", quoted_bytes(metadata.file_name())));
    let table = Table { wants, ..Table::new(metadata, folder, options)? };
    if is_parquet(table.file.file_name()) {
        parquet::read_table(draft, table)?;
    } else {
        read_table(draft, &table)?;
    }
    let rows = first_row..draft.len();
    if PreparedVersion::of(folder)?.is_some() && folder.join(CLASS_FILE).is_file() {
        draft.add_class_list(rows.clone(), class_file::read(&folder.join(CLASS_FILE), 0)?);
    }
    Ok(rows)
}

/// The path from a folder to a file in it, or else the file's name.
fn path_below<'a>(folder: &Location, file: &'a [u8]) -> &'a [u8] {
    file.strip_prefix(folder.bytes()).filter(|path| !is_absolute(path)).unwrap_or(file_name(without_query(file)))
}

/// Escapes what is not printable text, so that different folders stay different classes.
fn class_name(folder: &[u8]) -> String {
    match str::from_utf8(folder) {
        Ok(name) if !name.contains(char::is_control) => name.to_owned(),
        _ => folder.escape_ascii().to_string(),
    }
}
