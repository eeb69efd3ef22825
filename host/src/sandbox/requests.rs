//! Requests that go on while their program does: the host's side of the `http` interface.

use super::bindings::http::{Head, Host, HttpError, Request};
use super::instance::Guest;
use super::quota::{Place, Quota};
use super::watched::Watched;
use super::{Holder, Reservation, Sandbox, Stop};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::futures::Notified;
use tokio::task::AbortHandle;
use wasmtime::Result;

/// Each is a connection, and descriptors are the process's. Further requests wait their turn.
const MAX_IN_FLIGHT: usize = 64;
/// Those that wait, and replies that have not been read, count too.
const MAX_OPEN: usize = 4096;
/// How much of a body is fetched before the program asks for it.
const READ_AHEAD: usize = 256 << 10;
/// What holding a header or a piece costs besides its bytes.
const OVERHEAD: usize = 64;
const TASK_COST: usize = 4 << 10;

/// One run's requests.
#[derive(Default)]
pub(super) struct Requests {
    open: Quota<MAX_OPEN>,
    in_flight: Quota<MAX_IN_FLIGHT>,
    /// How many are waiting for a turn.
    queued: Watched<usize>,
}

/// One request. Dropping it closes the connection.
pub(super) struct Exchange {
    progress: Arc<Watched<Progress>>,
    task: AbortHandle,
    _place: Place,
}

struct Progress {
    head: Option<Head>,
    /// Kept apart, since where a reply is cut must not show whether it held a secret.
    pieces: VecDeque<Vec<u8>>,
    unread: usize,
    held: Reservation,
    /// The program has asked for more than has come.
    is_awaited: bool,
    end: Option<Result<(), Failure>>,
}

#[derive(Clone)]
enum Failure {
    Http(HttpError),
    Stop(Stop),
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        Self::Http(error)
    }
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl Exchange {
    pub(super) fn is_ready(&self) -> bool {
        self.progress
            .look(|progress| progress.head.is_some() || progress.unread > 0 || progress.end.is_some())
    }

    pub(super) fn next_change(&self) -> Notified<'_> {
        self.progress.next_change()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Progress {
    /// What to answer when nothing is left to take: `at_end` if the reply is complete.
    fn otherwise<T>(&self, at_end: Option<T>) -> Result<Result<Option<T>, HttpError>> {
        match self.end.clone() {
            None => Ok(Ok(None)),
            Some(Ok(())) => Ok(Ok(at_end)),
            Some(Err(Failure::Http(error))) => Ok(Err(error)),
            Some(Err(Failure::Stop(stop))) => Err(stop.into()),
        }
    }
}

impl Requests {
    async fn wait_for_turn(&self) -> Place {
        struct Queued<'a>(&'a Watched<usize>);

        impl Drop for Queued<'_> {
            fn drop(&mut self) {
                self.0.change(|queued| *queued -= 1);
            }
        }

        if let Some(place) = self.in_flight.take() {
            return place;
        }
        self.queued.change(|queued| *queued += 1);
        let _queued = Queued(&self.queued);
        self.in_flight.wait_for_place().await
    }
}

fn size_of_headers(headers: &[(String, Vec<u8>)]) -> usize {
    headers.iter().map(|(name, value)| name.len() + value.len() + OVERHEAD).sum()
}

async fn carry_out(
    sandbox: &Sandbox,
    holder: Holder,
    request: Request,
    while_queued: Reservation,
    progress: &Watched<Progress>,
) -> Result<(), Failure> {
    let (network, requests) = (&sandbox.grants(holder).network, &sandbox.requests);
    let timeout = request.timeout_ms.map_or(Duration::MAX, Duration::from_millis);
    let _turn = requests.wait_for_turn().await;
    drop(while_queued);
    let held = network.reserve_for(&request)?;
    let sending = tokio::time::timeout(timeout, network.send(request, held));
    let mut reply = sending.await.map_err(|_| HttpError::Timeout)??;
    progress.change(|progress| {
        progress.held.grow(size_of_headers(&reply.headers))?;
        progress.head = Some(Head { status: reply.status, reason: reply.reason, headers: reply.headers });
        Ok::<_, Stop>(())
    })?;
    loop {
        // A reply that nobody reads yet must not keep its place from a request that is waited for.
        tokio::select! {
            () = progress.until(|progress| progress.unread < READ_AHEAD) => {}
            () = requests.queued.until(|queued| *queued > 0) => {}
        }
        let overdue = async {
            progress.until(|progress| progress.is_awaited).await;
            tokio::time::sleep(timeout).await;
        };
        let piece = tokio::select! {
            biased;
            piece = network.read(&mut reply.body) => piece?,
            () = overdue => return Err(HttpError::Timeout.into()),
        };
        if piece.is_empty() {
            return Ok(());
        }
        progress.change(|progress| {
            progress.held.grow(piece.len() + OVERHEAD)?;
            (progress.unread, progress.is_awaited) = (progress.unread + piece.len(), false);
            progress.pieces.push_back(piece);
            Ok::<_, Stop>(())
        })?;
    }
}

impl Guest {
    fn progress(&self, request: u32) -> Result<&Watched<Progress>> {
        let exchange = self.running().requests.get(&request);
        Ok(&exchange.ok_or_else(|| Stop::Crash("it used a request that is not open".into()))?.progress)
    }
}

impl Host for Guest {
    fn start(&mut self, request: Request) -> Result<Result<u32, HttpError>> {
        let running = self.running_mut();
        let (sandbox, holder) = (running.sandbox.clone(), running.holder);
        let Some(place) = sandbox.requests.open.take() else {
            return Ok(Err(HttpError::Failed(format!(
                "a run may have at most {MAX_OPEN} requests open at once"
            ))));
        };
        let size = request.method.len() + request.url.len() + request.body.len();
        let while_queued = sandbox.budget().reserve(size + size_of_headers(&request.headers))?;
        let progress = Arc::new(Watched::new(Progress {
            head: None,
            pieces: VecDeque::new(),
            unread: 0,
            held: sandbox.budget().reserve(TASK_COST)?,
            is_awaited: false,
            end: None,
        }));
        let shared = progress.clone();
        let task = tokio::spawn(async move {
            let end = carry_out(&sandbox, holder, request, while_queued, &shared).await;
            shared.change(|progress| progress.end = Some(end));
        });
        running.last_request = running.last_request.wrapping_add(1);
        running
            .requests
            .insert(running.last_request, Exchange { progress, task: task.abort_handle(), _place: place });
        Ok(Ok(running.last_request))
    }

    fn take_head(&mut self, request: u32) -> Result<Result<Option<Head>, HttpError>> {
        self.progress(request)?.change(|progress| match progress.head.take() {
            None => progress.otherwise(None),
            head => Ok(Ok(head)),
        })
    }

    fn read(&mut self, request: u32) -> Result<Result<Option<Vec<u8>>, HttpError>> {
        self.progress(request)?.change(|progress| {
            let Some(piece) = progress.pieces.pop_front() else {
                progress.is_awaited = true;
                return progress.otherwise(Some(Vec::new()));
            };
            progress.unread -= piece.len();
            progress.held.shrink(piece.len() + OVERHEAD);
            Ok(Ok(Some(piece)))
        })
    }

    fn close(&mut self, request: u32) -> Result<()> {
        self.running_mut().requests.remove(&request);
        Ok(())
    }
}
