//! State that one program changes and another waits on.

use std::sync::Mutex;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

#[derive(Default)]
pub(super) struct Watched<T> {
    state: Mutex<T>,
    changed: Notify,
}

impl<T> Watched<T> {
    pub(super) fn new(state: T) -> Self {
        Self { state: state.into(), changed: Notify::new() }
    }

    pub(super) fn look<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.state.lock().unwrap())
    }

    pub(super) fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.state.lock().unwrap());
        self.changed.notify_waiters();
        result
    }

    /// Ends at the first change after this call, even one that comes before it is awaited.
    pub(super) fn next_change(&self) -> Notified<'_> {
        self.changed.notified()
    }

    pub(super) async fn until(&self, is_met: impl Fn(&T) -> bool) {
        loop {
            let change = self.next_change();
            if self.look(&is_met) {
                return;
            }
            change.await;
        }
    }
}
