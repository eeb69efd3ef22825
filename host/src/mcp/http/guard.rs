//! Who may make a request, and the seat and the time that it then gets.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::HttpOptions;
use super::limits::Limits;
use super::pace::Pace;
use crate::mcp::pool::Standing;
use crate::mcp::{Server, failure};
use crate::{Error, Result};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

type Rejection = (StatusCode, &'static str);

const BUSY: Rejection = (StatusCode::SERVICE_UNAVAILABLE, "the server is busy; try again\n");
const TOO_SLOW: Rejection =
    (StatusCode::REQUEST_TIMEOUT, "the body came too slowly; the operator can raise --client-timeout\n");
const TOO_LARGE: Rejection =
    (StatusCode::PAYLOAD_TOO_LARGE, "the body is too large; the operator can raise --max-body\n");
const BROKEN: Rejection = (StatusCode::BAD_REQUEST, "the body was cut short; send it again\n");

pub(super) struct Guard {
    server: Server,
    hosts: Vec<String>,
    origins: Vec<String>,
    /// A digest, so that the comparison does not reveal the token's length.
    token: Option<Vec<u8>>,
    limits: Arc<Limits>,
}

impl Guard {
    pub(super) fn new(server: &Server, options: &HttpOptions, limits: Arc<Limits>) -> Result<Self> {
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
            limits,
        })
    }

    pub(super) fn hosts(&self) -> impl Iterator<Item = &str> {
        self.hosts.iter().map(String::as_str)
    }

    fn refusal(&self, request: &Request) -> Option<Rejection> {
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
        } else {
            None
        }
    }

    async fn answer(&self, request: Request, next: Next) -> Result<Response, Rejection> {
        self.refusal(&request).map_or(Ok(()), Err)?;
        let visit = self.limits.admit(&request);
        let seat = visit.request.clone();
        let answering = async {
            let (mut parts, body) = request.into_parts();
            let body = self.read(body).await?;
            seat.mark(Standing::Used);
            parts.extensions.insert(visit);
            Ok(next.run(Request::from_parts(parts, body)).await)
        };
        seat.evicted.run_until_cancelled(answering).await.unwrap_or(Err(BUSY))
    }

    async fn read(&self, body: Body) -> Result<Body, Rejection> {
        let (mut pieces, mut whole, mut pace) =
            (body.into_data_stream(), Vec::new(), Pace::new(self.limits.timeout));
        while let Some(piece) =
            tokio::time::timeout_at(pace.deadline, pieces.next()).await.map_err(|_| TOO_SLOW)?
        {
            let piece = piece.map_err(|_| BROKEN)?;
            if piece.len() > self.limits.max_body - whole.len() {
                return Err(TOO_LARGE);
            }
            pace.advance(piece.len());
            whole.extend_from_slice(&piece);
        }
        Ok(whole.into())
    }
}

pub(super) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (status, reason) = match guard.answer(request, next).await {
        Ok(response) => return response,
        Err(refusal) => refusal,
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
