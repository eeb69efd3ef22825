//! Open files. A descriptor is an `Rc<Stream>`, so duplicates share a position and a read buffer.
//!
//! Writing never waits. A writer that may go on for ever calls [`Stream::room`] now and then.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, Read, Write};
use std::rc::Rc;

use super::tasks;

const CHUNK: usize = 64 * 1024;

#[derive(Default)]
pub(crate) struct Pipe {
    data: RefCell<Vec<u8>>,
    /// One of the two ends has been closed.
    closed: Cell<bool>,
    /// The writer repeats itself for ever, as `yes` does.
    endless: Cell<bool>,
}

pub(crate) enum Kind {
    HostInput,
    HostOutput,
    HostError,
    /// With the path by which it was opened.
    File(File, String),
    Null,
    Zero,
    Random,
    /// All the input is in the buffer from the start.
    Memory,
    Capture(RefCell<Vec<u8>>),
    PipeReader(Rc<Pipe>),
    PipeWriter(Rc<Pipe>),
}

pub(crate) struct Stream {
    pub(crate) kind: Kind,
    buffer: RefCell<Vec<u8>>,
    position: Cell<usize>,
}

pub(crate) fn bad_descriptor() -> io::Error {
    io::Error::other("Bad file descriptor")
}

impl Stream {
    pub(crate) fn new(kind: Kind) -> Rc<Self> {
        Rc::new(Self { kind, buffer: RefCell::default(), position: Cell::new(0) })
    }

    pub(crate) fn memory(bytes: Vec<u8>) -> Rc<Self> {
        let stream = Self::new(Kind::Memory);
        stream.buffer.replace(bytes);
        stream
    }

    pub(crate) fn capture() -> Rc<Self> {
        Self::new(Kind::Capture(RefCell::default()))
    }

    /// The reading and the writing end of a new pipe.
    pub(crate) fn pipe() -> (Rc<Self>, Rc<Self>) {
        let pipe = Rc::new(Pipe::default());
        (Self::new(Kind::PipeReader(pipe.clone())), Self::new(Kind::PipeWriter(pipe)))
    }

    /// What a capture holds once every other descriptor for it is closed.
    pub(crate) async fn captured(self: Rc<Self>) -> Vec<u8> {
        tasks::until(|| (Rc::strong_count(&self) == 1).then_some(())).await;
        if let Kind::Capture(bytes) = &self.kind { bytes.take() } else { Vec::new() }
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> io::Result<()> {
        match &self.kind {
            Kind::HostOutput => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())?,
            Kind::HostError => io::stderr().write_all(bytes)?,
            Kind::File(file, _) => { file }.write_all(bytes)?,
            Kind::Null | Kind::Zero | Kind::Random => {}
            Kind::Capture(captured) => captured.borrow_mut().extend_from_slice(bytes),
            Kind::PipeWriter(pipe) if pipe.closed.get() => return Err(io::ErrorKind::BrokenPipe.into()),
            Kind::PipeWriter(pipe) => {
                pipe.data.borrow_mut().extend_from_slice(bytes);
                tasks::note_progress();
            }
            Kind::HostInput | Kind::Memory | Kind::PipeReader(_) => return Err(bad_descriptor()),
        }
        Ok(())
    }

    /// Waits until a pipe's reader has caught up.
    pub(crate) async fn room(&self) {
        if let Kind::PipeWriter(pipe) = &self.kind {
            tasks::until(|| (pipe.closed.get() || pipe.data.borrow().len() < CHUNK).then_some(())).await;
        }
    }

    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        let (Kind::File(_, ours), Kind::File(_, theirs)) = (&self.kind, &other.kind) else { return false };
        super::files::resolve_links(ours) == super::files::resolve_links(theirs)
    }

    pub(crate) fn mark_endless(&self) {
        if let Kind::PipeWriter(pipe) = &self.kind {
            pipe.endless.set(true);
        }
    }

    pub(crate) fn buffered(&self) -> usize {
        self.buffer.borrow().len() - self.position.get()
    }

    /// Adds more input to the buffer; false at the end.
    pub(crate) async fn fill(&self) -> io::Result<bool> {
        let read = |source: &mut dyn Read| {
            let mut more = vec![0; self.buffer.borrow().len().clamp(4096, CHUNK / 2) * 2];
            source.read(&mut more).map(|length| more.truncate(length)).map(|()| more)
        };
        let more = match &self.kind {
            Kind::HostInput => {
                // The host's read blocks every task, so those with work in hand go first.
                tasks::take_turns().await;
                read(&mut io::stdin())?
            }
            Kind::File(file, _) => read(&mut { file })?,
            Kind::Null | Kind::Memory => Vec::new(),
            Kind::Zero => vec![0; CHUNK],
            Kind::Random => {
                tasks::take_turns().await;
                let mut more = vec![0; 4096];
                getrandom::fill(&mut more).map_err(|error| io::Error::other(error.to_string()))?;
                more
            }
            Kind::PipeReader(pipe) => {
                tasks::until(|| (pipe.closed.get() || !pipe.data.borrow().is_empty()).then_some(())).await;
                tasks::note_progress();
                pipe.data.take()
            }
            _ => return Err(bad_descriptor()),
        };
        let mut buffer = self.buffer.borrow_mut();
        buffer.drain(..self.position.take());
        buffer.extend_from_slice(&more);
        Ok(!more.is_empty())
    }

    /// Hands up to `limit` buffered bytes to `user`, and consumes them.
    pub(crate) fn consume<T>(&self, limit: usize, user: impl FnOnce(&[u8]) -> T) -> T {
        let (start, length) = (self.position.get(), limit.min(self.buffered()));
        self.position.set(start + length);
        user(&self.buffer.borrow()[start..start + length])
    }

    /// The length of the first buffered record, delimiter included, looking from offset `from`.
    pub(crate) fn record_length(&self, delimiter: u8, from: usize) -> Option<usize> {
        let buffer = self.buffer.borrow();
        memchr::memchr(delimiter, buffer.get(self.position.get() + from..)?).map(|at| from + at + 1)
    }

    /// Buffers a whole record and gives its length, which is zero at the end.
    pub(crate) async fn fill_record(&self, delimiter: u8) -> io::Result<usize> {
        let mut searched = 0;
        loop {
            if let Some(length) = self.record_length(delimiter, searched) {
                return Ok(length);
            }
            searched = self.buffered();
            if !self.fill().await? {
                return Ok(searched);
            }
        }
    }

    pub(crate) async fn read_to_end(&self) -> io::Result<Vec<u8>> {
        while self.fill().await? {}
        Ok(self.consume(usize::MAX, <[u8]>::to_vec))
    }

    /// The rest of the input, left in place for the next reader.
    pub(crate) async fn peek_to_end(&self) -> io::Result<Vec<u8>> {
        let endless = || match &self.kind {
            Kind::PipeReader(pipe) => pipe.endless.get(),
            _ => false,
        };
        while self.fill().await? && !endless() {}
        Ok(self.buffer.borrow()[self.position.get()..].to_vec())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Kind::PipeReader(pipe) | Kind::PipeWriter(pipe) = &self.kind {
            pipe.closed.set(true);
            tasks::note_progress();
        }
    }
}
