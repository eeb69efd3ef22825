//! One call of a builtin or utility: its arguments, input and output.

use std::rc::Rc;

use crate::shell::{Outcome, Shell, Stop};
use crate::system::files::{self, About};
use crate::system::replace::Replacement;
use crate::system::stream::Stream;
use crate::system::tasks::{self, Boxed};
use crate::text::{self, Locale};

/// Output is passed on at this size, and whenever the command waits or ends.
const OUTPUT_BUFFER: usize = 32 * 1024;

pub(crate) type Command = for<'a, 'b> fn(&'a mut Call<'b>) -> Boxed<'a, Outcome>;

/// Defines `find` and `NAMES` from a table of command names and their functions.
macro_rules! commands {
    (immediate { $($($name:literal)|+ => $function:path,)* } waiting { $($($async_name:literal)|+ => $async_function:path,)* }) => {
        /// One a line.
        #[allow(dead_code, reason = "the host needs only the utilities' names")]
        pub(crate) const NAMES: &str = concat!($($($name, "\n",)+)* $($($async_name, "\n",)+)*);

        pub(crate) fn find(name: &str) -> Option<$crate::call::Command> {
            Some(match name {
                $($($name)|+ => |call| $crate::call::finished($function(call)),)*
                $($($async_name)|+ => |call| Box::pin($async_function(call)),)*
                _ => return None,
            })
        }
    };
}
pub(crate) use commands;

pub(crate) fn finished<'a>(outcome: Outcome) -> Boxed<'a, Outcome> {
    Box::pin(std::future::ready(outcome))
}

pub(crate) struct Call<'a> {
    pub(crate) shell: &'a mut Shell,
    pub(crate) name: &'a str,
    pub(crate) args: &'a [String],
    pub(crate) status: i32,
    /// The status that an error gives.
    pub(crate) failure: i32,
    pub(crate) builtin: bool,
    /// How records are decoded.
    pub(crate) locale: Locale,
    output: Vec<u8>,
}

impl<'a> Call<'a> {
    pub(crate) async fn run(
        shell: &'a mut Shell,
        command: Command,
        words: &'a [String],
        builtin: bool,
    ) -> Outcome<i32> {
        let name = files::base_name(&words[0]);
        let mut call = Self {
            shell,
            name,
            args: &words[1..],
            status: 0,
            failure: 1,
            builtin,
            locale: Locale::Utf8,
            output: Vec::new(),
        };
        let outcome = command(&mut call).await;
        match call.flush().await.and(outcome) {
            Err(Stop::Error(message)) => call.warn(&message),
            Err(Stop::Exit(status)) if !builtin => call.status = status,
            outcome => outcome?,
        }
        Ok(call.status)
    }

    /// For a utility that tells characters from bytes.
    pub(crate) fn follow_locale(&mut self) {
        self.locale = Locale::of(|name| self.shell.exported(name));
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.output.extend_from_slice(bytes);
    }

    pub(crate) fn print(&mut self, text: &str) {
        self.write(&text::encode(text));
    }

    pub(crate) fn println(&mut self, text: &str) {
        self.print(text);
        self.output.push(b'\n');
    }

    /// Passes the output on without waiting for a pipe to empty.
    pub(crate) fn send(&mut self) -> Outcome {
        if self.output.is_empty() {
            return Ok(());
        }
        let written = self.shell.descriptor(1).and_then(|stream| stream.write(&self.output));
        self.output.clear();
        Ok(written?)
    }

    pub(crate) fn take_unsent(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }

    pub(crate) async fn flush(&mut self) -> Outcome {
        if !self.output.is_empty() {
            self.send()?;
            self.shell.descriptor(1)?.room().await;
        }
        Ok(())
    }

    pub(crate) fn is_full(&self) -> bool {
        self.output.len() >= OUTPUT_BUFFER
    }

    /// To be called in a loop that writes without reading.
    pub(crate) async fn pace(&mut self) -> Outcome {
        if self.is_full() {
            self.flush().await?;
            tasks::take_turns().await;
        }
        Ok(())
    }

    /// Reports a failure and carries on.
    pub(crate) fn warn(&mut self, message: &str) {
        self.note(message);
        self.status = self.failure;
    }

    pub(crate) fn note(&mut self, message: &str) {
        if let Err(Stop::Error(failure)) = self.send() {
            self.warn(&failure);
        }
        let message = format!("{}: {message}", self.name);
        if self.builtin { self.shell.warn(&message) } else { self.shell.print_error(&(message + "\n")) }
    }

