//! Decides which failed accesses the operator should hear of, and what to suggest.

use super::{Access, Failure, Files, Result};
use crate::conventions::OWN_FOLDER;
use crate::error::Remedy;
use crate::policy::credentials;
use crate::report::DenialKind;
use std::io::ErrorKind;
use std::path::{Component, Path};

/// Places where interpreters and their libraries look by themselves, and do without.
const PROBED_FOLDERS: [&str; 10] = [
    OWN_FOLDER,
    "/proc",
    "/sys",
    "/etc/ssl",
    "/etc/pki",
    "/usr/share/locale",
    "/usr/share/zoneinfo",
    "/usr/share/lib/zoneinfo",
    "/usr/lib/zoneinfo",
    "/etc/zoneinfo",
];
const PROBED_NAMES: [&str; 7] =
    ["mime.types", "localtime", "os-release", "node_modules", "package.json", "tsconfig.json", "pyvenv.cfg"];
/// The same, in the home folder.
const PROBED_IN_HOME: [&str; 7] =
    [".cache", ".local/lib", ".netrc", "_netrc", ".node_modules", ".reportlab_mods", ".reportlab_settings"];

impl Files {
    /// For a path outside every grant.
    pub(super) fn deny_read(&self, path: &Path) {
        let in_the_open = || path.parent().is_some_and(|parent| self.mounts.below(parent).next().is_some());
        let is_probe = PROBED_FOLDERS.iter().any(|folder| path.starts_with(folder))
            || path.ancestors().any(|ancestor| ancestor.ends_with("node_modules"))
            || (PROBED_NAMES.iter().any(|name| path.ends_with(name))
                && (path.starts_with("/etc") || path.starts_with("/usr") || in_the_open()));
        if !is_probe && self.may_suggest(path) {
            let target = path.to_string_lossy();
            self.ledger.denials.record(DenialKind::Read, &target, Remedy::AllowRead(target.clone().into()));
        }
    }

    /// Passes `result` on. If it says that `path` is missing from the private home or `/tmp`, the
    /// script may have been after the user's own file, and the report says how to grant that.
    pub(super) fn noting_a_miss<T>(&self, kind: DenialKind, path: &Path, result: Result<T>) -> Result<T> {
        if matches!(&result, Err(Failure::Io(error)) if error.kind() == ErrorKind::NotFound)
            && !path.components().any(|part| part == Component::ParentDir)
            && let Some(mount) = self.mounts.claiming(path)
        {
            let target = path.components().collect::<std::path::PathBuf>().to_string_lossy().into_owned();
            let grant = if kind == DenialKind::Read { Remedy::AllowRead } else { Remedy::AllowWrite };
            let top = path.ancestors().find(|top| top.parent() == Some(&mount.at));
            match mount.access {
                Access::Scratch if top.is_some_and(|top| self.peek(top).is_none()) => {
                    self.ledger.denials.suspect(kind, &target, grant(target.clone()));
                }
                Access::Home if kind == DenialKind::Read && self.may_suggest(path) => {
                    let reason = "a skill has its own home, so yours was not looked at";
                    self.ledger.denials.explain(kind, &target, reason, Some(grant(target.clone())));
                }
                _ => {}
            }
        }
        result
    }

    /// Records the denial itself if the path is one of the user's credentials.
    fn may_suggest(&self, path: &Path) -> bool {
        let home = self.mounts.iter().find(|mount| mount.access == Access::Home);
        let Some(in_home) = home.and_then(|home| path.strip_prefix(&home.at).ok()) else { return true };
        if PROBED_IN_HOME.iter().any(|probed| in_home.starts_with(probed)) {
            return false;
        }
        if credentials::are_at(in_home) {
            let reason = "your credentials stay hidden";
            self.ledger.denials.explain(DenialKind::Read, &path.to_string_lossy(), reason, None);
            return false;
        }
        !credentials::lie_below(in_home)
    }
}
