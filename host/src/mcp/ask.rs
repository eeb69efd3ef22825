//! Asks the user about a call's denials, through the client. A script is never run again from here:
//! the model is told what was granted, and calls again if it still wants to.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitRequest, ElicitRequestParams, InputRequest,
    InputRequiredResult, ProtocolVersion,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Map, Value, json};

use super::presentation::result;
use crate::run::Offer;
use crate::tasks::blocking;
use crate::text::{random_name, toml_string};
use crate::tools::{Content, Refused, Reply, Session};

const NOT_NOW: &str = "not now";
const THIS_SESSION: &str = "this session";
const ALWAYS: &str = "always";
/// The question's name among a result's requests for input.
const QUESTION: &str = "grants";
/// Past this, the oldest question that is still open is forgotten.
const MAX_OPEN: usize = 32;

/// For one client.
pub(super) struct Asker {
    session: Session,
    patience: Duration,
    /// Where the server cannot send a request, the client brings the answer in a second call.
    open: Mutex<VecDeque<(String, Reply, Refused)>>,
}

impl Asker {
    pub(super) fn new(session: Session, patience: Duration) -> Self {
        Self { session, patience, open: Mutex::default() }
    }

    /// The reply of the earlier call that this one answers for. `None` if it is a call of its own.
    pub(super) async fn resume(&self, request: &CallToolRequestParams) -> Option<Result<Reply, ErrorData>> {
        if request.request_state.is_none() && request.input_responses.is_none() {
            return None;
        }
        let asked = {
            let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
            let index = open.iter().position(|(name, ..)| Some(name) == request.request_state.as_ref());
            index.and_then(|index| open.remove(index))
        };
        let Some((_, reply, refused)) = asked else {
            let reason = "that question is no longer open; nothing was granted, and nothing was run again";
            return Some(Err(ErrorData::invalid_params(reason, None)));
        };
        let answer = request.input_responses.as_ref().and_then(|answers| answers.get(QUESTION));
        Some(Ok(self.apply(reply, refused, answer.unwrap_or(&Value::Null)).await))
    }

    /// What to send for a call that gave `reply`.
    pub(super) async fn ask(
        &self,
        reply: Reply,
        refused: Refused,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let capability = context.client_capabilities().and_then(|client| client.elicitation);
        if !capability.is_some_and(|capability| capability.supports_form()) {
            tracing::warn!("the client cannot put questions to its user, so a denial was not asked about");
            return result(reply).into();
        }
        let question = self.question(&refused);
        if context.protocol_version().is_some_and(|version| version >= ProtocolVersion::NO_INITIALIZE) {
            let (name, mut open) = (random_name(), self.open.lock().unwrap_or_else(PoisonError::into_inner));
            if open.len() == MAX_OPEN {
                open.pop_front();
            }
            open.push_back((name.clone(), reply, refused));
            let requests = [(QUESTION.into(), InputRequest::Elicitation(ElicitRequest::new(question)))];
            return InputRequiredResult::new(Some(requests.into()), Some(name)).into();
        }
        let answer = context.peer.create_elicitation_with_timeout(question, Some(self.patience)).await;
        result(self.apply(reply, refused, &json!(answer.ok())).await).into()
    }

    /// A field for each grant. None has a default, so that a bare "accept" chooses nothing.
    fn question(&self, refused: &Refused) -> ElicitRequestParams {
        let file = self.session.policy_file();
        let choices = [NOT_NOW, THIS_SESSION].into_iter().chain(file.map(|_| ALWAYS));
        let mut message = match &refused.skill {
            Some(skill) => {
                format!("A run for the skill {} was refused access. It asks for:\n", toml_string(skill))
            }
            None => "A command that the model wrote was refused access. It asks for:\n".into(),
        };
        let mut properties = Map::new();
        for (index, offer) in refused.offers.iter().enumerate() {
            message += &format!("\n{}\n  for {}\n", grant(offer), holder(offer));
            properties.insert(
                field(index),
                json!({"type": "string", "title": grant(offer), "enum": Vec::from_iter(choices.clone())}),
            );
        }
        message += "\nThe script chose what to ask for. It is not run again unless the model calls it again.";
        if let Some(file) = file {
            message += &format!(" \"Always\" adds the grant to {}.", toml_string(&file.to_string_lossy()));
        }
        let schema = json!({"type": "object", "properties": properties});
        let requested_schema = serde_json::from_value(schema).expect("the schema has only fields of strings");
        ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema }
    }

    /// The model hears only of what was granted: the question itself would show that a file exists.
    async fn apply(&self, mut reply: Reply, refused: Refused, answer: &Value) -> Reply {
        let mut news = String::new();
        for (index, offer) in refused.offers.into_iter().enumerate().filter(|_| answer["action"] == "accept")
        {
            let is_lasting = match answer["content"][field(index)].as_str() {
                Some(THIS_SESSION) => false,
                Some(ALWAYS) if self.session.policy_file().is_some() => true,
                _ => continue,
            };
            let (session, what) = (self.session.clone(), format!("{} for {}", grant(&offer), holder(&offer)));
            tracing::info!(is_lasting, "the user granted {what}");
            news += &format!("The user has granted {what}.\n");
            if let Err(error) = blocking(move || session.grant(&offer.addition, is_lasting)).await {
                tracing::warn!("the grant was not saved: {error}");
                let error = error.to_string();
                news += &format!(
                    "Tell them that it lasts only for this session: {}\n",
                    error.lines().next().unwrap_or_default()
                );
            }
        }
        if !news.is_empty() {
            reply.content.push(Content::Text(
                news + "Nothing was run again. Repeat the call if its work is still to be done.",
            ));
        }
        reply
    }
}

fn field(index: usize) -> String {
    if index == 0 { "choice".into() } else { format!("choice{}", index + 1) }
}

fn grant(offer: &Offer) -> String {
    let behind_it = offer.behind_it.as_ref().map(|real| format!(" (which is {})", toml_string(real)));
    format!("{} {}{}", offer.addition.key, toml_string(&offer.addition.value), behind_it.unwrap_or_default())
}

fn holder(offer: &Offer) -> String {
    match &offer.addition.skill {
        Some(skill) => format!("the scripts in {}", toml_string(&skill.to_string_lossy())),
        None => "every skill, and all code that the model writes".into(),
    }
}
