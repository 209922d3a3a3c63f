//! Which folder on a video's path is its class.

use std::collections::HashMap;
use std::ops::Range;

use super::splits::SplitLayout;
use crate::catalog::message::{Remarks, quoted_bytes};
use crate::catalog::paths::{besides_split, folders_of, is_bare_split, keyword_role};

/// The place of the class among the folders of each of a list of relative paths.
pub(crate) struct ClassFolders<'a> {
    paths: &'a [&'a [u8]],
    splits: &'a SplitLayout,
    /// The indices of the paths that take their classes from their folders.
    videos: Range<usize>,
    place: ClassPlace,
    /// How many folders at that place wrap the classes.
    wrappers: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum ClassPlace {
    /// `train/cat/x.mp4`, or `cat/x.mp4` where there are no split folders.
    BelowSplit,
    /// `cat/train/x.mp4`
    AboveSplit,
    /// `train_cat/x.mp4` beside `train_dog/x.mp4`
    SplitItself,
    Nowhere,
}

impl<'a> ClassFolders<'a> {
    /// The class is the first folder below the split's, if there is one.
    pub fn outermost(paths: &'a [&'a [u8]], splits: &'a SplitLayout, videos: Range<usize>) -> Self {
        Self { paths, splits, videos, place: ClassPlace::BelowSplit, wrappers: 0 }
    }

    /// The class is the first folder that tells the videos of one split apart.
    pub fn find(paths: &'a [&'a [u8]], splits: &'a SplitLayout, videos: Range<usize>) -> Self {
        let mut classes = Self::outermost(paths, splits, videos);
        // Archives often unpack as `train/train/...`.
        let repeats_split = |index| {
            let inner = classes.candidates(index).next().filter(|name| is_bare_split(name));
            inner.is_some_and(|name| keyword_role(name) == keyword_role(splits.name(index).as_bytes()))
        };
        if splits.count() > 1 && classes.videos.clone().all(repeats_split) {
            classes.wrappers = 1;
        }
        let is_below_split = |index| splits.depth(index).is_some() && classes.class(index).is_some();
        if !splits.has_folders() || classes.videos.clone().any(is_below_split) {
            match classes.first_difference() {
                Some(level) => classes.wrappers = level,
                // As in `data/train_1.mp4` beside `data/test_1.mp4`.
                None if splits.count() > 1 && !splits.has_folders() => classes.place = ClassPlace::Nowhere,
                None => {}
            }
            return classes;
        }
        let above = Self { place: ClassPlace::AboveSplit, ..Self::outermost(paths, splits, classes.videos.clone()) };
        if let Some(wrappers) = above.first_difference() {
            return Self { wrappers, ..above };
        }
        if classes.split_folders_tell_apart() {
            return Self { place: ClassPlace::SplitItself, wrappers: 0, ..classes };
        }
        classes
    }

    /// The class's folder on the path at an index.
    pub fn class(&self, index: usize) -> Option<&'a [u8]> {
        self.candidates(index).nth(self.wrappers)
    }

    /// Says where the classes came from, with an example if a deeper folder could have been meant.
    pub fn describe(&self, remarks: &mut Remarks) {
        if self.videos.clone().all(|index| self.class(index).is_none()) {
            return;
        }
        let with_inner_folder =
            |index| Some((self.class(index)?, self.candidates(index).skip(self.wrappers + 1).last()?));
        match self.videos.clone().find_map(with_inner_folder) {
            Some((class, inner)) => remarks.note(format!(
                "classes from folders such as {}, not from those inside them, such as {}",
                quoted_bytes(class),
                quoted_bytes(inner)
            )),
            None => remarks.note("classes from folder names"),
        }
    }

    /// The folders that may be a video's class, outermost first.
    fn candidates(&self, index: usize) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let (skipped, count) = match (self.splits.depth(index), self.place) {
            (_, ClassPlace::Nowhere) => (0, 0),
            (Some(depth), ClassPlace::BelowSplit) => (depth + 1, usize::MAX),
            (Some(depth), ClassPlace::AboveSplit) => (0, depth),
            (Some(depth), ClassPlace::SplitItself) => (depth, 1),
            (None, ClassPlace::BelowSplit) if self.splits.has_folders() => (0, 0),
            (None, _) => (0, usize::MAX),
        };
        folders_of(self.paths[index]).skip(skipped).take(count)
    }

    /// The first level at which the videos lie in several folders, if all that are in folders reach it.
    fn first_difference(&self) -> Option<usize> {
        let is_stray = |index| self.splits.has_folders() && self.splits.depth(index).is_none();
        let in_folders = || self.videos.clone().filter(|&index| !is_stray(index) && self.class(index).is_some());
        for level in self.wrappers.. {
            let mut names = in_folders().map(|index| self.candidates(index).nth(level));
            let first = names.next()??;
            let mut differs = false;
            for name in names {
                differs |= name? != first;
            }
            if differs {
                return Some(level);
            }
        }
        None
    }

    /// Whether one split has several folders whose names differ in more than their numbers.
    fn split_folders_tell_apart(&self) -> bool {
        let mut words_of_split = HashMap::new();
        self.videos.clone().any(|index| {
            let Some(depth) = self.splits.depth(index) else { return false };
            let words = folders_of(self.paths[index]).nth(depth).map(besides_split);
            *words_of_split.entry(self.splits.name(index)).or_insert_with(|| words.clone()) != words
        })
    }
}
