"""What HTTP clients get in place of a socket: it takes one request and has the host make it.

So the real clients still do everything above the wire: redirects, cookies, encodings, retries.
"""

import errno
import io
import socket
from types import SimpleNamespace
from typing import Any

from .exchange import Exchange
from .sockets import Socket


class Reply(io.RawIOBase):
    """A response as it would have come over the wire."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self._buffered: io.BytesIO | None = None
        self._unread = 0
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def fill(self) -> bool | None:
        """True once a read would not wait."""
        if self._unread or self._has_ended:
            return True
        piece = self.exchange.take_piece() if self._buffered else _as_on_the_wire(self.exchange.take_head())
        if piece is None:
            return None
        self._buffered, self._unread, self._has_ended = io.BytesIO(piece), len(piece), not piece
        return True

    def readinto(self, buffer: Any) -> int:
        self.exchange.wait_for(self.fill)
        length = self._buffered.readinto(buffer) if self._buffered else 0
        self._unread -= length
        return length

    def close(self) -> None:
        self.exchange.close()
        super().close()


def _as_on_the_wire(head: Any) -> bytes | None:
    if head is None:
        return None
    status, reason, fields = head
    lines = [f"HTTP/1.1 {status} {reason}".encode()]
    lines += [name.title().encode() + b": " + value for name, value in fields if name != "connection"]
    return b"\r\n".join([*lines, b"Connection: close", b"", b""])


class NoReply(io.RawIOBase):
    def __init__(self, error: OSError) -> None:
        self._error = error

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        raise self._error


class Connection(Socket):
    def __init__(self, address: tuple[str, int], timeout: Any = None, *args: object, **options: object) -> None:
        super().__init__()
        self.scheme = "http"
        self.timeout = timeout if timeout is None or isinstance(timeout, (int, float)) else socket.getdefaulttimeout()
        self._address = address
        self._sent = bytearray()
        self._head: tuple[str, str, list[tuple[str, bytes]]] | None = None
        self._body = bytearray()
        self._outcome: Reply | OSError = ConnectionResetError(errno.ECONNRESET, "the HTTP request is incomplete")

    def sendall(self, data: Any) -> None:
        if reply := self.take_in(data):
            try:
                reply.exchange.wait_for(reply.fill)
            except TimeoutError:
                # Clients expect to fail to connect while they send, and to time out while they read.
                pass

    def take_in(self, data: Any) -> Reply | None:
        """Starts the request, once this completes it."""
        self._sent += data
        if self._head is None and b"\r\n\r\n" in self._sent:
            head, _, self._sent = self._sent.partition(b"\r\n\r\n")
            first, *lines = bytes(head).split(b"\r\n")
            method, target, _ = first.decode("latin-1").split(" ", 2)
            fields = (line.partition(b":") for line in lines)
            self._head = method, target, [(name.decode("latin-1").lower(), value.strip()) for name, _, value in fields]
        if self._head and self._take_body(dict(self._head[2])):
            head_parts, self._head = self._head, None
            self._outcome = self._start(*head_parts)
            return self._outcome
        return None

    def send(self, data: Any) -> int:
        self.sendall(data)
        return len(data)

    def _take_body(self, headers: dict[str, bytes]) -> bool:
        """Moves what has arrived of the body, and returns whether that is all of it."""
        if b"chunked" not in headers.get("transfer-encoding", b""):
            self._body += self._sent
            self._sent.clear()
            return len(self._body) >= int(headers.get("content-length", b"0"))
        while (line_end := self._sent.find(b"\r\n")) >= 0:
            size, start = int(self._sent[:line_end].partition(b";")[0], 16), line_end + 2
            if len(self._sent) < start + size + 2:
                break
            self._body += self._sent[start : start + size]
            del self._sent[: start + size + 2]
            if size == 0:
                return True
        return False

    def _start(self, method: str, target: str, headers: list[tuple[str, bytes]]) -> Reply:
        host, port = self._address
        origin = f"{self.scheme}://[{host}]:{port}" if ":" in host else f"{self.scheme}://{host}:{port}"
        url = origin + target if target.startswith("/") else target
        body, self._body = bytes(self._body), bytearray()
        return Reply(Exchange(method, url, headers, body, self.timeout))

    def _reply(self) -> io.RawIOBase:
        return NoReply(self._outcome) if isinstance(self._outcome, OSError) else self._outcome

    def recv(self, size: int) -> bytes:
        return self._reply().read(size) or b""

    def makefile(self, *mode: object) -> io.BufferedReader:
        # The file outlives the connection, as a socket's does.
        reply, self._outcome = self._reply(), OSError(errno.EBADF, "the response has been taken")
        return io.BufferedReader(reply)

    def close(self) -> None:
        if isinstance(self._outcome, Reply):
            self._outcome.close()

    def selected_alpn_protocol(self) -> None:
        return None


def patch_http_client(module: Any) -> None:
    module.socket = SimpleNamespace(**{**vars(socket), "create_connection": Connection})


def patch_urllib3(module: Any) -> None:
    module.create_connection = Connection


def patch_httpcore(module: Any) -> None:
    sync = module._backends.sync
    sync.socket = SimpleNamespace(**{**vars(socket), "create_connection": Connection})
    # httpcore2 has a function of its own for this.
    sync.create_connection = lambda host, port, timeout, *rest: Connection((host, port), timeout)

    class Stream(module.AsyncNetworkStream):  # type: ignore[misc]
        """For `httpx.AsyncClient`: the blocking stream, which is called only when it will not wait."""

        def __init__(self, stream: Any) -> None:
            self._stream = stream
            self._reply: Reply | None = None

        async def _fill(self) -> None:
            import asyncio

            loop: Any = asyncio.get_running_loop()
            with module._exceptions.map_exceptions({TimeoutError: module.ReadTimeout, OSError: self._failure()}):
                while self._reply and not self._reply.fill():
                    await loop.until(self._reply.exchange.event)

        def _failure(self) -> Any:
            return module.ReadError if self._reply and self._reply._buffered else module.ConnectError

        async def read(self, max_bytes: int, timeout: float | None = None) -> Any:
            await self._fill()
            return self._stream.read(max_bytes, timeout)

        async def write(self, buffer: bytes, timeout: float | None = None) -> None:
            self._stream._sock.settimeout(timeout)
            with module._exceptions.map_exceptions({OSError: module.ConnectError}):
                self._reply = self._stream._sock.take_in(buffer) or self._reply

        async def aclose(self) -> None:
            self._stream.close()

        async def start_tls(self, *args: Any, **options: Any) -> Any:
            return Stream(self._stream.start_tls(*args, **options))

    async def connect_tcp(backend: object, *args: Any, **options: Any) -> Any:
        return Stream(sync.SyncBackend().connect_tcp(*args, **options))

    module._backends.auto.AutoBackend.connect_tcp = connect_tcp
