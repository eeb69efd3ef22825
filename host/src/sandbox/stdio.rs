//! A program's standard streams. None is ever the host's own.

use super::{Budget, Reservation, Stop};
use crate::report;
use bytes::Bytes;
use std::io::{self, BufWriter, Read, Write};
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use wasmtime_wasi::cli::{IsTerminal, StdinStream, StdoutStream};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

/// The most that one host call moves, which bounds the host's copy of it.
pub(super) const CHUNK: usize = 4 << 20;
/// How much is kept of the end of an output that passes its limit. Errors are usually there.
const TAIL: usize = 32 << 10;

#[derive(Clone)]
pub(crate) struct Stdio {
    pub stdin: Input,
    pub stdout: Output,
    pub stderr: Output,
}

/// Clones read from the same position, as a parent and its child do.
#[derive(Clone)]
pub(crate) struct Input(Arc<tokio::sync::Mutex<InputState>>);

struct InputState {
    buffered: Bytes,
    source: Feed,
}

enum Feed {
    Ended,
    /// Left alone until the script asks for input.
    Unread(Box<dyn Read + Send>),
    Reading(mpsc::Receiver<io::Result<Bytes>>),
    Failed(io::Error),
}

impl Input {
    pub(crate) fn bytes(bytes: impl Into<Bytes>) -> Self {
        Self(Arc::new(InputState { buffered: bytes.into(), source: Feed::Ended }.into()))
    }

    pub(crate) fn reader(reader: Box<dyn Read + Send>) -> Self {
        Self(Arc::new(InputState { buffered: Bytes::new(), source: Feed::Unread(reader) }.into()))
    }

    /// Returns bytes that were taken for a program which then did not read them.
    #[cfg(target_os = "linux")]
    pub(super) fn put_back(&self, mut bytes: Vec<u8>) {
        if let (false, Ok(mut state)) = (bytes.is_empty(), self.0.try_lock()) {
            bytes.extend_from_slice(&state.buffered);
            state.buffered = bytes.into();
        }
    }

    /// All that is left to read, if the whole of it is here already.
    pub(super) fn whole(&self) -> Option<Bytes> {
        let state = self.0.try_lock().ok()?;
        matches!(state.source, Feed::Ended).then(|| state.buffered.clone())
    }

    /// How many buffered bytes nobody has read.
    pub(super) async fn unread(&self) -> usize {
        self.0.lock().await.buffered.len()
    }
}

/// Reads on a thread, so that a silent pipe cannot hold a run past its deadline.
fn read_in_background(mut reader: Box<dyn Read + Send>) -> mpsc::Receiver<io::Result<Bytes>> {
    let (sender, receiver) = mpsc::channel(2);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 256 << 10];
        loop {
            let chunk = match reader.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result.map(|length| Bytes::copy_from_slice(&buffer[..length])),
            };
            if sender.blocking_send(chunk).is_err() {
                return;
            }
        }
    });
    receiver
}

#[async_trait::async_trait]
impl Pollable for Input {
    async fn ready(&mut self) {
        let state = &mut *self.0.lock().await;
        state.source = match std::mem::replace(&mut state.source, Feed::Ended) {
            Feed::Unread(reader) => Feed::Reading(read_in_background(reader)),
            other => other,
        };
        if let (true, Feed::Reading(chunks)) = (state.buffered.is_empty(), &mut state.source) {
            match chunks.recv().await {
                Some(Ok(chunk)) => state.buffered = chunk,
                Some(Err(error)) => state.source = Feed::Failed(error),
                None => state.source = Feed::Ended,
            }
        }
    }
}

impl InputStream for Input {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let Ok(mut state) = self.0.try_lock() else { return Ok(Bytes::new()) };
        let length = size.min(state.buffered.len()).min(CHUNK);
        match &state.source {
            Feed::Ended if state.buffered.is_empty() => Err(StreamError::Closed),
            Feed::Failed(error) => {
                Err(StreamError::LastOperationFailed(io::Error::from(error.kind()).into()))
            }
            _ => Ok(state.buffered.split_to(length)),
        }
    }
}

/// Clones write to the same place.
#[derive(Clone)]
pub(crate) struct Output(Arc<Mutex<Sink>>);

enum Sink {
    /// Keeps the start, and a little of the end.
    Capture {
        output: report::Output,
        limit: usize,
        held: Option<Reservation>,
    },
    Discard,
    /// A child's output on its way to the parent, so none of it may be dropped.
    Pipe {
        bytes: Vec<u8>,
        held: Reservation,
    },
    /// `other` is flushed before each write, which keeps the order on a shared terminal.
    Stream {
        writer: BufWriter<Box<dyn Write + Send>>,
        other: Option<Output>,
    },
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

    pub(super) fn discard() -> Self {
        Self::new(Sink::Discard)
    }

    pub(super) fn pipe(budget: &Arc<Budget>) -> Self {
        Self::new(Sink::Pipe { bytes: Vec::new(), held: Reservation::new(budget) })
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
            Sink::Pipe { bytes, .. } => report::Output { bytes: std::mem::take(bytes), ..Default::default() },
            Sink::Stream { .. } | Sink::Discard => report::Output::default(),
        }
    }

    pub(super) fn put(&self, new: &[u8]) -> Result<(), Stop> {
        match &mut *self.0.lock().unwrap() {
            Sink::Discard => {}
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
            Sink::Pipe { bytes, held } => {
                // Twice, because the host still holds these while it copies them to the parent.
                held.grow(2 * new.len())?;
                bytes.extend_from_slice(new);
            }
            Sink::Stream { writer, other } => {
                other.iter().for_each(|other| drop(other.flush_now()));
                writer.write_all(new).map_err(failed_write)?;
            }
        }
        Ok(())
    }
}

fn failed_write(error: io::Error) -> Stop {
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

#[async_trait::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.put(&bytes).map_err(|stop| StreamError::Trap(stop.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK)
    }
}

impl IsTerminal for Input {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

// `async_stream` serves only WASI 0.3, which is not linked.

impl StdinStream for Input {
    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        Box::new(tokio::io::empty())
    }

    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }
}

impl StdoutStream for Output {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}
