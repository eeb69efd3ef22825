//! Who may make a request.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::Semaphore;

use super::HttpOptions;
use crate::mcp::{Server, failure};
use crate::{Error, Result};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// Each may hold a whole body in memory. This is above what the run queue admits by default.
const MAX_REQUESTS: usize = 1024;

pub(super) struct Guard {
    server: Server,
    hosts: Vec<String>,
    origins: Vec<String>,
    /// A digest, so that the comparison does not reveal the token's length.
    token: Option<Vec<u8>>,
    requests: Semaphore,
}

impl Guard {
    pub(super) fn new(server: &Server, options: &HttpOptions) -> Result<Self> {
        let hosts: Vec<String> =
            LOOPBACK.into_iter().chain(options.hosts.iter().map(String::as_str)).map(host_name).collect();
        let is_remote = |host: &&String| {
            *host != "localhost" && !host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        };
        match (&options.token, hosts.iter().find(is_remote)) {
            (None, Some(host)) => return Err(needs_token(host)),
            (Some(token), _) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(failure(
                    "the token must be one word of ASCII, such as `openssl rand -hex 32` prints",
                ));
            }
            _ => {}
        }
        Ok(Self {
            server: server.clone(),
            hosts,
            origins: options.origins.iter().map(|origin| origin.trim_end_matches('/').to_owned()).collect(),
            token: options.token.as_ref().map(|token| Sha256::digest(token).to_vec()),
            requests: Semaphore::new(MAX_REQUESTS),
        })
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.hosts.iter().map(String::as_str)
    }

    fn refusal(&self, request: &Request) -> Option<(StatusCode, &'static str)> {
        let text = |value: &'_ HeaderValue| value.to_str().unwrap_or_default().to_owned();
        let headers = request.headers();
        let host = headers
            .get(header::HOST)
            .map(text)
            .or_else(|| request.uri().authority().map(Authority::to_string))
            .unwrap_or_default();
        let is_own = |origin: &str| {
            ["http://", "https://"].iter().any(|scheme| {
                origin.strip_prefix(scheme).is_some_and(|rest| rest.eq_ignore_ascii_case(&host))
            })
        };
        let is_allowed = |origin: String| {
            is_own(&origin) || self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(&origin))
        };
        let presented = headers.get(header::AUTHORIZATION).map(text).unwrap_or_default();
        let presented = presented
            .split_once(' ')
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map_or("", |(_, token)| token.trim());

        if !self.hosts.contains(&host_name(&host)) {
            Some((
                StatusCode::FORBIDDEN,
                "this Host is not allowed; the operator can add it with --allow-host\n",
            ))
        } else if !headers.get_all(header::ORIGIN).iter().map(text).all(is_allowed) {
            Some((
                StatusCode::FORBIDDEN,
                "this Origin is not allowed; the operator can add it with --allow-origin\n",
            ))
        } else if self
            .token
            .as_ref()
            .is_some_and(|token| !bool::from(token.ct_eq(&Sha256::digest(presented))))
        {
            Some((StatusCode::UNAUTHORIZED, "send the server's token as `Authorization: Bearer TOKEN`\n"))
        } else if self.server.is_full() && opens_connection(request) {
            Some(BUSY)
        } else {
            None
        }
    }
}

/// A full server goes on serving the sessions that it has, and its metrics.
fn opens_connection(request: &Request) -> bool {
    let path = request.uri().path().trim_end_matches('/');
    !request.headers().contains_key("mcp-session-id") && !["/messages", super::METRICS_PATH].contains(&path)
}

const BUSY: (StatusCode, &str) = (StatusCode::SERVICE_UNAVAILABLE, "the server is busy; try again\n");

pub(super) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let permit = guard.requests.try_acquire();
    let Some((status, reason)) = guard.refusal(&request).or(permit.is_err().then_some(BUSY)) else {
        return next.run(request).await;
    };
    guard.server.metrics.refused_requests.fetch_add(1, Relaxed);
    tracing::info!(%status, reason = reason.trim_end(), "refused a request");
    match status {
        StatusCode::UNAUTHORIZED => (status, [(header::WWW_AUTHENTICATE, "Bearer")], reason).into_response(),
        StatusCode::SERVICE_UNAVAILABLE => (status, [(header::RETRY_AFTER, "1")], reason).into_response(),
        _ => (status, reason).into_response(),
    }
}

pub(super) fn needs_token(host: &str) -> Error {
    failure(format!(
        "serving {host}, which is not loopback, needs a bearer token; set SKILLCELL_TOKEN or pass --token-file"
    ))
}

/// Without a port or brackets, in lower case.
fn host_name(host: &str) -> String {
    let authority =
        host.parse::<Authority>().ok().filter(|_| host.parse::<IpAddr>().is_err() && !host.contains('@'));
    authority.as_ref().map_or(host, Authority::host).trim_matches(['[', ']']).to_ascii_lowercase()
}
