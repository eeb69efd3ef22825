//! Gathers what a skill reaches for, each with a line that asks for it.

use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use super::commands::Command;
use super::texts::{Role, Text};
use super::{ScriptCheck, paths, pattern, variables};
use crate::catalog::Skill;
use crate::policy::{HostGrant, Settings, credentials, real_path, with_home};
use crate::{Policy, Remedy};

/// Of one kind, for one skill.
const MAX_NEEDS: usize = 100;
pub(super) const GITHUB_API: &str = "api.github.com";

/// Something outside the sandbox that a skill's text names. The skill may well do without it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Need {
    /// What sort of thing it is.
    pub kind: NeedKind,
    /// The host, program, variable, path or setting.
    pub value: String,
    /// A file of the skill that asks for it.
    pub path: String,
    /// The line in that file, from 1.
    pub line: usize,
    /// That line, on one line of printable text.
    pub excerpt: String,
    /// Code other than the skill's own needs it: a command in its instructions, or a sibling's script.
    pub for_commands: bool,
    /// The policy that was given covers it.
    pub granted: bool,
}

/// What a [`Need`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NeedKind {
    /// A host, with its port unless that is 80 or 443.
    Host,
    /// A host program.
    Program,
    /// An environment variable that is named as credentials are.
    Token,
    /// Any other environment variable.
    Variable,
    /// A path that starts with `~`.
    HomeFile,
    /// The real path of a folder beside the skill's.
    Sibling,
    /// A Python package whose wheel for WebAssembly has to be allowed.
    CompiledPackage,
    /// A switch, such as `native`.
    Setting,
}

struct Gathered {
    needs: Vec<Need>,
    /// For any code, and for the skill's own.
    settings: [Settings; 2],
}

pub(super) fn gather(
    skill: &Skill,
    policy: &Policy,
    texts: &[Text],
    scripts: &[ScriptCheck],
    commands: &[Command],
) -> Vec<Need> {
    let (common, own) = policy.settings_by_holder(Some(skill.path()));
    let mut gathered = Gathered { needs: Vec::new(), settings: [common.clone(), own.unwrap_or(common)] };
    let code: Vec<&Text> = texts.iter().filter(|text| text.role == Role::Code).collect();
    for script in scripts {
        gathered.add_checked(script, &code);
    }
    for (text, at, host) in hosts_in_constants(&code) {
        gathered.add(NeedKind::Host, &host, text, at, false);
    }
    for (text, at, name) in variables::read_by(&code) {
        let kind = if variables::is_token(name) { NeedKind::Token } else { NeedKind::Variable };
        gathered.add(kind, name, text, at, false);
    }
    for text in &code {
        for (at, path) in paths::in_home(&text.content) {
            if !text.is_comment(at)
                && !credentials::are_at(path.as_ref())
                && !credentials::lie_below(path.as_ref())
            {
                gathered.add(NeedKind::HomeFile, &format!("~/{path}"), text, at, false);
            }
        }
    }
    for text in texts.iter().filter(|text| matches!(text.role, Role::Code | Role::Instructions)) {
        for sibling in paths::siblings(text, skill.path()) {
            gathered.add(
                NeedKind::Sibling,
                &sibling.folder.to_string_lossy(),
                text,
                sibling.offset,
                sibling.may_be_run,
            );
        }
        commands
            .iter()
            .filter(|_| text.role == Role::Instructions)
            .for_each(|command| gathered.add_command(command, text));
    }
    gathered.add_what_gh_needs();
    gathered.needs.sort_by_key(|need| (need.kind, need.for_commands));
    gathered.needs
}

impl Gathered {
    fn add(&mut self, kind: NeedKind, value: &str, text: &Text, offset: usize, for_commands: bool) {
        if self.lacks(kind, value, for_commands) {
            let (path, line, excerpt) = (text.path.clone(), text.line_number(offset), text.excerpt(offset));
            self.push(Need { kind, value: value.into(), path, line, excerpt, for_commands, granted: false });
        }
    }

    fn lacks(&self, kind: NeedKind, value: &str, for_commands: bool) -> bool {
        let mut same_kind = self.needs.iter().filter(|need| need.kind == kind);
        same_kind.clone().count() < MAX_NEEDS
            && !same_kind.any(|need| need.value == value && need.for_commands == for_commands)
    }

    fn push(&mut self, need: Need) {
        let granted = is_granted(&need, &self.settings[usize::from(!need.for_commands)]);
        self.needs.push(Need { granted, ..need });
    }

