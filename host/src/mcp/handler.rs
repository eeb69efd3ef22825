//! One client's view of the server.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult,
    ContentBlock, GetPromptRequestParams, GetPromptResponse, GetSkillRequestParams, GetSkillResult,
    Implementation, InitializeRequestParams, ListPromptsResult, ListResourceTemplatesResult,
    ListResourcesResult, ListSkillsResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ReadResourceDirectoryRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ResourceContents, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
    ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::pages::refuse_cursor;
use super::{Server, prompts, resources};
use crate::catalog::{Catalog, blocking};
use crate::tools::{Content, Definition, Reply, Session};

/// Most calls are over by then, and so send no progress.
const FIRST_PROGRESS: Duration = Duration::from_millis(250);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Answer<T> = Result<T, ErrorData>;

pub(super) struct Handler {
    server: Server,
    session: Session,
    /// Streamable HTTP makes a handler for each request that has no session.
    may_be_one_request: bool,
    is_initialized: AtomicBool,
    dropped: CancellationToken,
}

impl Handler {
    pub(super) fn new(server: &Server, may_be_one_request: bool) -> Self {
        server.metrics.connections.fetch_add(1, Relaxed);
        Self {
            server: server.clone(),
            session: server.tools.session(),
            may_be_one_request,
            is_initialized: false.into(),
            dropped: CancellationToken::new(),
        }
    }

    /// Answers from the newest catalog, off the async threads.
    async fn with_catalog<T: Send + 'static>(
        &self,
        answer: impl FnOnce(&Catalog) -> T + Send + 'static,
    ) -> T {
        let catalog = self.server.tools.catalog().current();
        blocking(move || answer(&catalog)).await
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.dropped.cancel();
        self.server.metrics.connections.fetch_sub(1, Relaxed);
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_completions()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_skills_with_directory_read();
        let instructions = format!(
            "This server offers skills: instructions, files and scripts for particular tasks. {}",
            self.server.tools.guidance()
        );
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("skillcell", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn initialize(&self, request: InitializeRequestParams, context: Context) -> Answer<ServerConfig> {
        self.is_initialized.store(true, Relaxed);
        let result = self.negotiate_initialize(&request);
        context.peer.set_peer_info(request);
        result
    }

    async fn list_tools(&self, request: Page, _: Context) -> Answer<ListToolsResult> {
        // Many clients read only the first page of tools.
        refuse_cursor(request.and_then(|request| request.cursor))?;
        let definitions = self.server.tools.definitions().await.map_err(resources::protocol_error)?;
        Ok(ListToolsResult::with_all_items(definitions.iter().map(tool).collect()))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        if self.server.stopping.is_cancelled() {
            return Ok(
                CallToolResult::error(vec![ContentBlock::text("the server is stopping; try again")]).into()
            );
        }
        let has_session = !self.may_be_one_request || self.is_initialized.load(Relaxed);
        let session = if has_session { self.session.clone() } else { self.session.for_one_request() };
        let mut call = self.server.metrics.start_call();
        let reply = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("the call was cancelled", None)),
            reply = session.call(&request.name, request.arguments.map_or(Value::Null, Value::Object)) => reply,
            never = report_progress(&context) => match never {},
        };
        call.is_error = Some(reply.is_error);
        tracing::debug!(tool = ?request.name, is_error = reply.is_error, "answered a call");
        Ok(result(reply).into())
    }

    async fn list_prompts(&self, request: Page, _: Context) -> Answer<ListPromptsResult> {
        self.with_catalog(|catalog| prompts::list(catalog, request)).await
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, _: Context) -> Answer<GetPromptResponse> {
        let name = request.name.clone();
        let prompt = self.with_catalog(move |catalog| prompts::get(catalog, &request)).await?;
        self.session.reveal(&name);
        Ok(prompt.into())
    }

    async fn list_resources(&self, request: Page, _: Context) -> Answer<ListResourcesResult> {
        let layout = self.server.tools.layout();
        self.with_catalog(move |catalog| resources::list(catalog, layout, request)).await
    }

    async fn list_resource_templates(
        &self,
        request: Page,
        _: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        refuse_cursor(request.and_then(|request| request.cursor))?;
        Ok(ListResourceTemplatesResult::with_all_items(vec![resources::template()]))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Answer<ReadResourceResponse> {
        self.with_catalog(move |catalog| resources::read(catalog, &request.uri)).await.map(Into::into)
    }

    async fn read_resource_directory(
        &self,
        request: ReadResourceDirectoryRequestParams,
        _: Context,
    ) -> Answer<ListResourcesResult> {
        refuse_cursor(request.cursor)?;
        self.with_catalog(move |catalog| resources::read_directory(catalog, &request.uri)).await
    }

    async fn complete(&self, request: CompleteRequestParams, _: Context) -> Answer<CompleteResult> {
        Ok(CompleteResult::new(resources::complete(
            &self.server.tools.catalog().current(),
            &request.argument,
        )))
    }

    async fn list_skills(&self, request: Page, _: Context) -> Answer<ListSkillsResult> {
        self.with_catalog(|catalog| resources::list_skills(catalog, request)).await
    }

    async fn get_skill(&self, request: GetSkillRequestParams, _: Context) -> Answer<GetSkillResult> {
        self.with_catalog(move |catalog| resources::get_skill(catalog, &request.uri))
            .await
            .map(GetSkillResult::new)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (mut reloads, dropped, peer) =
            (self.server.tools.catalog().subscribe(), self.dropped.clone(), context.peer);
        tokio::spawn(dropped.run_until_cancelled_owned(async move {
            while reloads.changed().await.is_ok() {
                // A client with no open stream cannot be told, and may open one later.
                _ = peer.notify_tool_list_changed().await;
                _ = peer.notify_prompt_list_changed().await;
                _ = peer.notify_resource_list_changed().await;
            }
        }));
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp narrows this to the capabilities that we declare.
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Answer<()> {
        let mut reloads = self.server.tools.catalog().subscribe();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = self.server.stopping.cancelled() => return Ok(()),
                _ = reloads.changed() => {}
            }
            // The sink refuses the kinds that the client did not ask for.
            _ = context.sink().notify_tool_list_changed().await;
            _ = context.sink().notify_prompt_list_changed().await;
            _ = context.sink().notify_resource_list_changed().await;
        }
    }
}

