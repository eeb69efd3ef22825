//! Watches what the jail's processes use together.
//!
//! An ordinary user has no cgroup to put them in, resource limits count each process alone, and
//! the one on processes does not bind root.

use crate::sandbox::{Budget, Reservation, Stop};
use cap_std::fs::Dir;
use std::sync::Arc;
use std::time::Duration;

/// Processes and threads.
pub(super) const MAX_TASKS: u64 = 256;
const INTERVAL: Duration = Duration::from_millis(10);

/// Returns when a limit is passed.
pub(super) async fn watch(proc: &Dir, tmpfs: &Dir, budget: &Arc<Budget>) -> Stop {
    let mut held = Reservation::new(budget);
    loop {
        tokio::time::sleep(INTERVAL).await;
        if let Err(stop) = look(proc, tmpfs, &mut held) {
            return stop;
        }
    }
}

/// `held` stands for their memory until the next look, since other programs run meanwhile.
fn look(proc: &Dir, tmpfs: &Dir, held: &mut Reservation) -> Result<(), Stop> {
    let (mut tasks, mut memory) = (0, 0);
    let names = proc.entries().into_iter().flatten().flatten().map(|entry| entry.file_name());
    // Process 1 is ours.
    for id in names.filter_map(|name| name.to_str()?.parse::<u32>().ok()).filter(|&id| id > 1) {
        if id == 2 && is_still_starting(proc) {
            continue;
        }
        let status = proc.read(format!("{id}/status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let field = |name| {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok())
        };
        tasks += field("Threads:").unwrap_or(1);
        memory += ["RssAnon:", "RssShmem:", "VmSwap:"].into_iter().filter_map(field).sum::<u64>() << 10;
        if tasks > MAX_TASKS {
            return Err(Stop::Crash(format!("it had more than {MAX_TASKS} processes and threads at once")));
        }
    }
    held.shrink(usize::MAX);
    held.grow(memory as usize)?;
    check_space(tmpfs)
}

/// Until process 2 has become the program, it is a copy of the host and shows all the host's memory.
pub(super) fn is_still_starting(proc: &Dir) -> bool {
    let stat = proc.read("2/stat").unwrap_or_default();
    // The flags are the seventh field after the name, which may itself hold brackets.
    let flags = String::from_utf8_lossy(&stat)
        .rsplit(')')
        .next()
        .and_then(|rest| rest.split_whitespace().nth(6)?.parse::<i32>().ok());
    flags.is_some_and(|flags| flags & libc::PF_FORKNOEXEC != 0)
}

pub(super) fn check_space(tmpfs: &Dir) -> Result<(), Stop> {
    match rustix::fs::fstatvfs(tmpfs) {
        Ok(space) if space.f_bfree == 0 || space.f_ffree == 0 => Err(Stop::DiskLimit),
        _ => Ok(()),
    }
}
