//! Reads the command lines of pip, uv, npm and npx. None of those programs is ever started for one.

use super::{Language, python};
use crate::conventions::program_name;

/// The programs that a script can count on finding.
pub(crate) const PACKAGE_PROGRAMS: [&str; 4] = ["pip", "pip3", "npm", "npx"];

/// Options that choose where packages come from or go, which is not a script's to say.
const STEERING: &str = "-i --index-url --extra-index-url --index --default-index -f --find-links -e --editable \
    --with-editable -t --target --root -c --constraint --trusted-host --proxy --registry --userconfig";
/// Options that take a word and change nothing here.
const PYTHON_OPERANDS: &str = "-p --python --timeout --default-timeout --retries --only-binary --no-binary \
    --progress-bar --root-user-action --upgrade-strategy --cache-dir --log --project --group --extra --script";
const NPM_OPERANDS: &str = "--loglevel --cache --omit --include";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Registry {
    Python,
    Npm,
}

#[derive(Debug, PartialEq)]
pub(crate) enum PackageCommand {
    Install(Install),
    Version,
    /// `npm root`.
    Root,
    /// `npm init`.
    Init,
    /// With what to do instead.
    Unsupported(&'static str),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Install {
    pub registry: Registry,
    /// As they were written.
    pub packages: Vec<String>,
    /// Requirements files, or a `package.json`.
    pub lists: Vec<String>,
    /// An option that cannot be obeyed.
    pub steering: Option<String>,
    pub is_quiet: bool,
    pub omits_development: bool,
    pub then: Then,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Then {
    Stop,
    /// `uv run`: the same command line goes on to Python.
    RunPython,
    /// `npx`: a package's program, and its arguments.
    RunProgram(Vec<String>),
}

impl PackageCommand {
    /// `None` if this is some other program's command line.
    pub(crate) fn of(argv: &[String]) -> Option<Self> {
        let words: Vec<_> = argv.iter().map(String::as_str).collect();
        let (first, rest) = words.split_first()?;
        match (program_name(first)?, rest) {
            ("pip" | "pip3", rest) | ("uv", ["pip", rest @ ..]) => Some(pip(rest)),
            ("uv", ["add", rest @ ..]) => Some(Self::Install(Install::of_python(rest, Then::Stop))),
            ("uv", ["run", rest @ ..]) => {
                let (options, target) = rest.split_at(uv_run_target(rest));
                if !target.first().is_some_and(|word| python::is_script_or_interpreter(word)) {
                    return Some(Self::Unsupported("`uv run` can start only python or a Python file here"));
                }
                let install = Install::of_python(options, Then::RunPython);
                (!install.packages.is_empty() || !install.lists.is_empty()).then_some(Self::Install(install))
            }
            ("npm", rest) => Some(npm(rest)),
            ("npx", rest) => Language::of_command(&mut argv.to_vec()).is_none().then(|| npx(rest)),
            (name, rest) if python::is_python(name) => {
                let options =
                    rest.iter().take_while(|word| word.starts_with('-') && !matches!(**word, "-m" | "-c"));
                rest[options.count()..].strip_prefix(&["-m", "pip"]).map(pip)
            }
            _ => None,
        }
    }
}

/// Where the command starts among the words after `uv run`.
pub(super) fn uv_run_target(words: &[impl AsRef<str>]) -> usize {
    let mut at = 0;
    while let Some(word) = words.get(at).map(AsRef::as_ref).filter(|word| word.starts_with('-')) {
        let has_operand = word != "--script"
            && ["-w --with --with-requirements --directory --env-file", STEERING, PYTHON_OPERANDS]
                .iter()
                .any(|list| is_in(list, word));
        at += 1 + usize::from(has_operand);
    }
    at.min(words.len())
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn pip(words: &[&str]) -> PackageCommand {
    match words.iter().position(|word| !word.starts_with('-')) {
        Some(at) if words[at] == "install" => PackageCommand::Install(Install::of_python(
            &[&words[..at], &words[at + 1..]].concat(),
            Then::Stop,
        )),
        None if matches!(words, ["-V" | "--version"]) => PackageCommand::Version,
        _ => PackageCommand::Unsupported(
            "only `pip install` works here; to see if a package is there, import it",
        ),
    }
}

fn npm(words: &[&str]) -> PackageCommand {
    let (mut install, mut folder) = (Install::new(Registry::Npm, Then::Stop), ".");
    let (mut rest, mut plain) = (words.iter().copied(), Vec::new());
    while let Some(word) = rest.next() {
        let (name, attached) = word.split_once('=').unwrap_or((word, ""));
        let has_operand = name == "--prefix" || is_in(NPM_OPERANDS, name) || is_in(STEERING, name);
        let is_next = has_operand && attached.is_empty() && name.starts_with("--");
        match (name, if is_next { rest.next().unwrap_or_default() } else { attached }) {
            ("--prefix", operand) => folder = operand,
            ("--production", _) | ("--omit", "dev") => install.omits_development = true,
            _ if name.starts_with('-') => install.note_option(name),
            _ => plain.push(word),
        }
    }
    match plain[..] {
        ["install" | "i" | "ci"] => install.lists.push(format!("{folder}/package.json")),
        ["install" | "i" | "add", ..] => install.packages.extend(plain[1..].iter().map(|&word| word.into())),
        ["root"] => return PackageCommand::Root,
        ["init"] => return PackageCommand::Init,
        [] if matches!(words, ["-v" | "--version"]) => return PackageCommand::Version,
        _ => {
            let advice = "only `npm install`, `ci`, `init` and `root` work here; start a script with node";
            return PackageCommand::Unsupported(advice);
        }
    }
    PackageCommand::Install(install)
}

fn npx(words: &[&str]) -> PackageCommand {
    let (mut install, mut rest) = (Install::new(Registry::Npm, Then::Stop), words.iter().copied().peekable());
    while let Some(word) = rest.next_if(|word| word.starts_with('-')) {
        match word.split_once('=').unwrap_or((word, "")) {
            ("-p" | "--package", "") => install.packages.extend(rest.next().map(Into::into)),
            ("--package", package) => install.packages.push(package.into()),
            ("-v" | "--version", _) => return PackageCommand::Version,
            (name, _) => install.note_option(name),
        }
    }
    if rest.peek().is_none() {
        return PackageCommand::Unsupported("name the program that npx is to run");
    }
    PackageCommand::Install(Install { then: Then::RunProgram(rest.map(Into::into).collect()), ..install })
}

impl Install {
    fn new(registry: Registry, then: Then) -> Self {
        let (packages, lists, steering, is_quiet, omits_development) = Default::default();
        Self { registry, packages, lists, steering, is_quiet, omits_development, then }
    }

    fn of_python(words: &[&str], then: Then) -> Self {
        let (mut install, mut rest) = (Self::new(Registry::Python, then), words.iter().copied());
        while let Some(word) = rest.next() {
            if !word.starts_with('-') {
                install.packages.push(word.into());
                continue;
            }
            let (name, attached) =
                word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let mut operand = || attached.or_else(|| rest.next()).unwrap_or_default();
            match name {
                "-r" | "-qr" | "-Ur" | "--requirement" | "--requirements" | "--with-requirements" => {
                    install.lists.push(operand().into());
                }
                "-w" | "--with" => install.packages.extend(split_at_commas(operand())),
                _ if is_in(STEERING, name) || is_in(PYTHON_OPERANDS, name) => {
                    operand();
                }
                _ => {}
            }
            install.note_option(name);
        }
        install
    }

    fn note_option(&mut self, name: &str) {
        self.is_quiet |= name.starts_with("-q") || matches!(name, "--quiet" | "--silent" | "-s");
        // To npm, `-f` is `--force`.
        if is_in(STEERING, name) && (self.registry, name) != (Registry::Npm, "-f") {
            self.steering = Some(name.into());
        }
    }
}

/// `a,b` is two packages; `a>1,<2` and `a[x,y]` are one each.
fn split_at_commas(list: &str) -> Vec<String> {
    let mut packages: Vec<String> = Vec::new();
    for part in list.split(',').map(str::trim) {
        let is_open = |last: &str| last.contains('[') && !last.contains(']');
        match packages.last_mut() {
            Some(last) if is_open(last) || !part.starts_with(char::is_alphanumeric) => {
                last.push(',');
                last.push_str(part);
            }
            _ => packages.push(part.into()),
        }
    }
    packages
}
