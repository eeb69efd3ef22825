//! Awk's records, fields, files and commands.

use std::rc::Rc;

use super::syntax::Slot;
use super::value::Value;
use super::{Machine, Run, Special};
use crate::regex::{Regex, Syntax};
use crate::system::files::About;
use crate::system::stream::Stream;
use crate::system::tasks;
use crate::text::{decode, encode};

pub(super) enum Sink {
    File(Rc<Stream>),
    Command(Vec<u8>),
}

/// Waits in place, while the other tasks go on.
pub(super) fn wait<T>(future: impl Future<Output = Run<T>>) -> Run<T> {
    tasks::block_on(future).ok_or("cannot wait for input here")?
}

pub(super) fn split_by_regex(text: &str, regex: &Regex) -> Run<Vec<Value>> {
    let mut start = 0;
    let gaps = regex.all(text, usize::MAX)?.into_iter().map(|(gap, _)| gap).filter(|gap| !gap.is_empty());
    let ends = gaps.chain((!text.is_empty()).then_some(text.len()..text.len()));
    Ok(ends.map(|gap| Value::Input(text[std::mem::replace(&mut start, gap.end)..gap.start].into())).collect())
}

pub(super) fn split(text: &str, separator: &str) -> Run<Vec<Value>> {
    let input = |field: &str| Value::Input(field.into());
    Ok(match separator.chars().count() {
        _ if text.is_empty() => Vec::new(),
        0 => text.split_inclusive(|_| true).map(input).collect(),
        1 if separator == " " => {
            text.split([' ', '\t', '\n']).filter(|field| !field.is_empty()).map(input).collect()
        }
        1 => text.split(separator).map(input).collect(),
        _ => split_by_regex(text, &*Regex::posix(separator, Syntax::Extended, true, false)?)?,
    })
}

impl Machine<'_, '_> {
    pub(super) fn set_record(&mut self, record: Rc<str>) {
        (self.record, self.fields, self.separator) = (record, None, self.special(Special::Fs).plain_text());
    }

    pub(super) fn fields(&mut self) -> Run<&mut Vec<Value>> {
        if self.fields.is_none() {
            // In paragraph mode a newline also separates fields.
            let paragraphs = self.special(Special::Rs).plain_text().is_empty();
            let lines = self.record.split(|c| paragraphs && c == '\n');
            self.fields = Some(
                lines
                    .map(|line| split(line, &self.separator))
                    .reduce(|all, more| Ok([all?, more?].concat()))
                    .transpose()?
                    .unwrap_or_default(),
            );
        }
        Ok(self.fields.get_or_insert_default())
    }

    /// Changes the fields, and rebuilds the record from them.
    pub(super) fn edit_fields(&mut self, edit: impl FnOnce(&mut Vec<Value>)) -> Run {
        edit(self.fields()?);
        let texts: Vec<_> = self.fields.iter().flatten().map(|field| self.text(field)).collect();
        self.record = texts.join(&self.special(Special::Ofs).plain_text()).into();
        Ok(())
    }

    async fn read_record(&mut self, input: &Stream) -> Run<Option<String>> {
        let separator = self.special(Special::Rs).plain_text();
        match separator.as_bytes() {
            [delimiter] => Ok(self.call.record(input, *delimiter).await?.map(|(record, _)| record)),
            [] => {
                let mut lines = Vec::new();
                while let Some((line, _)) = self.call.record(input, b'\n').await?
                    && (lines.is_empty() || !line.is_empty())
                {
                    lines.extend((!line.is_empty()).then_some(line));
                }
                Ok((!lines.is_empty()).then(|| lines.join("\n")))
            }
            _ => {
                let text = decode(&input.peek_to_end().await?);
                let gap = Regex::posix(&separator, Syntax::Extended, true, false)?
                    .find(&text, 0)?
                    .filter(|gap| !gap.is_empty())
                    .unwrap_or(text.len()..text.len());
                input.consume(encode(&text[..gap.end]).len(), |_| ());
                Ok((!text.is_empty()).then(|| text[..gap.start].into()))
            }
        }
    }

