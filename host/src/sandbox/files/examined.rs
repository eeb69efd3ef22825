//! What a program last asked about a file. One `stat` in a guest is several calls, which this spares
//! from each walking the path.

use super::Stat;
use crate::sandbox::bindings::permissions::Details;

pub(in crate::sandbox) struct Examined {
    /// The place among its handles of the last open file.
    pub handle: u32,
    pub details: Details,
    /// The folder's handle, the path from there, and the inode, until they are asked for.
    named: Option<(u32, String, u64)>,
}

impl Default for Examined {
    fn default() -> Self {
        Self { handle: u32::MAX, details: Details { mode: 0, inode: 0, links: 0 }, named: None }
    }
}

impl Examined {
    pub(super) fn note(&mut self, stat: &Stat) {
        self.details = Details { mode: stat.mode, inode: stat.identity, links: stat.links };
    }

    pub(super) fn note_name(&mut self, folder: u32, path: String, inode: Option<u64>) {
        self.named = inode.map(|inode| (folder, path, inode));
    }

    /// libc asks for this straight after each `stat` and each entry of a listing.
    pub(super) fn take_inode(&mut self, folder: u32, path: &str) -> Option<u64> {
        self.named.take().filter(|named| named.0 == folder && named.1 == path).map(|(.., inode)| inode)
    }
}
