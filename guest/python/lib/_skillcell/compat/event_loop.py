"""asyncio's own loop for Unix, over the host's events in place of sockets."""

import asyncio
import selectors
import signal
from collections.abc import Callable
from typing import Any

import _host

from .scheduler import Event, Steps, Wait, blocking

KINDS = {selectors.EVENT_READ: "readable", selectors.EVENT_WRITE: "writable"}


class Selector(selectors.SelectSelector):
    def __init__(self) -> None:
        super().__init__()
        # What to call, once, for each event that is not a descriptor's.
        self.watched: dict[Event, Callable[[], object]] = {}
        self.is_woken = False

    @blocking
    def select(self, timeout: float | None = None) -> Steps[list[Any]]:
        keys = [(key, bit) for key in self.get_map().values() for bit in KINDS if key.events & bit]
        events = [(KINDS[bit], _host.share(key.fd)) for key, bit in keys] + list(self.watched)
        wait = Wait(events, timeout, is_met=lambda: self.is_woken)
        yield wait
        self.is_woken = False
        for place in wait.ready:
            if place >= len(keys) and (callback := self.watched.pop(events[place], None)):
                callback()
        return [keys[place] for place in wait.ready if place < len(keys)]


class EventLoop(asyncio.SelectorEventLoop):
    _selector: Selector

    def __init__(self, selector: object = None) -> None:
        super().__init__(Selector())
        self._watcher = self

    def _make_self_pipe(self) -> None:
        pass

    def _close_self_pipe(self) -> None:
        pass

    def _write_to_self(self) -> None:
        if self._selector:
            self._selector.is_woken = True

    async def until(self, event: Event) -> None:
        happened = self.create_future()
        self._selector.watched[event] = lambda: None if happened.done() else happened.set_result(None)
        try:
            await happened
        finally:
            if self._selector:
                self._selector.watched.pop(event, None)

    def add_child_handler(self, child: int, callback: Callable[..., object], transport: Any) -> None:
        process = transport._proc
        self._selector.watched["ended", child] = lambda: callback(child, process.wait(), transport)

    def add_signal_handler(self, sig: int, callback: Callable[..., object], *args: Any) -> None:  # type: ignore[override]
        self._signal_handlers[sig] = asyncio.Handle(callback, args, self)  # type: ignore[attr-defined]
        signal.signal(sig, lambda number, frame: self._handle_signal(number))  # type: ignore[attr-defined]


def patch_asyncio(module: Any) -> None:
    module.EventLoop = module.SelectorEventLoop = EventLoop
    module.unix_events._UnixDefaultEventLoopPolicy._loop_factory = EventLoop
