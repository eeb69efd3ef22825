//! Reads the command lines of pip, uv, npm and npx. None of those programs is ever started for one.

use super::{Language, python};
use crate::conventions::program_name;

/// The programs that a script can count on finding.
pub(crate) const PACKAGE_PROGRAMS: [&str; 6] = ["pip", "pip3", "pipx", "uvx", "npm", "npx"];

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
    /// `pip list`, `freeze` or `show`.
    Describe(Listing),
    /// `npm run`.
    NpmScript(NpmScript),
    Version,
    /// `npm root`.
    Root,
    /// `npm init`.
    Init,
    /// With what to do instead.
    Unsupported(&'static str),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Listing {
    Columns,
    Freeze,
    Json,
    /// Of these distributions.
    Details(Vec<String>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct NpmScript {
    /// The path of the `package.json`.
    pub manifest: String,
    pub name: String,
    pub args: Vec<String>,
    pub is_optional: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Install {
    pub registry: Registry,
    /// As they were written.
    pub packages: Vec<String>,
    /// Requirements files, a `pyproject.toml` or a `package.json`.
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
    /// `uvx`: the same for a Python package.
    RunConsoleScript(Vec<String>),
    /// `uv run`, for something other than Python: a package's program, or else any other.
    RunCommand(Vec<String>),
}

impl PackageCommand {
    /// `None` if this is some other program's command line.
    pub(crate) fn of(argv: &[String]) -> Option<Self> {
        let words: Vec<_> = argv.iter().map(String::as_str).collect();
        let (first, rest) = words.split_first()?;
        match (program_name(first)?, rest) {
            ("pip" | "pip3", rest) | ("uv", ["pip", rest @ ..]) => Some(pip(rest)),
            ("uv", ["add", rest @ ..] | ["tool", "install", rest @ ..])
            | ("pipx", ["install", rest @ ..]) => Some(Self::Install(Install::of_python(rest, Then::Stop))),
            ("uv", ["sync", rest @ ..]) => Some(uv_sync(rest)),
            ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) | ("pipx", ["run", rest @ ..]) => {
                Some(uvx(rest))
            }
            ("pipx", _) => Some(Self::Unsupported("only `pipx run` and `pipx install` work here")),
            ("uv", ["run", rest @ ..]) => {
                let (options, target) = rest.split_at(uv_run_target(rest));
                if !target.first().is_some_and(|word| python::is_script_or_interpreter(word)) {
                    return Some(match target {
                        [] => Self::Unsupported("name the program that `uv run` is to start"),
                        _ => Self::Install(Install::of_python(options, Then::RunCommand(owned(target)))),
                    });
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

    /// Starts the program of a package that has been installed.
    pub(crate) fn of_installed(registry: Registry, argv: &[String]) -> Self {
        let then = if registry == Registry::Npm { Then::RunProgram } else { Then::RunCommand };
        Self::Install(Install::new(registry, then(argv.into())))
    }
}

/// Where the command starts among the words after `uv run`.
pub(super) fn uv_run_target(words: &[impl AsRef<str>]) -> usize {
    let mut at = 0;
    while let Some(word) = words.get(at).map(AsRef::as_ref).filter(|word| word.starts_with('-')) {
        let has_operand = word != "--script"
            && [
                "-w --with --with-requirements --directory --env-file --from --spec",
                STEERING,
                PYTHON_OPERANDS,
            ]
            .iter()
            .any(|list| is_in(list, word));
        at += 1 + usize::from(has_operand);
    }
    at.min(words.len())
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

fn pip(words: &[&str]) -> PackageCommand {
    match words.iter().position(|word| !word.starts_with('-')) {
        Some(at) if words[at] == "install" => PackageCommand::Install(Install::of_python(
            &[&words[..at], &words[at + 1..]].concat(),
            Then::Stop,
        )),
        Some(at) if matches!(words[at], "list" | "freeze" | "show") => listing(words[at], &words[at + 1..]),
        None if matches!(words, ["-V" | "--version"]) => PackageCommand::Version,
        _ => PackageCommand::Unsupported("only `pip install`, `list`, `show` and `freeze` work here"),
    }
}

fn listing(subcommand: &str, words: &[&str]) -> PackageCommand {
    let has_no_effect = "-q --quiet -l --local --user --system --all --disable-pip-version-check --no-color";
    let words = words.iter().flat_map(|word| word.splitn(2, '=')).filter(|word| !is_in(has_no_effect, word));
    PackageCommand::Describe(match (subcommand, &Vec::from_iter(words)[..]) {
        ("list", [] | ["--format", "columns"]) => Listing::Columns,
        ("list", ["--format", "json"]) => Listing::Json,
        ("list", ["--format", "freeze"]) | ("freeze", []) => Listing::Freeze,
        ("show", names @ [_, ..]) if !names.iter().any(|name| name.starts_with('-')) => {
            Listing::Details(owned(names))
        }
        _ => {
            return PackageCommand::Unsupported(
                "`list` takes only --format here, `show` only names, and `freeze` nothing",
            );
        }
    })
}

fn uv_sync(words: &[&str]) -> PackageCommand {
    let names = words.iter().filter_map(|word| word.split('=').next());
    if names
        .into_iter()
        .any(|name| is_in("--extra --all-extras --group --all-groups --script --project --directory", name))
    {
        return PackageCommand::Unsupported(
            "`uv sync` takes only the dependencies in ./pyproject.toml here; name others with `uv add`",
        );
    }
    let install = Install::of_python(words, Then::Stop);
    PackageCommand::Install(Install { packages: Vec::new(), lists: vec!["pyproject.toml".into()], ..install })
}

fn uvx(words: &[&str]) -> PackageCommand {
    let (options, target) = words.split_at(uv_run_target(words));
    let Some((command, args)) = target.split_first() else {
        let is_version = matches!(words, ["-V" | "--version"]);
        return if is_version {
            PackageCommand::Version
        } else {
            PackageCommand::Unsupported("name the program to run")
        };
    };
    let program = command.split(['@', '[', '=', '<', '>']).next().unwrap_or(command);
    let mut install =
        Install::of_python(options, Then::RunConsoleScript(owned(&[&[program], args].concat())));
    if !options.iter().any(|word| matches!(word.split('=').next(), Some("--from" | "--spec"))) {
        install.packages.push(command.trim_end_matches("@latest").replacen('@', "==", 1));
    }
    PackageCommand::Install(install)
}

fn npm(words: &[&str]) -> PackageCommand {
    let (mut install, mut folder) = (Install::new(Registry::Npm, Then::Stop), ".");
    let (mut rest, mut plain) = (words.iter().copied(), Vec::new());
    while let Some(word) = rest.next() {
        let (name, attached) = word.split_once('=').unwrap_or((word, ""));
        let has_operand = name == "--prefix" || is_in(NPM_OPERANDS, name) || is_in(STEERING, name);
        let is_next = has_operand && attached.is_empty() && name.starts_with("--");
        match (name, if is_next { rest.next().unwrap_or_default() } else { attached }) {
            ("--", _) => plain.extend(&mut rest),
            ("--prefix", operand) => folder = operand,
            ("--production", _) | ("--omit", "dev") => install.omits_development = true,
            _ if name.starts_with('-') => install.note_option(name),
            _ => plain.push(word),
        }
    }
    match plain[..] {
        ["install" | "i" | "ci"] => install.lists.push(format!("{folder}/package.json")),
        ["install" | "i" | "add", ..] => install.packages.extend(plain[1..].iter().map(|&word| word.into())),
        ["run" | "run-script", name, ref args @ ..] | [name @ ("test" | "start"), ref args @ ..] => {
            let (manifest, is_optional) = (format!("{folder}/package.json"), words.contains(&"--if-present"));
            return PackageCommand::NpmScript(NpmScript {
                manifest,
                name: name.into(),
                args: owned(args),
                is_optional,
            });
        }
        ["root"] => return PackageCommand::Root,
        ["init"] => return PackageCommand::Init,
        [] if matches!(words, ["-v" | "--version"]) => return PackageCommand::Version,
        _ => {
            let advice = "only `npm install`, `ci`, `run NAME`, `test`, `start`, `init` and `root` work here";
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
                "--from" | "--spec" => install.packages.push(operand().into()),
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
