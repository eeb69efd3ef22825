//! Cooperative tasks, which stand in for the processes of pipelines and background jobs.
//!
//! There are no wakers: every task is polled in turn until none reports progress, and then the
//! instance sleeps until the nearest timer, or until the host has something that a task asked for.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::process::{self, Process};
use crate::host::events::{self, Event};

pub(crate) type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// How many turns a busy shell takes between looks for signals.
const TURNS_BETWEEN_LOOKS: u32 = 256;
/// Jobs that have work in hand when the script ends get this many rounds before its parent is told.
const ROUNDS_BEFORE_LINGERING: u32 = 100;

/// A handle on a task.
pub(crate) struct Job {
    pub(crate) process: Rc<Process>,
    /// Its command, unless it is only a part of another job.
    pub(crate) title: Option<Rc<str>>,
    status: Cell<Option<i32>>,
}

impl Job {
    pub(crate) fn status(&self) -> Option<i32> {
        self.status.get()
    }

    pub(crate) async fn wait(&self) -> i32 {
        until(|| self.status.get()).await
    }
}

thread_local! {
    static QUEUE: RefCell<VecDeque<(Rc<Job>, Boxed<'static, i32>)>> = const { RefCell::new(VecDeque::new()) };
    static IS_IN_A_TASK: Cell<bool> = const { Cell::new(false) };
    static PROGRESS: Cell<u64> = const { Cell::new(0) };
    static TURNS: Cell<u32> = const { Cell::new(0) };
    /// What the tasks are waiting for, gathered afresh in each round.
    static TIMER: Cell<Option<Instant>> = const { Cell::new(None) };
    static WATCHED: RefCell<Vec<Event>> = const { RefCell::new(Vec::new()) };
    static TIME_OFF: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Records that something has changed for which another task may be waiting.
pub(crate) fn note_progress() {
    PROGRESS.set(PROGRESS.get() + 1);
}

pub(crate) fn spawn(process: Rc<Process>, title: Option<Rc<str>>, future: Boxed<'static, i32>) -> Rc<Job> {
    let job = Rc::new(Job { process, title, status: Cell::new(None) });
    QUEUE.with_borrow_mut(|queue| queue.push_back((job.clone(), future)));
    note_progress();
    job
}

/// For `until`: there is no answer yet, and the tasks are to be polled again when this happens.
pub(crate) fn watch<T>(event: Event) -> Option<T> {
    WATCHED.with_borrow_mut(|watched| watched.push(event));
    None
}

/// Waits with no task running, and gives the places of the events that have happened.
pub(super) fn ask_host(events: &[Event], nanoseconds: Option<u64>) -> Vec<u32> {
    let wakening = events::wait(events, nanoseconds);
    process::each_signal(wakening.signals).for_each(|signal| process::root().signal(signal, false));
    wakening.ready
}

/// The clock that timers go by.
fn now() -> Instant {
    Instant::now() - TIME_OFF.get()
}

/// Does something that holds every task up, and may be long for reasons that are not the script's.
pub(crate) fn off_the_clock<T>(work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    TIME_OFF.set(TIME_OFF.get() + started.elapsed());
    result
}

pub(crate) async fn until<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    poll_fn(|_| ready().map_or(Poll::Pending, Poll::Ready)).await
}

/// Whether `deadline` has passed. If not, the tasks are polled again by then.
pub(crate) fn passed(deadline: Instant) -> bool {
    let passed = now() >= deadline;
    if !passed {
        TIMER.set(Some(TIMER.get().map_or(deadline, |other| other.min(deadline))));
    }
    passed
}

/// The instant `seconds` from now, at most a year.
pub(crate) fn deadline(seconds: f64) -> Instant {
    now() + Duration::try_from_secs_f64(seconds.min(365.0 * 86_400.0)).unwrap_or_default()
}

pub(crate) async fn sleep(seconds: f64) {
    let deadline = deadline(seconds);
    until(|| passed(deadline).then_some(())).await;
}

/// `None` if the deadline comes first.
pub(crate) async fn before<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    poll_fn(|context| match work.as_mut().poll(context) {
        Poll::Pending if deadline.is_some_and(passed) => Poll::Ready(None),
        progress => progress.map(Some),
    })
    .await
}

/// Lets the other tasks run, so that a busy loop cannot starve them.
pub(crate) async fn take_turns() {
    TURNS.set(TURNS.get().wrapping_add(1));
    if TURNS.get().is_multiple_of(TURNS_BETWEEN_LOOKS) && process::is_listening() {
        ask_host(&[], Some(0));
    }
    let is_alone = !IS_IN_A_TASK.get() && QUEUE.with_borrow(VecDeque::is_empty);
    let mut waited = is_alone && process::root().fatal_signal().is_none();
    note_progress();
    until(|| std::mem::replace(&mut waited, true).then_some(())).await;
}

/// Polls each task once, and says whether anything moved.
fn round(mut first: impl FnMut(&mut Context)) -> bool {
    let before = PROGRESS.get();
    let mut context = Context::from_waker(Waker::noop());
    TIMER.set(None);
    WATCHED.with_borrow_mut(Vec::clear);
    first(&mut context);
    let outer = IS_IN_A_TASK.replace(true);
    for _ in 0..QUEUE.with_borrow(VecDeque::len) {
        let Some((job, mut future)) = QUEUE.with_borrow_mut(VecDeque::pop_front) else { break };
        match future.as_mut().poll(&mut context) {
            Poll::Ready(status) => {
                job.status.set(Some(status));
                job.process.has_ended.update(|has_ended| has_ended || job.title.is_some());
                note_progress();
            }
            Poll::Pending => QUEUE.with_borrow_mut(|queue| queue.push_back((job, future))),
        }
    }
    IS_IN_A_TASK.set(outer);
    PROGRESS.get() != before
}

/// Sleeps until a task may have something to do; false if none ever will.
fn idle() -> bool {
    let (watched, timer) = (WATCHED.take(), TIMER.get());
    let can_wake = !watched.is_empty() || timer.is_some();
    if can_wake {
        ask_host(&watched, timer.map(|timer| timer.saturating_duration_since(now()).as_nanos() as u64));
    }
    can_wake
}

/// Runs `future`, and the tasks beside it, to its end. `None` means that they deadlocked.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> Option<T> {
    let mut future = pin!(future);
    let mut result = Poll::Pending;
    loop {
        let moved = round(|context| result = future.as_mut().poll(context));
        if let Poll::Ready(value) = result {
            // If this wait was inside a task, it has used up what the others had asked for.
            note_progress();
            return Some(value);
        }
        if !moved && !idle() {
            return None;
        }
    }
}

/// Runs the tasks that outlive the script. `tell` is given their commands whenever those change.
pub(crate) fn finish(tell: impl Fn(&[String])) {
    let (mut told, mut rounds) = (None, 0..ROUNDS_BEFORE_LINGERING);
    while !QUEUE.with_borrow(VecDeque::is_empty) {
        let moved = round(|_| ());
        // The host can name its own programs.
        let title = |job: &Job| {
            job.title.as_deref().filter(|_| !job.process.is_waiting_for_the_host()).map(Into::into)
        };
        let titles: Vec<String> =
            QUEUE.with_borrow(|queue| queue.iter().filter_map(|(job, _)| title(job)).collect());
        if told.as_ref() != Some(&titles) && (told.is_some() || !moved || rounds.next().is_none()) {
            tell(told.insert(titles));
        }
        if !moved && !idle() {
            break;
        }
    }
}
