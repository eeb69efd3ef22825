//! Reads records, from the operands and for `getline`.

use std::rc::Rc;

use super::evaluate::Place;
use super::syntax::{Expression, Operand};
use super::text::Text;
use super::value::{Key, Value};
use super::{Leave, Machine, Run, Special, wait};
use crate::regex::Regex;
use crate::system::stream::Stream;
use crate::text::{Locale, unfinished_length};

/// With this much of a record in hand, each further read at least doubles it.
const LONG_RECORD: usize = 64 * 1024;

/// What ends a record.
pub(super) enum Terminator {
    Byte(u8),
    BlankLines,
    Match(Rc<Regex>),
}

pub(super) struct Reader {
    stream: Rc<Stream>,
    block: Text,
    /// Where the last record ended in the block, and where the next one starts.
    gap: std::ops::Range<usize>,
    is_spent: bool,
    /// That of the command which wrote it.
    pub(super) status: i32,
}

impl Reader {
    fn new(stream: Rc<Stream>, status: i32) -> Self {
        Self { stream, block: Text::default(), gap: 0..0, is_spent: false, status }
    }

    /// The next record, if all of it has been read.
    #[inline(always)]
    fn take(&mut self, terminator: &Terminator) -> Run<Option<Text>> {
        let (bytes, mut start) = (self.block.as_bytes(), self.gap.end);
        let newlines = |from: usize| from + bytes[from..].iter().take_while(|byte| **byte == b'\n').count();
        // A longer gap than the block shows may be coming.
        let is_whole = |gap: &std::ops::Range<usize>| gap.end < bytes.len() || self.is_spent;
        let gap = match terminator {
            Terminator::Byte(byte) => {
                memchr::memchr(*byte, &bytes[start..]).map(|at| start + at..start + at + 1)
            }
            Terminator::BlankLines => {
                start = newlines(start);
                let last = || bytes[start..].strip_suffix(b"\n").map(<[u8]>::len);
                let length = memchr::memmem::find(&bytes[start..], b"\n\n").or_else(last);
                length.map(|length| start + length..newlines(start + length)).filter(is_whole)
            }
            Terminator::Match(regex) => regex.find_nonempty(&self.block, start)?.filter(is_whole),
        };
        let rest = (self.is_spent && start < bytes.len()).then_some(bytes.len()..bytes.len());
        let Some(gap) = gap.or(rest) else { return Ok(None) };
        self.gap = gap;
        Ok(Some(self.block.slice(start..self.gap.start)))
    }

    async fn read_more(&mut self, locale: Locale) -> Run {
        let kept = &self.block[self.gap.end..];
        while {
            self.is_spent = !self.stream.fill().await?;
            !self.is_spent && kept.len() > LONG_RECORD && self.stream.buffered() < kept.len()
        } {}
        let held_back = if self.is_spent { 0 } else { self.stream.peek(unfinished_length) };
        let block = self
            .stream
            .consume(self.stream.buffered() - held_back, |bytes| [kept, &locale.decode(bytes)].concat());
        (self.block, self.gap) = (block.into(), 0..0);
        Ok(())
    }

    fn last_terminator(&self) -> Value {
        Value::Text(self.block.slice(self.gap.clone()))
    }
}

impl Machine<'_, '_> {
    pub(super) fn terminator_for(&mut self, separator: &str) -> Run<Terminator> {
        Ok(match separator.as_bytes() {
            [] => Terminator::BlankLines,
            [byte] => Terminator::Byte(*byte),
            _ => Terminator::Match(self.regex_of(separator)?),
        })
    }

    /// The next record of the operands, unless it takes a read or another file.
    #[inline(always)]
    pub(super) fn record_in_hand(&mut self) -> Run<Option<Text>> {
        let Some(reader) = &mut self.input else { return Ok(None) };
        let Some(record) = reader.take(&self.terminator)? else { return Ok(None) };
        if self.program.uses_terminator {
            self.variables[Special::Rt as usize] = reader.last_terminator();
        }
        for counter in &mut self.variables[Special::Nr as usize..=Special::Fnr as usize] {
            match counter {
                Value::Number(count) => *count += 1.0,
                other => *other = Value::Number(other.number() + 1.0),
            }
        }
        Ok(Some(record))
    }

