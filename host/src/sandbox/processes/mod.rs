//! The programs of one run, as tasks that take turns on the run's thread.

mod imports;
mod process;
mod turns;

pub(super) use process::Process;

use super::bindings::process::Ending;
use super::quota::{Place, Quota};
use super::{Command, Descriptors, Output, Program, Sandbox, Stop};
use futures::future::BoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;
use tokio::sync::mpsc;
use turns::Turns;

/// Running, or waiting for a turn.
const MAX_ALIVE: usize = 1024;
/// How long the others have once the top program has ended, so that a `tee` can finish its work.
const GRACE: Duration = Duration::from_millis(500);
const SIGCHLD: u8 = 17;

/// It fails only for what ends the whole run.
type Task = BoxFuture<'static, Result<(), Stop>>;

pub(super) struct Processes {
    last_id: AtomicU32,
    alive: Mutex<BTreeMap<u32, Arc<Process>>>,
    places: Quota<MAX_ALIVE>,
    turns: Turns,
    /// Takes new tasks to the run's loop.
    arrivals: Mutex<Option<mpsc::UnboundedSender<Task>>>,
    cut_short: Mutex<Vec<String>>,
}

impl Default for Processes {
    fn default() -> Self {
        // So that an ID which an earlier run left in a file is not taken for a live program.
        let last_id = (1000 + getrandom::u32().unwrap_or_default() % 900_000).into();
        let (alive, places, turns, arrivals, cut_short) = Default::default();
        Self { last_id, alive, places, turns, arrivals, cut_short }
    }
}

impl Processes {
    pub(super) fn enter(&self, argv: &[String], parent: Option<&Process>, is_tied: bool) -> Arc<Process> {
        let process = Arc::new(Process::new(self.last_id.fetch_add(1, Relaxed) + 1, argv, parent, is_tied));
        self.alive.lock().unwrap().insert(process.id, process.clone());
        process
    }

    fn matching(&self, is_wanted: impl Fn(&Process) -> bool) -> Vec<Arc<Process>> {
        self.alive.lock().unwrap().values().filter(|process| is_wanted(process)).cloned().collect()
    }

    /// Whether there was any program to signal.
    fn signal(&self, target: u32, signal: u8, is_for_group: bool) -> bool {
        let targets = self.matching(|process| match is_for_group {
            true => process.id == target || process.ancestors.contains(&target),
            false => process.id == target && process.ending().is_none(),
        });
        targets.iter().for_each(|process| process.signal(signal));
        !targets.is_empty()
    }

    fn leave(&self, process: &Process, ending: Ending) {
        self.alive.lock().unwrap().remove(&process.id);
        process.end(ending, Vec::new());
        if let Ending::Signalled(signal) = ending {
            let tied = self.matching(|other| other.is_tied && other.parent() == Some(process.id));
            tied.iter().for_each(|child| child.signal(signal));
        }
        if let Some(parent) = process.parent() {
            self.signal(parent, SIGCHLD, false);
        }
    }
}

impl Sandbox {
    /// Runs the top program, and those that it starts, until it ends or a limit is met.
    pub(crate) async fn run_to_deadline(
        self: &Arc<Self>,
        program: Program,
        command: Command,
        stdout: &Output,
    ) -> Result<i32, Stop> {
        let (sender, mut arrivals) = mpsc::unbounded_channel();
        *self.processes.arrivals.lock().unwrap() = Some(sender);
        let (top, sandbox) = (self.processes.enter(&command.argv, None, false), self.clone());
        let process = top.clone();
        let mut tasks = FuturesUnordered::<Task>::new();
        tasks.push(Box::pin(async move {
            let descriptors = command.descriptors.clone();
            let ending = process.supervise(sandbox.run(program, command, &process)).await?;
            descriptors.close_all();
            sandbox.processes.leave(&process, ending);
            sandbox.budget().check_fuel()
        }));
        let all_ended = std::future::poll_fn(|context| {
            loop {
                tasks.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
                match tasks.poll_next_unpin(context) {
                    Poll::Ready(Some(ended)) => ended?,
                    _ if !arrivals.is_empty() => {}
                    progress => {
                        drop(stdout.flush_now());
                        return progress.map(|_| Ok::<_, Stop>(()));
                    }
                }
            }
        });
        let grace = async {
            top.ended().await;
            self.budget().reached(self.budget().elapsed() + GRACE).await;
        };
        tokio::select! {
            biased;
            ended = all_ended => ended?,
            () = grace => {}
            () = self.budget().expired() => {}
        }
        let ending = top.ending().ok_or(Stop::Timeout)?;
        let unfinished = self.processes.matching(|_| true);
        *self.processes.cut_short.lock().unwrap() =
            unfinished.iter().flat_map(|left| left.unfinished()).collect();
        drop(tasks);
        self.budget().check_fuel()?;
        Ok(match ending {
            Ending::Exited(code) => code.into(),
            Ending::Signalled(signal) => 128 + i32::from(signal),
        })
    }

    /// The command lines that were still running when the top program had ended.
    pub(crate) fn take_cut_short(&self) -> Vec<String> {
        std::mem::take(&mut self.processes.cut_short.lock().unwrap())
    }

    /// Has the run's loop drive `running` as the life of a child.
    fn adopt(
        self: &Arc<Self>,
        process: Arc<Process>,
        place: Place,
        descriptors: Descriptors,
        running: impl Future<Output = Result<i32, Stop>> + Send + 'static,
    ) {
        let sandbox = self.clone();
        let task = async move {
            let complain =
                |code, reason| descriptors.print(2, &format!("skillcell: {reason}\n")).map(|()| code);
            let ending = match process.supervise(running).await {
                Ok(ending) => ending,
                // The codes that a shell shows for SIGABRT, and for a program that cannot be run.
                Err(Stop::Crash(reason)) => {
                    Ending::Exited(complain(134, format!("a child process crashed: {reason}"))?)
                }
                Err(refusal @ Stop::NoJail(_)) => Ending::Exited(complain(126, refusal.to_string())?),
                Err(limit) => return Err(limit),
            };
            descriptors.close_all();
            sandbox.processes.leave(&process, ending);
            drop(place);
            sandbox.budget().check_fuel()
        };
        if let Some(arrivals) = &*self.processes.arrivals.lock().unwrap() {
            drop(arrivals.send(Box::pin(task)));
        }
    }
}
