//! What signals are sent to: a shell, a background job, or the command of a `timeout`.
//!
//! Its subshells and the stages of its pipelines are part of it, and end with it.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::rc::{Rc, Weak};
use std::task::Poll;

use super::tasks;
use crate::conventions::{CATCHABLE_SIGNALS, SignalEffect, effect_of};
use crate::host::process as host;

/// The IDs that we make up start here, above the host's.
const FIRST_ID: u32 = 2_000_000;

thread_local! {
    /// The one that is this whole instance to the host.
    static ROOT: Rc<Process> = Rc::new(Process { id: host::identity().0.into(), ..Process::default() });
    static LAST_ID: Cell<u32> = Cell::new(FIRST_ID + root().id() % 1000 * 2000);
    static ALL: RefCell<Vec<Weak<Process>>> = RefCell::new(vec![Rc::downgrade(&root())]);
    /// The last that could have ended the whole instance.
    static LAST_SIGNAL: Cell<Option<u8>> = const { Cell::new(None) };
    static IS_LISTENING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub(crate) struct Process {
    id: Cell<u32>,
    /// All that it does is run one program, so that program's signals are its own, as after `exec`.
    pub(crate) is_only_a_launcher: Cell<bool>,
    pub(crate) has_ended: Cell<bool>,
    /// These three are sets of signals, as bits.
    trapped: Cell<u32>,
    ignored: Cell<u32>,
    waiting_for_trap: Cell<u32>,
    fatal_signal: Cell<Option<u8>>,
    /// How many signals have been meant for the utilities that it runs, and the last of them.
    interruptions: Cell<(u32, u8)>,
    /// How many of its exit traps are running. A signal does not cut those short.
    cleanups: Cell<u32>,
    /// The programs that it is waiting for.
    foreground: RefCell<Vec<Program>>,
    children: RefCell<Vec<Weak<Process>>>,
}

#[derive(Clone)]
pub(crate) enum Program {
    Shell(Rc<Process>),
    OnHost(u32),
}

impl Program {
    fn id(&self) -> u32 {
        match self {
            Self::Shell(process) => process.id(),
            Self::OnHost(id) => *id,
        }
    }
}

/// Runs a function when it is dropped, as it is even if its task is given up.
pub(crate) struct Finally<F: FnMut()>(pub(crate) F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

pub(crate) fn root() -> Rc<Process> {
    ROOT.with(Rc::clone)
}

/// Of a launcher and the shell that has taken its ID, this gives the shell.
pub(crate) fn find(id: u32) -> Option<Rc<Process>> {
    let is_meant = |process: &Rc<Process>| process.id() == id && !process.has_ended.get();
    ALL.with_borrow(|all| all.iter().rev().filter_map(Weak::upgrade).find(is_meant))
}

fn remember(list: &mut Vec<Weak<Process>>, process: &Rc<Process>) {
    if list.len() == list.capacity() {
        list.retain(|other| other.strong_count() > 0);
    }
    list.push(Rc::downgrade(process));
}

/// From now on the host leaves signals to us. Until then it ends this instance itself, however busy.
pub(crate) fn listen_to_the_host() {
    if !IS_LISTENING.replace(true) {
        host::handle_signals(CATCHABLE_SIGNALS, 0);
    }
}

/// If a signal has given the whole instance this status, lets its parent see that.
pub(crate) fn pass_on_death(status: i32) {
    if let Some(signal) = LAST_SIGNAL.get().filter(|signal| status == 128 + i32::from(*signal)) {
        host::handle_signals(0, 0);
        host::send_signal(root().id(), signal, false);
    }
}

pub(super) fn is_listening() -> bool {
    IS_LISTENING.get()
}

pub(crate) fn each_signal(set: u32) -> impl Iterator<Item = u8> {
    (1..32).filter(move |signal| set >> signal & 1 == 1)
}

impl Process {
    pub(crate) fn new_child(&self) -> Rc<Self> {
        LAST_ID.set(LAST_ID.get() + 1);
        let child =
            Rc::new(Self { id: LAST_ID.get().into(), ignored: self.ignored.clone(), ..Self::default() });
        remember(&mut self.children.borrow_mut(), &child);
        ALL.with_borrow_mut(|all| remember(all, &child));
        child
    }

    pub(crate) fn id(&self) -> u32 {
        self.id.get()
    }

    pub(crate) fn take_id_of(&self, launcher: &Self) {
        self.id.set(launcher.id());
    }

    /// A launcher goes by its program's ID, which other programs can use too.
    pub(crate) fn take_programs_id(&self) {
        if let ([program], true) = (&self.foreground.borrow()[..], self.is_only_a_launcher.get()) {
            self.id.set(program.id());
        }
    }

    pub(crate) fn is_waiting_for_the_host(&self) -> bool {
        self.foreground.borrow().iter().any(|program| matches!(program, Program::OnHost(_)))
    }

    /// `action` is the trap's, which is empty to ignore the signal.
    pub(crate) fn set_trap(&self, signal: u8, action: Option<&str>) {
        let bit = 1 << signal & CATCHABLE_SIGNALS;
        let with = |set: u32, is_in: bool| if is_in { set | bit } else { set & !bit };
        self.trapped.update(|set| with(set, action.is_some_and(|action| !action.is_empty())));
        self.ignored.update(|set| with(set, action == Some("")));
    }

    /// With `is_for_group`, all that it has started get the signal too.
    pub(crate) fn signal(&self, signal: u8, is_for_group: bool) {
        let bit = 1 << signal;
        if self.id() == root().id() && effect_of(signal) == SignalEffect::End {
            LAST_SIGNAL.set(Some(signal));
        }
        let foreground = self.foreground.borrow().clone();
        let is_passed_on = self.is_only_a_launcher.get() && !foreground.is_empty();
        let can_end = effect_of(signal) == SignalEffect::End && self.ignored.get() & bit == 0;
        let ends_us = can_end && !is_passed_on && self.trapped.get() & bit == 0;
        if !is_passed_on {
            self.waiting_for_trap.update(|set| set | self.trapped.get() & bit);
        }
        if ends_us {
            self.fatal_signal.set(Some(signal));
        }
        if can_end && is_for_group {
            self.interruptions.update(|(count, _)| (count + 1, signal));
        }
        for program in foreground.iter().filter(|_| is_passed_on || ends_us || is_for_group) {
            match program {
                Program::OnHost(id) => drop(host::send_signal(*id, signal, is_for_group)),
                Program::Shell(child) if !is_for_group => child.signal(signal, false),
                Program::Shell(_) => {}
            }
        }
        for child in self.children.borrow().iter().filter_map(Weak::upgrade).filter(|_| is_for_group) {
            child.signal(signal, true);
        }
        tasks::note_progress();
    }

    /// The signal that is ending it, unless an exit trap must finish first.
    pub(crate) fn fatal_signal(&self) -> Option<u8> {
        self.fatal_signal.get().filter(|_| self.cleanups.get() == 0 || self.is_killed())
    }

    /// Whether it has had SIGKILL, after which not even a trap runs.
    pub(crate) fn is_killed(&self) -> bool {
        self.fatal_signal.get().is_some_and(|signal| CATCHABLE_SIGNALS >> signal & 1 == 0)
    }

    pub(crate) fn signals_for_traps(&self) -> u32 {
        self.waiting_for_trap.get()
    }

    pub(crate) fn take_signals_for_traps(&self) -> u32 {
        self.waiting_for_trap.take()
    }

    pub(crate) async fn cleaning_up<T>(&self, work: impl Future<Output = T>) -> T {
        self.cleanups.update(|count| count + 1);
        let _done = Finally(|| self.cleanups.update(|count| count - 1));
        work.await
    }

    pub(crate) async fn waiting_for<T>(&self, program: Program, ended: impl Future<Output = T>) -> T {
        let id = program.id();
        self.foreground.borrow_mut().push(program);
        let _done = Finally(|| self.foreground.borrow_mut().retain(|other| other.id() != id));
        ended.await
    }

    /// Gives up `work` for a signal that ends this process, or with `is_a_program` for one that was
    /// sent to its group. Work that runs a program of its own is left to see that end.
    pub(crate) async fn unless_signalled<T>(
        &self,
        is_a_program: bool,
        work: impl Future<Output = T>,
    ) -> Result<T, u8> {
        let (mut work, (before, _)) = (pin!(work), self.interruptions.get());
        poll_fn(|context| {
            if let Poll::Ready(value) = work.as_mut().poll(context) {
                return Poll::Ready(Ok(value));
            }
            let (count, last) = self.interruptions.get();
            let foreground = self.foreground.borrow();
            let runs_a_shell = foreground.iter().any(|program| matches!(program, Program::Shell(_)));
            let interruption = (is_a_program && count != before && foreground.is_empty()).then_some(last);
            let signal = self.fatal_signal().filter(|_| !runs_a_shell).or(interruption);
            signal.map_or(Poll::Pending, |signal| Poll::Ready(Err(signal)))
        })
        .await
    }
}
