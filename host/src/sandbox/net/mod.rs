//! HTTP on a script's behalf. Scripts have no sockets.

mod address;
#[cfg(target_os = "linux")]
mod authority;
pub(super) mod exchange;
mod route;
mod secrets;
mod traffic;
#[cfg(target_os = "linux")]
pub(super) mod tunnel;

pub(crate) use address::is_public;

use super::bindings::http::HttpError;
use super::{Budget, Denials};
use crate::error::Remedy;
use crate::policy::{HostGrant, Proxy, Settings};
use crate::report::DenialKind;
use crate::text::random_name;
use route::Route;
use secrets::Credential;
use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use traffic::Traffic;
use url::Host;

const MAX_REQUESTS: u64 = 10_000;
/// Request and response bodies together.
const MAX_BYTES: u64 = 4 << 30;
const LOOKUP_BESIDE_A_PROXY: Duration = Duration::from_secs(2);

/// Answers the requests of a job of ours, such as the installer, in place of any grant.
#[async_trait::async_trait]
pub(crate) trait Relay: Send + Sync {
    async fn get(&self, url: &str, headers: &[(String, Vec<u8>)]) -> Result<reqwest::Response, String>;
}

pub(crate) struct Network {
    relay: Option<Arc<dyn Relay>>,
    grants: Vec<HostGrant>,
    credentials: Vec<Credential>,
    proxy: Option<Proxy>,
    #[cfg(target_os = "linux")]
    authority: std::sync::OnceLock<Result<authority::Authority, String>>,
    budget: Arc<Budget>,
    denials: Arc<Denials>,
    /// Each name is resolved once in a run, so that what was checked is what is connected to.
    resolved: Mutex<HashMap<(Host, u16), Vec<SocketAddr>>>,
    /// By origin. They belong to the run, so no connection outlives it.
    clients: Mutex<HashMap<String, reqwest::Client>>,
    /// These count for the whole run, whichever grants a request used.
    requests: Arc<AtomicU64>,
    bytes: Arc<AtomicU64>,
    traffic: Arc<Traffic>,
}

impl Network {
    pub(crate) fn new(
        settings: &Settings,
        budget: Arc<Budget>,
        denials: Arc<Denials>,
    ) -> crate::Result<Self> {
        let (resolved, clients, requests, bytes, traffic) = Default::default();
        let (grants, credentials) = (settings.allow_net.clone(), credentials(settings, &[])?);
        Ok(Self {
            grants,
            credentials,
            relay: None,
            proxy: settings.proxy.clone(),
            #[cfg(target_os = "linux")]
            authority: Default::default(),
            budget,
            denials,
            resolved,
            clients,
            requests,
            bytes,
            traffic,
        })
    }

    /// Other grants, within the same run. A secret that both have keeps its placeholder.
    pub(crate) fn with_grants(&self, settings: &Settings) -> crate::Result<Self> {
        let fresh = Self::new(&Settings::default(), self.budget.clone(), self.denials.clone())?;
        Ok(Self {
            grants: settings.allow_net.clone(),
            credentials: credentials(settings, &self.credentials)?,
            requests: self.requests.clone(),
            bytes: self.bytes.clone(),
            traffic: self.traffic.clone(),
            proxy: settings.proxy.clone(),
            ..fresh
        })
    }

    pub(crate) fn through(self, relay: Option<Arc<dyn Relay>>) -> Self {
        Self { relay, ..self }
    }

    /// Whether a grant covers this `HOST[:PORT]`.
    pub(super) fn covers(&self, authority: &str) -> bool {
        HostGrant::parse_target(authority).is_some_and(|(host, port)| self.is_granted(&host, port))
    }

    /// The environment variables that stand for secrets.
    pub(crate) fn placeholders(&self) -> impl Iterator<Item = (String, String)> {
        self.credentials.iter().map(|credential| (credential.name.clone(), credential.placeholder.clone()))
    }

    pub(crate) fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// The way by which a script may reach this host.
    async fn admit(&self, host: &Host, port: u16) -> Result<Route, HttpError> {
        self.require_grant(host, port)?;
        if self.requests.fetch_add(1, Relaxed) >= MAX_REQUESTS {
            return Err(HttpError::Failed(format!("a run may make at most {MAX_REQUESTS} requests")));
        }
        Ok(Route::to(self.addresses(host, port).await?, self.proxy.as_ref()))
    }

    /// Those that may be used. Empty if the name is left for the proxy to resolve.
    async fn addresses(&self, host: &Host, port: u16) -> Result<Vec<SocketAddr>, HttpError> {
        let name = match host {
            Host::Ipv4(address) => return Ok(vec![(*address, port).into()]),
            Host::Ipv6(address) => return Ok(vec![(*address, port).into()]),
            Host::Domain(name) => name,
        };
        let key = (host.clone(), port);
        if let Some(addresses) = self.resolved.lock().unwrap().get(&key) {
            return Ok(addresses.clone());
        }
        let (usable, refused): (Vec<_>, Vec<_>) = (self.resolve(name, port).await?.into_iter())
            .partition(|found| address::is_public(found.ip()) || self.is_granted(&literal(found.ip()), port));
        // A proxy chooses among the addresses by itself, so then all of them must pass.
        let is_ours_to_choose =
            !usable.is_empty() && matches!(Route::to(usable.clone(), self.proxy.as_ref()), Route::Direct(_));
        if let (false, Some(first)) = (is_ours_to_choose, refused.iter().min()) {
            let (target, grant) =
                (HostGrant::spell(host, port), HostGrant::spell(&literal(first.ip()), port));
            let message = format!("{name} leads to a private address, which is not granted");
            return Err(self.deny(&target, &grant, message));
        }
        self.resolved.lock().unwrap().insert(key, usable.clone());
        Ok(usable)
    }

