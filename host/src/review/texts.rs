//! A skill's files, as text to search.

use std::path::Path;

use crate::Result;
use crate::catalog::Skill;
use crate::sandbox::Program;

/// For all of a skill's files together.
const MAX_BYTES: usize = 64 << 20;
/// Code in these is shown or tested, and is not run for a task.
const ASIDE: [&str; 9] =
    ["assets", "evals", "examples", "fixtures", "reference", "references", "templates", "test", "tests"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// SKILL.md.
    Instructions,
    Markdown,
    /// A script, or what one may load.
    Code,
    Other,
}

pub(super) struct Text {
    pub path: String,
    pub role: Role,
    pub content: String,
    /// Why `content` is empty, if the file could not be read.
    pub unread: Option<String>,
    line_starts: Vec<usize>,
}

/// The instructions come first and the code next, so that the limit leaves out only the rest.
pub(super) fn read(skill: &Skill, scripts: &[String]) -> Result<Vec<Text>> {
    let files = skill.files()?.into_iter().map(|path| (role(skill, &path, scripts), path));
    let mut files: Vec<_> = files.filter(|(role, path)| *role != Role::Other || !is_media(path)).collect();
    files.sort_by_key(|(role, _)| (*role != Role::Instructions, *role != Role::Code, *role == Role::Other));
    let (mut texts, mut total) = (Vec::new(), 0);
    for (role, path) in files {
        let bytes = match total < MAX_BYTES {
            true => skill.read(&path).map_err(|error| error.to_string()),
            false => Err(format!("the skill is over {} MiB", MAX_BYTES >> 20)),
        };
        let unread = bytes.as_ref().err().cloned();
        let bytes = bytes.unwrap_or_default();
        total += bytes.len();
        // A byte-order mark chooses UTF-16.
        let content = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        if role != Role::Other || !content.contains('\0') {
            texts.push(Text::new(path, role, content, unread));
        }
    }
    Ok(texts)
}

fn role(skill: &Skill, path: &str, scripts: &[String]) -> Role {
    let is_aside = path
        .split('/')
        .any(|name| ASIDE.contains(&name) || name.starts_with("test_") || name.contains(".test."));
    let is_code = scripts.iter().any(|script| script == path)
        || Program::interpreter_line(path.as_ref(), b"").is_some();
    match Path::new(path).extension().map(|end| end.to_ascii_lowercase()) {
        _ if skill.is_skill_file(path) => Role::Instructions,
        Some(end) if end == "md" || end == "markdown" => Role::Markdown,
        _ if is_code && !is_aside => Role::Code,
        _ => Role::Other,
    }
}

fn is_media(path: &str) -> bool {
    let kind = mime_guess::from_path(path).first_raw().unwrap_or_default();
    ["image/", "font/", "audio/", "video/mp4"].iter().any(|start| kind.starts_with(start))
}

impl Text {
    pub(super) fn new(path: String, role: Role, content: String, unread: Option<String>) -> Self {
        let line_starts = [0].into_iter().chain(content.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { path, role, content, unread, line_starts }
    }

    /// The number of the line that holds this offset, from 1.
    pub(super) fn line_number(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// That line. Of a long one, the part that begins shortly before the offset.
    pub(super) fn excerpt(&self, offset: usize) -> String {
        const WIDTH: usize = 120;
        let number = self.line_number(offset);
        let (start, end) = (self.line_starts[number - 1], self.line_starts.get(number).copied());
        let end = end.unwrap_or(self.content.len());
        let start = if end - start > WIDTH { start.max(offset.saturating_sub(WIDTH / 3)) } else { start };
        let [start, end] = [start, end.min(start + 8 * WIDTH)].map(|at| self.content.floor_char_boundary(at));
        crate::text::summary(&self.content[start..end], WIDTH)
    }

    /// Whether the offset is on a line of code that is only a comment.
    pub(super) fn is_comment(&self, offset: usize) -> bool {
        let line =
            self.content[self.line_starts[self.line_number(offset) - 1]..].trim_start_matches([' ', '\t']);
        self.role == Role::Code && ["#", "//", "* ", "/*"].iter().any(|mark| line.starts_with(mark))
    }

    pub(super) fn is_shell(&self) -> bool {
        let interpreter = Program::interpreter_line(self.path.as_ref(), self.content.as_bytes());
        interpreter.is_some_and(|words| words[0].ends_with("sh"))
    }
}
