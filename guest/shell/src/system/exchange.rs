//! One HTTP request, which the host carries out while other tasks go on.

use super::tasks;
use crate::host::events::Event;
use crate::host::http::{self, Head, HttpError, Request};

/// Dropping it gives the request up.
pub(crate) struct Exchange(u32);

impl Exchange {
    pub(crate) async fn send(request: &Request) -> Result<(Head, Self), HttpError> {
        let exchange = Self(http::start(request)?);
        Ok((exchange.wait_for(http::take_head).await?, exchange))
    }

    /// The next piece of the body; empty at the end.
    pub(crate) async fn read(&self) -> Result<Vec<u8>, HttpError> {
        self.wait_for(http::read).await
    }

    async fn wait_for<T>(&self, take: fn(u32) -> Result<Option<T>, HttpError>) -> Result<T, HttpError> {
        tasks::until(|| take(self.0).transpose().or_else(|| tasks::watch(Event::Answered(self.0)))).await
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        http::close(self.0);
    }
}