    /// The value of a result, after reporting its error if it has one.
    pub(crate) fn checked<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.inspect_err(|message| self.warn(message)).ok()
    }

    /// Whether an operand is the file that standard output writes to.
    pub(crate) fn is_output(&self, name: &str) -> bool {
        let output = self.shell.descriptor(1).ok().filter(|output| output.path().is_some());
        let path = if name == "-" {
            self.shell.descriptor(0).ok().and_then(|input| input.path().map(str::to_owned))
        } else {
            Some(self.shell.path(name))
        };
        output.zip(path).is_some_and(|(output, path)| output.is_file_at(&path))
    }

    /// Opens an operand for reading; `-` is standard input. A file that is also the output is read
    /// as it is now, or the command would never reach its end.
    pub(crate) fn open(&self, name: &str) -> Result<Rc<Stream>, String> {
        let input = self.open_live(name)?;
        match input.path() {
            Some(path) if self.is_output(name) => std::fs::read(path).map(Stream::memory).about(name),
            _ => Ok(input),
        }
    }

    fn open_live(&self, name: &str) -> Result<Rc<Stream>, String> {
        if name == "-" { self.shell.descriptor(0) } else { self.shell.open(name, "<") }.about(name)
    }

    /// As `open`, where a folder is an error.
    pub(crate) fn open_file(&self, name: &str) -> Result<Rc<Stream>, String> {
        let input = self.open(name)?;
        if input.is_folder() { Err(format!("{name}: Is a directory")) } else { Ok(input) }
    }

    /// As `open_file`, for a command that needs only the bytes. A small file then takes one call to the host.
    pub(crate) fn open_contents(&self, name: &str) -> Result<Rc<Stream>, String> {
        let whole = (name != "-").then(|| crate::host::contents::read(&self.shell.path(name))).flatten();
        whole.map_or_else(|| self.open_file(name), |bytes| Ok(Stream::memory(bytes)))
    }

    /// As `open_file`, for commands that go on to their other operands.
    pub(crate) fn try_open(&mut self, name: &str) -> Option<Rc<Stream>> {
        self.checked(self.open_file(name))
    }

    pub(crate) async fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        self.open_contents(name)?.read_to_end().await.about(name)
    }

    /// Writes a whole file, or leaves it as it was. `-` is standard output.
    pub(crate) fn save(&mut self, name: &str, bytes: &[u8]) -> Outcome {
        if name == "-" {
            self.write(bytes);
            return Ok(());
        }
        let path = self.shell.path(name);
        let old = std::fs::metadata(&path).ok();
        let is_special = old.as_ref().is_some_and(|old| !old.is_file()) || name.is_empty();
        if is_special || self.shell.stream_named(&path).is_some() {
            return Ok(self.shell.open(name, ">").and_then(|stream| stream.write(bytes)).about(name)?);
        }
        let mode = if old.is_some() {
            // A rename would replace even a file that may not be written.
            std::fs::File::options().write(true).open(&path).about(name)?;
            files::mode(&path)
        } else {
            0o666 & !self.shell.umask
        };
        Ok(Replacement::of_bytes(bytes, mode).put(&files::resolve_links(&path)).about(name)?)
    }

    /// A program that is given as a file, as to `awk -f`.
    pub(crate) async fn read_code(&self, name: &str) -> Result<String, String> {
        self.shell.read_code(if name == "-" { "/dev/stdin" } else { name }).await
    }

    /// The next piece of `input`, of at most `limit` bytes.
    pub(crate) async fn chunk(&mut self, input: &Stream, limit: usize) -> Outcome<Option<Vec<u8>>> {
        if input.buffered() == 0 {
            self.flush().await?;
            input.fill().await?;
        }
        Ok(Some(input.consume(limit, <[u8]>::to_vec)).filter(|bytes| !bytes.is_empty()))
    }

    /// The next record without its delimiter, and whether it had one.
    pub(crate) async fn record(&mut self, input: &Stream, delimiter: u8) -> Outcome<Option<(String, bool)>> {
        let length = match input.record_length(delimiter, 0) {
            Some(length) => length,
            None => {
                self.flush().await?;
                input.fill_record(delimiter).await?
            }
        };
        let split = |bytes: &[u8]| {
            let body = bytes.strip_suffix(&[delimiter]);
            (self.locale.decode(body.unwrap_or(bytes)).into(), body.is_some())
        };
        Ok((length > 0).then(|| input.consume(length, split)))
    }

    /// Waits for whole records, and gives the length of all that are buffered. It is zero at the end.
    pub(crate) async fn records_in_hand(&mut self, input: &Stream, delimiter: u8) -> Outcome<usize> {
        self.flush().await?;
        let first = input.fill_record(delimiter).await?;
        Ok(input.peek(|bytes| memchr::memrchr(delimiter, bytes)).map_or(first, |last| last + 1))
    }

    /// As `for_records`, but quicker, for a command that needs only their bytes.
    pub(crate) async fn for_lines(
        &mut self,
        names: &[String],
        delimiter: u8,
        mut each: impl FnMut(&mut Self, &[u8]),
    ) -> Outcome {
        for name in names {
            let Some(input) = self.checked(self.open_contents(name)) else { continue };
            while let length @ 1.. = self.records_in_hand(&input, delimiter).await? {
                input.consume(length, |bytes| {
                    let (mut start, unended) = (0, (bytes[length - 1] != delimiter).then_some(length));
                    for end in memchr::memchr_iter(delimiter, bytes).chain(unended) {
                        each(self, &bytes[std::mem::replace(&mut start, end + 1)..end]);
                    }
                });
            }
        }
        Ok(())
    }

    /// Calls `each` with every record of the named inputs, as they arrive.
    pub(crate) async fn for_records(
        &mut self,
        names: &[String],
        delimiter: u8,
        each: &mut dyn FnMut(&mut Self, String, bool) -> Outcome,
    ) -> Outcome {
        for name in names {
            let Some(input) = self.try_open(name) else { continue };
            while let Some((record, ended)) = self.record(&input, delimiter).await? {
                each(self, record, ended)?;
            }
        }
        Ok(())
    }

    pub(crate) async fn all_records(&mut self, names: &[String], delimiter: u8) -> Outcome<Vec<String>> {
        let mut records = Vec::new();
        self.for_records(names, delimiter, &mut |_, record, _| {
            records.push(record);
            Ok(())
        })
        .await?;
        Ok(records)
    }
}
