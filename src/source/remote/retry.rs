//! Repeats requests that fail for a passing reason, a bounded number of times.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use super::address::{Address, MOST_REQUESTS};
use super::request::{self, Failure, Piece};
use crate::error::{Error, ErrorKind, Result};

const ATTEMPTS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(super) async fn get(address: &Address, bytes: Range<u64>) -> Result<Piece> {
    static IN_FLIGHT: Semaphore = Semaphore::const_new(MOST_REQUESTS);
    let usual = address.store().and_then(|store| store.attempts).unwrap_or(ATTEMPTS);
    let attempts = if Outage::is_at(address.server()) { 1 } else { usual };
    let (mut attempt, mut pause) = (1, FIRST_PAUSE);
    loop {
        let permit = IN_FLIGHT.acquire().await;
        let outcome = request::get(address, &bytes).await;
        drop(permit);
        let settled = match outcome {
            Ok(piece) => Ok(piece),
            Err(Failure::Lasting(error)) => Err(error),
            Err(Failure::Passing(why)) if attempt == attempts => {
                Outage::note(address.server());
                let tries = if attempts == 1 { String::new() } else { format!(" (after {attempts} attempts)") };
                return Err(Error::new(ErrorKind::Io, why + &tries));
            }
            Err(Failure::Passing(_)) => {
                // At random, so that the ranks of a job do not all come back at once.
                let share = 0.5 + (RandomState::new().hash_one(attempt) % 512) as f64 / 1024.0;
                tokio::time::sleep(pause.mul_f64(share)).await;
                (attempt, pause) = (attempt + 1, LONGEST_PAUSE.min(pause * 2));
                continue;
            }
        };
        Outage::all().remove(address.server());
        return settled;
    }
}

/// Requests to one server that were given up, with no answer between them.
///
/// A server that is down gets one attempt a request. Otherwise every substitute of every clip in a
/// batch would sit out all the pauses, and the epoch would take many minutes to fail.
struct Outage {
    requests: u32,
    last: Instant,
}

impl Outage {
    fn all() -> MutexGuard<'static, BTreeMap<String, Self>> {
        static ALL: Mutex<BTreeMap<String, Outage>> = Mutex::new(BTreeMap::new());
        ALL.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(server: &str) {
        let mut all = Self::all();
        let requests = all.get(server).map_or(1, |outage| outage.requests.saturating_add(1));
        all.insert(server.to_owned(), Self { requests, last: Instant::now() });
    }

    fn is_at(server: &str) -> bool {
        Self::all().get(server).is_some_and(|outage| outage.requests >= 3 && outage.last.elapsed().as_secs() < 30)
    }
}