    /// Moves to the next operand that is a file; false when there is none.
    fn open_next(&mut self) -> Run<bool> {
        let mut name = None;
        while name.is_none() && (self.next_operand as f64) < self.special(Special::Argc).number() {
            let operand = self
                .array(Slot::Global(Special::Argv as usize))?
                .borrow()
                .get(&*self.next_operand.to_string())
                .map(Value::plain_text);
            self.next_operand += 1;
            name = operand.filter(|operand| !operand.is_empty() && !self.assign_operand(operand));
        }
        if std::mem::replace(&mut self.read_a_file, true) && name.is_none() {
            return Ok(false);
        }
        self.input = Some(self.call.open(name.as_deref().unwrap_or("-"))?);
        *self.special(Special::Filename) = Value::Text(name.unwrap_or("-".into()));
        *self.special(Special::Fnr) = 0.into();
        Ok(true)
    }

    pub(super) async fn next_record(&mut self) -> Run<Option<String>> {
        while (self.input.is_some() || self.open_next()?)
            && let Some(input) = self.input.clone()
        {
            if let Some(record) = self.read_record(&input).await? {
                for counter in [Special::Nr, Special::Fnr] {
                    *self.special(counter) = Value::Number(self.special(counter).number() + 1.0);
                }
                return Ok(Some(record));
            }
            self.input = None;
        }
        Ok(None)
    }

    /// The next record of a file or command; `None` if it cannot be opened.
    pub(super) fn read_from(&mut self, name: Rc<str>, is_command: bool) -> Run<Option<Option<String>>> {
        if !self.sources.contains_key(&name) {
            let stream = if is_command {
                let (output, capture) = Stream::capture();
                self.run_command(&name, Some((1, capture)))?;
                output
            } else {
                let Ok(stream) = self.call.open(&name) else { return Ok(None) };
                stream
            };
            self.sources.insert(name.clone(), stream);
        }
        let input = self.sources[&name].clone();
        wait(self.read_record(&input)).map(Some)
    }

    pub(super) fn run_command(&mut self, command: &str, redirect: Option<(i32, Rc<Stream>)>) -> Run<i32> {
        self.call.send()?;
        let mut child = self.call.shell.fork();
        child.descriptors.extend(redirect);
        wait(async move { Ok(child.run_program(&["sh".into(), "-c".into(), command.into()]).await) })
    }

    pub(super) fn write(&mut self, text: &str, target: Option<(&str, Rc<str>)>) -> Run {
        let Some((operator, name)) = target.filter(|(_, name)| !matches!(&**name, "/dev/stdout" | "-"))
        else {
            self.call.print(text);
            if self.call.is_full() {
                self.call.send()?
            }
            return Ok(());
        };
        if !self.sinks.contains_key(&name) {
            let sink = if operator == "|" {
                Sink::Command(Vec::new())
            } else {
                Sink::File(self.call.shell.open(&name, operator).about(&name)?)
            };
            self.sinks.insert(name.clone(), sink);
        }
        match &mut self.sinks[&name] {
            Sink::Command(bytes) => bytes.extend(encode(text).iter()),
            Sink::File(file) => file.write(&encode(text))?,
        }
        Ok(())
    }

    pub(super) fn close(&mut self, name: &str) -> Run<i32> {
        match (self.sources.remove(name), self.sinks.shift_remove(name)) {
            (_, Some(Sink::Command(bytes))) => self.run_command(name, Some((0, Stream::memory(bytes)))),
            (None, None) => Ok(-1),
            _ => Ok(0),
        }
    }

    pub(super) fn close_all(&mut self) -> Run {
        self.sinks.keys().cloned().collect::<Vec<_>>().iter().try_for_each(|name| self.close(name).map(drop))
    }
}
