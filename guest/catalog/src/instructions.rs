//! What a model gets when it loads a skill.

use alloc::{format, string::String, vec::Vec};

use crate::order::sorted;
use crate::steps::{BundledFile, Instructions};
use crate::{document, paths, text, tree};

/// How many scripts, and how many other files, are named.
const MAX_LISTED: usize = 50;

pub(crate) fn render(content: &[u8], folder: &str, files: &[BundledFile]) -> Result<Instructions, String> {
    let source = document::decode(content).map_err(|problem| problem.message)?;
    let document = document::split(&source).map_err(|problem| problem.message)?;
    let body = paths::fill_placeholders(document.body, folder);

    let mut text = [
        body.as_str(),
        if body.ends_with('\n') { "" } else { "\n" },
        "\n---\nSkill folder: ",
        &text::one_line(folder),
        "\nRelative paths above start there.\n",
    ]
    .concat();
    let (scripts, others): (Vec<_>, Vec<_>) =
        files.iter().filter(|file| !tree::is_skill_file(&file.path)).partition(|file| tree::is_script(file));
    list(&mut text, "Scripts", &scripts);
    list(&mut text, "Files", &others);
    Ok(Instructions { body, text })
}

fn list(text: &mut String, heading: &str, files: &[&BundledFile]) {
    if files.is_empty() {
        return;
    }
    text.extend([heading, ":\n"]);
    // Shallow files first, so that a deep folder of data does not crowd out the guides.
    let rank = |index: usize| (tree::depth(&files[index].path), &files[index].path);
    for index in sorted(files.len(), &|a, b| rank(a).cmp(&rank(b))).into_iter().take(MAX_LISTED) {
        text.extend(["- ", &text::one_line(&files[index].path), "\n"]);
    }
    if files.len() > MAX_LISTED {
        text.push_str(&format!("({} more)\n", files.len() - MAX_LISTED));
    }
}
