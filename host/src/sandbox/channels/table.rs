//! One program's descriptors.

use super::{Channel, Input, Output};
use crate::sandbox::files::{Failure, Result};
use crate::sandbox::{Files, Stop};
use rustix::io::Errno;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

const MAX_DESCRIPTORS: usize = 4096;
/// A program's new descriptors start here, clear of the numbers that a parent may choose for it.
const FIRST_NEW: u32 = 1 << 16;

/// Clones are the same table.
#[derive(Clone, Default)]
pub(crate) struct Descriptors(Arc<Mutex<BTreeMap<u32, Channel>>>);

impl Descriptors {
    /// What the top program of a run starts with.
    pub(crate) fn standard(
        stdin: Input,
        stdout: &Output,
        stderr: &Output,
        files: &Arc<Files>,
    ) -> std::io::Result<Self> {
        let outputs = [stdout, stderr].map(|output| Channel::Output(output.clone()));
        Ok(Self::of((0..).zip([stdin.into_channel(files)?].into_iter().chain(outputs))))
    }

    pub(super) fn of(channels: impl IntoIterator<Item = (u32, Channel)>) -> Self {
        Self(Arc::new(Mutex::new(channels.into_iter().collect())))
    }

    /// A child's table, from pairs of its number and ours.
    pub(in crate::sandbox) fn for_child(&self, pairs: &[(u32, u32)]) -> Result<Self> {
        if pairs.len() > MAX_DESCRIPTORS || pairs.iter().any(|(theirs, _)| *theirs >= FIRST_NEW) {
            return Err(Errno::MFILE.into());
        }
        let channels = pairs.iter().map(|&(theirs, ours)| Ok((theirs, self.get(ours)?)));
        Ok(Self::of(channels.collect::<Result<Vec<_>>>()?))
    }

    pub(in crate::sandbox) fn get(&self, number: u32) -> Result<Channel> {
        Ok(self.0.lock().unwrap().get(&number).cloned().ok_or(Errno::BADF)?)
    }

    pub(super) fn numbers(&self) -> Vec<u32> {
        self.0.lock().unwrap().keys().copied().collect()
    }

    pub(super) fn add(&self, channel: Channel) -> Result<u32> {
        let mut table = self.0.lock().unwrap();
        let next = table.last_key_value().map_or(Some(0), |(last, _)| last.checked_add(1));
        let number = next.filter(|_| table.len() < MAX_DESCRIPTORS).ok_or(Errno::MFILE)?.max(FIRST_NEW);
        table.insert(number, channel);
        Ok(number)
    }

    pub(super) fn close(&self, number: u32) {
        self.0.lock().unwrap().remove(&number);
    }

    pub(crate) fn close_all(&self) {
        self.0.lock().unwrap().clear();
    }

    /// Writes on the program's behalf. As for most programs, it is no failure if nobody is listening.
    pub(in crate::sandbox) fn print(&self, number: u32, text: &str) -> std::result::Result<(), Stop> {
        match self.get(number).and_then(|channel| channel.write(text.as_bytes())) {
            Err(Failure::Stop(stop)) => Err(stop),
            _ => Ok(()),
        }
    }
}
