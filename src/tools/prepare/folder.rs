//! The output folder: who may write there, and when it is finished.
//!
//! A workload keeps a folder of its own in there, whose name marks the whole as unfinished. That holds the workload's lines, and
//! `N.started` or `N.done` for each rank. The rank that finds all ranks done writes the listing, and removes it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::line::{CLASSES, LINES, Line, Subject};
use super::lines_file::{self, LinesFile};
use super::listing::{self, Listing};
use super::object::json_text;
use super::owners::Owners;
use super::privacy;
use super::workload::Workload;
use crate::base::atomic_file::{self, Access};
use crate::base::error::{Error, Result, require};
use crate::catalog::{PREPARED_MARKER, UNFINISHED_PREFIX};
use crate::config::Rank;

/// What the marker holds. It is empty in folders of the first version.
const VERSION: &str = "4\n";
/// Holds the id of the workload that finished last. Ranks lock it while they join and leave.
const LAST_WORKLOAD: &str = ".tch-video-last-job";

/// One rank's right to write its share of a workload.
pub(super) struct Claim<'a> {
    root: &'a Path,
    workload: &'a Workload,
    rank: Rank,
    workload_folder: PathBuf,
    /// Locked: by one process alone, or by all the ranks of a workload together.
    marker: Option<File>,
    /// Locked, which tells a rank that is at work from one that was killed.
    started: Option<File>,
}

