//! The environment variables that a skill's text reads.

use std::collections::HashSet;

use super::pattern;
use super::texts::Text;

/// A run has these without a grant, or does as well without them. `*` ends a prefix.
const USUAL: &str = "\
    APPDATA BASH* CDPATH CI COLORTERM COLUMNS COMSPEC COMP_* DISPLAY EDITOR EPOCH* EUID FORCE_COLOR FUNCNAME HOME HOSTNAME \
    HOSTTYPE IFS LANG LC_* LD_* LINENO LINES LOCALAPPDATA LOGNAME MACHTYPE MSYSTEM NODE_* NO_COLOR OLDPWD OPTARG OPTIND OSTYPE \
    PAGER PATH PATHEXT PIPESTATUS PPID PROGRAMFILES* PWD PYTHON* RANDOM REPLY SECONDS SHELL SKILL_DIR SYSTEMROOT TEMP TERM TMP \
    TMPDIR TZ UID USER USERNAME USERPROFILE VIRTUAL_ENV XDG_* ZSH* CLAUDE_SKILL_DIR CLAUDE_PLUGIN_ROOT ARGUMENTS \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

/// Going by its name.
pub(super) fn is_token(name: &str) -> bool {
    pattern!(r"(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|PASS|PAT|APIKEY|CREDENTIALS?|COOKIE)$|._KEY$")
        .is_match(name)
}

/// Each with the offset at which it is read. A shell script may get its variables from another of `code`.
pub(super) fn read_by<'a>(code: &[&'a Text]) -> Vec<(&'a Text, usize, &'a str)> {
    let shell_scripts = code.iter().filter(|text| text.is_shell());
    let assigned: HashSet<&str> = shell_scripts.flat_map(|text| assigned_in_shell(&text.content)).collect();
    let mut found = Vec::new();
    for &text in code {
        let read = match text.is_shell() {
            true => expanded_in_shell(&text.content).filter(|(_, name)| !assigned.contains(name)).collect(),
            false => read_by_call(&text.content),
        };
        let wanted = read.into_iter().filter(|&(at, name)| !is_usual(name) && !text.is_comment(at));
        found.extend(wanted.map(|(at, name)| (text, at, name)));
    }
    found
}

pub(super) fn expanded_in_shell(code: &str) -> impl Iterator<Item = (usize, &str)> {
    first_groups(pattern!(r"(?:^|[^\\])\$\{?([A-Z][A-Z0-9_]{2,})(?-u:\b)"), code)
}

/// Not `NAME=${NAME:-default}`, which reads it too.
fn assigned_in_shell(code: &str) -> impl Iterator<Item = &str> {
    let assignments =
        pattern!(r"(?-u:\b)([A-Z][A-Z0-9_]*)\+?=(\S*)").captures_iter(code).filter_map(|found| {
            let (_, [name, value]) = found.extract();
            let is_a_message = code[..found.get_match().start()]
                .rsplit('\n')
                .next()
                .is_some_and(|before| before.contains("echo ") || before.contains('#'));
            (!is_a_message && !expanded_in_shell(value).any(|(_, read)| read == name)).then_some(name)
        });
    let lists = first_groups(
        pattern!(r"(?-u:\b)(?:read|for|mapfile|readarray|getopts|local|declare) ([^;$<|\n]*)"),
        code,
    );
    assignments.chain(lists.flat_map(|(_, words)| words.split_whitespace()))
}

/// In Python and JavaScript.
fn read_by_call(code: &str) -> Vec<(usize, &str)> {
    let named = pattern!(
        r#"(?:(?:environ(?:\.get)?|getenv|(?:process|Bun|Deno)\.env(?:\.get)?)\s*[\[(]\s*["']|(?:process|Bun)\.env\??\.)([A-Z][A-Z0-9_]+)(?-u:\b)"#
    );
    let is_assigned =
        |&(at, name): &(usize, &str)| pattern!(r#"^(["']\])? *=[^=]"#).is_match(&code[at + name.len()..]);
    let mut found: Vec<_> = first_groups(named, code).filter(|found| !is_assigned(found)).collect();
    // A token's name is often kept in a constant, or handed to a function that looks it up.
    if pattern!(r"(environ(\.get)?|getenv|process\.env)\s*[\[(]\s*[A-Za-z_]").is_match(code) {
        let quoted = first_groups(pattern!(r#"["']([A-Z][A-Z0-9]*_[A-Z0-9_]+)["']"#), code);
        found.extend(quoted.filter(|(_, name)| is_token(name)));
    }
    found
}

fn first_groups<'a>(pattern: &'static regex::Regex, code: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    pattern.captures_iter(code).filter_map(|found| found.get(1)).map(|group| (group.start(), group.as_str()))
}

fn is_usual(name: &str) -> bool {
    USUAL
        .split(' ')
        .any(|usual| usual.strip_suffix('*').map_or(name == usual, |start| name.starts_with(start)))
}
