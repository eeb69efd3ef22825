//! `iconv`.

use encoding_rs::{DecoderResult, EncoderResult, Encoding};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::call::Call;
use crate::shell::Outcome;
use crate::text::Locale;

/// What `//TRANSLIT` makes of characters that do not decompose.
const SPELLINGS: [(&str, &str); 27] = [
    ("‘’‛ʼ′", "'"),
    ("‚", ","),
    ("“”‟", "\""),
    ("„", ",,"),
    ("‐‑‒–―−", "-"),
    ("—", "--"),
    ("«", "<<"),
    ("»", ">>"),
    ("ß", "ss"),
    ("æ", "ae"),
    ("Æ", "AE"),
    ("œ", "oe"),
    ("Œ", "OE"),
    ("ø•", "o"),
    ("Ø", "O"),
    ("ł", "l"),
    ("Ł", "L"),
    ("đð", "d"),
    ("ĐÐ", "D"),
    ("þ", "th"),
    ("Þ", "TH"),
    ("ı", "i"),
    ("€", "EUR"),
    ("£", "GBP"),
    ("©", "(C)"),
    ("®", "(R)"),
    ("×", "x"),
];

#[derive(Clone, Copy)]
enum Charset {
    /// A byte is the character of that number, up to this one. The web's tables take both for Windows-1252.
    UpTo(u8),
    /// UTF-16 or UTF-32. Without a byte order, it has a mark.
    Wide {
        unit: usize,
        is_big_endian: Option<bool>,
    },
    Table(&'static Encoding),
}

impl Charset {
    fn named(name: &str) -> Result<Self, String> {
        let plain = name.replace(['-', '_'], "").to_lowercase();
        let wide = |unit, order: &str| Self::Wide {
            unit,
            is_big_endian: (!order.is_empty()).then_some(order == "be"),
        };
        let label = match plain.as_str() {
            "ascii" | "usascii" | "ansix3.41968" => return Ok(Self::UpTo(0x7f)),
            "iso88591" | "latin1" | "l1" => return Ok(Self::UpTo(0xff)),
            "utf16" | "utf16le" | "utf16be" => return Ok(wide(2, &plain[5..])),
            "utf32" | "utf32le" | "utf32be" => return Ok(wide(4, &plain[5..])),
            "cp932" => "shift_jis",
            "cp936" => "gbk",
            "cp949" | "euckr" => "euc-kr",
            "cp950" => "big5",
            "eucjp" => "euc-jp",
            "latin9" => "iso-8859-15",
            _ => name,
        };
        let known = Encoding::for_label_no_replacement(label.as_bytes())
            .filter(|known| known.output_encoding() == *known);
        known
            .map(Self::Table)
            .ok_or_else(|| format!("the encoding {name} is unknown, or not supported in this sandbox"))
    }

    /// Also says whether all was valid. With `skips`, it goes on past what is not.
    fn decode(self, mut bytes: &[u8], skips: bool) -> (String, bool) {
        let characters: Vec<Option<char>> = match self {
            Self::UpTo(last) => bytes.iter().map(|byte| (*byte <= last).then_some((*byte).into())).collect(),
            Self::Wide { unit, is_big_endian } => {
                let value = |bytes: &[u8], is_big: bool| {
                    let add = |value: u32, byte: &u8| value << 8 | u32::from(*byte);
                    if is_big { bytes.iter().fold(0, add) } else { bytes.iter().rfold(0, add) }
                };
                let marks =
                    |is_big: &bool| bytes.get(..unit).is_some_and(|first| value(first, *is_big) == 0xfeff);
                let marked = [false, true].into_iter().find(marks).filter(|_| is_big_endian.is_none());
                let pieces = bytes.chunks_exact(unit);
                let cut_short = (!pieces.remainder().is_empty()).then_some(None);
                let units = pieces
                    .skip(marked.is_some().into())
                    .map(|piece| value(piece, is_big_endian.or(marked) == Some(true)));
                match unit {
                    2 => char::decode_utf16(units.map(|unit| unit as u16))
                        .map(Result::ok)
                        .chain(cut_short)
                        .collect(),
                    _ => units.map(char::from_u32).chain(cut_short).collect(),
                }
            }
            Self::Table(encoding) => {
                let (mut decoder, mut is_valid) = (encoding.new_decoder_without_bom_handling(), true);
                let mut text = String::with_capacity(bytes.len() * 3 + 16);
                while let (DecoderResult::Malformed(..), read) =
                    decoder.decode_to_string_without_replacement(bytes, &mut text, true)
                {
                    (bytes, is_valid) = (&bytes[read..], false);
                    if !skips {
                        break;
                    }
                }
                return (text, is_valid);
            }
        };
        let text = characters.iter().take_while(|character| skips || character.is_some()).flatten().collect();
        (text, !characters.contains(&None))
    }

