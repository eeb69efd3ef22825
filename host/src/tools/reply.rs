//! What a tool gives back.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::{Audience, Error, Report};

/// The result of a call. A failure is a reply too, so that the model can read why and try again.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// What the model is shown.
    pub content: Vec<Content>,
    /// The same as data, where the tool has such a form.
    pub structured: Option<Value>,
    /// The call was refused, or its script did not succeed.
    pub is_error: bool,
    /// `structured` holds all that `content` does, however many parts that has.
    pub(crate) is_all_data: bool,
}

/// One part of a [`Reply`].
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Text.
    Text(String),
    /// A PNG, JPEG, GIF or WebP picture.
    Image {
        /// Such as `image/png`.
        mime_type: &'static str,
        /// The file.
        bytes: Vec<u8>,
    },
    /// Any other file that is not text.
    Binary {
        /// Where it is.
        uri: String,
        /// Guessed from its name.
        mime_type: &'static str,
        /// The file.
        bytes: Vec<u8>,
    },
}

impl Reply {
    /// The content as text alone, with a line in place of each part that is not text.
    pub fn text(&self) -> String {
        let part = |content: &Content| match content {
            Content::Text(text) => text.clone(),
            Content::Image { mime_type, bytes } | Content::Binary { mime_type, bytes, .. } => {
                format!("[{mime_type}, {} bytes, which cannot be shown as text]", bytes.len())
            }
        };
        self.content.iter().map(part).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn of(content: Content) -> Self {
        Self { content: vec![content], structured: None, is_error: false, is_all_data: false }
    }

    /// A string as FastMCP returns one.
    pub(super) fn string(text: String) -> Self {
        Self { structured: Some(json!({ "result": text })), ..Self::of(Content::Text(text)) }
    }

    pub(super) fn object(value: Value) -> Self {
        let text = Content::Text(value.to_string());
        Self { structured: Some(value), ..Self::of(text) }
    }

    pub(super) fn failed_if(self, is_error: bool) -> Self {
        Self { is_error, ..self }
    }
}

impl Content {
    pub(super) fn of_file(uri: String, bytes: Vec<u8>) -> Self {
        if let Some(picture) = Self::of_picture(&bytes) {
            return picture;
        }
        // A file that is not quite UTF-8 is sent as it is, unless its name says that it is text.
        let mime_type = super::uri::mime_type(&uri).unwrap_or("application/octet-stream");
        let text = super::fit::as_text(&bytes)
            .filter(|text| matches!(text, Cow::Borrowed(_)) || mime_type.starts_with("text/"));
        match text.map(Cow::into_owned) {
            Some(text) => Self::Text(text),
            None => Self::Binary { uri, mime_type, bytes },
        }
    }

    /// By content, since a model's API refuses a picture that is not what it is said to be.
    pub(super) fn of_picture(bytes: &[u8]) -> Option<Self> {
        let mime_type = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xFF, 0xD8, 0xFF, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            _ => return None,
        };
        Some(Self::Image { mime_type, bytes: bytes.into() })
    }
}

/// Bytes as a JSON string, and whether that took base64.
pub(crate) fn text_or_base64(bytes: Vec<u8>) -> (String, bool) {
    String::from_utf8(bytes)
        .map_or_else(|error| (BASE64_STANDARD.encode(error.as_bytes()), true), |text| (text, false))
}

/// Why a call was refused, in words for the model.
pub(crate) struct Refusal(pub(crate) String);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error.worded_for(Audience::Model))
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        // It may quote an argument of any length.
        let mut reason = refusal.0;
        reason.truncate(
            reason.char_indices().nth(super::fit::MAX_REPLY + 1_000).map_or(reason.len(), |(at, _)| at),
        );
        Self::of(Content::Text(reason)).failed_if(true)
    }
}

pub(super) fn log(skill: &str, script: &str, report: &Report) {
    tracing::info!(skill, script, outcome = %report.outcome, exit_code = report.exit_code, denied = report.denied.len(), seconds = report.duration.as_secs_f64(), "ran a script");
}
