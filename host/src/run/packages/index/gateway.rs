//! The installer's only way to the network: it fetches from the indexes, and from where they point.
//!
//! Passwords, certificates and the proxy are applied here, so none of them enters the sandbox.

use super::wheels::{MAX_KEPT, Wheels};
use super::{Indexes, path, read_settings, unreadable, variable};
use crate::Runtime;
use crate::error::{Error, Result};
use crate::sandbox::Relay;
use crate::text::root_cause;
use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use reqwest::{Certificate, Client, Identity, Proxy, Response};
use std::collections::HashSet;
use std::sync::Mutex;
use url::{Origin, Url};

/// The longest list of one package's files.
const MAX_PAGE: usize = 64 << 20;
/// What pip has to say in a request. It sends `Authorization` only for a link that holds a password.
const PASSED_HEADERS: [&str; 5] = ["accept", "authorization", "if-range", "range", "user-agent"];

pub(in crate::run::packages) struct Gateway {
    indexes: Indexes,
    netrc: String,
    wheels: Wheels,
    /// The second checks no certificate.
    clients: Mutex<[Option<Client>; 2]>,
    /// The indexes', and those that their pages and redirects have led to.
    origins: Mutex<HashSet<Origin>>,
    failure: Mutex<Option<String>>,
}

impl Gateway {
    pub(in crate::run::packages) fn new(indexes: Indexes, runtime: &Runtime) -> Result<Self> {
        let netrc =
            read_settings(&path(&variable("NETRC").unwrap_or("~/.netrc".into())))?.unwrap_or_default();
        let origins = Mutex::new(indexes.all().map(Url::origin).collect());
        let wheels = Wheels::new(runtime.clone());
        Ok(Self { indexes, netrc, wheels, clients: Mutex::default(), origins, failure: Mutex::default() })
    }

    /// Why the latest request got no reply, if it did not. pip cannot always see that.
    pub(in crate::run::packages) fn failure(&self) -> Option<String> {
        self.failure.lock().unwrap().clone()
    }

    async fn fetch(&self, url: Url, headers: &[(String, Vec<u8>)]) -> Result<Response, String> {
        let host = url.host_str().unwrap_or_default();
        if !self.origins.lock().unwrap().contains(&url.origin()) {
            return Err(format!("{host} is not the package index, nor a host that it points to"));
        }
        let hash = self.wheels.hash_of(&url);
        if let Some(wheel) = hash.as_ref().and_then(|hash| self.wheels.find(hash)) {
            return Ok(reply_with(wheel));
        }
        let login = self.login(&url);
        let mut request = self.client(&url).map_err(|error| error.to_string())?.get(url.clone());
        for (name, value) in headers {
            let name = name.to_ascii_lowercase();
            let is_passed =
                PASSED_HEADERS.contains(&name.as_str()) && (name != "authorization" || login.is_none());
            // A wheel is hashed as it is stored, so pip asks that it not be compressed again.
            if is_passed || (name == "accept-encoding" && value == b"identity") {
                request = request.header(name, value.as_slice());
            }
        }
        if let Some((user, password)) = login {
            request = request.basic_auth(user, password);
        }
        let unreachable = |error: reqwest::Error| format!("cannot fetch from {host}: {}", root_cause(&error));
        let mut response = request.send().await.map_err(unreachable)?;

        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        if let Some(target) = header(LOCATION).filter(|_| response.status().is_redirection()) {
            self.admit(&url, [target.to_owned()]);
        }
        let is_small = response.content_length().is_some_and(|length| length <= MAX_KEPT);
        if let Some(hash) = hash.filter(|_| is_small && response.status() == 200) {
            let wheel = response.bytes().await.map_err(unreachable)?;
            self.wheels.keep(&hash, &wheel);
            return Ok(reply_with(wheel.into()));
        }
        let kind = header(CONTENT_TYPE).unwrap_or_default().to_ascii_lowercase();
        let is_file = [".whl", ".metadata", ".tar.gz", ".zip"].iter().any(|end| url.path().ends_with(end));
        if is_file || !response.status().is_success() || !(kind.contains("html") || kind.contains("json")) {
            return Ok(response);
        }
        let mut page = Vec::new();
        while let Some(piece) = response.chunk().await.map_err(unreachable)? {
            page.extend(piece);
            if page.len() > MAX_PAGE {
                return Err(format!("a page from {host} is larger than the limit of {} MiB", MAX_PAGE >> 20));
            }
        }
        self.admit(&url, if kind.contains("json") { links_in_json(&page) } else { links_in_html(&page) });
        let mut whole = http::Response::new(page);
        *whole.headers_mut() = response.headers().clone();
        Ok(whole.into())
    }

    fn admit(&self, page: &Url, links: impl IntoIterator<Item = String>) {
        let links = links.into_iter().filter_map(|link| page.join(&link).ok());
        let origins = links.inspect(|link| self.wheels.note(link)).map(|link| link.origin());
        self.origins.lock().unwrap().extend(origins.filter(Origin::is_tuple));
    }

