//! Which split each file of a tree is in, by Hugging Face's rules.
//!
//! The first rule that matches decides: `data/SPLIT-00000-of-00001.*`, keywords in folder names at
//! any depth, keywords in file names. Hugging Face drops the files that the rule does not match, so
//! a class called `training dog` would be all that is left of Kinetics. Here, a rule that leaves
//! files over holds only if two names differ in nothing but their split, as `train_a` and `test_a` do.

use std::collections::{BTreeSet, HashMap};

use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::{
    besides_split, folders_of, is_bare_split, keyword_role, split_extension, split_folder, split_in_name,
    split_of_numbered_shard,
};
use crate::catalog::summary::Remarks;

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
        let (folder, file) = split_folder(path);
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
        let file = SplitName { parent: folder, name: split_extension(file).0, depth: None };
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
        if paths.iter().any(|path| split_of_numbered_shard(path).is_some()) {
            remarks.note("splits from file names");
            return Self::collect(paths.iter().map(|path| Some((split_of_numbered_shard(path)?.to_owned(), None))));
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
        remark_on_unused_keywords(paths, remarks);
        Self::default()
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

    fn collect(splits: impl Iterator<Item = Option<(String, Option<usize>)>>) -> Self {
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

/// Says that a name in which Hugging Face would see a split is taken as an ordinary one.
fn remark_on_unused_keywords(paths: &[&[u8]], remarks: &mut Remarks) {
    let remark =
        |name| format!("{} is not taken for a split, since the names beside it are not splits", quoted_bytes(name));
    let in_folders =
        || paths.iter().filter_map(|path| Some((path, NameRule::Folders { from_depth: 0 }.names_on(path).next()?)));
    // A class rarely has folders inside it, and a split nearly always does.
    let holds_folders =
        |(path, found): &(&&[u8], SplitName)| found.depth.is_some_and(|depth| folders_of(path).count() > depth + 1);
    if let Some((_, found)) = in_folders().find(holds_folders) {
        remarks.warn(remark(found.name) + ": if it is one, give each split's `path` in datasets.toml");
    } else if let Some((_, found)) = in_folders().next() {
        remarks.note(remark(found.name));
    } else if let Some(found) = paths.iter().find_map(|path| NameRule::FileNames.names_on(path).next()) {
        remarks.note(remark(found.name));
    }
}

/// How many folders all the paths start with.
fn shared_depth(paths: &[&[u8]]) -> usize {
    let first = paths.first().copied().unwrap_or_default();
    let shared_with_first = |path: &&[u8]| folders_of(path).zip(folders_of(first)).take_while(|(a, b)| a == b).count();
    paths.iter().map(shared_with_first).min().unwrap_or(0)
}
