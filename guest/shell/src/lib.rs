//! The shell engine: bash's language, its builtins and the utilities that scripts lean on.
//!
//! `syntax` parses, `shell` expands and executes, `builtins` and `utilities` are the commands, and
//! `system` supplies the processes and pipes that WASI lacks. Any other command goes to the host.

mod builtins;
mod call;
#[path = "../../../wit/conventions.rs"]
mod conventions;
mod format;
mod inspect;
mod options;
mod pattern;
mod regex;
mod shell;
mod syntax;
mod system;
mod text;
mod utilities;

use std::rc::Rc;

use bindings::skillcell::skills as host;
use bindings::{Analysis, Guest, Invocation};
use shell::{Descriptors, Shell};
use system::stream::Stream;
use system::{process, tasks};

#[allow(unreachable_pub, clippy::undocumented_unsafe_blocks, reason = "generated code")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "engine" });
}

/// `host/build` reads this section, to learn which programs the host should start this engine for.
#[unsafe(link_section = "skillcell-programs")]
#[used]
static PROGRAMS: [u8; utilities::NAMES.len()] = *utilities::NAMES.as_bytes().first_chunk().unwrap();

/// A hash map that keeps the order of insertion.
type OrderedMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::FixedState>;

struct Engine;

bindings::export!(Engine with_types_in bindings);

impl Guest for Engine {
    fn warm(_preload: Vec<String>) -> Result<(), String> {
        utilities::warm();
        Ok(())
    }

    fn run(invocation: Invocation) -> i32 {
        let inherited = host::descriptors::all().into_iter();
        let descriptors: Descriptors =
            inherited.map(|number| (number as i32, Stream::inherited(number))).collect();
        let errors = descriptors.get(&2).map(Rc::downgrade).unwrap_or_default();
        let mut shell = Shell::new(invocation.env, invocation.cwd, descriptors, process::root());
        shell.umask = host::permissions::umask();
        shell.process.is_only_a_launcher.set(true);
        let mut running = Box::pin(async move { shell.run_program(&invocation.argv).await });
        let status = tasks::block_on(&mut running).unwrap_or_else(|| {
            let _ =
                errors.upgrade().map(|errors| errors.write(b"bash: every command is waiting for another\n"));
            1
        });
        drop(running);
        process::pass_on_death(status);
        tasks::finish(|jobs| host::process::linger(status as u8, jobs));
        status
    }

    fn inspect(_file_name: String, source: Vec<u8>) -> Analysis {
        inspect::analyze(&text::decode(&source))
    }
}
