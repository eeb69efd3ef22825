//! rmcp's sessions of Streamable HTTP, each with a seat that it can lose.

use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{ServerSseMessage, SessionId, SessionManager};

use crate::mcp::visit::Visit;

/// A person may take this long between two turns of a conversation.
const IDLE_LIMIT: Duration = Duration::from_secs(60 * 60);

pub(super) struct Sessions(Arc<LocalSessionManager>);

type Answer<T> = Result<T, <LocalSessionManager as SessionManager>::Error>;

impl Sessions {
    pub(super) fn new() -> Self {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE_LIMIT);
        sessions.session_config.sse_retry = None;
        Self(Arc::new(sessions))
    }
}

impl SessionManager for Sessions {
    type Error = <LocalSessionManager as SessionManager>::Error;
    type Transport = <LocalSessionManager as SessionManager>::Transport;

    async fn initialize_session(
        &self,
        id: &SessionId,
        mut message: ClientJsonRpcMessage,
    ) -> Answer<ServerJsonRpcMessage> {
        if let ClientJsonRpcMessage::Request(request) = &message
            && let Some(visit) = Visit::of(request.request.extensions())
        {
            let seat = visit.sessions.seat(visit.address);
            let (sessions, id, ended) = (self.0.clone(), id.clone(), seat.evicted.clone());
            tokio::spawn(async move {
                ended.cancelled().await;
                _ = sessions.close_session(&id).await;
            });
            message.insert_extension(seat);
        }
        self.0.initialize_session(id, message).await
    }

    async fn create_session(&self) -> Answer<(SessionId, Self::Transport)> {
        self.0.create_session().await
    }

    async fn has_session(&self, id: &SessionId) -> Answer<bool> {
        self.0.has_session(id).await
    }

    fn is_session_gone(&self, error: &Self::Error) -> bool {
        self.0.is_session_gone(error)
    }

    async fn close_session(&self, id: &SessionId) -> Answer<()> {
        self.0.close_session(id).await
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Answer<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        self.0.create_stream(id, message).await
    }

    async fn accept_message(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Answer<()> {
        self.0.accept_message(id, message).await
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Answer<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        self.0.create_standalone_stream(id).await
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Answer<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static> {
        self.0.resume(id, last_event_id).await
    }
}
