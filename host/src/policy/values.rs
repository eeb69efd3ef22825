//! The values in a policy, parsed alike from the command line and from a file.

use crate::error::{Error, Result};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use url::{Host, Url};

/// A host that scripts may reach: `example.org`, `*.example.org`, `127.0.0.1:8080` or `[::1]:80`.
///
/// Without a port it means HTTP on port 80 and HTTPS on port 443.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostGrant {
    host: Host,
    subdomains: bool,
    port: Option<u16>,
}

impl HostGrant {
    pub(crate) fn covers(&self, host: &Host, port: u16) -> bool {
        let host_matches = match (&self.host, host) {
            (Host::Domain(parent), Host::Domain(name)) if self.subdomains => {
                name.strip_suffix(parent).is_some_and(|label| label.ends_with('.'))
            }
            (granted, host) => granted == host,
        };
        host_matches && self.port.map_or(port == 80 || port == 443, |granted| granted == port)
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn host(&self) -> &Host {
        &self.host
    }

    /// The host, if it is written as an address.
    pub(crate) fn address(&self) -> Option<std::net::IpAddr> {
        match self.host {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
    }

    pub(crate) fn has_port(&self) -> bool {
        self.port.is_some()
    }

    /// The host and port of `HOST[:PORT]`.
    pub(crate) fn parse_target(authority: &str) -> Option<(Host, u16)> {
        Self::target(&Url::parse(&format!("https://{authority}")).ok()?)
    }

    /// The narrowest grant that covers this host and port, as the user would type it.
    pub(crate) fn spell(host: &Host, port: u16) -> String {
        if port == 80 || port == 443 { host.to_string() } else { format!("{host}:{port}") }
    }

    /// The host and port that a URL leads to.
    pub(crate) fn target(url: &Url) -> Option<(Host, u16)> {
        Some((url.host()?.to_owned(), url.port_or_known_default()?))
    }
}

impl FromStr for HostGrant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || {
            Error::policy(format!(
                "`{text}` is not a host; write HOST or HOST:PORT with no scheme or path, as in \
                 example.org, *.example.org or 127.0.0.1:8080"
            ))
        };
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => (name, Some(port.parse().map_err(|_| invalid())?)),
            _ => (text, None),
        };
        let parent = name.strip_prefix("*.");
        let host = Host::parse(parent.unwrap_or(name)).map_err(|_| invalid())?;
        match &host {
            Host::Domain(name) if name.contains(['*', ',']) => Err(invalid()),
            Host::Ipv4(_) | Host::Ipv6(_) if parent.is_some() => Err(invalid()),
            _ => Ok(Self { host, subdomains: parent.is_some(), port }),
        }
    }
}

/// A credential for one host, written `NAME@HOST[:PORT]`.
///
/// The script finds a placeholder in `$NAME`. In request headers to that host, over HTTPS or on
/// loopback, the placeholder is swapped for the value, which is this process's `$NAME` unless
/// [`value`](Self::value) gives one.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Secret {
    pub(crate) name: String,
    pub(crate) host: HostGrant,
    value: Option<String>,
}

impl Secret {
    /// Sets the value, so that it need not be in the environment.
    #[must_use]
    pub fn value(mut self, value: impl Into<String>) -> Self {
        self.value = Some(value.into());
        self
    }

    pub(crate) fn reveal(&self) -> Result<String> {
        let name = &self.name;
        let value = self.value.clone().or_else(|| std::env::var(name).ok()).unwrap_or_default();
        match value.trim() {
            "" => Err(Error::policy(format!("the secret {name} has no value; set ${name} for skillcell"))),
            value => Ok(value.to_owned()),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("name", &self.name).field("host", &self.host).finish_non_exhaustive()
    }
}

impl FromStr for Secret {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // The text is not repeated: someone may have typed the value itself.
        let invalid = || {
            Error::policy(
                "a secret is written NAME@HOST[:PORT], with one exact host, and takes its value \
                 from the environment variable NAME",
            )
        };
        let (name, host) = text.split_once('@').ok_or_else(invalid)?;
        let host: HostGrant = host.parse().map_err(|_| invalid())?;
        if name.is_empty() || name.contains('=') || host.subdomains {
            return Err(invalid());
        }
        Ok(Self { name: name.into(), host, value: None })
    }
}

