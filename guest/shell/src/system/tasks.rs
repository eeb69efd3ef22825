//! Cooperative tasks, which stand in for the processes of pipelines and background jobs.
//!
//! There are no wakers: every task is polled in turn until none reports progress, and then the
//! instance sleeps until the nearest timer.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

pub(crate) type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// A handle on a task.
pub(crate) struct Job {
    pub(crate) id: u32,
    status: Cell<Option<i32>>,
    killed: Cell<Option<i32>>,
    parent: Option<Rc<Job>>,
}

impl Job {
    pub(crate) fn status(&self) -> Option<i32> {
        self.status.get()
    }

    pub(crate) async fn wait(&self) -> i32 {
        until(|| self.status.get()).await
    }

    /// Ends the task and those that it started.
    pub(crate) fn kill(&self, signal: i32) {
        self.killed.set(Some(128 + signal));
        note_progress();
    }

    fn killed(&self) -> Option<i32> {
        self.killed.get().or_else(|| self.parent.as_ref()?.killed())
    }
}

thread_local! {
    static QUEUE: RefCell<VecDeque<(Rc<Job>, Boxed<'static, i32>)>> = const { RefCell::new(VecDeque::new()) };
    static CURRENT: RefCell<Option<Rc<Job>>> = const { RefCell::new(None) };
    static PROGRESS: Cell<u64> = const { Cell::new(0) };
    static TIMER: Cell<Option<Instant>> = const { Cell::new(None) };
    static LAST_ID: Cell<u32> = const { Cell::new(MAIN_ID) };
}

/// The process id of the shell itself.
pub(crate) const MAIN_ID: u32 = 1000;

/// Records that something has changed for which another task may be waiting.
pub(crate) fn note_progress() {
    PROGRESS.set(PROGRESS.get() + 1);
}

pub(crate) fn current_id() -> u32 {
    CURRENT.with_borrow(|job| job.as_ref().map_or(MAIN_ID, |job| job.id))
}

pub(crate) fn spawn(future: Boxed<'static, i32>) -> Rc<Job> {
    LAST_ID.set(LAST_ID.get() + 1);
    let parent = CURRENT.with_borrow(Clone::clone);
    let job = Rc::new(Job { id: LAST_ID.get(), status: Cell::new(None), killed: Cell::new(None), parent });
    QUEUE.with_borrow_mut(|queue| queue.push_back((job.clone(), future)));
    note_progress();
    job
}

pub(crate) async fn until<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    poll_fn(|_| ready().map_or(Poll::Pending, Poll::Ready)).await
}

/// Whether `deadline` has passed. If not, the tasks are polled again by then.
pub(crate) fn passed(deadline: Instant) -> bool {
    let passed = Instant::now() >= deadline;
    if !passed {
        TIMER.set(Some(TIMER.get().map_or(deadline, |other| other.min(deadline))));
    }
    passed
}

/// The instant `seconds` from now, at most a year.
pub(crate) fn deadline(seconds: f64) -> Instant {
    Instant::now() + Duration::try_from_secs_f64(seconds.min(365.0 * 86_400.0)).unwrap_or_default()
}

/// Lets the other tasks run, so that a busy loop cannot starve them.
pub(crate) async fn take_turns() {
    let mut waited = current_id() == MAIN_ID && QUEUE.with_borrow(VecDeque::is_empty);
    note_progress();
    until(|| std::mem::replace(&mut waited, true).then_some(())).await;
}

/// Polls each task once, and says whether anything moved.
fn round(mut first: impl FnMut(&mut Context)) -> bool {
    let before = PROGRESS.get();
    let mut context = Context::from_waker(Waker::noop());
    TIMER.set(None);
    first(&mut context);
    for _ in 0..QUEUE.with_borrow(VecDeque::len) {
        let Some((job, mut future)) = QUEUE.with_borrow_mut(VecDeque::pop_front) else { break };
        let outer = CURRENT.replace(Some(job.clone()));
        match job.killed().map_or_else(|| future.as_mut().poll(&mut context), Poll::Ready) {
            Poll::Ready(status) => {
                job.status.set(Some(status));
                note_progress();
            }
            Poll::Pending => QUEUE.with_borrow_mut(|queue| queue.push_back((job, future))),
        }
        CURRENT.set(outer);
    }
    PROGRESS.get() != before
}

/// Sleeps until the nearest timer; false if there is none.
fn idle() -> bool {
    TIMER.get().map(|timer| std::thread::sleep(timer.saturating_duration_since(Instant::now()))).is_some()
}

/// Runs `future`, and the tasks beside it, to its end. `None` means that they deadlocked.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(future);
    let mut result = Poll::Pending;
    loop {
        let moved = round(|context| result = future.as_mut().poll(context));
        if let Poll::Ready(value) = result {
            return Some(value);
        }
        if !moved && !idle() {
            return None;
        }
    }
}

/// Runs the tasks that outlive the script. Sleeping ones are waited for only while `wanted`.
pub(crate) fn finish(wanted: impl Fn() -> bool) {
    while round(|_| ()) || wanted() && idle() {}
}
