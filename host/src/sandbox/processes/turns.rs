//! Holds a new child back while the run has no room for it, so that a burst of them takes longer
//! and does not fail.

use crate::sandbox::Budget;
use crate::sandbox::shared::MAX_DEPTH;
use crate::sandbox::watched::Watched;
use std::time::Duration;
use tokio::time::Instant;

const MAX_RUNNING: usize = 64;

#[derive(Default)]
pub(super) struct Turns(Watched<State>);

#[derive(Clone, Copy, Default)]
struct State {
    /// Without the top program.
    running: usize,
    /// When a child last started or ended.
    changed: Option<Instant>,
}

pub(super) struct Turn<'a>(&'a Turns);

impl Turns {
    pub(super) async fn wait(&self, depth: usize, budget: &Budget) -> Turn<'_> {
        loop {
            let change = self.0.next_change();
            let State { running, changed } = self.0.look(|state| *state);
            // A place is kept for each deeper level, or parents could fill them all and wait for ever.
            if running + (MAX_DEPTH - depth) >= MAX_RUNNING {
                change.await;
                continue;
            }
            let has_only_ancestors = running < depth;
            match changed.map(|changed| changed + patience(budget)) {
                Some(due) if !has_only_ancestors && due > Instant::now() => {
                    drop(tokio::time::timeout_at(due, change).await);
                }
                _ => {
                    self.count(1);
                    return Turn(self);
                }
            }
        }
    }

    fn count(&self, more: isize) {
        self.0.change(|state| {
            *state = State { running: state.running.wrapping_add_signed(more), changed: Some(Instant::now()) }
        });
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.count(-1);
    }
}

/// How long to wait for another child to end. Not for ever, since it may be waiting for this one.
fn patience(budget: &Budget) -> Duration {
    match budget.memory_left() {
        left if left > budget.limits.memory / 2 => Duration::ZERO,
        left if left > budget.limits.memory / 4 => Duration::from_millis(100),
        _ => Duration::from_secs(3),
    }
}
