//! The commands that are part of the shell, because they read or change its state.

mod control;
mod declare;
mod folders;
mod jobs;
mod lookup;
mod parameters;
pub(crate) mod print;
mod read;
pub(crate) mod test;
mod umask;

pub(crate) use control::{fail, succeed};
pub(crate) use declare::{ARRAY_MARK, attribute_letters};
pub(crate) use folders::pwd;
pub(crate) use jobs::{kill, signal_name, signal_number};

crate::call::commands! {
    immediate {
        ":" | "true" => control::succeed,
        "false" => control::fail,
        "break" | "continue" => control::leave_loop,
        "exit" | "return" => control::exit,
        "let" => control::evaluate,
        "caller" => control::caller,
        "cd" => folders::cd,
        "pwd" => folders::pwd,
        "pushd" | "popd" | "dirs" => folders::stack,
        "umask" => umask::umask,
        "trap" => jobs::trap,
        "kill" => jobs::kill,
        "disown" => jobs::disown,
        "jobs" => jobs::jobs,
        "type" => lookup::describe,
        "hash" => lookup::hash,
        "alias" | "unalias" => lookup::alias,
        "compgen" => lookup::compgen,
        "set" => parameters::set,
        "shopt" => parameters::shopt,
        "shift" => parameters::shift,
        "getopts" => parameters::getopts,
        "echo" => print::echo,
        "printf" => print::printf,
        "test" | "[" => test::test,
    }
    waiting {
        "eval" => control::eval,
        "source" | "." => control::source,
        "exec" => control::exec,
        "declare" | "typeset" | "local" | "export" | "readonly" => declare::declare,
        "unset" => declare::unset,
        "wait" => jobs::wait,
        "command" | "builtin" => lookup::command,
        "read" => read::read,
        "mapfile" | "readarray" => read::mapfile,
    }
}
