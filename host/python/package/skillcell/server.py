"""Serving skills to MCP clients."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from . import _native
from ._tasks import finish

Layout = Literal["compact", "per-script", "per-skill"]


class McpServer:
    """Made by `Skills.mcp_server`. It serves once."""

    def __init__(self, native: _native.Server) -> None:
        self._native = native

    def serve_stdio(self) -> None:
        """Serves one client on standard input and output, until it leaves."""
        self._native.serve_stdio().wait()

    async def aserve_stdio(self) -> None:
        """As `serve_stdio`."""
        await finish(self._native.serve_stdio())

    @contextmanager
    def serve_http(self, host: str = "127.0.0.1", port: int = 0, *, token: str | None = None) -> Iterator[str]:
        """Serves Streamable HTTP in the background for the length of a `with`, which gets the URL.

        `host` is an IP address, and one that is not loopback needs a bearer `token`.
        """
        url = self._native.listen(host, port, token).wait()
        try:
            yield url
        finally:
            self._native.stop().wait()
