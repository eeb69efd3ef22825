//! What GitHub's `gh` lacks in the jail. It gives up before its first request, so no host is denied.

use crate::error::Remedy;
use crate::report::DenialKind;
use crate::sandbox::{Command, Grants};

const TOKENS: [&str; 4] = ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const API: &str = "api.github.com";

pub(super) fn note_failure(grants: &Grants, command: &Command) {
    if command.env.iter().any(|(name, _)| TOKENS.contains(&name.as_str())) {
        return;
    }
    let (denials, secret) = (grants.files.denials(), Remedy::Secret(format!("GH_TOKEN@{API}")));
    denials.explain(DenialKind::Run, "gh", "it has no token, since your login stays hidden", Some(secret));
    if !grants.network.covers(API) {
        denials.record(DenialKind::Net, API, Remedy::AllowNet(API.into()));
    }
}
