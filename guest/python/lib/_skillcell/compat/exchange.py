"""One HTTP request, which the host carries out while the script goes on."""

import errno
from collections.abc import Callable, Sequence
from typing import Any

import _host

from .scheduler import Wait, block


def _error(failure: tuple[str, str], is_midway: bool) -> OSError:
    kind, message = failure
    if kind == "timeout":
        return TimeoutError(message)
    if kind == "denied":
        return PermissionError(errno.EACCES, message)
    return OSError(errno.ECONNRESET if is_midway else errno.ECONNREFUSED, message)


class Exchange:
    _id: int | None = None

    def __init__(
        self, method: str, url: str, headers: Sequence[tuple[str, bytes]], body: bytes, timeout: float | None = None
    ) -> None:
        timeout_ms = None if timeout is None else int(timeout * 1000)
        failure, self._id = _host.start_request(method, url, headers, body, timeout_ms)
        if failure:
            raise _error(failure, is_midway=False)
        self.event = "answered", self._id

    def take_head(self) -> Any:
        """The status, reason and headers; `None` until they have come."""
        return self._take(_host.take_head, is_midway=False)

    def take_piece(self) -> Any:
        """More of the body, which is empty at its end; `None` until there is some."""
        return self._take(_host.read_body, is_midway=True)

    def _take(self, take: Callable[[int], Any], is_midway: bool) -> Any:
        if self._id is None:
            raise OSError(errno.EBADF, "the response has been closed")
        failure, found = take(self._id)
        if failure:
            raise _error(failure, is_midway)
        return found

    def wait_for(self, take: Callable[[], Any]) -> Any:
        while (found := take()) is None:
            block(Wait([self.event]))
        return found

    def close(self) -> None:
        if self._id is not None:
            _host.close_request(self._id)
            self._id = None

    __del__ = close
