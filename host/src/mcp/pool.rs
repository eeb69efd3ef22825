//! Bounds something that clients hold. A newcomer always gets in, and a full pool evicts for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio_util::sync::CancellationToken;

use crate::run::{Holding, choose_eviction};

/// How much its holder would lose with a seat.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Unused,
    Used,
    HoldsFiles,
}

pub(super) struct Pool {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    seats: HashMap<u64, Occupant>,
    next_id: u64,
}

struct Occupant {
    address: u64,
    standing: Standing,
    calls_in_progress: usize,
    last_used: Instant,
    evicted: CancellationToken,
}

/// One place in a pool, until it is dropped, left or evicted.
pub(super) struct Seat {
    pool: Arc<Pool>,
    pub(super) id: u64,
    pub(super) first_address: u64,
    /// Also cancelled when the seat is dropped, so that nothing waits for it in vain.
    pub(super) evicted: CancellationToken,
}

/// While it lasts, its seat is the last that its address gives up.
pub(super) struct Working(Arc<Seat>);

impl Pool {
    pub(super) fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, state: Mutex::default() })
    }

    /// The seat is evicted from the start if its address holds most, and all its others are working.
    pub(super) fn seat(self: &Arc<Self>, address: u64) -> Arc<Seat> {
        let mut state = self.state();
        state.next_id += 1;
        let (id, evicted) = (state.next_id, CancellationToken::new());
        let occupant = Occupant {
            address,
            standing: Standing::Unused,
            calls_in_progress: 0,
            last_used: Instant::now(),
            evicted: evicted.clone(),
        };
        state.seats.insert(id, occupant);
        if state.seats.len() > self.capacity
            && let Some(chosen) =
                choose_eviction(state.seats.iter().map(|(&key, occupant)| occupant.holding(key, key == id)))
            && let Some(occupant) = state.seats.remove(&chosen)
        {
            occupant.evicted.cancel();
        }
        Arc::new(Seat { pool: self.clone(), id, first_address: address, evicted })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Occupant {
    fn holding(&self, key: u64, is_newcomer: bool) -> Holding<u64> {
        let weight = match self.standing {
            _ if self.calls_in_progress > 0 => 0,
            _ if is_newcomer => 1,
            Standing::HoldsFiles => 2,
            Standing::Used => 8,
            Standing::Unused => 32,
        };
        Holding { key, address: self.address, weight, last_used: self.last_used }
    }
}

impl Seat {
    /// A standing is never lowered.
    pub(super) fn mark(&self, standing: Standing) {
        self.update(|occupant| occupant.standing = occupant.standing.max(standing));
    }

    /// Counts against `address` from now on, for a connection whose client a proxy names.
    pub(super) fn move_to(&self, address: u64) {
        self.update(|occupant| occupant.address = address);
    }

    pub(super) fn work(self: &Arc<Self>) -> Working {
        self.mark(Standing::Used);
        self.update(|occupant| occupant.calls_in_progress += 1);
        Working(self.clone())
    }

    pub(super) fn leave(&self) {
        self.pool.state().seats.remove(&self.id);
    }

    fn update(&self, change: impl FnOnce(&mut Occupant)) {
        if let Some(occupant) = self.pool.state().seats.get_mut(&self.id) {
            change(occupant);
            occupant.last_used = Instant::now();
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.leave();
        self.evicted.cancel();
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        self.0.update(|occupant| occupant.calls_in_progress -= 1);
    }
}
