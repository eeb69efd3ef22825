//! The URIs under which files are served.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// Skills over MCP.
pub(crate) const SKILL: &str = "skill://";
pub(crate) const SKILLZ: &str = "resource://skillz/";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

pub(crate) fn of_skill_file(prefix: &str, skill: &str, path: &str) -> String {
    format!("{prefix}{}/{}", utf8_percent_encode(skill, ESCAPED), utf8_percent_encode(path, ESCAPED))
}

pub(super) fn of_path(path: &std::path::Path) -> String {
    format!("file://{}", utf8_percent_encode(&path.to_string_lossy(), ESCAPED))
}

/// The skill's name, and a relative path that is empty for the skill's own folder.
pub(crate) fn split(prefix: &str, uri: &str) -> Option<(String, String)> {
    let rest = percent_decode_str(uri.strip_prefix(prefix)?).decode_utf8().ok()?;
    let (skill, path) = rest.split_once('/').unwrap_or((&rest, ""));
    (!skill.is_empty() && !path.starts_with('/')).then(|| (skill.to_owned(), path.to_owned()))
}

pub(crate) fn mime_type(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        // The table does not have these as source text.
        "py" => Some("text/x-python"),
        "sh" => Some("text/x-sh"),
        "ts" | "mts" => Some("text/typescript"),
        extension => mime_guess::from_ext(extension).first_raw(),
    }
}
