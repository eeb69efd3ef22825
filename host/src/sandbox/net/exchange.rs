//! One request and its response.

use super::Network;
use super::route::Route;
use super::secrets::{Credential, Redactor};
use super::traffic::Traffic;
use crate::policy::HostGrant;
use crate::sandbox::bindings::http::{Headers, HttpError, Request};
use crate::sandbox::{Reservation, Stop};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method};
use std::sync::atomic::Ordering::Relaxed;
use url::Url;

/// The URL and the headers together. Servers refuse far less.
const MAX_HEAD: usize = 1 << 20;
/// The most that the HTTP client buffers of one connection.
const CONNECTION_COST: usize = 512 << 10;

/// Set by the host, so that a request cannot be addressed or framed as another.
const HOP_HEADERS: [&str; 11] = [
    "host",
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(crate) struct Response {
    pub status: u16,
    pub reason: String,
    pub headers: Headers,
    pub body: Body,
}

pub(crate) struct Body {
    response: Option<reqwest::Response>,
    redactor: Option<Redactor>,
    _held: Reservation,
}

impl Network {
    /// Room for a request, and for the connection that will carry its response.
    pub(crate) fn reserve_for(&self, request: &Request) -> Result<Reservation, Stop> {
        self.budget.reserve(CONNECTION_COST + size_of_head(request) + request.body.len())
    }

    /// It waits as long as it takes. The request's timeout is for the caller to apply.
    pub(crate) async fn send(&self, request: Request, mut held: Reservation) -> Result<Response, HttpError> {
        if let Some(relay) = self.relay.as_ref().filter(|_| request.method == "GET") {
            return reply(relay.get(&request.url, &request.headers).await.map_err(failed)?, None, held);
        }
        if size_of_head(&request) > MAX_HEAD {
            return Err(failed(format!("a request's URL and headers may have {} MiB", MAX_HEAD >> 20)));
        }
        let is_tunnel = request.method.eq_ignore_ascii_case("CONNECT");
        let has_login =
            request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("proxy-authorization"));
        self.traffic.has_met_own_proxy.fetch_or(is_tunnel || has_login, Relaxed);
        if is_tunnel {
            return Err(failed("a script cannot use a proxy of its own; send the request without one"));
        }
        let url = Url::parse(&request.url).map_err(failed)?;
        let target = HostGrant::target(&url).filter(|_| matches!(url.scheme(), "http" | "https"));
        let (host, port) = target.ok_or_else(|| failed("only http and https URLs can be fetched"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(failed("a URL cannot hold a user or password; send an Authorization header"));
        }
        let method = Method::from_bytes(request.method.to_ascii_uppercase().as_bytes()).map_err(failed)?;
        if method == Method::TRACE {
            return Err(failed(format!("the {method} method is not available")));
        }
        let route = self.admit(&host, port).await?;
        self.count_bytes(request.body.len())?;

        let is_private = is_private(&url, &route);
        let credentials =
            self.credentials.iter().filter(|credential| is_private && credential.is_for(&host, port));
        let credentials: Vec<_> = credentials.collect();
        credentials.iter().try_for_each(|credential| credential.note_guesses(&request)).map_err(failed)?;
        let body_size = request.body.len();
        let mut headers = outgoing_headers(request.headers, &credentials, &self.traffic)?;
        if request.body.is_empty() && matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(header::CONTENT_LENGTH, 0.into());
        }
        let client = self.client(&url, &route, !credentials.is_empty())?;
        self.traffic.note_request(HostGrant::spell(&host, port), method.as_str());
        let response = client.request(method, url).headers(headers).body(request.body).send().await;
        let redactor =
            (!credentials.is_empty()).then(|| Redactor::new(&credentials)).transpose().map_err(failed)?;
        held.shrink(body_size);
        held.grow(redactor.as_ref().map_or(0, Redactor::memory_usage)).map_err(failed)?;
        reply(response.map_err(transport)?, redactor, held)
    }

    fn client(&self, url: &Url, route: &Route, decompress: bool) -> Result<Client, HttpError> {
        let origin = url.origin().ascii_serialization();
        if let Some(client) = self.clients.lock().unwrap().get(&origin) {
            return Ok(client.clone());
        }
        crate::tls::choose_provider();
        let mut builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            // The environment's proxy would resolve the name again, and nobody has chosen that.
            .no_proxy()
            .http1_only()
            .http1_title_case_headers()
            .pool_max_idle_per_host(1)
            .gzip(decompress);
        builder = match route {
            Route::Direct(addresses) => {
                builder.resolve_to_addrs(url.host_str().unwrap_or_default(), addresses)
            }
            Route::Through(proxy) => builder.proxy(reqwest::Proxy::all(proxy.0.clone()).map_err(transport)?),
        };
        if url.scheme() == "http" {
            // Reading the system's certificates takes longer than a loopback request.
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build().map_err(transport)?;
        let mut clients = self.clients.lock().unwrap();
        if clients.len() >= 16 {
            // Each holds a connection open, and a wildcard grant has no end of origins.
            clients.clear();
        }
        clients.insert(origin, client.clone());
        Ok(client)
    }

    /// The next piece of a body; empty at its end.
    pub(crate) async fn read(&self, body: &mut Body) -> Result<Vec<u8>, HttpError> {
        while let Some(response) = &mut body.response {
            let piece = response.chunk().await.map_err(transport)?;
            match &piece {
                Some(piece) => self.count_bytes(piece.len())?,
                None => body.response = None,
            }
            let bytes = match &mut body.redactor {
                Some(redactor) => redactor.piece(piece.as_deref()),
                None => piece.unwrap_or_default().into(),
            };
            if !bytes.is_empty() {
                return Ok(bytes);
            }
        }
        Ok(Vec::new())
    }
}

/// Whether nobody on the way could read a request's headers.
fn is_private(url: &Url, route: &Route) -> bool {
    url.scheme() == "https" || route.is_loopback()
}

fn size_of_head(request: &Request) -> usize {
    let headers = request.headers.iter().map(|(name, value)| name.len() + value.len() + 64);
    request.method.len() + request.url.len() + headers.sum::<usize>()
}

fn outgoing_headers(
    given: Headers,
    credentials: &[&Credential],
    traffic: &Traffic,
) -> Result<HeaderMap, HttpError> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let name = HeaderName::try_from(name).map_err(failed)?;
        if !HOP_HEADERS.contains(&name.as_str()) {
            let value = credentials
                .iter()
                .try_fold(value, |value, credential| credential.fill_in(value, traffic))
                .map_err(failed)?;
            let mut value = HeaderValue::try_from(value).map_err(failed)?;
            value.set_sensitive(!credentials.is_empty());
            headers.try_append(name, value).map_err(failed)?;
        }
    }
    if !credentials.is_empty() {
        // An echoed secret can only be hidden if it arrives whole and readable.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.remove(header::RANGE);
    }
    Ok(headers)
}

