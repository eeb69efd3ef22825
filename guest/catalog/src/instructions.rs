//! What a model gets when it loads a skill.

use alloc::{format, string::String, vec::Vec};

use crate::order::sorted;
use crate::steps::{BundledFile, Instructions};
use crate::{document, paths, text, tree};

/// How many scripts, and how many other files, are named.
const MAX_LISTED: usize = 50;
/// A folder with more data files than this gets one line.
const MAX_UNNAMED: usize = 8;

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
    let (others, summaries) = without_bulk(others, &body);
    list(&mut text, "Files", &others);
    if others.is_empty() && !summaries.is_empty() {
        text.push_str("Files:\n");
    }
    text.extend(summaries);
    Ok(Instructions { body, text })
}

/// Takes out the many files of a folder, such as schemas or fonts, that are neither guides nor named
/// by the instructions. Gives a line for each such folder.
fn without_bulk<'a>(mut files: Vec<&'a BundledFile>, body: &str) -> (Vec<&'a BundledFile>, Vec<String>) {
    let is_data = |file: &BundledFile| {
        let name = file.path.rsplit('/').next().unwrap_or_default();
        !name.ends_with(".md") && !name.ends_with(".MD") && !body.contains(name)
    };
    let (mut summaries, mut next) = (Vec::new(), 0);
    while let Some(&first) = files.get(next) {
        let top = &first.path[..first.path.find('/').map_or(0, |at| at + 1)];
        let is_bulk = |file: &&BundledFile| !top.is_empty() && file.path.starts_with(top) && is_data(file);
        // Paths come in order, so a folder's files are together.
        let in_top = files[next..]
            .iter()
            .take_while(|file| !top.is_empty() && file.path.starts_with(top))
            .count()
            .max(1);
        let bulk: Vec<&BundledFile> = files[next..next + in_top].iter().copied().filter(is_bulk).collect();
        next += in_top;
        if bulk.len() > MAX_UNNAMED {
            let mut folder = bulk[0].path.as_str();
            while !folder.ends_with('/') || !bulk.iter().all(|file| file.path.starts_with(folder)) {
                folder = &folder[..folder.trim_end_matches('/').rfind('/').map_or(top.len(), |at| at + 1)];
            }
            summaries.push(format!(
                "- {} ({} files that are not named here)\n",
                text::one_line(folder),
                bulk.len()
            ));
            let before = files.len();
            files.retain(|file| !is_bulk(file));
            next = next.saturating_sub(before - files.len());
        }
    }
    summaries.truncate(MAX_LISTED);
    (files, summaries)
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
