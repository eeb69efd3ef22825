//! Open files. A descriptor is an `Rc<Stream>`, so duplicates share a position and a read buffer.
//!
//! Writing never waits. A writer that may go on for ever calls [`Stream::room`] now and then.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::io::{self, Read, Write};
use std::rc::Rc;

use super::channel::Channel;
use super::pipe::{End, Pipe};
use super::tasks;
use crate::host::descriptors::{self, Description};
use crate::host::permissions;

const CHUNK: usize = 64 * 1024;

pub(crate) enum Kind {
    /// One that this program was started with.
    Inherited,
    /// With the path by which it was opened.
    File {
        file: File,
        path: String,
        appends: bool,
    },
    Null,
    Zero,
    Random,
    /// All the input is in the buffer from the start.
    Memory,
    Pipe(Rc<Pipe>, End),
}

pub(crate) struct Stream {
    pub(crate) kind: Kind,
    /// Once the host has this stream, all reading and writing goes through it. A pipe keeps its own.
    shared: OnceCell<Rc<Channel>>,
    buffer: RefCell<Vec<u8>>,
    position: Cell<usize>,
}

pub(crate) fn bad_descriptor() -> io::Error {
    io::Error::other("Bad file descriptor")
}

impl Stream {
    pub(crate) fn new(kind: Kind) -> Rc<Self> {
        Rc::new(Self { kind, shared: OnceCell::new(), buffer: RefCell::default(), position: Cell::new(0) })
    }

    pub(crate) fn inherited(number: u32) -> Rc<Self> {
        let stream = Self::new(Kind::Inherited);
        stream.shared.get_or_init(|| Channel::new(number).into());
        stream
    }

    pub(crate) fn memory(bytes: Vec<u8>) -> Rc<Self> {
        let stream = Self::new(Kind::Memory);
        stream.buffer.replace(bytes);
        stream
    }

    /// The reading and the writing end of a new pipe.
    pub(crate) fn pipe() -> (Rc<Self>, Rc<Self>) {
        Self::ends(Pipe::new(true))
    }

    /// A pipe that is never full, so that it can be read after its writer has finished.
    pub(crate) fn capture() -> (Rc<Self>, Rc<Self>) {
        Self::ends(Pipe::new(false))
    }

    fn ends(pipe: Rc<Pipe>) -> (Rc<Self>, Rc<Self>) {
        (Self::new(Kind::Pipe(pipe.clone(), End::Reading)), Self::new(Kind::Pipe(pipe, End::Writing)))
    }

    /// The host's descriptor for this stream. What has been read ahead is given back to it.
    pub(crate) fn share(&self) -> io::Result<Rc<Channel>> {
        let device = |path| Channel::of_file(&File::open(path)?, false);
        let channel = match (self.shared.get(), &self.kind) {
            (Some(channel), _) => channel.clone(),
            (None, Kind::Pipe(pipe, end)) => pipe.share(*end)?,
            (None, kind) => {
                let channel = match kind {
                    Kind::File { file, appends, .. } => Channel::of_file(file, *appends)?,
                    Kind::Memory => Channel::pipe(false).map(|[reader, _]| reader)?,
                    Kind::Zero => device("/dev/zero")?,
                    Kind::Random => device("/dev/urandom")?,
                    _ => device("/dev/null")?,
                };
                self.shared.get_or_init(|| channel.into()).clone()
            }
        };
        if self.buffered() > 0 {
            self.consume(usize::MAX, |bytes| descriptors::unread(channel.number, bytes))?;
        }
        Ok(channel)
    }

