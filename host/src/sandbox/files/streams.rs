//! WASI streams over open files and over the devices that scripts expect in `/dev`.

use super::{Failure, OpenFile};
use crate::sandbox::stdio::{CHUNK, Output, Stdio};
use bytes::Bytes;
use std::path::Path;
use std::sync::Arc;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, InputStream, OutputStream, Pollable, StreamError, StreamResult,
};

impl From<Failure> for StreamError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Io(error) => Self::LastOperationFailed(error.into()),
            Failure::Stop(stop) => Self::Trap(stop.into()),
        }
    }
}

pub(super) struct FileStream {
    pub file: Arc<OpenFile>,
    /// `None` appends.
    pub position: Option<u64>,
}

#[async_trait::async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let position = self.position.get_or_insert(0);
        let bytes = self.file.read_at(*position, size.min(CHUNK))?;
        *position += bytes.len() as u64;
        if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes.into()) }
    }
}

impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let written = match &mut self.position {
            Some(position) => self.file.write_at(*position, &bytes).map(|()| *position += bytes.len() as u64),
            None => self.file.append(&bytes),
        };
        Ok(written.inspect_err(|failure| self.file.note_failed_write(failure))?)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Device {
    Null,
    Zero,
    Random,
    Stdin,
    Stdout,
    Stderr,
}

impl Device {
    pub(super) fn at(path: &Path) -> Option<Self> {
        Some(match path.strip_prefix("/dev").ok()?.to_str()? {
            "null" => Self::Null,
            "zero" => Self::Zero,
            "random" | "urandom" => Self::Random,
            "stdin" | "fd/0" => Self::Stdin,
            "stdout" | "fd/1" => Self::Stdout,
            "stderr" | "fd/2" => Self::Stderr,
            _ => return None,
        })
    }

    pub(super) fn input(self, stdio: &Stdio) -> DynInputStream {
        match self {
            Self::Stdin => Box::new(stdio.stdin.clone()),
            other => Box::new(other),
        }
    }

    pub(super) fn output(self, stdio: &Stdio) -> DynOutputStream {
        Box::new(match self {
            Self::Stdout => stdio.stdout.clone(),
            Self::Stderr => stdio.stderr.clone(),
            _ => Output::discard(),
        })
    }
}

#[async_trait::async_trait]
impl Pollable for Device {
    async fn ready(&mut self) {
        // Filling a buffer burns no fuel, so the deadline gets its turn here.
        tokio::task::yield_now().await;
    }
}

impl InputStream for Device {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let mut bytes = vec![0; size.min(64 << 10)];
        match self {
            Self::Zero => {}
            Self::Random => getrandom::fill(&mut bytes).map_err(|_| StreamError::trap("no random source"))?,
            _ => return Err(StreamError::Closed),
        }
        Ok(bytes.into())
    }
}
