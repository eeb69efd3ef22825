//! Keeps each wheel under its hash, so that later sets of packages do not fetch it again.

use crate::Runtime;
use crate::text::hex;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::io::Write;
use std::sync::Mutex;
use url::Url;

/// A larger one is passed on as it arrives, and not kept.
pub(super) const MAX_KEPT: u64 = 64 << 20;

pub(super) struct Wheels {
    runtime: Runtime,
    /// By address in lower case, the SHA-256 that an index's page gives.
    hashes: Mutex<HashMap<String, String>>,
}

impl Wheels {
    pub(super) fn new(runtime: Runtime) -> Self {
        Self { runtime, hashes: Mutex::default() }
    }

    pub(super) fn note(&self, link: &Url) {
        if let Some((address, hash)) = link.as_str().to_ascii_lowercase().split_once("#sha256=")
            && address.ends_with(".whl")
            && hash.len() == 64
            && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            self.hashes.lock().unwrap().insert(address.into(), hash.into());
        }
    }

    pub(super) fn hash_of(&self, url: &Url) -> Option<String> {
        self.hashes.lock().unwrap().get(&url.as_str().to_ascii_lowercase()).cloned()
    }

    pub(super) fn find(&self, hash: &str) -> Option<Vec<u8>> {
        self.runtime.cache().find(&entry(hash))?.bytes()
    }

    /// Best effort. It is pip that complains of a wrong hash.
    pub(super) fn keep(&self, hash: &str, wheel: &[u8]) {
        let cache = self.runtime.cache();
        if hex(&Sha256::digest(wheel)) == hash
            && let Ok(mut draft) = cache.draft()
            && draft.file().write_all(wheel).is_ok()
        {
            drop(cache.publish(&entry(hash), draft));
        }
    }
}

fn entry(hash: &str) -> String {
    format!("packages/wheel-{hash}")
}
