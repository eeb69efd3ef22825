//! Where people keep credentials. No hint, question or draft suggests granting one of these.

use std::path::Path;

const IN_HOME: &str = "\
    .ssh .gnupg .aws .azure .oci .kube .docker .password-store .git-credentials .netrc .npmrc .pypirc .pgpass .my.cnf \
    .s3cfg .boto .vault-token .terraform.d .gem/credentials .cargo/credentials .cargo/credentials.toml \
    .m2/settings.xml .config/gcloud .config/gh .config/hub .config/op .config/rclone .config/sops \
    .config/git/credentials .config/google-chrome .config/chromium .mozilla .local/share/keyrings \
    .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json Library/Keychains";

#[cfg(feature = "mcp")]
pub(crate) const OF_THE_SYSTEM: [&str; 6] =
    ["/etc/shadow", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private", "/run/secrets", "/var/run/secrets"];

/// Whether this path, relative to a home folder, is one of them or lies in one.
pub(crate) fn are_at(in_home: &Path) -> bool {
    IN_HOME.split(' ').any(|credentials| in_home.starts_with(credentials))
}

/// Whether this folder, relative to a home folder, holds one of them.
pub(crate) fn lie_below(in_home: &Path) -> bool {
    IN_HOME.split(' ').any(|credentials| Path::new(credentials).starts_with(in_home))
}

/// Whether this folder on the disk is some user's home, going by what it holds.
#[cfg(feature = "mcp")]
pub(crate) fn lie_in(folder: &Path) -> bool {
    IN_HOME.split(' ').any(|credentials| folder.join(credentials).exists())
}
