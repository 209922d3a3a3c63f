//! Turns the records of a table into rows, whatever kind of file they come from.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use super::table_fields::FieldColumns;
use super::table_videos::VideoColumns;
use super::{charades, lookalikes, prepared};
use crate::catalog::draft::{Draft, Row};
use crate::catalog::label::LabelKind;
use crate::catalog::message::{listed, quoted};
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{Location, has_any_extension, is_url, is_video, without_query};
use crate::catalog::text::annotations;
use crate::catalog::text::cells::{self, CellReader};
use crate::catalog::text::columns::{self, ColumnNames, Columns, position, video_named_by};
use crate::catalog::text::records::Record;
use crate::catalog::tree::PreparedVersion;
use crate::error::{Error, Result};

/// A file with named columns.
pub(super) struct Table<'a> {
    pub file: Location,
    /// Where its paths start.
    pub videos: &'a Location,
    pub options: &'a TableOptions,
    /// `prepare` wrote it, so its paths are exactly the files' names.
    pub is_prepared: bool,
}

impl<'a> Table<'a> {
    pub fn new(file: Location, videos: &'a Location, options: &'a TableOptions) -> Result<Self> {
        let is_prepared = file.file_name() == b"metadata.jsonl" && PreparedVersion::of(&file.parent())?.is_some();
        Ok(Self { file, videos, options, is_prepared })
    }

    pub fn path_column(&self, header: &[String]) -> Result<Option<usize>, String> {
        let found = self.options.columns.find_path(header);
        found.or_else(|doubt| self.equal_path_columns(header).first().copied().map(Some).ok_or(doubt))
    }

    /// Whether each column is needed, for a reader that can pass over the others.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub fn used_columns(&self, header: &[String]) -> Result<Vec<bool>, String> {
        let names = &self.options.columns;
        let columns = self.find_columns(header, None)?;
        let videos = VideoColumns::find(header, columns.path, names);
        let is_used =
            |(column, name): (usize, &String)| columns.uses(column) || videos.uses(column) || names.keeps(name);
        Ok(header.iter().enumerate().map(is_used).collect())
    }

    /// `own_video` settles which of several equal columns is the path.
    pub fn find_columns(&self, header: &[String], own_video: Option<usize>) -> Result<Columns, String> {
        let names = &self.options.columns;
        if let Some(path) = own_video.map_or_else(|| self.path_column(header), |own| Ok(Some(own)))? {
            return names.find(header, path);
        }
        if let Some(name) = &names.path {
            return Err(no_such_column(name, header));
        }
        if let Some(name) = header.iter().find(|name| name.ends_with("file_names")) {
            let advice = "give each a column of its own, such as `left_file_name`";
            return Err(format!(
                "the column {} holds lists of videos, but a cell can have only one: {advice}",
                quoted(name)
            ));
        }
        Err(lookalikes::table_refusal(header).unwrap_or_else(|| {
            format!("none of the columns {} is known as the path: {}", listed(header), columns::how_to_name("path"))
        }))
    }

    /// Hugging Face's metadata files may have several `X_file_name`, and nothing that makes one the main video.
    fn equal_path_columns(&self, header: &[String]) -> Vec<usize> {
        let names = &self.options.columns;
        if !self.file.file_name().starts_with(b"metadata.") || names.find_path(header).is_ok() {
            return Vec::new();
        }
        (0..header.len()).filter(|&column| video_named_by(&header[column]).is_some()).collect()
    }
}

/// What each column of one header is for.
#[derive(Default)]
struct HeaderRoles {
    columns: Columns,
    fields: FieldColumns,
    videos: VideoColumns,
    sample_column: Option<usize>,
}

/// Reads the records of one file.
pub(super) struct TableRows<'a> {
    table: &'a Table<'a>,
    cells: CellReader,
    roles: Rc<HeaderRoles>,
    /// JSON objects with optional keys keep changing among a few headers.
    known_headers: HashMap<Vec<String>, Rc<HeaderRoles>>,
    has_charades_actions: bool,
    /// Each role that any record had a column for, with the first such column's name.
    chosen: Vec<(&'static str, String)>,
    /// The columns that the user named for a role, and that no record has had yet.
    absent: Vec<Cow<'a, str>>,
    /// The same for the columns to keep or leave out.
    absent_fields: Vec<&'a str>,
    last_header: Vec<String>,
    row_count: usize,
}

impl<'a> TableRows<'a> {
    pub fn new(table: &'a Table<'a>, has_semicolons: bool) -> Self {
        Self {
            table,
            cells: CellReader::new(has_semicolons),
            roles: Rc::default(),
            known_headers: HashMap::new(),
            has_charades_actions: false,
            chosen: Vec::new(),
            absent: table.options.columns.given().collect(),
            absent_fields: table.options.columns.given_fields().collect(),
            last_header: Vec::new(),
            row_count: 0,
        }
    }

