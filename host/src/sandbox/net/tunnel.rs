//! What becomes of a jailed program's `CONNECT`.

use super::Network;
use super::authority::Authority;
use super::exchange::failed;
use crate::policy::HostGrant;
use crate::sandbox::bindings::http::HttpError;
use tokio::net::TcpStream;

pub(in crate::sandbox) enum Tunnel<'a> {
    /// To the host itself. What passes through it cannot be seen.
    Blind(TcpStream),
    /// The host, spelled `HOST:PORT`, has a secret. So we answer for it, and send each request on.
    Answered(String, &'a Authority),
}

impl Network {
    pub(in crate::sandbox) async fn tunnel(&self, authority: &str) -> Result<Tunnel<'_>, HttpError> {
        let (host, port) =
            HostGrant::parse_target(authority).ok_or_else(|| failed("CONNECT needs HOST:PORT"))?;
        if self.credentials.iter().any(|credential| credential.is_for(&host, port))
            && let Some(authority) = self.authority().map_err(failed)?
        {
            self.require_grant(&host, port)?;
            return Ok(Tunnel::Answered(format!("{host}:{port}"), authority));
        }
        let route = self.admit(&host, port).await?;
        self.traffic.note_request(HostGrant::spell(&host, port), "CONNECT");
        route.connect(&host, port).await.map(Tunnel::Blind).map_err(failed)
    }

    /// `None` if there is no secret.
    pub(in crate::sandbox) fn authority(&self) -> Result<Option<&Authority>, String> {
        let make = || {
            let hosts = self.credentials.iter().map(|credential| credential.host.host());
            Authority::for_hosts(hosts)
                .map_err(|cause| format!("cannot make a certificate for a secret: {cause}"))
        };
        let made = (!self.credentials.is_empty()).then(|| self.authority.get_or_init(make).as_ref());
        made.transpose().map_err(Clone::clone)
    }

    /// Refuses a URL's host now, if sending to it would. Any other fault is found on sending.
    pub(in crate::sandbox) fn check_granted(&self, url: &str) -> Result<(), HttpError> {
        let target = url::Url::parse(url).ok().as_ref().and_then(HostGrant::target);
        target.filter(|_| self.relay.is_none()).map_or(Ok(()), |(host, port)| self.require_grant(&host, port))
    }
}
