//! The jail: user, mount, process and network namespaces, with Landlock and seccomp inside.

mod comforts;
mod commit;
mod confine;
mod diagnosis;
mod gh;
mod git;
mod guards;
mod init;
mod layout;
mod pipes;
mod plan;
mod process;
mod proxy;
mod signals;
mod watchdog;

use super::HostProgram;
use crate::conventions::BIN;
use crate::sandbox::processes::Process;
use crate::sandbox::{Command, Descriptors, Files, Holder, Sandbox, Stop};
use cap_std::fs::Dir;
use commit::Dropped;
use init::{PROXY_PORT, message};
use layout::JailLayout;
use pipes::Pipes;
use plan::{Launch, Plan};
use process::Init;
use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::SystemTime;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

/// Dropping it, as a deadline does, still keeps what the program wrote.
struct Jail {
    writes: Arc<Writes>,
    mount_targets: Vec<String>,
    /// `None` once nothing in the jail is alive.
    init: Option<Init>,
    pipes: Pipes,
    descriptors: Descriptors,
    proc: Dir,
    listener: TcpListener,
}

/// What the program has written, and all that is needed to keep it.
struct Writes {
    files: Arc<Files>,
    started: SystemTime,
    layout: JailLayout,
    tmpfs: Dir,
}

impl Writes {
    fn commit(&self) -> Dropped {
        let _paused = self.files.budget().pause();
        commit::commit(&self.files, &self.layout, &self.tmpfs, self.started)
    }

    /// Lets the run's other programs go on meanwhile. If the future is dropped, the commit is still
    /// finished first, so that the report has all of it.
    async fn commit_aside(self: Arc<Self>) -> Result<Dropped, Stop> {
        struct Joined(Option<JoinHandle<()>>);

        impl Drop for Joined {
            fn drop(&mut self) {
                drop(self.0.take().map(JoinHandle::join));
            }
        }

        let (done, dropped) = oneshot::channel();
        let writes = self.clone();
        match std::thread::Builder::new().spawn(move || drop(done.send(writes.commit()))) {
            Ok(thread) => {
                let _joined = Joined(Some(thread));
                dropped.await.map_err(|_| Stop::Crash("its files could not be kept".into()))
            }
            Err(_) => Ok(self.commit()),
        }
    }
}

pub(in crate::sandbox) async fn run(
    sandbox: &Arc<Sandbox>,
    program: &HostProgram,
    command: Command,
    process: &Process,
) -> Result<i32, Stop> {
    let mut jail =
        Jail::start(sandbox, program, &command).map_err(|error| Stop::NoJail(error.to_string()))?;
    let Some(init) = &jail.init else { unreachable!("it has just started") };
    let ended = tokio::select! {
        ended = init.ended() => ended,
        stop = jail.pipes.pump() => return Err(stop),
        stop = watchdog::watch(&jail.proc, &jail.writes.tmpfs, sandbox.budget()) => return Err(stop),
        signal = signals::forward(process, &jail.proc) => return Err(process.die_of(signal)),
        never = proxy::serve(&jail.listener, &sandbox.grants(command.holder).network) => match never {},
    };
    let ended = ended
        .map_err(|error| error.to_string())
        .and_then(|ended| ended.expect(message::ENDED, &jail.mount_targets));
    let status = ExitStatus::from_raw(ended.map_err(Stop::NoJail)?.number);

    // Taking the namespaces down is slow, and nobody need wait for it.
    *sandbox.spent.lock().unwrap() = Some(Box::new(jail.init.take()));
    let drained = jail.pipes.finish();
    let dropped = jail.writes.clone().commit_aside().await?;
    let was_all_kept = jail.report(dropped)?;
    drained?;
    watchdog::check_space(&jail.writes.tmpfs)?;
    match program.name.as_str() {
        _ if status.success() => {}
        "git" => git::note_failure(&jail.writes.files, &command.argv, command.cwd.as_ref()),
        "gh" => gh::note_failure(sandbox.grants(command.holder), &command),
        _ => {}
    }
    match (status.code(), status.signal()) {
        // A shell reports a child's signal as a code.
        (code, signal) if signal.or(code.map(|code| code - 128)) == Some(libc::SIGXFSZ) => {
            Err(Stop::DiskLimit)
        }
        (Some(0), _) if !was_all_kept => Ok(1),
        (_, Some(signal)) => Err(process.die_of(signal as u8)),
        (code, None) => Ok(code.unwrap_or(1)),
    }
}

