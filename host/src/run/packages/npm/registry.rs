//! Fetches from npm registries. Credentials are applied here, and go nowhere else.

use super::super::index::{path, unreadable, variable};
use super::npmrc::{Npmrc, PUBLIC_REGISTRY};
use crate::error::{Error, Result};
use crate::text::root_cause;
use percent_encoding::percent_decode_str;
use reqwest::header::{ACCEPT, AUTHORIZATION, RETRY_AFTER};
use reqwest::{Certificate, Client, NoProxy, Proxy, RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::time::Duration;
use url::Url;

/// Of one list of versions, or one tarball.
const MAX_DOWNLOAD: usize = 96 << 20;
const RETRIES: u32 = 3;
const MAX_WAIT: Duration = Duration::from_secs(20);
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
pub(super) struct Releases {
    #[serde(default, rename = "dist-tags")]
    pub tags: BTreeMap<String, String>,
    /// Left unparsed, since there may be thousands and old ones have odd shapes.
    #[serde(default)]
    pub versions: BTreeMap<String, Box<RawValue>>,
}

pub(super) struct Registry {
    settings: Npmrc,
    client: Client,
}

enum Failure {
    Lasting(String),
    /// With how long the server asked us to wait.
    Passing(String, Option<Duration>),
}

impl Registry {
    pub(super) fn new(settings: Npmrc, operators_proxy: Option<&crate::policy::Proxy>) -> Result<Self> {
        crate::tls::choose_provider();
        let unusable = |error| {
            Error::packages(format!(
                "npm's proxy or certificate settings are unusable: {}",
                root_cause(&error)
            ))
        };
        let mut builder = Client::builder()
            .connect_timeout(TIMEOUT)
            .read_timeout(TIMEOUT)
            .referer(false)
            .tls_danger_accept_invalid_certs(settings.get("strict-ssl") == Some("false"));
        for file in settings.get("cafile").map(Into::into).into_iter().chain(variable("NODE_EXTRA_CA_CERTS"))
        {
            let file = path(&file);
            let bundle = std::fs::read(&file).map_err(|error| unreadable(&file, error))?;
            builder = builder.tls_certs_merge(Certificate::from_pem_bundle(&bundle).map_err(unusable)?);
        }
        let proxy = settings.get("https-proxy").or(settings.get("proxy"));
        if let Some(proxy) = operators_proxy {
            builder = builder.proxy(proxy.for_downloads().map_err(unusable)?);
        } else if let Some(proxy) = proxy.filter(|proxy| !matches!(*proxy, "null" | "false")) {
            let exempt = settings.get("noproxy").map_or_else(NoProxy::from_env, NoProxy::from_string);
            builder = builder.proxy(Proxy::all(proxy).map_err(unusable)?.no_proxy(exempt));
        }
        Ok(Self { settings, client: builder.build().map_err(unusable)? })
    }

    pub(super) async fn releases(&self, package: &str) -> Result<Releases> {
        let registry = self.settings.registry_of(package)?;
        let url = registry.join(&package.replace('/', "%2f")).map_err(Error::engine)?;
        let page =
            self.get(package, url, "application/vnd.npm.install-v1+json, application/json;q=0.8").await?;
        serde_json::from_slice(&page).map_err(|_| {
            Error::packages(format!("the registry's answer for {package} is not a list of versions"))
        })
    }

    /// `release` is one of [`Releases::versions`].
    pub(super) async fn tarball(&self, package: &str, release: &Value) -> Result<Vec<u8>> {
        let link = release["dist"]["tarball"].as_str().unwrap_or_default();
        // A mirror may pass on the public registry's links unchanged.
        let url = match link.strip_prefix(PUBLIC_REGISTRY).and_then(|rest| rest.strip_prefix('/')) {
            Some(rest) => self.settings.registry_of(package)?.join(rest),
            None => Url::parse(link),
        };
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| Error::packages(format!("the registry gives no http(s) link to {package}")))?;
        self.get(package, url, "*/*").await
    }

    async fn get(&self, package: &str, mut url: Url, accept: &str) -> Result<Vec<u8>> {
        let registry = self.settings.registry_of(package)?;
        let _ = (url.set_username(""), url.set_password(None));
        let is_the_registry = url.origin() == registry.origin();
        // An entry names no scheme, so a link must not send its token in the clear.
        let own = self.settings.authorization(&url).filter(|_| is_the_registry || url.scheme() == "https");
        let header = own.or_else(|| self.settings.authorization(&registry).filter(|_| is_the_registry));
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let mut retries = 0;
        loop {
            let mut request = self.client.get(url.clone()).header(ACCEPT, accept);
            if is_the_registry && !registry.username().is_empty() {
                request = request.basic_auth(decode(registry.username()), registry.password().map(decode));
            } else if let Some(header) = &header {
                request = request.header(AUTHORIZATION, header);
            }
            match download(request).await {
                Ok(bytes) => return Ok(bytes),
                Err(Failure::Passing(_, wait)) if retries < RETRIES => {
                    tokio::time::sleep(wait.unwrap_or(Duration::from_millis(200 << retries)).min(MAX_WAIT))
                        .await;
                    retries += 1;
                }
                Err(Failure::Passing(reason, _) | Failure::Lasting(reason)) => {
                    let host = url.host_str().unwrap_or_default();
                    return Err(Error::packages(format!("cannot fetch {package} from {host}: {reason}")));
                }
            }
        }
    }
}

async fn download(request: RequestBuilder) -> Result<Vec<u8>, Failure> {
    let broken = |error: reqwest::Error| Failure::Passing(root_cause(&error.without_url()), None);
    let mut response = request.send().await.map_err(broken)?;
    match response.status() {
        StatusCode::OK => {}
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            return Err(Failure::Lasting(format!("HTTP {status}; check the credentials in .npmrc")));
        }
        status if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() => {
            let seconds =
                response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            return Err(Failure::Passing(format!("HTTP {status}"), seconds.map(Duration::from_secs)));
        }
        status => return Err(Failure::Lasting(format!("HTTP {status}"))),
    }
    let mut bytes = Vec::new();
    while let Some(piece) = response.chunk().await.map_err(broken)? {
        bytes.extend_from_slice(&piece);
        if bytes.len() > MAX_DOWNLOAD {
            return Err(Failure::Lasting(format!("it is over the limit of {} MiB", MAX_DOWNLOAD >> 20)));
        }
    }
    Ok(bytes)
}
