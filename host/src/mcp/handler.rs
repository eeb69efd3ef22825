//! One client's view of the server.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use futures::FutureExt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult,
    ContentBlock, GetPromptRequestParams, GetPromptResponse, GetSkillRequestParams, GetSkillResult,
    Implementation, InitializeRequestParams, ListPromptsResult, ListResourceTemplatesResult,
    ListResourcesResult, ListSkillsResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ReadResourceDirectoryRequestParams, ReadResourceRequestParams,
    ReadResourceResponse, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::ask::Asker;
use super::pages::refuse_cursor;
use super::pool::{Seat, Standing};
use super::presentation::{result, tool};
use super::visit::Visit;
use super::{Server, prompts, resources};
use crate::catalog::Catalog;
use crate::run::Client;
use crate::tasks::blocking;
use crate::tools::{Layout, Reply, Session};

/// Most calls are over by then, and so send no progress.
const FIRST_PROGRESS: Duration = Duration::from_millis(250);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// A session keeps what its client said in `initialize`.
const MAX_INTRODUCTION: usize = 64 << 10;

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;
type Answer<T> = Result<T, ErrorData>;

pub(super) struct Handler {
    server: Server,
    session: Session,
    asker: Option<Asker>,
    /// Streamable HTTP makes a handler for each request that has no session.
    may_be_one_request: bool,
    is_initialized: AtomicBool,
    /// Set for a session over HTTP.
    seat: OnceLock<Arc<Seat>>,
    dropped: CancellationToken,
}

impl Handler {
    pub(super) fn new(server: &Server, may_be_one_request: bool) -> Self {
        server.metrics.connections.fetch_add(1, Relaxed);
        Self {
            server: server.clone(),
            session: server.tools.session(),
            asker: None,
            may_be_one_request,
            is_initialized: false.into(),
            seat: OnceLock::new(),
            dropped: CancellationToken::new(),
        }
    }

    pub(super) fn seated(self, seat: Arc<Seat>) -> Self {
        _ = self.seat.set(seat);
        self
    }

    /// For a client whose user is the operator.
    pub(super) fn asking(mut self) -> Self {
        self.asker = self.server.patience.map(|patience| Asker::new(self.session.clone(), patience));
        self
    }

