//! Prints the library's notes and warnings on stderr.

use std::collections::BTreeSet;
use std::sync::Mutex;

use log::{Level, LevelFilter, Log, Metadata, Record};

use super::output::note;

/// Prints each line once, though a command may open a dataset twice or load it for many epochs.
struct Logger {
    printed: Mutex<BTreeSet<String>>,
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("tch_video")
    }

    fn log(&self, record: &Record) {
        const MOST_REMEMBERED: usize = 10_000;
        if !self.enabled(record.metadata()) {
            return;
        }
        let prefix = if record.level() <= Level::Warn { "warning: " } else { "" };
        let line = format!("{prefix}{}", record.args());
        let Ok(mut printed) = self.printed.lock() else { return };
        if !printed.contains(&line) {
            note(&line);
            if printed.len() < MOST_REMEMBERED {
                printed.insert(line);
            }
        }
    }

    fn flush(&self) {}
}

pub fn install() {
    static LOGGER: Logger = Logger { printed: Mutex::new(BTreeSet::new()) };
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// Drops what is logged meanwhile, for work whose warnings would be about settings that the user did not choose.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let level = log::max_level();
    log::set_max_level(LevelFilter::Off);
    let result = work();
    log::set_max_level(level);
    result
}
