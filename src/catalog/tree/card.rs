//! What the README of a dataset from the Hugging Face hub declares: its subsets, and the files of their splits.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;

use glob::{MatchOptions, Pattern};
use serde_yaml_ng::Value;

use crate::base::error::{Error, Result, require};
use crate::catalog::message::{listed, quoted, redacted};
use crate::catalog::paths::{Location, folders_of};

/// In bytes. Only the YAML at the top is of use.
const LONGEST_HEADER: u64 = 32 << 20;

/// One subset, which the hub calls a config.
pub(crate) struct Card {
    pub name: String,
    /// The folder holds no other, so it may be read without the README.
    pub is_only_subset: bool,
    splits: Vec<CardSplit>,
    /// Each column that is a ClassLabel, with its names.
    pub classes: Vec<(String, Vec<String>)>,
}

pub(crate) struct CardSplit {
    /// Empty where the subset only lists its files.
    pub name: String,
    /// How many folders lie above the one that holds all the split's files, if there is one.
    pub depth: Option<usize>,
    /// A README may list thousands of files one by one.
    files: HashSet<Vec<u8>>,
    patterns: Vec<Pattern>,
}

impl Card {
    /// The subset of that name, or else the default one. `None` if the folder has no README with subsets.
    pub fn read(folder: &Location, subset: Option<&str>) -> Result<Option<Self>> {
        let readme = folder.join("README.md");
        let read = || {
            let header = header(&readme)?;
            let configs: Vec<&Value> = one_or_more(&header["configs"]).filter(|it| it.is_mapping()).collect();
            if configs.is_empty() {
                require!(subset.is_none(), "a subset is asked for, but there is no README with `configs`");
                return Ok(None);
            }
            let config = choose(&configs, subset)?;
            let info = one_or_more(&header["dataset_info"]).find(|info| name_of(info) == name_of(config));
            let classes = info.into_iter().flat_map(|info| one_or_more(&info["features"])).filter_map(class_label);
            Ok(Some(Self {
                name: name_of(config),
                is_only_subset: configs.len() == 1,
                splits: splits_of(config)?,
                classes: classes.collect(),
            }))
        };
        read().map_err(|error: Error| error.in_file(readme.source()))
    }

    pub fn names_splits(&self) -> bool {
        self.splits.iter().any(|split| !split.name.is_empty())
    }

    /// A file may be in several.
    pub fn splits_of(&self, path: &[u8]) -> impl Iterator<Item = &CardSplit> {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let text = String::from_utf8_lossy(path);
        let fits = move |pattern: &Pattern| pattern.matches_with(&text, options);
        self.splits.iter().filter(move |split| split.files.contains(path) || split.patterns.iter().any(&fits))
    }

    pub fn has(&self, path: &[u8]) -> bool {
        self.splits_of(path).next().is_some()
    }
}

/// The YAML between two lines of `---` at the top, if it has subsets. Other READMEs may hold anything.
fn header(readme: &Location) -> Result<Value> {
    let Some(path) = readme.local().filter(|path| path.is_file()) else { return Ok(Value::Null) };
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LONGEST_HEADER).read_to_end(&mut bytes));
    read.map_err(|cause| Error::io("read the file", cause))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let yaml = text.trim_start().strip_prefix("---").and_then(|rest| rest.split("\n---").next());
    let Some(yaml) = yaml.filter(|yaml| yaml.contains("configs")) else { return Ok(Value::Null) };
    serde_yaml_ng::from_str(yaml)
        .map_err(|error| Error::data(format!("its YAML is malformed: {}", redacted(&error.to_string()))))
}

fn choose<'a>(configs: &[&'a Value], subset: Option<&str>) -> Result<&'a Value> {
    let named = |name: &str| configs.iter().find(|config| name_of(config) == name);
    let default = || configs.iter().find(|config| config["default"] == true).or_else(|| named("default"));
    let only = configs.first().filter(|_| configs.len() == 1);
    subset.map_or_else(|| default().or(only), named).copied().ok_or_else(|| {
        let names: Vec<String> = configs.iter().map(|config| name_of(config)).collect();
        let cause = subset.map_or("none is the default".into(), |name| format!("none is {}", quoted(name)));
        let advice = "name one as `subset` in datasets.toml or in `TableOptions`";
        Error::argument(format!("the subsets are {}, and {cause}: {advice}", listed(&names)))
    })
}

/// `data_files` is a pattern, a list of them, or a list of splits that each have such a `path`.
fn splits_of(config: &Value) -> Result<Vec<CardSplit>> {
    let folder = Location::new(text(&config["data_dir"]).unwrap_or_default()).into_folder();
    let everything = Value::from("**/*");
    let mut splits = Vec::new();
    for files in one_or_more(config.get("data_files").unwrap_or(&everything)) {
        let written = one_or_more(files.get("path").unwrap_or(files)).map(text).collect::<Option<Vec<String>>>();
        let written =
            written.ok_or_else(|| Error::data("`data_files` is neither patterns nor splits with a `path`"))?;
        let paths: Vec<Location> = written.iter().map(|it| Location::default().join(folder.join(it).bytes())).collect();
        let pattern = |path: &Location| {
            let path = String::from_utf8_lossy(path.bytes());
            Pattern::new(&path).map_err(|error| Error::data(format!("the pattern {}: {}", quoted(&path), error.msg)))
        };
        let first = paths.first().map_or(&[][..], Location::bytes);
        let fixed_folders = |path: &Location| {
            let pairs = folders_of(path.bytes()).zip(folders_of(first));
            pairs.take_while(|(name, other)| name == other && !has_wildcard(name)).count()
        };
        splits.push(CardSplit {
            name: text(&files["split"]).unwrap_or_default(),
            depth: paths.iter().map(fixed_folders).min().and_then(|count| count.checked_sub(1)),
            files: paths.iter().map(|path| path.bytes().to_vec()).collect(),
            patterns: paths.iter().filter(|path| has_wildcard(path.bytes())).map(pattern).collect::<Result<_>>()?,
        });
    }
    Ok(splits)
}

fn has_wildcard(path: &[u8]) -> bool {
    path.iter().any(|byte| b"*?[".contains(byte))
}

fn class_label(feature: &Value) -> Option<(String, Vec<String>)> {
    let names = ["dtype", "sequence", "list"].iter().find_map(|key| feature[key]["class_label"].get("names"))?;
    let names = match names.as_mapping() {
        Some(by_id) => {
            let name = |id: usize| text(by_id.get(id.to_string()).or(by_id.get(Value::from(id)))?);
            (0..by_id.len()).map(name).collect::<Option<_>>()?
        }
        None => one_or_more(names).map(text).collect::<Option<_>>()?,
    };
    Some((text(&feature["name"])?, names))
}

fn name_of(config: &Value) -> String {
    text(&config["config_name"]).unwrap_or("default".into())
}

/// YAML reads the name `2024` as a number.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        other => other.as_str().map(str::to_owned),
    }
}

fn one_or_more(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_sequence().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}
