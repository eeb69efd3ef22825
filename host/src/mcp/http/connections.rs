//! Accepts connections, and closes those that stall or that must make room.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::serve::Listener;
use futures::FutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Sleep, sleep, sleep_until, timeout};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use super::limits::Limits;
use super::pace::Pace;
use crate::mcp::pool::Seat;

/// Longer than the minute for which proxies keep a connection, so that they are the ones to close it.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
const MAX_HEAD: usize = 64 << 10;
/// A client that has stopped reading must not keep the process alive.
const PATIENCE_WHEN_STOPPING: Duration = Duration::from_secs(2);

/// In a request's extensions: the seat of the connection that it came on.
#[derive(Clone)]
pub(super) struct Connection(pub Arc<Seat>);

pub(super) async fn serve(
    mut listener: TcpListener,
    router: Router,
    limits: Arc<Limits>,
    stopped: CancellationToken,
) {
    let mut open = JoinSet::new();
    while let Some((stream, peer)) = stopped.run_until_cancelled(Listener::accept(&mut listener)).await {
        while open.try_join_next().is_some() {}
        let seat = limits.connections.seat(limits.address_of(peer.ip()));
        open.spawn(converse(stream, peer, seat, router.clone(), limits.clone(), stopped.clone()));
        // Lets an evicted connection close before the next takes a descriptor.
        tokio::task::yield_now().await;
    }
    drop(listener);
    _ = timeout(PATIENCE_WHEN_STOPPING, async { while open.join_next().await.is_some() {} }).await;
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    seat: Arc<Seat>,
    router: Router,
    limits: Arc<Limits>,
    stopped: CancellationToken,
) {
    // An event stream is written in small pieces, which Nagle's algorithm would hold back.
    _ = stream.set_nodelay(true);
    let (router, has_asked) = (TowerToHyperService::new(router), CancellationToken::new());
    let service = service_fn(|mut request| {
        has_asked.cancel();
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(Connection(seat.clone()));
        router.call(request)
    });
    let socket =
        Socket { stream, address: limits.address_of(peer.ip()), limits: limits.clone(), stall: None };
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(KEEP_ALIVE)
            .max_buf_size(MAX_HEAD)
            .serve_connection(TokioIo::new(socket), service)
    );
    tokio::select! {
        _ = &mut connection => {}
        () = seat.evicted.cancelled() => {}
        Some(()) = has_asked.run_until_cancelled(sleep(limits.timeout)) => {}
        () = stopped.cancelled() => {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
        }
    }
    // A session's call may outlast the connection, and still refer to its seat.
    seat.leave();
}

/// A stream whose writes fail once the client has left a reply unread for too long.
struct Socket {
    stream: TcpStream,
    address: u64,
    limits: Arc<Limits>,
    stall: Option<Stall>,
}

/// Lasts from a write that has to wait until all is flushed.
struct Stall {
    pace: Pace,
    timer: Pin<Box<Sleep>>,
    evicted: Pin<Box<WaitForCancellationFutureOwned>>,
    /// The unsent reply is in memory, so it counts as a request does.
    _seat: Arc<Seat>,
}

impl Stall {
    fn new(limits: &Limits, address: u64) -> Self {
        let (pace, seat) = (Pace::new(limits.timeout), limits.requests.seat(address));
        Self {
            timer: Box::pin(sleep_until(pace.deadline)),
            evicted: Box::pin(seat.evicted.clone().cancelled_owned()),
            pace,
            _seat: seat,
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, address, limits, stall } = self.get_mut();
        let written = Pin::new(stream).poll_write_vectored(context, pieces);
        if written.is_pending() {
            let stall = stall.get_or_insert_with(|| Stall::new(limits, *address));
            stall.timer.as_mut().reset(stall.pace.deadline);
            if stall.timer.poll_unpin(context).is_ready() || stall.evicted.poll_unpin(context).is_ready() {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
        } else if let (Poll::Ready(Ok(bytes)), Some(stall)) = (&written, stall) {
            stall.pace.advance(*bytes);
        }
        written
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        // hyper flushes only when it has written all that it holds.
        self.stall = None;
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
