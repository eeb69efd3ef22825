//! A policy file to start from. Only what is safe to grant unread is in force in it.

use std::collections::BTreeMap;
use std::path::Path;

use super::needs::GITHUB_API;
use super::{Need, NeedKind, Review};
use crate::policy::{HostGrant, real_path, with_home};
use crate::sandbox::is_public;
use crate::text::{summary, toml_string};

const HEADING: &str = "\
# A draft, made from the skills' own text. Read it before you use it with --policy.
# To grant what a line names, remove the # at its start. What follows is the line that asks for it.
";
/// How many hosts a token is suggested for, when its name fits none of them.
const MAX_GUESSES: usize = 3;

/// The text of a policy file, with a section for each skill. It loads as it is.
///
/// Hosts that scripts name are granted, and so are sibling skills inside `project`. All else is there
/// as comments, each with the line that asks for it.
pub fn draft_policy(reviews: &[Review], project: &Path) -> String {
    let project = real_path(project);
    let (mut top, mut sections) = (Section::default(), BTreeMap::<&Path, Section>::new());
    for review in reviews {
        // The skills of one archive share a section.
        let section = sections.entry(&review.path).or_default();
        let findings = review.findings.iter();
        section
            .notes
            .extend(findings.map(|found| format!("{}:{}: {}", found.path, found.line, found.message)));
        for need in &review.needs {
            match need.kind {
                NeedKind::Sibling if need.for_commands => {
                    let is_on = Path::new(&need.value).starts_with(&project);
                    top.list(
                        "allow-read",
                        &need.value,
                        is_on,
                        format!("{}: {}", review.name, asked_at(need)),
                    );
                }
                _ => section.add(need, review, &project),
            }
        }
        section.trust_commands(review);
    }
    let mut text =
        format!("{HEADING}\n# workspace = {}\n{}", toml_string(&project.to_string_lossy()), top.text());
    for (path, section) in sections {
        text += &match path.to_str() {
            Some(path) => format!("\n[skill.{}]\n{}", toml_string(path), section.text()),
            None => format!(
                "\n# {} has no section, because its path is not UTF-8.\n",
                toml_string(&path.to_string_lossy())
            ),
        };
    }
    text
}

struct Line {
    /// As TOML.
    value: String,
    is_on: bool,
    reason: String,
}

#[derive(Default)]
struct Section {
    notes: Vec<String>,
    lists: BTreeMap<&'static str, Vec<Line>>,
    /// Each with its reason. None is on.
    switches: BTreeMap<String, String>,
}

impl Section {
    fn add(&mut self, need: &Need, review: &Review, project: &Path) {
        let (value, reason) = (need.value.as_str(), asked_at(need));
        match need.kind {
            NeedKind::Host => {
                let has_a_finding =
                    review.findings.iter().any(|found| (&found.path, found.line) == (&need.path, need.line));
                let Ok(grant) = value.parse::<HostGrant>() else { return };
                let is_on = !need.for_commands && !has_a_finding && is_harmless(value, &grant);
                self.list("allow-net", value, is_on, reason);
                if let Some(port) =
                    value.strip_prefix("localhost").filter(|rest| rest.is_empty() || rest.starts_with(':'))
                {
                    self.list(
                        "allow-net",
                        &format!("127.0.0.1{port}"),
                        is_on,
                        "the address of localhost".into(),
                    );
                }
            }
            NeedKind::Program => {
                self.list("allow-run", value, false, reason);
                let repository = project.join(".git");
                if value == "git" && repository.is_dir() {
                    self.list(
                        "allow-write",
                        &repository.to_string_lossy(),
                        false,
                        "only if git is to change the repository".into(),
                    );
                }
            }
            NeedKind::Token => {
                let hosts = hosts_for(value, review);
                hosts
                    .iter()
                    .for_each(|host| self.list("secret", &format!("{value}@{host}"), false, reason.clone()));
                if hosts.is_empty() {
                    self.list(
                        "env",
                        value,
                        false,
                        format!("no host is named for it, so prefer a secret, \"{value}@HOST\". {reason}"),
                    );
                }
            }
            NeedKind::CompiledPackage => self.list("allow-compiled", value, false, reason),
            NeedKind::Variable => self.list("env", value, false, reason),
            // A grant to read what is not there would keep every script from starting.
            NeedKind::HomeFile if with_home(value.as_ref()).exists() => {
                self.list("allow-read", value, false, reason)
            }
            NeedKind::HomeFile if value.starts_with("~/.") => {
                self.notes.push(format!("{value} is in the skill's own home, and takes no grant. {reason}"))
            }
            NeedKind::HomeFile => self.list("allow-write", value, false, reason),
            NeedKind::Sibling => {
                self.list("allow-read", value, Path::new(value).starts_with(project), reason)
            }
            NeedKind::Setting => drop(self.switches.entry(value.into()).or_insert(reason)),
        }
    }

    fn list(&mut self, key: &'static str, value: &str, is_on: bool, reason: String) {
        let (lines, value) = (self.lists.entry(key).or_default(), toml_string(value));
        if lines.iter().all(|line| line.value != value) {
            lines.push(Line { value, is_on, reason });
        }
    }

    fn trust_commands(&mut self, review: &Review) {
        let first = review.needs.iter().find(|need| need.for_commands).filter(|_| !self.lists.is_empty());
        if let Some(need) = first {
            let reason = match need.kind {
                NeedKind::Sibling => {
                    "lets a script with these grants load a sibling's code, and gives them to the model's too"
                }
                _ => {
                    "gives these grants to the commands in SKILL.md, and to all other code that the model writes"
                }
            };
            self.switches.insert("trust-commands".into(), format!("{reason}. {}", asked_at(need)));
        }
    }

    /// A list stays open even when all of it is comments, so that any line can be switched on alone.
    fn text(&self) -> String {
        let comment = |text: &str| summary(text, 400);
        let mut text: String = self.notes.iter().map(|note| format!("# Note: {}\n", comment(note))).collect();
        for (key, lines) in &self.lists {
            text += &format!("{key} = [\n");
            for Line { value, is_on, reason } in lines {
                text += &format!("  {}{value},  # {}\n", if *is_on { "" } else { "# " }, comment(reason));
            }
            text += "]\n";
        }
        text.extend(
            self.switches.iter().map(|(key, reason)| format!("# {key} = true  # {}\n", comment(reason))),
        );
        text
    }
}

fn asked_at(need: &Need) -> String {
    format!("{}:{}: {}", need.path, need.line, need.excerpt)
}

/// A public host, or one port of this machine. Other private addresses lead into the operator's network.
fn is_harmless(spelled: &str, grant: &HostGrant) -> bool {
    match grant.address() {
        Some(address) if address.is_loopback() => grant.has_port(),
        Some(address) => is_public(address),
        None => spelled != "localhost",
    }
}

/// Those that the token's name points to, or else the first few.
fn hosts_for<'a>(token: &str, review: &'a Review) -> Vec<&'a str> {
    let service = token.split('_').next().unwrap_or(token).to_lowercase();
    let named = review
        .needs
        .iter()
        .filter(|need| need.kind == NeedKind::Host && need.value.parse::<HostGrant>().is_ok());
    let hosts: Vec<&str> = named.map(|need| need.value.as_str()).collect();
    let fits = |host: &&str| if service == "gh" { *host == GITHUB_API } else { host.contains(&service) };
    let fitting: Vec<&str> = hosts.iter().copied().filter(fits).collect();
    (if fitting.is_empty() { hosts } else { fitting }).into_iter().take(MAX_GUESSES).collect()
}
