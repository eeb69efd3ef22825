//! The jail: user, mount, process and network namespaces, with Landlock and seccomp inside.

mod commit;
mod confine;
mod init;
mod layout;
mod pipes;
mod plan;
mod process;
mod proxy;
mod watchdog;

use super::HostProgram;
use crate::sandbox::{BIN, Command, Output, Session, Stop};
use cap_std::fs::Dir;
use init::{PROXY_PORT, message};
use layout::Layout;
use pipes::Pipes;
use plan::{Plan, Request};
use process::Init;
use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::SystemTime;
use tokio::net::TcpListener;

/// Dropping it, as a deadline does, still keeps what the program wrote.
struct Jail<'a> {
    session: &'a Session,
    started: SystemTime,
    layout: Layout,
    mount_targets: Vec<String>,
    /// `None` once nothing in the jail is alive.
    init: Option<Init>,
    pipes: Pipes,
    stderr: Output,
    tmpfs: Dir,
    proc: Dir,
    listener: TcpListener,
}

pub(in crate::sandbox) async fn run(
    session: &Arc<Session>,
    program: &HostProgram,
    command: Command,
) -> Result<i32, Stop> {
    let mut jail =
        Jail::start(session, program, &command).map_err(|error| Stop::NoJail(error.to_string()))?;
    let Some(init) = &jail.init else { unreachable!("it has just started") };
    let ended = tokio::select! {
        ended = init.ended() => ended,
        stop = jail.pipes.pump() => return Err(stop),
        stop = watchdog::watch(&jail.proc, &jail.tmpfs, &session.budget) => return Err(stop),
        never = proxy::serve(&jail.listener, &session.network) => match never {},
    };
    let ended = ended
        .map_err(|error| error.to_string())
        .and_then(|ended| ended.expect(message::ENDED, &jail.mount_targets));
    let status = ExitStatus::from_raw(ended.map_err(Stop::NoJail)?.number);

    // Taking the namespaces down is slow, and nobody need wait for it.
    *session.spent.lock().unwrap() = Some(Box::new(jail.init.take()));
    let was_all_kept = jail.collect()?;
    watchdog::check_space(&jail.tmpfs)?;
    match (status.code(), status.signal()) {
        // A shell reports a child's signal as a code.
        (code, signal) if signal.or(code.map(|code| code - 128)) == Some(libc::SIGXFSZ) => {
            Err(Stop::DiskLimit)
        }
        (Some(0), _) if !was_all_kept => Ok(1),
        (code, signal) => Ok(code.unwrap_or(128 + signal.unwrap_or(0))),
    }
}

impl<'a> Jail<'a> {
    fn start(
        session: &'a Session,
        program: &HostProgram,
        command: &Command,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let started = SystemTime::now();
        let env = environment(session, command);
        let layout = Layout::new(session, env.get("HOME").map_or("/", String::as_str), command.depth > 0);
        let rules = confine::Rules::new()?;
        let plan = Plan::new(Request {
            layout: &layout,
            program,
            argv: &command.argv,
            env: env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            cwd: &command.cwd,
            disk: session.files.disk_left(),
            memory: session.budget.limits.memory,
            filter: rules.system_call_filter()?,
        })?;
        let name = |mount: &plan::Mount| {
            let (source, target) = (mount.source.to_string_lossy(), mount.target.to_string_lossy());
            target.strip_prefix("/new").or(source.strip_prefix("/old")).unwrap_or(&target).to_owned()
        };
        let mount_targets: Vec<_> = plan.mounts.iter().map(name).collect();
        let (pipes, stdio) = Pipes::new(&command.stdio)?;

        let init = Init::start(&plan, stdio, &rules.descriptor()?)
            .map_err(|cause| format!("this system does not allow user namespaces: {cause}"))?;
        let descriptors = init.receive()?.expect(message::UNSHARED, &mount_targets)?.descriptors;
        let [tmpfs, listener]: [OwnedFd; 2] =
            descriptors.try_into().map_err(|_| "too many files are open")?;
        let (tmpfs, listener) = (Dir::from(tmpfs), TcpListener::from_std(listener.into())?);
        layout.build(&tmpfs)?;
        init.go_on()?;
        init.receive()?.expect(message::MOUNTED, &mount_targets)?;
        let proc = tmpfs.open_dir("new/proc")?;
        rules.allow_writing(&layout, &tmpfs)?;
        init.go_on()?;
        let stderr = command.stdio.stderr.clone();
        Ok(Self {
            session,
            started,
            layout,
            mount_targets,
            init: Some(init),
            pipes,
            stderr,
            tmpfs,
            proc,
            listener,
        })
    }

    /// Takes in the output and the files, and returns whether every change was kept.
    fn collect(&mut self) -> Result<bool, Stop> {
        let _paused = self.session.budget.pause();
        let drained = self.pipes.finish();
        let dropped = commit::commit(&self.session.files, &self.layout, &self.tmpfs, self.started);
        for complaint in &dropped.complaints {
            self.stderr.put(format!("skillcell: {complaint}\n").as_bytes())?;
        }
        drained.and(dropped.limit.map_or(Ok(dropped.complaints.is_empty()), Err))
    }
}

impl Drop for Jail<'_> {
    fn drop(&mut self) {
        if self.init.take().map(drop).is_some() {
            drop(self.collect());
        }
    }
}

fn environment(session: &Session, command: &Command) -> BTreeMap<String, String> {
    let mut env: BTreeMap<_, _> = command.env.iter().cloned().collect();
    let path = env.remove("PATH").unwrap_or(BIN.into());
    let mut set = |name: &str, value: &str| env.insert(name.into(), value.into());
    set("PATH", &format!("{path}:/usr/local/bin:/usr/bin:/bin"));
    for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
        set(name, &format!("http://127.0.0.1:{PROXY_PORT}"));
    }
    set("NODE_USE_ENV_PROXY", "1");
    // So that a limit loses no output, and a writable folder gains no `__pycache__`.
    set("PYTHONUNBUFFERED", "1");
    set("PYTHONDONTWRITEBYTECODE", "1");
    let packages = session.toolbox.packages.as_ref().map(|_| layout::PACKAGES);
    let search = [env.get("PYTHONPATH").map(String::as_str), packages]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(":");
    env.extend((!search.is_empty()).then(|| ("PYTHONPATH".into(), search)));
    env
}
