//! `declare` and its relatives, and `unset`.

use std::rc::Rc;

use crate::call::Call;
use crate::shell::{Outcome, Shell, Stop, Value, Variable};
use crate::syntax::Parser;
use crate::text::{double_quote, is_name, needs_quotes};

/// Precedes a value that was written as `(...)`, to tell it from text that looks so.
pub(crate) const ARRAY_MARK: char = '\u{10FDFF}';

pub(crate) fn attribute_letters(variable: &Variable) -> String {
    let kind = match variable.value {
        Value::Indexed(_) => Some('a'),
        Value::Associative(_) => Some('A'),
        _ => None,
    };
    kind.into_iter().chain("inrxlu".chars().filter(|letter| variable.has(*letter))).collect()
}

/// An array's value as `declare -p` writes it.
pub(super) fn array_text(value: &Value) -> String {
    let item = |(key, item): (String, String)| {
        format!("[{}]={}", if needs_quotes(&key) { double_quote(&key) } else { key }, double_quote(&item))
    };
    let items = value.entries().into_iter().map(item).collect::<Vec<_>>().join(" ");
    format!("({items}{})", if matches!(value, Value::Associative(_)) && !items.is_empty() { " " } else { "" })
}

fn declaration(name: &str, variable: &Variable) -> String {
    let letters =
        Some(attribute_letters(variable)).filter(|letters| !letters.is_empty()).unwrap_or("-".into());
    match &variable.value {
        Value::Unset => format!("declare -{letters} {name}"),
        Value::Text(text) => format!("declare -{letters} {name}={}", double_quote(text)),
        array => format!("declare -{letters} {name}={}", array_text(array)),
    }
}

pub(super) async fn declare(call: &mut Call<'_>) -> Outcome {
    let (mut on, mut off) = (String::new(), String::new());
    let mut args = call.args.iter().peekable();
    while let Some(flags) = args.next_if(|arg| arg.starts_with(['-', '+'])).filter(|flags| *flags != "--") {
        if let Some(unknown) = flags[1..].chars().find(|letter| !"aAfFgilnprtux".contains(*letter)) {
            call.failure = 2;
            return Err(format!("-{unknown}: invalid option").into());
        }
        if flags.starts_with('-') { &mut on } else { &mut off }.push_str(&flags[1..]);
    }
    match call.name {
        "export" if on.contains('n') => (on, off) = (on.replace('n', ""), "x".into()),
        "export" => on.push('x'),
        "readonly" => on.push('r'),
        "local" if call.shell.function_scope().is_none() => {
            return Err("can only be used in a function".into());
        }
        _ => {}
    }
    let names: Vec<&String> = args.collect();
    if on.contains(['f', 'F']) {
        return functions(call, &names, &on, &off);
    }
    if call.args.is_empty() && matches!(call.name, "declare" | "typeset") {
        return super::parameters::set(call);
    }
    if names.is_empty() {
        let wanted = |variable: &Variable| {
            on.chars().all(|letter| letter == 'p' || attribute_letters(variable).contains(letter))
        };
        let lines: Vec<_> = call
            .shell
            .all_variables()
            .into_iter()
            .filter(|(name, variable)| {
                wanted(variable)
                    && (call.name != "local" || call.shell.scope_of(name) == call.shell.function_scope())
            })
            .map(|(name, variable)| declaration(name, variable))
            .collect();
        lines.iter().for_each(|line| call.println(line));
    }
    let local = !matches!(call.name, "export" | "readonly") && !on.contains('g');
    for name in names {
        if on.contains('p') && !name.contains('=') {
            match call.shell.declared(name).cloned().or_else(|| call.shell.variable(name)) {
                Some(variable) => call.println(&declaration(name, &variable)),
                None => call.warn(&format!("{name}: not found")),
            }
        } else {
            match declare_one(call.shell, name, local, &on, &off).await {
                Err(Stop::Error(message)) => call.warn(&message),
                outcome => outcome?,
            }
        }
    }
    Ok(())
}

