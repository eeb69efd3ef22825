//! Sorting. Each use of the generic sort would add its own few kilobytes to the component.

use alloc::vec::Vec;
use core::cmp::Ordering;

/// The indices below `count`, sorted by `compare` and then by index.
#[inline(never)]
pub(crate) fn sorted(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..count).collect();
    indices.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    indices
}
