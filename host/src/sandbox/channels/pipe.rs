//! A pipe between a run's programs. What it holds counts against the run's memory.

use super::Channel;
use super::input::{self, Feed};
use crate::sandbox::files::Result;
use crate::sandbox::quota::Place;
use crate::sandbox::watched::Watched;
use crate::sandbox::{Budget, Reservation};
use bytes::{Bytes, BytesMut};
use rustix::io::Errno;
use std::sync::{Arc, Mutex};
use tokio::sync::futures::Notified;

pub(in crate::sandbox) const MAX_PIPES: usize = 4096;
/// A writer waits while more than this is unread.
const CAPACITY: usize = 64 << 10;

struct State {
    /// Comes before `data`.
    returned: Bytes,
    data: BytesMut,
    capacity: usize,
    held: Reservation,
    has_reader: bool,
    has_writer: bool,
    has_failed: bool,
    _place: Option<Place>,
}

impl State {
    fn len(&self) -> usize {
        self.returned.len() + self.data.len()
    }

    fn has_room(&self) -> bool {
        self.len() <= self.capacity || !self.has_reader
    }

    /// Gives back the memory of what has been read. Bytes that are read off the front of a buffer stay
    /// allocated with it, so the rest is moved once it is the smaller part.
    fn settle(&mut self) {
        let spent = self.held.size().saturating_sub(self.len());
        if spent >= self.len() {
            (self.returned, self.data) = (Bytes::copy_from_slice(&self.returned), self.data[..].into());
            self.held.shrink(spent);
        }
    }
}

pub(in crate::sandbox) struct Reader {
    pipe: Arc<Watched<State>>,
    /// Left alone until a program asks for input.
    feed: Mutex<Option<(Feed, Writer)>>,
}

pub(in crate::sandbox) struct Writer(Arc<Watched<State>>);

fn ends(budget: &Arc<Budget>, data: BytesMut, capacity: usize, place: Option<Place>) -> (Reader, Writer) {
    let pipe = Arc::new(Watched::new(State {
        returned: Bytes::new(),
        data,
        capacity,
        held: Reservation::new(budget),
        has_reader: true,
        has_writer: true,
        has_failed: false,
        _place: place,
    }));
    (Reader { pipe: pipe.clone(), feed: None.into() }, Writer(pipe))
}

pub(super) fn new(budget: &Arc<Budget>, is_bounded: bool, place: Place) -> [Channel; 2] {
    let capacity = if is_bounded { CAPACITY } else { usize::MAX };
    let (reader, writer) = ends(budget, BytesMut::new(), capacity, Some(place));
    [Channel::Reader(reader.into()), Channel::Writer(writer.into())]
}

impl Reader {
    /// These bytes are the caller's, so the run does not pay for them.
    pub(super) fn of_bytes(budget: &Arc<Budget>, bytes: Bytes) -> Self {
        ends(budget, bytes.into(), CAPACITY, None).0
    }

    pub(super) fn of_feed(budget: &Arc<Budget>, feed: Feed) -> Self {
        let (reader, writer) = ends(budget, BytesMut::new(), CAPACITY, None);
        *reader.feed.lock().unwrap() = Some((feed, writer));
        reader
    }

    pub(super) fn start_feed(&self) -> bool {
        let feed = self.feed.lock().unwrap().take();
        feed.map(|(feed, writer)| tokio::spawn(input::pass_on(feed, writer))).is_some()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.pipe.look(|pipe| pipe.len() == 0 && !pipe.has_writer)
    }

    pub(super) fn is_ready(&self) -> bool {
        self.start_feed();
        self.pipe.look(|pipe| pipe.len() > 0 || !pipe.has_writer)
    }

    pub(super) fn next_change(&self) -> Notified<'_> {
        self.pipe.next_change()
    }

    pub(super) fn read(&self, length: usize) -> Result<Bytes> {
        if !self.is_ready() {
            return Err(Errno::AGAIN.into());
        }
        self.pipe.change(|pipe| {
            let bytes = match (pipe.returned.len(), pipe.data.len()) {
                (0, 0) if pipe.has_failed => return Err(Errno::IO.into()),
                (0, held) if held <= length => std::mem::take(&mut pipe.data).freeze(),
                (0, _) => pipe.data.split_to(length).freeze(),
                (held, _) if held <= length => std::mem::take(&mut pipe.returned),
                _ => pipe.returned.split_to(length),
            };
            pipe.settle();
            Ok(bytes)
        })
    }

    pub(super) fn unread(&self, bytes: &[u8]) -> Result<()> {
        self.pipe.change(|pipe| {
            pipe.held.grow(bytes.len())?;
            pipe.returned = [bytes, &pipe.returned].concat().into();
            Ok(())
        })
    }

    pub(super) async fn peek_to_end(&self, limit: usize) -> Option<Vec<u8>> {
        self.start_feed();
        self.pipe.change(|pipe| pipe.capacity = pipe.capacity.max(limit));
        self.pipe.until(|pipe| !pipe.has_writer || pipe.len() > limit).await;
        self.pipe.look(|pipe| (pipe.len() <= limit).then(|| [&pipe.returned[..], &pipe.data].concat()))
    }
}

impl Writer {
    pub(super) fn has_room(&self) -> bool {
        self.0.look(State::has_room)
    }

    pub(super) fn has_reader(&self) -> bool {
        self.0.look(|pipe| pipe.has_reader)
    }

    pub(super) async fn room(&self) {
        self.0.until(State::has_room).await;
    }

    pub(super) fn next_change(&self) -> Notified<'_> {
        self.0.next_change()
    }

    pub(super) fn write(&self, bytes: &[u8]) -> Result<()> {
        self.0.change(|pipe| {
            if !pipe.has_reader {
                return Err(Errno::PIPE.into());
            }
            pipe.held.grow(bytes.len())?;
            pipe.data.extend_from_slice(bytes);
            Ok(())
        })
    }

    /// The reader gets an error in place of the end.
    pub(super) fn fail(self) {
        self.0.change(|pipe| pipe.has_failed = true);
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.pipe.change(|pipe| {
            (pipe.has_reader, pipe.returned, pipe.data) = (false, Bytes::new(), BytesMut::new());
            pipe.settle();
        });
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.change(|pipe| pipe.has_writer = false);
    }
}
