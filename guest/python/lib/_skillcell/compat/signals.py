"""Signals, which the host delivers, and the one timer that it keeps for us.

That timer serves `signal.alarm`, and also lets other threads run while the main one is busy.
"""

import _signal  # type: ignore[import-not-found]
import errno
import gc
import opcode
import os
import sys
import time
from types import FrameType
from typing import Any

import _host

from .. import launch
from . import scheduler
from .scheduler import Interrupt, State, Steps, Wait, blocking

SIGINT, SIGKILL, SIGALRM, SIGSTOP = 2, 9, 14, 19
# No program can send this one. It carries an exception out of a read or a write.
CARRIER = 40
# In seconds: how often other threads get a turn, and how soon to try again if they cannot have one now.
TICK, RETRY = 0.05, 0.002
# Elsewhere the main thread may be inside a call of C code, which another thread must not enter.
SAFE_POINTS = {opcode.opmap[name] for name in ("JUMP_BACKWARD", "RESUME")}

_handlers: dict[int, Any] = {SIGINT: _signal.default_int_handler}
_carried: list[BaseException] = []


class Timer:
    alarm: float | None = None
    interval = 0.0
    tick: float | None = None
    # How many signals have been handled.
    handled = 0


def _tell_host() -> None:
    """It flags a signal by making a garbage collection due, which is all that CPython can be told
    from outside. `notice_signals` is called at the start of each."""
    caught = sum(1 << number for number, handler in _handlers.items() if callable(handler))
    ignored = sum(1 << number for number, handler in _handlers.items() if handler == _signal.SIG_IGN)
    _host.handle_signals(caught | (Timer.tick is not None) << SIGALRM, ignored)


def _set_timer() -> None:
    times = [due for due in (Timer.alarm, Timer.tick) if due is not None]
    _host.set_alarm(int(min(min(times) - time.monotonic(), 1e9) * 1e9) + 1 if times else None)


def keep_time_for_threads() -> None:
    if Timer.tick is None:
        Timer.tick = time.monotonic() + TICK
        _tell_host()
        _set_timer()


def _handle(number: int, frame: FrameType | None) -> None:
    handler = _handlers.get(number, _signal.SIG_DFL)
    if callable(handler):
        Timer.handled += 1
        try:
            handler(number, frame)
        except BaseException as error:
            if scheduler.stack[-1] is scheduler.main:
                raise
            raise Interrupt(error) from None
    elif handler == _signal.SIG_DFL:
        _host.handle_signals(0, 0)
        _host.send_signal(os.getpid(), number, False)
        _tell_host()


def _on_timer(number: int, frame: FrameType | None) -> None:
    now = time.monotonic()
    is_alarm = Timer.alarm is not None and Timer.alarm <= now
    is_tick = Timer.tick is not None and Timer.tick <= now
    if is_alarm:
        Timer.alarm = now + Timer.interval if Timer.interval else None
    is_main_busy = scheduler.stack[-1] is scheduler.main and not State.is_scheduling
    can_switch = is_tick and is_main_busy and _is_safe_point(frame)
    if is_tick:
        delay = RETRY if is_main_busy and not can_switch else TICK
        Timer.tick = now + delay if scheduler.parked or len(scheduler.stack) > 1 else None
    _set_timer()
    # With neither due, another program has sent it.
    if is_alarm or not is_tick:
        _handle(number, frame)
    if can_switch:
        scheduler.take_turns()


def _is_safe_point(frame: FrameType | None) -> bool:
    is_importing = sys.modules["_frozen_importlib"]._module_locks
    if not frame or is_importing or scheduler.is_lock_held() or frame.f_globals.get("__package__") == __package__:
        return False
    return frame.f_code.co_code[frame.f_lasti] in SAFE_POINTS


def _signal_to(number: int, handler: Any) -> Any:
    if not 0 < number < 32:
        raise ValueError("signal number out of range")
    if number in (SIGKILL, SIGSTOP):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    if not callable(handler) and handler not in (_signal.SIG_DFL, _signal.SIG_IGN):
        raise TypeError("signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object")
    before, _handlers[number] = _handlers.get(number, _signal.SIG_DFL), handler
    State.expects_signals |= callable(handler) and number != SIGINT
    _tell_host()
    return before


def _get_timer(which: int) -> tuple[float, float]:
    if which != 0:
        raise OSError(errno.EINVAL, "only ITIMER_REAL is available in the sandbox")
    return max(Timer.alarm - time.monotonic(), 1e-6) if Timer.alarm else 0.0, Timer.interval


def _set_interval_timer(which: int, seconds: float, interval: float = 0.0) -> tuple[float, float]:
    before = _get_timer(which)
    Timer.alarm, Timer.interval = time.monotonic() + seconds if seconds else None, interval
    _set_timer()
    return before


def _alarm(seconds: int) -> int:
    left = _set_interval_timer(0, seconds)[0]
    return max(round(left), 1) if left else 0


@blocking
def _pause() -> Steps[None]:
    before = Timer.handled
    while Timer.handled == before:
        yield Wait(timeout=scheduler.LONGEST_WAIT, is_met=lambda: Timer.handled != before)


def kill(process: int, number: int, /) -> None:
    if not 0 <= number < 32:
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    if not _host.send_signal(abs(process) or os.getpid(), number, process <= 0):
        raise ProcessLookupError(errno.ESRCH, os.strerror(errno.ESRCH))


def wait_for_c(wait: Wait) -> bool:
    """C code cannot raise, so on false it has CPython run the carrier's handler."""
    try:
        scheduler.block(wait)
    except BaseException as error:
        _carried.append(error)
        return False
    return True


def _raise_carried(number: int, frame: FrameType | None) -> None:
    if _carried:
        raise _carried.pop()


def patch_signal(module: Any) -> None:
    for number in set(range(1, 32)) - {SIGKILL, SIGSTOP}:
        _signal.signal(number, _on_timer if number == SIGALRM else _handle)
    _signal.signal(CARRIER, _raise_carried)
    _signal.signal = _signal_to
    _signal.getsignal = lambda number: _handlers.get(number, _signal.SIG_DFL)
    module.alarm, module.setitimer, module.getitimer, module.pause = _alarm, _set_interval_timer, _get_timer, _pause
    module.raise_signal = lambda number: kill(os.getpid(), number)
    module.valid_signals = lambda: {module._int_to_enum(number, module.Signals) for number in range(1, 32)}
    module.siginterrupt = lambda number, interrupts: None
    module.ITIMER_REAL, module.ITIMER_VIRTUAL, module.ITIMER_PROF = range(3)
    gc.callbacks.append(_host.notice_signals)
    launch.at_start.append(_tell_host)
