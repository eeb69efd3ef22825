//! MCP over HTTP.

mod guard;
mod sse;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::{Handler, Server, failure};
use crate::Result;
use guard::Guard;

const HEALTH_PATH: &str = "/healthz";
const METRICS_PATH: &str = "/metrics";
/// A person may take this long between two turns of a conversation.
const SESSION_IDLE_LIMIT: Duration = Duration::from_secs(60 * 60);
/// Sessions and stateless requests together.
const MAX_CONNECTIONS: u64 = 10_000;

/// Which of MCP's two HTTP transports is served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HttpTransport {
    /// Streamable HTTP, at one path.
    #[default]
    Streamable,
    /// The older HTTP+SSE, at `/sse` and `/messages/`.
    Sse,
}

/// How a [`Server`] is reached over HTTP. By default only requests to a loopback name, and from no
/// other web origin, are answered.
#[derive(Clone)]
#[must_use]
pub struct HttpOptions {
    transport: HttpTransport,
    path: String,
    token: Option<String>,
    hosts: Vec<String>,
    origins: Vec<String>,
    stateless: bool,
    max_body: usize,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self {
            transport: HttpTransport::default(),
            path: "/mcp".into(),
            token: None,
            hosts: Vec::new(),
            origins: Vec::new(),
            stateless: false,
            max_body: 4 << 20,
        }
    }
}

impl HttpOptions {
    /// Default: Streamable HTTP.
    pub fn transport(mut self, transport: HttpTransport) -> Self {
        self.transport = transport;
        self
    }

    /// Where Streamable HTTP is served. Default: `/mcp`.
    pub fn path(mut self, path: &str) -> Self {
        self.path = format!("/{}", path.trim_matches('/'));
        self
    }

    /// Requires `Authorization: Bearer` and this token on all but the health check.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Also answers requests to this host name or address, on any port. That needs a token.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Also answers requests with this `Origin`, such as `https://app.example.org`.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Gives older clients no session, so that any replica can answer any request. Default: false.
    pub fn stateless(mut self, stateless: bool) -> Self {
        self.stateless = stateless;
        self
    }

    /// The largest request body, in bytes. Default: 4 MiB.
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.max_body = bytes;
        self
    }
}

impl std::fmt::Debug for HttpOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("HttpOptions")
            .field("transport", &self.transport)
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

impl Server {
    /// The MCP endpoint, `/healthz` and `/metrics`, to mount in an axum app. Each client gets a
    /// workspace of its own, whatever the policy says.
    ///
    /// # Errors
    ///
    /// If the path or the token is unusable, or if a host that is not loopback is allowed without a token.
    pub fn router(&self, options: HttpOptions) -> Result<Router> {
        let server = Server { tools: self.tools.for_many_clients(), ..self.clone() };
        let guard = Arc::new(Guard::new(&server, &options)?);
        let endpoint = match options.transport {
            HttpTransport::Streamable => server.streamable(&options, guard.hosts())?,
            HttpTransport::Sse => sse::router(&server, options.max_body),
        };
        let stopping = server.stopping.clone();
        let health = move || {
            std::future::ready(if stopping.is_cancelled() {
                (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
            } else {
                (StatusCode::OK, "ok\n")
            })
        };
        let metrics = move || {
            std::future::ready((
                [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
                server.metrics.render(&server.tools.catalog().current()),
            ))
        };
        let guarded = endpoint
            .route(METRICS_PATH, get(metrics))
            .route_layer(middleware::from_fn_with_state(guard, guard::check));
        Ok(guarded.route(HEALTH_PATH, get(health)))
    }

    /// Listens at `address`. Gives the address that it got, and the future that serves until
    /// [`stop`](Self::stop) is called.
    ///
    /// # Errors
    ///
    /// As for [`router`](Self::router); if `address` is not loopback and there is no token; and if
    /// it cannot be bound.
    pub async fn listen(
        &self,
        address: SocketAddr,
        mut options: HttpOptions,
    ) -> Result<(SocketAddr, impl Future<Output = ()> + use<>)> {
        if !address.ip().is_loopback() && options.token.is_none() {
            return Err(guard::needs_token(&address.ip().to_string()));
        }
        options.hosts.push(address.ip().to_string());
        let router = self.router(options)?;
        let bound =
            TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            bound.map_err(|error| failure(format!("cannot listen on {address}: {error}")))?;
        // An event stream is written in small pieces, which Nagle's algorithm would hold back.
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let stopped = self.stopped.clone();
        let serving = async move {
            let draining =
                axum::serve(listener, router).with_graceful_shutdown(stopped.clone().cancelled_owned());
            // A client that has stopped reading must not keep the process alive.
            let patience = async {
                stopped.cancelled().await;
                tokio::time::sleep(Duration::from_secs(2)).await;
            };
            tokio::select! {
                _ = draining => {}
                () = patience => {}
            }
        };
        Ok((address, serving))
    }

    fn streamable<'a>(&self, options: &HttpOptions, hosts: impl Iterator<Item = &'a str>) -> Result<Router> {
        let path = options.path.as_str();
        if [HEALTH_PATH, METRICS_PATH].contains(&path)
            || !path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte))
        {
            return Err(failure(format!("`{path}` cannot be the path; use one such as /mcp")));
        }
        // Our guard has checked `Origin`, for both transports, before rmcp sees a request.
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(hosts)
            .with_legacy_session_mode(!options.stateless)
            .with_json_response(true)
            .with_sse_retry(None)
            .with_max_request_body_bytes(options.max_body)
            .with_cancellation_token(self.stopped.child_token());
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE_LIMIT);
        sessions.session_config.sse_retry = None;
        let server = self.clone();
        let service =
            StreamableHttpService::new(move || Ok(Handler::new(&server, true)), Arc::new(sessions), config);
        let router = Router::new().route_service(path, service.clone());
        Ok(if path == "/" { router } else { router.route_service(&format!("{path}/"), service) })
    }

    fn is_full(&self) -> bool {
        self.metrics.connections.load(Relaxed) >= MAX_CONNECTIONS
    }
}
