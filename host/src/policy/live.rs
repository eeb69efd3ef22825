//! A policy that follows its file.

use super::Policy;
use crate::error::{IoContext, Result};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A [`Policy`] for a server. If it comes from a file, each call of a tool sees the file as it is
/// then, unless it has become invalid: the last good one then holds, and reports say why.
///
/// Cloning it is cheap, and clones see the same changes.
#[derive(Clone, Debug)]
pub struct LivePolicy(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    file: Option<PathBuf>,
    overrides: Policy,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    policy: Arc<Policy>,
    stamp: Stamp,
    fault: Option<String>,
}

/// Changes whenever a file is written or replaced. `None` if there is no file.
type Stamp = Option<(u64, u64, i64, i64)>;

impl From<Policy> for LivePolicy {
    /// Never changes.
    fn from(policy: Policy) -> Self {
        Self::new(None, None, policy, Policy::default())
    }
}

impl LivePolicy {
    /// As [`Policy::from_file`], [overridden by](Policy::overridden_by) `overrides`.
    pub fn from_file(path: impl AsRef<Path>, overrides: Policy) -> Result<Self> {
        let stamp = stamp(path.as_ref());
        let policy = Policy::from_file(&path)?.overridden_by(overrides.clone());
        let file = std::path::absolute(&path).doing("find", &path)?;
        Ok(Self::new(Some(file), stamp, policy, overrides))
    }

    fn new(file: Option<PathBuf>, stamp: Stamp, policy: Policy, overrides: Policy) -> Self {
        let state = Mutex::new(State { policy: Arc::new(policy), stamp, fault: None });
        Self(Arc::new(Shared { file, overrides, state }))
    }

    /// The policy as it is now.
    pub fn current(&self) -> Policy {
        self.refresh();
        Policy::clone(&self.latest())
    }

    /// As it was at the last [`refresh`](Self::refresh).
    pub(crate) fn latest(&self) -> Arc<Policy> {
        self.state().policy.clone()
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// Why the file is not in force, if it is not.
    pub(crate) fn fault(&self) -> Option<String> {
        self.state().fault.clone()
    }

    /// Reads the file again if it has changed.
    pub(crate) fn refresh(&self) {
        let Some(file) = &self.0.file else { return };
        let mut state = self.state();
        let now = stamp(file);
        // A fault can pass with no edit, as when a section's skill is put back.
        if std::mem::replace(&mut state.stamp, now) == now && state.fault.is_none() {
            return;
        }
        match Policy::from_file(file) {
            Ok(policy) => {
                tracing::info!("reloaded the policy");
                (state.policy, state.fault) =
                    (Arc::new(policy.overridden_by(self.0.overrides.clone())), None);
            }
            Err(error) => {
                // The rest quotes a line of the file, which may hold a password.
                let error = error.to_string();
                let cause = error.lines().next().unwrap_or_default();
                let fault =
                    format!("the policy file has a fault, so its last good version still holds: {cause}");
                if state.fault.as_ref() != Some(&fault) {
                    tracing::warn!("the policy was not reloaded, and its last good version holds: {error}");
                }
                state.fault = Some(fault);
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn stamp(file: &Path) -> Stamp {
    fs::metadata(file).ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
