//! Turns the records of a table into rows, whatever kind of file they come from.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::conversations::{Conversations, listed_name};
use super::roles::{Declared, Roles, no_such_column};
use super::table_videos::VideoColumns;
use super::{charades, prepared};
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::catalog::draft::Draft;
use crate::catalog::entry::Original;
use crate::catalog::message::quoted;
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{
    Location, has_any_extension, is_image, is_url, is_video, without_extension, without_query,
};
use crate::catalog::store::{FieldValue, Place};
use crate::catalog::text::columns::{ColumnNames, how_to_name, kind_named, position, video_named_by};
use crate::catalog::text::{CellReader, Record, annotations, cells};
use crate::catalog::tree::{PreparedVersion, VideoFinder};

/// A file with named columns.
#[derive(Clone)]
pub(super) struct Table<'a> {
    pub file: Location,
    /// Where its paths start.
    pub videos: &'a Location,
    pub options: &'a TableOptions,
    pub declared: Declared,
    /// Whether the row of this video belongs to the dataset, unless all do.
    pub wants: Option<&'a dyn Fn(&Location) -> bool>,
    /// `prepare` wrote it, so its paths are exactly the files' names.
    pub is_prepared: bool,
    pub is_plain_list: bool,
    /// Listed when a row needs it, once for all the tables of a dataset.
    pub by_id: Rc<OnceCell<VideoFinder>>,
}

impl<'a> Table<'a> {
    pub fn new(file: Location, videos: &'a Location, options: &'a TableOptions) -> Result<Self> {
        let is_prepared = file.file_name() == b"metadata.jsonl" && PreparedVersion::of(&file.parent())?.is_some();
        Ok(Self {
            file,
            videos,
            options,
            declared: Declared::default(),
            wants: None,
            is_prepared,
            is_plain_list: false,
            by_id: Rc::default(),
        })
    }

    /// Hugging Face's metadata files may have several `X_file_name`, and nothing that makes one the main video.
    pub fn equal_path_columns(&self, header: &[String]) -> Vec<usize> {
        if !self.file.file_name().starts_with(b"metadata.") || self.options.columns.find_path(header).is_ok() {
            return Vec::new();
        }
        (0..header.len()).filter(|&column| video_named_by(&header[column]).is_some()).collect()
    }

    fn find(&self, id: &[u8]) -> Result<Option<&[u8]>, String> {
        if let Some(videos) = self.by_id.get() {
            return videos.find_id(id);
        }
        let videos = VideoFinder::below(self.videos, self.options.images.is_some()).map_err(|it| it.to_string())?;
        self.by_id.get_or_init(|| videos).find_id(id)
    }

    /// The roles, as far as they are known without a record.
    pub fn roles(&self, header: &[String]) -> Result<Roles, String> {
        let path = self.declared.path.or(self.equal_path_columns(header).first().copied());
        // Only a cell tells whether these are Charades'.
        let plain_fields = vec!["actions".to_owned()];
        Roles::bind(header, self.options, &Declared { path, plain_fields, ..self.declared.clone() })
    }
}

/// What each column of one header is for.
#[derive(Default)]
struct Binding {
    roles: Roles,
    fields: Vec<(usize, String)>,
    videos: VideoColumns,
    sample_column: Option<usize>,
    has_charades_actions: bool,
    conversations: Option<Conversations>,
}

/// Reads the records of one table.
pub(super) struct TableRows<'a> {
    table: &'a Table<'a>,
    cells: CellReader,
    binding: Rc<Binding>,
    /// JSON objects with optional keys keep changing among a few headers.
    known_headers: HashMap<Vec<String>, Rc<Binding>>,
    /// Each role that any record had a column for, with the first such column's name.
    chosen: Vec<(&'static str, String)>,
    /// The columns that the user named, and that no record has had yet.
    absent: Vec<Cow<'a, str>>,
    last_header: Vec<String>,
    first_row: usize,
    ids: VideoIds,
    has_any_video: bool,
}

/// The paths that are only a video's name, without its extension or its folders.
#[derive(Default)]
struct VideoIds {
    /// Whether paths that have an extension are such names too. The first tells.
    omit_folders: Option<bool>,
    is_any_found: bool,
    /// Its row, and the id.
    first_unknown: Option<(usize, String)>,
}

