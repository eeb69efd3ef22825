//! What the HTTP layer tells the handler about a request.

use std::sync::Arc;

use axum::http::request::Parts;
use rmcp::model::Extensions;

use super::pool::{Pool, Seat};

/// Travels in a request's extensions, so the request keeps its seat until it has been handled.
#[derive(Clone)]
pub(super) struct Visit {
    pub address: u64,
    pub request: Arc<Seat>,
    /// `None` if the router is mounted in another app, which then owns the connections.
    pub connection: Option<Arc<Seat>>,
    pub sessions: Arc<Pool>,
}

impl Visit {
    /// `None` unless the message came over HTTP.
    pub(super) fn of(extensions: &Extensions) -> Option<&Self> {
        extensions.get::<Parts>().map_or_else(|| extensions.get(), |parts| parts.extensions.get())
    }
}