async fn declare_one(shell: &mut Shell, argument: &str, local: bool, on: &str, off: &str) -> Outcome {
    let (place, value) =
        argument.split_once('=').map_or((argument, None), |(place, value)| (place, Some(value)));
    let (place, append) = place.strip_suffix('+').map_or((place, false), |place| (place, true));
    let name = place
        .split('[')
        .next()
        .filter(|name| is_name(name))
        .ok_or_else(|| format!("`{argument}': not a valid identifier"))?;
    if value.is_some() && shell.declared(name).is_some_and(|variable| variable.has('r')) {
        return Err(format!("{name}: readonly variable").into());
    }
    if let Some(scope) = shell.function_scope().filter(|scope| local && shell.scope_of(name) < Some(*scope)) {
        let exported = shell.exported(name).is_some();
        shell.slot_in(scope, name).mark('x', exported);
    }
    let reference = on.contains('n') || off.contains('n');
    let target = if reference { name.into() } else { shell.target(name) };
    let variable = if on.contains('g') { shell.slot_in(0, &target) } else { shell.slot(&target) };
    for letter in "inxlu".chars().filter(|letter| on.contains(*letter) || off.contains(*letter)) {
        if on.contains(letter) && "lu".contains(letter) {
            variable.attributes.retain(|other| !"lu".contains(other));
        }
        variable.mark(letter, on.contains(letter));
    }
    match &variable.value {
        Value::Indexed(_) if on.contains('A') => {
            return Err(format!("{name}: cannot convert indexed to associative array").into());
        }
        Value::Associative(_) if on.contains('a') => {
            return Err(format!("{name}: cannot convert associative to indexed array").into());
        }
        Value::Unset | Value::Text(_) if on.contains('A') => {
            variable.value = Value::Associative(variable.value.entries().into_iter().collect())
        }
        _ if on.contains('a') => variable.value.make_indexed(),
        _ => {}
    }
    let written_array =
        |value: &&str| on.contains(['a', 'A']) && value.starts_with('(') && value.ends_with(')');
    if let Some(array) =
        value.and_then(|value| value.strip_prefix(ARRAY_MARK)).or(value.filter(written_array))
    {
        let elements = shell.expand_elements(&Parser::new(array, 1).array()?).await?;
        shell.assign_array(name, elements, append)?;
    } else if let Some(value) = value {
        if on.contains('n')
            || on.contains('g')
                && matches!(variable.value, Value::Unset | Value::Text(_))
                && !append
                && !variable.has('i')
                && place == name
        {
            variable.value = Value::Text(value.into());
        } else {
            shell.assign(place, None, value.into(), append)?;
        }
    }
    if on.contains('r') {
        shell.slot(&target).mark('r', true);
    }
    Ok(())
}

fn functions(call: &mut Call, names: &[&String], on: &str, off: &str) -> Outcome {
    let all: Vec<String> = call.shell.functions.keys().cloned().collect();
    for name in if names.is_empty() { all.iter().collect() } else { names.to_vec() } {
        let Some(definition) = Rc::make_mut(&mut call.shell.functions).get_mut(name) else {
            call.status = 1;
            continue;
        };
        let line = match on.contains('F') {
            _ if !names.is_empty() && (on.contains(['x', 'r']) || off.contains('x')) => {
                definition.exported = on.contains('x') || definition.exported && !off.contains('x');
                continue;
            }
            true if names.is_empty() => {
                format!("declare -f{} {name}", if definition.exported { "x" } else { "" })
            }
            true => name.clone(),
            false => format!("{name} () \n{}", definition.function.text),
        };
        call.println(&line);
    }
    Ok(())
}

pub(super) async fn unset(call: &mut Call<'_>) -> Outcome {
    let options = call.options("+f v n")?;
    for name in &options.operands {
        let no_variable = !options.has("v") && !name.contains('[') && call.shell.declared(name).is_none();
        if options.has("v") && !name.contains('[') && !is_name(name) {
            call.warn(&format!("`{name}': not a valid identifier"));
        } else if options.has("f") || no_variable {
            Rc::make_mut(&mut call.shell.functions).remove(name);
        } else if options.has("n") {
            call.shell.forget(name);
        } else {
            let name = call.shell.expand_subscript(name).await?;
            call.shell.unset(&name)?;
        }
    }
    Ok(())
}
