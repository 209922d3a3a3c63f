//! Which earlier line each new one replaces, and the order of them all. No line is held for longer than it is used.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::line::{Line, Subject};
use super::lines_file::LinesFile;
use super::owners::{Owner, Owners, UNKNOWN_SIZES, key_of};
use super::workload::Workload;
use crate::base::error::Result;
use crate::base::interrupt;

#[derive(Clone, Copy)]
pub(super) struct Merge<'a> {
    pub earlier: &'a LinesFile,
    pub earlier_owners: &'a Owners,
    pub workload: &'a Workload,
    pub made: &'a Owners,
    /// The folder's id for each of the workload's classes.
    pub class_ids: &'a [usize],
}

/// How alike two lines about one subject must be, to be paired in a round.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    LabelAndSample,
    Label,
    Any,
}

impl<'a> Merge<'a> {
    /// The new lines fill the places of their counterparts, in their own order, so a second run changes nothing. What
    /// is left of them follows the last such place. `subjects` are those of the earlier lines.
    pub fn lines(self, subjects: Vec<Subject>, root: &Path) -> Result<impl Iterator<Item = Result<Line>> + use<'a>> {
        let garbled = self.garbled_paths(root);
        let pairs = self.counterparts(subjects)?;
        let mut is_replaced = vec![false; self.earlier.len()];
        pairs.iter().flatten().for_each(|&place| is_replaced[place as usize] = true);
        let arrivals_end = is_replaced.iter().rposition(|&it| it).map_or(is_replaced.len(), |last| last + 1);

        let mut arrivals = pairs.into_iter().enumerate().filter_map(move |(entry, place)| {
            let mut line = self.new_line(entry)?;
            let completion = place.map(|place| self.earlier_line(place as usize)).transpose();
            Some(completion.map(|earlier| {
                earlier.inspect(|earlier| line.complete_from(earlier, &self.workload.vocabulary));
                line
            }))
        });
        let mut places = (0..is_replaced.len()).peekable();
        let all = std::iter::from_fn(move || match places.next_if(|&place| place < arrivals_end) {
            Some(place) if is_replaced[place] => arrivals.next(),
            Some(place) => Some(self.earlier_line(place)),
            None => arrivals.next().or_else(|| Some(self.earlier_line(places.next()?))),
        });
        Ok(all.filter(move |line| !line.as_ref().is_ok_and(|line| garbled.contains(&line.path))))
    }

    /// `None` if one of the entry's copies failed.
    fn new_line(self, entry: usize) -> Option<Line> {
        self.workload.finished_line(entry, self.class_ids, self.made)
    }

    /// Fitted to those of its copies that were made again, with another size or start.
    fn earlier_line(self, place: usize) -> Result<Line> {
        let mut line = self.earlier.get(place)?;
        let key = key_of(&line.path);
        let before = self.earlier_owners.get(&key).map_or(UNKNOWN_SIZES, Owner::sizes);
        if let Some(now) = self.made.get(&key).map(Owner::sizes).filter(|&now| now != before) {
            line.resize(before, now);
        }
        line.place_videos(self.made);
        Ok(line)
    }

    /// The first version wrote a name that is not UTF-8 as one that no file has.
    fn garbled_paths(self, root: &Path) -> HashSet<PathBuf> {
        let paths = self.workload.videos.iter().map(|video| &video.path);
        let irregular = paths.filter(|path| path.to_str().is_none() && self.made.contains_key(&key_of(path)));
        let garbled = irregular.map(|path| PathBuf::from(path.to_string_lossy().into_owned()));
        garbled.filter(|path| !root.join(path).exists()).collect()
    }

    /// For each entry, the place of an earlier line about the same subject, if there is one. Equal lines pair first.
    fn counterparts(self, subjects: Vec<Subject>) -> Result<Vec<Option<u32>>> {
        let mut unpaired: BTreeSet<(Subject, u32)> = subjects.into_iter().zip(0..).collect();
        let mut pairs = vec![None; self.workload.entry_count()];
        let mut has_candidates = vec![!unpaired.is_empty(); pairs.len()];
        for likeness in [Likeness::LabelAndSample, Likeness::Label, Likeness::Any] {
            for (entry, is_open) in has_candidates.iter_mut().enumerate().filter(|(_, is_open)| **is_open) {
                interrupt::check()?;
                *is_open = false;
                let Some(line) = self.new_line(entry) else { continue };
                let subject = line.subject();
                for &(_, place) in unpaired.range((subject, 0)..=(subject, u32::MAX)) {
                    *is_open = !self.fits(&line, &self.earlier_line(place as usize)?, likeness);
                    if !*is_open {
                        pairs[entry] = Some(place);
                        break;
                    }
                }
                if let Some(place) = pairs[entry] {
                    unpaired.remove(&(subject, place));
                }
            }
        }
        Ok(pairs)
    }

    fn fits(self, line: &Line, earlier: &Line, likeness: Likeness) -> bool {
        // Another file with the same contents shares the copy, but has no say over the first one's labels.
        let key = key_of(&line.path);
        let owners = self.earlier_owners.get(&key).zip(self.made.get(&key));
        let may_relabel = owners.is_none_or(|(earlier, now)| earlier.identity.name == now.identity.name);
        match earlier.has_label_of(line) {
            true => line.agrees_with(earlier) || likeness != Likeness::LabelAndSample && may_relabel,
            false => likeness == Likeness::Any && may_relabel,
        }
    }
}
