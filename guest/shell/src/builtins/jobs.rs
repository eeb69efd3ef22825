//! Background jobs, signals and traps.

use std::rc::Rc;

use crate::call::Call;
use crate::shell::{Outcome, Shell};
use crate::system::tasks::{self, Job};
use crate::text::single_quote;

const SIGNALS: [&str; 32] = [
    "EXIT", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
    "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ",
    "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];
const EVENTS: [&str; 3] = ["DEBUG", "ERR", "RETURN"];

pub(crate) fn signal_name(signal: i32) -> &'static str {
    SIGNALS[signal as usize]
}

fn signal(text: &str) -> Result<i32, String> {
    let upper = text.to_uppercase();
    let by_name = SIGNALS.iter().position(|name| *name == upper.trim_start_matches("SIG"));
    let number = by_name.or(text.parse().ok()).filter(|number| *number < SIGNALS.len());
    number.map(|number| number as i32).ok_or_else(|| format!("{text}: invalid signal specification"))
}

fn trap_name(text: &str) -> Result<&'static str, String> {
    EVENTS
        .into_iter()
        .find(|event| event.eq_ignore_ascii_case(text))
        .map_or_else(|| signal(text).map(signal_name), Ok)
}

pub(super) fn trap(call: &mut Call) -> Outcome {
    let options = call.options("+p")?;
    if options.has("p") || options.operands.is_empty() {
        let asked = options.operands.iter().map(|text| trap_name(text)).collect::<Result<Vec<_>, _>>()?;
        for name in SIGNALS.into_iter().chain(EVENTS).filter(|name| asked.is_empty() || asked.contains(name))
        {
            let prefix = if SIGNALS[1..].contains(&name) { "SIG" } else { "" };
            if let Some(action) = call.shell.outer_traps.as_ref().unwrap_or(&call.shell.traps).get(name) {
                call.println(&format!("trap -- {} {prefix}{name}", single_quote(action)));
            }
        }
        return Ok(());
    }
    call.shell.outer_traps = None;
    let (action, names) = match options.operands.as_slice() {
        [action, names @ ..] if !names.is_empty() => (action.as_str(), names),
        names => ("-", names),
    };
    for name in names {
        match (call.checked(trap_name(name)), action) {
            (Some(name), "-") => call.shell.traps.remove(name),
            (Some(name), _) => call.shell.traps.insert(name.into(), action.into()),
            (None, _) => None,
        };
    }
    Ok(())
}

fn job(shell: &Shell, name: &str) -> Option<Rc<Job>> {
    match name.strip_prefix('%') {
        Some("" | "%" | "+") => shell.jobs.last(),
        Some(number) => shell.jobs.get(number.parse::<usize>().ok()?.checked_sub(1)?),
        None => shell.jobs.iter().find(|job| job.id.to_string() == name),
    }
    .cloned()
}

pub(super) fn kill(call: &mut Call) -> Outcome {
    let (number, targets) = match call.args {
        [flag, status] if flag == "-l" => {
            call.println(signal_name(signal(
                &status.parse::<u8>().map_or(status.clone(), |number| (number & 127).to_string()),
            )?));
            return Ok(());
        }
        [flag, name, targets @ ..] if flag == "-s" || flag == "-n" => (signal(name)?, targets),
        [flag, targets @ ..] if flag.starts_with('-') && flag != "--" => (signal(&flag[1..])?, targets),
        targets => (15, targets),
    };
    for target in targets.iter().filter(|target| *target != "--") {
        match job(call.shell, target).filter(|job| job.status().is_none()) {
            Some(job) => (number != 0).then(|| job.kill(number)),
            None if *target == call.shell.process_id.to_string() => {
                (number != 0).then(|| call.shell.signals.borrow_mut().push(number))
            }
            None => call.checked(Err(format!("({target}) - No such process"))),
        };
    }
    Ok(())
}

pub(super) fn jobs(call: &mut Call) -> Outcome {
    let ids_only = call.options("+p r l")?.has("p");
    for (job, number) in call.shell.jobs.clone().iter().zip(1..).filter(|(job, _)| job.status().is_none()) {
        call.println(&if ids_only { job.id.to_string() } else { format!("[{number}]   Running") });
    }
    Ok(())
}

pub(super) async fn wait(call: &mut Call<'_>) -> Outcome {
    call.failure = 127;
    let options = call.options("+n f")?;
    let mut jobs = if options.operands.is_empty() { call.shell.jobs.clone() } else { Vec::new() };
    for name in &options.operands {
        jobs.push(job(call.shell, name).ok_or_else(|| format!("pid {name} is not a child of this shell"))?);
    }
    if options.has("n") {
        let done = tasks::until(|| {
            jobs.iter().find(|job| job.status().is_some()).map(Some).or(jobs.is_empty().then_some(None))
        })
        .await;
        call.status = done.and_then(|job| job.status()).unwrap_or(127);
        call.shell.jobs.retain(|job| Some(job.id) != done.map(|done| done.id));
        return Ok(());
    }
    for job in jobs {
        call.status = job.wait().await;
    }
    if options.operands.is_empty() {
        call.status = 0;
        call.shell.jobs.clear();
    }
    Ok(())
}
