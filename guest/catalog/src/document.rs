//! From the bytes of a SKILL.md to its frontmatter and body.

use alloc::{borrow::Cow, format, string::String, vec::Vec};

use crate::problems::{Place, Problem};
use crate::steps::{Encoding, Rule};

/// The largest public SKILL.md has 294 KB.
pub(crate) const MAX_FILE_BYTES: usize = 2 << 20;
const MAX_FRONTMATTER_BYTES: usize = 64 << 10;

/// The text, with `\n` for every line ending and without a byte-order mark.
pub(crate) fn decode(content: &[u8]) -> Result<Cow<'_, str>, Problem> {
    if content.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Problem::new(
            Rule::FileTooLarge,
            None,
            &message,
            "move the details into files under references/",
        ));
    }
    let (text, ..) = decode_as_saved(content)?;
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace("\r", "\n").into() } else { text })
}

/// The text with its own line endings, its encoding, and whether it had a byte-order mark.
pub(crate) fn decode_as_saved(content: &[u8]) -> Result<(Cow<'_, str>, Encoding, bool), Problem> {
    Ok(match content {
        [0xFF, 0xFE, rest @ ..] => (utf16(rest, u16::from_le_bytes)?, Encoding::Utf16le, true),
        [0xFE, 0xFF, rest @ ..] => (utf16(rest, u16::from_be_bytes)?, Encoding::Utf16be, true),
        [0xEF, 0xBB, 0xBF, rest @ ..] => (utf8(rest)?, Encoding::Utf8, true),
        _ => (utf8(content)?, Encoding::Utf8, false),
    })
}

fn utf8(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    str::from_utf8(bytes).map(Cow::from).map_err(|error| {
        let line = bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
        undecodable("UTF-8", Some(Place::line(line)))
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, Problem> {
    let (pairs, odd) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    let text = String::from_utf16(&units).ok().filter(|_| odd.is_empty());
    text.map(Cow::from).ok_or_else(|| undecodable("UTF-16", None))
}

fn undecodable(encoding: &str, place: Option<Place>) -> Problem {
    let message = format!("the text cannot be decoded: it is not valid {encoding}");
    Problem::new(Rule::Encoding, place, &message, "save the file with the UTF-8 encoding")
}

pub(crate) struct Document<'a> {
    pub(crate) yaml: &'a str,
    /// The line of the opening `---`.
    pub(crate) fence_line: usize,
    /// Something comes before the opening `---`.
    pub(crate) misplaced: bool,
    pub(crate) body: &'a str,
}

pub(crate) fn split(text: &str) -> Result<Document<'_>, Problem> {
    let start = skip_preamble(text);
    let preamble = &text[..text.len() - start.len()];
    let fence_line = preamble.matches('\n').count() + 1;
    let (first, rest) = start.split_once('\n').unwrap_or((start, ""));
    if !is_fence(first) {
        return Err(if first.contains('\0') {
            undecodable("UTF-8", None)
        } else {
            Problem::new(
                Rule::MissingFrontmatter,
                Some(Place::line(1)),
                "the file does not start with YAML frontmatter",
                "start with a `---` line, then `name:` and `description:`, then another `---` line",
            )
        });
    }
    let fence = Some(Place::line(fence_line));
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) || line.trim_end() == "..." {
            let (yaml, body) = (&rest[..length], &rest[length + line.len()..]);
            return Ok(Document { yaml, fence_line, misplaced: !preamble.is_empty(), body });
        }
        length += line.len();
        if length > MAX_FRONTMATTER_BYTES {
            let message = format!(
                "the frontmatter does not end within the limit of {} KiB",
                MAX_FRONTMATTER_BYTES >> 10
            );
            return Err(Problem::new(
                Rule::YamlLimit,
                fence,
                &message,
                "close it with a `---` line, and move long text below that",
            ));
        }
    }
    Err(Problem::new(
        Rule::MissingFrontmatter,
        fence,
        "the frontmatter is never closed",
        "add a `---` line after the last field",
    ))
}

fn is_fence(line: &str) -> bool {
    line.starts_with("---") && line.trim_start_matches('-').trim_end().is_empty()
}

/// Passes over the blank lines and licence comments that some files start with.
fn skip_preamble(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match text.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
            Some((_, rest)) => text = rest,
            None => return text,
        }
    }
}
