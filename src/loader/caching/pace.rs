//! How many epochs a pass cuts for, so that the cache stays within its room and the epochs take equally long.
//!
//! If each pass cuts for `n` later epochs, and the videos' passes are spread evenly over the epochs, then the average
//! video has `n / 2` epochs' clips waiting. The first passes all fall in one epoch, so they spread the later ones by
//! stopping anywhere from 0 to `n` epochs ahead.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The share of the room that is planned for. The rest takes up chance, and the passes that are under way.
pub(super) const PLANNED_SHARE: f64 = 0.92;
/// With room for fewer epochs than this, too few clips are served to be worth the bookkeeping.
pub(super) const LEAST_USEFUL_ROOM: f64 = 0.1;

pub(super) struct Pace {
    /// How many epochs' clips fit in the cache.
    pub room_in_epochs: f64,
    /// The epochs that are left after the present one.
    pub epochs_left: u64,
}

impl Pace {
    /// The number of later epochs that a pass over this video cuts for.
    pub fn epochs_ahead(&self, video: usize, epoch: u64, is_first_epoch: bool) -> u64 {
        let fraction = |bits: u64| bits as f64 / 2f64.powi(64);
        let longest = self.longest();
        let ahead = match is_first_epoch {
            _ if longest.is_infinite() => longest,
            // The golden ratio spreads consecutive numbers evenly.
            true => (longest + 1.0) * fraction((video as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)),
            // A fraction of an epoch is met by that share of the passes.
            false => longest + fraction(xxh3_64_with_seed(&(video as u64).to_le_bytes(), epoch)),
        };
        (ahead as u64).min(self.epochs_left)
    }

    /// The most that any pass looks ahead, if the run went on.
    pub fn longest(&self) -> f64 {
        let room = self.room_in_epochs * PLANNED_SHARE;
        let left = self.epochs_left as f64;
        if self.room_in_epochs >= left {
            f64::INFINITY
        } else if 2.0 * room > left {
            // Many passes stop at the run's end, which leaves room for the others to go further.
            left * left / (2.0 * (left - room))
        } else {
            // A mix of two whole numbers. The longer passes' clips also wait longer, so they weigh more than their share.
            let shorter = (2.0 * room).floor();
            shorter + (shorter + 1.0) * (room - shorter / 2.0) / (shorter + 1.0 - room)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn staggered_passes_fill_the_room_and_come_evenly() {
        const VIDEOS: usize = 2000;
        const EPOCHS: u64 = 40;
        for room_in_epochs in [0.3, 1.0, 2.7, 6.0, 25.0, 39.0] {
            let mut waiting = [0u64; VIDEOS];
            let (mut passes, mut fullest) = (Vec::new(), 0.0f64);
            for epoch in 0..EPOCHS {
                let pace = Pace { room_in_epochs, epochs_left: EPOCHS - 1 - epoch };
                passes.push(waiting.iter().filter(|&&clips| clips == 0).count());
                for (video, clips) in waiting.iter_mut().enumerate() {
                    *clips = clips.checked_sub(1).unwrap_or_else(|| pace.epochs_ahead(video, epoch, epoch == 0));
                }
                fullest = fullest.max(waiting.iter().sum::<u64>() as f64 / VIDEOS as f64 / room_in_epochs);
            }
            assert!((0.85..1.05).contains(&fullest), "{fullest} of {room_in_epochs}");
            let most = *passes[1..].iter().max().unwrap() as f64;
            assert!(most <= 1.3 * VIDEOS as f64 / (1.0 + 2.0 * room_in_epochs * PLANNED_SHARE), "{passes:?}");
        }
    }
}
