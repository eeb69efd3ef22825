//! Starting a shell from its command line.

use std::rc::Rc;
use std::time::Instant;

use super::{Definition, Descriptors, Frame, Outcome, Settings, Shell, Stop, VERSION, Value};
use crate::host::{code, process::identity};
use crate::syntax::{Kind, Parser};
use crate::system::files::About;
use crate::system::process::{Process, Program};
use crate::text;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

impl Shell {
    pub(crate) fn new(
        environment: Vec<(String, String)>,
        cwd: String,
        descriptors: Descriptors,
        process: Rc<Process>,
    ) -> Self {
        let mut shell = Self {
            scopes: Vec::new(),
            functions: Rc::default(),
            aliases: Default::default(),
            traps: Default::default(),
            outer_traps: None,
            settings: Settings::initial(),
            descriptors,
            cwd,
            folder_stack: Vec::new(),
            umask: 0o022,
            name: "bash".into(),
            arguments: Rc::default(),
            frames: Vec::new(),
            status: 0,
            pipe_status: Vec::new(),
            substitution_status: None,
            line: 0,
            command_text: "".into(),
            last_argument: String::new(),
            jobs: Vec::new(),
            last_job: None,
            process_id: process.id(),
            process,
            leads_process: true,
            substitutions: Vec::new(),
            option_position: (0, 0),
            loop_depth: 0,
            depth: 0,
            subshell_depth: 0,
            trace_depth: 0,
            testing: false,
            in_trap: false,
            leaving_with: None,
            started: Instant::now(),
            random_state: Default::default(),
        };
        shell.replace_environment(environment);
        shell
    }

    /// Runs `bash` as a child, given its command line.
    pub(super) async fn run_shell(&mut self, words: &[String]) -> i32 {
        let (functions, variables): (Vec<_>, _) =
            self.environment().into_iter().partition(|(name, _)| name.starts_with("BASH_FUNC_"));
        let (process, replaces_us) = (self.process.new_child(), self.is_only_a_launcher());
        // Keeping our copies would hide from a reader that the new shell has closed its end of a pipe.
        let is_the_first = replaces_us && self.depth == 0 && self.subshell_depth == 0;
        let descriptors =
            if is_the_first { std::mem::take(&mut self.descriptors) } else { self.descriptors.clone() };
        if replaces_us {
            process.take_id_of(&self.process);
        }
        let mut child = Self::new(variables, self.cwd.clone(), descriptors, process.clone());
        (child.depth, child.umask) = (self.depth, self.umask);
        child.define_variables(if is_the_first { identity().1 } else { self.process_id });
        for (name, body) in functions {
            child.import_function(name["BASH_FUNC_".len()..].trim_end_matches('%'), &body);
        }
        let running = async {
            let outcome = match child.start(words).await {
                Err(Stop::Error(message)) => {
                    child.print_error(&format!("bash: {message}\n"));
                    Ok(if message.ends_with("No such file or directory") { 127 } else { 2 })
                }
                outcome => outcome,
            };
            child.finish(outcome).await
        };
        self.process.waiting_for(Program::Shell(process), running).await
    }

    pub(crate) fn is_only_a_launcher(&self) -> bool {
        self.process.is_only_a_launcher.get()
    }

    fn define_variables(&mut self, parent: u32) {
        let level = self
            .get("SHLVL")
            .and_then(|level| level.parse::<u16>().ok())
            .map_or(1, |level| u32::from(level) + 1);
        let defaults = [
            ("PATH", DEFAULT_PATH),
            ("SHELL", "/bin/bash"),
            ("HOSTNAME", "sandbox"),
            ("OSTYPE", "linux-gnu"),
            ("PS4", "+ "),
            ("TERM", "dumb"),
        ];
        let fixed = [
            ("BASH", "/bin/bash"),
            ("BASH_VERSION", VERSION),
            ("HOSTTYPE", "wasm32"),
            ("MACHTYPE", "wasm32-unknown-linux-gnu"),
            ("IFS", " \t\n"),
            ("OPTIND", "1"),
            ("OPTERR", "1"),
            ("UID", "1000"),
            ("EUID", "1000"),
            ("PPID", &parent.to_string()),
            ("PWD", &self.cwd.clone()),
            ("SHLVL", &level.to_string()),
        ];
        let missing: Vec<_> =
            defaults.into_iter().filter(|(name, _)| self.declared(name).is_none()).collect();
        for (name, value) in fixed.into_iter().chain(missing) {
            self.slot(name).value = Value::Text(value.into());
        }
        ["PWD", "OLDPWD", "SHLVL"].into_iter().for_each(|name| self.slot(name).mark('x', true));
        self.slot("BASH_VERSINFO").value = Value::list(["5", "2", "15", "1", "release"].map(String::from));
    }

    fn import_function(&mut self, name: &str, body: &str) {
        if let Ok(list) = Parser::new(&format!("{name} {body}"), 1).program()
            && let Some(statement) = list.first()
            && let Kind::Function(function) = &statement.pipelines[0].commands[0].kind
        {
            let definition =
                Definition { function: function.clone(), source: "environment".into(), exported: true };
            Rc::make_mut(&mut self.functions).insert(name.into(), definition);
        }
    }

    async fn start(&mut self, words: &[String]) -> Outcome<i32> {
        let mut rest = words[1..].iter().peekable();
        let mut from_input = false;
        while let Some(flags) = rest.next_if(|word| word.starts_with(['-', '+'])) {
            match flags.as_str() {
                "-" | "--" => break,
                "--version" => {
                    return Ok(self
                        .descriptor(1)?
                        .write(format!("GNU bash, version {VERSION} (skillcell)\n").as_bytes())
                        .map(|()| 0)?);
                }
                "--norc" | "--noprofile" | "--login" | "--posix" => {}
                _ => {
                    self.settings.command_string |= flags.contains('c');
                    from_input |= flags.contains('s');
                    self.settings.apply(&flags.replace(['c', 's', 'l'], ""), &mut rest)?;
                }
            }
        }
        self.name = words[0].as_str().into();
        let source = if self.settings.command_string {
            let source = rest.next().ok_or("-c: option requires an argument")?.clone();
            self.name = rest.next().unwrap_or(&words[0]).as_str().into();
            source
        } else if let Some(name) = rest.next_if(|_| !from_input) {
            self.name = name.as_str().into();
            self.frames.push(Frame { name: "main".into(), source: self.name.clone(), call_line: 0 });
            self.read_script(name).await?
        } else {
            self.read_script("/dev/stdin").await?
        };
        self.arguments = Rc::new(rest.cloned().collect());
        self.run_source(&source, 1).await
    }

    /// A script's text. One saved on Windows reads as it would without its mark and line endings.
    pub(crate) async fn read_script(&self, name: &str) -> Result<String, String> {
        self.read_code(name).await.map(clean_script)
    }

    /// The text of a file that is about to be run, if the host lets this program load it.
    pub(crate) async fn read_code(&self, name: &str) -> Result<String, String> {
        let is_stream = name.is_empty() || self.stream_named(&self.path(name)).is_some();
        let path = if is_stream { name.into() } else { code::admit(name, &self.cwd)? };
        Ok(text::decode(&self.open(&path, "<").about(name)?.read_to_end().await.about(name)?))
    }
}

pub(crate) fn clean_script(mut source: String) -> String {
    if source.starts_with('\u{feff}') {
        source.remove(0);
    }
    if source.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        source.replace("\r\n", "\n")
    } else {
        source
    }
}
