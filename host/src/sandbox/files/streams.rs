//! WASI streams over open files.

use super::{Failure, OpenFile};
use crate::sandbox::channels::CHUNK;
use bytes::Bytes;
use std::sync::Arc;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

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