    pub fn push(&mut self, draft: &mut Draft, record: &Record) -> Result<(), String> {
        self.follow_header(draft, record)?;
        let Some(path) = self.path(record)? else { return Ok(()) };
        let videos = self.table.videos;
        self.push_row(draft, record, |draft, row| draft.push_file(videos, &path, row))
    }

    /// For a record whose video is no file. `push_video` adds the row to the draft.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub fn push_with(
        &mut self,
        draft: &mut Draft,
        record: &Record,
        push_video: impl FnOnce(&mut Draft, Row) -> Result<(), String>,
    ) -> Result<(), String> {
        self.follow_header(draft, record)?;
        self.push_row(draft, record, push_video)
    }

    pub fn finish(self, draft: &mut Draft) -> Result<()> {
        if let Some(name) = self.absent.first().filter(|_| !self.last_header.is_empty()) {
            return Err(Error::data(no_such_column(name, &self.last_header)));
        }
        if self.row_count == 0 {
            return Err(Error::data("the file lists no videos"));
        }
        // One split may lack a column that the others have.
        if let Some(name) = self.absent_fields.first() {
            draft.remarks.warn(no_such_column(name, &self.last_header));
        }
        self.describe(draft);
        Ok(())
    }

    fn names(&self) -> &'a ColumnNames {
        &self.table.options.columns
    }

    fn follow_header(&mut self, draft: &mut Draft, record: &Record) -> Result<(), String> {
        const MOST_REMEMBERED: usize = 1024;
        let header = record.header;
        if !record.header_is_new {
            return Ok(());
        }
        if let Some(known) = self.known_headers.get(header) {
            self.roles = known.clone();
            self.has_charades_actions = false;
            return Ok(());
        }
        self.roles = Rc::new(self.find_roles(draft, record)?);
        // Whether `actions` is Charades' goes by its cell.
        if self.known_headers.len() < MOST_REMEMBERED && position(header, "actions").is_none() {
            self.known_headers.insert(header.to_vec(), self.roles.clone());
        }
        for (role, column) in self.roles.columns.roles() {
            if self.chosen_name(role).is_none() {
                self.chosen.push((role, header[column].clone()));
            }
        }
        self.absent.retain(|name| position(header, name).is_none());
        self.absent_fields.retain(|name| position(header, name).is_none());
        self.last_header = header.to_vec();
        Ok(())
    }

    fn find_roles(&mut self, draft: &mut Draft, record: &Record) -> Result<HeaderRoles, String> {
        let header = record.header;
        let mut columns = self.table.find_columns(header, self.own_video(record))?;
        columns.label = self.choose_label(draft, record, columns.label);
        let prepared_column = |key| header.iter().position(|name| name == key).filter(|_| self.table.is_prepared);
        let name_bytes = prepared_column(prepared::NAME_BYTES_KEY);
        let has_role = |column| columns.uses(column) || Some(column) == name_bytes;
        Ok(HeaderRoles {
            columns,
            fields: FieldColumns::choose(draft, record, self.names(), has_role),
            videos: VideoColumns::find(header, columns.path, self.names()),
            sample_column: prepared_column(prepared::SAMPLE_KEY),
        })
    }

    /// Of several equal columns, the first that names a video. It stays the same throughout the file.
    fn own_video(&self, record: &Record) -> Option<usize> {
        let mut candidates = self.table.equal_path_columns(record.header).into_iter();
        let earlier = candidates.clone().find(|&column| self.chosen_name("path") == Some(&record.header[column]));
        earlier.or_else(|| candidates.find(|&column| is_video(without_query(record.cell(Some(column)).as_bytes()))))
    }

    fn choose_label(&mut self, draft: &mut Draft, record: &Record, usual: Option<usize>) -> Option<usize> {
        let announced_kind = |label: Option<usize>| columns::kind_named(&record.header[label?]);
        let has_no_class_column = self.names().label.is_none()
            && (usual.is_none() || announced_kind(usual) == Some(LabelKind::Score))
            && draft.label_kind != Some(LabelKind::Score);
        let actions = charades::actions_column(record).filter(|&it| has_no_class_column || usual == Some(it));
        if actions.is_some() && !self.has_charades_actions {
            draft.add_class_list(0..0, charades::class_names());
            draft.remarks.note("labels and labelled segments as in Charades");
        }
        self.has_charades_actions = actions.is_some();
        let label = actions.or(usual);
        if draft.label_kind.is_none() && draft.classes.is_none() {
            draft.label_kind = announced_kind(label);
        }
        label
    }

    fn push_row(
        &mut self,
        draft: &mut Draft,
        record: &Record,
        push_video: impl FnOnce(&mut Draft, Row) -> Result<(), String>,
    ) -> Result<(), String> {
        let columns = self.roles.columns;
        let actions = self.has_charades_actions.then(|| charades::actions(record.cell(columns.label))).transpose()?;
        let label = match &actions {
            Some(actions) => charades::label(actions).into(),
            None => self.cells.label(record.cell(columns.label), draft.label_kind)?,
        };
        let segment = self.cells.segment(record.cell(columns.start), record.cell(columns.end))?;
        let split =
            if self.table.is_prepared { record.untrimmed_cell(columns.split) } else { record.cell(columns.split) };
        push_video(draft, Row { line: record.line, label: &label, segment, split })?;
        self.row_count += 1;
        charades::add_segments(draft, &actions.unwrap_or_default())?;
        self.add_annotations(draft, record)?;
        self.roles.videos.add(draft, record, self.table.videos, &mut self.cells)?;
        self.add_fields(draft, record)
    }

    fn add_annotations(&mut self, draft: &mut Draft, record: &Record) -> Result<(), String> {
        for (column, is_relative) in [(self.roles.columns.boxes, false), (self.roles.columns.relative_boxes, true)] {
            for (corners, label) in annotations::boxes(record.cell(column))? {
                draft.add_box(corners, is_relative, &label)?;
            }
        }
        for (start, end, class) in annotations::segments(record.cell(self.roles.columns.segments))? {
            draft.add_labeled_segment(start, end, &class)?;
        }
        match record.cell(self.roles.columns.moment) {
            "" => Ok(()),
            moment => draft.set_moment(self.cells.seconds(moment)?),
        }
    }

    fn add_fields(&mut self, draft: &mut Draft, record: &Record) -> Result<(), String> {
        let Some(sample) = prepared::sample_members(record.json_cell(self.roles.sample_column)) else {
            self.roles.fields.add(draft, record, |column| self.roles.videos.takes(record, column));
            return Ok(());
        };
        let names = self.names();
        let in_sample = prepared::add_sample(draft, &sample, self.table.videos, |name| names.keeps(name))?;
        self.absent_fields.retain(|given| in_sample.iter().all(|name| name != given));
        let is_hidden = |column: usize| in_sample.iter().any(|name| *name == record.header[column]);
        let is_taken = |column| {
            Some(column) == self.roles.sample_column || is_hidden(column) || self.roles.videos.takes(record, column)
        };
        self.roles.fields.add(draft, record, is_taken);
        Ok(())
    }

    /// `None` for litter.
    fn path<'r>(&self, record: &'r Record) -> Result<Option<Cow<'r, [u8]>>, String> {
        if self.table.is_prepared {
            return prepared::path(record, self.roles.columns.path).map(Some);
        }
        let Some(path) = cells::path(record.cell(self.roles.columns.path))? else { return Ok(None) };
        let exists = |location: Location| location.is_folder() || location.is_file();
        let may_be_frames = self.table.options.images.is_some();
        if !(has_any_extension(&path)
            || is_url(path.as_bytes())
            || may_be_frames
            || exists(self.table.videos.join(&*path)))
        {
            return Err(format!(
                "{} has no extension and is not a file or a folder: correct it, or remove the row",
                quoted(&path)
            ));
        }
        Ok(Some(match path {
            Cow::Borrowed(path) => path.as_bytes().into(),
            Cow::Owned(path) => path.into_bytes().into(),
        }))
    }

    fn chosen_name(&self, role: &str) -> Option<&String> {
        self.chosen.iter().find(|(known_role, _)| *known_role == role).map(|(_, name)| name)
    }

    /// Names the columns that were chosen, and those that may have been meant for a role.
    fn describe(&self, draft: &mut Draft) {
        let chosen: Vec<String> = self.chosen.iter().map(|(role, name)| format!("{role} {}", quoted(name))).collect();
        draft.remarks.note(format!("columns: {}", chosen.join(", ")));
        let is_spare = |name: &&String| self.chosen.iter().all(|(_, chosen)| chosen != *name);
        for name in self.last_header.iter().filter(is_spare).filter(|name| columns::may_hold_annotations(name)) {
            let advice = "to load it as more, name it under `columns` in datasets.toml or in `TableOptions`";
            draft.remarks.note(format!("{} is only a field: {advice}", quoted(name)));
        }

        let label = self.chosen_name("label").map(String::as_str);
        let is_weak_choice = label.is_none_or(|name| columns::kind_named(name) == Some(LabelKind::Score));
        if !is_weak_choice || self.names().label.is_some() || self.table.options.label_kind == Some(LabelKind::Score) {
            return;
        }
        if let Some(other) = self.last_header.iter().find(|name| columns::may_hold_classes(name)) {
            let chosen = label.map_or("no column".to_owned(), quoted);
            let advice = columns::how_to_name("label");
            draft.remarks.warn(format!("{chosen} is taken for the label; if {} is meant, {advice}", quoted(other)));
        }
    }
}

fn no_such_column(name: &str, header: &[String]) -> String {
    format!("there is no column {}; the columns are {}", quoted(name), listed(header))
}
