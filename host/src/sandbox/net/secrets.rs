//! Swaps placeholders for secrets on the way out, and secrets for placeholders on the way back.

use crate::error::Result;
use crate::policy::{HostGrant, Secret};
use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use std::sync::Mutex;
use url::Host;

pub(super) struct Credential {
    pub name: String,
    pub placeholder: String,
    host: HostGrant,
    value: String,
    /// Each spelling of the value that a server might send back, and what to show instead.
    disguises: Mutex<Vec<(Vec<u8>, Vec<u8>)>>,
}

impl Credential {
    pub(super) fn new(secret: &Secret, placeholder: String) -> Result<Self> {
        let value = secret.reveal()?;
        let json = serde_json::Value::from(value.as_str()).to_string();
        let json = &json[1..json.len() - 1];
        let in_query: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let html = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let quoted = |single, double| html.replace('\'', single).replace('"', double);
        let spellings = [
            value.clone(),
            json.into(),
            json.replace('/', "\\/"),
            json.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e"),
            quoted("&#x27;", "&quot;"),
            quoted("&#39;", "&quot;"),
            quoted("&#39;", "&#34;"),
            html,
            in_query.replace("%2F", "/"),
            in_query,
        ];
        let disguises = spellings.map(|spelling| (spelling.into_bytes(), placeholder.clone().into_bytes()));
        let (name, host) = (secret.name.clone(), secret.host.clone());
        Ok(Self { name, placeholder, host, value, disguises: Mutex::new(disguises.into()) })
    }

    pub(super) fn is_for(&self, host: &Host, port: u16) -> bool {
        self.host.covers(host, port)
    }

    /// A header's value with the real secret in it, also inside Basic authentication.
    pub(super) fn fill_in(&self, header: Vec<u8>) -> Vec<u8> {
        let Ok(text) = str::from_utf8(&header) else { return header };
        if let Some(encoded) = text.strip_prefix("Basic ")
            && let Ok(Ok(login)) = BASE64_STANDARD.decode(encoded).map(String::from_utf8)
            && login.contains(&self.placeholder)
        {
            let real = BASE64_STANDARD.encode(login.replace(&self.placeholder, &self.value));
            let disguise = (real.clone().into_bytes(), encoded.into());
            let mut disguises = self.disguises.lock().unwrap();
            if !disguises.contains(&disguise) {
                disguises.push(disguise);
            }
            return format!("Basic {real}").into_bytes();
        }
        text.replace(&self.placeholder, &self.value).into_bytes()
    }
}

/// Hides secrets in one response.
pub(super) struct Redactor {
    finder: AhoCorasick,
    secrets: Vec<Vec<u8>>,
    placeholders: Vec<Vec<u8>>,
    /// The end of the last piece, if a secret might begin there.
    held: Vec<u8>,
}

impl Redactor {
    pub(super) fn new(credentials: &[&Credential]) -> Result<Self, aho_corasick::BuildError> {
        let disguises =
            credentials.iter().flat_map(|credential| credential.disguises.lock().unwrap().clone());
        let (secrets, placeholders): (Vec<_>, Vec<_>) = disguises.unzip();
        // Servers change the case of header names and of percent escapes.
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .build(&secrets)?;
        Ok(Self { finder, secrets, placeholders, held: Vec::new() })
    }

    pub(super) fn whole(&self, bytes: &[u8]) -> Vec<u8> {
        self.finder.replace_all_bytes(bytes, &self.placeholders)
    }

    /// The next part of a body; `None` is its end.
    pub(super) fn piece(&mut self, piece: Option<&[u8]>) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.held);
        if let Some(piece) = piece {
            bytes.extend_from_slice(piece);
            let after_matches = self.finder.find_iter(&bytes).last().map_or(0, |found| found.end());
            let earliest = after_matches.max(bytes.len().saturating_sub(self.finder.max_pattern_len()));
            let could_begin = |&start: &usize| {
                let tail = &bytes[start..];
                self.secrets.iter().any(|secret| {
                    secret.get(..tail.len()).is_some_and(|head| head.eq_ignore_ascii_case(tail))
                })
            };
            self.held = bytes.split_off((earliest..bytes.len()).find(could_begin).unwrap_or(bytes.len()));
        }
        self.whole(&bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_wherever_the_body_is_split() {
        let secret = "KEY@example.org".parse::<Secret>().unwrap().value("abab/c");
        let credential = Credential::new(&secret, "X".into()).unwrap();
        let body = br"ababab/c abab\/c abab%2fc aba";
        for size in 1..=body.len() {
            let mut redactor = Redactor::new(&[&credential]).unwrap();
            let pieces = body.chunks(size).map(Some).chain([None]);
            let seen: Vec<u8> = pieces.flat_map(|piece| redactor.piece(piece)).collect();
            assert_eq!(String::from_utf8(seen).unwrap(), "abX X X aba", "pieces of {size}");
        }
    }
}
