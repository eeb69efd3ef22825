//! Swaps placeholders for secrets on the way out, and secrets for placeholders on the way back.
//!
//! A script can have a server echo text of its choosing, and watch what comes back. So nothing here
//! may treat text differently for being part of a secret, nor for being a right guess at all of it.

use super::traffic::Traffic;
use crate::error::Result;
use crate::policy::{HostGrant, Secret};
use crate::sandbox::bindings::http::Request;
use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use url::Host;

/// Each Basic login that holds a secret is another spelling to look for in replies.
const MAX_LOGINS: usize = 16;
const MAX_LOGIN: usize = 4096;
/// What is held back of a reply is a multiple of this, so that it does not tell the secret's length.
const HELD_BACK_STEP: usize = 256;

/// A spelling of a secret that a server might send back, and what to show in its place.
type Disguise = (Vec<u8>, Vec<u8>);

pub(super) struct Credential {
    pub name: String,
    pub placeholder: String,
    pub host: HostGrant,
    value: String,
    spellings: Vec<Vec<u8>>,
    logins: Mutex<Vec<Disguise>>,
    /// The script has sent the value itself. Swapping it in the echo would confirm the guess.
    was_guessed: AtomicBool,
}

#[derive(Debug, thiserror::Error)]
#[error("a run may put a secret into {MAX_LOGINS} different Basic logins, of {MAX_LOGIN} bytes each")]
pub(super) struct TooManyLogins;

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
        Ok(Self {
            name: secret.name.clone(),
            placeholder,
            host: secret.host.clone(),
            value,
            spellings: spellings.map(String::into_bytes).into(),
            logins: Mutex::default(),
            was_guessed: false.into(),
        })
    }

    pub(super) fn is_for(&self, host: &Host, port: u16) -> bool {
        self.host.covers(host, port)
    }

    /// Looks for the value in a request as the script wrote it, before any placeholder is filled in.
    pub(super) fn note_guesses(&self, request: &Request) -> Result<(), aho_corasick::BuildError> {
        let finder = finder(&self.spellings)?;
        let headers = request.headers.iter().flat_map(|(name, value)| [name.as_bytes(), value]);
        let parts =
            [request.method.as_bytes(), request.url.as_bytes(), &request.body].into_iter().chain(headers);
        let count = |part: &[u8]| {
            let decoded = std::borrow::Cow::from(percent_encoding::percent_decode(part));
            finder.find_iter(part).count() + finder.find_iter(&*decoded).count()
        };
        // Counting, because stopping at the first match would show in the time that this takes.
        self.was_guessed.fetch_or(parts.map(count).sum::<usize>() > 0, Relaxed);
        Ok(())
    }

    /// A header's value with the real secret in it, also inside Basic authentication.
    pub(super) fn fill_in(&self, header: Vec<u8>, traffic: &Traffic) -> Result<Vec<u8>, TooManyLogins> {
        let Ok(text) = str::from_utf8(&header) else { return Ok(header) };
        if let Some(encoded) = text.strip_prefix("Basic ")
            && let Ok(Ok(login)) = BASE64_STANDARD.decode(encoded).map(String::from_utf8)
            && login.contains(&self.placeholder)
        {
            let real = BASE64_STANDARD.encode(login.replace(&self.placeholder, &self.value));
            let mut logins = self.logins.lock().unwrap();
            if !logins.iter().any(|(_, shown)| shown == encoded.as_bytes()) {
                if logins.len() == MAX_LOGINS || login.len() > MAX_LOGIN {
                    return Err(TooManyLogins);
                }
                logins.push((real.clone().into_bytes(), encoded.into()));
            }
            traffic.note_secret(&self.name);
            return Ok(format!("Basic {real}").into_bytes());
        }
        if text.contains(&self.placeholder) {
            traffic.note_secret(&self.name);
        }
        Ok(text.replace(&self.placeholder, &self.value).into_bytes())
    }

    /// A guessed value stays in the list, as itself, so that a reply is cut into the same pieces.
    fn disguises(&self) -> Vec<(Vec<u8>, Option<Vec<u8>>)> {
        let shown = (!self.was_guessed.load(Relaxed)).then(|| self.placeholder.clone().into_bytes());
        let spellings = self.spellings.iter().map(|spelling| (spelling.clone(), shown.clone()));
        let logins = self.logins.lock().unwrap().clone().into_iter().map(|(real, shown)| (real, Some(shown)));
        spellings.chain(logins).collect()
    }
}

