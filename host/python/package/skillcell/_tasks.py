"""Awaiting the native module's tasks."""

from __future__ import annotations

import asyncio
import contextlib
from typing import TypeVar

from ._native import Task

T = TypeVar("T")


async def finish(task: Task[T]) -> T:
    """Runs a task off the event loop. Cancelling drops its work."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def settle(result: T, error: BaseException | None) -> None:
        if future.cancelled():
            return
        if error is None:
            future.set_result(result)
        else:
            future.set_exception(error)

    def done(result: T, error: BaseException | None) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(settle, result, error)

    task.start(done)
    try:
        return await future
    finally:
        task.cancel()
