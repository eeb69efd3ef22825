//! Brace expansion: `a{b,c}` and `{1..9..2}`.

use crate::syntax::{Part, Word};

#[derive(Clone, Copy)]
enum Atom<'a> {
    Character(char),
    Other(&'a Part),
}

/// The words that `word` stands for; `None` if it has no opening brace.
pub(super) fn expand(word: &[Part]) -> Option<Vec<Word>> {
    word.iter().find(|part| matches!(part, Part::Literal(text) if text.contains('{')))?;
    let mut atoms = Vec::new();
    for part in word {
        match part {
            Part::Literal(text) => atoms.extend(text.chars().map(Atom::Character)),
            other => atoms.push(Atom::Other(other)),
        }
    }
    let mut words = Vec::new();
    multiply(&atoms, &mut words);
    Some(words)
}

fn multiply(atoms: &[Atom], words: &mut Vec<Word>) {
    for open in (0..atoms.len()).filter(|at| matches!(atoms[*at], Atom::Character('{'))) {
        if let Some((choices, close)) = choices(atoms, open) {
            for choice in choices {
                multiply(&[&atoms[..open], &choice, &atoms[close + 1..]].concat(), words);
            }
            return;
        }
    }
    let mut word = Word::new();
    for atom in atoms {
        match (atom, word.last_mut()) {
            (Atom::Character(character), Some(Part::Literal(text))) => text.push(*character),
            (Atom::Character(character), _) => word.push(Part::Literal(character.to_string())),
            (Atom::Other(part), _) => word.push((*part).clone()),
        }
    }
    words.push(word);
}

/// The alternatives of the group that opens at `open`, and where it closes.
fn choices<'a>(atoms: &[Atom<'a>], open: usize) -> Option<(Vec<Vec<Atom<'a>>>, usize)> {
    let (mut choices, mut start, mut depth) = (Vec::new(), open + 1, 0);
    for (at, atom) in atoms.iter().enumerate().skip(open + 1) {
        match atom {
            Atom::Character('{') => depth += 1,
            Atom::Character('}') if depth > 0 => depth -= 1,
            Atom::Character('}') if choices.is_empty() => return Some((sequence(&atoms[start..at])?, at)),
            Atom::Character(separator @ (',' | '}')) if depth == 0 => {
                choices.push(atoms[start..at].to_vec());
                start = at + 1;
                if *separator == '}' {
                    return Some((choices, at));
                }
            }
            _ => {}
        }
    }
    None
}

fn sequence<'a>(atoms: &[Atom]) -> Option<Vec<Vec<Atom<'a>>>> {
    let text: String = atoms
        .iter()
        .map(|atom| if let Atom::Character(character) = atom { Some(*character) } else { None })
        .collect::<Option<_>>()?;
    let (first, rest) = text.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.checked_abs()?.max(1);
    let letter =
        |text: &str| text.parse::<char>().ok().filter(char::is_ascii_alphabetic).map(|letter| letter as i64);
    let letters = letter(first).zip(letter(last));
    let (from, to) = letters.or_else(|| first.parse().ok().zip(last.parse().ok()))?;
    let padded =
        [first, last].iter().any(|end| end.trim_start_matches('-').starts_with('0') && end.len() > 1);
    let width = if padded { first.len().max(last.len()) } else { 0 };
    let item = |count: i64| {
        let value = from + count * step * (to - from).signum();
        let text =
            if letters.is_some() { char::from(value as u8).to_string() } else { format!("{value:0width$}") };
        text.chars().map(Atom::Character).collect()
    };
    Some((0..=to.checked_sub(from)?.checked_abs()? / step).map(item).collect())
}
