//! `tr`, which works on bytes as GNU's does.

use crate::call::Call;
use crate::pattern::in_class;
use crate::shell::Outcome;
use crate::text::{control, encode};

fn next_byte(rest: &mut &[u8]) -> Option<u8> {
    let byte = *rest.split_off_first()?;
    if byte != b'\\' || rest.is_empty() {
        return Some(byte);
    }
    match rest.iter().take(3).take_while(|digit| (b'0'..b'8').contains(digit)).count() {
        0 => rest
            .split_off_first()
            .map(|letter| control(char::from(*letter)).map_or(*letter, |character| character as u8)),
        digits => Some(
            rest.split_off(..digits)?.iter().fold(0_u8, |sum, digit| sum.wrapping_mul(8) + (digit - b'0')),
        ),
    }
}

fn expand(set: &str) -> Result<Vec<u8>, String> {
    let encoded = encode(set);
    let (mut rest, mut bytes) = (&*encoded, Vec::new());
    loop {
        if let Some(after) = rest.strip_prefix(b"[:")
            && let Some(end) = memchr::memmem::find(after, b":]")
        {
            let class = String::from_utf8_lossy(&after[..end]);
            bytes.extend((0..128).filter(|byte| in_class(&class, char::from(*byte))));
            rest = &after[end + 2..];
        } else if let [b'[', byte, b'*', b']', after @ ..] = rest {
            bytes.push(*byte);
            rest = after;
        } else if let Some(low) = next_byte(&mut rest) {
            let ranged = rest.len() > 1 && rest[0] == b'-' && rest.split_off_first().is_some();
            let high = if ranged {
                next_byte(&mut rest)
                    .filter(|high| *high >= low)
                    .ok_or_else(|| format!("a range in '{set}' is in reverse order"))?
            } else {
                low
            };
            bytes.extend(low..=high);
        } else {
            return Ok(bytes);
        }
    }
}

pub(super) async fn tr(call: &mut Call<'_>) -> Outcome {
    let options = call.options("+c|C|complement d|delete s|squeeze-repeats t|truncate-set1")?;
    let mut sets = options.required()?.iter().map(|set| expand(set)).collect::<Result<Vec<_>, _>>()?;
    if options.has("c") {
        sets[0] = (0..=255).filter(|byte| !sets[0].contains(byte)).collect();
    }
    let mut table: [Option<u8>; 256] = std::array::from_fn(|byte| Some(byte as u8));
    match sets.as_slice() {
        [from] | [from, _] if options.has("d") && options.has("s") == (sets.len() == 2) => {
            from.iter().for_each(|byte| table[usize::from(*byte)] = None)
        }
        [from, to] if !to.is_empty() && !options.has("d") => {
            let padding = to.last().filter(|_| !options.has("t")).into_iter().cycle();
            from.iter()
                .zip(to.iter().chain(padding))
                .for_each(|(from, to)| table[usize::from(*from)] = Some(*to));
        }
        [_] if options.has("s") && !options.has("d") => {}
        _ => return Err("wrong number of sets, or an empty one".into()),
    }
    let squeezed = sets.pop().filter(|_| options.has("s")).unwrap_or_default();
    let (input, mut previous) = (call.open("-")?, None);
    while let Some(bytes) = call.chunk(&input, usize::MAX).await? {
        let translated = bytes.into_iter().filter_map(|byte| table[usize::from(byte)]);
        call.write(
            &translated
                .filter(|byte| previous.replace(*byte) != Some(*byte) || !squeezed.contains(byte))
                .collect::<Vec<_>>(),
        );
    }
    Ok(())
}
