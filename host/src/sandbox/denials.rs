//! Collects refused accesses for the report. The script never sees this list.

use crate::report::{Denial, DenialKind};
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

    pub(crate) fn take(&self) -> Vec<Denial> {
        let mut denials = std::mem::take(&mut *self.0.lock().unwrap());
        // Writers look before they write, and the write grant covers the look.
        let writes = denials.iter().filter(|denial| denial.kind == DenialKind::Write);
        let written: Vec<String> = writes.map(|denial| denial.target.clone()).collect();
        denials.retain(|denial| denial.kind != DenialKind::Read || !written.contains(&denial.target));
        denials
    }
}
