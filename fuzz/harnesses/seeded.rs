//! Texts for the quick pass of a parser's harness. They are the same on every run.

/// `count` copies of `sample`, each with some words of a libFuzzer dictionary put in at random.
pub(super) fn texts(dictionary: &str, sample: &str, count: u64) -> impl Iterator<Item = Vec<u8>> {
    let quoted = dictionary.lines().filter_map(|line| line.strip_prefix('"')?.strip_suffix('"'));
    let words: Vec<_> = quoted.map(unescape).collect();
    (0..count).map(move |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut text, mut at) = (sample.as_bytes().to_vec(), 0);
        for _ in 0..random.usize(1..24) {
            // Mostly one word after another, since syntax is made of sequences.
            if at == 0 || random.u8(..6) == 0 {
                at = random.usize(..=text.len());
            }
            let word = &words[random.usize(..words.len())];
            text.splice(at..at, word.iter().copied());
            at += word.len();
        }
        text
    })
}

/// A dictionary has three escapes: `\\`, `\"` and `\xNN`.
fn unescape(mut word: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((before, escape)) = word.split_once('\\') {
        let (byte, length) = match escape.strip_prefix('x') {
            Some(digits) => (u8::from_str_radix(&digits[..2], 16).unwrap(), 3),
            None => (escape.as_bytes()[0], 1),
        };
        bytes.extend(before.bytes().chain([byte]));
        word = &escape[length..];
    }
    bytes.extend(word.bytes());
    bytes
}
