//! One of the host's descriptors. Those are what another program can share.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Seek};

use super::tasks;
use crate::host::descriptors::{self, IoError};
use crate::host::events::Event;

const CHUNK: u32 = 64 * 1024;
/// Well below the most that the host takes in one call.
const MAX_WRITE: usize = 4 << 20;

pub(crate) struct Channel {
    pub(crate) number: u32,
    is_full: Cell<bool>,
}

impl From<IoError> for io::Error {
    fn from(error: IoError) -> Self {
        match error {
            IoError::BadDescriptor => super::stream::bad_descriptor(),
            IoError::BrokenPipe => io::ErrorKind::BrokenPipe.into(),
            IoError::WouldBlock => Self::new(io::ErrorKind::WouldBlock, "Resource temporarily unavailable"),
            IoError::NotSeekable => Self::other("Illegal seek"),
            IoError::Invalid => Self::other("Invalid argument"),
            IoError::TooMany => Self::other("Too many open files"),
            IoError::NoSpace => Self::new(io::ErrorKind::StorageFull, "No space left on device"),
            IoError::Other => Self::other("I/O error"),
        }
    }
}

impl Channel {
    pub(crate) fn new(number: u32) -> Self {
        Self { number, is_full: Cell::new(false) }
    }

    /// The reading and the writing end.
    pub(super) fn pipe(is_bounded: bool) -> io::Result<[Self; 2]> {
        Ok(<[_; 2]>::from(descriptors::pipe(is_bounded)?).map(Self::new))
    }

    pub(super) fn of_file(mut file: &File, appends: bool) -> io::Result<Self> {
        let position = file.stream_position().unwrap_or(0);
        // This tells the host which file is meant.
        file.metadata()?;
        Ok(Self::new(descriptors::share_file(position, appends)?))
    }

    /// Empty at the end.
    pub(super) async fn read(&self) -> io::Result<Vec<u8>> {
        tasks::until(|| match descriptors::read(self.number, CHUNK) {
            Err(IoError::WouldBlock) => tasks::watch(Event::Readable(self.number)),
            read => Some(read.map_err(Into::into)),
        })
        .await
    }

    pub(super) fn is_readable(&self) -> bool {
        has_happened(Event::Readable(self.number))
    }

    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<()> {
        for piece in bytes.chunks(MAX_WRITE) {
            self.is_full.set(!descriptors::write(self.number, piece)?);
        }
        Ok(())
    }

    pub(super) async fn room(&self) {
        if self.is_full.take() {
            let event = Event::Writable(self.number);
            tasks::until(|| if has_happened(event) { Some(()) } else { tasks::watch(event) }).await;
        }
    }
}

fn has_happened(event: Event) -> bool {
    !tasks::ask_host(&[event], Some(0)).is_empty()
}

impl Drop for Channel {
    fn drop(&mut self) {
        descriptors::close(self.number);
    }
}
