//! A language model, and one streamed turn of it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, StopReason, StreamEnd, ToolChoice,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use url::{Host, Url};

use super::frames::Overlooked;
use super::retry::Failure;
use super::{AgentError, Content, ollama};
use crate::Result;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A local model can be silent for minutes while it loads and reads a long prompt.
const READ_TIMEOUT: Duration = Duration::from_secs(600);

/// Which model an agent talks to, and where.
#[derive(Clone)]
pub struct Model {
    http: reqwest::Client,
    provider: AdapterKind,
    name: String,
    base_url: Option<Url>,
    api_key: Option<String>,
    max_retries: u32,
    /// The server has answered that it has no Responses API.
    lacks_responses: Arc<AtomicBool>,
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
        let http = client(provider == AdapterKind::Ollama)?;
        let api_key = provider.default_key_env_name().and_then(|name| std::env::var(name).ok());
        let (name, lacks_responses) = (name.into(), Arc::default());
        Ok(Self { http, provider, name, base_url: None, api_key: None, max_retries: 3, lacks_responses }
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
        self.http = client(match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        })?;
        self.base_url = Some(url);
        self.lacks_responses = Arc::default();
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
        is_usual
            || matches!(
                self.protocol(),
                AdapterKind::Anthropic | AdapterKind::Gemini | AdapterKind::OpenAIResp
            )
    }

    /// OpenAI's newer models take tools only through the Responses API.
    fn protocol(&self) -> AdapterKind {
        let wants_responses = self.provider == AdapterKind::OpenAI
            && AdapterKind::from_model(&self.name).is_ok_and(|kind| kind == AdapterKind::OpenAIResp);
        if wants_responses && !self.lacks_responses.load(Relaxed) {
            AdapterKind::OpenAIResp
        } else {
            self.provider
        }
    }

    async fn target(&self, client: &Client) -> Result<ServiceTarget, AgentError> {
        let needed = self
            .provider
            .default_key_env_name()
            .filter(|_| self.base_url.is_none() && self.provider != AdapterKind::Ollama);
        if let (None, Some(variable)) = (&self.api_key, needed) {
            return Err(AgentError::Config(format!("{self} needs an API key; set {variable}")));
        }
        // genai would read the end of `qwen3-max` as a reasoning effort. `options` has the real name.
        let name =
            if self.provider == AdapterKind::OpenAI { format!("{}-", self.name) } else { self.name.clone() };
        let usual = client.resolve_service_target(ModelIden::new(self.protocol(), name)).await;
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
        // Anthropic wants the tools that the history mentions.
        if !allow_tools && self.provider != AdapterKind::Anthropic {
            request.tools = None;
        }
        let client = Client::builder().with_reqwest(self.http.clone()).build().map_err(unavailable)?;
        let mut attempts = 0;
        loop {
            let target = self.target(&client).await?;
            let is_a_guess = target.model.adapter_kind != self.provider && self.base_url.is_some();
            let mut has_shown_text = false;
            let mut show = |content| {
                if let Some(listen) = listener {
                    has_shown_text |= matches!(content, Content::Generating(_));
                    listen(content);
                }
            };
            let failure = match self.attempt(&client, target, request.clone(), allow_tools, &mut show).await {
                Ok(turn) => return Ok(turn),
                Err(Failure { status: Some(404 | 405 | 501), .. }) if is_a_guess => {
                    self.lacks_responses.store(true, Relaxed);
                    continue;
                }
                Err(failure) => failure,
            };
            attempts += 1;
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
        client: &Client,
        target: ServiceTarget,
        mut request: ChatRequest,
        allow_tools: bool,
        show: &mut (dyn FnMut(Content) + Send),
    ) -> Result<Turn, Failure> {
        let protocol = target.model.adapter_kind;
        if protocol == AdapterKind::Ollama {
            let post = self.http.post(format!("{}api/chat", target.endpoint.base_url()));
            let post = self.api_key.iter().fold(post, reqwest::RequestBuilder::bearer_auth);
            return ollama::turn(post, &self.name, &request, show).await;
        }
        let (mut options, overlooked) = (self.options(protocol), Arc::new(Overlooked::default()));
        options.raw_frame_sink = Some(overlooked.clone());
        options.tool_choice = (!allow_tools && request.tools.is_some()).then_some(ToolChoice::None);
        if protocol == AdapterKind::OpenAIResp {
            // Otherwise it makes every optional argument a required one.
            request.tools.iter_mut().flatten().for_each(|tool| tool.strict = Some(false));
        }
        let streaming = async {
            let mut stream = client.exec_chat_stream(target, request, Some(&options)).await?.stream;
            while let Some(event) = stream.next().await {
                match event? {
                    ChatStreamEvent::Chunk(piece) if !piece.content.is_empty() => {
                        show(Content::Generating(piece.content))
                    }
                    ChatStreamEvent::ReasoningChunk(piece) => show(Content::Thinking(piece.content)),
                    ChatStreamEvent::End(end) if is_complete(protocol, &end) => return Ok(end),
                    _ => {}
                }
            }
            Err(Failure::dropped())
        };
        let ended = streaming.await;
        let mut end = overlooked.trouble().map_or(ended, |reason| Err(Failure::new(reason, false)))?;
        end.captured_content
            .get_or_insert_default()
            .extend(overlooked.calls().into_iter().map(chat::ContentPart::ToolCall));
        Ok(end.into())
    }

    fn options(&self, protocol: AdapterKind) -> ChatOptions {
        let mut options = ChatOptions::default()
            .with_capture_content(true)
            .with_capture_reasoning_content(true)
            .with_capture_tool_calls(true);
        options.extra_body = match protocol {
            _ if self.provider != AdapterKind::OpenAI => None,
            // genai asks for summaries of the reasoning, which only verified organisations are given.
            AdapterKind::OpenAIResp => Some(serde_json::json!({"model": self.name, "reasoning": {}})),
            _ => Some(serde_json::json!({"model": self.name})),
        };
        options
    }
}

/// For these two, genai also reports an end when the connection merely closes.
fn is_complete(protocol: AdapterKind, end: &StreamEnd) -> bool {
    end.captured_stop_reason.is_some() || !matches!(protocol, AdapterKind::Gemini | AdapterKind::OpenAIResp)
}

/// A proxy cannot reach a server on this machine, and should not see what is sent to one.
fn client(is_local: bool) -> Result<reqwest::Client, AgentError> {
    crate::tls::choose_provider();
    // A redirect would carry the key to another host.
    let http = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT);
    let http = if is_local { http.no_proxy() } else { http };
    http.build().map_err(unavailable)
}

fn unavailable(error: impl fmt::Display) -> AgentError {
    AgentError::Config(format!("cannot set up HTTPS: {error}"))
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
