//! Where Python packages come from, as the user has told pip or uv.
//!
//! Only the user's and the system's settings are read. A project's could have been written by a script.

mod gateway;
mod pip_settings;
mod uv_settings;
mod wheels;

pub(super) use gateway::Gateway;

use crate::error::{Error, Result};
use crate::policy::Settings;
use pip_settings::PipSettings;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};
use url::Url;
use uv_settings::UvSettings;

pub(super) struct Indexes {
    /// In order of preference. These and `find_links` may hold a user and password.
    pub urls: Vec<Url>,
    /// Folders and pages that list wheels directly.
    pub find_links: Vec<Url>,
    /// Whether a package comes only from the first index that knows its name, as with uv. With pip,
    /// the best version on any of them wins.
    pub is_first_match: bool,
    /// Hosts, with or without a port, whose certificates are not checked.
    insecure_hosts: Vec<String>,
    certificates: Option<PathBuf>,
    client_certificate: Option<PathBuf>,
    proxy: Option<String>,
    /// The policy's, which comes before pip's.
    operators_proxy: Option<crate::policy::Proxy>,
    timeout: Duration,
}

impl Indexes {
    /// `public` is used only if no setting names another default index. A setting that cannot be read
    /// is an error, since it might have named one. The policy's index takes the place of every location that they name.
    pub(super) fn configured(public: Url, settings: &Settings) -> Result<Self> {
        let (pip, uv) = (PipSettings::read()?, UvSettings::read()?);
        let pip_default = |text: Option<&str>| text.map(|text| location(text, None)).transpose();
        let default = [
            uv.from_variables.default.clone(),
            pip_default(pip.variable("index-url"))?,
            uv.from_files.default.clone(),
            pip_default(pip.get("index-url"))?,
        ];
        let layers = [&uv.from_variables, &uv.from_files];
        let mut urls: Vec<_> = layers.iter().flat_map(|layer| layer.preferred.clone()).collect();
        let merges = layers.iter().find_map(|layer| layer.merges_indexes).unwrap_or(false);
        let is_first_match = !urls.is_empty() && !merges;
        for text in pip.list("extra-index-url") {
            urls.push(location(text, None)?);
        }
        urls.push(default.into_iter().flatten().next().unwrap_or(public));
        if pip.get("no-index").is_some_and(is_true) || layers.iter().any(|layer| layer.no_index) {
            urls.clear();
        }

        let mut find_links: Vec<_> = layers.iter().flat_map(|layer| layer.find_links.clone()).collect();
        for text in pip.list("find-links") {
            find_links.push(location(text, None)?);
        }
        if let Some(index) = &settings.index {
            (urls, find_links) = (vec![location(index, None)?], Vec::new());
        } else if layers.iter().any(|layer| layer.is_offline) {
            [&mut urls, &mut find_links]
                .into_iter()
                .for_each(|list| list.retain(|url| url.scheme() == "file"));
        }
        let insecure = layers.iter().flat_map(|layer| layer.insecure_hosts.clone());
        let file = |setting, variables: &[&str]| {
            pip.get(setting)
                .map(Into::into)
                .or_else(|| variables.iter().find_map(|name| variable(name)))
                .map(|text| path(&text))
        };
        let seconds = pip.get("timeout").map(Into::into).or_else(|| variable("UV_HTTP_TIMEOUT"));
        let timeout = seconds.and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
        Ok(Self {
            urls,
            find_links,
            is_first_match,
            insecure_hosts: pip.list("trusted-host").map(Into::into).chain(insecure).collect(),
            certificates: file("cert", &["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]),
            client_certificate: file("client-cert", &["SSL_CLIENT_CERT"]),
            proxy: pip.get("proxy").map(Into::into),
            operators_proxy: settings.proxy.clone(),
            timeout: timeout.unwrap_or(Duration::from_secs(30)),
        })
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Url> {
        self.urls.iter().chain(&self.find_links)
    }
}

/// A URL, or a path as a `file:` URL. A relative path needs a `base`, since the working folder may be a script's.
fn location(text: &str, base: Option<&Path>) -> Result<Url> {
    let url = match Url::parse(text) {
        Ok(url) => Some(url).filter(|url| matches!(url.scheme(), "http" | "https" | "file")),
        Err(_) if text.contains("://") => None,
        Err(_) => Url::from_file_path(base.unwrap_or("".as_ref()).join(path(text))).ok(),
    };
    // The text is not repeated: it may hold a password.
    url.ok_or_else(|| {
        let rule = "is neither an http(s) URL nor an absolute path; correct it";
        Error::packages(format!(
            "an index or find-links location in the policy or in pip's or uv's settings {rule}"
        ))
    })
}

pub(super) fn path(text: &str) -> PathBuf {
    text.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest))).unwrap_or_else(|| text.into())
}

pub(super) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_true(text: &str) -> bool {
    ["1", "true", "yes", "on", "y", "t"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// The system's folders for settings, and then the user's.
fn settings_folders() -> (Vec<PathBuf>, PathBuf) {
    let system = variable("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".into());
    let system = env::split_paths(&system).chain(["/etc".into()]).collect();
    (system, path(&variable("XDG_CONFIG_HOME").unwrap_or("~/.config".into())))
}

/// `None` if there is no such file.
pub(super) fn read_settings(file: &Path) -> Result<Option<String>> {
    match fs::read_to_string(file) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').into())),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(unreadable(file, error)),
    }
}

pub(super) fn unreadable(file: &Path, cause: impl std::fmt::Display) -> Error {
    Error::packages(format!(
        "cannot read the package settings in {}: {cause}; correct that file",
        file.display()
    ))
}