    async fn resolve(&self, name: &str, port: u16) -> Result<Vec<SocketAddr>, HttpError> {
        let lookup = async { tokio::net::lookup_host((name, port)).await.map(Vec::from_iter) };
        if self.proxy.is_none() {
            return lookup
                .await
                .map_err(|error| HttpError::Failed(format!("cannot resolve {name}: {error}")));
        }
        // Where only the proxy gets out, the resolver may not know outside names, or never answer.
        Ok(tokio::time::timeout(LOOKUP_BESIDE_A_PROXY, lookup)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default())
    }

    fn require_grant(&self, host: &Host, port: u16) -> Result<(), HttpError> {
        if self.is_granted(host, port) {
            return Ok(());
        }
        let target = HostGrant::spell(host, port);
        let refusal = self.deny(&target, &target, format!("network access to {target} is not granted"));
        // A grant of this name alone would only bring the next denial.
        let loopback = Host::Ipv4(std::net::Ipv4Addr::LOCALHOST);
        if *host == Host::Domain("localhost") && !self.is_granted(&loopback, port) {
            let address = HostGrant::spell(&loopback, port);
            self.denials.record(DenialKind::Net, &address, Remedy::AllowNet(address.clone()));
        }
        Err(refusal)
    }

    fn is_granted(&self, host: &Host, port: u16) -> bool {
        self.grants.iter().any(|grant| grant.covers(host, port))
    }

    fn deny(&self, target: &str, grant: &str, message: String) -> HttpError {
        self.denials.record(DenialKind::Net, target, Remedy::AllowNet(grant.into()));
        HttpError::Denied(message)
    }

    pub(super) fn count_bytes(&self, bytes: usize) -> Result<(), HttpError> {
        if self.bytes.fetch_add(bytes as u64, Relaxed) + bytes as u64 > MAX_BYTES {
            return Err(HttpError::Failed(format!("a run may transfer at most {} GiB", MAX_BYTES >> 30)));
        }
        Ok(())
    }
}

/// One name may be given for several hosts, and has one placeholder for them all.
fn credentials(settings: &Settings, earlier: &[Credential]) -> crate::Result<Vec<Credential>> {
    let mut credentials: Vec<Credential> = Vec::new();
    for secret in &settings.secret {
        let known = earlier.iter().chain(&credentials).find(|known| known.name == secret.name);
        let placeholder = known
            .map_or_else(|| format!("skillcell-secret-{}", random_name()), |known| known.placeholder.clone());
        credentials.push(Credential::new(secret, placeholder)?);
    }
    Ok(credentials)
}

fn literal(address: IpAddr) -> Host {
    match address {
        IpAddr::V4(address) => Host::Ipv4(address),
        IpAddr::V6(address) => Host::Ipv6(address),
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::tasks::block_on;

    /// For loopback's port 9. Nothing here connects to it.
    fn network() -> Network {
        let mut settings = Settings::default();
        settings.allow_net = ["localhost:9", "127.0.0.1:9"].map(|host| host.parse().unwrap()).into();
        Network::new(&settings, Arc::new(Budget::new(settings.limits())), Arc::default()).unwrap()
    }

    pub(in crate::sandbox) fn network_with_bytes_left(bytes: u64) -> Network {
        let network = network();
        network.bytes.store(MAX_BYTES - bytes, Relaxed);
        network
    }

    #[test]
    fn a_name_keeps_the_addresses_that_were_checked() {
        let (network, name) = (network(), Host::Domain("localhost".into()));
        assert_eq!(block_on(network.addresses(&name, 9)).unwrap().unwrap(), [([127, 0, 0, 1], 9).into()]);
        let earlier: SocketAddr = ([127, 0, 0, 2], 9).into();
        network.resolved.lock().unwrap().values_mut().for_each(|addresses| *addresses = vec![earlier]);
        assert_eq!(block_on(network.addresses(&name, 9)).unwrap().unwrap(), [earlier]);
    }

    #[test]
    fn requests_and_bytes_are_counted_across_both_sets_of_grants() {
        let (network, mut settings) = (network_with_bytes_left(10), Settings::default());
        settings.allow_net.clone_from(&network.grants);
        let (other, host) = (network.with_grants(&settings).unwrap(), literal([127, 0, 0, 1].into()));
        let admitted = block_on(async {
            let mut admitted = 0;
            for network in [&network, &other].into_iter().cycle().take(10_010) {
                admitted += u64::from(network.admit(&host, 9).await.is_ok());
            }
            admitted
        });
        assert_eq!(admitted.unwrap(), 10_000);
        assert_eq!([network.count_bytes(10).is_ok(), other.count_bytes(1).is_ok()], [true, false]);
    }
}
