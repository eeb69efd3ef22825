//! Puts into words how a run ended.

use crate::error::{Error, Problem, Remedy, Result};
use crate::policy::Limits;
use crate::report::Outcome;
use crate::sandbox::Stop;

/// The outcome, the exit code, and what stopped the script if it did not end by itself.
pub(super) fn describe(ended: Result<i32, Stop>, limits: &Limits) -> Result<(Outcome, i32, Option<Problem>)> {
    let (outcome, limit, remedy) = match ended {
        Ok(code) | Err(Stop::Exit(code)) => return Ok((Outcome::Exited, code, None)),
        Err(refusal @ Stop::NoJail(_)) => return Err(Error::unsupported(refusal.to_string())),
        Err(Stop::Crash(reason)) => {
            return Ok((Outcome::Crashed, 125, Some(format!("the script crashed: {reason}").into())));
        }
        Err(Stop::Timeout) => {
            (Outcome::Timeout, format!("time limit of {} s", limits.timeout.as_secs_f64()), Remedy::Timeout)
        }
        Err(Stop::OutOfFuel) => (Outcome::OutOfFuel, format!("fuel limit of {}", limits.fuel), Remedy::Fuel),
        Err(Stop::OutOfMemory) => {
            (Outcome::OutOfMemory, format!("memory limit of {}", size(limits.memory)), Remedy::Memory)
        }
        Err(Stop::DiskLimit) => {
            (Outcome::DiskLimit, format!("disk limit of {}", size(limits.disk)), Remedy::MaxDisk)
        }
    };
    Ok((outcome, 124, Some(Problem::new(format!("the script was stopped at its {limit}"), remedy))))
}

/// Names what was still running when the top program ended.
pub(super) fn cut_short(commands: &[String]) -> Option<Problem> {
    const NAMED: usize = 5;
    let mut names: Vec<_> = commands.iter().take(NAMED).map(|command| format!("`{command}`")).collect();
    names.extend((commands.len() > NAMED).then(|| format!("and {} more", commands.len() - NAMED)));
    let advice = "nothing outlives a run, so wait for what must finish";
    (!names.is_empty())
        .then(|| format!("cut short when the script ended: {}; {advice}", names.join(", ")).into())
}

pub(super) fn size(bytes: u64) -> String {
    let units = [("GiB", 30), ("MiB", 20), ("KiB", 10)];
    let whole = units.into_iter().find(|(_, shift)| bytes > 0 && bytes.trailing_zeros() >= *shift);
    whole.map_or_else(|| format!("{bytes} bytes"), |(unit, shift)| format!("{} {unit}", bytes >> shift))
}