    /// What `stat` would say of it.
    pub(crate) fn describe(&self) -> Description {
        let (kind, size) = match &self.kind {
            Kind::Inherited => {
                let described = self.shared.get().and_then(|channel| descriptors::describe(channel.number));
                described.map_or((descriptors::Kind::Device, 0), |found| (found.kind, found.size))
            }
            Kind::File { file, .. } => {
                (descriptors::Kind::File, file.metadata().map_or(0, |found| found.len()))
            }
            Kind::Memory | Kind::Pipe(..) => (descriptors::Kind::Pipe, 0),
            Kind::Null | Kind::Zero | Kind::Random => (descriptors::Kind::Device, 0),
        };
        Description { kind, size, is_spent: false }
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> io::Result<()> {
        match (self.shared.get(), &self.kind) {
            (Some(channel), _) => channel.write(bytes),
            (None, Kind::File { file, .. }) => { file }.write_all(bytes),
            (None, Kind::Null | Kind::Zero | Kind::Random) => Ok(()),
            (None, Kind::Pipe(pipe, End::Writing)) => pipe.write(bytes),
            _ => Err(bad_descriptor()),
        }
    }

    /// Waits until a pipe's reader has caught up.
    pub(crate) async fn room(&self) {
        match (self.shared.get(), &self.kind) {
            (Some(channel), _) => channel.room().await,
            (None, Kind::Pipe(pipe, End::Writing)) => pipe.room().await,
            _ => {}
        }
    }

    /// Whether a read would return at once.
    pub(crate) fn is_readable(&self) -> bool {
        match (self.shared.get(), &self.kind) {
            _ if self.buffered() > 0 => true,
            (Some(channel), _) => channel.is_readable(),
            (None, Kind::Pipe(pipe, _)) => pipe.is_readable(),
            _ => true,
        }
    }

    pub(crate) fn path(&self) -> Option<&str> {
        if let Kind::File { path, .. } = &self.kind { Some(path) } else { None }
    }

    pub(crate) fn is_file_at(&self, path: &str) -> bool {
        let Kind::File { file, .. } = &self.kind else { return false };
        let inode = |found: io::Result<_>| found.ok().map(|_| permissions::last_examined().inode);
        inode(file.metadata()).is_some_and(|ours| inode(std::fs::metadata(path)) == Some(ours))
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(&self.kind, Kind::File { file, .. } if file.metadata().is_ok_and(|found| found.is_dir()))
    }

    pub(crate) fn buffered(&self) -> usize {
        self.buffer.borrow().len() - self.position.get()
    }

    /// Adds more input to the buffer; false at the end.
    pub(crate) async fn fill(&self) -> io::Result<bool> {
        let more = match (self.shared.get(), &self.kind) {
            (Some(channel), _) => channel.read().await?,
            (None, Kind::File { file, .. }) => {
                let mut buffer = self.buffer.borrow_mut();
                let wanted = buffer.capacity().clamp(4096, CHUNK / 2) * 2;
                buffer.drain(..self.position.take());
                let kept = buffer.len();
                buffer.resize(kept + wanted, 0);
                let length = { file }.read(&mut buffer[kept..]);
                buffer.truncate(kept + length.as_ref().unwrap_or(&0));
                return Ok(length? > 0);
            }
            (None, Kind::Null | Kind::Memory) => return Ok(false),
            (None, Kind::Zero) => {
                tasks::take_turns().await;
                vec![0; CHUNK]
            }
            (None, Kind::Random) => {
                tasks::take_turns().await;
                let mut more = vec![0; 4096];
                getrandom::fill(&mut more).map_err(|error| io::Error::other(error.to_string()))?;
                more
            }
            (None, Kind::Pipe(pipe, End::Reading)) => pipe.read().await?,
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

    pub(crate) fn peek<T>(&self, user: impl FnOnce(&[u8]) -> T) -> T {
        user(&self.buffer.borrow()[self.position.get()..])
    }

    /// Undoes the end of the last `consume`. Nothing may have been read since.
    pub(crate) fn give_back(&self, length: usize) {
        self.position.update(|position| position.saturating_sub(length));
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
        let mut bytes = self.buffer.take();
        bytes.drain(..self.position.take());
        Ok(bytes)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Kind::Pipe(pipe, end) = &self.kind {
            pipe.close(*end);
        } else if let (Kind::Inherited, Some(channel), 1..) = (&self.kind, self.shared.get(), self.buffered())
        {
            // Whoever reads it next gets what we did not use.
            let _ = self.consume(usize::MAX, |bytes| descriptors::unread(channel.number, bytes));
        }
    }
}
