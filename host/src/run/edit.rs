//! Replaces one piece of a text, or says exactly why it cannot.

const MAX_NAMED_LINES: usize = 5;

/// The new text, and the line where `old` began.
pub(super) fn replace_once(bytes: Vec<u8>, old: &str, new: &str) -> Result<(String, usize), String> {
    let mut text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text; change it with a script")?;
    if old.is_empty() {
        return Err(
            "`old` is empty; give the text to replace, or leave it out to write the whole file".into()
        );
    }
    // Whoever quotes a file that was saved on Windows leaves out its carriage returns.
    let is_crlf = text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
    let as_in_file = |piece: &str| match is_crlf && !old.starts_with('\r') && !old.ends_with('\r') {
        true => piece.replace("\r\n", "\n").replace('\n', "\r\n"),
        false => piece.to_owned(),
    };
    let (old, new) = (as_in_file(old), as_in_file(new));
    let line_at = |at: usize| 1 + text[..at].matches('\n').count();

    // Occurrences can overlap, so each search starts just past the start of the last.
    let after = |&at: &usize| {
        Some(text.ceil_char_boundary(at + 1)).and_then(|from| Some(from + text[from..].find(&old)?))
    };
    let found: Vec<_> = std::iter::successors(text.find(&old), after).take(MAX_NAMED_LINES + 1).collect();
    match found[..] {
        [at] => {
            let line = line_at(at);
            text.replace_range(at..at + old.len(), &new);
            Ok((text, line))
        }
        [] => Err(why_missing(&text, &old)),
        _ => {
            let lines: Vec<_> =
                found.iter().take(MAX_NAMED_LINES).map(|&at| line_at(at).to_string()).collect();
            let more = if found.len() > MAX_NAMED_LINES { " and more" } else { "" };
            Err(format!(
                "`old` occurs more than once, at lines {}{more}; add the text around the one that you mean",
                lines.join(", ")
            ))
        }
    }
}

fn why_missing(text: &str, old: &str) -> String {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let first_line = old.lines().map(str::trim).find(|line| !line.is_empty());
    let near = first_line.and_then(|first| text.lines().position(|line| line.contains(first)));
    let place = near.map(|index| format!("; its first line is at line {}", index + 1)).unwrap_or_default();
    match first_line.is_some() && squeezed(text).contains(&squeezed(old)) {
        true => format!("`old` differs from the file in its spaces or line breaks{place}; copy it exactly"),
        false => format!("`old` is not in the file{place}; read the file again, and copy the text exactly"),
    }
}
