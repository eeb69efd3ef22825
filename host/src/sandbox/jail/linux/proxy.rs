//! The HTTP proxy that is a jailed program's only way out, under the run's network grants.

use crate::sandbox::bindings::http::{HttpError, Request};
use crate::sandbox::net::exchange::failed;
use crate::sandbox::net::tunnel::Tunnel;
use crate::sandbox::{Network, Reservation};
use futures::StreamExt;
use std::convert::Infallible;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::net::{TcpListener, TcpStream};

const MAX_CONNECTIONS: usize = 32;
const MAX_HEAD: u64 = 64 << 10;
const MAX_BODY: u64 = 32 << 20;
const TLS_HANDSHAKE: u8 = 22;

trait Client: AsyncBufRead + AsyncWrite + Unpin {}

impl<T: AsyncBufRead + AsyncWrite + Unpin> Client for T {}

#[derive(PartialEq)]
enum Reply {
    Whole,
    Cut,
}

pub(super) async fn serve(listener: &TcpListener, network: &Network) -> Infallible {
    let clients = futures::stream::unfold((), async |()| Some((listener.accept().await.ok()?.0, ())));
    clients.for_each_concurrent(MAX_CONNECTIONS, |client| answer(client, network)).await;
    std::future::pending().await
}

async fn answer(client: TcpStream, network: &Network) {
    let mut client = BufReader::new(client);
    let answered = match read_head(&mut client).await {
        Ok(request) if request.method == "CONNECT" => connect(&mut client, request, network).await,
        Ok(request) => forward(&mut client, request, network).await,
        Err(error) => Err(error),
    };
    if conclude(&mut client, answered).await == Reply::Cut {
        // A reset, so that a body which was cut short is not taken for a whole one.
        drop(client.get_ref().set_zero_linger());
    }
}

/// Tells the client of a failure, and ends a whole reply in good order.
async fn conclude(client: &mut (impl AsyncWrite + Unpin), answered: Result<Reply, HttpError>) -> Reply {
    let failure = match answered {
        Ok(Reply::Cut) => return Reply::Cut,
        Ok(Reply::Whole) => None,
        Err(HttpError::Denied(message)) => Some(("403 Forbidden", message)),
        Err(HttpError::Failed(message)) => Some(("502 Bad Gateway", message)),
        Err(HttpError::Timeout) => Some(("504 Gateway Timeout", "timed out".into())),
    };
    if let Some((status, message)) = failure {
        let reply = format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\nskillcell: {message}\n");
        drop(client.write_all(reply.as_bytes()).await);
    }
    drop(client.shutdown().await);
    Reply::Whole
}

/// Fails only while the client can still be told why.
async fn connect(client: &mut impl Client, request: Request, network: &Network) -> Result<Reply, HttpError> {
    let _held = network.reserve_for(&request).map_err(failed)?;
    let tunnel = network.tunnel(&request.url).await?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.map_err(failed)?;
    Ok(match tunnel {
        Tunnel::Blind(mut server) => {
            let ((from_client, to_client), (from_server, to_server)) =
                (tokio::io::split(client), server.split());
            let carried = tokio::try_join!(
                carry(from_client, to_server, network),
                carry(from_server, to_client, network)
            );
            if carried.is_ok() { Reply::Whole } else { Reply::Cut }
        }
        // Node tunnels plain HTTP too.
        Tunnel::Answered(host, _)
            if client.fill_buf().await.map_err(failed)?.first() != Some(&TLS_HANDSHAKE) =>
        {
            answer_for(&format!("http://{host}"), client, network).await
        }
        Tunnel::Answered(host, authority) => match authority.acceptor.accept(client).await {
            Ok(inner) => answer_for(&format!("https://{host}"), &mut BufReader::new(inner), network).await,
            Err(_) => Reply::Cut,
        },
    })
}

/// Takes a request from inside a tunnel. It goes to the tunnel's `origin`, whatever it says.
async fn answer_for(origin: &str, client: &mut impl Client, network: &Network) -> Reply {
    let answered = match read_head(client).await {
        Ok(request) if request.url.starts_with('/') => {
            forward(client, Request { url: format!("{origin}{}", request.url), ..request }, network).await
        }
        Ok(_) => Err(failed("a request in a tunnel must name a path")),
        Err(error) => Err(error),
    };
    conclude(client, answered).await
}

/// Fails only while the client can still be told why.
async fn forward(
    client: &mut impl Client,
    mut request: Request,
    network: &Network,
) -> Result<Reply, HttpError> {
    let mut held = network.reserve_for(&request).map_err(failed)?;
    // Nothing is buffered for a host that would be refused, nor past the run's memory limit.
    network.check_granted(&request.url)?;
    read_body(client, &mut request, &mut held).await.map_err(failed)?;
    let mut reply = network.send(request, held).await?;
    let mut piece =
        format!("HTTP/1.1 {} {}\r\nConnection: close\r\n", reply.status, reply.reason).into_bytes();
    for (name, value) in reply.headers.iter().filter(|(name, _)| name != "connection") {
        piece.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
    }
    piece.extend(b"\r\n");
    while !piece.is_empty() && client.write_all(&piece).await.is_ok() && client.flush().await.is_ok() {
        let Ok(next) = network.read(&mut reply.body).await else { return Ok(Reply::Cut) };
        piece = next;
    }
    Ok(Reply::Whole)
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

/// A request without its body.
async fn read_head(client: &mut impl Client) -> Result<Request, HttpError> {
    let (mut head, mut limited) = (Vec::new(), client.take(MAX_HEAD));
    while !head.ends_with(b"\r\n\r\n") && limited.read_until(b'\n', &mut head).await.map_err(failed)? > 0 {}
    let mut fields = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut fields);
    let is_complete = parsed.parse(&head).map_err(failed)?.is_complete();
    let (true, Some(method), Some(url)) = (is_complete, parsed.method, parsed.path) else {
        return Err(failed("the request is incomplete"));
    };
    let headers = parsed.headers.iter().map(|field| (field.name.into(), field.value.into())).collect();
    Ok(Request { method: method.into(), url: url.into(), headers, body: Vec::new(), timeout_ms: None })
}

async fn read_body(
    client: &mut impl Client,
    request: &mut Request,
    held: &mut Reservation,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let Request { headers, body, .. } = request;
    let field = |wanted: &str| {
        headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.as_slice())
    };
    if field("expect").is_some() {
        client.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await?;
        client.flush().await?;
    }
    let is_chunked = field("transfer-encoding").is_some();
    loop {
        let length = if is_chunked {
            match httparse::parse_chunk_size(&read_line(client).await?) {
                Ok(httparse::Status::Complete((_, length))) => length,
                _ => return Err("the request's chunks are malformed".into()),
            }
        } else {
            field("content-length").map_or(Ok("0"), str::from_utf8)?.parse()?
        };
        let start = body.len();
        if length > MAX_BODY - start as u64 {
            return Err(format!("a host program's request may have a body of {} MiB", MAX_BODY >> 20).into());
        }
        held.grow(length as usize)?;
        body.resize(start + length as usize, 0);
        client.read_exact(&mut body[start..]).await?;
        if is_chunked {
            read_line(client).await?;
        }
        if !is_chunked || length == 0 {
            return Ok(());
        }
    }
}

async fn read_line(client: &mut impl Client) -> std::io::Result<Vec<u8>> {
    let mut line = Vec::new();
    client.take(MAX_HEAD).read_until(b'\n', &mut line).await.map(|_| line)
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
