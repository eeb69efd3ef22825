//! Background jobs, signals and traps.

use std::rc::Rc;

use crate::call::Call;
use crate::conventions::{SIGNALS, SignalEffect, effect_of};
use crate::host;
use crate::shell::{Outcome, Shell, status_for};
use crate::system::process::{self, each_signal};
use crate::system::tasks::{self, Job};
use crate::text::literal_quote;

const EVENTS: [&str; 3] = ["DEBUG", "ERR", "RETURN"];
const SIGTERM: u8 = 15;

pub(crate) fn signal_name(signal: u8) -> &'static str {
    if signal == 0 { "EXIT" } else { SIGNALS[usize::from(signal)] }
}

pub(crate) fn signal_number(text: &str) -> Result<u8, String> {
    let upper = text.to_uppercase();
    let by_name = (0..32).find(|number| signal_name(*number) == upper.trim_start_matches("SIG"));
    let number = by_name.or(text.parse().ok()).filter(|number| usize::from(*number) < SIGNALS.len());
    number.ok_or_else(|| format!("{text}: invalid signal specification"))
}

fn trap_name(text: &str) -> Result<&'static str, String> {
    EVENTS
        .into_iter()
        .find(|event| event.eq_ignore_ascii_case(text))
        .map_or_else(|| signal_number(text).map(signal_name), Ok)
}

fn list_signals(call: &mut Call) {
    let entries: Vec<_> = (1..32).map(|number| format!("{number:2}) SIG{}", signal_name(number))).collect();
    entries.chunks(5).for_each(|row| call.println(&row.join("\t")));
}

pub(super) fn trap(call: &mut Call) -> Outcome {
    let options = call.options("+p l")?;
    if options.has("l") {
        list_signals(call);
        return Ok(());
    }
    if options.has("p") || options.operands.is_empty() {
        let asked = options.operands.iter().map(|text| trap_name(text)).collect::<Result<Vec<_>, _>>()?;
        for name in
            (0..32).map(signal_name).chain(EVENTS).filter(|name| asked.is_empty() || asked.contains(name))
        {
            let prefix = if SIGNALS[1..].contains(&name) { "SIG" } else { "" };
            if let Some(action) = call.shell.outer_traps.as_ref().unwrap_or(&call.shell.traps).get(name) {
                call.println(&format!("trap -- {} {prefix}{name}", literal_quote(action)));
            }
        }
        return Ok(());
    }
    call.shell.outer_traps = None;
    let (action, names) = match options.operands.as_slice() {
        [action, names @ ..] if !names.is_empty() && action.parse::<u8>().is_err() => {
            (action.as_str(), names)
        }
        names => ("-", names),
    };
    for name in names {
        let Some(name) = call.checked(trap_name(name)) else { continue };
        let action = Some(action).filter(|action| *action != "-");
        match action {
            Some(action) => call.shell.traps.insert(name.into(), action.into()),
            None => call.shell.traps.remove(name),
        };
        if let (Ok(signal), true) = (signal_number(name), call.shell.leads_process) {
            call.shell.process.set_trap(signal, action);
            process::listen_to_the_host();
        }
    }
    Ok(())
}

fn job(shell: &Shell, name: &str) -> Option<Rc<Job>> {
    match name.strip_prefix('%') {
        Some("" | "%" | "+") => shell.jobs.last(),
        Some("-") => shell.jobs.iter().nth_back(1),
        Some(number) => shell.jobs.get(number.parse::<usize>().ok()?.checked_sub(1)?),
        None => shell.jobs.iter().find(|job| job.process.id().to_string() == name),
    }
    .cloned()
}

