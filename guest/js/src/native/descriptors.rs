//! The host's descriptors, which other programs can share, and waiting. A failure is thrown as its code.

use rquickjs::convert::List;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};

use super::{Bytes, functions};
use crate::host::descriptors::{self, IoError, Kind, Whence};
use crate::host::events::{self, Event};

pub(super) struct Coded<T>(pub(super) std::result::Result<T, IoError>);

impl<'js, T: IntoJs<'js>> IntoJs<'js> for Coded<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let code = match self.0 {
            Ok(value) => return value.into_js(ctx),
            Err(IoError::BadDescriptor) => "EBADF",
            Err(IoError::WouldBlock) => return Ok(Value::new_undefined(ctx.clone())),
            Err(IoError::BrokenPipe) => "EPIPE",
            Err(IoError::NotSeekable) => "ESPIPE",
            Err(IoError::Invalid) => "EINVAL",
            Err(IoError::TooMany) => "EMFILE",
            Err(IoError::NoSpace) => "ENOSPC",
            Err(IoError::Other) => "EIO",
        };
        Err(ctx.throw(code.into_js(ctx)?))
    }
}

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "inherited" => descriptors::all,
        "descriptorNamed" => |path: String| crate::conventions::descriptor_named(&path),
        "pipe" => |is_bounded| Coded(descriptors::pipe(is_bounded).map(List)),
        "closeShared" => descriptors::close,
        "readShared" => |number, length| Coded(descriptors::read(number, length).map(Bytes)),
        "writeShared" => |number, Bytes(bytes): Bytes| Coded(descriptors::write(number, &bytes)),
        "seekShared" => |number, offset: f64, is_relative: bool| {
            let whence = if is_relative { Whence::Current } else { Whence::Start };
            Coded(descriptors::seek(number, offset as i64, whence).map(|position| position as f64))
        },
        "statShared" => stat,
        "wait" => wait,
    }
}

/// As `files::describe`.
fn stat(number: u32) -> Coded<Vec<f64>> {
    Coded(descriptors::describe(number).ok_or(IoError::BadDescriptor).map(|found| {
        let kind = match found.kind {
            Kind::Pipe => 0o010_000,
            Kind::Device => 0o020_000,
            Kind::File => 0o100_000,
        };
        vec![kind.into(), found.size as f64, 0.0, 0.0]
    }))
}

/// Gives the places of the events that have happened, and the signals that have come.
fn wait(events: Vec<List<(String, u32)>>, milliseconds: Option<f64>) -> List<(Vec<u32>, u32)> {
    let event = |List((kind, id)): List<(String, u32)>| match kind.as_str() {
        "readable" => Event::Readable(id),
        "writable" => Event::Writable(id),
        "ended" => Event::Ended(id),
        _ => Event::Answered(id),
    };
    let events: Vec<_> = events.into_iter().map(event).collect();
    let wakening = events::wait(&events, milliseconds.map(|milliseconds| (milliseconds * 1e6) as u64));
    List((wakening.ready, wakening.signals))
}
