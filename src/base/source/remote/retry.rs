//! Repeats a request that fails for a passing reason, for as long as that is worth waiting for.

use std::ops::Range;
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use tokio::sync::Semaphore;
use url::Url;

use super::client::MOST_REQUESTS;
use super::failure::{Failure, Pause, Trouble};
use super::response::Piece;
use super::route::Route;
use super::server::Server;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt;
use crate::base::process::PerProcess;

/// An outage that is shorter than this fails no request, unless a deadline passes.
const LONGEST_OUTAGE: Duration = Duration::from_secs(60);
/// A server that has never answered is more likely a slip than down. It gets this many attempts, or this long.
const ATTEMPTS_AT_UNKNOWN: u32 = 6;
const WAIT_FOR_UNKNOWN: Duration = Duration::from_secs(15);
const LOGGED_AFTER: Duration = Duration::from_secs(10);

/// The jitter keeps the ranks of a job from all coming back at once. It adds up to as much again.
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();

/// The time that the work behind a request was given, if it has a deadline.
#[derive(Clone, Copy)]
pub(super) struct Patience(Option<Duration>);

impl Patience {
    pub fn of_this_thread() -> Self {
        Self(interrupt::time_allowed())
    }
}

/// The failed attempts at one request.
struct Attempts {
    patience: Patience,
    /// As the user set it.
    most: Option<u32>,
    count: u32,
    started: Instant,
    /// The first failure, or the renewal of the quota that caused it.
    waiting_since: Option<Instant>,
}

pub(super) async fn get(route: &Route, bytes: Range<u64>, patience: Patience) -> Result<Piece> {
    static IN_FLIGHT: PerProcess<Semaphore> = PerProcess::new(|| Semaphore::new(MOST_REQUESTS));
    let home = &route.address.home;
    let most = route.address.store.and_then(|store| store.attempts);
    let mut attempts = Attempts { patience, most, count: 0, started: Instant::now(), waiting_since: None };
    let attempt = || async {
        let _permit = IN_FLIGHT.acquire().await;
        let began = Instant::now();
        route.get(&bytes).await.map_err(|failure| (failure, began))
    };
    let outcome = attempt
        .retry(PAUSES)
        .adjust(|(failure, began), pause| match failure {
            Failure::Passing(trouble) if attempts.go_on(home, trouble, *began) => Some(trouble.pause.length + pause?),
            _ => None,
        })
        .await;
    let settled = match outcome {
        Ok(piece) => Ok(piece),
        Err((Failure::Lasting(error), _)) => Err(error),
        Err((Failure::Passing(trouble), _)) => return Err(attempts.given_up(trouble)),
    };
    Server::with(home, |server| {
        server.is_known |= settled.is_ok();
        server.outage = None;
    });
    settled
}

/// Adds to a missed deadline what the request was waiting for.
pub(super) fn explained(error: Error, route: &Route) -> Error {
    match Server::with(&route.address.home, |server| Some(server.outage.as_ref()?.last_reason.clone())) {
        Some(reason) if error.kind() == ErrorKind::TimedOut => {
            Error::new(ErrorKind::TimedOut, format!("{}: {reason}", error.message()))
        }
        _ => error,
    }
}

impl Attempts {
    /// Notes that the attempt which `began` then has failed, and says whether to make another.
    fn go_on(&mut self, home: &Url, trouble: &Trouble, began: Instant) -> bool {
        let (goes_on, is_to_be_logged) = Server::with(home, |server| {
            let goes_on = self.judge(server, trouble, began);
            let is_long = |since: Instant| since.elapsed() + trouble.pause.length >= LOGGED_AFTER;
            let unlogged =
                server.outage.as_mut().filter(|outage| goes_on && !outage.is_logged && is_long(outage.began));
            (goes_on, unlogged.map(|outage| outage.is_logged = true).is_some())
        });
        if is_to_be_logged {
            log::warn!("waiting for {}: {}", home.origin().ascii_serialization(), trouble.reason);
        }
        goes_on
    }

