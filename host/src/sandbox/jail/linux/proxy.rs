//! The HTTP proxy that is a jailed program's only way out, under the run's network grants.

use crate::sandbox::Network;
use crate::sandbox::bindings::http::{HttpError, Request};
use crate::sandbox::net::exchange::failed;
use futures::StreamExt;
use std::convert::Infallible;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const MAX_CONNECTIONS: usize = 32;
const MAX_HEAD: u64 = 64 << 10;
const MAX_BODY: u64 = 32 << 20;

pub(super) async fn serve(listener: &TcpListener, network: &Network) -> Infallible {
    let clients = futures::stream::unfold((), async |()| Some((listener.accept().await.ok()?.0, ())));
    clients.for_each_concurrent(MAX_CONNECTIONS, |client| answer(client, network)).await;
    std::future::pending().await
}

async fn answer(client: TcpStream, network: &Network) {
    let mut client = BufReader::new(client);
    let (status, message) = match forward(&mut client, network).await {
        Ok(()) => return,
        Err(HttpError::Denied(message)) => ("403 Forbidden", message),
        Err(HttpError::Failed(message)) => ("502 Bad Gateway", message),
        Err(HttpError::Timeout) => ("504 Gateway Timeout", "timed out".into()),
    };
    drop(
        client
            .write_all(
                format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\nskillcell: {message}\n").as_bytes(),
            )
            .await,
    );
}

/// Fails only while the client can still be told why.
async fn forward(client: &mut BufReader<TcpStream>, network: &Network) -> Result<(), HttpError> {
    let (mut request, length) = read_head(client).await.map_err(failed)?;
    let mut held = network.reserve_for(&request).map_err(failed)?;
    if request.method == "CONNECT" {
        let mut server = network.tunnel(&request.url).await?;
        if client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.is_ok() {
            let ((from_client, to_client), (from_server, to_server)) =
                (tokio::io::split(&mut *client), server.split());
            let carried = tokio::try_join!(
                carry(from_client, to_server, network),
                carry(from_server, to_client, network)
            );
            if carried.is_err() {
                drop(client.get_ref().set_zero_linger());
            }
        }
        return Ok(());
    }
    // Nothing is buffered for a host that would be refused, nor past the run's memory limit.
    network.check_granted(&request.url)?;
    held.grow(length).map_err(failed)?;
    request.body = vec![0; length];
    client.read_exact(&mut request.body).await.map_err(failed)?;
    let mut reply = network.send(request, held).await?;
    let mut piece =
        format!("HTTP/1.1 {} {}\r\nConnection: close\r\n", reply.status, reply.reason).into_bytes();
    for (name, value) in reply.headers.iter().filter(|(name, _)| name != "connection") {
        piece.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
    }
    piece.extend(b"\r\n");
    while !piece.is_empty() && client.write_all(&piece).await.is_ok() {
        piece = network.read(&mut reply.body).await.unwrap_or_else(|_| {
            // A reset, so that a body which was cut short is not taken for a whole one.
            drop(client.get_ref().set_zero_linger());
            Vec::new()
        });
    }
    Ok(())
}

/// One direction of a tunnel, counted against the run's limit on bytes.
async fn carry(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    network: &Network,
) -> Result<(), HttpError> {
    let mut buffer = vec![0; 64 << 10];
    while let length @ 1.. = from.read(&mut buffer).await.map_err(failed)? {
        network.count_bytes(length)?;
        to.write_all(&buffer[..length]).await.map_err(failed)?;
    }
    to.shutdown().await.map_err(failed)
}

/// A request without its body, and the length of that.
async fn read_head(
    client: &mut BufReader<TcpStream>,
) -> Result<(Request, usize), Box<dyn std::error::Error + Send + Sync>> {
    let (mut head, mut limited) = (Vec::new(), (&mut *client).take(MAX_HEAD));
    while !head.ends_with(b"\r\n\r\n") && limited.read_until(b'\n', &mut head).await? > 0 {}
    let mut fields = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut fields);
    let (true, Some(method), Some(url)) = (parsed.parse(&head)?.is_complete(), parsed.method, parsed.path)
    else {
        return Err("the request is incomplete".into());
    };
    let field = |name: &str| parsed.headers.iter().find(|field| field.name.eq_ignore_ascii_case(name));
    let length: u64 =
        field("content-length").map_or(Ok("0"), |field| str::from_utf8(field.value))?.parse()?;
    if field("transfer-encoding").is_some() || length > MAX_BODY {
        return Err(format!(
            "a request over plain HTTP needs a Content-Length of at most {} MiB",
            MAX_BODY >> 20
        )
        .into());
    }
    let headers = parsed.headers.iter().map(|field| (field.name.into(), field.value.into())).collect();
    Ok((
        Request { method: method.into(), url: url.into(), headers, body: Vec::new(), timeout_ms: None },
        length as usize,
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tunnel_counts_against_the_limit_on_bytes() {
        let (network, mut received) = (crate::sandbox::net::tests::network_with_bytes_left(8), Vec::new());
        let mut carry =
            || crate::tasks::block_on(super::carry(&b"12345"[..], &mut received, &network)).unwrap().is_ok();
        assert_eq!(([carry(), carry()], &*received), ([true, false], &b"12345"[..]));
    }
}
