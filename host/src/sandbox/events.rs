//! Where a program waits: the host's side of the `events` interface.

use super::Stop;
use super::bindings::events::{Event, Host, Wakening};
use super::channels::Channel;
use super::instance::{Guest, Running};
use super::processes::Process;
use super::requests::Exchange;
use std::time::Duration;
use tokio::sync::futures::Notified;
use tokio::time::Instant;

const MAX_EVENTS: usize = 16_384;
/// The caller's input is not read until it is asked for, so the first look at it gives it this long
/// to come. Scripts look without waiting, to see whether they were given any.
const FIRST_LOOK: Duration = Duration::from_millis(100);

enum Source<'a> {
    Readable(Channel),
    Writable(Channel),
    Ended(&'a Process),
    Answered(&'a Exchange),
}

impl<'a> Source<'a> {
    /// `None` if it names nothing that is open.
    fn of(event: &Event, running: &'a Running) -> Option<Self> {
        Some(match event {
            Event::Readable(number) => Self::Readable(running.descriptors.get(*number).ok()?),
            Event::Writable(number) => Self::Writable(running.descriptors.get(*number).ok()?),
            Event::Ended(child) => Self::Ended(running.children.get(child)?),
            Event::Answered(request) => Self::Answered(running.requests.get(request)?),
        })
    }

    fn is_ready(&self) -> bool {
        match self {
            Self::Readable(channel) => channel.is_readable(),
            Self::Writable(channel) => channel.has_room(),
            Self::Ended(child) => child.ending().is_some(),
            Self::Answered(exchange) => exchange.is_ready(),
        }
    }

    fn next_change(&self) -> Option<Notified<'_>> {
        match self {
            Self::Readable(channel) | Self::Writable(channel) => channel.next_change(),
            Self::Ended(child) => Some(child.next_change()),
            Self::Answered(exchange) => Some(exchange.next_change()),
        }
    }
}

impl Host for Guest {
    async fn wait(&mut self, events: Vec<Event>, nanoseconds: Option<u64>) -> wasmtime::Result<Wakening> {
        let running = self.running();
        running.sandbox.budget().check_time()?;
        if events.len() > MAX_EVENTS {
            return Err(Stop::Crash(format!("it waited for more than {MAX_EVENTS} things at once")).into());
        }
        let sources: Vec<_> = events.iter().map(|event| Source::of(event, running)).collect();
        let starts_feed =
            |source: &Source| matches!(source, Source::Readable(channel) if channel.start_feed());
        let least = if sources.iter().flatten().any(starts_feed) { FIRST_LOOK } else { Duration::ZERO };
        let deadline = nanoseconds.map(|time| Instant::now() + Duration::from_nanos(time).max(least));
        loop {
            // Every change is made on this thread, so none can come between the look and the wait.
            let is_ready = |at: &u32| sources[*at as usize].as_ref().is_none_or(Source::is_ready);
            let ready: Vec<u32> = (0..sources.len() as u32).filter(is_ready).collect();
            let signals = running.process.take_signals();
            if !ready.is_empty()
                || signals != 0
                || deadline.is_some_and(|deadline| deadline <= Instant::now())
            {
                return Ok(Wakening { ready, signals });
            }
            let changes = sources.iter().flatten().filter_map(Source::next_change);
            let change =
                futures::future::select_all(changes.chain([running.process.next_change()]).map(Box::pin));
            match deadline {
                Some(deadline) => drop(tokio::time::timeout_at(deadline, change).await),
                None => drop(change.await),
            }
        }
    }
}
