//! The text that is searched besides a skill's name and description.

use alloc::string::String;

use crate::problems::Problems;
use crate::{document, frontmatter};

/// Fields that authors use to say when a skill applies.
const KEYWORD_FIELDS: [&str; 4] = ["tags", "keywords", "triggers", "when-to-use"];
/// Reading further finds no more of the public skills.
const KEYWORD_BODY_BYTES: usize = 10_000;

pub(crate) fn keywords(content: &[u8]) -> Option<String> {
    let text = document::decode(content).ok()?;
    let document = document::split(&text).ok()?;
    let frontmatter = frontmatter::read(&document, &mut Problems::new("", &text, false)).ok()?;
    let mut keywords = String::new();
    for field in KEYWORD_FIELDS.iter().filter_map(|key| frontmatter.get(key)) {
        keywords.extend(field.value.texts().flat_map(|text| [text, "\n"]));
    }
    keywords.push_str(&document.body[..document.body.floor_char_boundary(KEYWORD_BODY_BYTES)]);
    Some(keywords)
}
