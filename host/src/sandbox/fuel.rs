//! Charges the fuel of programs that run side by side to their one budget.
//!
//! A store's fuel cannot be read while its program runs. But the program yields after each slice,
//! so the slices are charged as they go, and the rest when it ends.

use super::{Budget, Stop};
use futures::task::AtomicWaker;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};

/// About a millisecond of work. The deadline, cancellation and other programs get their turn after each.
pub(super) const SLICE: u64 = 4_000_000;

/// One program's account.
pub(super) struct Meter {
    budget: Arc<Budget>,
    /// What its store started with.
    pub given: u64,
    charged: u64,
}

impl Meter {
    pub(super) fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), given: budget.fuel_left(), charged: 0 }
    }

    /// Drives a call into the program. `before_turn` is called only while the program is not running.
    pub(super) async fn run<T>(
        &mut self,
        call: impl Future<Output = wasmtime::Result<T>>,
        mut before_turn: impl FnMut(),
    ) -> Result<T, Stop> {
        let (mut call, watch) = (pin!(call), Arc::new(YieldWatch::default()));
        let waker = Waker::from(watch.clone());
        std::future::poll_fn(|context| {
            self.budget.check_fuel()?;
            before_turn();
            watch.task.register(context.waker());
            watch.has_yielded.store(false, Relaxed);
            let progress = call.as_mut().poll(&mut Context::from_waker(&waker));
            if watch.has_yielded.load(Relaxed) {
                self.charge_up_to(self.charged + SLICE);
            }
            progress.map_err(Stop::from)
        })
        .await
    }

    /// `left` is what the store still has.
    pub(super) fn settle(&mut self, left: u64) {
        self.charge_up_to(self.given.saturating_sub(left));
    }

    fn charge_up_to(&mut self, total: u64) {
        self.budget.burn_fuel(total.saturating_sub(self.charged));
        self.charged = self.charged.max(total);
    }
}

/// Tells wasmtime's yield from a wait: it alone wakes the waker that it was lent, and not a copy.
#[derive(Default)]
struct YieldWatch {
    task: AtomicWaker,
    has_yielded: AtomicBool,
}

impl Wake for YieldWatch {
    fn wake(self: Arc<Self>) {
        self.task.wake();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.has_yielded.store(true, Relaxed);
        self.task.wake();
    }
}
