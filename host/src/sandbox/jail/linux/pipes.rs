//! Connects a jailed program to the run's streams.

use crate::sandbox::{Input, Output, Stdio, Stop};
use bytes::Bytes;
use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;
use tokio::net::unix::pipe::{Receiver, Sender};
use wasmtime_wasi::p2::InputStream;

const BUFFER: usize = 64 << 10;

pub(super) struct Pipes {
    stdin: Input,
    feed: Option<Sender>,
    /// Taken from `stdin` and not yet in the pipe.
    unsent: Bytes,
    /// To take back what the program leaves unread, which its parent may want.
    unread: PipeReader,
    outputs: Vec<(Receiver, Output)>,
}

impl Pipes {
    /// Also returns the program's three ends.
    pub(super) fn new(stdio: &Stdio) -> io::Result<(Self, [OwnedFd; 3])> {
        let (unread, feed) = io::pipe()?;
        let mut outputs = Vec::new();
        let mut output = |sink: &Output| {
            let (reader, writer) = io::pipe()?;
            outputs.push((Receiver::from_owned_fd(reader.into())?, sink.clone()));
            io::Result::Ok(OwnedFd::from(writer))
        };
        let stdout = output(&stdio.stdout)?;
        // One pipe keeps merged streams in order.
        let stderr =
            if stdio.stderr.is(&stdio.stdout) { stdout.try_clone()? } else { output(&stdio.stderr)? };
        let ends = [unread.try_clone()?.into(), stdout, stderr];
        let feed = Some(Sender::from_owned_fd(feed.into())?);
        Ok((Self { stdin: stdio.stdin.clone(), feed, unsent: Bytes::new(), unread, outputs }, ends))
    }

    /// Returns only if the output can go nowhere.
    pub(super) async fn pump(&mut self) -> Stop {
        let feeding = async {
            while let Some(feed) = &mut self.feed {
                if self.unsent.is_empty() {
                    self.unsent = self.stdin.blocking_read(BUFFER).await.unwrap_or_default();
                }
                match tokio::io::AsyncWriteExt::write(feed, &self.unsent).await {
                    Ok(sent @ 1..) => drop(self.unsent.split_to(sent)),
                    _ => self.feed = None,
                }
            }
            std::future::pending().await
        };
        let draining = self.outputs.iter_mut().map(|(pipe, sink)| {
            Box::pin(async move {
                let mut buffer = vec![0; BUFFER];
                while let Ok(length @ 1..) = tokio::io::AsyncReadExt::read(pipe, &mut buffer).await {
                    if let Err(stop) = sink.put(&buffer[..length]) {
                        return stop;
                    }
                }
                std::future::pending().await
            })
        });
        tokio::select! {
            stop = feeding => stop,
            (stop, ..) = futures::future::select_all(draining) => stop,
        }
    }

    /// Moves what is still in the pipes. Nothing in the jail may be alive.
    pub(super) fn finish(&mut self) -> Result<(), Stop> {
        self.feed = None;
        let mut unread = Vec::new();
        if rustix::io::ioctl_fionbio(&self.unread, true).is_ok() {
            drop(self.unread.read_to_end(&mut unread));
        }
        self.stdin.put_back([&unread, &*self.unsent].concat());
        let mut buffer = vec![0; BUFFER];
        for (pipe, sink) in &self.outputs {
            while let Ok(length @ 1..) = rustix::io::read(pipe, &mut buffer[..]) {
                sink.put(&buffer[..length])?;
            }
        }
        Ok(())
    }
}
