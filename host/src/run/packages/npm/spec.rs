//! A dependency on a package in the registry, and nothing that could mean a URL, a path or a repository.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::run) struct Spec {
    /// What it is imported as.
    pub name: String,
    /// Its name in the registry, which differs for an alias.
    pub package: String,
    /// A range or a tag. Empty for any version.
    pub versions: String,
}

impl Spec {
    /// From `name` or `name@versions`.
    pub(in crate::run) fn parse(text: &str) -> Option<Self> {
        let (name, versions) = split(text);
        Self::new(name, versions)
    }

    /// From an entry in a list of dependencies.
    pub(in crate::run) fn new(name: &str, wanted: &str) -> Option<Self> {
        let (package, versions) = wanted.strip_prefix("npm:").map_or((name, wanted), split);
        let is_plain = versions.chars().all(|c| c.is_ascii_alphanumeric() || " .-+_^~<>=|*".contains(c))
            && !versions.starts_with('.')
            && !is_archive(versions)
            && versions.len() <= 256;
        (is_name(name) && is_name(package) && is_plain).then(|| Self {
            name: name.into(),
            package: package.into(),
            versions: versions.trim().into(),
        })
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if self.package != self.name {
            write!(f, "@npm:{}", self.package)?;
        }
        if self.versions.is_empty() { Ok(()) } else { write!(f, "@{}", self.versions) }
    }
}

pub(in crate::run) fn refusal(origin: &str, name: &str) -> String {
    format!("{origin} asks for {name:?} by URL, path or repository, and only the registry is used")
}

fn split(text: &str) -> (&str, &str) {
    let at = text.match_indices('@').map(|(at, _)| at).find(|&at| at > 0);
    at.map_or((text, ""), |at| (&text[..at], &text[at + 1..]))
}

fn is_archive(word: &str) -> bool {
    [".tgz", ".tar", ".tar.gz"].iter().any(|end| word.ends_with(end))
}

/// It becomes part of a URL and of a path.
fn is_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with(['.', '-'])
            && part != "node_modules"
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
    name.len() <= 214
        && !is_archive(name)
        && scoped.map_or_else(|| is_part(name), |(scope, rest)| is_part(scope) && is_part(rest))
}

#[cfg(test)]
mod tests {
    use super::Spec;

    #[test]
    fn only_what_the_registry_has_is_accepted() {
        for text in ["a", "@s/a@^1.2 || 3", "a@next", "a@npm:@s/b@1"] {
            assert_eq!(Spec::parse(text).unwrap().to_string(), text);
        }
        let refused = "|.|..|../a|a/b|@s/../a|@../a|a.tgz|a@b.tgz|a@..|a@file:b|a@user/repo|a@https://x/y|a@npm:../b|a?b";
        for text in refused.split('|') {
            assert_eq!(Spec::parse(text), None, "{text}");
        }
    }
}
