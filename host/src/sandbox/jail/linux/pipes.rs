//! Connects a jailed program to its standard streams.

use crate::sandbox::channels::{Channel, Device};
use crate::sandbox::files::Failure;
use crate::sandbox::{Descriptors, Stop};
use bytes::Bytes;
use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;
use tokio::net::unix::pipe::{Receiver, Sender};

const BUFFER: usize = 64 << 10;

pub(super) struct Pipes {
    stdin: Channel,
    feed: Option<Sender>,
    /// Taken from `stdin` and not yet in the pipe.
    unsent: Bytes,
    /// To take back what the program leaves unread, which its parent may want.
    unread: PipeReader,
    outputs: Vec<(Receiver, Channel)>,
}

impl Pipes {
    /// Also returns the program's three ends.
    pub(super) fn new(descriptors: &Descriptors) -> io::Result<(Self, [OwnedFd; 3])> {
        let [stdin, out, err] =
            [0, 1, 2].map(|number| descriptors.get(number).unwrap_or(Channel::Device(Device::Null)));
        let (unread, feed) = io::pipe()?;
        let mut outputs = Vec::new();
        let mut output = |sink: &Channel| {
            let (reader, writer) = io::pipe()?;
            outputs.push((Receiver::from_owned_fd(reader.into())?, sink.clone()));
            io::Result::Ok(OwnedFd::from(writer))
        };
        let stdout = output(&out)?;
        // One pipe keeps merged streams in order.
        let stderr = if err.is(&out) { stdout.try_clone()? } else { output(&err)? };
        let ends = [unread.try_clone()?.into(), stdout, stderr];
        let feed = Some(Sender::from_owned_fd(feed.into())?);
        Ok((Self { stdin, feed, unsent: Bytes::new(), unread, outputs }, ends))
    }

    /// Returns only if the output can go nowhere.
    pub(super) async fn pump(&mut self) -> Stop {
        let feeding = async {
            while let Some(feed) = &mut self.feed {
                if self.unsent.is_empty() {
                    self.stdin.until(Channel::is_readable).await;
                    self.unsent = self.stdin.read(BUFFER).unwrap_or_default();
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
                    if let Err(failure) = sink.write(&buffer[..length]) {
                        return failure.into_stop();
                    }
                    sink.until(Channel::has_room).await;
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
        let returned = self.stdin.unread(&[&unread, &*self.unsent].concat());
        let mut buffer = vec![0; BUFFER];
        for (pipe, sink) in &self.outputs {
            while let Ok(length @ 1..) = rustix::io::read(pipe, &mut buffer[..]) {
                sink.write(&buffer[..length]).map_err(Failure::into_stop)?;
            }
        }
        returned.map_err(Failure::into_stop)
    }
}
