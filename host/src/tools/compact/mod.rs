//! The default layout: five tools, however many skills there are.

mod command;
mod desk;
mod edit;
mod load;
mod run;
pub(super) mod search;

use serde_json::Value;

use super::arguments::parse;
use super::reply::Refusal;
use super::{Definition, Reply, Session, ToolsBuilder};
use crate::Result;
use crate::catalog::Catalog;

pub(super) fn definitions(catalog: &Catalog, settings: &ToolsBuilder) -> Result<Vec<Definition>> {
    Ok(vec![
        load::definition(catalog, settings)?,
        run::definition(catalog, settings),
        search::definition(),
        command::definition(catalog, settings),
        edit::definition(settings),
    ])
}

/// `None` if there is no such tool.
pub(super) async fn call(session: &Session, name: &str, arguments: Value) -> Result<Option<Reply>, Refusal> {
    let reply = match name {
        load::NAME => load::call(session, parse(arguments)?).await,
        command::NAME => command::call(session, parse(arguments)?).await,
        edit::NAME => edit::call(session, parse(arguments)?).await,
        run::NAME => run::call(session, parse(arguments)?).await,
        search::NAME => search::call(session, parse(arguments)?).await,
        _ => return Ok(None),
    };
    reply.map(Some)
}