impl Jail {
    fn start(
        sandbox: &Sandbox,
        program: &HostProgram,
        command: &Command,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let started = SystemTime::now();
        let (grants, mut env) = (sandbox.grants(command.holder), environment(command));
        let (files, packages) = (&grants.files, command.supplies.native_packages.as_deref());
        let home = env.get("HOME").map_or("/", String::as_str);
        // An interpreter that was found for this one script is not in the toolbox.
        let is_script = sandbox.skill.folders.iter().any(|skill| program.path.starts_with(skill));
        let programs: Vec<_> =
            grants.toolbox.programs.iter().chain((!is_script).then_some(program)).cloned().collect();
        let mut layout = JailLayout::new(files, &comforts::with_interpreters(programs), packages, home);
        let mut program = program;
        let bash = HostProgram::of_the_system("bash")
            .filter(|_| command.holder == Holder::Skill && program.name == "sh");
        let mut argv = command.argv.clone();
        if command.holder == Holder::Skill {
            guards::install(&mut layout, &mut env, files, &sandbox.skill.folders);
        }
        // Under the name `sh` it would skip its guard.
        if let Some(bash) = &bash {
            (program, argv[0]) = (bash, bash.name.clone());
        }
        let rules = confine::Rules::new()?;
        comforts::install(&mut layout, &mut env, grants, command, &rules)?;
        let plan = Plan::new(Launch {
            layout: &layout,
            program,
            argv: &argv,
            env: env.iter().map(|(name, value)| format!("{name}={value}")).collect(),
            cwd: &command.cwd,
            disk: files.budget().disk_left(),
            memory: files.budget().limits.memory,
            filter: rules.system_call_filter()?,
        })?;
        let name = |mount: &plan::MountCall| {
            let (source, target) = (mount.source.to_string_lossy(), mount.target.to_string_lossy());
            target.strip_prefix("/new").or(source.strip_prefix("/old")).unwrap_or(&target).to_owned()
        };
        let mount_targets: Vec<_> = plan.mounts.iter().map(name).collect();
        let (pipes, stdio) = Pipes::new(&command.descriptors)?;

        let init = Init::start(&plan, stdio, &rules.descriptor()?)
            .map_err(|cause| diagnosis::explain(diagnosis::Step::MakingNamespaces, &cause))?;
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
        let writes = Arc::new(Writes { files: files.clone(), started, layout, tmpfs });
        let descriptors = command.descriptors.clone();
        Ok(Self { writes, mount_targets, init: Some(init), pipes, descriptors, proc, listener })
    }

    /// Says what was not kept, and returns whether every change was.
    fn report(&self, dropped: Dropped) -> Result<bool, Stop> {
        for complaint in &dropped.complaints {
            self.descriptors.print(2, &format!("skillcell: {complaint}\n"))?;
        }
        dropped.limit.map_or(Ok(dropped.complaints.is_empty()), Err)
    }
}

impl Drop for Jail {
    fn drop(&mut self) {
        if self.init.take().map(drop).is_some() {
            let _paused = self.writes.files.budget().pause();
            drop(self.pipes.finish());
            drop(self.report(self.writes.commit()));
        }
    }
}

fn environment(command: &Command) -> BTreeMap<String, String> {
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
    // The home is written by other programs too, and Python would run what they left there.
    set("PYTHONNOUSERSITE", "1");
    let packages = command.supplies.native_packages.as_ref().map(|_| crate::conventions::PACKAGES);
    let search = [env.get("PYTHONPATH").map(String::as_str), packages]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(":");
    env.extend((!search.is_empty()).then(|| ("PYTHONPATH".into(), search)));
    env
}
