//! Compiles a stranger's WebAssembly in a child process.
//!
//! Cranelift has no limit on its time or memory and cannot be interrupted, but a process can be
//! limited and killed. The child is a fork, because a program that embeds us has no executable of
//! ours to start.

#![expect(clippy::disallowed_methods, reason = "it starts skillcell itself")]

use crate::error::Error;
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions, kill_process, setrlimit, waitpid};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use tokio::io::AsyncReadExt;

const TIME_LIMIT: Duration = Duration::from_mins(10);
/// The child's whole answer when it succeeds. Any other text says why it did not.
const DONE: &str = "\0";

#[derive(Debug, thiserror::Error)]
pub(crate) enum CompileError {
    #[error("compiling it passed the memory limit")]
    OutOfMemory,
    #[error("{0}")]
    Failed(String),
}

impl From<Error> for CompileError {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<io::Error> for CompileError {
    fn from(error: io::Error) -> Self {
        Self::Failed(format!("cannot run the compiler: {error}"))
    }
}

/// Writes what `compile` returns to `output`. It must take no lock that another thread could hold.
pub(super) async fn run(
    output: &mut File,
    memory: u64,
    compile: impl FnOnce() -> Result<Vec<u8>, String>,
) -> Result<(), CompileError> {
    let (ours, mut theirs) = UnixStream::pair()?;
    let parent = rustix::process::getpid();
    // SAFETY: the child only computes, allocates and writes to its two descriptors, and the system's
    // allocator stays usable after a fork. It never returns from here.
    let mut child = match unsafe { libc::fork() } {
        0 => {
            let work = || {
                confine(parent, memory, [output.as_raw_fd(), theirs.as_raw_fd()])
                    .map_err(|error| format!("cannot limit the compiler: {error}"))?;
                output
                    .write_all(&compile()?)
                    .map_err(|error| format!("cannot save the compiled code: {error}"))
            };
            let ended = catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err("the compiler failed".into()));
            drop(theirs.write_all(ended.as_ref().err().map_or(DONE, String::as_str).as_bytes()));
            // SAFETY: this skips the parent's exit handlers, which are not the child's to run.
            unsafe { libc::_exit(0) }
        }
        ..0 => return Err(io::Error::last_os_error().into()),
        id => Child(Pid::from_raw(id)),
    };
    drop(theirs);
    ours.set_nonblocking(true)?;
    let (mut ours, mut answer) = (tokio::net::UnixStream::from_std(ours)?, String::new());
    let too_slow = |_| CompileError::Failed("compiling it did not finish in 10 minutes".into());
    tokio::time::timeout(TIME_LIMIT, ours.read_to_string(&mut answer)).await.map_err(too_slow)??;
    match answer.as_str() {
        DONE => Ok(()),
        // Rust aborts when an allocation fails.
        "" if child.end() == Some(libc::SIGABRT) => Err(CompileError::OutOfMemory),
        "" => Err(CompileError::Failed("the compiler crashed".into())),
        _ => Err(CompileError::Failed(answer)),
    }
}

/// Killed when it is dropped.
struct Child(Option<Pid>);

impl Child {
    /// Returns the signal that it died of.
    fn end(&mut self) -> Option<i32> {
        let id = self.0.take()?;
        let _ = kill_process(id, Signal::KILL);
        let ended = rustix::io::retry_on_intr(|| waitpid(Some(id), WaitOptions::empty()));
        ended.ok()??.1.terminating_signal()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}

/// Runs in the child. All but the `kept` descriptors are closed: they are other runs' locks and pipes.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux can limit memory so"))]
fn confine(parent: Pid, memory: u64, kept: [RawFd; 2]) -> io::Result<()> {
    let limit = |resource, value: u64| {
        let value = Some(rustix::process::getrlimit(resource).current.map_or(value, |old| old.min(value)));
        setrlimit(resource, Rlimit { current: value, maximum: value })
    };
    limit(Resource::Core, 0)?;
    limit(Resource::Cpu, TIME_LIMIT.as_secs())?;
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        // The limit counts what the child has inherited too.
        let status = std::fs::read_to_string("/proc/self/status")?;
        let field = status.lines().find_map(|line| line.strip_prefix("VmData:")?.split_whitespace().next());
        let inherited: u64 = field.and_then(|kib| kib.parse().ok()).ok_or(io::ErrorKind::Unsupported)?;
        limit(Resource::Data, (inherited << 10).saturating_add(memory))?;
    }
    if rustix::process::getppid() != Some(parent) {
        return Err(io::ErrorKind::Interrupted.into());
    }
    let names = std::fs::read_dir(if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" })?;
    let open: Vec<RawFd> = names.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| !kept.contains(descriptor)) {
        // SAFETY: whatever owns it belongs to the parent, and is never used or dropped here.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}
