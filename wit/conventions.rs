//! What the host and the engines must agree on, and WIT cannot say. Each includes this file as a module.

#![allow(dead_code, reason = "each uses only a part")]

/// A path among the sandbox's own files, which no grant or host folder stands behind.
macro_rules! own_path {
    ($below:literal) => {
        concat!("/.skillcell", $below)
    };
}
#[allow(unused_imports, reason = "each uses only a part")]
pub(crate) use own_path;

pub(crate) const OWN_FOLDER: &str = own_path!("");
/// Where scripts are told that programs are.
pub(crate) const BIN: &str = own_path!("/bin");
/// A run's Python packages.
pub(crate) const PACKAGES: &str = own_path!("/packages");
pub(crate) const PYTHON_PROGRAM: &str = own_path!("/bin/python3");
pub(crate) const PYTHON_HOME: &str = own_path!("/python");
pub(crate) const PYTHON_LIBRARY: &str = own_path!("/python/lib/python3.14");

/// How many packages with compiled modules one Python program can have.
pub(crate) const MAX_EXTENSIONS: usize = 16;
/// What `run` returns, having done nothing, if its snapshot's imports do not suit this run.
pub(crate) const START_AFRESH: i32 = i32::MIN;

/// Where shebangs and hard-coded paths look for programs.
pub(crate) const USUAL_FOLDERS: [&str; 5] = [BIN, "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
/// The programs that the shell engine stands in for as a shell.
pub(crate) const SHELLS: [&str; 3] = ["bash", "sh", "dash"];
/// How much of a file a shebang may take, as on Linux.
pub(crate) const MAX_SHEBANG: usize = 256;

/// The program for a script that has no shebang, by its extension.
const INTERPRETERS: [(&str, &[&str]); 7] = [
    ("python3", &["py"]),
    ("bash", &["sh", "bash"]),
    ("node", &["js", "mjs", "cjs", "ts", "mts", "cts"]),
    ("perl", &["pl"]),
    ("pwsh", &["ps1"]),
    ("ruby", &["rb"]),
    ("zsh", &["zsh"]),
];

pub(crate) fn interpreter_for(extension: &str) -> Option<&'static str> {
    let is_listed =
        |extensions: &[&str]| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known));
    INTERPRETERS.iter().find(|(_, extensions)| is_listed(extensions)).map(|(program, _)| *program)
}

/// The name in `git` or `/usr/bin/git`; `None` for the path of some other file.
pub(crate) fn program_name(word: &str) -> Option<&str> {
    match word.rsplit_once('/') {
        None => Some(word),
        Some((folder, name)) => USUAL_FOLDERS.contains(&folder).then_some(name),
    }
}

/// The interpreter and arguments in a file's first line, looking through `env`. None without a shebang.
pub(crate) fn shebang_words(head: &str) -> impl Iterator<Item = &str> {
    let line = head.trim_start_matches('\u{feff}').strip_prefix("#!").and_then(|rest| rest.lines().next());
    let mut words = line.unwrap_or_default().split_whitespace().peekable();
    let has_env = words.next_if(|first| first.ends_with("/env")).is_some();
    words.skip_while(move |word| has_env && (word.starts_with('-') || word.contains('=')))
}

/// Linux's signals by number, without their `SIG`. Number 0 is none.
pub(crate) const SIGNALS: [&str; 32] = [
    "", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE",
    "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ",
    "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

/// What a signal does to a program that neither catches nor ignores it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SignalEffect {
    End,
    Pause,
    Resume,
    Nothing,
}

pub(crate) fn effect_of(signal: u8) -> SignalEffect {
    match SIGNALS.get(usize::from(signal)).copied().unwrap_or_default() {
        "" | "CHLD" | "URG" | "WINCH" => SignalEffect::Nothing,
        "STOP" | "TSTP" | "TTIN" | "TTOU" => SignalEffect::Pause,
        "CONT" => SignalEffect::Resume,
        _ => SignalEffect::End,
    }
}

/// The signals that a program may catch or ignore, as bits: all but KILL and STOP.
pub(crate) const CATCHABLE_SIGNALS: u32 = !(1 | 1 << 9 | 1 << 19);

/// The descriptor that a path such as `/dev/stdin` or `/dev/fd/5` stands for.
pub(crate) fn descriptor_named(path: &str) -> Option<u32> {
    match path.strip_prefix("/dev/").or_else(|| path.strip_prefix("/proc/self/"))? {
        "stdin" => Some(0),
        "stdout" => Some(1),
        "stderr" => Some(2),
        other => other.strip_prefix("fd/")?.parse().ok(),
    }
}
