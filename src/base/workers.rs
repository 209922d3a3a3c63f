//! Long-lived worker threads. Each task has a ticket of its own, so that results can be taken in order.
//!
//! A thread that blocks for good cannot be stopped. Its task is written off, and the pool starts new threads.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt::{Cancel, Scope};
use crate::base::parallel::lock;
use crate::base::shared_lock::lock_shared;

/// How long past its deadline a task may take to notice, before it counts as stuck.
const GRACE: Duration = Duration::from_secs(5);

/// Starts its threads with the first task, and lets them go when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Pool(Arc<SharedPool>);

struct SharedPool {
    name: &'static str,
    size: usize,
    threads: Mutex<Option<rayon::ThreadPool>>,
    /// Ours and not rayon's, so that waiting tasks can move to new threads.
    queue: Arc<Mutex<Queue>>,
    tasks_so_far: AtomicI64,
}

#[derive(Default)]
struct Queue {
    ready: Waiting,
    /// For each lane with a task that is ready or running: those that wait for that one.
    held_up: HashMap<usize, Waiting>,
    running: Vec<Arc<TaskContext>>,
    /// The task whose ticket is to hear when a thread runs out of work.
    awaited: Option<Arc<TaskContext>>,
    /// One has, and nobody has heard.
    has_idled: bool,
}

type Task = Box<dyn FnOnce(&TaskContext) + Send>;
/// By their turns.
type Waiting = BTreeMap<i64, (Arc<TaskContext>, Task)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Priority {
    InTurn,
    /// Someone is waiting for it.
    First,
}

/// What a running task shares with its pool.
pub(crate) struct TaskContext {
    /// The lowest goes first.
    turn: i64,
    lane: Option<usize>,
    cancel: Cancel,
    stuck_after: Mutex<Option<Instant>>,
    /// Not channels, which would be the greatest part of the work of the thread that starts the tasks.
    news: Mutex<Option<News>>,
    has_news: Condvar,
}

/// What a ticket waits for.
#[derive(Clone, Copy, PartialEq)]
enum News {
    ThreadIsIdle,
    /// It has run, or never will.
    Ended,
    WrittenOff,
}

/// The claim to one task's result. Dropping it cancels the task.
pub(crate) struct Ticket<T> {
    pool: Pool,
    context: Arc<TaskContext>,
    result: Arc<Mutex<Option<Result<T>>>>,
}

impl Pool {
    pub fn new(name: &'static str, size: usize) -> Self {
        Self(Arc::new(SharedPool {
            name,
            size,
            threads: Mutex::default(),
            queue: Arc::default(),
            tasks_so_far: 0.into(),
        }))
    }

    /// Whether it has fewer tasks that can run than threads.
    pub fn has_idle_threads(&self) -> bool {
        let queue = lock_shared(&self.0.queue);
        queue.ready.len() + queue.running.len() < self.0.size
    }

    pub fn start<T: Send + 'static>(
        &self,
        priority: Priority,
        work: impl FnOnce(&TaskContext) -> T + Send + 'static,
    ) -> Result<Ticket<T>> {
        self.start_in_lane(None, priority, work)
    }

    /// The tasks of one lane run one after another, and keep no thread waiting meanwhile.
    pub fn start_in_lane<T: Send + 'static>(
        &self,
        lane: Option<usize>,
        priority: Priority,
        work: impl FnOnce(&TaskContext) -> T + Send + 'static,
    ) -> Result<Ticket<T>> {
        let result = Arc::new(Mutex::new(None));
        let shared_result = result.clone();
        let number = self.0.tasks_so_far.fetch_add(1, Ordering::Relaxed);
        let turn = if priority == Priority::First { -number } else { number };
        let context = Arc::new(TaskContext {
            turn,
            lane,
            cancel: Cancel::default(),
            stuck_after: Mutex::default(),
            news: Mutex::default(),
            has_news: Condvar::new(),
        });
        let task: Task = Box::new(move |context| {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(context)));
            *lock(&shared_result) = Some(outcome.map_err(|payload| Error::panicked("a worker", &*payload)));
        });
        let is_ready = lock_shared(&self.0.queue).add(context.clone(), task);
        let ticket = Ticket { pool: self.clone(), context, result };
        self.wake(is_ready.into())?;
        Ok(ticket)
    }

    /// Has the threads take this many tasks from the queue.
    fn wake(&self, tasks: usize) -> Result<()> {
        let SharedPool { name, size, .. } = *self.0;
        let mut threads = lock(&self.0.threads);
        let threads = match &mut *threads {
            Some(threads) => threads,
            None => {
                let builder = rayon::ThreadPoolBuilder::new().num_threads(size);
                let built = builder.thread_name(move |number| format!("{name}-{number}")).build();
                threads
                    .insert(built.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start threads: {cause}")))?)
            }
        };
        for _ in 0..tasks {
            let queue = self.0.queue.clone();
            threads.spawn_fifo(move || run_next(&queue));
        }
        Ok(())
    }

    /// Writes off the running tasks for which `is_stuck` holds, and replaces their threads.
    fn write_off(&self, is_stuck: impl Fn(&Arc<TaskContext>) -> bool) -> Result<()> {
        let mut queue = lock_shared(&self.0.queue);
        let stuck: Vec<_> = queue.running.extract_if(.., |context| is_stuck(context)).collect();
        if stuck.is_empty() {
            return Ok(());
        }
        for context in stuck {
            queue.free_lane_of(&context);
            context.cancel.set();
            context.tell(News::WrittenOff);
        }
        // rayon cannot add a thread. The old ones end as they run out of work.
        lock(&self.0.threads).take();
        self.wake(queue.ready.len())
    }
}

