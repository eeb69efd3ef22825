//! The HTTP+SSE transport of 2024-11-05: a client holds a stream open, and posts to a URL that it names.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::{DefaultBodyLimit, OriginalUri, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use futures::channel::mpsc;
use futures::{SinkExt, StreamExt, stream};
use rmcp::ServiceExt;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use serde::Deserialize;
use tokio_util::sync::{DropGuard, PollSender};

use crate::mcp::pool::{Seat, Working};
use crate::mcp::visit::Visit;
use crate::mcp::{Handler, Server};

/// How many messages may wait in each direction of a session.
const BACKLOG: usize = 64;

struct Sessions {
    server: Server,
    mailboxes: Mutex<HashMap<String, Mailbox>>,
}

#[derive(Clone)]
struct Mailbox {
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
    outbox: tokio::sync::mpsc::WeakSender<ServerJsonRpcMessage>,
}

/// Lives in a session's stream, so that closing the stream ends the session and its calls.
struct Registration {
    sessions: Arc<Sessions>,
    id: String,
    _cancel: DropGuard,
    /// The stream is the session, so it is by the session's standing that it may be evicted.
    _connection: Option<Working>,
}

#[derive(Deserialize)]
struct Address {
    session_id: String,
}

pub(super) fn router(server: &Server, max_body: usize) -> Router {
    let sessions = Arc::new(Sessions { server: server.clone(), mailboxes: Mutex::default() });
    let routes = Router::new()
        .route("/sse", get(open))
        .route("/messages/", post(deliver))
        .route("/messages", post(deliver));
    routes.layer(DefaultBodyLimit::max(max_body)).with_state(sessions)
}

async fn open(
    State(sessions): State<Arc<Sessions>>,
    Extension(visit): Extension<Visit>,
    uri: OriginalUri,
) -> impl IntoResponse {
    let id = uuid::Uuid::new_v4().simple().to_string();
    let (inbox, incoming) = mpsc::channel(BACKLOG);
    let (outbox, mut outgoing) = tokio::sync::mpsc::channel(BACKLOG);
    sessions.mailboxes().insert(id.clone(), Mailbox { inbox, outbox: outbox.downgrade() });
    let closed = sessions.server.stopped.child_token();
    let seat = visit.sessions.seat(visit.address);
    let evicted = seat.evicted.clone().cancelled_owned();
    let handler = Handler::new(&sessions.server, false).seated(seat);
    let serving = handler.serve_with_ct((PollSender::new(outbox), incoming), closed.clone());
    tokio::spawn(async move {
        if let Ok(service) = serving.await {
            _ = service.waiting().await;
        }
    });

    let mount = uri.path().strip_suffix("/sse").unwrap_or_default();
    let endpoint = Event::default().event("endpoint").data(format!("{mount}/messages/?session_id={id}"));
    let registration = Registration {
        sessions,
        id,
        _cancel: closed.drop_guard(),
        _connection: visit.connection.as_ref().map(Seat::work),
    };
    let messages =
        stream::poll_fn(move |context| outgoing.poll_recv(context)).take_until(evicted).map(move |message| {
            let _held = &registration;
            Event::default().event("message").json_data(message)
        });
    Sse::new(stream::iter([Ok(endpoint)]).chain(messages)).keep_alive(KeepAlive::default())
}

async fn deliver(
    State(sessions): State<Arc<Sessions>>,
    Query(address): Query<Address>,
    Extension(visit): Extension<Visit>,
    Json(mut message): Json<ClientJsonRpcMessage>,
) -> (StatusCode, &'static str) {
    message.insert_extension(visit);
    let mailbox = sessions.mailboxes().get(&address.session_id).cloned();
    if let Some(Mailbox { mut inbox, outbox }) = mailbox
        && let Some(outbox) = outbox.upgrade()
        // A client that does not read its replies cannot ask for more.
        && outbox.reserve().await.is_ok()
        && inbox.send(message).await.is_ok()
    {
        return (StatusCode::ACCEPTED, "Accepted");
    }
    (StatusCode::NOT_FOUND, "there is no such session; open /sse again\n")
}

impl Sessions {
    fn mailboxes(&self) -> MutexGuard<'_, HashMap<String, Mailbox>> {
        self.mailboxes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.sessions.mailboxes().remove(&self.id);
    }
}
