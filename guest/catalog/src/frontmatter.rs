//! From a document to its fields, repairing what can be repaired.

use alloc::{format, vec::Vec};

use crate::document::Document;
use crate::problems::{Place, Problem, Problems};
use crate::repair;
use crate::steps::Rule;
use crate::text::quoted;
use crate::yaml::{self, Failure, Field, Reader, Value};

pub(crate) struct Frontmatter {
    pub(crate) fields: Vec<Field>,
    /// Every YAML library would read the same fields.
    pub(crate) portable: bool,
}

impl Frontmatter {
    /// The field of this name; failing that, one spelled with other capitals or with underscores.
    pub(crate) fn get(&self, key: &str) -> Option<&Field> {
        let fold = |byte: u8| {
            if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() }
        };
        let exact = self.fields.iter().find(|field| field.key == key);
        exact.or_else(|| self.fields.iter().find(|field| field.key.bytes().map(fold).eq(key.bytes())))
    }
}

pub(crate) fn read(document: &Document, problems: &mut Problems) -> Result<Frontmatter, Problem> {
    let first_line = document.fence_line + 1;
    if document.misplaced {
        problems.violation(Problem::new(
            Rule::MisplacedFrontmatter,
            Some(Place::line(1)),
            "the frontmatter is not at the very start of the file",
            "remove what comes before the first `---`",
        ));
    }
    let mut reader = Reader::default();
    let mut root = reader.read(document.yaml, first_line, 0);
    let mut portable = true;
    if let Err(Failure::Syntax(..)) | Ok(Value::Plain(_)) = root {
        reader.replaced.clear();
        match repair::fields(&mut reader, document.yaml, first_line) {
            Ok(Value::Map(fields)) if fields.is_empty() => {}
            repaired => {
                let failure = core::mem::replace(&mut root, repaired).err();
                problems.violation(explain(failure, repair::correct(document.yaml, first_line), first_line));
                portable = false;
            }
        }
    }
    let Value::Map(mut fields) = root.map_err(describe)? else {
        return Err(Problem::new(
            Rule::FrontmatterNotMapping,
            Some(Place::line(first_line)),
            "the frontmatter is not a mapping of keys to values",
            "write one `key: value` a line, starting with `name:` and `description:`",
        ));
    };
    for (key, place) in &reader.replaced {
        let message = format!("{} is set more than once; the last value counts", quoted(key));
        problems.violation(Problem::new(Rule::DuplicateKey, Some(*place), &message, "keep one of them"));
    }
    for field in &mut fields {
        let is_text_field = ["name", "description"].iter().any(|key| field.key.eq_ignore_ascii_case(key));
        if is_text_field && field.value.as_text().is_none() {
            take_literally(field, document, problems);
            portable = false;
        }
    }
    Ok(Frontmatter { fields, portable: portable && reader.replaced.is_empty() && !reader.exotic })
}

/// Text such as `[beta]`, or a colon on a line of its own, is valid YAML that means something else.
fn take_literally(field: &mut Field, document: &Document, problems: &mut Problems) {
    let skipped = field.key_place.line - document.fence_line - 1;
    let lines: Vec<&str> = document.yaml.lines().skip(skipped).collect();
    let message = format!("YAML reads {} as a list or mapping, not as text", quoted(&field.key));
    problems.violation(Problem::new(
        Rule::FieldType,
        Some(field.value_place),
        &message,
        "put the value in double quotes",
    ));
    field.value = Value::Text(if lines.is_empty() { "".into() } else { repair::literal_field(&lines) });
}

/// Without a `failure`, the whole frontmatter was read as one piece of text.
fn explain(failure: Option<Failure>, correction: Option<repair::Correction>, first_line: usize) -> Problem {
    let no_space = |place| Problem {
        fix: "write each field as `key: value`".into(),
        ..describe(Failure::Syntax(place, "a colon needs a space after it".into()))
    };
    let Some(correction) = correction else {
        return failure.map_or_else(|| no_space(Place::line(first_line)), describe);
    };
    let mut problem = match failure.filter(|_| !correction.lacked_space) {
        Some(failure) => describe(failure),
        None => no_space(correction.place),
    };
    // The parser may notice only on a later line, such as after a quote that is never closed.
    problem.place =
        problem.place.filter(|place| place.line == correction.place.line).or(Some(correction.place));
    Problem { fix: format!("write `{}`", correction.line), ..problem }
}

fn describe(failure: Failure) -> Problem {
    let (rule, place, message, fix) = match failure {
        Failure::Syntax(place, reason) => (
            Rule::InvalidYaml,
            place,
            format!("the frontmatter is not valid YAML: {reason}"),
            "put a value that holds `: ` or starts with a bracket or quote in double quotes, and indent with spaces",
        ),
        Failure::TooDeep(place) => (
            Rule::YamlLimit,
            place,
            format!("the frontmatter nests deeper than the limit of {} levels", yaml::MAX_NESTING),
            "flatten it",
        ),
        Failure::TooManyAliases(place) => (
            Rule::YamlLimit,
            place,
            format!("YAML aliases expand past the limit of {} MiB", yaml::MAX_EXPANSION >> 20),
            "write the values out, or move them to a file",
        ),
    };
    Problem::new(rule, Some(place), &message, fix)
}