impl Queue {
    /// Returns whether the task is ready, and so needs a thread to be woken.
    fn add(&mut self, context: Arc<TaskContext>, task: Task) -> bool {
        if let Some(lane) = context.lane {
            match self.held_up.entry(lane) {
                Entry::Occupied(mut held_up) => {
                    held_up.get_mut().insert(context.turn, (context, task));
                    return false;
                }
                Entry::Vacant(free) => free.insert(Waiting::new()),
            };
        }
        self.ready.insert(context.turn, (context, task));
        true
    }

    fn take_next(&mut self) -> Option<(Arc<TaskContext>, Task)> {
        let (_, (context, task)) = self.ready.pop_first()?;
        self.running.push(context.clone());
        Some((context, task))
    }

    /// For a task that is neither ready nor running any more. Returns whether another has become ready.
    fn free_lane_of(&mut self, context: &TaskContext) -> bool {
        let Some(lane) = context.lane else { return false };
        let Some((turn, next)) = self.held_up.get_mut(&lane).and_then(Waiting::pop_first) else {
            self.held_up.remove(&lane);
            return false;
        };
        self.ready.insert(turn, next);
        true
    }

    /// `None` if it has started. The thread that was woken for it serves the lane's next task.
    fn withdraw(&mut self, context: &TaskContext) -> Option<Task> {
        let ready = self.ready.remove(&context.turn);
        if ready.is_some() {
            self.free_lane_of(context);
        }
        ready.or_else(|| self.held_up.get_mut(&context.lane?)?.remove(&context.turn)).map(|(_, task)| task)
    }
}

fn run_next(queue: &Mutex<Queue>) {
    let mut next = lock_shared(queue).take_next();
    while let Some((context, task)) = next {
        task(&context);
        context.tell(News::Ended);
        let mut queue = lock_shared(queue);
        // One that was written off has freed its lane already.
        let was_running = queue.running.extract_if(.., |other| Arc::ptr_eq(other, &context)).next().is_some();
        // No thread has been woken for a task that was held up.
        next = if was_running && queue.free_lane_of(&context) { queue.take_next() } else { None };
        if next.is_none() && queue.ready.is_empty() {
            let awaited = queue.awaited.take();
            queue.has_idled = awaited.as_ref().is_none_or(|awaited| awaited.is_over());
            drop(queue);
            awaited.inspect(|awaited| awaited.tell(News::ThreadIsIdle));
        }
    }
}

impl TaskContext {
    /// Runs `work`, which is interrupted after `limit`, and written off if it does not return soon after.
    pub fn within<T>(&self, limit: Duration, work: impl FnOnce() -> T) -> T {
        let _scope = Scope::enter(&self.cancel, Some(limit));
        *lock(&self.stuck_after) = Instant::now().checked_add(limit.saturating_add(GRACE));
        let value = work();
        *lock(&self.stuck_after) = None;
        value
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_set()
    }

    /// The first that ends the task stands.
    fn tell(&self, news: News) {
        let mut told = lock(&self.news);
        if matches!(*told, None | Some(News::ThreadIsIdle)) {
            *told = Some(news);
        }
        drop(told);
        self.has_news.notify_all();
    }

    /// News of an idle thread is given once.
    fn listen(&self, patience: Duration) -> Option<News> {
        let waited = self.has_news.wait_timeout_while(lock(&self.news), patience, |news| news.is_none());
        let (mut news, _) = waited.unwrap_or_else(PoisonError::into_inner);
        news.take_if(|news| *news == News::ThreadIsIdle).or(*news)
    }

    fn is_over(&self) -> bool {
        matches!(*lock(&self.news), Some(News::Ended | News::WrittenOff))
    }

    fn is_stuck(&self) -> bool {
        lock(&self.stuck_after).is_some_and(|limit| Instant::now() > limit)
    }
}

impl<T> Ticket<T> {
    /// `None` if the task is stuck.
    pub fn wait(&self) -> Result<Option<T>> {
        loop {
            if let Poll::Ready(result) = self.poll()? {
                return Ok(result);
            }
        }
    }

