//! What a run has sent, and where to, whichever grants it used.

use crate::report::Requests;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

/// A script can make a method up, and could spell anything into the report with it.
const METHODS: [&str; 8] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT"];

#[derive(Default)]
pub(crate) struct Traffic {
    requests: Mutex<BTreeMap<(String, &'static str), u64>>,
    secrets: Mutex<BTreeSet<String>>,
    /// A client has addressed us as it would a proxy that the script chose.
    pub has_met_own_proxy: AtomicBool,
}

impl Traffic {
    pub(super) fn note_request(&self, host: String, method: &str) {
        let method = METHODS.into_iter().find(|known| *known == method).unwrap_or("OTHER");
        *self.requests.lock().unwrap().entry((host, method)).or_default() += 1;
    }

    pub(super) fn note_secret(&self, name: &str) {
        self.secrets.lock().unwrap().insert(name.into());
    }

    pub(crate) fn requests(&self) -> Vec<Requests> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .map(|((host, method), &count)| Requests { host: host.clone(), method, count })
            .collect()
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        self.secrets.lock().unwrap().iter().cloned().collect()
    }
}
