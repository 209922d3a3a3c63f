//! Prints the library's notes and warnings on stderr.

use log::{Level, LevelFilter, Log, Metadata, Record};

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("tch_video")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let prefix = if record.level() <= Level::Warn { "warning: " } else { "" };
            eprintln!("{prefix}{}", record.args());
        }
    }

    fn flush(&self) {}
}

pub fn install() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}
