//! Text encodings, segmentation and collation.

use std::cell::RefCell;

use encoding_rs::{DecoderResult, Encoding};
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::{Collator, CollatorPreferences};
use icu_locale_core::Locale;
use rquickjs::{Ctx, Exception, Function, Object, Result};
use unicode_segmentation::UnicodeSegmentation;

use super::{Bytes, functions};

pub(super) fn add(native: &Object) -> Result<()> {
    functions! { native:
        "encodeUtf8" => |text: String| Bytes(text.into()),
        "decodeUtf8" => |bytes: Bytes| lossy(bytes.0),
        "encodeLatin1" => |text: String| Bytes(text.encode_utf16().map(|unit| unit as u8).collect()),
        "encodeUtf16" => |text: String| Bytes(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        "isUtf8" => |bytes: Bytes| str::from_utf8(&bytes.0).is_ok(),
        "encodingNamed" => |label: String| encoding(&label).map(|encoding| encoding.name().to_lowercase()),
        "decoder" => decoder,
        "segment" => segment,
        "collator" => collator,
    }
}

/// Checking is many times quicker than repairing, even where there is nothing to repair.
pub(super) fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy_owned(error.into_bytes()))
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// A function that takes the next bytes and whether they are the last. It gives nothing if `is_strict` and they are not valid.
fn decoder<'js>(ctx: Ctx<'js>, label: String, keeps_mark: bool, is_strict: bool) -> Result<Function<'js>> {
    let encoding = encoding(&label).ok_or(rquickjs::Error::Unknown)?;
    let decoder = if keeps_mark {
        encoding.new_decoder_without_bom_handling()
    } else {
        encoding.new_decoder_with_bom_removal()
    };
    let decoder = RefCell::new(decoder);
    Function::new(ctx, move |Bytes(bytes): Bytes, is_last: bool| {
        let mut decoder = decoder.borrow_mut();
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
        if !is_strict {
            let _ = decoder.decode_to_string(&bytes, &mut text, is_last);
        } else if decoder.decode_to_string_without_replacement(&bytes, &mut text, is_last).0
            != DecoderResult::InputEmpty
        {
            return None;
        }
        Some(text)
    })
}

fn segment(text: String, granularity: String) -> Vec<String> {
    match granularity.as_str() {
        "word" => text.split_word_bounds().map(str::to_owned).collect(),
        "sentence" => text.split_sentence_bounds().map(str::to_owned).collect(),
        _ => text.graphemes(true).map(str::to_owned).collect(),
    }
}

/// A function that compares two texts. The options that a locale's name can carry are in `locale`.
fn collator<'js>(
    ctx: Ctx<'js>,
    locale: String,
    sensitivity: String,
    ignores_punctuation: bool,
) -> Result<Function<'js>> {
    let mut options = CollatorOptions::default();
    options.strength = Some(match sensitivity.as_str() {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    options.alternate_handling = ignores_punctuation.then_some(AlternateHandling::Shifted);
    let preferences = locale.parse::<Locale>().ok().map(CollatorPreferences::from);
    let collator = preferences.and_then(|preferences| Collator::try_new(preferences, options).ok());
    let collator =
        collator.ok_or_else(|| Exception::throw_range(&ctx, "Incorrect locale information provided"))?;
    Function::new(ctx, move |left: String, right: String| collator.compare(&left, &right) as i32)
}
