//! Builtins that steer execution.

use std::rc::Rc;

use crate::call::Call;
use crate::options::number;
use crate::shell::{Frame, Outcome, Stop};

pub(crate) fn succeed(_: &mut Call) -> Outcome {
    Ok(())
}

pub(crate) fn fail(call: &mut Call) -> Outcome {
    call.status = 1;
    Ok(())
}

pub(super) fn leave_loop(call: &mut Call) -> Outcome {
    let levels =
        call.args.first().map_or(Ok(1), |text| number::<std::num::NonZeroUsize>(text).map(usize::from))?;
    match levels.min(call.shell.loop_depth) {
        0 => {
            call.note("only meaningful in a `for', `while', or `until' loop");
            Ok(())
        }
        levels if call.name == "break" => Err(Stop::Break(levels)),
        levels => Err(Stop::Continue(levels)),
    }
}

pub(super) fn exit(call: &mut Call) -> Outcome {
    call.failure = 2;
    let given = call
        .args
        .iter()
        .find(|arg| *arg != "--")
        .map(|text| number::<i64>(text).map_err(|_| format!("{text}: numeric argument required")));
    let status = given.map_or(
        call.shell.leaving_with.filter(|_| call.name == "exit").unwrap_or(call.shell.status),
        |given| call.checked(given).unwrap_or(2) as i32 & 0xff,
    );
    match call.name {
        "exit" => Err(Stop::Exit(status)),
        _ if call.shell.frames.last().is_some_and(|frame| frame.call_line > 0) => Err(Stop::Return(status)),
        _ => Err("can only `return' from a function or sourced script".into()),
    }
}

pub(super) fn evaluate(call: &mut Call) -> Outcome {
    call.status = 1;
    for expression in call.args {
        call.status = (call.shell.evaluate(expression)? == 0).into();
    }
    Ok(())
}

pub(super) fn caller(call: &mut Call) -> Outcome {
    let level = call.args.first().map(|text| number::<usize>(text)).transpose()?;
    let mut frames = call.shell.frames.iter().rev().skip(level.unwrap_or(0));
    match (frames.next(), frames.next()) {
        (Some(called), Some(outer)) if level.is_some() => {
            call.println(&format!("{} {} {}", called.call_line, outer.name, outer.source))
        }
        (Some(called), outer) if level.is_none() => {
            call.println(&format!("{} {}", called.call_line, outer.map_or("NULL", |outer| &outer.source)))
        }
        _ => call.status = 1,
    }
    Ok(())
}

pub(super) async fn eval(call: &mut Call<'_>) -> Outcome {
    let source = call.args.join(" ");
    call.status =
        call.shell.run_source(source.strip_prefix("-- ").unwrap_or(&source), call.shell.line).await?;
    Ok(())
}

pub(super) async fn source(call: &mut Call<'_>) -> Outcome {
    let args = call.args.strip_prefix(&["--".to_owned()]).unwrap_or(call.args);
    let (name, arguments) = args.split_first().ok_or("filename argument required")?;
    let shell = &mut *call.shell;
    let name = shell.search_path(name).filter(|_| !name.contains('/')).unwrap_or_else(|| name.clone());
    let text = shell.read_script(&name).await?;
    let outer =
        (!arguments.is_empty()).then(|| std::mem::replace(&mut shell.arguments, Rc::new(arguments.to_vec())));
    shell.frames.push(Frame { name: "source".into(), source: name.into(), call_line: shell.line });
    let outcome = shell.run_source(&text, 1).await;
    shell.line = shell.frames.pop().map_or(shell.line, |frame| frame.call_line);
    if let Some(outer) = outer {
        shell.arguments = outer;
    }
    call.status = match outcome {
        Err(Stop::Return(status)) => status,
        outcome => outcome?,
    };
    call.shell.run_trap("RETURN").await
}

pub(super) async fn exec(call: &mut Call<'_>) -> Outcome {
    let options = call.options("+")?;
    if options.operands.is_empty() {
        return Ok(());
    }
    call.shell.traps.clear();
    if call.shell.leads_process {
        (1..32).for_each(|signal| call.shell.process.set_trap(signal, None));
        call.shell.process.is_only_a_launcher.set(true);
    }
    Err(Stop::Exit(call.shell.run_program(&options.operands).await))
}
