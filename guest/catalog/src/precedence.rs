//! Which skill gets a name that several claim, and which names the user wants.

use alloc::{format, string::String, vec::Vec};
use core::cell::OnceCell;

use crate::order::sorted;
use crate::steps::{Candidate, Diagnostic, Resolution, Rule, Selection, Severity};
use crate::text::{one_line, quoted};
use crate::{names, tree};

pub(crate) fn resolve(candidates: &[Candidate], selection: &Selection) -> Resolution {
    let folder =
        |index: usize| (candidates[index].root, tree::split(&candidates[index].path).0.trim_end_matches('/'));
    let by_folder = OnceCell::new();
    // A skill inside another is often a test's fixture, so it yields to any that stands alone.
    let is_nested = |index: usize| {
        let by_folder = by_folder.get_or_init(|| sorted(candidates.len(), &|a, b| folder(a).cmp(&folder(b))));
        let (root, own) = folder(index);
        own.match_indices('/').any(|(end, _)| {
            by_folder.binary_search_by(|&other| folder(other).cmp(&(root, &own[..end]))).is_ok()
        })
    };
    let rank = |index: usize| {
        let candidate = &candidates[index];
        (is_nested(index), candidate.root, candidate.depth, &candidate.path)
    };
    let compare =
        |a: usize, b: usize| candidates[a].name.cmp(&candidates[b].name).then_with(|| rank(a).cmp(&rank(b)));
    let any_matches =
        |patterns: &[String], name: &str| patterns.iter().any(|pattern| names::matches(pattern, name));
    let severity = if selection.unique { Severity::Error } else { Severity::Warning };
    let mut winners: Vec<u32> = Vec::new();
    let mut diagnostics = Vec::new();
    for index in sorted(candidates.len(), &compare) {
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
