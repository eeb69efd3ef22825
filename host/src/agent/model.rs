//! A language model, and one streamed turn of it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, StopReason, StreamEnd, ToolChoice,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use url::{Host, Url};

use super::frames::Troubles;
use super::retry::Failure;
use super::{AgentError, Content};
use crate::Result;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A local model can be silent for minutes while it loads and reads a long prompt.
const READ_TIMEOUT: Duration = Duration::from_secs(600);

/// Which model an agent talks to, and where.
#[derive(Clone)]
pub struct Model {
    client: Client,
    provider: AdapterKind,
    name: String,
    base_url: Option<Url>,
    api_key: Option<String>,
    max_retries: u32,
}

pub(super) struct Turn {
    pub text: String,
    pub truncated: bool,
    pub calls: Vec<chat::ToolCall>,
    /// What to send back to the provider beside the calls' results.
    pub message: ChatMessage,
}

type Listener<'a> = Option<&'a (dyn Fn(Content) + Sync)>;

impl Model {
    /// Takes `PROVIDER/NAME`, such as `ollama/qwen3`. The providers are `ollama`, `openai` (also for
    /// compatible servers), `anthropic` and `gemini`. The key comes from `OPENAI_API_KEY`,
    /// `ANTHROPIC_API_KEY` or `GEMINI_API_KEY`.
    ///
    /// # Errors
    ///
    /// If the provider is missing or unknown.
    pub fn new(model: &str) -> Result<Self> {
        let parsed = model.split_once('/').and_then(|(provider, name)| {
            Some((AdapterKind::from_lower_str(&provider.to_lowercase())?, name))
        });
        let (provider, name) = parsed.filter(|(_, name)| !name.is_empty()).ok_or_else(|| {
            AgentError::Config(format!(
                "`{model}` is not PROVIDER/NAME; the providers are ollama, openai, anthropic and gemini"
            ))
        })?;
        let client = client(provider == AdapterKind::Ollama)?;
        let api_key = provider.default_key_env_name().and_then(|name| std::env::var(name).ok());
        Ok(Self { client, provider, name: name.into(), base_url: None, api_key: None, max_retries: 3 }
            .api_key(api_key.unwrap_or_default()))
    }

