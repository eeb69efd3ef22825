//! `print` and `printf`, the files and commands that they write to, and `system`.

use std::rc::Rc;

use super::syntax::Expression;
use super::value::Value;
use super::{Machine, Run, Special, wait};
use crate::system::files::About;
use crate::system::stream::Stream;
use crate::system::tasks;
use crate::text::{Locale, encode};

const FILE_BUFFER: usize = 16 * 1024;
/// After printing this much without reading, awk waits for whoever reads its output.
const MAX_UNPACED: usize = 4 << 20;

pub(super) struct Sink {
    /// A command has none, and runs when it is closed.
    file: Option<Rc<Stream>>,
    pending: Vec<u8>,
}

impl Sink {
    fn flush(&mut self) -> Run {
        if let Some(file) = self.file.as_ref().filter(|_| !self.pending.is_empty()) {
            file.write(&std::mem::take(&mut self.pending))?;
        }
        Ok(())
    }
}

impl Machine<'_, '_> {
    pub(super) fn print(
        &mut self,
        formatted: bool,
        values: &[Expression],
        target: Option<&(&str, Expression)>,
    ) -> Run {
        // A value may call a function that prints, and that must come out first.
        let mut bytes = std::mem::take(&mut self.spare_buffer);
        bytes.clear();
        match values {
            [format, values @ ..] if formatted => {
                let (format, values) = (self.string(format)?, self.values(values)?);
                bytes.extend_from_slice(&encode(&self.sprintf(&format, &values)?));
            }
            [] => bytes.extend_from_slice(&self.line().encoded()),
            _ => {
                for (at, value) in values.iter().enumerate() {
                    if at > 0 {
                        bytes.extend_from_slice(&self.field_separator.encoded());
                    }
                    match self.evaluate(value)? {
                        Value::Number(number) => {
                            bytes.extend_from_slice(self.number_text(number, Special::Ofmt).as_bytes())
                        }
                        value => bytes.extend_from_slice(&self.text(value).encoded()),
                    }
                }
            }
        }
        if !formatted {
            bytes.extend_from_slice(&self.record_separator.encoded());
        }
        let written = match target {
            None => self.write_output(&bytes),
            Some((operator, name)) => {
                self.string(name).and_then(|name| self.write_to(operator, &name, &bytes))
            }
        };
        self.spare_buffer = bytes;
        written
    }

    fn write_output(&mut self, bytes: &[u8]) -> Run {
        self.call.write(bytes);
        self.unpaced += bytes.len();
        if self.call.is_full() {
            self.call.send()?;
            if self.unpaced > MAX_UNPACED {
                self.unpaced = 0;
                // If the reader cannot run from here, the pipe grows.
                tasks::block_on(self.call.shell.descriptor(1)?.room());
            }
        }
        Ok(())
    }

    fn write_to(&mut self, operator: &str, name: &str, bytes: &[u8]) -> Run {
        match name {
            "/dev/stdout" | "-" => return self.write_output(bytes),
            "/dev/stderr" => {
                self.call.send()?;
                return Ok(self.call.shell.descriptor(2)?.write(bytes)?);
            }
            _ if self.sinks.contains_key(name) => {}
            _ => {
                self.call.send()?;
                let open = || self.call.shell.open(&Locale::Utf8.recode(name), operator).about(name);
                let file = (operator != "|").then(open).transpose()?;
                self.sinks.insert(name.into(), Sink { file, pending: Vec::new() });
            }
        }
        let sink = &mut self.sinks[name];
        sink.pending.extend_from_slice(bytes);
        if sink.pending.len() >= FILE_BUFFER { sink.flush() } else { Ok(()) }
    }

    pub(super) fn flush_files(&mut self) -> Run {
        self.sinks.values_mut().try_for_each(Sink::flush)
    }

    pub(super) fn run_command(&mut self, command: &str, redirect: Option<(i32, Rc<Stream>)>) -> Run<i32> {
        self.call.send()?;
        self.flush_files()?;
        let mut child = self.call.shell.fork();
        child.descriptors.extend(redirect);
        let words = ["sh".into(), "-c".into(), Locale::Utf8.recode(command).into()];
        wait(async move { Ok(child.run_program(&words).await) })
    }

    pub(super) fn close(&mut self, name: &str) -> Run<i32> {
        match (self.sources.swap_remove(name), self.sinks.shift_remove(name)) {
            (_, Some(Sink { file: None, pending })) => {
                self.run_command(name, Some((0, Stream::memory(pending))))
            }
            (_, Some(mut sink)) => sink.flush().map(|()| 0),
            (source, None) => Ok(source.map_or(-1, |source| source.status)),
        }
    }

    pub(super) fn close_all(&mut self) -> Run {
        // As in gawk, what the commands write comes before the last of awk's own output.
        let last = self.call.take_unsent();
        let closed = self
            .sinks
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .iter()
            .try_for_each(|name| self.close(name).map(drop));
        self.call.write(&last);
        closed
    }
}
