//! Lists the files below a folder. Links are followed, but no folder is read twice.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::copies::{PrepareTraces, refuse_unfinished_copy};
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::{Location, as_path, folder_of, folders_of, is_bare_split, is_image, is_litter, stem};

/// The files below a folder. All paths are relative to it, and those of folders end in a slash.
pub(crate) struct FileTree {
    /// Sorted folder by folder.
    pub files: Vec<Vec<u8>>,
    /// Sorted, and none inside another. The root is not among them.
    pub prepared_folders: Vec<PreparedFolder>,
    /// The innermost folders that have numbered images, sorted as the files are.
    pub frames: Vec<FrameFolder>,
    /// Each path that was not followed, with the one under which its folder was read.
    pub aliases: Vec<[Vec<u8>; 2]>,
}

pub(crate) struct FrameFolder {
    /// One image is enough, where there may be millions.
    pub first: Vec<u8>,
    pub has_several: bool,
}

/// The folder of an image, without a final slash. It is empty for the root.
pub(crate) fn frames_folder(image: &[u8]) -> &[u8] {
    let folder = folder_of(image);
    folder.strip_suffix(b"/").unwrap_or(folder)
}

pub(crate) struct PreparedFolder {
    pub path: Vec<u8>,
    /// Why the folder cannot be read, if `prepare` did not finish there.
    pub finished: Result<()>,
}

impl FileTree {
    /// Leaves out hidden files and litter. Of files, only symbolic links cost a `stat`.
    pub fn below(root: &Location, mut is_wanted: impl FnMut(&[u8]) -> bool) -> Result<Self> {
        let Some(root_path) = root.local() else {
            let message = "a folder cannot be listed at a URL: give the URL of a list or of shards";
            return Err(Error::new(ErrorKind::Unsupported, message).in_file(root.source()));
        };
        let real_root = root_path.canonicalize().map_err(|cause| unreadable(root_path, cause))?;
        refuse_unfinished_copy(root)?;
        let top =
            FolderVisit { is_in_copies: false, links: 0, depth: 0, path: Vec::new(), real_path: real_root.clone() };
        let mut walk = Walk {
            root: root_path,
            real_root,
            waiting: BinaryHeap::from([Reverse(top)]),
            first_paths: HashMap::new(),
            split_aliases: HashSet::new(),
            tree: Self { files: Vec::new(), prepared_folders: Vec::new(), frames: Vec::new(), aliases: Vec::new() },
        };
        while let Some(Reverse(visit)) = walk.waiting.pop() {
            if walk.claim(&visit) {
                walk.read_folder(&visit, &mut is_wanted)?;
            } else {
                walk.tree.aliases.push([visit.path, walk.first_paths[&visit.real_path].clone()]);
            }
        }
        let mut tree = walk.tree;
        tree.files.sort_unstable_by(|a, b| folder_by_folder(a, b));
        tree.frames.sort_unstable_by(|a, b| folder_by_folder(folder_of(&a.first), folder_of(&b.first)));
        tree.frames.dedup_by(|inner, outer| {
            let is_inside = inner.first.starts_with(folder_of(&outer.first));
            if is_inside {
                std::mem::swap(inner, outer);
            }
            is_inside
        });
        tree.prepared_folders.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(tree)
    }

    /// Fails if one folder has two names side by side, since either may be its class or its split.
    pub fn refuse_twin_folders(&self) -> Result<()> {
        let parent = |folder: &[u8]| folder_of(frames_folder(folder)).to_vec();
        let has_files = |folder: &[u8]| {
            self.files.iter().chain(self.frames.iter().map(|it| &it.first)).any(|it| it.starts_with(folder))
        };
        match self.aliases.iter().find(|[alias, first]| parent(alias) == parent(first) && has_files(first)) {
            Some([alias, first]) => Err(Error::data(format!(
                "{} and {} lead to one folder: remove a link, or list the videos in a table",
                quoted_bytes(alias),
                quoted_bytes(first)
            ))),
            None => Ok(()),
        }
    }

    /// The prepared folder that a file is in.
    pub fn prepared_folder_of(&self, file: &[u8]) -> Option<&PreparedFolder> {
        let after = self.prepared_folders.partition_point(|folder| folder.path.as_slice() <= file);
        self.prepared_folders[..after].last().filter(|folder| file.starts_with(&folder.path))
    }

    /// Leaves out the prepared folders that `keep` does not want. Those that stay must be finished.
    pub fn retain_prepared(&mut self, mut keep: impl FnMut(&[u8]) -> bool) -> Result<()> {
        for folder in std::mem::take(&mut self.prepared_folders) {
            if keep(&folder.path) {
                folder.finished.clone()?;
                self.prepared_folders.push(folder);
            } else {
                self.files.retain(|file| !file.starts_with(&folder.path));
            }
        }
        Ok(())
    }
}

/// A way to a folder. The most direct ways sort first, so that a folder is listed under its own name if it can be.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FolderVisit {
    is_in_copies: bool,
    links: usize,
    depth: usize,
    path: Vec<u8>,
    real_path: PathBuf,
}

