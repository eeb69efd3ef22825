//! The host's side of `wit/engine.wit`, and the linker that offers it with WASI.

use super::bindings::{advice, code, http, permissions, precompiled, process};
use super::children::Admitted;
use super::instance::{Guest, Running};
use super::net::Body;
use super::{Command, Input, MissingModule, Output, Stdio, Stop, files};
use crate::report::DenialKind;
use std::time::Duration;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime::{Result, StoreContextMut};

pub(super) const PROCESS: &str = "skillcell:skills/process@0.1.0";

/// Each open response is a connection, and descriptors are the process's.
const MAX_OPEN_RESPONSES: usize = 64;

pub(super) fn linker(engine: &wasmtime::Engine) -> Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    linker.allow_shadowing(true);
    files::add_to_linker(&mut linker)?;
    http::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    permissions::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    precompiled::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    code::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    advice::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;

    // By hand, because `spawn` needs the store's fuel and the generated trait hides the store.
    let mut process = linker.instance(PROCESS)?;
    process.func_wrap_async("spawn", |store, (command,)| {
        Box::new(async { Ok((spawn(store, command).await?,)) })
    })?;
    process.func_wrap("which", |store, (name,): (String,)| {
        let running = store.data().running();
        Ok((running.sandbox.which(running.holder, &name),))
    })?;
    process.func_wrap("starts-apart", |store, (argv, cwd): (Vec<String>, String)| {
        let running = store.data().running();
        Ok((running.sandbox.starts_apart(running.holder, argv, &cwd),))
    })?;
    process.func_wrap("exit", |_, (code,): (i32,)| -> Result<()> { Err(Stop::Exit(code).into()) })?;
    Ok(linker)
}

async fn spawn(
    mut store: StoreContextMut<'_, Guest>,
    command: process::Command,
) -> Result<Result<process::Completion, process::SpawnError>> {
    let parent = store.data().running();
    let sandbox = parent.sandbox.clone();
    let pipes = [(); 2].map(|()| Output::pipe(sandbox.budget()));
    let output = |output| match output {
        process::Output::ParentStdout => parent.stdio.stdout.clone(),
        process::Output::ParentStderr => parent.stdio.stderr.clone(),
        process::Output::CaptureStdout => pipes[0].clone(),
        process::Output::CaptureStderr => pipes[1].clone(),
        process::Output::Discard => Output::discard(),
    };
    let (given, stdin) = match command.stdin {
        process::Input::Inherit => (0, parent.stdio.stdin.clone()),
        process::Input::Bytes(bytes) => (bytes.len(), Input::bytes(bytes)),
    };
    let stdio = Stdio { stdin, stdout: output(command.stdout), stderr: output(command.stderr) };
    // While the child runs, the host holds its input, and a few copies of its command line.
    let words = command.argv.iter().chain(command.env.iter().flat_map(|(name, value)| [name, value]));
    let line: usize = words.chain([&command.cwd]).map(|word| word.len() + size_of::<String>()).sum();
    let _held = sandbox.budget().reserve(given + 4 * line)?;
    let child = Command {
        argv: command.argv,
        env: command.env,
        cwd: command.cwd,
        stdio: stdio.clone(),
        depth: parent.depth + 1,
        holder: parent.holder,
        supplies: parent.supplies.clone(),
    };
    let admitted = match sandbox.admit_child(child).await? {
        Ok(admitted) => admitted,
        Err(refusal) => return Ok(Err(refusal)),
    };

    sandbox.budget().report_fuel_left(store.get_fuel()?);
    let timeout = command.timeout_ms.map_or(Duration::MAX, Duration::from_millis);
    let ended = match admitted {
        Admitted::Start(program, child) => sandbox.run(program, *child, timeout).await,
        Admitted::Ended(code) => Ok(Some(code)),
    };
    store.set_fuel(sandbox.budget().fuel_left())?;

    // The codes that a shell shows for SIGKILL and SIGABRT.
    let (exit_code, timed_out) = match ended {
        Ok(Some(code)) => (code, false),
        Ok(None) => (137, true),
        Err(Stop::Crash(reason)) => {
            stdio.stderr.put(format!("skillcell: a child process crashed: {reason}\n").as_bytes())?;
            (134, false)
        }
        Err(refusal @ Stop::NoJail(_)) => return Ok(Err(process::SpawnError::Refused(refusal.to_string()))),
        Err(limit) => return Err(limit.into()),
    };
    let stdin_read = given.saturating_sub(stdio.stdin.unread().await) as u64;
    let [stdout, stderr] = pipes.map(|pipe| pipe.take().bytes);
    Ok(Ok(process::Completion { exit_code, stdout, stderr, timed_out, stdin_read }))
}

