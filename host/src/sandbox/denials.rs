//! Collects refused accesses for the report. The script never sees this list.

use crate::error::Remedy;
use crate::report::{Denial, DenialKind};
use std::path::Path;
use std::sync::Mutex;

const MAX_DENIALS: usize = 100;
const MAX_TARGET: usize = 1024;

#[derive(Default)]
pub(crate) struct Denials(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    certain: Vec<Denial>,
    /// Paths that were missing from the private `/tmp`. The script may have meant the real one, or
    /// may only have been looking for a file of its own, so they are reported only after a failure.
    suspected: Vec<Denial>,
}

impl Denials {
    /// Records an access that only lacks a grant.
    pub(crate) fn record(&self, kind: DenialKind, target: &str, grant: Remedy) {
        add(&mut self.0.lock().unwrap().certain, Denial::new(kind, target, None, Some(grant)));
    }

    /// Records an access that needs more explanation than the name of a grant.
    pub(crate) fn explain(&self, kind: DenialKind, target: &str, reason: &str, remedy: Option<Remedy>) {
        add(&mut self.0.lock().unwrap().certain, Denial::new(kind, target, Some(reason.into()), remedy));
    }

    pub(super) fn suspect(&self, kind: DenialKind, target: &str, grant: Remedy) {
        add(&mut self.0.lock().unwrap().suspected, Denial::new(kind, target, None, Some(grant)));
    }

    /// The script has made `path` in a private folder, so it was not after the user's file.
    pub(super) fn withdraw(&self, path: &Path) {
        let mut lists = self.0.lock().unwrap();
        lists.certain.retain(|denial| denial.kind != DenialKind::Read || Path::new(&denial.target) != path);
        lists.suspected.retain(|denial| !Path::new(&denial.target).starts_with(path));
    }

    pub(crate) fn take(&self) -> Vec<Denial> {
        without_steps(std::mem::take(&mut self.0.lock().unwrap().certain))
    }

    pub(crate) fn take_after_failure(&self) -> Vec<Denial> {
        let Lists { mut certain, suspected } = std::mem::take(&mut *self.0.lock().unwrap());
        suspected.into_iter().for_each(|denial| add(&mut certain, denial));
        without_steps(certain)
    }
}

fn add(list: &mut Vec<Denial>, new: Denial) {
    let is_known = list.iter().any(|denial| denial.kind == new.kind && denial.target == new.target);
    if list.len() < MAX_DENIALS && new.target.len() <= MAX_TARGET && !is_known {
        list.push(new);
    }
}

/// A script that wants `/a/b/c` often tries `/a` and `/a/b` first, to resolve the path or to make
/// its folders. Hints for those steps would grant far more than it needs, so only `/a/b/c` is kept.
fn without_steps(mut all: Vec<Denial>) -> Vec<Denial> {
    // A refused `mkdir -p` stops at its first step, so the write takes the name of the whole path.
    for index in 0..all.len() {
        if all[index].remedy == Some(Remedy::AllowWrite(all[index].target.clone()))
            && let Some(target) = deepest_below(&all, &all[index]).map(str::to_owned)
        {
            all[index] =
                Denial::new(DenialKind::Write, &target, None, Some(Remedy::AllowWrite(target.clone())));
        }
    }
    let is_a_step = |denial: &Denial| {
        let is_written = |other: &Denial| other.kind == DenialKind::Write && other.target == denial.target;
        denial.kind == DenialKind::Read
            && (all.iter().any(is_written)
                || deepest_below(&all, denial).is_some_and(|deepest| deepest != denial.target))
    };
    let mut kept = Vec::new();
    for denial in all.iter().filter(|denial| !is_a_step(denial)) {
        if !kept.contains(denial) {
            kept.push(denial.clone());
        }
    }
    kept
}

/// The longest refused path that is this one, or lies below it.
fn deepest_below<'a>(all: &'a [Denial], denial: &Denial) -> Option<&'a str> {
    let files = all.iter().filter(|other| matches!(other.kind, DenialKind::Read | DenialKind::Write));
    let targets = files.map(|other| other.target.as_str());
    targets.filter(|target| Path::new(target).starts_with(&denial.target)).max_by_key(|target| target.len())
}
