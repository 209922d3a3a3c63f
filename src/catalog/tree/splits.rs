//! Which split each file of a tree is in, by Hugging Face's rules.
//!
//! The first rule that matches decides: `SPLIT-00000-of-00001.*`, keywords in folder names at
//! any depth, keywords in file names. Hugging Face drops the files that the rule does not match, so
//! a class called `training dog` would be all that is left of Kinetics. Here, a rule that leaves
//! files over holds only if two names differ in nothing but their split, as `train_a` and `test_a` do.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::error::{Error, Result};
use crate::catalog::message::{Remarks, listed, quoted_bytes};
use crate::catalog::paths::{
    besides_split, enclosing_folders, folder_of, folders_of, is_bare_split, is_plain_split, keyword_role,
    numbered_shard_name, split_in_name, split_role, stem,
};

/// A file's split, and the folder that names it.
struct SplitMatch {
    /// An index into [`SplitLayout::names`].
    name: usize,
    /// How many folders lie above the split's. `None` if the file's own name gives the split.
    depth: Option<usize>,
}

/// The split of each of a list of relative paths.
#[derive(Default)]
pub(crate) struct SplitLayout {
    matches: Vec<Option<SplitMatch>>,
    names: Vec<String>,
    has_folders: bool,
    has_own_names: bool,
}

#[derive(Clone, Copy)]
enum NameRule {
    /// The outermost folder with a keyword, from this depth on.
    Folders {
        from_depth: usize,
    },
    FileNames,
}

/// A name with a keyword in it, on a file's path.
#[derive(Clone, Copy)]
struct SplitName<'a> {
    parent: &'a [u8],
    name: &'a [u8],
    depth: Option<usize>,
}

impl<'a> SplitName<'a> {
    /// What the siblings `train_videos` and `test_videos` share.
    fn pattern(self) -> (&'a [u8], Vec<u8>) {
        (self.parent, besides_split(self.name))
    }
}

impl NameRule {
    fn names_on(self, path: &[u8]) -> impl Iterator<Item = SplitName<'_>> {
        let folder = folder_of(path);
        let first_depth = match self {
            Self::Folders { from_depth } => from_depth,
            Self::FileNames => usize::MAX,
        };
        let mut parent_end = 0;
        let folders = folder.split_inclusive(|&byte| byte == b'/').enumerate().map(move |(depth, name)| {
            let parent = &folder[..parent_end];
            parent_end += name.len();
            SplitName { parent, name: &name[..name.len() - 1], depth: Some(depth) }
        });
        let file = SplitName { parent: folder, name: stem(path), depth: None };
        let file = matches!(self, Self::FileNames).then_some(file);
        folders.skip(first_depth).chain(file).filter(|found| keyword_role(found.name).is_some())
    }

    /// No layout unless the rule matches every path, or some names are plainly splits.
    fn apply(self, paths: &[&[u8]]) -> Option<SplitLayout> {
        let first_name = |path| self.names_on(path).next();
        // A file at the top is in no class's folder either, so it does not speak against a split's.
        let is_loose = |path: &[u8]| matches!(self, Self::Folders { .. }) && !path.contains(&b'/');
        if paths.iter().all(|path| is_loose(path) || first_name(path).is_some()) {
            return Some(SplitLayout::of_names(paths.iter().map(|path| first_name(path))))
                .filter(|layout| layout.count() > 0);
        }
        let mut split_of_pattern = HashMap::new();
        let mut plain_patterns = BTreeSet::new();
        for found in paths.iter().flat_map(|path| self.names_on(path)) {
            let split = split_in_name(found.name);
            if *split_of_pattern.entry(found.pattern()).or_insert_with(|| split.clone()) != split {
                plain_patterns.insert(besides_split(found.name));
            }
        }
        let is_plain =
            |found: &SplitName| is_bare_split(found.name) || plain_patterns.contains(&besides_split(found.name));
        let plain_names = paths.iter().map(|path| self.names_on(path).find(is_plain));
        (!plain_patterns.is_empty()).then(|| SplitLayout::of_names(plain_names))
    }
}

