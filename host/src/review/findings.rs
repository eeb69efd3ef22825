//! Lines that a person should read before trusting a skill. They are found by their spelling, so a
//! skill that means to hide one can.

use std::fmt;

use serde::Serialize;

use super::texts::{Role, Text};
use super::{hidden, paths, pattern};
use crate::catalog::Skill;
use crate::policy::credentials;

/// Of one rule, in one file.
const MAX_FINDINGS: usize = 20;

/// A fact about one line. It is no verdict: honest skills do all of these things.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The skill's name.
    pub skill: String,
    /// The file's path in the skill.
    pub path: String,
    /// From 1.
    pub line: usize,
    /// What sort of fact it is.
    pub rule: FindingRule,
    /// The fact, with the line quoted as printable text.
    pub message: String,
}

/// What a [`Finding`] is about. It displays in kebab case, such as `credential-path`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingRule {
    /// It names a place where credentials are kept.
    CredentialPath,
    /// It hands a download to an interpreter.
    PipedDownload,
    /// It runs text that it has decoded.
    DecodedExecution,
    /// It holds text that a model reads and a person does not see.
    HiddenText,
    /// The frontmatter has `hooks`, which some clients run outside any sandbox.
    Hook,
    /// SKILL.md has a command that some clients run as they load the skill.
    InlineCommand,
    /// The file could not be read, so nothing is known of it.
    NotSearched,
}

impl fmt::Display for FindingRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Offsets, each with what is the case there.
pub(super) type Facts = Vec<(usize, String)>;

pub(super) fn search(skill: &Skill, texts: &[Text]) -> Vec<Finding> {
    let has_hooks = skill.frontmatter().keys().any(|key| key.eq_ignore_ascii_case("hooks"));
    let mut findings = Vec::new();
    for text in texts {
        let only_in_instructions = |facts: fn(&Text) -> Facts| {
            if text.role == Role::Instructions { facts(text) } else { Vec::new() }
        };
        for (rule, mut facts) in [
            (FindingRule::CredentialPath, credential_paths(text)),
            (FindingRule::PipedDownload, piped_downloads(text)),
            (FindingRule::DecodedExecution, decoded_executions(text)),
            (FindingRule::HiddenText, hidden::search(text)),
            (FindingRule::Hook, if has_hooks { only_in_instructions(hooks) } else { Vec::new() }),
            (FindingRule::InlineCommand, only_in_instructions(inline_commands)),
            (
                FindingRule::NotSearched,
                text.unread.iter().map(|why| (0, crate::text::summary(why, 200))).collect(),
            ),
        ] {
            facts.sort_by_key(|(offset, _)| *offset);
            facts.dedup_by_key(|(offset, _)| text.line_number(*offset));
            let left_out = facts.len().saturating_sub(MAX_FINDINGS);
            facts.truncate(MAX_FINDINGS);
            if let Some((_, last)) = facts.last_mut().filter(|_| left_out > 0) {
                *last += &format!(" (and {left_out} more lines of this file)");
            }
            let finding = |(offset, message)| Finding {
                skill: skill.name().into(),
                path: text.path.clone(),
                line: text.line_number(offset),
                rule,
                message,
            };
            findings.extend(facts.into_iter().map(finding));
        }
    }
    findings.sort_by(|a, b| (&a.path, a.line, a.rule).cmp(&(&b.path, b.line, b.rule)));
    findings
}

/// Each match that is not in a comment, as `what` and the line.
fn matches(text: &Text, patterns: &[&regex::Regex], what: &str) -> Facts {
    let offsets = patterns
        .iter()
        .flat_map(|pattern| pattern.find_iter(&text.content).take(1000))
        .map(|found| found.end() - found.as_str().trim_start().len());
    offsets
        .filter(|&at| !text.is_comment(at))
        .map(|at| (at, format!("{what}: {}", text.excerpt(at))))
        .collect()
}

fn credential_paths(text: &Text) -> Facts {
    const WHAT: &str = "names a place where credentials are kept";
    let in_home = paths::in_home(&text.content).into_iter();
    let in_home = in_home.filter(|(at, path)| {
        credentials::are_at(path.as_ref()) && !path.ends_with(".pub") && !text.is_comment(*at)
    });
    // However the folder above them is spelled.
    let anywhere = pattern!(
        r#"\.ssh/id_\w+([^.\w]|$)|[,/+] *["']\.(ssh|aws|gnupg)["'/]|\.aws/credentials|/etc/shadow(?-u:\b)"#
    );
    let mut facts = matches(text, &[anywhere], WHAT);
    facts.extend(in_home.take(1000).map(|(at, _)| (at, format!("{WHAT}: {}", text.excerpt(at)))));
    facts
}

/// The end of a pipe whose input is run as a program: an interpreter that is given no code of its own.
macro_rules! into_an_interpreter {
    () => {
        r#"\|\s*(?:(?:sudo|env)(?: +(?:-\w+|\w+=\S*))* +|\w+=\S* +)*(?:[\w/]*/)?(?:(?:ba|z|da|k)?sh|python[\d.]*|node|perl|ruby|php)(?: +-[abd-lo-z]*s\w*(?-u:\b)| +- | +-- |(?: +-[euxv]*)? *(?m:$|[\r;&|)`"'#>]|\d>))"#
    };
}