impl http::Host for Guest {
    async fn send(&mut self, request: http::Request) -> Result<Result<http::Response, http::HttpError>> {
        if self.table.iter_mut().filter(|entry| entry.is::<Body>()).count() >= MAX_OPEN_RESPONSES {
            let message = format!("more than {MAX_OPEN_RESPONSES} responses are open at once");
            return Ok(Err(http::HttpError::Failed(message)));
        }
        let (sandbox, holder) = (self.running().sandbox.clone(), self.running().holder);
        let network = &sandbox.grants(holder).network;
        let held = network.reserve_for(&request)?;
        Ok(match network.send(request, held).await {
            Ok(reply) => {
                let body = self.table.push(reply.body)?;
                Ok(http::Response {
                    status: reply.status,
                    reason: reply.reason,
                    headers: reply.headers,
                    body,
                })
            }
            Err(error) => Err(error),
        })
    }
}

impl http::HostBody for Guest {
    async fn read(&mut self, body: Resource<Body>) -> Result<Result<Vec<u8>, http::HttpError>> {
        let (sandbox, holder) = (self.running().sandbox.clone(), self.running().holder);
        Ok(sandbox.grants(holder).network.read(self.table.get_mut(&body)?).await)
    }

    fn drop(&mut self, body: Resource<Body>) -> Result<()> {
        self.table.delete(body)?;
        Ok(())
    }
}

impl permissions::Host for Guest {
    fn mode(&mut self, path: String) -> Result<Option<u32>> {
        Ok(self.files().mode(path.as_ref()))
    }

    fn set_mode(&mut self, path: String, mode: u32) -> Result<bool> {
        Ok(self.files().set_mode(path.as_ref(), mode).is_ok())
    }
}

impl code::Host for Guest {
    fn admit(&mut self, path: String, cwd: String) -> Result<Result<String, String>> {
        let Running { sandbox, holder, .. } = self.running();
        let path = sandbox.locate(*holder, &cwd, &path);
        let is_allowed = sandbox.may_load(*holder, self.files(), &path);
        Ok(if is_allowed { Ok(path.to_string_lossy().into()) } else { Err(sandbox.refuse_to_load(&path)) })
    }

    fn may_load(&mut self, path: String) -> Result<bool> {
        Ok(self.running().sandbox.may_load(self.running().holder, self.files(), path.as_ref()))
    }
}

impl precompiled::Host for Guest {
    fn lookup(&mut self, source: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let known = self.running().supplies.sources.iter().find(|known| known.text == source);
        Ok(known.and_then(|known| known.analysis.bytecode.clone()))
    }
}

impl advice::Host for Guest {
    fn missing_module(&mut self, name: String) -> Result<()> {
        if name.len() <= 200 {
            *self.running().sandbox.missing_module.lock().unwrap() = Some(MissingModule::NotFound(name));
        }
        Ok(())
    }

    fn absent_module(&mut self, name: String) -> Result<()> {
        if name.len() <= 200 {
            *self.running().sandbox.missing_module.lock().unwrap() = Some(MissingModule::Absent(name));
        }
        Ok(())
    }

    fn raw_socket(&mut self, target: String) -> Result<()> {
        let reason = "no option allows sockets, but HTTP clients can reach granted hosts";
        self.files().denials().explain(DenialKind::Net, &target, reason, None);
        Ok(())
    }
}
