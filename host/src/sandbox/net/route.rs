//! How a host is reached once it has been admitted: directly, or through the operator's proxy.

use crate::policy::Proxy;
use std::net::SocketAddr;

#[derive(Clone, Debug)]
pub(super) enum Route {
    /// To these addresses, which have been checked.
    Direct(Vec<SocketAddr>),
    Through(Proxy),
}

impl Route {
    /// `addresses` is empty if only the proxy can resolve the name.
    pub(super) fn to(addresses: Vec<SocketAddr>, proxy: Option<&Proxy>) -> Self {
        let direct = Self::Direct(addresses);
        // The proxy's loopback is not ours.
        proxy.filter(|_| !direct.is_loopback()).cloned().map_or(direct, Self::Through)
    }

    pub(super) fn is_loopback(&self) -> bool {
        matches!(self, Self::Direct(all) if !all.is_empty() && all.iter().all(|to| to.ip().is_loopback()))
    }

    #[cfg(target_os = "linux")]
    pub(super) async fn connect(
        &self,
        host: &url::Host,
        port: u16,
    ) -> std::io::Result<tokio::net::TcpStream> {
        use base64::prelude::{BASE64_STANDARD, Engine as _};
        use std::io::Error;
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        use tokio::net::TcpStream;
        const MAX_HEAD: usize = 16 << 10;

        let proxy = match self {
            Self::Direct(addresses) => return TcpStream::connect(addresses.as_slice()).await,
            Self::Through(Proxy(url)) => url,
        };
        let address = format!("{}:{}", proxy.host_str().unwrap_or_default(), proxy.port().unwrap_or(80));
        let unreachable = |cause| Error::other(format!("cannot reach the proxy: {cause}"));
        let mut stream = TcpStream::connect(address).await.map_err(unreachable)?;
        let mut request = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n");
        if !proxy.username().is_empty() {
            let login = format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default());
            let login = BASE64_STANDARD.encode(Vec::from_iter(percent_encoding::percent_decode_str(&login)));
            request += &format!("Proxy-Authorization: Basic {login}\r\n");
        }
        stream.write_all((request + "\r\n").as_bytes()).await?;
        // A byte at a time, since what follows the head belongs to the tunnel.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD {
            head.push(stream.read_u8().await?);
        }
        let mut fields = [httparse::EMPTY_HEADER; 100];
        let mut response = httparse::Response::new(&mut fields);
        match (response.parse(&head).map_err(Error::other)?.is_complete(), response.code) {
            (true, Some(200..300)) => Ok(stream),
            (_, code) => Err(Error::other(format!("the proxy answered {}", code.unwrap_or_default()))),
        }
    }
}
