//! Builtins about what a command name means.

use crate::call::Call;
use crate::shell::{Found, Outcome};
use crate::text::single_quote;

fn sentence(call: &Call, name: &str, found: &Found) -> String {
    match found {
        Found::Alias(text) => format!("{name} is aliased to `{text}'"),
        Found::Keyword => format!("{name} is a shell keyword"),
        Found::Function => {
            format!("{name} is a function\n{name} () \n{}", call.shell.functions[name].function.text)
        }
        Found::Builtin => format!("{name} is a shell builtin"),
        Found::Program(path) => format!("{name} is {path}"),
    }
}

/// `type`.
pub(super) fn describe(call: &mut Call) -> Outcome {
    let options = call.options("+t p P a")?;
    let form = options.last_of(&["t", "p", "P"]);
    for name in &options.operands {
        let found = if form == Some("P") {
            call.shell.which(name).map(Found::Program)
        } else {
            call.shell.identify(name)
        };
        match (found, form) {
            (None, None) => call.warn(&format!("{name}: not found")),
            (None, _) => call.status = 1,
            (Some(found), None) => call.println(&sentence(call, name, &found)),
            (Some(found), Some("t")) => call.println(match found {
                Found::Alias(_) => "alias",
                Found::Keyword => "keyword",
                Found::Function => "function",
                Found::Builtin => "builtin",
                Found::Program(_) => "file",
            }),
            (Some(Found::Program(path)), _) => call.println(&path),
            _ => {}
        }
    }
    Ok(())
}

pub(super) async fn command(call: &mut Call<'_>) -> Outcome {
    let options = call.options("+v V p")?;
    if options.last_of(&["v", "V"]).is_none() {
        match options.operands.first() {
            Some(name) if call.name == "builtin" && super::find(name).is_none() => {
                return Err(format!("{name}: not a shell builtin").into());
            }
            Some(_) => call.status = call.shell.dispatch(&options.operands, false).await?,
            None => {}
        }
        return Ok(());
    }
    call.status = 1;
    for name in &options.operands {
        let Some(found) = call.shell.identify(name) else {
            if options.has("V") {
                call.note(&format!("{name}: not found"));
            }
            continue;
        };
        call.status = 0;
        call.println(&match found {
            _ if options.has("V") => sentence(call, name, &found),
            Found::Program(path) => path,
            Found::Alias(text) => format!("alias {name}={}", single_quote(&text)),
            _ => name.clone(),
        });
    }
    Ok(())
}

pub(super) fn hash(call: &mut Call) -> Outcome {
    for name in call.options("+r")?.operands {
        call.shell.identify(&name).ok_or_else(|| format!("{name}: not found"))?;
    }
    Ok(())
}

pub(super) fn alias(call: &mut Call) -> Outcome {
    let options = call.options("+a p")?;
    let names = if options.operands.is_empty() {
        call.shell.aliases.keys().cloned().collect()
    } else {
        options.operands
    };
    for name in names {
        if let Some((name, text)) = name.split_once('=') {
            call.shell.aliases.insert(name.into(), text.into());
        } else if let Some(text) =
            call.checked(call.shell.aliases.get(&name).cloned().ok_or_else(|| format!("{name}: not found")))
        {
            if call.name == "alias" {
                call.println(&format!("alias {name}={}", single_quote(&text)))
            } else {
                call.shell.aliases.retain(|other, _| *other != name)
            }
        }
    }
    Ok(())
}

pub(super) fn compgen(call: &mut Call) -> Outcome {
    let options = call.options("+G: W: A: v e")?;
    let shell = &*call.shell;
    let mut words = Vec::new();
    for (key, value) in &options.given {
        match (*key, value.as_str()) {
            ("G", pattern) => words.extend(shell.glob(pattern)),
            ("W", list) => words.extend(list.split_whitespace().map(str::to_owned)),
            ("A", "function") => words.extend(shell.functions.keys().cloned()),
            ("v", _) | ("A", "variable") => {
                words.extend(shell.all_variables().into_keys().map(str::to_owned))
            }
            ("e", _) | ("A", "export") => words.extend(shell.environment().into_iter().map(|(name, _)| name)),
            _ => return Err(format!("-A {value} is not supported in this sandbox").into()),
        }
    }
    words.retain(|word| options.operands.first().is_none_or(|prefix| word.starts_with(prefix)));
    call.status = words.is_empty().into();
    words.iter().for_each(|word| call.println(word));
    Ok(())
}
