//! Utilities that run, find or wait for other programs.

use std::cell::RefCell;
use std::rc::Rc;

use crate::builtins::{signal_name, signal_number};
use crate::call::Call;
use crate::options::number;
use crate::shell::{Outcome, Shell};
use crate::system::process::{Finally, Program};
use crate::system::stream::{Kind, Stream};
use crate::system::tasks::{self, Job};
use crate::text::{self, Escapes};

const SIGKILL: u8 = 9;
const SIGTERM: u8 = 15;

pub(super) async fn env(call: &mut Call<'_>) -> Outcome {
    call.failure = 125;
    let options = call.options("+i|ignore-environment u|unset: C|chdir: 0|null")?;
    let mut environment = if options.has("i") { Vec::new() } else { call.shell.environment() };
    environment.retain(|(name, _)| options.values("u").all(|unset| unset != name));
    let mut command = options.operands.as_slice();
    while let Some((name, value)) = command.first().and_then(|word| word.split_once('=')) {
        environment.retain(|(other, _)| other != name);
        environment.push((name.into(), value.into()));
        command = &command[1..];
    }
    if command.is_empty() {
        environment.iter().for_each(|(name, value)| {
            call.print(&format!("{name}={value}{}", if options.has("0") { '\0' } else { '\n' }))
        });
        return Ok(());
    }
    let mut child = call.shell.fork();
    child.replace_environment(environment);
    child.cwd = options
        .value("C")
        .map_or(child.cwd.clone(), |folder| crate::system::files::normalize(&child.path(folder)));
    call.status = child.run_program(command).await;
    Ok(())
}

pub(super) fn printenv(call: &mut Call) -> Outcome {
    let environment = call.shell.environment();
    if call.args.is_empty() {
        environment.iter().for_each(|(name, value)| call.println(&format!("{name}={value}")));
    }
    for name in call.args {
        match environment.iter().find(|(other, _)| other == name) {
            Some((_, value)) => call.println(value),
            None => call.status = 1,
        }
    }
    Ok(())
}

pub(super) fn which(call: &mut Call) -> Outcome {
    for name in call.options("+a")?.required()? {
        match call.shell.which(name) {
            Some(path) => call.println(&path),
            None => call.status = 1,
        }
    }
    Ok(())
}

/// `nice`, `nohup`, `setsid` and `stdbuf`, whose settings mean nothing here.
pub(super) async fn wrap(call: &mut Call<'_>) -> Outcome {
    let options = call.options("+n: i: o: e:")?;
    call.status = call.shell.run_program(options.required()?).await;
    Ok(())
}

fn seconds(text: &str) -> Result<f64, String> {
    let unit = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86_400.0)]
        .into_iter()
        .find_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let (count, scale) = unit.unwrap_or((text, 1.0));
    Ok(number::<f64>(count)? * scale)
}

pub(super) async fn sleep(call: &mut Call<'_>) -> Outcome {
    tasks::sleep(call.options("")?.required()?.iter().map(|text| seconds(text)).sum::<Result<f64, _>>()?)
        .await;
    Ok(())
}

/// Runs a program as a job of its own.
fn start(shell: &Shell, words: Vec<String>) -> Rc<Job> {
    let mut child = shell.fork_process();
    child.process.is_only_a_launcher.set(true);
    tasks::spawn(child.process.clone(), None, Box::pin(async move { child.run_program(&words).await }))
}

pub(super) async fn timeout(call: &mut Call<'_>) -> Outcome {
    call.failure = 125;
    let options = call.options("+s|signal: k|kill-after: foreground preserve-status v|verbose")?;
    let (duration, command) =
        options.operands.split_first().filter(|(_, command)| !command.is_empty()).ok_or("missing operand")?;
    let signals = [
        (seconds(duration)?, signal_number(options.value("s").unwrap_or("TERM"))?),
        (seconds(options.value("k").unwrap_or("0"))?, SIGKILL),
    ];
    let job = start(call.shell, command.to_vec());
    let mut last_sent = None;
    let watching = async {
        for (delay, signal) in signals.into_iter().take_while(|(delay, _)| *delay > 0.0) {
            if tasks::before(Some(tasks::deadline(delay)), job.wait()).await.is_none() {
                if options.has("v") {
                    let name = signal_name(signal);
                    call.shell.print_error(&format!(
                        "timeout: sending signal {name} to command '{}'\n",
                        command[0]
                    ));
                }
                job.process.signal(signal, !options.has("foreground"));
                last_sent = Some(signal);
            }
        }
        job.wait().await
    };
    let status = call.shell.process.waiting_for(Program::Shell(job.process.clone()), watching).await;
    call.status = match last_sent {
        Some(signal) if signal != SIGKILL && !options.has("preserve-status") => 124,
        _ => status,
    };
    Ok(())
}