    /// Adds to `out` as far as it can, and gives the character at which it could not, with the rest.
    fn encode<'a>(self, text: &'a str, out: &mut Vec<u8>) -> Option<(char, &'a str)> {
        match self {
            Self::UpTo(last) => {
                let mut rest = text.chars();
                while let Some(character) = rest.next() {
                    match u8::try_from(character) {
                        Ok(byte) if byte <= last => out.push(byte),
                        _ => return Some((character, rest.as_str())),
                    }
                }
            }
            Self::Wide { unit, is_big_endian } => {
                let mark = (is_big_endian.is_none() && out.is_empty() && !text.is_empty()).then_some(0xfeff);
                let units: Vec<u32> = if unit == 2 {
                    text.encode_utf16().map(u32::from).collect()
                } else {
                    text.chars().map(u32::from).collect()
                };
                for value in mark.into_iter().chain(units) {
                    if is_big_endian == Some(true) {
                        out.extend(&value.to_be_bytes()[4 - unit..])
                    } else {
                        out.extend(&value.to_le_bytes()[..unit])
                    }
                }
            }
            Self::Table(encoding) => {
                out.reserve(text.len() * 4 + 16);
                let (result, read) =
                    encoding.new_encoder().encode_from_utf8_to_vec_without_replacement(text, out, true);
                if let EncoderResult::Unmappable(character) = result {
                    return Some((character, &text[read..]));
                }
            }
        }
        None
    }
}

/// The C locale knows no way to drop an accent.
fn transliterate(character: char, locale: Locale) -> String {
    let spelled = SPELLINGS.iter().find(|(characters, _)| characters.contains(character));
    let parts: String =
        character.nfkd().filter(|part| locale == Locale::Bytes || !is_combining_mark(*part)).collect();
    spelled.map_or(if parts.is_ascii() { parts } else { "?".into() }, |(_, spelling)| (*spelling).into())
}

pub(super) async fn iconv(call: &mut Call<'_>) -> Outcome {
    call.follow_locale();
    let options = call.options("f|from-code: t|to-code: c s|silent o|output:")?;
    let [(from, _), (to, manner)] = ["f", "t"].map(|key| {
        let name = options.value(key).unwrap_or("UTF-8");
        name.split_once("//").unwrap_or((name, ""))
    });
    let (from, to, manner) = (Charset::named(from)?, Charset::named(to)?, manner.to_uppercase());
    let (skips, mut out, mut is_whole) = (options.has("c") || manner.contains("IGNORE"), Vec::new(), true);
    for name in options.inputs() {
        let (text, is_valid) = from.decode(&call.read(&name).await?, skips);
        let mut rest = text.as_str();
        while let Some((character, after)) = to.encode(rest, &mut out) {
            rest = after;
            if manner.contains("TRANSLIT") {
                to.encode(&transliterate(character, call.locale), &mut out);
            } else {
                (is_whole, rest) = (false, if skips { rest } else { "" });
            }
        }
        is_whole &= is_valid;
        if !is_whole && !skips {
            break;
        }
    }
    call.save(options.value("o").unwrap_or("-"), &out)?;
    if is_whole || options.has("c") { Ok(()) } else { Err("illegal input sequence".into()) }
}
