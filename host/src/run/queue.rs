//! Caps how many scripts run and how many wait, and shares both between a server's clients.
//!
//! A client's call belongs to three groups: its address, its session, and its script. The last
//! tells apart clients that have one address and no session. Groups take turns, and a call that
//! shares groups with running ones must leave some slots free for calls that do not.

use super::Client;
use crate::error::{Error, Result};
use rustix::process::{Resource, getrlimit};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::{oneshot, watch};

pub(crate) struct Queue {
    state: Arc<Mutex<State>>,
    hasher: RandomState,
    /// Each run's share of the process's descriptors.
    pub(super) open_files_per_run: usize,
}

struct State {
    max_running: usize,
    max_waiting: usize,
    running: watch::Sender<usize>,
    /// By order of arrival.
    waiting: BTreeMap<u64, Waiter>,
    groups: HashMap<u64, Group>,
    /// Ticks at each arrival and each start.
    clock: u64,
}

/// The keys of a call's three groups. A call that has no client has none.
type Groups = Option<[u64; 3]>;

#[derive(Clone, Copy, Default)]
struct Group {
    running: usize,
    waiting: usize,
    /// When its last call started, or else when its first arrived.
    served_at: u64,
}

struct Waiter {
    groups: Groups,
    /// Dropped if the call loses its place.
    start: oneshot::Sender<()>,
}

/// A place in the queue, and then a slot.
pub(super) struct Turn {
    state: Arc<Mutex<State>>,
    arrival: u64,
    groups: Groups,
    started: oneshot::Receiver<()>,
    is_running: bool,
}

impl Queue {
    pub(crate) fn new(running: usize, waiting: usize) -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let state = State {
            max_running: running,
            max_waiting: waiting,
            running: watch::Sender::new(0),
            waiting: BTreeMap::new(),
            groups: HashMap::new(),
            clock: 0,
        };
        Self {
            state: Arc::new(state.into()),
            hasher: RandomState::new(),
            open_files_per_run: (descriptors / 2 / running as u64).clamp(64, 1000) as usize,
        }
    }

    /// Waits until no script is running.
    pub(crate) async fn idle(&self) {
        let mut running = lock(&self.state).running.subscribe();
        // Read under the lock, since the count passes zero while a slot changes hands.
        let is_running = || *lock(&self.state).running.borrow() > 0;
        while is_running() {
            _ = running.changed().await;
        }
    }

    /// `script` is equal for calls of the same script.
    pub(super) async fn wait_for_turn(&self, script: impl Hash) -> Result<Turn> {
        let groups = Client::current().map(|Client { address, session }| {
            let hasher = &self.hasher;
            [
                hasher.hash_one(address),
                hasher.hash_one((address, session)),
                hasher.hash_one((address, script)),
            ]
        });
        let (start, started) = oneshot::channel();
        let arrival = lock(&self.state).arrive(Waiter { groups, start });
        let mut turn = Turn { state: self.state.clone(), arrival, groups, started, is_running: false };
        (&mut turn.started).await.map_err(|_| Error::Busy)?;
        turn.is_running = true;
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        // A call may be dropped between being given a slot and noticing it.
        if self.is_running || self.started.try_recv().is_ok() {
            state.running.send_modify(|running| *running -= 1);
            state.update(self.groups, |group| group.running -= 1);
            state.start_waiters();
        } else {
            state.remove_waiter(self.arrival);
        }
    }
}

impl State {
    fn arrive(&mut self, waiter: Waiter) -> u64 {
        self.clock += 1;
        let arrival = self.clock;
        self.update(waiter.groups, |group| group.waiting += 1);
        self.waiting.insert(arrival, waiter);
        self.start_waiters();
        if self.waiting.len() > self.max_waiting {
            // The latest call of those who have most waiting, which may be this one.
            let latest_of_most = self.waiting.iter().max_by_key(|&(arrival, waiter)| {
                let [address, session, script] = self.look_up(waiter.groups).map(|group| group.waiting);
                (address, session + script, arrival)
            });
            self.remove_waiter(latest_of_most.map_or(arrival, |(&arrival, _)| arrival));
        }
        arrival
    }

    fn start_waiters(&mut self) {
        while let Some(arrival) = self.next_to_start()
            && let Some(waiter) = self.waiting.remove(&arrival)
        {
            self.clock += 1;
            let now = self.clock;
            self.update(waiter.groups, |group| {
                *group = Group { running: group.running + 1, waiting: group.waiting - 1, served_at: now };
            });
            self.running.send_modify(|running| *running += 1);
            // The receiver outlives its place in `waiting`.
            _ = waiter.start.send(());
        }
    }

    fn next_to_start(&self) -> Option<u64> {
        let free = Some(self.max_running - *self.running.borrow()).filter(|&free| free > 0)?;
        let candidates = self.waiting.iter().filter_map(|(&arrival, waiter)| {
            let groups = self.look_up(waiter.groups);
            // A sixteenth of the slots, rounded, for each group that is running something already.
            let reserved =
                (self.max_running * groups.iter().filter(|group| group.running > 0).count() + 8) / 16;
            let [address, session, script] = groups.map(|group| group.served_at);
            (free > reserved).then_some((address, session.max(script), session.min(script), arrival))
        });
        candidates.min().map(|(.., arrival)| arrival)
    }

    fn remove_waiter(&mut self, arrival: u64) {
        if let Some(waiter) = self.waiting.remove(&arrival) {
            self.update(waiter.groups, |group| group.waiting -= 1);
        }
    }

    fn look_up(&self, groups: Groups) -> [Group; 3] {
        groups.map(|keys| keys.map(|key| self.groups[&key])).unwrap_or_default()
    }

    fn update(&mut self, groups: Groups, change: impl Fn(&mut Group)) {
        for key in groups.into_iter().flatten() {
            let group = self.groups.entry(key).or_insert(Group { served_at: self.clock, ..Group::default() });
            change(group);
            if group.running + group.waiting == 0 {
                self.groups.remove(&key);
            }
        }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
