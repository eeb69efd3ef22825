//! What a descriptor stands for: an end of a pipe, an open file, a device, or the run's output.
//! None is ever one of the host's own standard streams.

mod imports;
mod input;
mod output;
mod pipe;
mod shared_file;
mod table;
mod wasi;

pub(crate) use input::Input;
pub(crate) use output::Output;
pub(super) use pipe::MAX_PIPES;
pub(super) use shared_file::SharedFile;
pub(crate) use table::Descriptors;
pub(super) use wasi::WasiStream;

use super::files::{Failure, Result};
use bytes::Bytes;
use pipe::{Reader, Writer};
use rustix::io::Errno;
use std::sync::Arc;
use tokio::sync::futures::Notified;

/// The most that one host call moves, which bounds the host's copy of it.
pub(super) const CHUNK: usize = 4 << 20;

/// Clones share a position, as a parent and its child do.
#[derive(Clone)]
pub(super) enum Channel {
    Device(Device),
    Reader(Arc<Reader>),
    Writer(Arc<Writer>),
    File(Arc<SharedFile>),
    Output(Output),
}

#[derive(Clone, Copy)]
pub(super) enum Device {
    Null,
    Zero,
    Random,
}

impl Channel {
    /// Empty at the end. An empty pipe that is still open gives EAGAIN.
    pub(super) fn read(&self, length: usize) -> Result<Bytes> {
        let filler = || vec![0; length.min(64 << 10)];
        match self {
            Self::Device(Device::Null) => Ok(Bytes::new()),
            Self::Device(Device::Zero) => Ok(filler().into()),
            Self::Device(Device::Random) => {
                let mut bytes = filler();
                getrandom::fill(&mut bytes).map_err(|_| Errno::IO)?;
                Ok(bytes.into())
            }
            Self::Reader(reader) => reader.read(length.min(CHUNK)),
            Self::File(file) => file.read(length.min(CHUNK)),
            Self::Writer(_) | Self::Output(_) => Err(Errno::BADF.into()),
        }
    }

    /// Returns bytes that were read and then not used.
    pub(super) fn unread(&self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Reader(reader) => reader.unread(bytes),
            Self::File(file) => file.step_back(bytes.len()),
            _ => Ok(()),
        }
    }

    /// Takes all the bytes, even into a pipe that is full.
    pub(super) fn write(&self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Device(_) => Ok(()),
            Self::Writer(writer) => writer.write(bytes),
            Self::File(file) => file.write(bytes),
            Self::Output(output) => Ok(output.put(bytes)?),
            Self::Reader(_) => Err(Errno::BADF.into()),
        }
    }

    /// As on Linux, a pipe's writing end becomes so when its reader has gone. asyncio relies on that.
    pub(super) fn is_readable(&self) -> bool {
        match self {
            Self::Reader(reader) => reader.is_ready(),
            Self::Writer(writer) => !writer.has_reader(),
            Self::Output(_) => false,
            Self::Device(_) | Self::File(_) => true,
        }
    }

    pub(super) fn has_room(&self) -> bool {
        !matches!(self, Self::Writer(writer) if !writer.has_room())
    }

    /// `None` if its readiness never changes.
    pub(super) fn next_change(&self) -> Option<Notified<'_>> {
        match self {
            Self::Reader(reader) => Some(reader.next_change()),
            Self::Writer(writer) => Some(writer.next_change()),
            _ => None,
        }
    }

    pub(super) async fn until(&self, is_met: fn(&Self) -> bool) {
        while let Some(change) = self.next_change().filter(|_| !is_met(self)) {
            change.await;
        }
    }

    /// Starts to read the caller's input, if this is it and nobody has asked before.
    pub(super) fn start_feed(&self) -> bool {
        matches!(self, Self::Reader(reader) if reader.start_feed())
    }

    /// All that is left to read, without taking it; `None` if that is more than `limit`, or unknown.
    pub(super) async fn peek_to_end(&self, limit: usize) -> Option<Vec<u8>> {
        match self {
            Self::Device(Device::Null) => Some(Vec::new()),
            Self::Reader(reader) => reader.peek_to_end(limit).await,
            Self::File(file) => file.peek(limit + 1).ok().filter(|bytes| bytes.len() <= limit),
            _ => None,
        }
    }

    /// Whether what is written to the two ends up in one place.
    #[cfg(target_os = "linux")]
    pub(super) fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Writer(ours), Self::Writer(theirs)) => Arc::ptr_eq(ours, theirs),
            (Self::File(ours), Self::File(theirs)) => Arc::ptr_eq(ours, theirs),
            (Self::Output(ours), Self::Output(theirs)) => ours.is(theirs),
            _ => false,
        }
    }
}

impl Failure {
    pub(super) fn is(&self, errno: Errno) -> bool {
        matches!(self, Self::Io(error) if Errno::from_io_error(error) == Some(errno))
    }

    /// What a failed write does to a program that cannot be told of it.
    pub(super) fn into_stop(self) -> super::Stop {
        match self {
            Self::Stop(stop) => stop,
            Self::Io(error) => output::failed_write(error),
        }
    }
}
