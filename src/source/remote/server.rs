//! What this process knows of each server: whether it is down, and when it may be asked again.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::parallel::lock;

#[derive(Default)]
pub(super) struct Server {
    /// It has sent data, or has said that it is busy. So its name is no slip, and it is worth waiting for.
    pub is_known: bool,
    pub outage: Option<Outage>,
    not_before: Option<Instant>,
}

/// Attempts that failed for passing reasons, with no answer between them.
pub(super) struct Outage {
    pub began: Instant,
    pub last_reason: String,
    pub requests_given_up: u32,
    pub is_logged: bool,
    last_failure: Instant,
}

impl Server {
    pub fn with<T>(origin: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        static ALL: Mutex<BTreeMap<String, Server>> = Mutex::new(BTreeMap::new());
        work(lock(&ALL).entry(origin.to_owned()).or_default())
    }

    pub fn note_failure(&mut self, reason: &str) -> &mut Outage {
        // The server may have been well in between.
        const FORGOTTEN_AFTER: Duration = Duration::from_secs(30);
        let now = Instant::now();
        self.outage.take_if(|outage| now - outage.last_failure > FORGOTTEN_AFTER);
        let outage = self.outage.get_or_insert(Outage {
            began: now,
            last_reason: String::new(),
            requests_given_up: 0,
            is_logged: false,
            last_failure: now,
        });
        outage.last_failure = now;
        outage.last_reason = reason.to_owned();
        outage
    }

    /// Holds back every request to the server, and not only the one that was told to wait.
    pub fn leave_alone_for(&mut self, pause: Duration) {
        const LONGEST: Duration = Duration::from_secs(3600);
        self.not_before = self.not_before.max(Some(Instant::now() + pause.min(LONGEST)));
    }

    pub fn pause_left(&self) -> Duration {
        self.not_before.map_or(Duration::ZERO, |time| time.saturating_duration_since(Instant::now()))
    }
}