/// Tells a client that asked how long its call has been going, which keeps it from giving up.
async fn report_progress(context: &Context) -> std::convert::Infallible {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let start = Instant::now();
    tokio::time::sleep(FIRST_PROGRESS).await;
    loop {
        let seconds = start.elapsed().as_secs_f64();
        let progress = ProgressNotificationParam::new(token.clone(), seconds)
            .with_message(format!("running for {seconds:.0} s"));
        _ = context.peer.notify_progress(progress).await;
        tokio::time::sleep(PROGRESS_INTERVAL).await;
    }
}

fn tool(definition: &Definition) -> Tool {
    let annotations = ToolAnnotations::new()
        .read_only(definition.read_only)
        .destructive(definition.destructive)
        .idempotent(definition.read_only)
        .open_world(definition.open_world);
    Tool::new(definition.name.clone(), definition.description.clone(), definition.input_schema.clone())
        .with_annotations(annotations)
}

fn result(reply: Reply) -> CallToolResult {
    let block = |content| match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image { mime_type, bytes } => ContentBlock::image(BASE64_STANDARD.encode(bytes), mime_type),
        Content::Binary { uri, mime_type, bytes } => ContentBlock::resource(
            ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri).with_mime_type(mime_type),
        ),
    };
    let mut result = CallToolResult::success(reply.content.into_iter().map(block).collect());
    result.structured_content = reply.structured;
    result.is_error = Some(reply.is_error);
    result
}
