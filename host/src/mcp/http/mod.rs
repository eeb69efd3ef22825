//! MCP over HTTP.

mod connections;
mod guard;
mod limits;
mod pace;
mod sessions;
mod sse;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::{Router, middleware};
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::{Handler, Server, failure};
use crate::Result;
use guard::Guard;
use limits::Limits;
use sessions::Sessions;

const HEALTH_PATH: &str = "/healthz";
const METRICS_PATH: &str = "/metrics";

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
    max_sessions: usize,
    client_timeout: Duration,
    client_header: Option<String>,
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
            max_sessions: 10_000,
            client_timeout: Duration::from_secs(30),
            client_header: None,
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

    /// How many sessions are kept before an idle one is ended for each new one. Default: 10,000.
    pub fn max_sessions(mut self, sessions: usize) -> Self {
        self.max_sessions = sessions;
        self
    }

    /// How long a client may stall in sending a request or in reading a reply. Default: 30 seconds.
    pub fn client_timeout(mut self, timeout: Duration) -> Self {
        self.client_timeout = timeout;
        self
    }

    /// Shares the server by this header, such as `X-Real-IP`, in place of the peer's address. Only
    /// for a header that a proxy in front always sets, since a client could choose its value.
    pub fn client_header(mut self, name: impl Into<String>) -> Self {
        self.client_header = Some(name.into());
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
    /// The app's server has to time out connections itself. Clients are told apart by axum's
    /// `ConnectInfo<SocketAddr>` if it provides that, or by [`HttpOptions::client_header`].
    ///
    /// # Errors
    ///
    /// If the path or the token is unusable, or if a host that is not loopback is allowed without a token.
    pub fn router(&self, options: HttpOptions) -> Result<Router> {
        self.router_within(&options, Arc::new(Limits::new(&options)?))
    }

    fn router_within(&self, options: &HttpOptions, limits: Arc<Limits>) -> Result<Router> {
        let server = Server { tools: self.tools.for_many_clients(), ..self.clone() };
        let guard = Arc::new(Guard::new(&server, options, limits)?);
        let endpoint = match options.transport {
            HttpTransport::Streamable => server.streamable(options, guard.hosts())?,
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
        let limits = Arc::new(Limits::new(&options)?);
        let router = self.router_within(&options, limits.clone())?;
        let bound =
            TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            bound.map_err(|error| failure(format!("cannot listen on {address}: {error}")))?;
        Ok((address, connections::serve(listener, router, limits, self.stopped.clone())))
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
        let server = self.clone();
        let service = StreamableHttpService::new(
            move || Ok(Handler::new(&server, true)),
            Arc::new(Sessions::new()),
            config,
        );
        let router = Router::new().route_service(path, service.clone());
        Ok(if path == "/" { router } else { router.route_service(&format!("{path}/"), service) })
    }
}
