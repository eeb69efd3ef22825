//! Child programs and HTTP, both of which the host carries out.

use rquickjs::convert::List;
use rquickjs::{Ctx, Exception, Object, Result};

use super::{Bytes, functions};
use crate::conventions::SIGNALS;
use crate::host::code;
use crate::host::http::{self, HttpError, Request};
use crate::host::process::{self, Command, Ending, SpawnError};

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "spawn" => spawn,
        "reap" => |child| process::reap(child).map(|ending| List(match ending {
            Ending::Exited(code) => (Some(code), None),
            Ending::Signalled(signal) => (None, Some(signal)),
        })),
        "identity" => || List(process::identity()),
        "signalNames" => || SIGNALS.to_vec(),
        "sendSignal" => process::send_signal,
        "catchSignals" => |signals| process::handle_signals(signals, 0),
        "startRequest" => start_request,
        "takeHead" => take_head,
        "readBody" => |ctx: Ctx, request| http::read(request).map(|piece| piece.map(Bytes)).map_err(|error| http_error(&ctx, error)),
        "closeRequest" => http::close,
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

fn pairs(options: &Object, key: &str) -> Result<impl Iterator<Item = (String, String)> + use<>> {
    Ok(options.get::<_, Vec<List<(String, String)>>>(key)?.into_iter().map(|pair| pair.0))
}

fn spawn(ctx: Ctx, options: Object) -> Result<u32> {
    let descriptors: Vec<List<(u32, u32)>> = options.get("descriptors")?;
    let command = Command {
        argv: options.get("argv")?,
        env: pairs(&options, "env")?.collect(),
        cwd: options.get("cwd")?,
        descriptors: descriptors.into_iter().map(|pair| pair.0).collect(),
        is_tied: false,
    };
    process::spawn(&command).map_err(|error| match error {
        SpawnError::NotFound => coded_error(&ctx, "ENOENT", "ENOENT"),
        SpawnError::Busy(reason) => coded_error(&ctx, "EAGAIN", &reason),
        SpawnError::Refused(reason) => coded_error(&ctx, "EACCES", &reason),
    })
}

fn http_error(ctx: &Ctx, error: HttpError) -> rquickjs::Error {
    match error {
        HttpError::Denied(reason) => coded_error(ctx, "EACCES", &reason),
        HttpError::Timeout => coded_error(ctx, "ETIMEDOUT", "the request timed out"),
        HttpError::Failed(reason) => coded_error(ctx, "ECONNREFUSED", &reason),
    }
}

fn start_request(ctx: Ctx, options: Object) -> Result<u32> {
    let request = Request {
        method: options.get("method")?,
        url: options.get("url")?,
        headers: pairs(&options, "headers")?.map(|(name, value)| (name, value.into())).collect(),
        body: options.get::<_, Bytes>("body")?.0,
        timeout_ms: None,
    };
    http::start(&request).map_err(|error| http_error(&ctx, error))
}

/// The status, reason and headers, if they have come.
fn take_head<'js>(ctx: Ctx<'js>, request: u32) -> Result<Option<Object<'js>>> {
    let head = http::take_head(request).map_err(|error| http_error(&ctx, error))?;
    let Some(http::Head { status, reason, headers }) = head else { return Ok(None) };
    let latin1 = |bytes: Vec<u8>| bytes.into_iter().map(char::from).collect::<String>();
    let response = Object::new(ctx)?;
    response.set("status", status)?;
    response.set("reason", reason)?;
    response.set(
        "headers",
        headers.into_iter().map(|(name, value)| List((name, latin1(value)))).collect::<Vec<_>>(),
    )?;
    Ok(Some(response))
}
