//! What this process knows of each server: whether it is down, and when it may be asked again.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use url::Url;

use super::failure::Pause;
use crate::base::parallel::lock;
use crate::base::process::PerProcess;

#[derive(Default)]
pub(super) struct Server {
    /// It has sent data, or has said that it is busy. So its name is no slip, and it is worth waiting for.
    pub is_known: bool,
    pub outage: Option<Outage>,
    /// The pause that ends last, and when it was asked for.
    hold: Option<(Pause, Instant)>,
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
    pub fn with<T>(url: &Url, work: impl FnOnce(&mut Self) -> T) -> T {
        static ALL: PerProcess<Mutex<BTreeMap<String, Server>>> = PerProcess::new(Mutex::default);
        work(lock(&ALL).entry(url.origin().ascii_serialization()).or_default())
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
    pub fn leave_alone_for(&mut self, pause: Pause) {
        const LONGEST: Duration = Duration::from_secs(3600);
        if pause.length > self.pause_left().length {
            self.hold = Some((Pause { length: pause.length.min(LONGEST), ..pause }, Instant::now()));
        }
    }

    pub fn pause_left(&self) -> Pause {
        let left =
            |(pause, since): (Pause, Instant)| Pause { length: pause.length.saturating_sub(since.elapsed()), ..pause };
        self.hold.map(left).unwrap_or_default()
    }
}
