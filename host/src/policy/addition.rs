//! Adds one grant to a policy, or to its file.

#![expect(clippy::disallowed_methods, reason = "the operator names this file")]

use super::{Policy, file, real_path};
use crate::error::{Error, IoContext, Result};
use crate::text::toml_string;
use std::fs;
use std::path::{Path, PathBuf};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

/// One more item in one of a policy's lists.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Addition {
    /// Such as `allow-net`.
    pub key: &'static str,
    pub value: String,
    /// The folder or archive of the skill that gets it. With none, all code does.
    pub skill: Option<PathBuf>,
}

impl Addition {
    pub(crate) fn as_policy(&self) -> Result<Policy> {
        let line = format!("{} = [{}]", self.key, toml_string(&self.value));
        let all = toml::from_str(&line).map_err(|error| Error::policy(error.message()))?;
        let extra = Policy { all, ..Policy::default() };
        Ok(match &self.skill {
            Some(skill) => Policy::default().for_skill(skill, extra),
            None => extra,
        })
    }

    /// Changes nothing else in the file, and nothing at all in one that does not load.
    pub(crate) fn save_in(&self, path: &Path) -> Result<()> {
        // Several servers may share the file. It is replaced, so the lock is on its folder.
        let real = real_path(path);
        let folder = fs::File::open(real.parent().unwrap_or(&real)).doing("open the folder of", path)?;
        folder.lock().doing("lock the folder of", path)?;

        let old = file::text(path)?;
        _ = file::parse(&old, path)?;
        if fs::metadata(path).doing("read", path)?.permissions().readonly() {
            return Err(Error::policy(format!("{} is read-only", path.display())));
        }
        let (mark, text) = old.strip_prefix('\u{feff}').map_or(("", &*old), |rest| ("\u{feff}", rest));
        let unchanged =
            || Error::policy(format!("{} could not be changed; add the grant by hand", path.display()));
        let mut new = self.added_to(text, path.parent().unwrap_or(path)).ok_or_else(unchanged)?;
        if old.contains("\r\n") {
            new = new.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        _ = file::parse(&new, path)?;
        file::replace(path, &format!("{mark}{new}"))
    }

    fn added_to(&self, text: &str, folder: &Path) -> Option<String> {
        let mut document: DocumentMut = text.parse().ok()?;
        // Comments that end the file would otherwise come to stand below what is added.
        let ending = document.trailing().as_str().unwrap_or_default().to_owned();
        let has_only_comments = document.is_empty();
        if has_only_comments {
            document.set_trailing("");
        }
        let table = match &self.skill {
            Some(skill) => section(&mut document, skill, folder)?,
            None => document.as_table_mut(),
        };
        let list = table.entry(self.key).or_insert(Array::new().into()).as_array_mut()?;
        if !list.iter().any(|item| item.as_str() == Some(&self.value)) {
            push(list, toml_string(&self.value).parse().ok()?);
        }
        Some(match has_only_comments && !ending.is_empty() {
            true => format!("{}\n{document}", ending.trim_end()),
            false => document.to_string(),
        })
    }
}

/// The skill's section, however its path is spelled there, or else a new one.
fn section<'a>(document: &'a mut DocumentMut, skill: &Path, folder: &Path) -> Option<&'a mut dyn TableLike> {
    let mut headless = Table::new();
    headless.set_implicit(true);
    let sections = document.entry("skill").or_insert(headless.into()).as_table_like_mut()?;
    let is_the_skills = |key: &&str| real_path(&file::anchored(key.as_ref(), folder)) == skill;
    let existing = sections.iter().map(|(key, _)| key).find(is_the_skills).map(str::to_owned);
    // A relative path moves with the project, unless it would be taken for the home folder.
    let relative = skill.strip_prefix(real_path(folder)).ok();
    let new = relative.filter(|path| !path.starts_with("~") && !path.as_os_str().is_empty()).unwrap_or(skill);
    let key = existing.or(new.to_str().map(Into::into))?;
    if !sections.contains_key(&key) {
        sections.insert(&key, Item::Table(Table::new()));
    }
    sections.get_mut(&key)?.as_table_like_mut()
}

/// In a list of several lines the item gets a line of its own, below every comment.
fn push(list: &mut Array, item: Value) {
    let ending = list.trailing().as_str().unwrap_or_default().to_owned();
    let last = list.iter_mut().last();
    let after_last = last.as_ref().and_then(|last| last.decor().suffix()?.as_str()).unwrap_or_default();
    let gap = format!("{after_last}{ending}");
    if !gap.contains('\n') {
        return list.push(item);
    }
    last.into_iter().for_each(|last| last.decor_mut().set_suffix(""));
    list.push_formatted(item.decorated(format!("{}\n  ", gap.trim_end()), ""));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
}
