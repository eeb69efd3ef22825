//! `flock`, with the host's own locks.

use crate::call::Call;
use crate::host::descriptors::{self, IoError, LockMode};
use crate::shell::Outcome;
use crate::system::files::{self, About};
use crate::system::tasks;

/// How many seconds pass between tries. The host never waits for a lock, so that it can keep its deadline.
const INTERVAL: f64 = 0.005;

pub(super) async fn flock(call: &mut Call<'_>) -> Outcome {
    call.failure = 64;
    let options = call.options(
        "+s|shared x|e|exclusive u|unlock n|nb|nonblock w|wait|timeout: E|conflict-exit-code: o|close F|no-fork",
    )?;
    let (target, command) = options.operands.split_first().ok_or("not enough arguments")?;
    let command = match command {
        [flag, line] if flag == "-c" || flag == "--command" => vec!["sh".into(), "-c".into(), line.clone()],
        words => words.to_vec(),
    };
    let mode = match options.last_of(&["s", "x", "u"]) {
        Some("s") => LockMode::Shared,
        Some("u") => LockMode::Unlocked,
        _ => LockMode::Exclusive,
    };
    let patience = if options.has("n") { Some(0.0) } else { options.number("w")? };
    let conflict_status = options.number("E")?.unwrap_or(1);

    let stream = if command.is_empty() {
        let number = target.parse().map_err(|_| format!("bad file descriptor: '{target}'"))?;
        call.failure = 65;
        call.shell.descriptor(number).about(target)?
    } else {
        call.failure = 66;
        if files::is_folder(&call.shell.path(target)) {
            return Err(format!(
                "{target}: locking a folder is not supported in this sandbox; name a file in it"
            )
            .into());
        }
        let exists = std::fs::metadata(call.shell.path(target)).is_ok();
        call.shell
            .open(target, if exists { "<" } else { "<>" })
            .about(&format!("cannot open lock file {target}"))?
    };
    let channel = stream.share().about(target)?;
    let deadline = patience.map(tasks::deadline);
    loop {
        match descriptors::lock(channel.number, mode, None) {
            Err(IoError::WouldBlock) if deadline.is_some_and(tasks::passed) => {
                call.status = conflict_status;
                return Ok(());
            }
            Err(IoError::WouldBlock) => tasks::sleep(INTERVAL).await,
            locked => break locked.map_err(Into::into).about(target)?,
        }
    }
    call.status = call.shell.run_program(&command).await;
    Ok(())
}
