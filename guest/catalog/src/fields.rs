//! The specification's rules for each field, and the skill that the fields describe.

use alloc::{format, string::String, vec::Vec};

use crate::document::{self, Document};
use crate::frontmatter::{self, Frontmatter};
use crate::problems::{Place, Problem, Problems};
use crate::steps::{Parsed, Rule, Skill};
use crate::text::{self, quoted};
use crate::yaml::{Field, Value};
use crate::{json, names, tree};

pub(crate) const MAX_DESCRIPTION: usize = 1024;
pub(crate) const MAX_COMPATIBILITY: usize = 500;
const SPECIFIED: [&str; 6] = ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];

pub(crate) fn parse(path: &str, folder: Option<&str>, content: &[u8], strict: bool) -> Parsed {
    let (text, undecodable) = match document::decode(content) {
        Ok(text) => (text, None),
        // Only so that the diagnostic can show its line.
        Err(problem) => {
            (String::from_utf8_lossy(&content[..content.len().min(document::MAX_FILE_BYTES)]), Some(problem))
        }
    };
    let mut problems = Problems::new(path, &text, strict);
    check_file_name(path, &mut problems);
    let skill = match undecodable.map_or_else(|| read(&text, folder, &mut problems), Err) {
        Ok(skill) => (!problems.failed).then_some(skill),
        Err(problem) => {
            problems.error(problem);
            None
        }
    };
    Parsed { skill, diagnostics: problems.diagnostics }
}

fn read(text: &str, folder: Option<&str>, problems: &mut Problems) -> Result<Skill, Problem> {
    let document = document::split(text)?;
    let frontmatter = frontmatter::read(&document, problems)?;
    let fence = Place::line(document.fence_line);
    let name = name(&frontmatter, folder, fence, problems);
    check_optional_fields(&frontmatter, problems);
    let description = description(&frontmatter, &document, problems)?;
    let is_set = |field: &Field| {
        field
            .value
            .as_text()
            .is_some_and(|text| ["true", "yes", "on", "1"].iter().any(|word| text.eq_ignore_ascii_case(word)))
    };
    Ok(Skill {
        name,
        listing: listing(&description, &frontmatter),
        description,
        frontmatter: json::object(&frontmatter.fields),
        allowed_tools: frontmatter
            .get("allowed-tools")
            .map(|field| allowed_tools(&field.value))
            .unwrap_or_default(),
        hidden: frontmatter.get("disable-model-invocation").is_some_and(is_set),
    })
}

fn listing(description: &str, frontmatter: &Frontmatter) -> Option<String> {
    let occasions: Vec<&str> = frontmatter.get("when-to-use")?.value.texts().map(str::trim).collect();
    let occasions = occasions.join("; ");
    let occasions = text::head(&occasions, MAX_DESCRIPTION);
    (!description.contains(occasions)).then(|| format!("{description} When to use: {occasions}"))
}

fn check_file_name(path: &str, problems: &mut Problems) {
    let file_name = tree::split(path).1;
    if tree::is_skill_file(file_name) && file_name != tree::SKILL_FILE {
        let message = format!("other programs may not find a file called {}", quoted(file_name));
        problems.warning(Problem::new(Rule::FileName, None, &message, "rename it to SKILL.md"));
    }
}

/// A required field and its trimmed text, unless that is blank.
fn required<'a>(
    frontmatter: &'a Frontmatter,
    key: &str,
    problems: &mut Problems,
) -> Option<(&'a Field, &'a str)> {
    let field = frontmatter.get(key)?;
    if field.key != key && !problems.is_strict() {
        problems.violation(unknown_field(field));
    }
    Some((field, field.value.as_text()?.trim())).filter(|(_, text)| !text.is_empty())
}