impl<'a> TableRows<'a> {
    pub fn new(draft: &Draft, table: &'a Table<'a>, has_semicolons: bool) -> Self {
        let names = &table.options.columns;
        // One split may lack a field that the others have.
        let fields = names.fields.iter().flatten().filter(|_| !draft.has_imposed_split());
        Self {
            table,
            cells: CellReader::new(has_semicolons),
            binding: Rc::default(),
            known_headers: HashMap::new(),
            chosen: Vec::new(),
            absent: names.given().chain(fields.map(Cow::from)).collect(),
            last_header: Vec::new(),
            first_row: draft.len(),
            ids: VideoIds::default(),
            has_any_video: false,
        }
    }

    /// `video` is for a record whose video is not the file that it names.
    pub fn push(
        &mut self,
        draft: &mut Draft,
        record: &Record,
        declared: &Declared,
        video: Option<Place>,
    ) -> Result<(), String> {
        self.follow_header(draft, record, declared)?;
        draft.line = record.line;
        if let Some(video) = video {
            self.has_any_video = true;
            draft.push(video)?;
            return self.describe(draft, record);
        }
        let root = self.table.videos;
        let Some(paths) = self.paths(draft, record)? else { return Ok(()) };
        self.has_any_video |= !paths.is_empty();
        match paths.first() {
            Some(own) if self.table.wants.is_some_and(|wants| !wants(&root.join(own))) => return Ok(()),
            Some(own) => draft.push(Place::File(root, own))?,
            None => draft.push(Place::Source(&Source::absent(), b""))?,
        }
        for (place, path) in paths.iter().enumerate().skip(1) {
            draft.add_video(&listed_name(place), Place::File(root, path), 0.0)?;
        }
        self.describe(draft, record)
    }

    pub fn finish(self, draft: &mut Draft) -> Result<()> {
        if self.last_header.is_empty() {
            return Err(Error::data("the file lists no videos"));
        }
        if let Some(name) = self.absent.first() {
            return Err(Error::data(no_such_column(name, &self.last_header)));
        }
        let is_text_meant = self.table.is_prepared || self.names().path.as_deref() == Some("");
        if !self.has_any_video && !is_text_meant && draft.len() > self.first_row {
            return Err(Error::data(format!(
                "no conversation has a `video` or an `image`: {}, or give \"\" for a file of text alone",
                how_to_name("path")
            )));
        }
        if let Some((row, id)) = self.ids.first_unknown.as_ref().filter(|_| !self.ids.is_any_found) {
            let cause = "has no extension, and is not a file or a folder, nor the name of a video";
            return Err(draft.error_at(*row, format!("{} {cause}: correct it, or remove the row", quoted(id))));
        }
        let class_names = self.chosen_name("label").and_then(|label| self.table.declared.class_names(label));
        if let Some(names) = class_names.filter(|names| !names.is_empty()) {
            draft.add_class_list(self.first_row..draft.len(), names.to_vec());
        }
        let chosen = self.chosen.iter().filter(|(_, name)| !name.is_empty());
        let chosen: Vec<String> = chosen.map(|(role, name)| format!("{role} {}", quoted(name))).collect();
        if !chosen.is_empty() {
            draft.note(format!("columns: {}", chosen.join(", ")));
        }
        Ok(())
    }

