//! An MCP server for a catalog.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use pyo3::prelude::*;
use skillcell::mcp::{self, HttpOptions};
use skillcell::tools::Tools;

use crate::errors::Failure;
use crate::skills::{self, Skills};
use crate::task::Task;

#[pyclass(frozen)]
pub(crate) struct Server(mcp::Server);

#[pymethods]
impl Server {
    #[new]
    fn new(skills: &Skills, layout: &str, ask: Option<f64>) -> Result<Self, Failure> {
        let tools = Tools::builder(skills.tools.catalog().clone()).layout(skills::layout(layout)?);
        let patience = ask.map(Duration::try_from_secs_f64).transpose();
        let patience = patience
            .map_err(|_| Failure::new("PolicyError", "config", "ask_timeout must be a number of seconds"))?;
        let server = mcp::Server::new(tools.policy(skills.policy.clone()).build());
        Ok(Self(patience.into_iter().fold(server, mcp::Server::ask)))
    }

    fn serve_stdio(&self) -> Task {
        let server = self.0.clone();
        Task::new(async move { Ok(server.serve_stdio().await?) })
    }

    /// Serves HTTP in the background, and gives the URL.
    fn listen(&self, host: IpAddr, port: u16, token: Option<String>) -> Task {
        let (server, options) =
            (self.0.clone(), token.into_iter().fold(HttpOptions::default(), HttpOptions::token));
        Task::new(async move {
            let (address, serving) = server.listen(SocketAddr::new(host, port), options).await?;
            tokio::spawn(serving);
            Ok(format!("http://{address}/mcp"))
        })
    }

    fn stop(&self) -> Task {
        let server = self.0.clone();
        Task::new(async move {
            server.stop(Duration::ZERO).await;
            Ok(())
        })
    }
}