struct Walk<'a> {
    root: &'a Path,
    real_root: PathBuf,
    waiting: BinaryHeap<Reverse<FolderVisit>>,
    /// The path under which each real folder was read.
    first_paths: HashMap<PathBuf, Vec<u8>>,
    /// The real folders that were read again, each with the split that it was read for.
    split_aliases: HashSet<(PathBuf, Vec<u8>)>,
    tree: FileTree,
}

impl Walk<'_> {
    /// Whether to read this folder. It may serve once in each split, as where `val` is a link to `test`.
    fn claim(&mut self, visit: &FolderVisit) -> bool {
        let Some(first_path) = self.first_paths.get(&visit.real_path) else {
            self.first_paths.insert(visit.real_path.clone(), visit.path.clone());
            return true;
        };
        other_split(first_path, &visit.path)
            .is_some_and(|split| self.split_aliases.insert((visit.real_path.clone(), split.to_ascii_lowercase())))
    }

    fn read_folder(&mut self, visit: &FolderVisit, mut is_wanted: impl FnMut(&[u8]) -> bool) -> Result<()> {
        let folder = if visit.depth == 0 { self.root.to_owned() } else { self.root.join(as_path(&visit.path)) };
        let mut traces = PrepareTraces::default();
        let mut subfolders = Vec::new();
        let mut frames: Option<FrameFolder> = None;
        for entry in fs::read_dir(&folder).map_err(|cause| unreadable(&folder, cause))? {
            let entry = entry.map_err(|cause| unreadable(&folder, cause))?;
            let name = entry.file_name();
            traces.add(&name);
            if is_hidden(name.as_encoded_bytes()) {
                continue;
            }
            let path = [&visit.path, name.as_encoded_bytes()].concat();
            match EntryKind::of(&entry).map_err(|cause| unreadable(&entry.path(), cause))? {
                EntryKind::File if is_wanted(&path) => self.tree.files.push(path),
                // `poster.jpg` does not make its folder a video.
                EntryKind::File if is_image(&path) && stem(&path).iter().any(u8::is_ascii_digit) => {
                    frames = Some(match frames {
                        Some(earlier) => FrameFolder { first: earlier.first.min(path), has_several: true },
                        None => FrameFolder { first: path, has_several: false },
                    });
                }
                EntryKind::Folder => subfolders.push((path, visit.real_path.join(name), visit.links)),
                // A link to a folder above the root would bring in all that lies beside the dataset.
                EntryKind::LinkToFolder(target) if !self.real_root.starts_with(&target) => {
                    subfolders.push((path, target, visit.links + 1));
                }
                _ => {}
            }
        }

        let starts_copies = traces.is_output_folder() && visit.depth > 0 && !visit.is_in_copies;
        if starts_copies {
            let finished = traces.check_finished(&folder);
            self.tree.prepared_folders.push(PreparedFolder { path: visit.path.clone(), finished });
        } else if !visit.is_in_copies {
            traces.check_finished(&folder)?;
        } else if let Some(outer) =
            self.tree.prepared_folders.iter_mut().find(|outer| visit.path.starts_with(&outer.path))
        {
            outer.finished = outer.finished.clone().and(traces.check_finished(&folder));
        }
        let is_in_copies = visit.is_in_copies || starts_copies;
        self.tree.frames.extend(frames.filter(|_| !is_in_copies));
        for (mut path, real_path, links) in subfolders {
            path.push(b'/');
            self.waiting.push(Reverse(FolderVisit { is_in_copies, links, depth: visit.depth + 1, path, real_path }));
        }
        Ok(())
    }
}

enum EntryKind {
    /// Also a broken link, which stays in the catalog to be reported as missing.
    File,
    Folder,
    LinkToFolder(PathBuf),
    Other,
}

impl EntryKind {
    fn of(entry: &DirEntry) -> io::Result<Self> {
        let own_type = entry.file_type()?;
        if own_type.is_dir() {
            return Ok(Self::Folder);
        }
        if !own_type.is_symlink() {
            return Ok(if own_type.is_file() { Self::File } else { Self::Other });
        }
        Ok(match entry.path().metadata() {
            Ok(target) if target.is_dir() => Self::LinkToFolder(entry.path().canonicalize()?),
            Ok(target) if !target.is_file() => Self::Other,
            _ => Self::File,
        })
    }
}

/// The split of the second path, if the two differ in nothing but their splits.
fn other_split<'a>(first: &[u8], second: &'a [u8]) -> Option<&'a [u8]> {
    if folders_of(first).count() != folders_of(second).count() {
        return None;
    }
    let mut differences = folders_of(first).zip(folders_of(second)).filter(|(a, b)| a != b);
    let (first_split, second_split) = differences.next()?;
    let are_two_splits =
        is_bare_split(first_split) && is_bare_split(second_split) && !first_split.eq_ignore_ascii_case(second_split);
    (are_two_splits && differences.next().is_none()).then_some(second_split)
}

/// Puts `a/z` before `a b/c`, though a space sorts before a slash.
pub(super) fn folder_by_folder(a: &[u8], b: &[u8]) -> Ordering {
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let next = |path: &[u8]| path.get(shared).map(|&byte| if byte == b'/' { 0 } else { byte });
    next(a).cmp(&next(b))
}

fn is_hidden(name: &[u8]) -> bool {
    name.starts_with(b".") || name == b"lost+found" || is_litter(name)
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    Error::io("read the folder", cause).in_file(path.display())
}
