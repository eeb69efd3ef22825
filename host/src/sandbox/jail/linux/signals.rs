//! Passes the signals that the run's other programs send on to a jailed one.

use super::watchdog::is_still_starting;
use crate::conventions::{CATCHABLE_SIGNALS, SignalEffect, effect_of};
use crate::sandbox::processes::Process;
use cap_std::fs::Dir;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Signal, pidfd_send_signal};

/// Returns a signal that should have ended the program, and could not reach it.
pub(super) async fn forward(process: &Process, proc: &Dir) -> u8 {
    process.handle_signals(CATCHABLE_SIGNALS, 0);
    loop {
        let change = process.next_change();
        let caught = process.take_signals();
        for signal in (1..32).filter(|signal| caught >> signal & 1 == 1) {
            if send(proc, signal).is_none() && effect_of(signal) == SignalEffect::End {
                return signal;
            }
        }
        change.await;
    }
}

fn send(proc: &Dir, signal: u8) -> Option<()> {
    // Until it has become the program, it has the host's handlers.
    let signal = Signal::from_named_raw(signal.into()).filter(|_| !is_still_starting(proc))?;
    let program = rustix::fs::openat(proc, "2", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()?;
    pidfd_send_signal(program, signal).ok()
}