    /// An engine names no line, so the first that has the word is given: in the script, or else in other code.
    fn add_checked(&mut self, script: &ScriptCheck, code: &[&Text]) {
        let Some(&own) = code.iter().find(|text| text.path == script.script) else { return };
        let locate = |word: &str| {
            let mut texts = [own].into_iter().chain(code.iter().copied());
            texts
                .find_map(|text| Some((text, find_word(text, 0..text.content.len(), word)?)))
                .unwrap_or((own, 0))
        };
        let check = &script.check;
        let hosts = check.hosts.iter().map(|host| (NeedKind::Host, host.clone(), host.as_str()));
        let programs =
            check.programs.iter().map(|program| (NeedKind::Program, program.clone(), program.as_str()));
        let cause = check.native_packages.first().map_or("", String::as_str);
        let switches = check
            .remedies
            .iter()
            .filter_map(Remedy::switch)
            .map(|key| (NeedKind::Setting, key.into(), cause));
        let compiled = check.remedies.iter().filter_map(|remedy| match remedy {
            Remedy::AllowCompiled(package) => {
                Some((NeedKind::CompiledPackage, package.clone(), package.as_str()))
            }
            _ => None,
        });
        for (kind, value, word) in hosts.chain(programs).chain(switches).chain(compiled) {
            if self.lacks(kind, &value, false) {
                let (text, offset) = if word.is_empty() { (own, 0) } else { locate(word) };
                self.add(kind, &value, text, offset, false);
            }
        }
    }

    fn add_command(&mut self, command: &Command, text: &Text) {
        let start = command.place.start;
        let hosts = command.hosts.iter().map(|host| (NeedKind::Host, host));
        for (kind, word) in hosts.chain(command.programs.iter().map(|program| (NeedKind::Program, program))) {
            self.add(kind, word, text, find_word(text, command.place.clone(), word).unwrap_or(start), true);
        }
        let expanded = variables::expanded_in_shell(&text.content[command.place.clone()]);
        for (at, name) in expanded.filter(|(_, name)| variables::is_token(name)) {
            self.add(NeedKind::Token, name, text, start + at, true);
        }
    }

    /// No line names them, since gh finds both by itself.
    fn add_what_gh_needs(&mut self) {
        let uses = self.needs.iter().filter(|need| need.kind == NeedKind::Program && need.value == "gh");
        for gh in uses.cloned().collect::<Vec<_>>() {
            for (kind, value) in [(NeedKind::Host, GITHUB_API), (NeedKind::Token, "GH_TOKEN")] {
                if self.lacks(kind, value, gh.for_commands) {
                    self.push(Need { kind, value: value.into(), ..gh.clone() });
                }
            }
        }
    }
}

/// A use in quotes or in a URL is preferred to one in a message.
fn find_word(text: &Text, within: Range<usize>, word: &str) -> Option<usize> {
    let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    let content = &text.content;
    let found = content[within.clone()].match_indices(word).map(|(at, _)| within.start + at).take(1000);
    let whole = found
        .filter(|&at| !content[..at].ends_with(is_part) && !content[at + word.len()..].starts_with(is_part));
    let rank = |at: usize| {
        let before = content[..at].trim_end_matches([' ', '\t']);
        let marks = ["://", "[\"", "['", "(\"", "('", "import", "from", "(", "|", "&&", "\"", "'", "\n"];
        marks.iter().position(|mark| before.ends_with(mark)).unwrap_or(marks.len())
    };
    whole.filter(|&at| !text.is_comment(at)).min_by_key(|&at| rank(at))
}

/// An engine gives a file's URLs only if that file makes requests. A skill may keep them in another.
fn hosts_in_constants<'a>(code: &[&'a Text]) -> Vec<(&'a Text, usize, String)> {
    let request = pattern!(r"urlopen\(|(requests|httpx|aiohttp|axios)\.|(?-u:\b)fetch\(|curl ");
    let constant = pattern!(
        r#"(?i)(?:url|endpoint|api|base)\w*(?:: *\w+)? *=[^=\n]{0,60}?["'`](https?://[a-z0-9.-]+(?::\d+)?)["'`/]"#
    );
    if !code.iter().any(|text| request.is_match(&text.content)) {
        return Vec::new();
    }
    let urls = code.iter().flat_map(|&text| {
        constant.captures_iter(&text.content).filter_map(move |found| Some((text, found.get(1)?)))
    });
    let host = |(text, url): (&'a Text, regex::Match<'_>)| {
        let (host, port) = HostGrant::target(&url.as_str().parse().ok()?)?;
        (!text.is_comment(url.start())).then(|| (text, url.start(), HostGrant::spell(&host, port)))
    };
    urls.filter_map(host).collect()
}

fn is_granted(need: &Need, settings: &Settings) -> bool {
    let value = &need.value;
    match need.kind {
        NeedKind::Host => HostGrant::parse_target(value)
            .is_some_and(|(host, port)| settings.allow_net.iter().any(|grant| grant.covers(&host, port))),
        NeedKind::Program => {
            settings.native == Some(true)
                || settings.allow_run.iter().any(|allowed| Path::new(allowed).ends_with(value))
        }
        NeedKind::Token | NeedKind::Variable => settings.variables().any(|name| name == *value),
        NeedKind::HomeFile | NeedKind::Sibling => {
            let path = real_path(&with_home(value.as_ref()));
            settings
                .allow_read
                .iter()
                .chain(&settings.allow_write)
                .chain(&settings.workspace)
                .any(|granted| path.starts_with(real_path(granted)))
        }
        // A script's check asks only for those that are off.
        NeedKind::CompiledPackage | NeedKind::Setting => false,
    }
}
