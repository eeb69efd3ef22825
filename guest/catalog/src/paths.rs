//! The ways in which instructions and models name a skill's files.

use alloc::{format, string::String, vec::Vec};

use crate::text::quoted;

/// What authors write for "this skill's folder".
const PLACEHOLDERS: [&str; 12] = [
    "${CLAUDE_SKILL_DIR}",
    "$CLAUDE_SKILL_DIR",
    "${SKILL_DIR}",
    "$SKILL_DIR",
    "${SKILL_ROOT}",
    "$SKILL_ROOT",
    "{{baseDir}}",
    "{baseDir}",
    "{{SKILL_DIR}}",
    "{SKILL_DIR}",
    "{skillDir}",
    "{skill_dir}",
];
/// These can mean other things, unless a path goes on from them.
const PATH_PLACEHOLDERS: [&str; 7] = [
    "${SKILL_PATH}",
    "$SKILL_PATH",
    "{skill_path}",
    "{base_dir}",
    "<skill-dir>",
    "<skill_dir>",
    "<skill-directory>",
];

pub(crate) fn fill_placeholders(text: &str, folder: &str) -> String {
    // A plugin keeps each skill in `skills/NAME`, or is one skill itself.
    let plugin =
        folder.rsplit_once('/').and_then(|(parent, _)| parent.strip_suffix("/skills")).unwrap_or(folder);
    let text = &text.replace("${CLAUDE_PLUGIN_ROOT}", plugin);
    let mut filled = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, byte) in text.bytes().enumerate() {
        if matches!(byte, b'$' | b'{' | b'<')
            && start >= copied
            // `${baseDir}` is a variable in someone's JavaScript.
            && !text[..start].ends_with('$')
            && let Some(length) = placeholder_length(&text[start..])
        {
            filled.extend([&text[copied..start], folder]);
            copied = start + length;
        }
    }
    filled.push_str(&text[copied..]);
    filled
}

fn placeholder_length(text: &str) -> Option<usize> {
    let goes_on = |placeholder: &str, rest: &str| {
        !placeholder.ends_with('}') && rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
    };
    let always = PLACEHOLDERS
        .iter()
        .find(|placeholder| text.strip_prefix(**placeholder).is_some_and(|rest| !goes_on(placeholder, rest)));
    let in_path = || {
        PATH_PLACEHOLDERS
            .iter()
            .find(|placeholder| text.strip_prefix(**placeholder).is_some_and(|rest| rest.starts_with('/')))
    };
    always.or_else(in_path).map(|placeholder| placeholder.len())
}

pub(crate) fn locate(folder: &str, path: &str) -> Result<String, String> {
    let after_folder = match placeholder_length(path) {
        Some(length) => Some(&path[length..]),
        None => path.strip_prefix(folder).filter(|_| folder.starts_with('/')),
    };
    let relative = match after_folder {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => rest,
        _ if path.starts_with('/') => {
            return Err(format!("{} is outside the skill; give a path relative to its folder", quoted(path)));
        }
        _ => path,
    };
    let mut kept = Vec::new();
    let mut parts = relative.split('/').filter(|part| !matches!(*part, "" | "."));
    while let Some(part) = parts.next() {
        if part != ".." {
            kept.push(part);
        } else if kept.pop().is_none() {
            return Err(leaves(path, &parts.collect::<Vec<_>>()));
        }
    }
    Ok(kept.join("/"))
}

/// `rest` is what follows the `..` that left the skill.
fn leaves(path: &str, rest: &[&str]) -> String {
    let advice = match rest {
        [sibling, file @ ..] if !file.is_empty() && !rest.contains(&"..") => {
            format!(
                "if {} is a skill, load that skill and ask it for {}",
                quoted(sibling),
                quoted(&file.join("/"))
            )
        }
        _ => "only the skill's own files can be used".into(),
    };
    format!("{} leaves the skill; {advice}", quoted(path))
}
