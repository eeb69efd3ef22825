//! The values that jq reads. Each is parsed when it is needed, and a pipe is read no further than that.

use std::collections::VecDeque;
use std::rc::Rc;

use super::parse::{Failure, Parser};
use super::value::Json;
use crate::host::descriptors::Kind;
use crate::shell::Outcome;
use crate::system::stream::Stream;

/// With this much of a value in hand, so much more is read that parsing it again costs little.
const LARGE_VALUE: usize = 64 * 1024;

pub(super) struct Source {
    /// Standard input has none.
    pub(super) name: Option<String>,
    pub(super) stream: Rc<Stream>,
}

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) sources: VecDeque<Source>,
    /// Each line is a string.
    pub(super) is_raw: bool,
    /// How many of the sources have been read to their end.
    pub(super) whole: usize,
    /// Values that come before the sources'.
    pub(super) ready: VecDeque<Json>,
    /// Where the last value came from, and how many lines had been read there.
    pub(super) name: Option<String>,
    pub(super) line: usize,
}

/// JSON text is Unicode, so jq too replaces any other bytes.
pub(super) fn lossy(bytes: &[u8]) -> Json {
    String::from_utf8_lossy(bytes).as_ref().into()
}

impl Inputs {
    /// `None` at the end, or if more must be read first.
    pub(super) fn next(&mut self) -> Option<Result<Json, String>> {
        if let Some(value) = self.ready.pop_front() {
            return Some(Ok(value));
        }
        loop {
            let (Source { name, stream }, is_whole) = (self.sources.front()?, self.whole > 0);
            let (length, value) = stream.peek(|bytes| first_value(bytes, self.is_raw, is_whole));
            self.line += stream.consume(length, |bytes| memchr::memchr_iter(b'\n', bytes).count());
            if value.is_some() || !is_whole {
                if self.name != *name {
                    self.name.clone_from(name);
                }
                return value.map(|value| {
                    value.map_err(|reason| format!("parse error: {reason} at line {}", self.line + 1))
                });
            }
            self.sources.pop_front();
            self.whole -= 1;
            self.line *= usize::from(self.sources.is_empty());
        }
    }

    /// False at the end of the last source.
    pub(super) async fn read_more(&mut self) -> Outcome<bool> {
        let Some(Source { stream, .. }) = self.sources.get(self.whole) else { return Ok(false) };
        let wanted = match stream.buffered() {
            ..LARGE_VALUE => 0,
            _ if stream.describe().kind == Kind::File => usize::MAX,
            held => held.saturating_mul(8),
        };
        while stream.fill().await? {
            if stream.buffered() > wanted {
                return Ok(true);
            }
        }
        self.whole += 1;
        Ok(true)
    }

    pub(super) async fn read_all(&mut self) -> Outcome {
        while self.read_more().await? {}
        Ok(())
    }
}

/// Also gives how many bytes to pass over.
fn first_value(bytes: &[u8], is_raw: bool, is_whole: bool) -> (usize, Option<Result<Json, &'static str>>) {
    if is_raw {
        let end = memchr::memchr(b'\n', bytes).or((is_whole && !bytes.is_empty()).then_some(bytes.len()));
        return end.map_or((0, None), |end| (end + 1, Some(Ok(lossy(&bytes[..end])))));
    }
    let mut parser = Parser::new(bytes, is_whole);
    match parser.next() {
        Ok(value) => {
            (parser.position + usize::from(bytes.get(parser.position) == Some(&b'\n')), value.map(Ok))
        }
        Err(Failure::Unfinished) if !is_whole => (0, None),
        Err(failure) => (parser.position.max(1), Some(Err(failure.reason()))),
    }
}
