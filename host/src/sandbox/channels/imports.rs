//! The host's side of the `descriptors` interface.

use super::{Channel, SharedFile, pipe};
use crate::sandbox::bindings::descriptors::{Description, Host, IoError, Kind, LockMode, Range, Whence};
use crate::sandbox::files::{Failure, Result};
use crate::sandbox::instance::Guest;
use rustix::io::Errno;
use std::sync::Arc;

/// An error for the program, inside one that ends it.
type Answer<T> = wasmtime::Result<std::result::Result<T, IoError>>;

impl Guest {
    fn answer<T>(&self, work: impl FnOnce() -> Result<T>) -> Answer<T> {
        // Moving bytes burns no fuel.
        self.running().sandbox.budget().check_time()?;
        let error = match work() {
            Ok(value) => return Ok(Ok(value)),
            Err(Failure::Stop(stop)) => return Err(stop.into()),
            Err(Failure::Io(error)) => error,
        };
        Ok(Err(match Errno::from_io_error(&error) {
            Some(Errno::BADF) => IoError::BadDescriptor,
            Some(Errno::AGAIN) => IoError::WouldBlock,
            Some(Errno::PIPE) => IoError::BrokenPipe,
            Some(Errno::SPIPE) => IoError::NotSeekable,
            Some(Errno::INVAL) => IoError::Invalid,
            Some(Errno::MFILE) => IoError::TooMany,
            Some(Errno::NOSPC | Errno::DQUOT) => IoError::NoSpace,
            _ => IoError::Other,
        }))
    }

    fn channel(&self, number: u32) -> Result<Channel> {
        self.running().descriptors.get(number)
    }

    /// `None` for a device, which has no position and needs no lock.
    fn shared_file(&self, number: u32) -> Result<Option<Arc<SharedFile>>> {
        match self.channel(number)? {
            Channel::File(file) => Ok(Some(file)),
            Channel::Device(_) => Ok(None),
            _ => Err(Errno::SPIPE.into()),
        }
    }
}

impl Host for Guest {
    fn all(&mut self) -> wasmtime::Result<Vec<u32>> {
        Ok(self.running().descriptors.numbers())
    }

    fn describe(&mut self, number: u32) -> wasmtime::Result<Option<Description>> {
        let Ok(channel) = self.channel(number) else { return Ok(None) };
        let (kind, size) = match &channel {
            Channel::Device(_) => (Kind::Device, 0),
            Channel::File(shared) => (Kind::File, shared.file.stat().map_or(0, |stat| stat.size)),
            _ => (Kind::Pipe, 0),
        };
        let is_spent = matches!(channel, Channel::Reader(reader) if reader.is_spent());
        Ok(Some(Description { kind, size, is_spent }))
    }

    fn pipe(&mut self, is_bounded: bool) -> Answer<(u32, u32)> {
        self.answer(|| {
            let (sandbox, descriptors) = (&self.running().sandbox, &self.running().descriptors);
            let place = sandbox.pipes.take().ok_or(Errno::MFILE)?;
            let [reader, writer] = pipe::new(sandbox.budget(), is_bounded, place);
            let reader = descriptors.add(reader)?;
            Ok((reader, descriptors.add(writer).inspect_err(|_| descriptors.close(reader))?))
        })
    }

    fn share_file(&mut self, position: u64, appends: bool) -> Answer<u32> {
        self.answer(|| self.running().descriptors.add(self.last_examined(position, appends)?))
    }

    fn close(&mut self, number: u32) -> wasmtime::Result<()> {
        self.running().descriptors.close(number);
        Ok(())
    }

    fn read(&mut self, number: u32, length: u32) -> Answer<Vec<u8>> {
        self.answer(|| Ok(self.channel(number)?.read(length as usize)?.into()))
    }

    fn unread(&mut self, number: u32, bytes: Vec<u8>) -> Answer<()> {
        self.answer(|| self.channel(number)?.unread(&bytes))
    }

    fn write(&mut self, number: u32, bytes: Vec<u8>) -> Answer<bool> {
        self.answer(|| {
            self.channel(number).and_then(|channel| channel.write(&bytes).map(|()| channel.has_room()))
        })
    }

    fn seek(&mut self, number: u32, offset: i64, whence: Whence) -> Answer<u64> {
        self.answer(|| self.shared_file(number)?.map_or(Ok(0), |file| file.seek(offset, whence)))
    }

    fn lock(&mut self, number: u32, mode: LockMode, range: Option<Range>) -> Answer<()> {
        self.answer(|| self.shared_file(number)?.map_or(Ok(()), |file| file.lock(mode, range)))
    }

    fn lock_in_the_way(&mut self, number: u32, mode: LockMode, range: Range) -> Answer<LockMode> {
        self.answer(|| {
            let shared = self.shared_file(number)?;
            shared.map_or(Ok(LockMode::Unlocked), |shared| shared.file.lock_in_the_way(mode, range))
        })
    }
}