    /// Reads on, or goes to the next file; false when there is none.
    pub(super) async fn advance(&mut self) -> Run<bool> {
        match &mut self.input {
            Some(reader) if !reader.is_spent => {
                self.call.flush().await?;
                self.unpaced = 0;
                reader.read_more(self.call.locale).await?;
                self.flush_files()?;
            }
            Some(_) => self.finish_file()?,
            None => return self.open_next(),
        }
        Ok(true)
    }

    pub(super) fn finish_file(&mut self) -> Run {
        self.input.take().map_or(Ok(()), |_| self.execute_all(&self.program.end_file))
    }

    /// The next operand that names a file. Assignments on the way are made.
    fn next_file_name(&mut self) -> Run<Option<Text>> {
        while (self.next_operand as f64) < self.special(Special::Argc).number() {
            let Value::Array(operands) = self.special(Special::Argv).clone() else { break };
            let operand = operands.borrow().0.get(&Key::from(self.next_operand)).cloned();
            let operand = self.text(operand.unwrap_or_default());
            *self.special(Special::Argind) = self.next_operand.into();
            self.next_operand += 1;
            if !operand.is_empty() && !self.assign_operand(&operand)? {
                return Ok(Some(operand));
            }
        }
        Ok(None)
    }

    fn open_next(&mut self) -> Run<bool> {
        let name = self.next_file_name()?;
        if std::mem::replace(&mut self.read_a_file, true) && name.is_none() {
            return Ok(false);
        }
        let name = name.unwrap_or("-".into());
        let opened = self.open_input(&name);
        *self.special(Special::Filename) = Value::Text(name);
        *self.special(Special::Fnr) = 0.into();
        match (self.execute_all(&self.program.begin_file), opened) {
            (Ok(()), Err(problem)) if problem.ends_with("Is a directory") => self.call.note(&problem),
            (Ok(()), opened) => self.input = Some(Reader::new(opened?, 0)),
            (Err(Leave::NextFile), Err(_)) => {}
            (Err(Leave::NextFile), Ok(_)) => self.execute_all(&self.program.end_file)?,
            (Err(other), _) => return Err(other),
        }
        Ok(true)
    }

    /// Also sets `ERRNO`.
    fn open_input(&mut self, name: &str) -> Result<Rc<Stream>, String> {
        let opened = self.call.open_file(&Locale::Utf8.recode(name));
        let reason = opened.as_ref().err().and_then(|problem| problem.rsplit(": ").next());
        *self.special(Special::Errno) = reason.unwrap_or_default().to_owned().into();
        opened
    }

    pub(super) fn getline(
        &mut self,
        place: Option<&Expression>,
        source: Option<&(Operand, bool)>,
    ) -> Run<Value> {
        let record = match source {
            Some((name, is_command)) => {
                let name = self.string(name)?;
                if !self.open_source(&name, *is_command)? {
                    return Ok(Value::Number(-1.0));
                }
                self.read_source(&name)?
            }
            None => loop {
                match self.record_in_hand()? {
                    None if wait(self.advance())? => {}
                    record => break record,
                }
            },
        };
        let Some(record) = record else { return Ok(false.into()) };
        let place = place.map_or(Ok(Place::Field(0)), |place| self.place(place))?;
        self.store(place, Value::Input(record)).map(|()| true.into())
    }

    /// False if it is a file that cannot be opened.
    fn open_source(&mut self, name: &str, is_command: bool) -> Run<bool> {
        if self.sources.contains_key(name) {
            return Ok(true);
        }
        let reader = if is_command {
            let (output, capture) = Stream::capture();
            Reader::new(output, self.run_command(name, Some((1, capture)))?)
        } else {
            self.flush_files()?;
            let Ok(stream) = self.open_input(name) else { return Ok(false) };
            Reader::new(stream, 0)
        };
        self.sources.insert(name.into(), reader);
        Ok(true)
    }

    fn read_source(&mut self, name: &str) -> Run<Option<Text>> {
        let reader = &mut self.sources[name];
        loop {
            match reader.take(&self.terminator)? {
                None if reader.is_spent => return Ok(None),
                None => wait(reader.read_more(self.call.locale))?,
                record => {
                    self.variables[Special::Rt as usize] = reader.last_terminator();
                    return Ok(record);
                }
            }
        }
    }
}
