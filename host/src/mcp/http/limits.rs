//! What the clients of one endpoint may hold together, and how they are told apart.

use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{ConnectInfo, Request};
use axum::http::HeaderName;
use rustix::process::{Resource, getrlimit};

use super::connections::Connection;
use super::{HttpOptions, HttpTransport};
use crate::Result;
use crate::mcp::failure;
use crate::mcp::pool::{Pool, Standing};
use crate::mcp::visit::Visit;

/// Each may hold a whole body or reply in memory. This is above what the run queue admits by default.
const MAX_REQUESTS: usize = 1024;
const MAX_CONNECTIONS: u64 = 16_384;
const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(super) struct Limits {
    pub connections: Arc<Pool>,
    pub requests: Arc<Pool>,
    sessions: Arc<Pool>,
    pub timeout: Duration,
    pub max_body: usize,
    client_header: Option<HeaderName>,
    hasher: RandomState,
}

impl Limits {
    pub(super) fn new(options: &HttpOptions) -> Result<Self> {
        // Runs get half of the descriptors, and an eighth is left for all else.
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let connections = (descriptors / 8 * 3).min(MAX_CONNECTIONS) as usize;
        let sessions = match options.transport {
            HttpTransport::Streamable => options.max_sessions,
            // Each holds a connection, and needs another to post on.
            HttpTransport::Sse => options.max_sessions.min(connections / 3 * 2),
        };
        let header = |name: &String| {
            name.parse()
                .map_err(|_| failure(format!("`{name}` cannot name a header; use one such as X-Real-IP")))
        };
        Ok(Self {
            connections: Pool::new(connections),
            requests: Pool::new(MAX_REQUESTS),
            sessions: Pool::new(sessions.max(1)),
            timeout: options.client_timeout.min(MAX_TIMEOUT),
            max_body: options.max_body,
            client_header: options.client_header.as_ref().map(header).transpose()?,
            hasher: RandomState::new(),
        })
    }

    /// Gives a seat to a request that the guard has let through.
    pub(super) fn admit(&self, request: &Request) -> Visit {
        let peer =
            request.extensions().get().map(|ConnectInfo::<SocketAddr>(peer)| self.address_of(peer.ip()));
        let address = self.named_by_proxy(request).or(peer).unwrap_or_default();
        let connection = request.extensions().get().map(|Connection(seat)| seat.clone());
        if let Some(connection) = &connection {
            connection.move_to(address);
            connection.mark(Standing::Used);
        }
        Visit { address, request: self.requests.seat(address), connection, sessions: self.sessions.clone() }
    }

    /// One machine commonly has a whole /64 of IPv6 addresses.
    pub(super) fn address_of(&self, ip: IpAddr) -> u64 {
        match ip.to_canonical() {
            IpAddr::V4(ip) => self.hasher.hash_one(ip),
            IpAddr::V6(ip) => self.hasher.hash_one(ip.to_bits() >> 64),
        }
    }

    /// Only the last entry is the proxy's own word; the client may have sent those before it.
    fn named_by_proxy(&self, request: &Request) -> Option<u64> {
        let value = request.headers().get_all(self.client_header.as_ref()?).iter().next_back()?;
        let name = value.to_str().ok()?.rsplit(',').next()?.trim();
        Some(name.parse().map_or_else(|_| self.hasher.hash_one(name), |ip| self.address_of(ip)))
    }
}