    /// Calls a tool, and asks about its denials if the operator wants that.
    async fn answer(&self, request: CallToolRequestParams, context: &Context) -> Answer<CallToolResponse> {
        if let Some(asker) = &self.asker
            && let Some(earlier) = asker.resume(&request).await
        {
            return Ok(result(earlier?).into());
        }
        let (name, mut call, refused) =
            (request.name.clone(), self.server.metrics.start_call(), Arc::<Mutex<_>>::default());
        let session = match self.asker {
            Some(_) => self.session.noting_denials_in(&refused),
            None if self.may_be_one_request && !self.is_initialized.load(Relaxed) => {
                self.session.for_one_request()
            }
            None => self.session.clone(),
        };
        let reply = self.call(&session, request, context).await?;
        call.is_error = Some(reply.is_error);
        drop(call);
        tracing::debug!(tool = ?name, is_error = reply.is_error, "answered a call");
        let refused = std::mem::take(&mut *refused.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(match self.asker.as_ref().filter(|_| !refused.offers.is_empty()) {
            Some(asker) => asker.ask(reply, refused, context).await,
            None => result(reply).into(),
        })
    }

    /// Over HTTP the call counts against its client's share, and keeps its seats.
    async fn call(
        &self,
        session: &Session,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Answer<Reply> {
        let call = session.try_call(&request.name, request.arguments.map_or(Value::Null, Value::Object)).map(
            |reply| {
                reply.or_else(|unknown| match self.server.tools.layout() {
                    Layout::Compact => Err(ErrorData::invalid_params(unknown.0, None)),
                    // As the servers that these stand in for answer.
                    Layout::PerScript | Layout::PerSkill => Ok(unknown.into()),
                })
            },
        );
        let Some(visit) = Visit::of(&context.extensions) else { return call.await };
        let seat = self.seat.get();
        let _working =
            [Some(&visit.request), visit.connection.as_ref(), seat].map(|seat| seat.map(Seat::work));
        let reply = Client { address: visit.address, session: seat.map(|seat| seat.id) }.serve(call).await;
        if let Some(seat) = seat.filter(|_| session.has_files()) {
            seat.mark(Standing::HoldsFiles);
        }
        reply
    }

    /// Answers from the newest catalog, off the async threads.
    async fn with_catalog<T: Send + 'static>(
        &self,
        context: Context,
        answer: impl FnOnce(&Catalog) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let catalog = self.server.tools.catalog().current();
        unless_ended(&context, blocking(move || answer(&catalog))).await?
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.dropped.cancel();
        if let Some(seat) = self.seat.get().filter(|seat| seat.evicted.is_cancelled()) {
            self.session.leave_workspaces_behind(seat.first_address);
        }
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
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("skillcell", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.server.introduction.of(&self.server.tools))
    }

    async fn initialize(&self, request: InitializeRequestParams, context: Context) -> Answer<ServerConfig> {
        if serde_json::to_vec(&request).is_ok_and(|json| json.len() > MAX_INTRODUCTION) {
            let reason =
                format!("`initialize` is over {} KiB; send less about the client", MAX_INTRODUCTION >> 10);
            return Err(ErrorData::invalid_params(reason, None));
        }
        self.is_initialized.store(true, Relaxed);
        if let Some(seat) = context.extensions.get::<Arc<Seat>>() {
            _ = self.seat.set(seat.clone());
        }
        let result = self.negotiate_initialize(&request);
        context.peer.set_peer_info(request);
        result
    }

    async fn list_tools(&self, request: Page, _: Context) -> Answer<ListToolsResult> {
        // Many clients read only the first page of tools.
        refuse_cursor(request.and_then(|request| request.cursor))?;
        let definitions = self.server.tools.definitions().await.map_err(resources::protocol_error)?;
        let is_compact = self.server.tools.layout() == Layout::Compact;
        Ok(ListToolsResult::with_all_items(
            definitions.iter().map(|definition| tool(definition, is_compact)).collect(),
        ))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: Context) -> Answer<CallToolResponse> {
        if self.server.stopping.is_cancelled() {
            return Ok(
                CallToolResult::error(vec![ContentBlock::text("the server is stopping; try again")]).into()
            );
        }
        tokio::select! {
            biased;
            response = unless_ended(&context, self.answer(request, &context)) => response?,
            never = report_progress(&context) => match never {},
        }
    }

    async fn list_prompts(&self, request: Page, context: Context) -> Answer<ListPromptsResult> {
        self.with_catalog(context, |catalog| prompts::list(catalog, request)).await
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Answer<GetPromptResponse> {
        let name = request.name.clone();
        let tools = self.server.tools.clone();
        let prompt =
            self.with_catalog(context, move |catalog| prompts::get(&tools, catalog, &request)).await?;
        self.session.reveal(&name);
        Ok(prompt.into())
    }

    async fn list_resources(&self, request: Page, context: Context) -> Answer<ListResourcesResult> {
        let layout = self.server.tools.layout();
        self.with_catalog(context, move |catalog| resources::list(catalog, layout, request)).await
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
        context: Context,
    ) -> Answer<ReadResourceResponse> {
        self.with_catalog(context, move |catalog| resources::read(catalog, &request.uri))
            .await
            .map(Into::into)
    }

    async fn read_resource_directory(
        &self,
        request: ReadResourceDirectoryRequestParams,
        context: Context,
    ) -> Answer<ListResourcesResult> {
        refuse_cursor(request.cursor)?;
        self.with_catalog(context, move |catalog| resources::read_directory(catalog, &request.uri)).await
    }

    async fn complete(&self, request: CompleteRequestParams, _: Context) -> Answer<CompleteResult> {
        Ok(CompleteResult::new(resources::complete(
            &self.server.tools.catalog().current(),
            &request.argument,
        )))
    }

    async fn list_skills(&self, request: Page, context: Context) -> Answer<ListSkillsResult> {
        self.with_catalog(context, |catalog| resources::list_skills(catalog, request)).await
    }

    async fn get_skill(&self, request: GetSkillRequestParams, context: Context) -> Answer<GetSkillResult> {
        self.with_catalog(context, move |catalog| resources::get_skill(catalog, &request.uri))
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
        // It lasts as a session does, and so counts as one.
        let seat = Visit::of(&context.request_context().extensions).map(|visit| {
            visit.request.leave();
            visit.sessions.seat(visit.address)
        });
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = self.server.stopping.cancelled() => return Ok(()),
                () = evicted(seat.as_deref()) => return Ok(()),
                _ = reloads.changed() => {}
            }
            // The sink refuses the kinds that the client did not ask for.
            _ = context.sink().notify_tool_list_changed().await;
            _ = context.sink().notify_prompt_list_changed().await;
            _ = context.sink().notify_resource_list_changed().await;
        }
    }
}

/// Gives up `work` if the client cancels its request, or if that has to make room.
async fn unless_ended<T>(context: &Context, work: impl Future<Output = T>) -> Answer<T> {
    let seat = Visit::of(&context.extensions).map(|visit| &*visit.request);
    tokio::select! {
        biased;
        () = context.ct.cancelled() => Err(ErrorData::internal_error("the call was cancelled", None)),
        () = evicted(seat) => Err(ErrorData::internal_error("the server is busy; try again", None)),
        result = work => Ok(result),
    }
}

async fn evicted(seat: Option<&Seat>) {
    match seat {
        Some(seat) => seat.evicted.cancelled().await,
        None => std::future::pending().await,
    }
}

/// Tells a client that asked how long its call has been going, which keeps it from giving up.
async fn report_progress(context: &Context) -> ! {
    let Some(token) = context.meta.get_progress_token() else { std::future::pending().await };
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