/// Servers change the case of header names and of percent escapes.
fn finder(spellings: &[Vec<u8>]) -> Result<AhoCorasick, aho_corasick::BuildError> {
    // A prefilter skips ahead to a secret's first or rarest bytes, so its speed would tell which they are.
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(aho_corasick::AhoCorasickKind::DFA))
        .prefilter(false)
        .build(spellings)
}

/// Hides secrets in one response.
pub(super) struct Redactor {
    finder: AhoCorasick,
    replacements: Vec<Vec<u8>>,
    /// More than the longest spelling.
    window: usize,
    spans_lines: bool,
    /// The end of the last piece, where a secret might have begun.
    held: Vec<u8>,
}

impl Redactor {
    pub(super) fn new(credentials: &[&Credential]) -> Result<Self, aho_corasick::BuildError> {
        let all: Vec<_> = credentials.iter().flat_map(|credential| credential.disguises()).collect();
        let longest = all.iter().map(|(secret, _)| secret.len()).max().unwrap_or(0);
        let spans_lines = all.iter().any(|(secret, _)| secret.contains(&b'\n'));
        let (secrets, replacements): (Vec<_>, Vec<_>) =
            all.into_iter().filter_map(|(secret, shown)| Some((secret, shown?))).unzip();
        let window = longest.next_multiple_of(HELD_BACK_STEP);
        Ok(Self { finder: finder(&secrets)?, replacements, window, spans_lines, held: Vec::new() })
    }

    pub(super) fn memory_usage(&self) -> usize {
        self.finder.memory_usage() + self.window
    }

    pub(super) fn whole(&self, bytes: &[u8]) -> Vec<u8> {
        self.finder.replace_all_bytes(bytes, &self.replacements)
    }

    /// The next part of a body; `None` is its end.
    pub(super) fn piece(&mut self, piece: Option<&[u8]>) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.held);
        if let Some(piece) = piece {
            bytes.extend_from_slice(piece);
            // The same amount is held back whatever it says. Finished lines go out at once, so that
            // a stream of events does not lag.
            let newline = bytes.iter().rposition(|&byte| byte == b'\n').filter(|_| !self.spans_lines);
            let cut = bytes.len().saturating_sub(self.window).max(newline.map_or(0, |at| at + 1));
            let across = self.finder.find_iter(&bytes).find(|found| found.start() < cut && cut < found.end());
            self.held = bytes.split_off(across.map_or(cut, |found| found.end()));
        }
        self.whole(&bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credential(value: &str) -> Credential {
        Credential::new(&"KEY@example.org".parse::<Secret>().unwrap().value(value), "X".into()).unwrap()
    }

    fn pieces(credential: &Credential, body: &[u8], size: usize) -> Vec<Vec<u8>> {
        let mut redactor = Redactor::new(&[credential]).unwrap();
        body.chunks(size).map(Some).chain([None]).map(|piece| redactor.piece(piece)).collect()
    }

    #[test]
    fn a_secret_is_hidden_wherever_the_body_is_split() {
        let credential = credential("abab/c");
        for ending in ["", "\n"] {
            let body = format!(r"ababab/c abab\/c abab%2fc aba {ending}").repeat(20);
            for size in 1..=body.len() {
                let seen = String::from_utf8(pieces(&credential, body.as_bytes(), size).concat()).unwrap();
                assert_eq!(seen, format!("abX X X aba {ending}").repeat(20), "pieces of {size}");
            }
        }
    }

    #[test]
    fn escaped_spellings_are_hidden() {
        let body = br#"a<"b a<\"b a\u003c\"b a&lt;&quot;b a%3c%22b"#;
        assert_eq!(pieces(&credential("a<\"b"), body, 100).concat(), b"X X X X X");
    }

    #[test]
    fn pieces_are_cut_alike_however_much_of_a_guess_is_right() {
        let credential = credential("right-secret");
        let lengths = |guess: &str, size| -> Vec<usize> {
            let body = format!("{}{guess}", ".".repeat(500));
            pieces(&credential, body.as_bytes(), size).iter().map(Vec::len).collect()
        };
        for size in [1, 7, 300, 1000] {
            for guess in ["##########r", "######right", "right-secre"] {
                assert_eq!(lengths(guess, size), lengths("###########", size), "{guess} in pieces of {size}");
            }
        }
    }
}
