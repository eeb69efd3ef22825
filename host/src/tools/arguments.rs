//! Reading what a model sent.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::reply::Refusal;

/// The most files that one call may carry in, or ask to have carried out.
pub(super) const MAX_FILES: usize = 1000;

pub(super) fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T, Refusal> {
    let mut object = match arguments {
        Value::Null => Map::new(),
        Value::Object(object) => object,
        _ => return Err(Refusal("invalid arguments: they must be a JSON object".into())),
    };
    unwrap_json(&mut object);
    serde_path_to_error::deserialize(Value::Object(object))
        .map_err(|error| Refusal(format!("invalid arguments: {error}")))
}

/// Some models and clients send a list, an object or a number as a string that holds its JSON.
fn unwrap_json(arguments: &mut Map<String, Value>) {
    for (name, value) in arguments {
        let is_expected: fn(&Value) -> bool = match name.as_str() {
            "args" | "files" | "outputs" => Value::is_array,
            "script_payload" | "env" => Value::is_object,
            "offset" | "limit" | "script_timeout" => Value::is_number,
            _ => continue,
        };
        if let Some(held) =
            value.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(is_expected)
        {
            *value = held;
        }
        if let (Value::Object(payload), "script_payload") = (value, name.as_str()) {
            unwrap_json(payload);
        }
    }
}

/// One item of `args`. Models often send a number as a number.
pub(super) fn word(argument: Value) -> Result<String, Refusal> {
    match argument {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(argument.to_string()),
        _ => Err(Refusal("invalid arguments: each item of `args` must be a string".into())),
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    #[default]
    #[serde(alias = "utf-8")]
    Text,
    Base64,
}

impl Encoding {
    pub(super) fn decode(self, content: String, what: &str) -> Result<Vec<u8>, Refusal> {
        match self {
            Self::Text => Ok(content.into_bytes()),
            // Tools that write base64 wrap their lines.
            Self::Base64 => BASE64_STANDARD
                .decode(content.split_ascii_whitespace().collect::<String>())
                .map_err(|error| Refusal(format!("{what} is not valid base64: {error}"))),
        }
    }
}

/// A file that a call carries in.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SentFile {
    path: String,
    content: String,
    encoding: Option<Encoding>,
}

impl SentFile {
    pub(super) fn schema(description: &str) -> Value {
        let properties = json!({
            "path": {"type": "string"},
            "content": {"type": "string"},
            "encoding": {"type": "string", "enum": ["text", "base64"], "default": "text"},
        });
        json!({"type": "array", "description": description, "items": *super::definition::schema(properties, &["path", "content"])})
    }
}

/// Each file's clean relative path and bytes. Nothing is written unless all of them are good.
pub(super) fn decode_files(files: Vec<SentFile>, max_bytes: u64) -> Result<Vec<(String, Vec<u8>)>, Refusal> {
    if files.len() > MAX_FILES {
        return Err(Refusal(format!(
            "a call may carry {MAX_FILES} files, and this one has {}; send an archive",
            files.len()
        )));
    }
    let decode = |file: SentFile| {
        let bytes = file.encoding.unwrap_or_default().decode(file.content, &format!("`{}`", file.path))?;
        Ok((relative_path(&file.path)?, bytes))
    };
    let files: Vec<(String, Vec<u8>)> = files.into_iter().map(decode).collect::<Result<_, Refusal>>()?;
    if files.iter().map(|(_, bytes)| bytes.len() as u64).sum::<u64>() > max_bytes {
        return Err(Refusal(format!("the files are over the operator's limit of {max_bytes} bytes written")));
    }
    Ok(files)
}

/// `path` without `.` parts, if it stays below the folder that it is relative to.
pub(super) fn relative_path(path: &str) -> Result<String, Refusal> {
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if path.starts_with('/') || parts.contains(&"..") {
        return Err(Refusal(format!(
            "`{path}` leaves the working folder; give a relative path without `..`"
        )));
    }
    Ok(parts.join("/"))
}
