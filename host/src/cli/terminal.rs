//! Keeps a script's output from controlling the user's terminal.

use anstream::adapter::StripBytes;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

/// One of our standard streams, unbuffered. To a file or pipe it passes every byte; to a terminal
/// it passes only text.
pub(super) struct ScriptOutput {
    file: File,
    filter: Option<Filter>,
}

#[derive(Default)]
struct Filter {
    escapes: StripBytes,
    /// The last byte was 0xC2, with which UTF-8 begins the C1 controls.
    held: bool,
}

impl ScriptOutput {
    pub(super) fn new(stream: impl AsFd) -> io::Result<Self> {
        let file = File::from(stream.as_fd().try_clone_to_owned()?);
        Ok(Self { filter: file.is_terminal().then(Filter::default), file })
    }
}

impl Filter {
    fn apply(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut text = Vec::with_capacity(bytes.len());
        for &byte in self.escapes.strip_next(bytes).flatten() {
            match (std::mem::replace(&mut self.held, byte == 0xC2), byte) {
                (true, 0xA0..=0xBF) => text.extend([0xC2, byte]),
                (true, _) | (_, 0xC2 | 0x7F) => {}
                (_, ..0x20) if !matches!(byte, b'\n' | b'\r' | b'\t') => {}
                _ => text.push(byte),
            }
        }
        text
    }
}

impl Write for ScriptOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.filter {
            Some(filter) => self.file.write_all(&filter.apply(bytes)).map(|()| bytes.len()),
            None => self.file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_text_reaches_a_terminal_however_it_is_split() {
        let output = "a\x1b[31mb\x1b]52;c;eA==\x07c\u{9b}d\x08 £é\n".as_bytes();
        for size in 1..=output.len() {
            let mut filter = super::Filter::default();
            let shown: Vec<u8> = output.chunks(size).flat_map(|piece| filter.apply(piece)).collect();
            assert_eq!(String::from_utf8(shown).unwrap(), "abcd £é\n");
        }
    }
}
