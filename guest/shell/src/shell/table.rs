//! An associative array that lists its keys in bash's order, which scripts see in `${!map[@]}`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::text;

#[derive(Clone, Default)]
pub(crate) struct Table {
    /// Each value with the count of keys that were added before its own.
    items: BTreeMap<String, (u64, String)>,
    added: u64,
}

impl Table {
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.items.get(key).map(|(_, value)| value.as_str())
    }

    pub(super) fn slot(&mut self, key: String) -> &mut String {
        self.added += 1;
        &mut self.items.entry(key).or_insert((self.added, String::new())).1
    }

    pub(super) fn remove(&mut self, key: &str) {
        self.items.remove(key);
    }

    /// By the bucket of bash's hash table, and within one the newest first.
    pub(super) fn entries(&self) -> Vec<(String, String)> {
        let mut buckets = 1024;
        while self.len() > buckets * 2 {
            buckets *= 4;
        }
        let fnv = |hash: u32, byte: &u8| hash.wrapping_mul(16_777_619) ^ *byte as i8 as u32;
        let bucket = |key: &str| text::encode(key).iter().fold(2_166_136_261, fnv) as usize % buckets;
        let mut entries: Vec<_> = self.items.iter().collect();
        entries.sort_by_cached_key(|(key, (added, _))| (bucket(key), Reverse(*added)));
        entries.into_iter().map(|(key, (_, value))| (key.clone(), value.clone())).collect()
    }
}

impl FromIterator<(String, String)> for Table {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(entries: I) -> Self {
        let mut table = Self::default();
        entries.into_iter().for_each(|(key, value)| *table.slot(key) = value);
        table
    }
}
