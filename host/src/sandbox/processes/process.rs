//! One program as others see it: its ID, the signals sent to it, and how it ended.

use crate::conventions::{CATCHABLE_SIGNALS, SignalEffect, effect_of};
use crate::sandbox::Stop;
use crate::sandbox::bindings::process::Ending;
use crate::sandbox::watched::Watched;
use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::futures::Notified;
use tokio::time::Instant;

const FIRST_UMASK: u32 = 0o022;
const SIGALRM: u8 = 14;
/// How many characters of a command line are kept, to name it in a report.
const NAME_LENGTH: usize = 80;
const MAX_JOBS_NAMED: usize = 100;

pub(in crate::sandbox) struct Process {
    pub id: u32,
    name: String,
    /// Its parent is last.
    pub(super) ancestors: Vec<u32>,
    pub(super) is_tied: bool,
    pub umask: AtomicU32,
    state: Watched<State>,
}

#[derive(Default)]
struct State {
    orders: Orders,
    caught: u32,
    ignored: u32,
    /// Caught, and not yet taken by the program.
    waiting: u32,
    /// The address and bits by which it is told of those.
    flag: Option<(usize, u8)>,
    ending: Option<Ending>,
    /// A shell's background jobs that go on after its end.
    jobs: Vec<String>,
}

/// What the program's supervisor acts on.
#[derive(Clone, Copy, Default, PartialEq)]
struct Orders {
    fatal_signal: Option<u8>,
    is_paused: bool,
    alarm: Option<Instant>,
}

fn shortened(characters: impl Iterator<Item = char>) -> String {
    let mut characters = characters.map(|character| if character.is_control() { ' ' } else { character });
    let name: String = characters.by_ref().take(NAME_LENGTH).collect();
    if characters.next().is_some() { name + "..." } else { name }
}

impl Process {
    pub(super) fn new(id: u32, argv: &[String], parent: Option<&Self>, is_tied: bool) -> Self {
        let name = shortened(argv.iter().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1));
        let ancestors = parent.iter().flat_map(|parent| parent.ancestors.iter().copied().chain([parent.id]));
        let umask = parent.map_or(FIRST_UMASK, |parent| parent.umask.load(Relaxed)).into();
        Self { id, name, ancestors: ancestors.collect(), is_tied, umask, state: Watched::default() }
    }

    pub(super) fn parent(&self) -> Option<u32> {
        self.ancestors.last().copied()
    }

    /// Runs the program, for as long as no signal ends it.
    pub(super) async fn supervise(
        &self,
        running: impl Future<Output = Result<i32, Stop>>,
    ) -> Result<Ending, Stop> {
        let mut running = pin!(running);
        loop {
            let orders = self.state.look(|state| state.orders);
            if let Some(signal) = orders.fatal_signal {
                return Ok(Ending::Signalled(signal));
            }
            let alarm = async {
                tokio::time::sleep_until(orders.alarm?).await;
                Some(())
            };
            tokio::select! {
                biased;
                () = self.state.until(|state| state.orders != orders) => {}
                Some(()) = alarm => {
                    self.set_alarm(None);
                    self.signal(SIGALRM);
                }
                ended = &mut running, if !orders.is_paused => match (ended, self.fatal_signal()) {
                    (Err(Stop::Exit(_)), Some(signal)) => return Ok(Ending::Signalled(signal)),
                    (Ok(code) | Err(Stop::Exit(code)), _) => return Ok(Ending::Exited(code as u8)),
                    (Err(stop), _) => return Err(stop),
                },
            }
        }
    }

    pub(super) fn signal(&self, signal: u8) {
        let bit = 1_u32.checked_shl(signal.into()).unwrap_or(0);
        self.state.change(|state| {
            state.waiting |= bit & state.caught;
            match effect_of(signal) {
                SignalEffect::Resume => state.orders.is_paused = false,
                _ if bit & (state.caught | state.ignored) != 0 => {}
                SignalEffect::End => drop(state.orders.fatal_signal.get_or_insert(signal)),
                SignalEffect::Pause => state.orders.is_paused = true,
                SignalEffect::Nothing => {}
            }
        });
    }

    /// Gives what the program's future must end with, for its parent to see this signal as the cause.
    pub(in crate::sandbox) fn die_of(&self, signal: u8) -> Stop {
        self.state.change(|state| state.orders.fatal_signal = Some(signal));
        Stop::Exit(128 + i32::from(signal))
    }

    pub(super) fn fatal_signal(&self) -> Option<u8> {
        self.state.look(|state| state.orders.fatal_signal)
    }

    pub(in crate::sandbox) fn handle_signals(&self, caught: u32, ignored: u32) {
        self.state.change(|state| {
            (state.caught, state.ignored) = (caught & CATCHABLE_SIGNALS, ignored & CATCHABLE_SIGNALS);
        });
    }

    pub(in crate::sandbox) fn take_signals(&self) -> u32 {
        match self.state.look(|state| state.waiting) {
            0 => 0,
            _ => self.state.change(|state| std::mem::take(&mut state.waiting)),
        }
    }

    pub(super) fn flag_signals_at(&self, address: usize, bits: u8) {
        self.state.change(|state| state.flag = Some((address, bits)));
    }

    /// The address and bits to set now, if a signal is waiting and the program wants to know.
    pub(in crate::sandbox) fn flag_to_raise(&self) -> Option<(usize, u8)> {
        self.state.look(|state| state.flag.filter(|_| state.waiting != 0))
    }

    pub(super) fn set_alarm(&self, after: Option<Duration>) {
        self.state.change(|state| state.orders.alarm = after.map(|after| Instant::now() + after));
    }

    /// The first ending counts.
    pub(super) fn end(&self, ending: Ending, jobs: Vec<String>) {
        let jobs = jobs.iter().take(MAX_JOBS_NAMED).map(|job| shortened(job.chars())).collect();
        self.state.change(|state| (state.ending, state.jobs) = (state.ending.or(Some(ending)), jobs));
    }

    pub(in crate::sandbox) fn ending(&self) -> Option<Ending> {
        self.state.look(|state| state.ending)
    }

    pub(super) async fn ended(&self) {
        self.state.until(|state| state.ending.is_some()).await;
    }

    pub(in crate::sandbox) fn next_change(&self) -> Notified<'_> {
        self.state.next_change()
    }

    pub(super) fn unfinished(&self) -> Vec<String> {
        self.state
            .look(|state| if state.ending.is_some() { state.jobs.clone() } else { vec![self.name.clone()] })
    }
}
