//! A catalog that follows the disk.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};
use std::time::{Duration, Instant};

use notify::{Config, EventKindMask, PathOp, RecommendedWatcher, Watcher};
use tokio::sync::watch;

use super::Catalog;
use crate::Result;
use crate::tasks::blocking;

/// Setting up the watches waits this long, so that it does not compete with start-up.
const START_DELAY: Duration = Duration::from_millis(300);
/// A reload waits for this much quiet, since saving or copying a skill takes several steps.
const QUIET: Duration = Duration::from_millis(100);
const MAX_WAIT_FOR_QUIET: Duration = Duration::from_secs(2);
/// How often roots are checked for having appeared or moved, and, if the system has run out of
/// watches, how often everything is read again.
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The newest [`Catalog`] of some roots. Cloning it is cheap, and clones see the same reloads.
///
/// A reload replaces the catalog as a whole, so skills and runs from an older one are not disturbed.
#[derive(Clone, Debug)]
pub struct LiveCatalog(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    current: watch::Sender<Catalog>,
    /// Keeps a slow reload from replacing the result of a later one.
    reloading: Mutex<()>,
}

impl From<Catalog> for LiveCatalog {
    /// Changes only when [`LiveCatalog::reload`] is called.
    fn from(catalog: Catalog) -> Self {
        Self(Arc::new(Shared { current: watch::Sender::new(catalog), reloading: Mutex::new(()) }))
    }
}

impl Catalog {
    /// Reloads whenever a file under the roots changes, until the last clone is dropped.
    ///
    /// A reload that fails is logged, and leaves the catalog as it was.
    pub fn watch(self) -> LiveCatalog {
        let live = LiveCatalog::from(self);
        let shared = Arc::downgrade(&live.0);
        if let Err(error) =
            std::thread::Builder::new().name("skill-watcher".into()).spawn(move || follow(&shared))
        {
            tracing::warn!(%error, "changes to skills will not be noticed");
        }
        live
    }
}

impl LiveCatalog {
    /// The catalog as it is now.
    pub fn current(&self) -> Catalog {
        self.0.current.borrow().clone()
    }

    /// Reads the roots again now.
    ///
    /// # Errors
    ///
    /// As for [`Catalog::reload`]. The catalog then stays as it was.
    pub async fn reload(&self) -> Result<Catalog> {
        let shared = Arc::clone(&self.0);
        blocking(move || shared.reload()).await
    }

    /// A receiver that is marked as changed by each reload that finds a difference.
    pub fn subscribe(&self) -> watch::Receiver<Catalog> {
        self.0.current.subscribe()
    }
}

impl Shared {
    fn reload(&self) -> Result<Catalog> {
        let _reloading = self.reloading.lock().unwrap_or_else(PoisonError::into_inner);
        let old = self.current.borrow().clone();
        let new = old.rescan()?;
        if new.0.fingerprint == old.0.fingerprint {
            return Ok(old);
        }
        tracing::info!(skills = new.skills().len(), "reloaded the catalog");
        let known: HashSet<String> = old.diagnostics().iter().map(ToString::to_string).collect();
        for diagnostic in
            new.diagnostics().iter().map(ToString::to_string).filter(|line| !known.contains(line))
        {
            tracing::warn!("{diagnostic}");
        }
        self.current.send_replace(new.clone());
        Ok(new)
    }
}

fn follow(shared: &Weak<Shared>) {
    // Calls come first. Elsewhere than on Linux this would slow the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
    std::thread::sleep(START_DELAY);
    let (sender, events) = mpsc::channel();
    let mut watches = Watches::new(sender.clone());
    let mut roots = Vec::new();
    let mut is_stale = false;
    while let Some(shared) = shared.upgrade() {
        if is_stale && let Err(error) = shared.reload() {
            tracing::warn!("the catalog was not reloaded: {error}");
        }
        let catalog = shared.current.borrow().clone();
        drop(shared);
        let real_roots = || -> Vec<_> {
            catalog.0.options.effective_roots().iter().map(|root| root.canonicalize().ok()).collect()
        };
        // A folder may have changed between being read and being watched.
        is_stale = watches.cover(&catalog.0.folders) || roots != real_roots();
        roots = real_roots();
        if !is_stale {
            let deadline = Instant::now() + POLL_INTERVAL + MAX_WAIT_FOR_QUIET;
            let mut wait = POLL_INTERVAL;
            while Instant::now() < deadline
                && let Ok(removed) = events.recv_timeout(wait)
            {
                watches.forget(&removed);
                (is_stale, wait) = (true, QUIET);
            }
            is_stale |= watches.watcher.is_none();
        }
    }
}

/// One watch for each folder that discovery read. A recursive watch would follow `node_modules`.
struct Watches {
    /// None once the system has refused, after which we poll.
    watcher: Option<RecommendedWatcher>,
    watched: HashSet<PathBuf>,
}

impl Watches {
    /// Each event sends the paths that it removed or renamed.
    fn new(events: mpsc::Sender<Vec<PathBuf>>) -> Self {
        let handler = move |event: notify::Result<notify::Event>| {
            let is_gone = |event: &notify::Event| {
                matches!(
                    event.kind,
                    notify::EventKind::Remove(_)
                        | notify::EventKind::Modify(notify::event::ModifyKind::Name(_))
                )
            };
            _ = events.send(event.ok().filter(is_gone).map(|event| event.paths).unwrap_or_default());
        };
        let watcher =
            RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE));
        Self { watcher: watcher.inspect_err(warn_of_polling).ok(), watched: HashSet::new() }
    }

    /// Returns whether any of `folders` has only now come to be watched.
    fn cover(&mut self, folders: &[PathBuf]) -> bool {
        let Some(watcher) = &mut self.watcher else { return false };
        let before = self.watched.len();
        let new = folders.iter().filter(|folder| !self.watched.contains(*folder) && folder.is_dir());
        let mut pending: Vec<PathOp> = new.map(PathOp::watch_non_recursive).collect();
        self.watched.extend(pending.iter().map(|watch| watch.as_path().to_owned()));
        while let Err(failure) = watcher.update_paths(pending) {
            if matches!(failure.source.kind, notify::ErrorKind::MaxFilesWatch) {
                warn_of_polling(&failure.source);
                self.watcher = None;
                break;
            }
            // The folder has gone, and is tried again in case it comes back.
            self.watched.remove(failure.origin.as_ref().map_or(Path::new(""), PathOp::as_path));
            pending = failure.remaining;
            if pending.is_empty() {
                break;
            }
        }
        self.watched.len() > before
    }

    /// A folder that is put back under the same name needs a new watch, and so do those in it.
    fn forget(&mut self, paths: &[PathBuf]) {
        for path in paths {
            if self.watched.contains(path) {
                self.watched.retain(|folder| {
                    !folder.as_os_str().as_encoded_bytes().starts_with(path.as_os_str().as_encoded_bytes())
                });
            }
        }
    }
}

fn warn_of_polling(error: &notify::Error) {
    tracing::warn!(%error, "cannot watch the skills, so they will be read again every {} s", POLL_INTERVAL.as_secs());
}
