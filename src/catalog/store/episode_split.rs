//! Holds whole episodes out, since neighbouring rows show almost the same.

use std::collections::HashMap;

use super::catalog::Catalog;
use super::part::{EPISODE_SPLITS, Part};
use crate::base::draws::{Permutation, Purpose, Seed};
use crate::base::error::{Result, require};
use crate::catalog::message::listed;

impl Catalog {
    /// The splits `train` and `val`, where `val` has this share of the episodes and each has at least one.
    ///
    /// Outside a robot's dataset, an episode is all the entries of one video. The choice depends on the seed and on
    /// the order of the episodes, so a prepared copy splits as its original does.
    ///
    /// ```
    /// use tch_video::{Catalog, Entry};
    ///
    /// let halves = |video| [0.0, 5.0].map(|start| Entry::new(video).with_segment(start, start + 5.0));
    /// let all = Catalog::from_entries(["a.mp4", "b.mp4", "c.mp4", "d.mp4"].into_iter().flat_map(halves))?;
    /// let (train, val) = all.split_by_episode(0.25, 0)?;
    /// assert_eq!((train.len(), val.len()), (6, 2));
    /// # Ok::<(), tch_video::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the share is not between 0 and 1, there is only one episode, or the catalog has several splits already.
    pub fn split_by_episode(&self, val_share: f64, seed: u64) -> Result<(Self, Self)> {
        let whole = self.with_episode_splits(val_share, seed)?;
        let [train, val] = EPISODE_SPLITS.map(|name| whole.split(name));
        Ok((train?, val?))
    }

    /// With both the splits of [`split_by_episode`](Self::split_by_episode).
    pub(crate) fn with_episode_splits(&self, val_share: f64, seed: u64) -> Result<Self> {
        require!(
            0.0 < val_share && val_share < 1.0,
            "the share of the episodes to hold out must lie between 0 and 1, as 0.1 does, and not be {val_share}"
        );
        let splits = self.splits();
        require!(splits.len() < 2, "there are the splits {} already: take one of them to divide", listed(&splits));
        let (episodes, count) = self.episode_numbers();
        require!(count >= 2, "a split by episode needs two episodes or videos, but the dataset has {count}");
        let held_count = ((count as f64 * val_share).round() as u64).clamp(1, count - 1);
        let shuffle = Permutation::new(count, Seed { seed, epoch: 0 }.draws(Purpose::HeldOut, 0, 0));
        let is_held: Vec<bool> = (0..count).map(|episode| shuffle.get(episode) < held_count).collect();

        let mut episodes = episodes.into_iter();
        let mut parts = Vec::new();
        for (part, rows) in self.by_part() {
            let mut held_out = vec![false; part.end() - part.start];
            rows.zip(&mut episodes).for_each(|(row, episode)| held_out[row] = is_held[episode as usize]);
            parts.push(Part { held_out: Some(held_out.into()), ..part.clone() });
        }
        Ok(Self { parts: parts.into(), taken_split: None, ..self.clone() })
    }

    /// Each entry's, counted in the order in which they first come, and how many there are.
    fn episode_numbers(&self) -> (Vec<u32>, u64) {
        let mut numbers = HashMap::new();
        let number_of = |index: usize| {
            let source = self.source(index);
            let within_source = match self.episode_row(index).and(self.segment(index)) {
                Some(episode) => episode.start.to_bits(),
                None if source.is_absent() => index as u64,
                None => 0,
            };
            let next = numbers.len() as u32;
            *numbers.entry((source, within_source)).or_insert(next)
        };
        let episodes = (0..self.len()).map(number_of).collect();
        (episodes, numbers.len() as u64)
    }
}
