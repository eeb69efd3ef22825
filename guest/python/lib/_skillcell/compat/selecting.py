"""`select` and `selectors`, during which other threads run."""

import errno
import os
from collections.abc import Iterable
from typing import Any

import _host

from .scheduler import Event, Steps, Wait, blocking

POLLIN, POLLPRI, POLLOUT, POLLERR, POLLHUP, POLLNVAL = 1, 2, 4, 8, 16, 32


def descriptor_of(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


def _event(kind: str, file: Any) -> Event:
    if (descriptor := descriptor_of(file)) < 0:
        raise ValueError(f"file descriptor cannot be a negative integer ({descriptor})")
    return kind, _host.share(descriptor)


@blocking
def select(
    readers: Iterable[Any], writers: Iterable[Any], exceptional: Iterable[Any], timeout: float | None = None, /
) -> Steps[tuple[list[Any], list[Any], list[Any]]]:
    if timeout is not None and timeout < 0:
        raise ValueError("timeout must be non-negative")
    asked = [("readable", file) for file in readers] + [("writable", file) for file in writers]
    wait = Wait([_event(*each) for each in asked], timeout)
    yield wait
    ready = [asked[place] for place in wait.ready]
    return (
        [file for kind, file in ready if kind == "readable"],
        [file for kind, file in ready if kind == "writable"],
        [],
    )


class Poll:
    def __init__(self) -> None:
        self._masks: dict[int, int] = {}

    def register(self, file: Any, mask: int = POLLIN | POLLPRI | POLLOUT, /) -> None:
        self._masks[descriptor_of(file)] = mask

    def modify(self, file: Any, mask: int, /) -> None:
        if descriptor_of(file) not in self._masks:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        self.register(file, mask)

    def unregister(self, file: Any, /) -> None:
        del self._masks[descriptor_of(file)]

    @blocking
    def poll(self, milliseconds: float | None = None, /) -> Steps[list[tuple[int, int]]]:
        kinds = {POLLIN: "readable", POLLOUT: "writable"}
        asked = [(descriptor, bit) for descriptor, mask in self._masks.items() for bit in kinds if mask & bit]
        timeout = None if milliseconds is None or milliseconds < 0 else milliseconds / 1000
        wait = Wait([_event(kinds[bit], descriptor) for descriptor, bit in asked], timeout)
        yield wait
        found: dict[int, int] = {}
        for descriptor, bit in map(asked.__getitem__, wait.ready):
            has_ended = bit == POLLIN and _host.has_ended(descriptor)
            found[descriptor] = found.get(descriptor, 0) | (POLLHUP if has_ended else bit)
        return list(found.items())


def patch_select(module: Any) -> None:
    module.select, module.poll = select, Poll
    # A pipe that has room at all takes this much without waiting.
    module.PIPE_BUF = 1 << 16
    vars(module).update({name: value for name, value in globals().items() if name.startswith("POLL")})


def patch_selectors(module: Any) -> None:
    module.SelectSelector._select = staticmethod(select)
