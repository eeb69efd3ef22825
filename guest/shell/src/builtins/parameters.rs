//! Builtins for options and positional parameters.

use std::rc::Rc;

use crate::call::Call;
use crate::options::number;
use crate::shell::{Outcome, SET_OPTIONS, Settings, Value};
use crate::text::quote_if_needed;

pub(super) fn set(call: &mut Call) -> Outcome {
    call.failure = 2;
    let lines: Vec<String> = match call.args {
        [] => call
            .shell
            .all_variables()
            .into_iter()
            .filter_map(|(name, variable)| match &variable.value {
                Value::Unset => None,
                Value::Text(text) => Some(format!("{name}={}", quote_if_needed(text))),
                array => Some(format!("{name}={}", super::declare::array_text(array))),
            })
            .collect(),
        [flag] if flag == "-o" || flag == "+o" => SET_OPTIONS
            .iter()
            .map(|(name, _)| show(name, call.shell.settings.is_on(name), flag == "+o", true))
            .collect(),
        args => {
            let mut rest = args.iter().peekable();
            let mut replace = false;
            while !replace && let Some(flags) = rest.next_if(|arg| arg.starts_with(['-', '+'])) {
                replace = flags == "--" || flags == "-" && rest.peek().is_some();
                if flags == "-" {
                    (call.shell.settings.xtrace, call.shell.settings.verbose) = (false, false);
                }
                if !replace {
                    call.shell.settings.apply(flags, &mut rest)?;
                }
            }
            if replace || rest.peek().is_some() {
                call.shell.arguments = Rc::new(rest.cloned().collect());
            }
            Vec::new()
        }
    };
    lines.iter().for_each(|line| call.println(line));
    Ok(())
}

fn show(name: &str, on: bool, as_command: bool, of_set: bool) -> String {
    match (as_command, of_set) {
        (false, _) => format!("{name:<15}\t{}", if on { "on" } else { "off" }),
        (true, true) => format!("set {}o {name}", if on { '-' } else { '+' }),
        (true, false) => format!("shopt -{} {name}", if on { 's' } else { 'u' }),
    }
}

pub(super) fn shopt(call: &mut Call) -> Outcome {
    let options = call.options("+s u q p o")?;
    if options.operands.is_empty() {
        for name in Settings::names(options.has("o")) {
            let on = call.shell.settings.is_on(name);
            if options.last_of(&["s", "u"]).is_none_or(|choice| on == (choice == "s")) {
                call.println(&show(name, on, options.has("p"), options.has("o")));
            }
        }
    }
    for name in &options.operands {
        let setting =
            call.shell.settings.by_name(name).ok_or_else(|| {
                format!("{name}: invalid shell option name, or not supported in this sandbox")
            })?;
        if let Some(choice) = options.last_of(&["s", "u"]) {
            *setting = choice == "s";
            continue;
        }
        let on = *setting;
        call.status |= i32::from(!on);
        if !options.has("q") {
            call.println(&show(name, on, options.has("p"), options.has("o")));
        }
    }
    Ok(())
}

pub(super) fn shift(call: &mut Call) -> Outcome {
    let count = call.args.first().map_or(Ok(1), |text| number(text))?;
    if count > call.shell.arguments.len() {
        call.status = 1;
    } else {
        Rc::make_mut(&mut call.shell.arguments).drain(..count);
    }
    Ok(())
}

pub(super) fn getopts(call: &mut Call) -> Outcome {
    let [specification, name, given @ ..] = call.args else {
        return Err("usage: getopts optstring name [arg ...]".into());
    };
    let shell = &mut *call.shell;
    let args = if given.is_empty() { shell.arguments.to_vec() } else { given.to_vec() };
    let mut index = shell.get("OPTIND").and_then(|text| text.parse().ok()).unwrap_or(1_usize).max(1);
    let mut offset = if shell.option_position.0 == index { shell.option_position.1.max(1) } else { 1 };
    let word = args.get(index - 1).map_or("", String::as_str);
    let (mut result, mut argument) = ('?', None);
    match word
        .get(offset..)
        .and_then(|rest| rest.chars().next())
        .filter(|_| word.starts_with('-') && word != "--")
    {
        None => {
            index = (index + usize::from(word == "--")).min(args.len() + 1);
            call.status = 1;
        }
        Some(letter) => {
            offset += letter.len_utf8();
            let rest = &word[offset..];
            let entry = specification
                .find(letter)
                .filter(|_| letter != ':')
                .map(|at| &specification[at + letter.len_utf8()..]);
            let takes_value = entry.is_some_and(|after| after.starts_with(':'));
            if takes_value {
                argument = if rest.is_empty() {
                    args.get(index).cloned().inspect(|_| index += 1)
                } else {
                    Some(rest.into())
                };
            }
            if takes_value || rest.is_empty() {
                (index, offset) = (index + 1, 1);
            }
            if entry.is_some() && takes_value == argument.is_some() {
                result = letter;
            } else if specification.starts_with(':') {
                (result, argument) = (if takes_value { ':' } else { '?' }, Some(letter.into()));
            } else if shell.get("OPTERR") != Some("0") {
                let problem = if takes_value { "option requires an argument" } else { "illegal option" };
                shell.print_error(&format!("{}: {problem} -- {letter}\n", shell.name));
            }
        }
    }
    match argument {
        Some(argument) => shell.set("OPTARG", argument)?,
        None => shell.forget("OPTARG"),
    }
    shell.set("OPTIND", index.to_string())?;
    shell.option_position = (index, offset);
    shell.set(name, result)
}