    /// Sends requests to this server, such as `http://localhost:8080/v1`, which may need no key.
    ///
    /// # Errors
    ///
    /// If it is not an `http` or `https` URL.
    pub fn base_url(mut self, url: &str) -> Result<Self> {
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = parsed
            .ok_or_else(|| AgentError::Config("the base URL must start with http:// or https://".into()))?;
        // These providers' own clients add the version themselves.
        let path = match (url.path().trim_end_matches('/'), self.provider) {
            ("", AdapterKind::Anthropic) => "/v1",
            ("", AdapterKind::Gemini) => "/v1beta",
            (path, _) => path,
        };
        url.set_path(&format!("{path}/"));
        self.client = client(match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        })?;
        self.base_url = Some(url);
        Ok(self)
    }

    /// Uses this key, and not the one in the environment.
    #[must_use]
    pub fn api_key(mut self, key: impl AsRef<str>) -> Self {
        self.api_key = Some(key.as_ref().trim().to_owned()).filter(|key| !key.is_empty());
        self
    }

    /// How often a request is repeated after a rate limit, a server error or a lost connection.
    /// Default: 3.
    #[must_use]
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.max_retries = retries;
        self
    }

    /// Other servers may have a model that refuses a request with a picture in it.
    pub(super) fn takes_pictures(&self) -> bool {
        let is_usual = self.provider == AdapterKind::OpenAI && self.base_url.is_none();
        is_usual || matches!(self.provider, AdapterKind::Anthropic | AdapterKind::Gemini)
    }

    async fn target(&self) -> Result<ServiceTarget, AgentError> {
        let needed = self
            .provider
            .default_key_env_name()
            .filter(|_| self.base_url.is_none() && self.provider != AdapterKind::Ollama);
        if let (None, Some(variable)) = (&self.api_key, needed) {
            return Err(AgentError::Config(format!("{self} needs an API key; set {variable}")));
        }
        // genai would read the end of `qwen3-max` as a reasoning effort. `turn` sends the real name.
        let name =
            if self.provider == AdapterKind::OpenAI { format!("{}-", self.name) } else { self.name.clone() };
        let usual = self.client.resolve_service_target(ModelIden::new(self.provider, name)).await;
        let mut target = usual.map_err(|error| AgentError::Config(error.to_string()))?;
        target.auth = AuthData::from_single(self.api_key.as_deref().unwrap_or("none"));
        if let Some(url) = &self.base_url {
            target.endpoint = Endpoint::from_owned(url.as_str());
        }
        Ok(target)
    }

    /// Tools run only after a turn is complete, so repeating a request never repeats a tool.
    pub(super) async fn turn(
        &self,
        mut request: ChatRequest,
        allow_tools: bool,
        listener: Listener<'_>,
    ) -> Result<Turn, AgentError> {
        let mut options = ChatOptions::default()
            .with_capture_content(true)
            .with_capture_reasoning_content(true)
            .with_capture_tool_calls(true);
        options.extra_body =
            (self.provider == AdapterKind::OpenAI).then(|| serde_json::json!({"model": self.name}));
        let troubles = Arc::new(Troubles::default());
        options.raw_frame_sink = Some(troubles.clone());
        options.capture_usage = Some(self.provider == AdapterKind::Ollama);
        if !allow_tools && request.tools.is_some() {
            // Anthropic wants the tools that the history mentions, and Ollama has no `tool_choice`.
            match self.provider {
                AdapterKind::Anthropic => options = options.with_tool_choice(ToolChoice::None),
                _ => request.tools = None,
            }
        }
        if self.provider == AdapterKind::Ollama {
            request.messages = request.messages.into_iter().flat_map(one_result_each).collect();
        }
        let target = self.target().await?;
        let mut attempts = 0;
        loop {
            attempts += 1;
            let mut has_shown_text = false;
            let ended = self.attempt(&target, request.clone(), &options, listener, &mut has_shown_text).await;
            let failure = match (troubles.take(), ended) {
                (Some(reason), _) => Failure::new(reason, false),
                (None, Ok(end)) => return Ok(Turn::from(end)),
                (None, Err(failure)) => failure,
            };
            // A listener cannot take back the text of a turn that would now be written afresh.
            match failure.delay(attempts).filter(|_| attempts <= self.max_retries && !has_shown_text) {
                Some(delay) => tokio::time::sleep(delay).await,
                None => {
                    let reason = self
                        .api_key
                        .iter()
                        .fold(failure.reason, |reason, key| reason.replace(key, "[API key]"));
                    let reason = reason[..reason.floor_char_boundary(1000)].into();
                    return Err(AgentError::Provider {
                        model: self.to_string(),
                        status: failure.status,
                        attempts,
                        reason,
                    });
                }
            }
        }
    }

    async fn attempt(
        &self,
        target: &ServiceTarget,
        request: ChatRequest,
        options: &ChatOptions,
        listener: Listener<'_>,
        has_shown_text: &mut bool,
    ) -> Result<StreamEnd, Failure> {
        let mut stream = self.client.exec_chat_stream(target.clone(), request, Some(options)).await?.stream;
        while let Some(event) = stream.next().await {
            match (event?, listener) {
                (ChatStreamEvent::Chunk(piece), Some(listen)) if !piece.content.is_empty() => {
                    *has_shown_text = true;
                    listen(Content::Generating(piece.content));
                }
                (ChatStreamEvent::ReasoningChunk(piece), Some(listen)) => {
                    listen(Content::Thinking(piece.content))
                }
                (ChatStreamEvent::End(end), _) if self.is_complete(&end) => return Ok(end),
                _ => {}
            }
        }
        Err(Failure::dropped())
    }

    /// For these two, genai also reports an end when the connection merely closes.
    fn is_complete(&self, end: &StreamEnd) -> bool {
        match self.provider {
            AdapterKind::Ollama => end.captured_usage.is_some(),
            AdapterKind::Gemini => end.captured_stop_reason.is_some(),
            _ => true,
        }
    }
}

/// A proxy cannot reach a server on this machine, and should not see what is sent to one.
fn client(is_local: bool) -> Result<Client, AgentError> {
    crate::tls::choose_provider();
    // A redirect would carry the key to another host.
    let http = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT);
    let http = if is_local { http.no_proxy() } else { http };
    let unavailable = |error: &dyn fmt::Display| AgentError::Config(format!("cannot set up HTTPS: {error}"));
    Client::builder()
        .with_reqwest(http.build().map_err(|error| unavailable(&error))?)
        .build()
        .map_err(|error| unavailable(&error))
}

/// genai's Ollama adapter keeps only one of the tool results in a message.
fn one_result_each(message: ChatMessage) -> Vec<ChatMessage> {
    if !message.content.contains_tool_response() {
        return vec![message];
    }
    message.content.into_tool_responses().into_iter().map(ChatMessage::from).collect()
}

impl From<StreamEnd> for Turn {
    fn from(end: StreamEnd) -> Self {
        Self {
            text: end.captured_texts().unwrap_or_default().concat(),
            truncated: matches!(
                end.captured_stop_reason,
                Some(StopReason::MaxTokens(_) | StopReason::ContentFilter(_))
            ),
            calls: end.captured_tool_calls().into_iter().flatten().cloned().collect(),
            message: end.into_assistant_message_for_tool_use().unwrap_or_else(|| ChatMessage::assistant("")),
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.provider.as_lower_str(), self.name)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Model({self})")
    }
}
