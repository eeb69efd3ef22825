//! Which skill gets a name that several claim, and which names the user wants.

use alloc::{format, string::String, vec::Vec};

use crate::names;
use crate::order::sorted;
use crate::steps::{Candidate, Diagnostic, Resolution, Rule, Selection, Severity};
use crate::text::{one_line, quoted};

pub(crate) fn resolve(candidates: &[Candidate], selection: &Selection) -> Resolution {
    let rank = |index: usize| {
        let candidate = &candidates[index];
        (&candidate.name, candidate.root, candidate.depth, &candidate.path)
    };
    let any_matches =
        |patterns: &[String], name: &str| patterns.iter().any(|pattern| names::matches(pattern, name));
    let severity = if selection.unique { Severity::Error } else { Severity::Warning };
    let mut winners: Vec<u32> = Vec::new();
    let mut diagnostics = Vec::new();
    for index in sorted(candidates.len(), &|a, b| rank(a).cmp(&rank(b))) {
        let Candidate { name, path, .. } = &candidates[index];
        if any_matches(&selection.except, name)
            || !(selection.only.is_empty() || any_matches(&selection.only, name))
        {
            continue;
        }
        match winners.last().map(|&winner| &candidates[winner as usize]) {
            Some(winner) if winner.name == *name => diagnostics.push(Diagnostic {
                path: path.clone(),
                severity,
                rule: Rule::DuplicateName,
                message: format!(
                    "`{name}` is shadowed by {}, which has the same name",
                    one_line(&winner.path)
                ),
                fix: "rename or remove one of the two".into(),
                position: None,
            }),
            _ => winners.push(index as u32),
        }
    }
    let known = || candidates.iter().map(|candidate| candidate.name.as_str());
    for pattern in selection.only.iter().filter(|pattern| !known().any(|name| names::matches(pattern, name)))
    {
        diagnostics.push(Diagnostic {
            path: String::new(),
            severity: Severity::Error,
            rule: Rule::UnknownSkill,
            message: format!("no skill matches {}, which was to be included", quoted(pattern)),
            fix: match names::nearest(pattern, &mut known()) {
                Some(name) => format!("did you mean `{name}`?"),
                None => "check the name and the roots".into(),
            },
            position: None,
        });
    }
    Resolution { winners, diagnostics }
}
