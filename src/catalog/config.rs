//! `datasets.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::columns::ColumnNames;
use super::detect::Kind;
use super::draft::Draft;
use super::names::split_folder;
use super::native::{self, Videos};
use super::paths::{Location, as_path};
use super::text::{self, at_line, folded, line_of, listed};
use super::{Catalog, LabelKind, TableOptions, class_file, no_such_split};
use crate::error::{Error, ErrorKind, Result, require};
use crate::settings::LoaderSettings;

const VERSION: u32 = 1;

/// A catalog's loader settings, and what each split changes in them.
#[derive(Default)]
pub(super) struct Settings {
    pub loader: LoaderSettings,
    splits: BTreeMap<String, LoaderSettings>,
}

impl Settings {
    pub fn of_split(&self, name: &str) -> Self {
        let loader = self.splits.get(name).map_or_else(|| self.loader.clone(), |split| self.loader.overlaid(split));
        Self { loader, splits: BTreeMap::new() }
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    datasets: BTreeMap<String, Dataset>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Dataset {
    format: Option<Format>,
    root: Option<String>,
    path: Option<String>,
    videos: Option<String>,
    classes: Option<Classes>,
    label_kind: Option<WrittenKind>,
    fold: Option<u8>,
    #[serde(default)]
    columns: ColumnNames,
    #[serde(default)]
    loader: LoaderSettings,
    #[serde(default)]
    splits: BTreeMap<String, Split>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Split {
    path: Option<String>,
    videos: Option<String>,
    columns: Option<ColumnNames>,
    #[serde(default)]
    loader: LoaderSettings,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    Folder,
    List,
    Table,
    Shards,
    Kinetics,
    Ucf101,
    Hmdb51,
    Ssv2,
    EpicKitchens,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`classes` is the path of a file, or an array of names")]
enum Classes {
    File(String),
    Names(Vec<String>),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WrittenKind {
    Class,
    Classes,
    Score,
}

pub(super) struct Config {
    file: Location,
    datasets: BTreeMap<String, Dataset>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let file = Location::new(path);
        let contents: Contents = text::with_text(&file, |text| {
            // First, because a newer file may have keys that are unknown here.
            match parse::<Versioned>(text)?.version.unwrap_or(VERSION) {
                VERSION => parse(text),
                0 => Err(Error::data("versions start at 1")),
                newer => Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("the file has version {newer}, but this tch-video reads version {VERSION}: upgrade it"),
                )),
            }
        })?;
        Ok(Self { file, datasets: contents.datasets })
    }

    pub fn has(&self, name: &str) -> bool {
        self.datasets.contains_key(name)
    }

    /// All splits, if `split` is empty.
    pub fn load(&self, name: &str, split: &str) -> Result<Catalog> {
        let Some(dataset) = self.datasets.get(name) else {
            let names: Vec<&String> = self.datasets.keys().collect();
            let known =
                if names.is_empty() { "it has none".into() } else { format!("the datasets are {}", listed(&names)) };
            let message = format!("there is no dataset `{name}`; {known}");
            return Err(Error::new(ErrorKind::NotFound, message).in_file(self.file.source()));
        };
        dataset.load(&self.file.parent(), split).map_err(|error| match error.file() {
            Some(_) => error,
            None => {
                Error::new(error.kind(), format!("dataset `{name}`: {}", error.message())).in_file(self.file.source())
            }
        })
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    // The error's own text quotes the line, which may hold a URL's credentials.
    toml::from_str(text).map_err(|error| match error.span() {
        Some(span) => at_line(line_of(text.as_bytes(), span.start), error.message()),
        None => Error::data(error.message()),
    })
}

fn expand(path: &str) -> Result<String> {
    let unset = |error: shellexpand::LookupError<_>| {
        Error::argument(format!("the environment variable {} is not set, or is not text", error.var_name))
    };
    shellexpand::full(path).map(Into::into).map_err(unset)
}

/// One file, folder or pattern to read: the dataset's own, or that of a split.
struct Part<'a> {
    split: Option<&'a str>,
    path: String,
    kind: Kind,
    videos: Location,
    columns: &'a ColumnNames,
}

impl Dataset {
    fn load(&self, folder: &Location, split: &str) -> Result<Catalog> {
        require!(self.fold.is_none() || self.format == Some(Format::Hmdb51), "only the format `hmdb51` has a `fold`");
        let root = match &self.root {
            Some(root) => folder.join(expand(root)?).into_folder(),
            None => folder.clone(),
        };
        let parts = self.parts(&root)?;
        let is_wanted = |part: &&Part| split.is_empty() || part.split.is_none_or(|name| folded(name) == folded(split));
        let (wanted, others): (Vec<&Part>, Vec<&Part>) = parts.iter().partition(is_wanted);
        if wanted.is_empty() {
            return Err(no_such_split(split, &self.splits.keys().map(String::as_str).collect::<Vec<_>>()));
        }

        let mut draft = self.draft(&root)?;
        parts.iter().for_each(|part| draft.add_root(&part.videos));
        wanted.iter().try_for_each(|part| self.read(&mut draft, &root, part))?;
        // The other splits are read for their classes, so that ids agree. Shards cost too much to read without need.
        if self.classes.is_none() && (wanted[0].kind != Kind::Shards || draft.has_class_names()) {
            for part in others {
                self.read(&mut draft, &root, part)
                    .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
            }
        }
        require!(draft.len() > 0, "its files list no videos");

        let mut catalog = draft.finish()?;
        let splits = self.splits.iter().map(|(name, split)| (folded(name), split.loader.clone())).collect();
        catalog.settings = Arc::new(Settings { loader: self.loader.clone(), splits });
        if split.is_empty() { Ok(catalog) } else { catalog.split(split) }
    }

    fn parts(&self, root: &Location) -> Result<Vec<Part<'_>>> {
        let mut parts = Vec::new();
        for (name, split) in &self.splits {
            match (&self.path, &split.path) {
                (None, Some(path)) => parts.push(self.part(root, path, Some((name, split)))?),
                (None, None) => return Err(Error::argument(format!("give it or its split `{name}` a `path`"))),
                (Some(_), _) => {
                    let has_only_loader = split.path.is_none() && split.videos.is_none() && split.columns.is_none();
                    require!(
                        has_only_loader,
                        "it has a `path` of its own, so its split `{name}` can only have a `loader`"
                    );
                }
            }
        }
        if parts.is_empty() {
            require!(self.path.is_some() || self.root.is_some(), "give it a `path`, or splits that have one");
            parts.push(self.part(root, self.path.as_deref().unwrap_or_default(), None)?);
        }
        Ok(parts)
    }

    fn part<'a>(&'a self, root: &Location, path: &str, split: Option<(&'a str, &'a Split)>) -> Result<Part<'a>> {
        let path = expand(path)?;
        let location = root.join(&path);
        let kind = match self.format {
            None => Kind::of(&location),
            Some(Format::Folder) => Kind::Folder,
            Some(Format::Shards) => Kind::Shards,
            Some(_) => Kind::Table,
        };
        let videos = match (kind, split.and_then(|(_, split)| split.videos.as_ref()).or(self.videos.as_ref())) {
            (Kind::Table, Some(videos)) => root.join(expand(videos)?).into_folder(),
            (_, Some(_)) => return Err(Error::argument("only a list or a table has `videos`")),
            (Kind::Table, _) if self.root.is_some() => root.clone(),
            (Kind::Folder, _) => location.into_folder(),
            (Kind::Shards, _) => {
                root.join(split_folder(path.split(['{', '?']).next().unwrap_or_default().as_bytes()).0)
            }
            _ => location.parent(),
        };
        let columns = split.and_then(|(_, split)| split.columns.as_ref()).unwrap_or(&self.columns);
        Ok(Part { split: split.map(|(name, _)| name), path, kind, videos, columns })
    }

    fn draft(&self, root: &Location) -> Result<Draft> {
        let mut draft = Draft::default();
        draft.label_kind = self.label_kind.map(|kind| match kind {
            WrittenKind::Class => LabelKind::Class,
            WrittenKind::Classes => LabelKind::Classes,
            WrittenKind::Score => LabelKind::Score,
        });
        let first_id = usize::from(self.format == Some(Format::Ucf101));
        draft.classes = match &self.classes {
            Some(Classes::File(path)) => Some(class_file::read(&root.join(expand(path)?), first_id)?),
            Some(Classes::Names(names)) => Some(names.clone()),
            None => None,
        };
        require!(
            draft.classes.is_some() || self.format != Some(Format::Ssv2),
            "the format `ssv2` needs `classes`, the path of labels.json"
        );
        Ok(draft)
    }

    fn read(&self, draft: &mut Draft, root: &Location, part: &Part) -> Result<()> {
        if let Some(split) = part.split {
            draft.impose_split(split);
        }
        let file = root.join(&part.path);
        let videos = || Videos::below(&part.videos);
        match self.format {
            Some(Format::Kinetics) => native::read_kinetics(draft, &file, &videos()?),
            Some(Format::Ucf101) => native::read_ucf101(draft, &file, &videos()?),
            Some(Format::Hmdb51) => native::read_hmdb51(draft, &file.into_folder(), &videos()?, self.fold.unwrap_or(1)),
            Some(Format::Ssv2) => native::read_ssv2(draft, &file, &videos()?),
            Some(Format::EpicKitchens) => {
                native::read_epic_kitchens(draft, &file, &videos()?, part.columns.label.as_deref())
            }
            format => {
                let is_plain_list = format == Some(Format::List);
                let options = TableOptions { columns: part.columns.clone(), is_plain_list, ..TableOptions::new() };
                part.kind.read(draft, root, as_path(part.path.as_bytes()), &part.videos, &options)
            }
        }
    }
}
