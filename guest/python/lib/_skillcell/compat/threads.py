"""`threading.Thread`, as a task of the scheduler."""

import contextvars
import itertools
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import _host

from .. import launch
from . import locks, resumable, scheduler, signals
from .scheduler import DEADLOCK, Interrupt, State, Steps, Stuck, Task, Wait, blocking

_idents = itertools.count(scheduler.main.ident + 1)


class Handle:
    """Stands in for the system's handle on a thread."""

    def __init__(self) -> None:
        self.ident = next(_idents)
        self._ended_at: float | None = None
        # When a `join` timed out although the thread has ended, because it buried the one that waited.
        self._overdue_at = -1

    def set_done(self) -> None:
        self._ended_at = time.monotonic()

    def is_done(self) -> bool:
        if self._overdue_at == State.waits:
            self._overdue_at = -1
            return False
        return self._ended_at is not None

    def join(self, timeout: float | None = None) -> Steps[None]:
        self._overdue_at = -1
        if self._ended_at is None:
            wait = Wait(timeout=timeout, is_met=lambda: self._ended_at is not None)
            yield wait
            if self._ended_at is not None and wait.deadline is not None and self._ended_at > wait.deadline:
                self._overdue_at = State.waits


def enlist(thread: Any) -> None:
    """Makes it a thread that `threading` knows to have started."""
    thread._os_thread_handle = Handle()
    thread._ident = thread._native_id = thread._os_thread_handle.ident
    thread._context = thread._context or contextvars.Context()
    thread._started.set()
    threading._active[thread._ident] = thread  # type: ignore[attr-defined]


def retire(thread: Any) -> None:
    thread._os_thread_handle.set_done()
    del threading._active[thread._ident]  # type: ignore[attr-defined]


def begin(thread: Any, steps: Steps[None], is_job: bool = False) -> None:
    scheduler.start(Task(thread._ident, thread._context, thread.daemon, is_job), steps)
    signals.keep_time_for_threads()


def result_of(function: Callable[..., Any], args: Any, options: Any, is_a_thread: bool = False) -> Steps[Any]:
    """Gives the function's value and `None`, or `None` and what it raised."""
    try:
        return resumable.Helpers.result((yield from resumable.call(function, args, options, is_a_thread))), None
    except Interrupt, GeneratorExit:
        raise
    except Stuck:
        name = threading.current_thread().name
        if not scheduler.stack[-1].is_daemon:
            raise Interrupt(RuntimeError(DEADLOCK)) from None
        print(f"python3: the daemon thread {name} was stopped: {DEADLOCK}", file=sys.stderr)
        return None, SystemExit()
    except BaseException as error:
        return None, error


def _life(thread: Any) -> Steps[None]:
    is_plain = type(thread).run is threading.Thread.run and "run" not in vars(thread) and thread._target
    function, args, options = (thread._target, thread._args, thread._kwargs) if is_plain else (thread.run, (), {})
    try:
        _, error = yield from result_of(function, args, options, is_a_thread=True)
        if error:
            threading.excepthook(threading.ExceptHookArgs([type(error), error, error.__traceback__, thread]))
    finally:
        retire(thread)


def _start(thread: Any) -> None:
    if not thread._initialized:
        raise RuntimeError("thread.__init__() not called")
    if thread._started.is_set():
        raise RuntimeError("threads can only be started once")
    enlist(thread)
    begin(thread, _life(thread))


@blocking
def _join(thread: Any, timeout: float | None = None) -> Steps[None]:
    if not thread._started.is_set():
        raise RuntimeError("cannot join thread before it is started")
    if thread is threading.current_thread():
        raise RuntimeError("cannot join current thread")
    yield from thread._os_thread_handle.join(timeout)


def _finish() -> None:
    if scheduler.parked:
        threading.main_thread()._os_thread_handle.set_done()  # type: ignore[attr-defined]
        scheduler.finish_threads()
        # Daemons stop where they are. Being collected would run their `finally` clauses.
        _host.make_immortal([task.steps for task in scheduler.parked])
        scheduler.parked.clear()


def patch_threading(module: Any) -> None:
    locks.patch_locks(module)
    module.get_ident = module.get_native_id = lambda: scheduler.stack[-1].ident
    module.Thread.start, module.Thread.join = _start, _join
    main = module.main_thread()
    main._os_thread_handle = Handle()
    main._ident = main._os_thread_handle.ident = scheduler.main.ident
    module._active.clear()
    module._active[main._ident] = main
    launch.before_exit.append(_finish)
    # This version asks `current_thread`.
    from _threading_local import local

    module.local = local