fn name(frontmatter: &Frontmatter, folder: Option<&str>, fence: Place, problems: &mut Problems) -> String {
    let path = problems.path;
    // A SKILL.md at the top of an archive has no folder, so it is named after the archive.
    let archive = || path.rsplit('/').nth(1).map(|name| name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    let fallback = || folder.or_else(archive).and_then(names::slug).unwrap_or_else(|| "skill".into());
    let Some((field, declared)) = required(frontmatter, "name", problems) else {
        let name = fallback();
        let place = frontmatter.get("name").map_or(fence, |field| field.key_place);
        problems.violation(Problem::new(
            Rule::MissingName,
            Some(place),
            "the skill has no `name`",
            &format!("add `name: {name}`"),
        ));
        return name;
    };
    let (place, declared) = (Some(field.value_place), names::canonical(declared));
    let name = names::slug(&declared).unwrap_or_else(fallback);
    if let Some(fault) = names::fault(&declared) {
        let message = format!("the name {} {fault}", quoted(&declared));
        problems.violation(Problem::new(
            Rule::InvalidName,
            place,
            &message,
            &format!("write `name: {name}`"),
        ));
    }
    check_length(field, &declared, names::MAX_CHARACTERS, Rule::NameTooLong, problems);
    if let Some(folder) = folder.map(names::canonical).filter(|folder| *folder != declared && *folder != name)
    {
        let message =
            format!("the name {} differs from the folder's, {}", quoted(&declared), quoted(&folder));
        problems.violation(Problem::new(
            Rule::FolderMismatch,
            place,
            &message,
            &format!("rename the folder to `{name}`, or change the name"),
        ));
    }
    name
}

fn description(
    frontmatter: &Frontmatter,
    document: &Document,
    problems: &mut Problems,
) -> Result<String, Problem> {
    let Some((field, description)) = required(frontmatter, "description", problems) else {
        return Err(Problem::new(
            Rule::MissingDescription,
            Some(
                frontmatter
                    .get("description")
                    .map_or(Place::line(document.fence_line), |field| field.key_place),
            ),
            "the skill has no `description`, so a model cannot tell when to use it",
            "add `description:` with what the skill does and when to use it",
        ));
    };
    check_length(field, description, MAX_DESCRIPTION, Rule::DescriptionTooLong, problems);
    // `# note` is a comment on purpose; `#12` or `#general` is the rest of a sentence.
    if matches!(field.value, Value::Plain(_))
        && let Some(line) =
            document.yaml.lines().nth(field.value_place.line.saturating_sub(document.fence_line + 1))
        && line.contains('#')
        && let Some((kept, lost)) = line.split_once(" #")
        && lost.starts_with(|c: char| !c.is_whitespace())
    {
        let place = Place { line: field.value_place.line, column: kept.chars().count() + 1 };
        let message = "YAML reads this `#` as a comment, so the description ends before it";
        problems.warning(Problem::new(
            Rule::DescriptionCut,
            Some(place),
            message,
            "put the description in double quotes",
        ));
    }
    Ok(description.into())
}

fn check_length(field: &Field, text: &str, limit: usize, rule: Rule, problems: &mut Problems) {
    if text::head(text, limit).len() < text.len() {
        let length = text.chars().count();
        let message = format!("{} has {length} characters, and the limit is {limit}", quoted(&field.key));
        problems.violation(Problem::new(
            rule,
            Some(field.value_place),
            &message,
            &format!("shorten it by {}", length - limit),
        ));
    }
}

fn check_optional_fields(frontmatter: &Frontmatter, problems: &mut Problems) {
    let wrong_type = |field: &Field, expected: &str| {
        let message = format!("the specification wants {} to be {expected}", quoted(&field.key));
        Problem::new(Rule::FieldType, Some(field.key_place), &message, &format!("write it as {expected}"))
    };
    for field in &frontmatter.fields {
        match (field.key.as_str(), &field.value, field.value.as_text()) {
            ("compatibility", _, Some(text)) => {
                check_length(field, text, MAX_COMPATIBILITY, Rule::CompatibilityTooLong, problems)
            }
            // Most public skills have such fields, and they do no harm.
            _ if !problems.is_strict() => {}
            ("compatibility", _, None) => problems.violation(wrong_type(field, "one string")),
            ("license" | "allowed-tools", _, None) => problems.warning(wrong_type(field, "one string")),
            ("metadata", Value::Map(fields), _)
                if fields.iter().all(|field| field.value.as_text().is_some()) => {}
            ("metadata", ..) => problems.warning(wrong_type(field, "a mapping of strings to strings")),
            (key, ..) if !SPECIFIED.contains(&key) => problems.violation(unknown_field(field)),
            _ => {}
        }
    }
}

fn unknown_field(field: &Field) -> Problem {
    let message = format!("{} is not a field of the specification", quoted(&field.key));
    let is_typo = |key: &&str| key.len().abs_diff(field.key.len()) < 2;
    let fix = match names::nearest(&field.key, &mut SPECIFIED.into_iter().filter(is_typo)) {
        Some(meant) => format!("write `{meant}` if you meant that, or move it under `metadata`"),
        None => "move it under `metadata`".into(),
    };
    Problem::new(Rule::UnknownField, Some(field.key_place), &message, &fix)
}

/// Tools are given as a list, or parted by spaces or commas outside parentheses.
fn allowed_tools(value: &Value) -> Vec<String> {
    let tools: Vec<&str> = match value {
        Value::List(items) => items.iter().filter_map(Value::as_text).collect(),
        _ => {
            let text = value.as_text().unwrap_or_default().trim();
            let text = text.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(text);
            let mut depth = 0_usize;
            let is_separator = |c: char| {
                match c {
                    '(' => depth += 1,
                    ')' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                depth == 0 && (c == ',' || c.is_whitespace())
            };
            text.split(is_separator).collect()
        }
    };
    tools.into_iter().map(str::trim).filter(|tool| !tool.is_empty()).map(String::from).collect()
}