    fn names(&self) -> &'a ColumnNames {
        &self.table.options.columns
    }

    fn follow_header(&mut self, draft: &mut Draft, record: &Record, declared: &Declared) -> Result<(), String> {
        const MOST_REMEMBERED: usize = 1024;
        let header = record.header;
        if !record.header_is_new {
            return Ok(());
        }
        if let Some(known) = self.known_headers.get(header) {
            self.binding = known.clone();
            return Ok(());
        }
        self.binding = Rc::new(self.bind(draft, record, declared)?);
        // Whether `actions` is Charades' goes by its cell.
        if self.known_headers.len() < MOST_REMEMBERED && position(header, "actions").is_none() {
            self.known_headers.insert(header.to_vec(), self.binding.clone());
        }
        for (role, column) in self.binding.roles.columns() {
            if self.chosen_name(role).is_none() {
                self.chosen.push((role, header[column].clone()));
            }
        }
        let names = self.names();
        let settled = [declared.path.and(names.path.as_deref()), declared.label.and(names.label.as_deref())];
        self.absent.retain(|name| position(header, name).is_none() && !settled.contains(&Some(name)));
        self.last_header = header.to_vec();
        Ok(())
    }

    fn bind(&self, draft: &mut Draft, record: &Record, declared: &Declared) -> Result<Binding, String> {
        let header = record.header;
        let actions =
            charades::label_column(record, self.names(), draft.label_kind).filter(|_| declared.label.is_none());
        if actions.is_some() && !self.binding.has_charades_actions {
            draft.add_class_list(0..0, charades::class_names());
            draft.note("labels and labelled segments as in Charades");
        }
        let stand_in = declared.path;
        let path = stand_in.or_else(|| self.own_video(record));
        let conversations =
            if path.is_some() || self.table.is_prepared { None } else { Conversations::find(header, self.names())? };
        let may_lack_video = conversations.as_ref().is_some_and(|columns| columns.has(record));
        let path = path.or(conversations.as_ref().filter(|_| may_lack_video).and_then(|it| it.media.first().copied()));
        let declared = Declared { path, label: declared.label.or(actions), may_lack_video, ..declared.clone() };
        let roles = Roles::bind(header, self.table.options, &declared)?;
        if draft.label_kind.is_none() && draft.classes.is_none() {
            let label = roles.label.map(|label| &header[label]);
            draft.label_kind = label.filter(|name| declared.class_names(name).is_none()).and_then(|it| kind_named(it));
        }
        let prepared_column = |key| header.iter().position(|name| name == key).filter(|_| self.table.is_prepared);
        let name_bytes = prepared_column(prepared::NAME_BYTES_KEY);
        let mut fields = self.names().fields_in(header);
        // The fields of a prepared row's original are in its sample, and the rest is the folder's own account.
        let is_prepared_key =
            |column, name| self.table.is_prepared && roles.uses(column) && !self.names().asks_for(name);
        fields.retain(|(column, _)| {
            ![stand_in, name_bytes].contains(&Some(*column)) && !is_prepared_key(*column, &header[*column])
        });
        Ok(Binding {
            roles,
            fields,
            videos: VideoColumns::find(header, roles.path, self.names()),
            sample_column: prepared_column(prepared::SAMPLE_KEY),
            has_charades_actions: actions.is_some(),
            conversations,
        })
    }

    /// Of several equal columns, the first that names a video. It stays the same throughout the file.
    fn own_video(&self, record: &Record) -> Option<usize> {
        let candidates = self.table.equal_path_columns(record.header);
        let earlier = candidates.iter().find(|&&column| self.chosen_name("path") == Some(&record.header[column]));
        let names_video = |column: &&usize| is_video(without_query(record.cell(Some(**column)).as_bytes()));
        earlier.or_else(|| candidates.iter().find(names_video)).or(candidates.first()).copied()
    }

    /// Gives the draft's last row what the record says.
    fn describe(&mut self, draft: &mut Draft, record: &Record) -> Result<(), String> {
        let Binding { roles, has_charades_actions, .. } = *self.binding;
        if has_charades_actions {
            draft.set_published_segments(&charades::actions(record.cell(roles.label))?)?;
        } else if let Some(column) = roles.label {
            draft.set_label(self.cells.label(&record.cells[column], draft.label_kind)?)?;
        }
        draft.set_segment(self.cells.segment(record.cell(roles.start), record.cell(roles.end))?)?;
        draft.set_split(self.split(record))?;
        for (column, is_relative) in [(roles.boxes, false), (roles.relative_boxes, true)] {
            for (corners, label) in annotations::boxes(record.cell(column))? {
                draft.add_box(corners, is_relative, label)?;
            }
        }
        for (seconds, label) in annotations::segments(record.cell(roles.segments))? {
            draft.add_labeled_segment(seconds, label)?;
        }
        if !record.cell(roles.moment).is_empty() {
            draft.set_moment(self.cells.seconds(record.cell(roles.moment))?)?;
        }
        if let Some(crop) = &self.names().crop {
            draft.set_crop(crop.edges(record.cell(roles.crop))?)?;
        }
        if self.table.is_prepared && !draft.rows.locations.is_absent(draft.last_row()) {
            draft.set_original(Original::Unknown);
        }
        self.binding.videos.add(draft, record, self.table.videos, &mut self.cells)?;
        self.add_fields(draft, record)
    }

    /// A column of classes holds the numbers of the splits' names.
    fn split<'r>(&self, record: &'r Record) -> &'r str
    where
        'a: 'r,
    {
        let column = self.binding.roles.split;
        let cell = if self.table.is_prepared { record.untrimmed_cell(column) } else { record.cell(column) };
        match (column.and_then(|column| self.table.declared.class_names(&record.header[column])), cell.parse::<i64>()) {
            (Some(names @ [_, ..]), Ok(id)) => names.get(id as usize).map_or("", String::as_str),
            _ => cell,
        }
    }

    fn add_fields(&mut self, draft: &mut Draft, record: &Record) -> Result<(), String> {
        let Binding { roles, fields, videos, sample_column, conversations, .. } = &*self.binding;
        let media = conversations.iter().flat_map(|columns| &columns.media);
        let names = self.names();
        let mut hidden = Vec::new();
        if let Some(sample) = prepared::sample_members(record.json_cell(*sample_column)) {
            hidden = prepared::add_sample(draft, &sample, self.table.videos, |name| names.keeps(name))?;
            self.absent.retain(|given| !names.asks_for(given) || !hidden.contains(given));
            hidden.push(prepared::SAMPLE_KEY.into());
        }
        for &(column, ref name) in fields.iter().filter(|(_, name)| !hidden.contains(&name.into())) {
            let is_path =
                media.clone().chain(&roles.path).any(|&it| it == column) || videos.has_path_in(record, column);
            // Fields are printed and stored, and any part of a video's query may be what grants access to it.
            if is_path && is_url(record.cell(Some(column)).as_bytes()) && !names.asks_for(name) {
                draft.add_field(name, &FieldValue::Text(Source::from(record.cell(Some(column))).name().into()));
            } else {
                draft.add_field(name, &record.cells[column].value);
            }
        }
        Ok(())
    }

    /// The record's own video, and then any others of its list. `None` for litter.
    fn paths<'r>(&mut self, draft: &mut Draft, record: &'r Record) -> Result<Option<Vec<Cow<'r, [u8]>>>, String> {
        let binding = self.binding.clone();
        if self.table.is_prepared {
            let path = prepared::path(record, binding.roles.path, binding.sample_column)?;
            return Ok(Some(path.into_iter().collect()));
        }
        let Some(conversations) = binding.conversations.as_ref().filter(|columns| columns.has(record)) else {
            return Ok(self.path(draft, record.cell(binding.roles.path))?.map(|path| vec![path]));
        };
        let written = conversations.paths(record)?;
        let found = |path: &Cow<str>| Ok(self.path(draft, path.trim())?.map(|path| path.into_owned().into()));
        written.iter().map(found).collect()
    }

    /// `None` for litter.
    fn path<'r>(&mut self, draft: &mut Draft, cell: &'r str) -> Result<Option<Cow<'r, [u8]>>, String> {
        let Some(path) = cells::path(cell)? else { return Ok(None) };
        let exists = || self.table.videos.join(&*path).local().is_some_and(|path| path.exists());
        if self.table.declared.may_omit_folders
            && is_video(path.as_bytes())
            && *self.ids.omit_folders.get_or_insert_with(|| !is_url(path.as_bytes()) && !exists())
            && let Some(found) = self.table.find(without_extension(path.as_bytes()))?
        {
            return Ok(Some(found.to_vec().into()));
        }
        if is_video(path.as_bytes()) || is_image(path.as_bytes()) || is_url(path.as_bytes()) || exists() {
            return Ok(Some(match path {
                Cow::Borrowed(path) => path.as_bytes().into(),
                Cow::Owned(path) => path.into_bytes().into(),
            }));
        }
        self.path_of_id(draft, &path).map(|path| Some(path.into()))
    }

    /// An id that no video has is a missing video, as long as some other id is found.
    fn path_of_id(&mut self, draft: &mut Draft, id: &str) -> Result<Vec<u8>, String> {
        if let Some(path) = self.table.find(id.as_bytes())? {
            self.ids.is_any_found = true;
            return Ok(path.to_vec());
        }
        if self.table.options.images.is_some() || has_any_extension(id) {
            return Ok(id.into());
        }
        self.ids.first_unknown.get_or_insert_with(|| (draft.len(), id.to_owned()));
        Ok(format!("{id}.mp4").into())
    }

    fn chosen_name(&self, role: &str) -> Option<&String> {
        self.chosen.iter().find(|(known_role, _)| *known_role == role).map(|(_, name)| name)
    }
}
