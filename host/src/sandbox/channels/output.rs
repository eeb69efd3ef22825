//! Where a run's output ends up: in its report, or with the caller as it comes.

use crate::report;
use crate::sandbox::{Budget, Reservation, Stop};
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex};

/// How much is kept of the end of an output that passes its limit. Errors are usually there.
const TAIL: usize = 32 << 10;

/// Clones write to the same place.
#[derive(Clone)]
pub(crate) struct Output(Arc<Mutex<Sink>>);

enum Sink {
    /// Keeps the start, and a little of the end.
    Capture { output: report::Output, limit: usize, held: Option<Reservation> },
    /// `other` is flushed before each write, which keeps the order on a shared terminal.
    Stream { writer: BufWriter<Box<dyn Write + Send>>, other: Option<Output> },
}

impl Output {
    /// For the host's own purposes, and a small `limit`.
    pub(crate) fn capture(limit: usize) -> Self {
        Self::new(Sink::Capture { output: report::Output::default(), limit, held: None })
    }

    /// Up to the run's output limit, and charged to its memory.
    pub(crate) fn capture_for(budget: &Arc<Budget>) -> Self {
        let limit = budget.limits.output.try_into().unwrap_or(usize::MAX);
        Self::new(Sink::Capture {
            output: report::Output::default(),
            limit,
            held: Some(Reservation::new(budget)),
        })
    }

    /// Standard output is buffered until the run next yields; standard error is not.
    pub(crate) fn streams(stdout: Box<dyn Write + Send>, stderr: Box<dyn Write + Send>) -> (Self, Self) {
        let stdout =
            Self::new(Sink::Stream { writer: BufWriter::with_capacity(64 << 10, stdout), other: None });
        let other = Some(stdout.clone());
        (stdout, Self::new(Sink::Stream { writer: BufWriter::with_capacity(0, stderr), other }))
    }

    fn new(sink: Sink) -> Self {
        Self(Arc::new(Mutex::new(sink)))
    }

    #[cfg(target_os = "linux")]
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// After a failure the bytes stay buffered, so the next write or flush fails too.
    pub(crate) fn flush_now(&self) -> Result<(), Stop> {
        match &mut *self.0.lock().unwrap() {
            Sink::Stream { writer, .. } => writer.flush().map_err(failed_write),
            _ => Ok(()),
        }
    }

    pub(crate) fn take(&self) -> report::Output {
        match &mut *self.0.lock().unwrap() {
            Sink::Capture { output, .. } => std::mem::take(output),
            Sink::Stream { .. } => report::Output::default(),
        }
    }

    pub(super) fn put(&self, new: &[u8]) -> Result<(), Stop> {
        match &mut *self.0.lock().unwrap() {
            Sink::Capture { output, limit, held } => {
                let room = if output.truncated { 0 } else { *limit - output.bytes.len() };
                let (kept, rest) = new.split_at(new.len().min(room));
                held.iter_mut().try_for_each(|held| held.grow(kept.len()))?;
                output.bytes.extend_from_slice(kept);
                if !rest.is_empty() && !std::mem::replace(&mut output.truncated, true) {
                    drop_partial_character(&mut output.bytes);
                }
                if output.tail.len() > 2 * TAIL {
                    output.tail.drain(..output.tail.len() - TAIL);
                }
                output.tail.extend_from_slice(&rest[rest.len().saturating_sub(TAIL)..]);
            }
            Sink::Stream { writer, other } => {
                other.iter().for_each(|other| drop(other.flush_now()));
                writer.write_all(new).map_err(failed_write)?;
            }
        }
        Ok(())
    }
}

pub(super) fn failed_write(error: io::Error) -> Stop {
    match error.kind() {
        // As SIGPIPE ends a native process.
        io::ErrorKind::BrokenPipe => Stop::Exit(141),
        _ => Stop::Crash(format!("cannot pass on the script's output: {error}")),
    }
}

/// Text that is cut inside a character must stay text.
fn drop_partial_character(bytes: &mut Vec<u8>) {
    if let Err(error) = str::from_utf8(bytes)
        && error.error_len().is_none()
    {
        bytes.truncate(error.valid_up_to());
    }
}
