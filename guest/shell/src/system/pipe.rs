//! A pipe between tasks. It stays inside this instance until another program is given an end of it.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;

use super::channel::Channel;
use super::tasks;

const CAPACITY: usize = 64 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Reading,
    Writing,
}

#[derive(Default)]
pub(crate) struct Pipe {
    data: RefCell<Vec<u8>>,
    /// Whether its writer waits for its reader.
    is_bounded: bool,
    /// Both arrays go by `End`.
    is_closed: [Cell<bool>; 2],
    /// The host's pipe, once that has taken this one's place.
    shared: [RefCell<Option<Rc<Channel>>>; 2],
}

impl Pipe {
    pub(super) fn new(is_bounded: bool) -> Rc<Self> {
        Rc::new(Self { is_bounded, ..Self::default() })
    }

    fn is_closed(&self, end: End) -> bool {
        self.is_closed[end as usize].get()
    }

    fn shared(&self, end: End) -> Option<Rc<Channel>> {
        self.shared[end as usize].borrow().clone()
    }

    /// Moves the pipe to the host, if it is not there yet. `end` must be open.
    pub(super) fn share(&self, end: End) -> io::Result<Rc<Channel>> {
        if self.shared(end).is_none() {
            let ends = Channel::pipe(self.is_bounded)?;
            ends[End::Writing as usize].write(&self.data.take())?;
            for (at, channel) in ends.into_iter().enumerate().filter(|(at, _)| !self.is_closed[*at].get()) {
                self.shared[at].replace(Some(channel.into()));
            }
            tasks::note_progress();
        }
        self.shared(end).ok_or_else(super::stream::bad_descriptor)
    }

    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<()> {
        if let Some(channel) = self.shared(End::Writing) {
            return channel.write(bytes);
        }
        if self.is_closed(End::Reading) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        self.data.borrow_mut().extend_from_slice(bytes);
        tasks::note_progress();
        Ok(())
    }

    pub(super) async fn room(&self) {
        let has_room =
            || !self.is_bounded || self.is_closed(End::Reading) || self.data.borrow().len() < CAPACITY;
        tasks::until(|| has_room().then_some(())).await;
        if let Some(channel) = self.shared(End::Writing) {
            channel.room().await;
        }
    }

    pub(super) fn is_readable(&self) -> bool {
        self.shared(End::Reading).map_or_else(|| self.has_news(), |channel| channel.is_readable())
    }

    fn has_news(&self) -> bool {
        self.is_closed(End::Writing) || !self.data.borrow().is_empty()
    }

    /// Empty at the end.
    pub(super) async fn read(&self) -> io::Result<Vec<u8>> {
        tasks::until(|| (self.has_news() || self.shared(End::Reading).is_some()).then_some(())).await;
        if let Some(channel) = self.shared(End::Reading) {
            return channel.read().await;
        }
        tasks::note_progress();
        Ok(self.data.take())
    }

    pub(super) fn close(&self, end: End) {
        self.is_closed[end as usize].set(true);
        self.shared[end as usize].take();
        tasks::note_progress();
    }
}
