//! The user's and the system's npm settings. A project's could have been written by a script.

use super::super::index::{path, read_settings, variable};
use crate::error::{Error, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use std::collections::BTreeMap;
use std::env;
use url::Url;

/// The registry that npm's clients use when they are told of no other.
pub(super) const PUBLIC_REGISTRY: &str = env!("SKILLCELL_PUBLIC_NPM_REGISTRY");

pub(super) struct Npmrc(BTreeMap<String, String>);

impl Npmrc {
    /// `registry` outranks the settings' default one.
    pub(super) fn read(registry: Option<&str>) -> Result<Self> {
        let mut from_variables = BTreeMap::new();
        for (name, value) in env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            if let Some((start, key)) = name.split_at_checked("npm_config_".len())
                && start.eq_ignore_ascii_case("npm_config_")
                && !value.is_empty()
            {
                let key =
                    if key.starts_with("//") { key.into() } else { key.to_lowercase().replace('_', "-") };
                from_variables.insert(key, value.into_owned());
            }
        }
        let mut settings = BTreeMap::new();
        for (key, usual) in [("globalconfig", "/etc/npmrc"), ("userconfig", "~/.npmrc")] {
            let text = read_settings(&path(from_variables.get(key).map_or(usual, String::as_str)))?;
            let lines = text.iter().flat_map(|text| text.lines()).map(str::trim);
            for (key, value) in
                lines.filter(|line| !line.starts_with(['#', ';'])).filter_map(|line| line.split_once('='))
            {
                let value = value.split(" ;").flat_map(|part| part.split(" #")).next().unwrap_or_default();
                settings.insert(expanded(key.trim()), expanded(value.trim().trim_matches(['"', '\''])));
            }
        }
        settings.extend(from_variables);
        settings.extend(registry.map(|url| ("registry".into(), url.into())));
        Ok(Self(settings))
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// It ends in a slash, and may hold a password.
    pub(super) fn registry_of(&self, package: &str) -> Result<Url> {
        let scoped = package.split_once('/').and_then(|(scope, _)| self.get(&format!("{scope}:registry")));
        let text = scoped.or(self.get("registry")).unwrap_or(PUBLIC_REGISTRY);
        let url = Url::parse(&format!("{}/", text.trim_end_matches('/'))).ok();
        url.filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| Error::packages("the npm registry that is set is not an http(s) URL; correct it"))
    }

    /// The `Authorization` header of the closest `//host/path/:` entry.
    pub(super) fn authorization(&self, url: &Url) -> Option<String> {
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let place = format!("//{}{port}{}", url.host_str()?, url.path());
        let folders = place.rmatch_indices('/').filter(|(at, _)| *at > 1);
        folders.flat_map(|(at, _)| [&place[..=at], &place[..at]]).find_map(|folder| {
            let get = |key| self.get(&format!("{folder}:{key}"));
            let login = || {
                let password = BASE64_STANDARD.decode(get("_password")?).ok()?;
                Some(BASE64_STANDARD.encode([get("username")?.as_bytes(), b":", &password].concat()))
            };
            let basic = || get("_auth").map(Into::into).or_else(login).map(|login| format!("Basic {login}"));
            get("_authToken").map(|token| format!("Bearer {token}")).or_else(basic)
        })
    }
}

/// With each `${NAME}` that is set replaced by its value.
fn expanded(text: &str) -> String {
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| {
        let replaced = part.split_once('}').and_then(|(name, rest)| Some(variable(name)? + rest));
        done + &replaced.unwrap_or_else(|| format!("${{{part}"))
    })
}
