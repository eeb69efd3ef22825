//! A descriptor as a WASI stream, for libc's own output and for a skill's own WASI programs.

use super::{CHUNK, Channel, Descriptors};
use bytes::Bytes;
use rustix::io::Errno;
use tokio::io::{AsyncRead, AsyncWrite};
use wasmtime_wasi::cli::{IsTerminal, StdinStream, StdoutStream};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

/// It looks its number up at each use, so that it keeps no pipe open.
#[derive(Clone)]
pub(in crate::sandbox) struct WasiStream {
    pub descriptors: Descriptors,
    pub number: u32,
}

impl WasiStream {
    pub(in crate::sandbox) fn of(channel: Channel) -> Self {
        Self { descriptors: Descriptors::of([(0, channel)]), number: 0 }
    }

    fn channel(&self) -> StreamResult<Channel> {
        Ok(self.descriptors.get(self.number)?)
    }
}

#[async_trait::async_trait]
impl Pollable for WasiStream {
    async fn ready(&mut self) {
        match self.channel() {
            // Filling a buffer burns no fuel, so the deadline gets its turn here.
            Ok(Channel::Device(_)) => tokio::task::yield_now().await,
            Ok(channel @ Channel::Reader(_)) => channel.until(Channel::is_readable).await,
            Ok(channel) => channel.until(Channel::has_room).await,
            Err(_) => {}
        }
    }
}

impl InputStream for WasiStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        match self.channel()?.read(size) {
            Ok(bytes) if bytes.is_empty() && size > 0 => Err(StreamError::Closed),
            Err(failure) if failure.is(Errno::AGAIN) => Ok(Bytes::new()),
            read => Ok(read?),
        }
    }
}

impl OutputStream for WasiStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        match self.channel()?.write(&bytes) {
            Err(failure) if failure.is(Errno::PIPE) => Err(StreamError::Trap(failure.into_stop().into())),
            written => Ok(written?),
        }
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(if self.channel()?.has_room() { CHUNK } else { 0 })
    }
}

impl IsTerminal for WasiStream {
    fn is_terminal(&self) -> bool {
        false
    }
}

// `async_stream` serves only WASI 0.3, which is not linked.

impl StdinStream for WasiStream {
    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        Box::new(tokio::io::empty())
    }

    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }
}

impl StdoutStream for WasiStream {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}
