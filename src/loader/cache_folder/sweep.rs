//! Counts what is in the folder, and deletes what is least likely to be wanted. Nobody else may have the ledger open.

use std::fs;
use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::files::{self, FileKind, Lifetime, footprint};

/// Our own folder, with the ledger and a run's folder in it.
pub(super) const BASE_BYTES: u64 = 4 * 4096;

/// How much is lost by deleting an entry, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    OutOfReach,
    OfIdleRun,
    /// It goes only if the folder is over its bound.
    Wanted,
}

pub(super) struct Sweep<'a> {
    pub root: &'a Path,
    pub own_run: &'a Path,
    pub capacity: u64,
    /// The bytes that should be free afterwards.
    pub wanted_free: u64,
    /// The epochs whose entries this run may still want.
    pub in_reach: RangeInclusive<u64>,
}

pub(super) struct Swept {
    pub used: u64,
    /// By other runs that are under way.
    pub used_by_others: u64,
    /// Another sweep could free more.
    pub has_more: bool,
}

impl Sweep<'_> {
    pub fn run(&self) -> io::Result<Swept> {
        let mut swept = Swept { used: BASE_BYTES, used_by_others: 0, has_more: false };
        let mut entries: Vec<(Worth, PathBuf, u64)> = Vec::new();
        let mut other_runs = Vec::new();
        for run in fs::read_dir(self.root)? {
            let run = run?;
            if !run.file_type()?.is_dir() || !run.file_name().to_str().is_some_and(|name| files::is_hex(name, 16)) {
                continue;
            }
            let run = run.path();
            let is_own = run == self.own_run;
            let RunFiles { entries: own_entries, partial_bytes, is_under_way } = list_run(&run)?;
            let bytes = partial_bytes + own_entries.iter().map(|(_, _, bytes)| bytes).sum::<u64>();
            swept.used += bytes + if is_own { 0 } else { footprint(1) };
            if is_under_way && !is_own {
                swept.used_by_others += bytes;
                continue;
            }
            for (lifetime, path, bytes) in own_entries {
                let worth = match lifetime {
                    _ if !is_own => Worth::OfIdleRun,
                    Lifetime::Epoch(epoch) if !self.in_reach.contains(&epoch) => Worth::OutOfReach,
                    _ => Worth::Wanted,
                };
                entries.push((worth, path, bytes));
            }
            if !is_own {
                other_runs.push(run);
            }
        }

        entries.sort_by_key(|&(worth, ..)| worth);
        for (worth, path, bytes) in entries {
            let wanted_free = if worth == Worth::Wanted { 0 } else { self.wanted_free };
            if swept.used.saturating_add(wanted_free) <= self.capacity {
                swept.has_more = worth != Worth::Wanted;
                break;
            }
            if fs::remove_file(path).is_ok() {
                swept.used -= bytes;
            }
        }
        for run in other_runs {
            // This fails unless it is empty.
            if fs::remove_dir(run).is_ok() {
                swept.used -= footprint(1);
            }
        }
        Ok(swept)
    }
}

struct RunFiles {
    entries: Vec<(Lifetime, PathBuf, u64)>,
    partial_bytes: u64,
    is_under_way: bool,
}

/// On the way, it deletes what dead processes left unfinished.
fn list_run(run: &Path) -> io::Result<RunFiles> {
    let mut listed = RunFiles { entries: Vec::new(), partial_bytes: 0, is_under_way: false };
    for file in fs::read_dir(run)? {
        let file = file?;
        let Some(kind) = file.file_name().to_str().and_then(FileKind::of) else { continue };
        let Some(metadata) = file.metadata().ok().filter(fs::Metadata::is_file) else { continue };
        let path = file.path();
        let bytes = footprint(metadata.len());
        match kind {
            FileKind::Entry(lifetime) => listed.entries.push((lifetime, path, bytes)),
            FileKind::Partial(claim) if files::is_held(&run.join(&claim)) => listed.partial_bytes += bytes,
            FileKind::Claim | FileKind::Rank(_) if files::is_held(&path) => listed.is_under_way = true,
            _ => {
                if fs::remove_file(path).is_err() {
                    listed.partial_bytes += bytes;
                }
            }
        }
    }
    Ok(listed)
}
