//! Compression, one step at a time.

use std::cell::RefCell;

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use rquickjs::convert::List;
use rquickjs::{Ctx, Exception, Function, Object, Result};

use super::{Bytes, functions};

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "compressor" => compressor,
        "decompressor" => decompressor,
        "crc32" => |bytes: Bytes, start: u32| {
            let mut hasher = crc32fast::Hasher::new_with_initial(start);
            hasher.update(&bytes.0);
            hasher.finalize()
        },
    }
}

/// What a step wrote, how much it read, and whether the stream has ended.
type Step = List<(Bytes, f64, bool)>;

fn failure(ctx: &Ctx, error: impl ToString) -> rquickjs::Error {
    Exception::throw_message(ctx, &error.to_string())
}

/// A function of some input, the most to write, and zlib's number for how to flush. `wrapper` is `gzip`, `zlib` or `raw`.
fn compressor<'js>(
    ctx: Ctx<'js>,
    wrapper: String,
    window: u8,
    dictionary: Option<Bytes>,
    level: u32,
) -> Result<Function<'js>> {
    let (level, window) = (Compression::new(level.min(9)), window.clamp(9, 15));
    let mut stream = match wrapper.as_str() {
        "gzip" => Compress::new_gzip(level, window),
        _ => Compress::new_with_window_bits(level, wrapper == "zlib", window),
    };
    if let Some(Bytes(dictionary)) = dictionary.filter(|_| wrapper != "gzip") {
        stream.set_dictionary(&dictionary).map_err(|error| failure(&ctx, error))?;
    }
    let stream = RefCell::new(stream);
    Function::new(ctx, move |ctx: Ctx, Bytes(input): Bytes, room: usize, flush: usize| -> Result<Step> {
        use FlushCompress::{Finish, Full, Partial, Sync};
        let (mut stream, mut output) = (stream.borrow_mut(), Vec::with_capacity(room));
        let flush = [FlushCompress::None, Partial, Sync, Full, Finish].get(flush).copied().unwrap_or(Sync);
        let before = stream.total_in();
        let status = stream.compress_vec(&input, &mut output, flush).map_err(|error| failure(&ctx, error))?;
        Ok(List((Bytes(output), (stream.total_in() - before) as f64, status == Status::StreamEnd)))
    })
}

fn decompressor<'js>(
    ctx: Ctx<'js>,
    wrapper: String,
    window: u8,
    dictionary: Option<Bytes>,
) -> Result<Function<'js>> {
    let mut stream = match wrapper.as_str() {
        "gzip" => Decompress::new_gzip(window.clamp(9, 15)),
        _ => Decompress::new_with_window_bits(wrapper == "zlib", window.clamp(9, 15)),
    };
    if let Some(Bytes(dictionary)) = dictionary.as_ref().filter(|_| wrapper == "raw") {
        stream.set_dictionary(dictionary).map_err(|error| failure(&ctx, error))?;
    }
    let stream = RefCell::new(stream);
    Function::new(ctx, move |ctx: Ctx, Bytes(input): Bytes, room: usize| -> Result<Step> {
        let (mut stream, mut output) = (stream.borrow_mut(), Vec::with_capacity(room));
        let before = stream.total_in();
        let has_ended = match (stream.decompress_vec(&input, &mut output, FlushDecompress::None), &dictionary)
        {
            (Ok(status), _) => status == Status::StreamEnd,
            (Err(error), _) if error.needs_dictionary().is_none() => {
                return Err(failure(&ctx, error.message().unwrap_or("invalid data")));
            }
            (Err(_), None) => return Err(failure(&ctx, "Missing dictionary")),
            (Err(_), Some(Bytes(dictionary))) => stream
                .set_dictionary(dictionary)
                .map(|_| false)
                .map_err(|_| failure(&ctx, "Bad dictionary"))?,
        };
        Ok(List((Bytes(output), (stream.total_in() - before) as f64, has_ended)))
    })
}