fn reply(
    response: reqwest::Response,
    redactor: Option<Redactor>,
    held: Reservation,
) -> Result<Response, HttpError> {
    let mut headers = Headers::new();
    for (name, value) in response.headers() {
        match &redactor {
            _ if name == header::TRANSFER_ENCODING => {}
            None => headers.push((name.as_str().into(), value.as_bytes().into())),
            Some(_) if name == header::CONTENT_LENGTH => {}
            Some(_) if name == header::CONTENT_ENCODING && value != "identity" => {
                return Err(failed("the reply is encoded, so it cannot be checked for a secret"));
            }
            Some(redactor) => {
                let name = String::from_utf8_lossy(&redactor.whole(name.as_ref())).into();
                headers.push((name, redactor.whole(value.as_bytes())));
            }
        }
    }
    let status = response.status();
    let reason = status.canonical_reason().unwrap_or_default().into();
    Ok(Response {
        status: status.as_u16(),
        reason,
        headers,
        body: Body { response: Some(response), redactor, _held: held },
    })
}

pub(in crate::sandbox) fn failed(cause: impl ToString) -> HttpError {
    HttpError::Failed(cause.to_string())
}

fn transport(error: reqwest::Error) -> HttpError {
    failed(crate::text::root_cause(&error))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_never_crosses_a_network_in_the_clear() {
        let is_private = |url: &str, addresses: &[&str]| {
            let addresses: Vec<_> = addresses.iter().map(|address| address.parse().unwrap()).collect();
            super::is_private(&url.parse().unwrap(), &super::Route::Direct(addresses))
        };
        assert!(
            is_private("https://a.example", &["192.0.2.1:443"])
                && is_private("http://a.example", &["127.0.0.1:80"])
        );
        assert!(!is_private("http://a.example", &["127.0.0.1:80", "192.0.2.1:80"]));
        assert!(!is_private("http://a.example", &[]));
    }
}
