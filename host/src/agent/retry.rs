//! Which failed requests are repeated, and when. The rules are those of OpenAI's and Anthropic's
//! own clients, with Gemini's `retryDelay`.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

const FIRST_DELAY: f64 = 0.5;
const LONGEST_BACKOFF: f64 = 8.0;
/// A provider that asks for a longer wait is reported instead.
const LONGEST_WAIT: f64 = 60.0;
/// The kinds of error inside a stream that may pass.
const TRANSIENT: [&str; 5] =
    ["overloaded_error", "api_error", "rate_limit_error", "server_error", "UNAVAILABLE"];

pub(super) struct Failure {
    pub status: Option<u16>,
    pub reason: String,
    is_transient: bool,
    /// How many seconds the provider asked us to wait.
    asked: Option<f64>,
}

impl Failure {
    pub(super) fn new(reason: String, is_transient: bool) -> Self {
        Self { status: None, reason, is_transient, asked: None }
    }

    fn lost(error: &dyn Error) -> Self {
        let causes = std::iter::successors(Some(error), |cause| (*cause).source());
        Self::new(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "), true)
    }

    pub(super) fn dropped() -> Self {
        Self::new("the stream ended before the reply was complete".into(), true)
    }

    pub(super) fn refused(status: reqwest::StatusCode, headers: &HeaderMap, text: &str) -> Self {
        let header = |name| headers.get(name)?.to_str().ok();
        let seconds = |text: &str| text.trim_end_matches('s').parse::<f64>().ok();
        let body: Value = serde_json::from_str(text).unwrap_or_default();
        let in_body = || {
            body["error"]["details"]
                .as_array()?
                .iter()
                .find_map(|detail| seconds(detail["retryDelay"].as_str()?))
        };
        let asked = header("retry-after-ms").and_then(seconds).map(|milliseconds| milliseconds / 1000.0);
        // An account that is out of credit also gets 429.
        let usual = matches!(status.as_u16(), 408 | 409 | 429 | 500..)
            && body["error"]["code"] != "insufficient_quota";
        Self {
            status: Some(status.as_u16()),
            reason: format!("HTTP {status}: {}", message(&body).unwrap_or(text.trim())),
            is_transient: header("x-should-retry").map_or(usual, |answer| answer == "true"),
            asked: asked
                .or_else(|| seconds(header("retry-after")?))
                .or_else(|| seconds_until(header("retry-after")?))
                .or_else(in_body)
                .filter(|seconds| *seconds >= 0.0),
        }
    }

    /// How long to wait after this many attempts; `None` if another would not help.
    pub(super) fn delay(&self, attempts: u32) -> Option<Duration> {
        let jitter = 1.0 - f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0;
        let backoff = (FIRST_DELAY * f64::from(attempts - 1).exp2()).min(LONGEST_BACKOFF) * jitter;
        Some(self.asked.unwrap_or(backoff))
            .filter(|wait| self.is_transient && *wait <= LONGEST_WAIT)
            .map(Duration::from_secs_f64)
    }
}

fn seconds_until(date: &str) -> Option<f64> {
    Some(
        httpdate::parse_http_date(date)
            .ok()?
            .duration_since(SystemTime::now())
            .unwrap_or_default()
            .as_secs_f64(),
    )
}

fn message(body: &Value) -> Option<&str> {
    [&body["error"]["message"], &body["error"], &body["message"]].into_iter().find_map(Value::as_str)
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::lost(&error)
    }
}

impl From<genai::Error> for Failure {
    fn from(error: genai::Error) -> Self {
        match error {
            genai::Error::HttpError { status, body, headers, .. } => Self::refused(status, &headers, &body),
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => Self::from(*inner),
                Err(error) => Self::lost(&*error),
            },
            genai::Error::ChatResponse { body, .. } => {
                let text = body.to_string();
                Self::new(
                    message(&body).unwrap_or(&text).into(),
                    TRANSIENT.iter().any(|kind| text.contains(kind)),
                )
            }
            // A connection that closes in the middle of an event leaves half of its JSON.
            genai::Error::StreamParse { serde_error, .. } if serde_error.is_eof() => Self::dropped(),
            other => Self::new(other.to_string(), false),
        }
    }
}