impl SplitLayout {
    pub fn find(paths: &[&[u8]], remarks: &mut Remarks) -> Self {
        if let Some(layout) = Self::of_numbered_shards(paths) {
            remarks.note("splits from file names");
            return layout;
        }
        // In `train_test_data/train` beside `train_test_data/test`, the outer name tells nothing apart.
        let below_shared = NameRule::Folders { from_depth: shared_depth(paths) };
        let by_folders = below_shared.apply(paths).filter(|layout| layout.count() > 1);
        if let Some(layout) = by_folders.or_else(|| NameRule::Folders { from_depth: 0 }.apply(paths)) {
            remarks.note("splits from folder names");
            return layout;
        }
        if let Some(layout) = NameRule::FileNames.apply(paths) {
            remarks.note("splits from file names");
            return layout;
        }
        Self::default()
    }

    /// The splits in names such as `SPLIT-00000-of-00003.parquet`. In `data/` any name is a split's. Elsewhere the
    /// names must tell the files apart where no folder does, or have a role, since `part` and `shard` are common.
    pub fn of_numbered_shards(paths: &[&[u8]]) -> Option<Self> {
        let numbered = || paths.iter().filter_map(|path| Some((folder_of(path), numbered_shard_name(path)?)));
        let names: BTreeSet<&[u8]> = numbered().map(|(_, name)| name.as_bytes()).collect();
        let is_in_data = numbered().any(|(folder, _)| folder == b"data/");
        let folder_splits: HashSet<String> =
            numbered().filter_map(|(folder, _)| folders_of(folder).filter_map(split_in_name).last()).collect();
        let has_role = names.iter().any(|name| split_role(name).is_some());
        if !(is_in_data || (has_role && folder_splits.len() < 2) || (names.len() > 1 && folder_splits.is_empty())) {
            return None;
        }
        // `k400_train` beside `k400_val` are `train` and `val`.
        let other_words: BTreeSet<_> =
            names.iter().map(|name| keyword_role(name).map(|_| besides_split(name))).collect();
        let keywords: BTreeSet<_> = names.iter().map(|name| split_in_name(name)).collect();
        let go_by_keywords =
            !is_in_data && other_words.len() == 1 && !other_words.contains(&None) && keywords.len() == names.len();
        let split_of = |name: &str| if go_by_keywords { split_in_name(name.as_bytes()) } else { Some(name.to_owned()) };
        let layout =
            Self::collect(paths.iter().map(|path| {
                Some((numbered_shard_name(path).map_or_else(|| split_in_name(stem(path)), split_of)?, None))
            }));
        Some(Self { has_own_names: !is_in_data && !go_by_keywords, ..layout })
    }

