//! Whom a server works for at the moment, and who gives way when it is full.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Instant;

tokio::task_local!(static CURRENT: Client);

/// One of the many clients of a server. Both fields are opaque, and only compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Client {
    pub address: u64,
    /// Requests that have no session all count as one.
    pub session: Option<u64>,
}

impl Client {
    /// Whatever `work` takes of the server counts against this client's share.
    #[cfg(feature = "mcp")]
    pub(crate) async fn serve<T>(self, work: impl Future<Output = T>) -> T {
        CURRENT.scope(self, work).await
    }

    /// `None` where there is nobody to share with: on stdio, and in the library.
    pub(crate) fn current() -> Option<Self> {
        CURRENT.try_get().ok()
    }
}

/// Something that a client holds, and of which a server can keep only so many.
pub(crate) struct Holding<K> {
    pub key: K,
    pub address: u64,
    /// How readily it is given up. Those of one address and weight form a crowd.
    pub weight: usize,
    pub last_used: Instant,
}

/// Picks what to give up: from the address that holds most, and there from the crowd whose size
/// times weight is greatest.
///
/// Of that crowd it picks the middle one by last use. A flood then consumes itself, and spares
/// both those who were there before it and those who have just come.
pub(crate) fn choose_eviction<K>(holdings: impl Iterator<Item = Holding<K>>) -> Option<K> {
    let of_address = heaviest_group(holdings, |holding| holding.address, |_| 1)?;
    let mut crowd = heaviest_group(of_address.into_iter(), |holding| holding.weight, |weight| weight)?;
    let middle = (crowd.len() - 1) / 2;
    crowd.select_nth_unstable_by_key(middle, |holding| holding.last_used);
    Some(crowd.swap_remove(middle).key)
}

fn heaviest_group<T, G: Copy + Eq + Hash>(
    items: impl Iterator<Item = T>,
    group_of: impl Fn(&T) -> G,
    weight_of: impl Fn(G) -> usize,
) -> Option<Vec<T>> {
    let mut groups = HashMap::<G, Vec<T>>::new();
    items.for_each(|item| groups.entry(group_of(&item)).or_default().push(item));
    let heaviest = groups.into_iter().max_by_key(|(group, items)| items.len() * weight_of(*group));
    heaviest.map(|(_, items)| items)
}
