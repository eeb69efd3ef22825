//! Child programs and HTTP, both of which the host carries out.

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Exception, Object, Result};

use super::{Bytes, functions};
use crate::host::code;
use crate::host::http::{self, HttpError, Request};
use crate::host::process::{self, Command, Input, Output, SpawnError};

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "spawn" => spawn,
        "send" => send,
        "admit" => admit,
    }
}

fn coded_error(ctx: &Ctx, code: &str, message: &str) -> rquickjs::Error {
    let error = Exception::from_message(ctx.clone(), message)
        .and_then(|error| error.set("code", code).map(|()| error));
    error.map_or_else(|failure| failure, Exception::throw)
}

/// Throws unless this program may load the file as code.
fn admit(ctx: Ctx, file: String) -> Result<()> {
    code::admit(&file, "/").map(drop).map_err(|reason| coded_error(&ctx, "ERR_ACCESS_DENIED", &reason))
}

fn timeout(options: &Object) -> Result<Option<u64>> {
    Ok(options
        .get::<_, Option<f64>>("timeout")?
        .filter(|milliseconds| *milliseconds > 0.0)
        .map(|milliseconds| milliseconds.ceil() as u64))
}

fn pairs(options: &Object, key: &str) -> Result<impl Iterator<Item = (String, String)> + use<>> {
    Ok(options.get::<_, Vec<List<(String, String)>>>(key)?.into_iter().map(|pair| pair.0))
}

/// Gives the exit code, both outputs, and whether the time ran out.
fn spawn(ctx: Ctx, options: Object) -> Result<List<(i32, Bytes, Bytes, bool)>> {
    let output = |key: &str, captured| {
        options.get::<_, String>(key).map(|target| match target.as_str() {
            "stdout" => Output::ParentStdout,
            "stderr" => Output::ParentStderr,
            "ignore" => Output::Discard,
            _ => captured,
        })
    };
    let command = Command {
        argv: options.get("argv")?,
        env: pairs(&options, "env")?.collect(),
        cwd: options.get("cwd")?,
        stdin: options
            .get::<_, Option<Bytes>>("input")?
            .map_or(Input::Inherit, |input| Input::Bytes(input.0)),
        stdout: output("stdout", Output::CaptureStdout)?,
        stderr: output("stderr", Output::CaptureStderr)?,
        timeout_ms: timeout(&options)?,
    };
    match process::spawn(&command) {
        Ok(done) => Ok(List((done.exit_code, Bytes(done.stdout), Bytes(done.stderr), done.timed_out))),
        Err(SpawnError::NotFound) => Err(coded_error(&ctx, "ENOENT", "ENOENT")),
        Err(SpawnError::Refused(reason)) => Err(coded_error(&ctx, "EACCES", &reason)),
    }
}

fn http_error(ctx: &Ctx, error: HttpError) -> rquickjs::Error {
    match error {
        HttpError::Denied(reason) => coded_error(ctx, "EACCES", &reason),
        HttpError::Timeout => coded_error(ctx, "ETIMEDOUT", "the request timed out"),
        HttpError::Failed(reason) => coded_error(ctx, "ECONNREFUSED", &reason),
    }
}

/// Gives the status, reason and headers, and a function that reads the body piece by piece.
fn send<'js>(ctx: Ctx<'js>, options: Object<'js>) -> Result<Object<'js>> {
    let request = Request {
        method: options.get("method")?,
        url: options.get("url")?,
        headers: pairs(&options, "headers")?.map(|(name, value)| (name, value.into())).collect(),
        body: options.get::<_, Bytes>("body")?.0,
        timeout_ms: timeout(&options)?,
    };
    let http::Response { status, reason, headers, body } =
        http::send(&request).map_err(|error| http_error(&ctx, error))?;
    let latin1 = |bytes: Vec<u8>| bytes.into_iter().map(char::from).collect::<String>();
    let response = Object::new(ctx)?;
    response.set("status", status)?;
    response.set("reason", reason)?;
    response.set(
        "headers",
        headers.into_iter().map(|(name, value)| List((name, latin1(value)))).collect::<Vec<_>>(),
    )?;
    response.set(
        "read",
        Func::from(move |ctx: Ctx| body.read().map(Bytes).map_err(|error| http_error(&ctx, error))),
    )?;
    Ok(response)
}
