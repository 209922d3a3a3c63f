//! One dataset's table in `datasets.toml`, and how its files become a catalog.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::source::ImageSeries;
use crate::catalog::{
    Catalog, ColumnNames, Draft, Format, FormatInput, LabelKind, Location, TableOptions, folded, no_such_split, quoted,
    read_class_file,
};
use crate::config::said::Config;
use crate::config::tables::LoaderTables;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DatasetTable {
    format: Option<&'static Format>,
    root: Option<String>,
    path: Option<String>,
    videos: Option<String>,
    delimiter: Option<char>,
    classes: Option<WrittenClasses>,
    label_kind: Option<LabelKind>,
    subset: Option<String>,
    fold: Option<u8>,
    video_start: Option<f64>,
    images: Option<ImagesTable>,
    #[serde(default)]
    delta_timestamps: BTreeMap<String, Vec<f64>>,
    /// Other datasets of the file, each as `NAME` or `NAME:SPLIT`.
    pub concat: Option<Vec<String>>,
    pub split_by_episode: Option<EpisodeSplit>,
    #[serde(default)]
    columns: ColumnNames,
    #[serde(default)]
    loader: Config,
    #[serde(default)]
    splits: BTreeMap<String, SplitTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { val_share = 0.1, seed = 0 }")]
pub(super) struct EpisodeSplit {
    pub val_share: f64,
    #[serde(default)]
    pub seed: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SplitTable {
    path: Option<String>,
    videos: Option<String>,
    delimiter: Option<char>,
    columns: Option<ColumnNames>,
    #[serde(default)]
    loader: Config,
}

impl SplitTable {
    fn has_only_loader(&self) -> bool {
        self.path.is_none() && self.videos.is_none() && self.columns.is_none() && self.delimiter.is_none()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ImagesTable {
    fps: Option<f64>,
    pattern: Option<String>,
    first_number: Option<u32>,
}

impl ImagesTable {
    fn series(&self) -> ImageSeries {
        let mut series = ImageSeries::new();
        if let Some(fps) = self.fps {
            series = series.fps(fps);
        }
        if let Some(pattern) = &self.pattern {
            series = series.pattern(pattern);
        }
        series
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`classes` is the path of a file, or an array of names")]
enum WrittenClasses {
    File(String),
    Names(Vec<String>),
}

/// One file, folder or pattern to read: the dataset's own, or that of a split.
struct DatasetPart<'a> {
    split: Option<&'a str>,
    format: &'static Format,
    input: FormatInput,
}

impl DatasetPart<'_> {
    fn read(&self, draft: &mut Draft) -> Result<()> {
        let Some(split) = self.split else { return self.format.read_whole(draft, &self.input) };
        draft.imposed_split = Some(split.to_owned());
        self.format.read_into(draft, &self.input)
    }
}

impl DatasetTable {
    /// Reads at least one split, or all if `split` is empty. `folder` is that of `datasets.toml`.
    pub fn read(&self, folder: &Location, split: &str) -> Result<Catalog> {
        let root = match &self.root {
            Some(root) => folder.join(expand(root)?).into_folder(),
            None => folder.clone(),
        };
        let parts = self.parts(&root)?;
        let is_wanted =
            |part: &&DatasetPart| split.is_empty() || part.split.is_none_or(|name| folded(name) == folded(split));
        let (wanted, others): (Vec<&DatasetPart>, Vec<&DatasetPart>) = parts.iter().partition(is_wanted);
        if wanted.is_empty() {
            return Err(no_such_split(split, &self.splits.keys().map(String::as_str).collect::<Vec<_>>()));
        }

        self.keys_of_some_formats()
            .try_for_each(|key| wanted.iter().try_for_each(|part| part.format.check_has_key(key)))?;
        let mut draft = Draft::new(&wanted[0].input.options);
        draft.classes = self.classes(&root)?;
        for part in &parts {
            draft.rows.locations.add_root(&part.input.videos);
        }
        for part in &wanted {
            part.read(&mut draft)?;
        }
        // The other splits are read for their classes, so that ids agree. Shards cost too much to read without need.
        if self.classes.is_none() && (!wanted[0].format.is_shards() || draft.has_class_names()) {
            let remarks_on_wanted = std::mem::take(&mut draft.rows.remarks);
            for part in others {
                match part.read(&mut draft) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    read => read?,
                }
            }
            draft.rows.remarks = remarks_on_wanted;
        }

        let mut dataset = draft.finish()?;
        self.loader_tables(folder)?.attach_to(&mut dataset);
        Ok(dataset)
    }

    /// Those that are set.
    fn keys_of_some_formats(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("fold", self.fold.is_some()),
            ("video_start", self.video_start.is_some()),
            ("delta_timestamps", !self.delta_timestamps.is_empty()),
            ("first_number", self.first_frame_number().is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
    }

    fn first_frame_number(&self) -> Option<u32> {
        self.images.as_ref()?.first_number
    }

    /// Whether each split has a `path`, and this one is not among them.
    pub fn lacks_split(&self, name: &str) -> bool {
        self.splits.values().any(|split| split.path.is_some())
            && self.splits.keys().all(|own| folded(own) != folded(name))
    }

    /// A concatenation has no files of its own.
    pub fn check_has_only_loaders(&self) -> Result<()> {
        let texts = [&self.root, &self.path, &self.videos, &self.subset];
        let has_only_loaders = texts.iter().all(|text| text.is_none())
            && self.format.is_none()
            && self.delimiter.is_none()
            && self.classes.is_none()
            && self.label_kind.is_none()
            && self.images.is_none()
            && self.keys_of_some_formats().next().is_none()
            && self.columns == ColumnNames::default()
            && self.splits.values().all(SplitTable::has_only_loader);
        require!(
            has_only_loaders,
            "beside `concat`, it and its splits can only have a `loader` and `split_by_episode`"
        );
        Ok(())
    }

    /// Paths in a `loader` table are on this machine, and start at the folder of `datasets.toml` if that is too.
    pub fn loader_tables(&self, folder: &Location) -> Result<LoaderTables> {
        let start = folder.local().unwrap_or(Path::new(""));
        let resolved = |written: &Config| {
            let mut settings = written.clone();
            settings.resolve_paths(|path| Ok(start.join(expand(path)?))).map(|()| settings)
        };
        let mut tables = LoaderTables { dataset: resolved(&self.loader)?, splits: BTreeMap::new() };
        for (name, split) in &self.splits {
            tables.splits.insert(folded(name), resolved(&split.loader)?);
        }
        Ok(tables)
    }

    fn parts(&self, root: &Location) -> Result<Vec<DatasetPart<'_>>> {
        let mut parts = Vec::new();
        for (name, split) in &self.splits {
            match (&self.path, &split.path) {
                (None, Some(path)) => parts.push(self.part(root, path, Some((name, split)))?),
                (None, None) => return Err(Error::argument(format!("give it or its split {} a `path`", quoted(name)))),
                (Some(_), _) => {
                    require!(
                        split.has_only_loader(),
                        "it has a `path` of its own, so its split {} can only have a `loader`",
                        quoted(name)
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

    fn part<'a>(&self, root: &Location, path: &str, split: Option<(&'a str, &SplitTable)>) -> Result<DatasetPart<'a>> {
        let (split_name, split) = split.unzip();
        let path = expand(path)?;
        let format = self.format.unwrap_or_else(|| Format::detect(&root.join(&path)));
        let videos = match split.and_then(|split| split.videos.as_ref()).or(self.videos.as_ref()) {
            Some(videos) => {
                require!(format.is_annotations(), "only a list or a table has `videos`");
                root.join(expand(videos)?).into_folder()
            }
            None if format.is_annotations() && self.root.is_some() => root.clone(),
            None => format.usual_videos(root, &path),
        };
        let options = TableOptions {
            columns: split.and_then(|split| split.columns.as_ref()).unwrap_or(&self.columns).clone(),
            delimiter: split.and_then(|split| split.delimiter).or(self.delimiter),
            label_kind: self.label_kind,
            images: self.images.as_ref().map(ImagesTable::series),
            subset: self.subset.clone(),
            ..TableOptions::new()
        };
        let input = FormatInput {
            root: root.clone(),
            path: path.into(),
            videos,
            options,
            fold: self.fold,
            first_frame_number: self.first_frame_number(),
            video_start: self.video_start.unwrap_or(0.0),
            delta_timestamps: self.delta_timestamps.clone(),
        };
        Ok(DatasetPart { split: split_name, format, input })
    }

    fn classes(&self, root: &Location) -> Result<Option<Vec<String>>> {
        let first_id = self.format.map_or(0, |format| format.first_class_id);
        match &self.classes {
            Some(WrittenClasses::File(path)) => read_class_file(&root.join(expand(path)?), first_id).map(Some),
            Some(WrittenClasses::Names(names)) => Ok(Some(names.clone())),
            None => Ok(None),
        }
    }
}

/// A path with `~` and variables replaced.
fn expand(path: &str) -> Result<String> {
    shellexpand::full(path).map(Into::into).map_err(|error| {
        // In a URL, what follows a `$` may be the rest of a password.
        let is_in_url =
            path.contains("://") && !error.var_name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        let name = if is_in_url { "named in a URL".to_owned() } else { error.var_name.chars().take(80).collect() };
        Error::argument(format!("the environment variable {name} is not set, or is not text"))
    })
}
