//! The conversions of C's `printf`, shared by the builtin, `awk`, `seq`, `stat` and `find`.

#[derive(Clone, Copy, Default)]
pub(crate) struct Conversion<'a> {
    pub(crate) flags: &'a str,
    pub(crate) width: usize,
    pub(crate) precision: Option<usize>,
}

impl<'a> Conversion<'a> {
    /// Reads what stands between `%` and the letter. `star` supplies a `*`.
    pub(crate) fn parse(rest: &mut &'a str, star: &mut dyn FnMut() -> i64) -> Self {
        let take = |rest: &mut &'a str, wanted: fn(&u8) -> bool| {
            let taken;
            (taken, *rest) = rest.split_at(rest.bytes().take_while(wanted).count());
            taken
        };
        let mut count = |rest: &mut &'a str| match take(rest, |byte| matches!(byte, b'0'..=b'9' | b'*')) {
            "*" => i32::try_from(star()).unwrap_or(0),
            digits => digits.parse().unwrap_or(0),
        };
        let flags = take(rest, |byte| matches!(byte, b'-' | b'+' | b' ' | b'#' | b'0' | b'\''));
        let width = count(rest);
        let precision = (!take(rest, |byte| *byte == b'.').is_empty()).then(|| count(rest));
        Self {
            flags: if width >= 0 {
                flags
            } else if flags.contains('+') {
                "-+"
            } else {
                "-"
            },
            width: width.unsigned_abs() as usize,
            precision: precision.and_then(|precision| precision.try_into().ok()),
        }
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.bytes().any(|other| other == flag)
    }

    pub(crate) fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let bytes = &bytes[..bytes.len().min(self.precision.unwrap_or(usize::MAX))];
        let padding = vec![b' '; self.width.saturating_sub(bytes.len())];
        if self.has(b'-') { [bytes, &padding].concat() } else { [&padding, bytes].concat() }
    }

    /// As `bytes`, counting characters.
    pub(crate) fn text(&self, text: &str) -> String {
        let mut out = String::new();
        self.push_text(&mut out, text);
        out
    }

    pub(crate) fn push_text(&self, out: &mut String, text: &str) {
        let end = self.precision.and_then(|count| text.char_indices().nth(count));
        let text = end.map_or(text, |(end, _)| &text[..end]);
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(text.chars().count()) };
        self.fill(out, missing, ["", text], false);
    }

    /// Zeros go between the two parts.
    fn fill(&self, out: &mut String, missing: usize, [prefix, body]: [&str; 2], zeros: bool) {
        let place = if self.has(b'-') { 2 } else { usize::from(zeros && self.has(b'0')) };
        for (at, part) in [prefix, body, ""].into_iter().enumerate() {
            if at == place {
                out.extend(std::iter::repeat_n(if place == 1 { '0' } else { ' ' }, missing));
            }
            out.push_str(part);
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        if negative {
            "-"
        } else {
            ["+", " "].into_iter().find(|sign| self.has(sign.as_bytes()[0])).unwrap_or("")
        }
    }

    fn pad(&self, prefix: &str, digits: &str, zeros: bool) -> String {
        let (length, mut out) = (prefix.len() + digits.len(), String::new());
        out.reserve(self.width.max(length));
        self.fill(&mut out, self.width.saturating_sub(length), [prefix, digits], zeros);
        out
    }

    pub(crate) fn integer(&self, letter: char, value: i64) -> String {
        let marked = |prefix| if self.has(b'#') && value != 0 { prefix } else { "" };
        let (prefix, digits) = match letter {
            'o' => (marked("0"), format!("{value:o}")),
            'x' => (marked("0x"), format!("{value:x}")),
            'X' => (marked("0X"), format!("{value:X}")),
            'u' => ("", (value as u64).to_string()),
            _ if value == 0 && self.precision == Some(0) => (self.sign(false), String::new()),
            _ => (self.sign(value < 0), value.unsigned_abs().to_string()),
        };
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        self.pad(prefix, &(zeros + &digits), self.precision.is_none())
    }

    pub(crate) fn float(&self, letter: char, value: f64) -> String {
        let (size, precision) = (value.abs(), self.precision.unwrap_or(6).min(u16::MAX as usize / 2));
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            (mantissa.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let digits = match letter.to_ascii_lowercase() {
            _ if !value.is_finite() => size.to_string().to_lowercase(),
            'f' if precision == 0 && self.has(b'#') => format!("{size:.0}."),
            'f' => format!("{size:.precision$}"),
            'e' => format!("{}e{:+03}", scientific(precision).0, scientific(precision).1),
            _ => {
                let trim = |text: String| {
                    if text.contains('.') && !self.has(b'#') {
                        text.trim_end_matches('0').trim_end_matches('.').into()
                    } else {
                        text
                    }
                };
                match scientific(precision.max(1) - 1) {
                    (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                        trim(format!("{size:.0$}", (precision.max(1) as i32 - 1 - exponent) as usize))
                    }
                    (mantissa, exponent) => format!("{}e{exponent:+03}", trim(mantissa)),
                }
            }
        };
        let digits = if letter.is_ascii_uppercase() { digits.to_uppercase() } else { digits };
        self.pad(self.sign(value.is_sign_negative()), &digits, value.is_finite())
    }
}

/// Fills in a format whose conversions name facts, as those of `stat -c` do. `fact` takes its letters.
pub(crate) fn facts(
    format: &str,
    fact: &mut dyn FnMut(&mut std::str::Chars, &Conversion) -> Option<String>,
) -> Result<String, String> {
    let (mut out, mut rest) = (String::new(), format);
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        let conversion = Conversion::parse(&mut rest, &mut || 0);
        let mut letters = rest.chars();
        let text = if rest.starts_with('%') {
            letters.next().map(String::from)
        } else {
            fact(&mut letters, &conversion)
        };
        out.push_str(&text.ok_or_else(|| format!("the format '{format}' is not supported in this sandbox"))?);
        rest = letters.as_str();
    }
    Ok(out + rest)
}

/// A size as `ls -h` and `du -h` show it.
pub(crate) fn human_size(bytes: u64) -> String {
    scaled(bytes, 1024)
}

/// A number with a unit of `base`. It rounds up, so 1023.1K is 1.0M.
pub(crate) fn scaled(number: u64, base: u64) -> String {
    let power = (1..5).take_while(|power| number > (base - 1) * base.pow(power - 1)).count();
    let (divisor, unit) = (base.pow(power as u32), ["", "K", "M", "G", "T"][power]);
    match number.saturating_mul(10).div_ceil(divisor) {
        tenths @ ..100 if power > 0 => format!("{}.{}{unit}", tenths / 10, tenths % 10),
        _ => format!("{}{unit}", number.div_ceil(divisor)),
    }
}