/// Whether there was anything to signal.
fn send(shell: &Shell, target: &str, signal: u8) -> Result<bool, String> {
    let is_for_group = target.starts_with(['-', '%']) || target == "0";
    let id = target.trim_start_matches('-');
    let ours = match (job(shell, id), id.parse()) {
        (Some(job), _) if job.status().is_some() => return Ok(false),
        (Some(job), _) => job.process.clone(),
        (None, Ok(0)) => process::root(),
        (None, Ok(id)) if let Some(ours) = process::find(id) => ours,
        (None, Ok(id)) => return Ok(host::process::send_signal(id, signal, is_for_group)),
        (None, Err(_)) => return Ok(false),
    };
    if effect_of(signal) == SignalEffect::Pause && !ours.is_waiting_for_the_host() {
        return Err(format!("({target}) - stopping a shell's own job is not supported in this sandbox"));
    }
    if signal != 0 {
        ours.signal(signal, is_for_group);
    }
    Ok(true)
}

pub(crate) fn kill(call: &mut Call) -> Outcome {
    let (number, targets) = match call.args {
        [flag, asked @ ..] if flag == "-l" || flag == "-L" => {
            if asked.is_empty() {
                list_signals(call);
            }
            for status in asked {
                call.println(&match status.parse::<u8>() {
                    Ok(number) => signal_name(signal_number(&(number & 127).to_string())?).into(),
                    Err(_) => signal_number(status)?.to_string(),
                });
            }
            return Ok(());
        }
        [flag, name, targets @ ..] if flag == "-s" || flag == "-n" => (signal_number(name)?, targets),
        [flag, targets @ ..] if flag.starts_with('-') && flag != "--" => {
            (signal_number(&flag[1..])?, targets)
        }
        targets => (SIGTERM, targets),
    };
    if targets.is_empty() {
        call.failure = 2;
        return Err("usage: kill [-s sigspec | -n signum | -sigspec] pid | jobspec ...".into());
    }
    for target in targets.iter().filter(|target| *target != "--") {
        if call.checked(send(call.shell, target, number)) == Some(false) {
            call.warn(&format!("({target}) - No such process"));
        }
    }
    Ok(())
}

pub(super) fn jobs(call: &mut Call) -> Outcome {
    let ids_only = call.options("+p r l")?.has("p");
    for (job, number) in call.shell.jobs.clone().iter().zip(1..).filter(|(job, _)| job.status().is_none()) {
        call.println(&if ids_only { job.process.id().to_string() } else { format!("[{number}]   Running") });
    }
    Ok(())
}

pub(super) fn disown(call: &mut Call) -> Outcome {
    let options = call.options("+a h r")?;
    let names = if options.operands.is_empty() { &["%".into()] } else { &options.operands[..] };
    let named: Vec<_> = names.iter().filter_map(|name| job(call.shell, name)).collect();
    let is_meant = |job: &Rc<Job>| options.has("a") || named.iter().any(|other| Rc::ptr_eq(job, other));
    call.shell.jobs.retain(|job| options.has("h") || !is_meant(job));
    Ok(())
}

pub(super) async fn wait(call: &mut Call<'_>) -> Outcome {
    call.failure = 127;
    let options = call.options("+n f")?;
    let mut jobs = if options.operands.is_empty() { call.shell.jobs.clone() } else { Vec::new() };
    for name in &options.operands {
        jobs.push(job(call.shell, name).ok_or_else(|| format!("pid {name} is not a child of this shell"))?);
    }
    let is_done = |job: &&Rc<Job>| job.status().is_some();
    let is_over = || match options.has("n") {
        true => jobs.is_empty() || jobs.iter().any(|job| is_done(&job)),
        false => jobs.iter().all(|job| is_done(&job)),
    };
    // A signal that has a trap ends the wait, so that the trap can run.
    let signal = || {
        each_signal(call.shell.process.signals_for_traps()).next().filter(|_| call.shell.has_traps_to_run())
    };
    if let Some(signal) = tasks::until(|| signal().map(Some).or(is_over().then_some(None))).await {
        call.status = status_for(signal);
    } else if options.has("n") {
        let done = jobs.iter().find(is_done);
        call.status = done.and_then(|job| job.status()).unwrap_or(127);
        call.shell.jobs.retain(|job| !done.is_some_and(|done| Rc::ptr_eq(job, done)));
    } else if options.operands.is_empty() {
        call.shell.jobs.clear();
    } else {
        call.status = jobs.last().and_then(|job| job.status()).unwrap_or(0);
    }
    Ok(())
}