/// Splits a line as `xargs` does. With `whole`, blanks inside it do not separate.
fn xargs_words(line: &str, whole: bool) -> Result<Vec<String>, &'static str> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.trim_start_matches([' ', '\t']).chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            (_, Some(open)) if character == open => quote = None,
            ('"' | '\'', None) => (quote, word) = (Some(character), word.or(Some(String::new()))),
            (' ' | '\t', None) if !whole => words.extend(word.take()),
            ('\\', None) => word.get_or_insert_default().extend(characters.next()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    if quote.is_none() {
        Ok(words)
    } else {
        Err("unmatched quote; by default quotes are special to xargs unless you use the -0 option")
    }
}

pub(super) async fn xargs(call: &mut Call<'_>) -> Outcome {
    let options = call.options("+0|null d|delimiter: I: i|replace? n|max-args: L|max-lines: P|max-procs: r|no-run-if-empty t|verbose a|arg-file:")?;
    let marker =
        options.value("I").or(options.value("i").map(|marker| if marker.is_empty() { "{}" } else { marker }));
    let delimiter = options
        .value("d")
        .and_then(|text| text::unescape(text, Escapes::Format).0.first().copied())
        .or(options.has("0").then_some(0));
    let mut lines = Vec::new();
    for record in
        call.all_records(&[options.value("a").unwrap_or("-").into()], delimiter.unwrap_or(b'\n')).await?
    {
        lines.extend(
            Some(if delimiter.is_some() { vec![record] } else { xargs_words(&record, marker.is_some())? })
                .filter(|words| !words.is_empty()),
        );
    }
    let mut batches: Vec<Vec<String>> = match options.number::<usize>("L")?.or(marker.map(|_| 1)) {
        Some(count) => lines.chunks(count.max(1)).map(<[_]>::concat).collect(),
        None => lines
            .concat()
            .chunks(options.number("n")?.unwrap_or(usize::MAX).max(1))
            .map(<[_]>::to_vec)
            .collect(),
    };
    batches.extend((batches.is_empty() && !options.has("r") && marker.is_none()).then(Vec::new));
    let command = if options.operands.is_empty() { vec!["echo".into()] } else { options.operands.clone() };
    let mut child = call.shell.fork();
    child.descriptors.insert(0, Stream::new(Kind::Null));
    let at_once = options.number("P")?.map_or(1, |count| if count == 0 { usize::MAX } else { count });
    let (mut batches, running) = (batches.into_iter(), RefCell::new(Vec::<Rc<Job>>::new()));
    let _if_cut_short = Finally(|| running.take().iter().for_each(|job| job.process.signal(SIGTERM, true)));
    let mut has_given_up = false;
    loop {
        let has_room = running.borrow().len() < at_once;
        if let (true, false) = (has_room, has_given_up)
            && let Some(batch) = batches.next()
        {
            let words: Vec<String> = match marker {
                Some(marker) => command.iter().map(|word| word.replace(marker, &batch[0])).collect(),
                None => [command.clone(), batch].concat(),
            };
            if options.has("t") {
                child.print_error(&(words.join(" ") + "\n"));
            }
            running.borrow_mut().push(start(&child, words));
            continue;
        }
        if running.borrow().is_empty() {
            return Ok(());
        }
        let ended =
            tasks::until(|| running.borrow_mut().extract_if(.., |job| job.status().is_some()).next()).await;
        (call.status, has_given_up) = match ended.status() {
            _ if has_given_up => continue,
            Some(status @ (126 | 127)) => (status, true),
            Some(255) => (124, true),
            Some(1..) => (123, false),
            _ => continue,
        };
    }
}
