//! The clip cache's folder: it takes a key and bytes, and gives back those bytes or a miss. What to keep there
//! is decided in `loader::caching`.
//!
//! ```text
//! FOLDER/tch-video-clips/ledger               the bytes in use, and the lock for changing that count
//!                        gate                 locked by all who change files, and by a sweep alone
//!                        turnstile            locked on the way to the gate
//!                        RUN/3.rank           locked while that rank is running
//!                        RUN/17-0.pass        locked during a pass over that video and group
//!                        RUN/17-0.HEX.part    an entry that the pass is writing
//!                        RUN/5-HEX.clip       an entry for epoch 5
//!                        RUN/all-HEX.clip     an entry for every epoch
//! ```
//!
//! A run is one set of a dataset's settings. The system frees a dead process's locks, so nobody waits for it.

mod entry;
mod files;
mod ledger;
mod store;
mod sweep;

pub(crate) use entry::{EntryReader, EntryWriter};
pub(crate) use files::{EntryKey, Lifetime};
pub(crate) use store::{PassClaim, Store, Trouble};

#[cfg(test)]
mod tests;
