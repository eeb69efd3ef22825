//! The standard input that the caller gives a run.

use super::pipe::{Reader, Writer};
use super::{Channel, Device, SharedFile};
use crate::sandbox::Files;
use crate::sandbox::files::OpenFile;
use bytes::Bytes;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;
use tokio::sync::mpsc;

pub(super) type Feed = Box<dyn Read + Send>;

#[derive(Default)]
pub(crate) enum Input {
    /// As `/dev/null`.
    #[default]
    Nothing,
    Bytes(Vec<u8>),
    Reader(Feed),
    /// A regular file, read on from its position.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command has one to give"))]
    File(File),
}

impl Input {
    /// This process's own. A terminal is not passed on.
    #[cfg(feature = "cli")]
    pub(crate) fn inherited() -> Self {
        use std::io::IsTerminal;
        use std::os::fd::AsFd;
        use std::os::unix::fs::MetadataExt;

        let Ok(file) = io::stdin().as_fd().try_clone_to_owned().map(File::from) else { return Self::Nothing };
        let is_null = |device| std::fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == device);
        match file.metadata() {
            Ok(metadata) if metadata.is_file() => Self::File(file),
            Ok(metadata) if file.is_terminal() || is_null(metadata.rdev()) => Self::Nothing,
            _ => Self::Reader(Box::new(file)),
        }
    }

    pub(super) fn into_channel(self, files: &Arc<Files>) -> io::Result<Channel> {
        Ok(match self {
            Self::Nothing => Channel::Device(Device::Null),
            Self::Bytes(bytes) if bytes.is_empty() => Channel::Device(Device::Null),
            Self::Bytes(bytes) => Channel::Reader(Reader::of_bytes(files.budget(), bytes.into()).into()),
            Self::Reader(feed) => Channel::Reader(Reader::of_feed(files.budget(), feed).into()),
            Self::File(mut file) => {
                let position = file.stream_position()?;
                let file = OpenFile::to_read(files.clone(), file)?;
                Channel::File(SharedFile::new(file.into(), position, false, files.budget()))
            }
        })
    }
}

pub(super) async fn pass_on(feed: Feed, pipe: Writer) {
    let mut chunks = read_in_background(feed);
    while let Some(chunk) = chunks.recv().await {
        if !chunk.is_ok_and(|chunk| pipe.write(&chunk).is_ok()) {
            return pipe.fail();
        }
        pipe.room().await;
    }
}

/// Reads on a thread, so that a silent pipe cannot hold a run past its deadline.
fn read_in_background(mut feed: Feed) -> mpsc::Receiver<io::Result<Bytes>> {
    let (sender, receiver) = mpsc::channel(2);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 256 << 10];
        loop {
            let chunk = match feed.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result.map(|length| Bytes::copy_from_slice(&buffer[..length])),
            };
            if sender.blocking_send(chunk).is_err() {
                return;
            }
        }
    });
    receiver
}
