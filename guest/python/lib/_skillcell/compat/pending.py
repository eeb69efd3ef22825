"""Work that would natively go on at the same time, and here waits until someone blocks."""

import time
from collections.abc import Callable

from .. import launch

PATIENCE = 2.0

sleep_natively = time.sleep
_slept = 0.0
# Each piece of work, and whether the script must wait for it before it ends.
_queue: dict[Callable[[], object], bool] = {}


def add(work: Callable[[], object], awaited: bool) -> None:
    _queue[work] = awaited


def withdraw(work: Callable[[], object]) -> bool:
    """Returns whether it had not begun."""
    return _queue.pop(work, None) is not None


def run_one(only_awaited: bool = False) -> bool:
    """Returns whether there was any."""
    for work, awaited in _queue.items():
        if awaited or not only_awaited:
            withdraw(work)
            work()
            return True
    return False


def run_awaited() -> None:
    while run_one(only_awaited=True):
        pass


def _sleep(seconds: float, /) -> None:
    """A script that keeps sleeping may be waiting for that work. One that naps probably has a
    spinner or a timer, which would never end if it were run now."""
    global _slept
    _slept += seconds
    if _slept > PATIENCE:
        run_awaited()
    sleep_natively(seconds)


time.sleep = _sleep  # type: ignore[assignment]
launch.before_exit.append(run_awaited)