    /// As [`wait`](Self::wait), for a tenth of a second, or until one of the pool's threads runs out of work.
    pub fn poll(&self) -> Result<Poll<Option<T>>> {
        if !self.context.is_over() {
            let mut queue = lock_shared(&self.pool.0.queue);
            let has_idled = std::mem::take(&mut queue.has_idled);
            queue.awaited = Some(self.context.clone());
            drop(queue);
            self.context.listen(if has_idled { Duration::ZERO } else { Duration::from_millis(100) });
        }
        let news = *lock(&self.context.news);
        match news {
            Some(News::WrittenOff) => Ok(Poll::Ready(None)),
            Some(News::Ended) => match lock(&self.result).take() {
                Some(result) => result.map(|value| Poll::Ready(Some(value))),
                None => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
            },
            // Any task may be the one that keeps this one from starting.
            _ => self.pool.write_off(|context| context.is_stuck()).map(|()| Poll::Pending),
        }
    }

    pub fn cancel(&self) {
        if self.context.is_over() {
            return;
        }
        self.context.cancel.set();
        let unstarted = lock_shared(&self.pool.0.queue).withdraw(&self.context);
        // The task may hold other tickets, so it is dropped without the lock.
        if let Some(task) = unstarted {
            drop(task);
            self.context.tell(News::Ended);
        }
    }

    /// Gives a cancelled task until then to let go of what it holds.
    pub fn abandon(self, patience: Instant) {
        while !self.context.is_over() {
            if self.context.listen(patience.saturating_duration_since(Instant::now())).is_none() {
                // If threads cannot be started now, the next task reports it.
                let _ = self.pool.write_off(|context| Arc::ptr_eq(context, &self.context));
                return;
            }
        }
    }
}

impl<T> Drop for Ticket<T> {
    fn drop(&mut self) {
        self.cancel();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_that_is_abandoned_while_it_blocks_does_not_hold_up_the_next() {
        let pool = Pool::new("test", 1);
        let (release, blocked) = crossbeam_channel::bounded::<()>(0);
        let stuck = pool.start(Priority::InTurn, move |_| blocked.iter().count()).unwrap();
        release.send(()).unwrap();
        let next = pool.start(Priority::InTurn, |_| 7).unwrap();
        stuck.cancel();
        stuck.abandon(Instant::now());
        assert_eq!(next.wait().unwrap(), Some(7));
    }

    #[test]
    fn a_lane_keeps_its_order_and_holds_up_no_other() {
        let pool = Pool::new("test", 2);
        let (release, blocked) = crossbeam_channel::bounded::<()>(0);
        let done = Arc::new(Mutex::new(Vec::new()));
        let note = |lane: usize, number: usize| {
            let done = done.clone();
            pool.start_in_lane(Some(lane), Priority::InTurn, move |_| lock(&done).push(number)).unwrap()
        };
        let _first = pool.start_in_lane(Some(0), Priority::InTurn, move |_| blocked.recv()).unwrap();
        let held_up = [note(0, 1), note(0, 2)];
        note(1, 0).wait().unwrap();
        assert_eq!(lock(&pool.0.queue).ready.len(), 0);
        release.send(()).unwrap();
        held_up[1].wait().unwrap();
        assert_eq!(*lock(&done), [0, 1, 2]);
    }

    #[test]
    fn a_lane_goes_on_past_tasks_that_are_cancelled_or_written_off() {
        let pool = Pool::new("test", 1);
        let (release, blocked) = crossbeam_channel::bounded::<()>(0);
        let stuck = pool.start_in_lane(Some(0), Priority::InTurn, move |_| blocked.iter().count()).unwrap();
        release.send(()).unwrap();
        let start = |lane: usize| pool.start_in_lane(Some(lane), Priority::InTurn, move |_| lane).unwrap();
        let [held_up, after_stuck, ready, after_ready] = [0, 0, 1, 1].map(start);
        drop((held_up, ready));
        stuck.abandon(Instant::now());
        assert_eq!([after_stuck, after_ready].map(|ticket| ticket.wait().unwrap()), [Some(0), Some(1)]);
    }

    #[test]
    fn a_ticket_gives_its_result_a_panic_or_that_it_was_cancelled() {
        let pool = Pool::new("test", 1);
        let (release, blocked) = crossbeam_channel::bounded::<()>(0);
        let first = pool.start(Priority::InTurn, move |_| blocked.iter().count()).unwrap();
        let unstarted = pool.start(Priority::InTurn, |_| ()).unwrap();
        let panicking = pool.start(Priority::InTurn, |_| std::panic::resume_unwind(Box::new("on purpose"))).unwrap();
        unstarted.cancel();
        assert_eq!(unstarted.wait().unwrap_err().kind(), ErrorKind::Cancelled);
        drop(release);
        assert_eq!(first.wait().unwrap(), Some(0));
        assert!(panicking.wait().map(|_: Option<()>| ()).unwrap_err().to_string().contains("on purpose"));
    }
}