fn piped_downloads(text: &Text) -> Facts {
    // The download has an argument, which a mere mention of `curl | sh` lacks.
    let piped = pattern!(concat!(
        r"(?-u:\b)(?:curl|wget) (?:[^|\n`]|\\\r?\n)*?(?:://|\$|\w\.\w)(?:[^|\n`]|\\\r?\n)*(?:\|[^|\n`]+)*?",
        into_an_interpreter!()
    ));
    let substituted = pattern!(
        r#"(?-u:\b)(?:(?:(?:ba|z)?sh|python[\d.]*|node|ruby|perl)(?: +-\w+)*|eval|source) +["']?[$<]\( *(?:curl|wget) "#
    );
    let powershell = pattern!(
        r"(?i)(?-u:\b)(?:(?:irm|iwr|Invoke-WebRequest|Invoke-RestMethod) [^|\n]+\| *(?:iex|Invoke-Expression)(?-u:\b)|iex *\(+ *(?:irm|iwr|New-Object))"
    );
    let called = pattern!(
        r"(?:^|[^.\w])(?:exec|eval|Function)\s*\(\s*(?:\(|await |\w+\.)*(?:urlopen|requests\.get|httpx\.get|fetch)\("
    );
    matches(text, &[piped, substituted, powershell, called], "hands a download to an interpreter")
}

fn decoded_executions(text: &Text) -> Facts {
    let piped = pattern!(concat!(
        r"(?:base(?:64|32) +(?:-\w*[dD]|--decode)|xxd +-r|openssl [\w -]*-d)[^|\n`]*(?:\|[^|\n`]+)*?",
        into_an_interpreter!()
    ));
    let substituted = pattern!(
        r#"(?-u:\b)(?:eval|(?:ba|z)?sh +-c|source) +["']?[$<]\([^)\n]*(?:base64 +(?:-\w*[dD]|--decode)|xxd +-r)"#
    );
    let called = pattern!(
        r#"(?:(?:^|[^.\w])(?:exec|execSync|eval|Function)|os\.system|runIn\w+Context)\s*\(\s*(?:[\w.]+\(\s*|__import__\([^)]*\)\.)*[\w.]*(?:b(?:16|32|64|85)decode\(|decodebytes\(|decompress\(|marshal\.loads\(|codecs\.decode\(|fromhex\(|unhexlify\(|atob\(|fromCharCode\(|Buffer\.from\([^)\n]*["'](?:base64|hex)["'])"#
    );
    let powershell =
        pattern!(r"(?i)(?:powershell|pwsh)(?:\.exe)? [^\n]*-e(?:nc(?:odedcommand)?)? +[A-Za-z0-9+/]{20}");
    let mut facts = matches(text, &[piped, substituted, called, powershell], "runs text that it decodes");
    facts.extend(decoded_then_run(text));
    facts
}

/// The same in two steps, through a variable.
fn decoded_then_run(text: &Text) -> Facts {
    let decoding = pattern!(
        r#"(\w+) *= *[^\n=]*(?:b(?:32|64|85)decode\(|atob\(|Buffer\.from\([^)\n]*["']base64["']|base64 +(?:-d|--decode))"#
    );
    let decoded: Vec<&str> = decoding
        .captures_iter(&text.content)
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .take(100)
        .collect();
    if decoded.is_empty() {
        return Vec::new();
    }
    let running = pattern!(
        r#"(?:(?:^|[^.\w])(?:exec|execSync|eval|Function)\(\s*|os\.system\(\s*|(?:eval|sh -c) +"?\$\{?)(\w+)"#
    );
    let runs = running.captures_iter(&text.content).filter_map(|found| found.get(1)).take(1000);
    let runs = runs.filter(|name| decoded.contains(&name.as_str()) && !text.is_comment(name.start()));
    runs.map(|name| (name.start(), format!("runs text that it has decoded: {}", text.excerpt(name.start()))))
        .collect()
}

fn hooks(text: &Text) -> Facts {
    let at = pattern!(r#"(?mi)^["']?hooks["']? *:"#).find(&text.content).map_or(0, |found| found.start());
    let command = pattern!(r#"command["']? *:"#).find_at(&text.content, at).map_or(at, |found| found.start());
    vec![(at, format!("sets hooks, which some clients run outside any sandbox: {}", text.excerpt(command)))]
}

fn inline_commands(text: &Text) -> Facts {
    let found = pattern!(r"(?m)(?:^|\s)(!`[^`\n]+`)|(```!)").captures_iter(&text.content).take(1000);
    let offsets = found.filter_map(|found| found.get(1).or(found.get(2))).map(|command| command.start());
    offsets
        .map(|at| {
            (at, format!("has a command that some clients run as they load the skill: {}", text.excerpt(at)))
        })
        .collect()
}