    /// Time is counted to the attempt's start, since one that stalls may outlast the outage that it ran into.
    fn judge(&mut self, server: &mut Server, trouble: &Trouble, began: Instant) -> bool {
        self.count += 1;
        let Pause { length: pause, ends_with_new_quota } = trouble.pause;
        let clock_starts = Instant::now() + if ends_with_new_quota { pause } else { Duration::ZERO };
        let waited = began.saturating_duration_since(*self.waiting_since.get_or_insert(clock_starts));
        server.is_known |= trouble.is_busy;
        let is_known = server.is_known;
        let outage = server.note_failure(&trouble.reason);
        if ends_with_new_quota {
            outage.began = clock_starts;
        }
        // Once an outage is too long, each request gets one attempt. Otherwise every substitute of every clip would
        // sit out the whole wait again, and an epoch would take hours to fail.
        let down_for = began.saturating_duration_since(outage.began).max(waited);
        let may_go_on = match (self.patience.0, self.most) {
            (Some(allowed), _) => return down_for < allowed.max(LONGEST_OUTAGE),
            _ if pause > LONGEST_OUTAGE && !ends_with_new_quota => return false,
            (None, None) if is_known => return down_for < LONGEST_OUTAGE,
            (None, None) => self.count < ATTEMPTS_AT_UNKNOWN && began - self.started < WAIT_FOR_UNKNOWN,
            (None, Some(most)) => self.count < most,
        };
        let goes_on = may_go_on && outage.requests_given_up < 3;
        outage.requests_given_up = outage.requests_given_up.saturating_add(u32::from(!goes_on));
        goes_on
    }

    fn given_up(&self, trouble: Trouble) -> Error {
        let mut message = trouble.reason;
        if !trouble.pause.length.is_zero() {
            message += &format!(", and asks to be left alone for {} s", trouble.pause.length.as_secs_f64().ceil());
        }
        if self.count > 1 {
            message += &format!(" (after {} attempts)", self.count);
        }
        Error::new(ErrorKind::Io, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a request goes on when an attempt fails that began so many seconds into an outage.
    fn goes_on(is_known: bool, deadline: Option<u64>, is_first_attempt: bool, seconds: u64) -> bool {
        let trouble = Trouble { reason: String::new(), is_busy: false, pause: Pause::default() };
        let patience = Patience(deadline.map(Duration::from_secs));
        let request = |started| Attempts { patience, most: None, count: 0, started, waiting_since: None };
        let mut server = Server::default();
        server.is_known = is_known;
        let mut first = request(Instant::now());
        assert!(first.judge(&mut server, &trouble, Instant::now()));
        let later = Instant::now() + Duration::from_secs(seconds);
        let mut judged = if is_first_attempt { request(later) } else { first };
        judged.judge(&mut server, &trouble, later)
    }

    #[test]
    fn a_known_server_is_waited_for_for_a_minute() {
        for is_first_attempt in [false, true] {
            assert!(goes_on(true, None, is_first_attempt, 59) && !goes_on(true, None, is_first_attempt, 61));
        }
        assert!(goes_on(false, None, false, 5) && !goes_on(false, None, false, 20));
    }

    #[test]
    fn a_new_quota_is_waited_for_but_not_for_ever() {
        let start = Instant::now();
        let request =
            || Attempts { patience: Patience(None), most: None, count: 0, started: start, waiting_since: None };
        let mut server = Server::default();
        let mut goes_on = |request: &mut Attempts, seconds| {
            let pause = Pause { length: Duration::from_secs(300), ends_with_new_quota: true };
            let trouble = Trouble { reason: String::new(), is_busy: true, pause };
            request.judge(&mut server, &trouble, start + Duration::from_secs(seconds))
        };
        let mut first = request();
        assert!(goes_on(&mut first, 0));
        assert!(goes_on(&mut request(), 290), "it comes late in the pause");
        assert!(goes_on(&mut first, 302), "other ranks have used up the next quota");
        assert!(!goes_on(&mut first, 604));
    }

    #[test]
    fn any_server_is_waited_for_until_the_deadline_and_then_no_more() {
        for (is_known, is_first_attempt) in [(false, false), (false, true), (true, false), (true, true)] {
            assert!(goes_on(is_known, Some(300), is_first_attempt, 290));
            assert!(!goes_on(is_known, Some(300), is_first_attempt, 301));
            // A short deadline must not make clips fail one after another in a short outage.
            assert!(goes_on(is_known, Some(5), is_first_attempt, 50));
        }
    }
}