    /// From the closest index on the same scheme, host and port, or else from `.netrc`.
    fn login(&self, url: &Url) -> Option<(String, Option<String>)> {
        let has_login = |index: &&Url| !index.username().is_empty() || index.password().is_some();
        let indexes = self.indexes.all().filter(|index| index.origin() == url.origin()).filter(has_login);
        let shared =
            |index: &&Url| index.path().bytes().zip(url.path().bytes()).take_while(|(a, b)| a == b).count();
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        if let Some(index) = indexes.max_by_key(shared) {
            return Some((decode(index.username()), index.password().map(decode)));
        }
        let is_configured = self.indexes.all().any(|index| index.origin() == url.origin());
        login_in_netrc(&self.netrc, url.host_str()?).filter(|_| is_configured || url.scheme() == "https")
    }

    fn client(&self, url: &Url) -> Result<Client> {
        let Indexes { insecure_hosts, certificates, client_certificate, proxy, timeout, .. } = &self.indexes;
        let is_meant = |given: &String| {
            let given =
                given.split_once("://").map_or(given.as_str(), |(_, rest)| rest.trim_end_matches('/'));
            let host = url.host_str().unwrap_or_default();
            given == host || given == format!("{host}:{}", url.port_or_known_default().unwrap_or_default())
        };
        let is_insecure = insecure_hosts.iter().any(is_meant);
        let slot = &mut self.clients.lock().unwrap()[usize::from(is_insecure)];
        if let Some(client) = slot {
            return Ok(client.clone());
        }
        crate::tls::choose_provider();
        let mut builder = Client::builder()
            // pip follows them, so that every hop comes through here.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(*timeout)
            .read_timeout(*timeout)
            .tls_danger_accept_invalid_certs(is_insecure);
        let read = |file| std::fs::read(file).map_err(|error| unreadable(file, error));
        if let Some(file) = certificates.as_deref().filter(|_| !is_insecure) {
            let trusted =
                Certificate::from_pem_bundle(&read(file)?).map_err(|error| unreadable(file, error))?;
            builder = builder.tls_certs_merge(trusted);
        }
        if let Some(file) = client_certificate {
            builder =
                builder.identity(Identity::from_pem(&read(file)?).map_err(|error| unreadable(file, error))?);
        }
        let unusable = |error| {
            Error::packages(format!(
                "pip's proxy or certificate settings are unusable: {}",
                root_cause(&error)
            ))
        };
        if let Some(proxy) = &self.indexes.operators_proxy {
            builder = builder.proxy(proxy.for_downloads().map_err(unusable)?);
        } else if let Some(proxy) = proxy {
            builder = builder.proxy(Proxy::all(proxy).map_err(unusable)?);
        }
        Ok(slot.insert(builder.build().map_err(unusable)?).clone())
    }
}

#[async_trait::async_trait]
impl Relay for Gateway {
    async fn get(&self, url: &str, headers: &[(String, Vec<u8>)]) -> Result<Response, String> {
        let fetched = self.fetch(Url::parse(url).map_err(|error| error.to_string())?, headers).await;
        *self.failure.lock().unwrap() = fetched.as_ref().err().cloned();
        fetched
    }
}

fn reply_with(wheel: Vec<u8>) -> Response {
    let length = wheel.len();
    let mut response = http::Response::new(wheel);
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    response.into()
}

/// The files of a PEP 691 page, with their hashes as a PEP 503 page would give them.
fn links_in_json(page: &[u8]) -> Vec<String> {
    #[derive(serde::Deserialize)]
    struct Page {
        files: Vec<File>,
    }
    #[derive(serde::Deserialize)]
    struct File {
        url: String,
        #[serde(default)]
        hashes: serde_json::Value,
    }
    let files = serde_json::from_slice(page).map_or(Vec::new(), |page: Page| page.files);
    let link = |File { url, hashes }| match hashes["sha256"].as_str() {
        Some(hash) if !url.contains('#') => format!("{url}#sha256={hash}"),
        _ => url,
    };
    files.into_iter().map(link).collect()
}

/// The `href` values of a PEP 503 page. Only their hosts and hashes matter, so entities are left as they are.
fn links_in_html(page: &[u8]) -> Vec<String> {
    let page = String::from_utf8_lossy(page).to_ascii_lowercase();
    let values = page.split("href").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('='));
    let link = |value: &str| {
        value.trim_start_matches([' ', '"', '\'']).split([' ', '"', '\'', '>']).next().map(Into::into)
    };
    values.filter_map(link).collect()
}

/// A `default` entry is not used: it would go to every host that an index points to.
fn login_in_netrc(netrc: &str, host: &str) -> Option<(String, Option<String>)> {
    let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let start = words.windows(2).position(|pair| pair == ["machine", host])?;
    let entry = words[start + 2..]
        .as_chunks::<2>()
        .0
        .iter()
        .take_while(|pair| !matches!(pair[0], "machine" | "default"));
    let field =
        |name| entry.clone().find(|pair| pair[0] == name).map(|pair| pair[1].trim_matches('"').to_owned());
    Some((field("login").unwrap_or_default(), field("password")))
}
