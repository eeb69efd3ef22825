//! The working directory.

use crate::call::Call;
use crate::shell::{Outcome, Shell};
use crate::system::files::{self, About};

fn enter(shell: &mut Shell, name: &str, physical: bool) -> Outcome {
    let path = files::join(&shell.cwd, name);
    if name.split('/').any(|part| part == "..") && !name.starts_with("..") {
        // What `..` cancels must exist all the same.
        std::fs::metadata(&path).about(name)?;
    }
    let path = if physical { files::resolve_links(&path) } else { files::normalize(&path) };
    if !std::fs::metadata(&path).about(name)?.is_dir() {
        return Err(format!("{name}: Not a directory").into());
    }
    let old = std::mem::replace(&mut shell.cwd, path.clone());
    shell.set("OLDPWD", old)?;
    shell.set("PWD", path)
}

pub(super) fn cd(call: &mut Call) -> Outcome {
    let options = call.options("+L P e")?;
    let name = match options.operands.as_slice() {
        [] => call.shell.get("HOME").ok_or("HOME not set")?,
        [name] if name == "-" => call.shell.get("OLDPWD").ok_or("OLDPWD not set")?,
        [name] => name,
        _ => return Err("too many arguments".into()),
    }
    .to_owned();
    let roots =
        call.shell.get("CDPATH").filter(|_| !name.starts_with(['.', '/'])).unwrap_or_default().split(':');
    let found = roots
        .map(|root| files::join(root, &name))
        .find(|path| files::is_folder(&call.shell.path(path)))
        .unwrap_or(name.clone());
    enter(call.shell, &found, options.has("P") || call.shell.settings.physical)?;
    if options.operands == ["-"] || found != name {
        call.println(&call.shell.cwd.clone());
    }
    Ok(())
}

pub(crate) fn pwd(call: &mut Call) -> Outcome {
    let physical = call.options("+L P")?.has("P");
    call.println(&if physical { files::resolve_links(&call.shell.cwd) } else { call.shell.cwd.clone() });
    Ok(())
}

/// `pushd`, `popd` and `dirs`.
pub(super) fn stack(call: &mut Call) -> Outcome {
    let options = call.options("+c l p v")?;
    if options.operands.len() > usize::from(call.name == "pushd")
        || options.operands.iter().any(|name| name.starts_with('+'))
    {
        return Err("these arguments are not supported in this sandbox".into());
    }
    let shell = &mut *call.shell;
    let old = shell.cwd.clone();
    if call.name != "dirs" {
        let next = options
            .operands
            .first()
            .cloned()
            .or_else(|| shell.folder_stack.pop())
            .ok_or("directory stack empty")?;
        enter(shell, &next, false)?;
        shell.folder_stack.extend((call.name == "pushd").then_some(old));
    } else if options.has("c") {
        shell.folder_stack.clear();
        return Ok(());
    }
    let home = shell.get("HOME").filter(|_| !options.has("l"));
    let shown =
        [&shell.cwd].into_iter().chain(shell.folder_stack.iter().rev()).enumerate().map(|(at, path)| {
            let below = home
                .and_then(|home| path.strip_prefix(home))
                .filter(|rest| rest.is_empty() || rest.starts_with('/'));
            let path = below.map_or(path.clone(), |rest| format!("~{rest}"));
            if options.has("v") { format!("{at:2}  {path}") } else { path }
        });
    let text = shown.collect::<Vec<_>>().join(if options.has("p") || options.has("v") { "\n" } else { " " });
    call.println(&text);
    Ok(())
}