    /// Fails where some folders are named as splits and others beside them, which may be splits too, are not.
    ///
    /// Only a path that `lacks_split` otherwise is in doubt. A folder is a class if the user has given the
    /// classes, or if it `may_be_class` and holds no folders as a split does.
    pub fn check(
        &self,
        paths: &[&[u8]],
        lacks_split: impl Fn(usize) -> bool,
        may_be_class: impl Fn(usize) -> bool,
        has_classes: bool,
    ) -> Result<()> {
        let looks_like_split = |index: usize| {
            let found = NameRule::Folders { from_depth: 0 }.names_on(paths[index]).next()?;
            let holds_folders = folders_of(paths[index]).count() > found.depth? + 1;
            let is_class = has_classes || (may_be_class(index) && !holds_folders);
            found.depth.filter(|_| self.count() == 0 && is_plain_split(found.name) && !is_class)
        };
        let split_folder_of =
            |index: usize| enclosing_folders(paths[index]).nth(self.depth(index).or_else(|| looks_like_split(index))?);
        let split_folders: HashSet<&[u8]> = (0..paths.len()).filter_map(split_folder_of).collect();
        let parents: HashSet<&[u8]> = split_folders.iter().map(|folder| parent_folder(folder)).collect();
        let strays =
            (0..paths.len()).filter(|&index| !parents.is_empty() && self.name(index).is_empty() && lacks_split(index));
        let beside_splits =
            strays.filter_map(|index| enclosing_folders(paths[index]).find(|it| parents.contains(parent_folder(it))));
        let siblings: BTreeSet<&[u8]> = beside_splits.filter(|folder| !split_folders.contains(folder)).collect();
        let Some(split) = split_folders.iter().min().filter(|_| !siblings.is_empty()) else { return Ok(()) };
        let name = |folder: &[u8]| String::from_utf8_lossy(&folder[..folder.len() - 1]).into_owned();
        Err(Error::data(format!(
            "{} is named as a split, but not {}: move those, or give each split's `path` in datasets.toml, \
             or its `classes` if these are no splits",
            quoted_bytes(&split[..split.len() - 1]),
            listed(&siblings.into_iter().map(name).collect::<Vec<_>>())
        )))
    }

    /// Whether the splits have names that keywords alone would not give them.
    pub fn has_own_names(&self) -> bool {
        self.has_own_names
    }

    /// Only top folders that are bare keywords count. This suits a folder that the user has made one split of.
    pub fn of_top_folders(paths: &[&[u8]]) -> Self {
        let top_folders = || paths.iter().map(|path| folders_of(path).next());
        let split_of =
            |folder: Option<&[u8]>| Some((split_in_name(folder.filter(|name| is_bare_split(name))?)?, Some(0)));
        let layout = Self::collect(top_folders().map(split_of));
        // One such name among others is a class: `train` next to `bus` and `car`.
        if layout.count() > 1 || top_folders().flatten().all(is_bare_split) { layout } else { Self::default() }
    }

    /// How many splits there are.
    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// Whether the splits are folders.
    pub fn has_folders(&self) -> bool {
        self.has_folders
    }

    /// The split of the path at an index, or an empty name.
    pub fn name(&self, index: usize) -> &str {
        self.get(index).map_or("", |found| &self.names[found.name])
    }

    /// How many folders lie above the split's folder, if the path at an index has one.
    pub fn depth(&self, index: usize) -> Option<usize> {
        self.get(index)?.depth
    }

    fn get(&self, index: usize) -> Option<&SplitMatch> {
        self.matches.get(index)?.as_ref()
    }

    fn of_names<'a>(names: impl Iterator<Item = Option<SplitName<'a>>>) -> Self {
        Self::collect(names.map(|found| Some((split_in_name(found?.name)?, found?.depth))))
    }

    /// From the name of each path's split, and the depth of the folder that holds it.
    pub fn collect(splits: impl Iterator<Item = Option<(String, Option<usize>)>>) -> Self {
        let mut layout = Self::default();
        let mut indices = HashMap::new();
        for split in splits {
            let found = split.map(|(name, depth)| {
                let name = *indices.entry(name).or_insert_with_key(|name: &String| {
                    layout.names.push(name.clone());
                    layout.names.len() - 1
                });
                layout.has_folders |= depth.is_some();
                SplitMatch { name, depth }
            });
            layout.matches.push(found);
        }
        layout
    }
}

fn parent_folder(folder: &[u8]) -> &[u8] {
    folder_of(&folder[..folder.len() - 1])
}

/// How many folders all the paths start with.
fn shared_depth(paths: &[&[u8]]) -> usize {
    let first = paths.first().copied().unwrap_or_default();
    let shared_with_first = |path: &&[u8]| folders_of(path).zip(folders_of(first)).take_while(|(a, b)| a == b).count();
    paths.iter().map(shared_with_first).min().unwrap_or(0)
}
