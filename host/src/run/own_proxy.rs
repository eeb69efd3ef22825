//! Notices that a script has chosen a proxy. Its clients cannot obey that, and most do not say so.

use crate::error::{Problem, Remedy};
use crate::policy::Settings;
use regex::bytes::Regex;
use std::sync::LazyLock;

static CHOICE: LazyLock<Regex> = LazyLock::new(|| {
    let variable = r#"(?i:\b(?:https?|all)_proxy)(?:["']\])?\s*=\s*[^=\s]"#;
    let argument = r#"\bprox(?:y|ies)\s*=\s*[{"']|\bproxies=[a-z]|ProxyHandler\(\s*\{\s*["']|ProxyAgent\("#;
    Regex::new(&format!("(?-u){variable}|{argument}")).expect("the pattern is valid")
});

pub(super) fn is_chosen_in(code: &[u8]) -> bool {
    CHOICE.is_match(code)
}

pub(super) fn is_chosen_by(env: &[(String, String)]) -> bool {
    let is_a_choice = |name: &str| ["http_proxy", "https_proxy", "all_proxy"].contains(&name);
    env.iter().any(|(name, value)| !value.is_empty() && is_a_choice(&name.to_ascii_lowercase()))
}

pub(super) fn note(settings: &Settings) -> Problem {
    let reason = "a proxy that a script sets, or finds in its environment, is not used".into();
    Problem { reason, remedy: settings.proxy.is_none().then_some(Remedy::Proxy) }
}
