//! Finds the packages that a text tells its reader to install.

use crate::languages::{PackageCommand, Registry, Then};

/// In a message such as "run pip install tides and try again", the command ends at one of these.
const PROSE: &str = "a an and as at before by first for from if in inside instead is it on or please the then \
    to using via when will with";
const MAX_LINE: usize = 2_000;

/// Each package as it is written. In Markdown only code counts, since prose has no end to a command.
pub(super) fn in_text(text: &str, is_markdown: bool) -> Vec<(Registry, String)> {
    let (text, mut found, mut is_fenced) =
        (text.replace("\\\r\n", " ").replace("\\\n", " "), Vec::new(), false);
    for line in text.lines().filter(|line| line.len() <= MAX_LINE) {
        is_fenced ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        for (at, _) in ["pip", "uv", "npm", "npx"].iter().flat_map(|tool| line.match_indices(tool)) {
            let (before, rest) = line.split_at(at);
            let is_code = !is_markdown
                || is_fenced
                || before.matches('`').count() % 2 == 1
                || !before.contains(char::is_alphabetic);
            if !is_code || before.ends_with(|c: char| c.is_alphanumeric() || "-_".contains(c)) {
                continue;
            }
            // A name that is meant for another index must not be sought on this one.
            if let Some(PackageCommand::Install(mut install)) = PackageCommand::of(&words(before, rest))
                && install.steering.is_none()
            {
                if let (Then::RunProgram(argv), true) = (install.then, install.packages.is_empty()) {
                    install.packages.extend(argv.into_iter().next());
                }
                found.extend(install.packages.into_iter().map(|package| (install.registry, package)));
            }
        }
    }
    found
}

/// The command that starts `rest`, written for a shell or as a list of strings.
fn words(before: &str, rest: &str) -> Vec<String> {
    let quotes = ['"', '\''];
    if rest.trim_start_matches(char::is_alphanumeric).starts_with(quotes) {
        let strings = rest.split(quotes).collect::<Vec<_>>();
        let length = strings.iter().skip(1).step_by(2).take_while(|between| between.trim() == ",").count();
        return strings.into_iter().step_by(2).take(length + 1).map(Into::into).collect();
    }
    let open = quotes.into_iter().filter(|&quote| before.matches(quote).count() % 2 == 1);
    let ends: Vec<_> = open.chain("`#|&()\\".chars()).collect();
    let command = rest.split(&ends[..]).next().unwrap_or_default();
    let mut words = Vec::new();
    for word in shlex::Shlex::new(command) {
        let bare = word.trim_end_matches(['.', ',', ';', ':', '!']);
        if PROSE.split_whitespace().any(|prose| prose == bare)
            || word.trim_start_matches(['1', '2']).starts_with('>')
        {
            break;
        }
        words.push(bare.to_owned());
        if bare != word {
            break;
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::in_text;

    #[test]
    fn only_the_names_in_a_command_are_found() {
        for (text, is_markdown, expected) in [
            ("Run `pip install -U z \"b[x]>=1\"` once, or pip install nothing", true, "z b[x]>=1"),
            ("```sh\npython3 -m pip install z \\\n  b  # c\nuv add d && e\n```", true, "z b d"),
            ("`uv run --with z,b>1,<2 --with-requirements r/s.txt x.py y`", true, "z b>1,<2"),
            ("`npm i -g z @s/b@^2`, `npx -y c d`, `npx tsx e.ts`, `npm run f`", true, "z @s/b@^2 c"),
            ("`pip install -r requirements.txt` `pip install -i https://x.test z`", true, ""),
            ("exit('Run pip install z and try again')\nprint(\"pip3 install b\", c)", false, "z b"),
            ("run([python, '-m', 'pip', 'install', '-q', 'z', name], cwd='b')", false, "z"),
            ("pip install z 2>/dev/null; snip install b\npip install c; d", false, "z c"),
        ] {
            let found: Vec<_> = in_text(text, is_markdown).into_iter().map(|(_, name)| name).collect();
            assert_eq!(found.join(" "), expected, "{text}");
        }
    }
}