/// The operator's HTTP proxy, written `http://[USER:PASSWORD@]HOST[:PORT]`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Proxy(pub(crate) Url);

impl Proxy {
    /// For a package registry, unless that is on this machine.
    pub(crate) fn for_downloads(&self) -> reqwest::Result<reqwest::Proxy> {
        let local = reqwest::NoProxy::from_string("localhost, 127.0.0.0/8, ::1");
        Ok(reqwest::Proxy::all(self.0.clone())?.no_proxy(local))
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Proxy").field(&self.0.origin().ascii_serialization()).finish()
    }
}

impl FromStr for Proxy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| url.scheme() == "http" && url.path() == "/" && url.query().is_none();
        // The text is not repeated: it may hold a password.
        let invalid = || Error::policy("a proxy is written http://[USER:PASSWORD@]HOST[:PORT]");
        Url::parse(text).ok().filter(is_plain).map(Self).ok_or_else(invalid)
    }
}

/// `NAME=VALUE`, or `NAME` to pass on the host's value.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Variable {
    pub name: String,
    pub value: Option<String>,
}

impl FromStr for Variable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        if name.is_empty() {
            return Err(Error::policy("an environment variable is written NAME or NAME=VALUE"));
        }
        Ok(Self { name: name.into(), value: value.map(Into::into) })
    }
}

macro_rules! try_from_string {
    ($($type:ty),+) => {$(
        impl TryFrom<String> for $type {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }
    )+};
}

try_from_string!(HostGrant, Proxy, Secret, Variable);

/// Parses a size such as `4096`, `64M` or `1.5GiB`. Every unit is a power of 1,024.
pub fn parse_size(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = match unit.to_ascii_uppercase().as_str() {
        "" | "B" => Some(0),
        "K" | "KB" | "KIB" => Some(1),
        "M" | "MB" | "MIB" => Some(2),
        "G" | "GB" | "GIB" => Some(3),
        "T" | "TB" | "TIB" => Some(4),
        _ => None,
    };
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number >= 0.0 => Ok((number * 1024f64.powi(power)) as u64),
        _ => Err(Error::policy(format!(
            "`{text}` is not a size; write bytes, or a number with K, M or G, as in 64M"
        ))),
    }
}

/// A time limit, of at most a year so that deadlines cannot overflow.
pub(crate) fn seconds(seconds: f64) -> Result<Duration> {
    if seconds > 0.0 && seconds <= 365.0 * 24.0 * 3600.0 {
        return Ok(Duration::from_secs_f64(seconds));
    }
    Err(Error::policy(format!("{seconds} is not a time limit; give seconds, above 0 and up to a year")))
}

pub(super) fn deserialize_seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    seconds(f64::deserialize(input)?).map(Some).map_err(D::Error::custom)
}

pub(super) fn deserialize_size<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    let text = match toml::Value::deserialize(input)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    parse_size(&text).map(Some).map_err(D::Error::custom)
}

/// `path` with the user's home for a leading `~`, which no shell has expanded in a client's settings.
pub(crate) fn with_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// An absolute path with links resolved as far as it exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let existing = path.ancestors().find_map(|ancestor| Some((ancestor, ancestor.canonicalize().ok()?)));
    let Some((ancestor, mut real)) = existing else { return path };
    for component in path.components().skip(ancestor.components().count()) {
        match component {
            std::path::Component::ParentDir => drop(real.pop()),
            name => real.push(name),
        }
    }
    real
}