fn open_for_locking(path: &Path) -> io::Result<File> {
    // NFS wants read access for a shared lock, and write access for an exclusive one.
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// A file system without locks is no reason to stop.
fn is_taken(attempt: Result<(), TryLockError>) -> bool {
    matches!(attempt, Err(TryLockError::WouldBlock))
}

fn names_in(folder: &Path) -> io::Result<HashSet<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// What earlier runs left. Fails, with nothing written, if the workload cannot be added to that.
pub(super) fn survey(root: &Path, workload: &Workload) -> Result<Listing> {
    for name in [LINES, "metadata.csv", CLASSES] {
        let is_foreign = root.join(name).exists() && !root.join(PREPARED_MARKER).exists();
        require!(!is_foreign, "{} already has a {name} of its own; choose another output folder", root.display());
    }
    let version = fs::read_to_string(root.join(PREPARED_MARKER)).unwrap_or_default();
    require!(
        ["", "2", "3", VERSION].map(str::trim).contains(&version.trim()),
        "a newer tch-video prepared {}",
        root.display()
    );
    let listing = Listing::read(root)?;
    require!(
        !version.is_empty() || listing.lines.is_empty() || workload.sharing.file.is_empty(),
        "{} is of the first version, which cannot hold views; choose another output folder",
        root.display()
    );
    listing.class_ids_for(workload, root)?;
    Ok(listing)
}

impl<'a> Claim<'a> {
    /// Marks the folder as unfinished.
    pub fn take(root: &'a Path, workload: &'a Workload, rank: Rank) -> Result<Self> {
        let workload_folder = root.join(format!("{UNFINISHED_PREFIX}-{}-{}", workload.id, rank.world_size()));
        let mut claim = Self { root, workload, rank, workload_folder, marker: None, started: None };
        fs::create_dir_all(&claim.workload_folder).map_err(|cause| claim.failed(cause))?;
        let _turn = claim.take_turn()?;
        if !claim.lock().map_err(|cause| claim.failed(cause))? {
            // It is empty unless the workload had begun before.
            let _ = fs::remove_dir(&claim.workload_folder);
            return Err(Error::argument(format!("another run is writing to {}", root.display())));
        }
        let _ = fs::remove_file(claim.record(rank.index(), "done"));
        if !claim.workload_folder.join(LINES).exists() {
            lines_file::write(&claim.workload_folder.join(LINES), claim.limit_for_lines(), workload.lines().map(Ok))?;
        }
        Ok(claim)
    }

    fn failed(&self, cause: io::Error) -> Error {
        Error::io("use the output folder", cause).in_file(self.root.display())
    }

    /// Names and captions are as private as the first video.
    fn limit_for_lines(&self) -> Option<Access> {
        privacy::limit_for(&self.workload.videos.first()?.source, self.root)
    }

    fn record(&self, rank: usize, state: &str) -> PathBuf {
        self.workload_folder.join(format!("{rank}.{state}"))
    }

    /// No other rank joins or leaves until the file is closed.
    fn take_turn(&self) -> Result<File> {
        let file = open_for_locking(&self.root.join(LAST_WORKLOAD)).map_err(|cause| self.failed(cause))?;
        let _ = file.lock();
        Ok(file)
    }

    /// `false` if another workload is at work, or another process with this rank.
    fn lock(&mut self) -> io::Result<bool> {
        let marker = open_for_locking(&self.root.join(PREPARED_MARKER))?;
        if is_taken(if self.rank.world_size() == 1 { marker.try_lock() } else { marker.try_lock_shared() }) {
            return Ok(false);
        }
        for folder in self.other_workloads()? {
            let mut records = names_in(&folder).into_iter().flatten().map(|name| folder.join(name));
            if records.any(|record| open_for_locking(&record).is_ok_and(|file| is_taken(file.try_lock()))) {
                return Ok(false);
            }
        }
        // Lines of the first version keep their meaning only in a folder of that version.
        if marker.metadata()?.len() > 0 || !self.root.join(LINES).metadata().is_ok_and(|lines| lines.len() > 0) {
            marker.write_all_at(VERSION.as_bytes(), 0)?;
        }
        // Another rank may have finished the workload, and removed this, before this one's turn came.
        fs::create_dir_all(&self.workload_folder)?;
        let started = open_for_locking(&self.record(self.rank.index(), "started"))?;
        let is_free = !is_taken(started.try_lock());
        self.marker = Some(marker);
        self.started = Some(started);
        Ok(is_free)
    }

    fn other_workloads(&self) -> io::Result<Vec<PathBuf>> {
        let names = names_in(self.root)?.into_iter();
        let marks = names.filter(|name| name.as_encoded_bytes().starts_with(UNFINISHED_PREFIX.as_bytes()));
        Ok(marks.map(|name| self.root.join(name)).filter(|folder| *folder != self.workload_folder).collect())
    }

    /// Hands in this rank's copies, and finishes the folder if no other rank is awaited.
    pub fn finish(mut self, made: &Owners) -> Result<()> {
        let last_workload = self.take_turn()?;
        atomic_file::write(&self.record(self.rank.index(), "done"), json_text(made).as_bytes())?;
        self.started = None;
        let _ = fs::remove_file(self.record(self.rank.index(), "started"));
        let outcome = self.publish_if_last(&last_workload);
        self.marker = None;
        outcome
    }

    fn publish_if_last(&self, last_workload: &File) -> Result<()> {
        let failed = |cause| self.failed(cause);
        let records = names_in(&self.workload_folder).map_err(failed)?;
        let has = |rank: usize, state: &str| records.contains(&OsString::from(format!("{rank}.{state}")));
        // In a workload that was finished before, a rank that has not started again is still done. Otherwise one that starts
        // after the others have finished the workload would wait for them for good.
        let was_finished = io::read_to_string(last_workload).is_ok_and(|id| id == self.workload.id);
        let is_awaited = |&rank: &usize| !has(rank, "done") && (!was_finished || has(rank, "started"));
        let ranks = 0..self.rank.world_size();
        if let Some(first) = ranks.clone().find(is_awaited) {
            let count = ranks.filter(is_awaited).count();
            log::info!(
                "{} is unfinished: it waits for {count} of the ranks, such as rank {first}",
                self.root.display()
            );
            return Ok(());
        }

        let mut made = Owners::new();
        for rank in ranks.filter(|&rank| has(rank, "done")) {
            made.extend(listing::read_json::<Owners>(&self.record(rank, "done"))?);
        }
        Listing::read(self.root)?.add(self.workload, &made, self.root, self.limit_for_lines())?;
        last_workload.write_all_at(self.workload.id.as_bytes(), 0).map_err(failed)?;
        atomic_file::remove_leftovers(self.root);
        for folder in self.other_workloads().map_err(failed)? {
            if self.has_taken_over(&folder)? {
                fs::remove_dir_all(&folder).map_err(failed)?;
            } else {
                // Like a rank that is awaited, it keeps the folder from opening.
                log::info!(
                    "{} stays unfinished, as a run over other videos was cut short: run that again, or delete {}",
                    self.root.display(),
                    folder.display()
                );
            }
        }
        match fs::remove_dir_all(&self.workload_folder) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(failed(cause)),
            _ => Ok(()),
        }
    }

    /// Whether this workload stands in for one that was cut short, as it does if only the settings or the number of ranks
    /// differ, or if a bad video was taken out. It must share lines with that, and leave none of its copies unlisted.
    fn has_taken_over(&self, other_workload: &Path) -> Result<bool> {
        let ours: HashSet<Subject> = self.workload.lines().map(|line| line.subject()).collect();
        let mut listed = HashSet::new();
        LinesFile::open(&self.root.join(LINES), |line| listed.extend([line.subject()]))?;
        let mut overlaps = false;
        let mut leaves_copy_unlisted = false;
        let theirs = LinesFile::open(&other_workload.join(LINES), |their: Line| {
            let subject = their.subject();
            overlaps |= ours.contains(&subject);
            let is_known = ours.contains(&subject) || listed.contains(&subject);
            leaves_copy_unlisted |= !is_known && their.has_video() && self.root.join(&their.path).exists();
        });
        Ok(theirs.is_ok_and(|theirs| (overlaps || theirs.is_empty()) && !leaves_copy_unlisted))
    }
}
