//! `echo` and `printf`.

use crate::call::Call;
use crate::format::Conversion;
use crate::shell::Outcome;
use crate::system::clock;
use crate::text::{self, Escapes, encode, unescape};

pub(crate) fn echo(call: &mut Call) -> Outcome {
    let is_flags = |arg: &&String| {
        arg.strip_prefix('-')
            .is_some_and(|letters| !letters.is_empty() && letters.chars().all(|c| "neE".contains(c)))
    };
    let (flags, words) = call.args.split_at(call.args.iter().take_while(is_flags).count());
    let (flags, text) = (flags.concat(), words.join(" "));
    let escapes = flags
        .chars()
        .rfind(|c| "eE".contains(*c))
        .map_or(call.shell.settings.xpg_echo, |letter| letter == 'e');
    let (bytes, cut_short) =
        if escapes { unescape(&text, Escapes::Echo) } else { (encode(&text).into_owned(), false) };
    call.write(&bytes);
    if !cut_short && !flags.contains('n') {
        call.write(b"\n");
    }
    Ok(())
}

struct Arguments<'a> {
    rest: std::slice::Iter<'a, String>,
    invalid: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    fn text(&mut self) -> &'a str {
        self.rest.next().map_or("", String::as_str)
    }

    fn integer(&mut self) -> i64 {
        self.wide_integer().clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    fn unsigned(&mut self) -> u64 {
        let number = self.wide_integer();
        if number.unsigned_abs() > u64::MAX.into() { u64::MAX } else { number as u64 }
    }

    fn wide_integer(&mut self) -> i128 {
        let given = self.text();
        let text = given.trim_start();
        if let Some(quoted) = text.strip_prefix(['\'', '"']) {
            return quoted
                .chars()
                .next()
                .map_or(0, |c| if text::is_raw(c) { c as i128 & 0xff } else { c as i128 });
        }
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (radix, digits) = match unsigned.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
            [b'0', ..] => (8, unsigned),
            _ => (10, unsigned),
        };
        self.invalid.extend(digits.contains(|c: char| !c.is_digit(radix)).then_some(given));
        let size = digits
            .chars()
            .map_while(|c| c.to_digit(radix))
            .fold(0_i128, |sum, digit| (sum * i128::from(radix) + i128::from(digit)).min(1 << 64));
        if text.starts_with('-') { -size } else { size }
    }

    fn float(&mut self) -> f64 {
        if self
            .rest
            .as_slice()
            .first()
            .is_some_and(|text| text.starts_with(['\'', '"']) || text.starts_with("0x"))
        {
            return self.integer() as f64;
        }
        let text = self.text().trim_start();
        text.parse().unwrap_or_else(|_| {
            self.invalid.extend((!text.is_empty()).then_some(text));
            text::number_prefix(text).parse().unwrap_or(0.0)
        })
    }

    /// Bash computes in 80-bit floats, which decides the way a decimal tie such as 2.675 goes.
    fn fixed_point(&mut self, precision: usize) -> f64 {
        let text = self.rest.as_slice().first().map_or("", |text| text.trim().trim_start_matches('-'));
        let tie = text.split_once('.').map(|(whole, fraction)| (whole, fraction.trim_end_matches('0')));
        let tie = tie.filter(|(_, fraction)| {
            fraction.len() == precision + 1 && fraction.ends_with('5') && precision < 15
        });
        let numerator = tie
            .and_then(|(whole, fraction)| format!("{whole}{fraction}").parse::<u64>().ok())
            .filter(|digits| *digits < 10_u64.pow(14));
        let value = self.float();
        let Some(mut numerator) = numerator.map(u128::from) else { return value };
        let denominator = 10_u128.pow(precision as u32 + 1);
        while numerator / denominator < 1 << 63 {
            numerator *= 2;
        }
        match numerator % denominator {
            0 => value,
            remainder => {
                value
                    + (if remainder * 2 > denominator { 1.0 } else { -1.0 }) * value.signum()
                        / denominator as f64
            }
        }
    }
}

pub(crate) fn printf(call: &mut Call) -> Outcome {
    call.failure = 2;
    let options = call.options("+v:")?;
    let (format, rest) = options.operands.split_first().ok_or("usage: printf [-v var] format [arguments]")?;
    call.failure = 1;
    let mut arguments = Arguments { rest: rest.iter(), invalid: Vec::new() };
    let mut out = Vec::new();
    let outcome = loop {
        let before = arguments.rest.len();
        match format_once(call, format, &mut arguments, &mut out) {
            Ok(true) if (1..before).contains(&arguments.rest.len()) => {}
            outcome => break outcome,
        }
    };
    for text in arguments.invalid {
        call.warn(&format!("{text}: invalid number"));
    }
    match options.value("v") {
        Some(name) => {
            call.shell.set(name, text::decode(out.split(|byte| *byte == 0).next().unwrap_or_default()))?
        }
        None => call.write(&out),
    }
    outcome.map(drop)
}

/// Goes through the format once; false if `\c` ended the output.
fn format_once(call: &Call, mut rest: &str, arguments: &mut Arguments, out: &mut Vec<u8>) -> Outcome<bool> {
    while let Some((before, after)) = rest.split_once('%') {
        out.extend(unescape(before, Escapes::Format).0);
        rest = after;
        let conversion = Conversion::parse(&mut rest, &mut || arguments.integer());
        if let Some((format, after)) = rest.strip_prefix('(').and_then(|text| text.split_once(")T")) {
            let second =
                (arguments.rest.len() > 0).then(|| arguments.integer()).filter(|second| *second >= 0);
            let time = clock::at_second(
                second.unwrap_or_else(|| jiff::Timestamp::now().as_second()),
                clock::zone(call.shell.exported("TZ")),
            )?;
            out.extend(conversion.bytes(clock::format(&time, format)?.as_bytes()));
            rest = after;
            continue;
        }
        let mut letters = rest.trim_start_matches(['l', 'h', 'L', 'j', 'z', 't']).chars();
        match letters.next().ok_or("`%': missing format character")? {
            '%' => out.push(b'%'),
            's' => out.extend(conversion.bytes(&encode(arguments.text()))),
            'c' => out.extend(conversion.bytes(&[encode(arguments.text()).first().copied().unwrap_or(0)])),
            'q' => out.extend(conversion.bytes(&encode(&text::backslash_quote(arguments.text())))),
            'b' => {
                let (bytes, cut_short) = unescape(arguments.text(), Escapes::Argument);
                out.extend(conversion.bytes(&bytes));
                if cut_short {
                    return Ok(false);
                }
            }
            letter @ ('o' | 'u' | 'x' | 'X') => {
                out.extend(conversion.integer(letter, arguments.unsigned().cast_signed()).bytes())
            }
            letter @ ('d' | 'i') => out.extend(conversion.integer(letter, arguments.integer()).bytes()),
            letter @ ('f' | 'F') => out.extend(
                conversion.float(letter, arguments.fixed_point(conversion.precision.unwrap_or(6))).bytes(),
            ),
            letter @ ('e' | 'E' | 'g' | 'G') => {
                out.extend(conversion.float(letter, arguments.float()).bytes())
            }
            letter => return Err(format!("`{letter}': invalid format character").into()),
        }
        rest = letters.as_str();
    }
    out.extend(unescape(rest, Escapes::Format).0);
    Ok(true)
}
