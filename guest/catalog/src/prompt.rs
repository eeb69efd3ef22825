//! The catalog as a model reads it.

use alloc::{format, string::String};

use crate::steps::{Entry, Prompt, PromptFormat};
use crate::text;

const DEFAULT_BUDGET: usize = 64 << 10;
/// Descriptions are cut to each of these lengths in turn, before any skill is left out.
const DESCRIPTION_LIMITS: [usize; 4] = [1024, 500, 250, 120];
const LIST_HEADING: &str = "\n\nThese skills hold instructions for particular tasks. \
    Before you start a task that matches one, call load_skill with its name.\n\n";

pub(crate) fn render(entries: &[Entry], format: PromptFormat, budget: Option<u32>) -> Prompt {
    let budget = budget.map_or(DEFAULT_BUDGET, |budget| budget as usize);
    let mut prompt = Prompt { text: String::new(), omitted: 0, shortened: 0 };
    if !entries.is_empty() {
        let longest = entries.iter().map(|entry| entry.description.len()).max().unwrap_or_default();
        for limit in
            [usize::MAX].into_iter().chain(DESCRIPTION_LIMITS.into_iter().filter(|&limit| limit < longest))
        {
            prompt = fill(entries, format, budget, limit);
            if prompt.omitted == 0 {
                break;
            }
        }
    }
    prompt
}

/// As many entries as fit, with descriptions of at most `limit` characters.
fn fill(entries: &[Entry], format: PromptFormat, budget: usize, limit: usize) -> Prompt {
    let (opening, closing) = match format {
        PromptFormat::Xml => ("<available_skills>\n", "</available_skills>"),
        PromptFormat::List => (LIST_HEADING, ""),
    };
    let mut text = String::from(opening);
    let mut shortened = 0;
    // The longest start of the catalog that leaves room for the note.
    let mut fallback = None;
    let note_room = budget.saturating_sub(note(format, entries.len()).len() + closing.len());
    for (index, entry) in entries.iter().enumerate() {
        if text.len() <= note_room {
            fallback = Some((text.len(), index, shortened));
        }
        let kept = text::head(&entry.description, limit);
        let mut description = text::one_line(kept);
        if kept.len() < entry.description.len() {
            description.push('…');
            shortened += 1;
        }
        write_entry(&mut text, format, entry, &description);
        if text.len() + closing.len() > budget {
            let Some((length, listed, shortened)) = fallback else {
                return Prompt { text: String::new(), omitted: entries.len() as u32, shortened: 0 };
            };
            text.truncate(length);
            text.extend([&note(format, entries.len() - listed), closing]);
            return Prompt { text, omitted: (entries.len() - listed) as u32, shortened };
        }
    }
    text.push_str(closing);
    Prompt { text, omitted: 0, shortened }
}

fn write_entry(text: &mut String, format: PromptFormat, entry: &Entry, description: &str) {
    let name = text::one_line(&entry.name);
    if format == PromptFormat::List {
        text.extend(["- ", &name, ": ", description, "\n"]);
        return;
    }
    text.push_str("  <skill>\n");
    write_element(text, "    ", "name", &name);
    write_element(text, "    ", "description", description);
    if !entry.tools.is_empty() {
        text.push_str("    <tools>\n");
        for tool in &entry.tools {
            write_element(text, "      ", "tool", &text::one_line(tool));
        }
        text.push_str("    </tools>\n");
    }
    text.push_str("  </skill>\n");
}

fn write_element(text: &mut String, indent: &str, tag: &str, content: &str) {
    text.extend([indent, "<", tag, ">"]);
    for c in content.chars() {
        match c {
            '&' => text.push_str("&amp;"),
            '<' => text.push_str("&lt;"),
            '>' => text.push_str("&gt;"),
            '\u{FFFE}' | '\u{FFFF}' => {}
            _ => text.push(c),
        }
    }
    text.extend(["</", tag, ">\n"]);
}

fn note(format: PromptFormat, omitted: usize) -> String {
    let (before, after) = match format {
        PromptFormat::Xml => ("  <note>", "</note>\n"),
        PromptFormat::List => ("\n", "\n"),
    };
    format!("{before}Skills left out for lack of room: {omitted}. Call search_skills to find them.{after}")
}
