//! Has the host run a program, with this shell's descriptors.

use std::fs;
use std::rc::Rc;

use super::{Outcome, Shell, status_for};
use crate::conventions::descriptor_named;
use crate::host::events::Event;
use crate::host::process::{self, Command, Ending, SpawnError};
use crate::system::pipe::End;
use crate::system::process::Program;
use crate::system::stream::{Kind, Stream};
use crate::system::{files, tasks};
use crate::text;

/// How many seconds to wait before each new try, when the run has too many programs. bash does the same.
const RETRIES: [f64; 4] = [0.1, 0.2, 0.4, 0.8];

/// A file that stands in for `<(...)` or `>(...)`, which a jailed program could not open.
struct StandIn {
    path: String,
    /// Where its contents go when the program has ended.
    output: Option<Rc<Stream>>,
}

impl Shell {
    pub(super) async fn spawn(&mut self, mut argv: Vec<String>) -> Outcome<i32> {
        let name = argv[0].clone();
        if argv.iter().any(|word| word.contains(text::is_raw)) {
            return Err(format!("{name}: an argument is not UTF-8, which this sandbox cannot pass on").into());
        }
        let stand_ins = self.make_stand_ins(&mut argv).await?;
        let (mut descriptors, mut channels) = (Vec::new(), Vec::new());
        for (number, stream) in &self.descriptors {
            let channel = stream.share()?;
            descriptors.push((*number as u32, channel.number));
            channels.push(channel);
        }
        let command =
            Command { argv, env: self.environment(), cwd: self.cwd.clone(), descriptors, is_tied: true };
        let mut retries = RETRIES.into_iter();
        let child = loop {
            crate::host::permissions::set_umask(self.umask);
            match tasks::off_the_clock(|| process::spawn(&command)) {
                Ok(child) => break child,
                Err(SpawnError::Busy(_)) if let Some(seconds) = retries.next() => tasks::sleep(seconds).await,
                Err(SpawnError::Busy(reason) | SpawnError::Refused(reason)) => {
                    return Err(format!("{name}: {reason}").into());
                }
                Err(SpawnError::NotFound) => {
                    let reason =
                        if name.contains('/') { "No such file or directory" } else { "command not found" };
                    self.warn(&format!("{name}: {reason}"));
                    return Ok(127);
                }
            }
        };
        drop((command, channels));
        let ended = tasks::until(|| process::reap(child).or_else(|| tasks::watch(Event::Ended(child))));
        let ending = self.process.waiting_for(Program::OnHost(child), self.while_alive(ended)).await?;
        for StandIn { path, output } in stand_ins {
            output.map_or(Ok(()), |stream| stream.write(&fs::read(&path)?))?;
            fs::remove_file(path)?;
        }
        Ok(match ending {
            Ending::Exited(code) => code.into(),
            Ending::Signalled(signal) => status_for(signal),
        })
    }

    async fn make_stand_ins(&self, argv: &mut [String]) -> Outcome<Vec<StandIn>> {
        let mut stand_ins = Vec::new();
        let is_substitution = |word: &str| descriptor_named(word).is_some_and(|number| number > 2);
        for word in argv.iter_mut().filter(|word| is_substitution(word)) {
            let Some(stream) = self.stream_named(word) else { continue };
            *word = files::join(self.get("TMPDIR").unwrap_or("/tmp"), &files::random_name(12));
            let is_output = matches!(stream.kind, Kind::Pipe(_, End::Writing));
            let bytes = if is_output { Vec::new() } else { self.while_alive(stream.read_to_end()).await?? };
            fs::write(&*word, bytes)?;
            stand_ins.push(StandIn { path: word.clone(), output: is_output.then_some(stream) });
        }
        Ok(stand_ins)
    }
}
