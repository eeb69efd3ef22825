//! Collects refused accesses for the report. The script never sees this list.

use crate::report::{Denial, DenialKind};
use crate::text::shell_word;
use std::path::Path;
use std::sync::Mutex;

const MAX_DENIALS: usize = 100;
const MAX_TARGET: usize = 1024;

#[derive(Default)]
pub(crate) struct Denials(Mutex<Vec<Denial>>);

impl Denials {
    pub(crate) fn record(&self, kind: DenialKind, target: &str, hint: impl FnOnce() -> String) {
        let mut denials = self.0.lock().unwrap();
        let is_new = || !denials.iter().any(|denial| denial.kind == kind && denial.target == target);
        if denials.len() < MAX_DENIALS && target.len() <= MAX_TARGET && is_new() {
            denials.push(Denial { kind, target: target.into(), hint: hint() });
        }
    }

    /// Leaves out the steps on the way to a path. Their hints would grant far more than is needed.
    pub(crate) fn take(&self) -> Vec<Denial> {
        let mut all = std::mem::take(&mut *self.0.lock().unwrap());
        let deepest_below = |all: &[Denial], denial: &Denial| {
            let is_below =
                |other: &&Denial| is_file(other) && Path::new(&other.target).starts_with(&denial.target);
            all.iter().filter(is_below).map(|other| other.target.clone()).max_by_key(String::len)
        };
        // Making folders starts at the top one that seems to be missing.
        for index in 0..all.len() {
            if all[index].hint == grant_hint("write", &all[index].target)
                && let Some(target) = deepest_below(&all, &all[index])
            {
                all[index] = Denial { kind: DenialKind::Write, hint: grant_hint("write", &target), target };
            }
        }
        let is_a_step = |denial: &Denial| {
            let is_written =
                |other: &Denial| other.kind == DenialKind::Write && other.target == denial.target;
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
}

fn is_file(denial: &Denial) -> bool {
    matches!(denial.kind, DenialKind::Read | DenialKind::Write)
}

/// The option that grants one kind of access to `target`.
pub(super) fn grant_hint(access: &str, target: &str) -> String {
    format!("--allow-{access} {}", shell_word(target))
}
