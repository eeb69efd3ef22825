"""Threads without threads: each runs to its end when another waits for it."""

import contextvars
import sys
import threading
from collections.abc import Callable
from typing import Any

from . import pending

DEADLOCK = "threads that wait for one another cannot run in WebAssembly; run the script with --native"


class Stuck(BaseException):
    """Unwinds a thread that waits for something which only a thread below it could do."""


_running: list[Any] = []


def patch_threading(module: Any) -> None:
    module.Thread.start = _start
    module.Thread.join = _join
    module.Thread.is_alive = _is_alive
    module.Thread._stuck = False
    module.Thread._run_now = _run_now
    module.Condition.wait = _wait
    module.current_thread = lambda: _running[-1] if _running else module.main_thread()
    # This version asks `current_thread`, so it is imported only now.
    from _threading_local import local

    module.local = local


def _start(thread: Any) -> None:
    if thread._started.is_set():
        raise RuntimeError("threads can only be started once")
    thread._ident = id(thread)
    thread._started.set()
    pending.add(thread._run_now, awaited=not thread.daemon)


def _call_in(thread: Any, work: Callable[[], object]) -> object:
    """Gives `work` that thread's local data and context, and no running event loop."""
    asyncio: Any = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    if loop:
        task = asyncio.tasks._swap_current_task(loop, None)
        asyncio._set_running_loop(None)
    _running.append(thread)
    try:
        return vars(thread).setdefault("_variables", contextvars.Context()).run(work)
    finally:
        _running.pop()
        if loop:
            asyncio._set_running_loop(loop)
            asyncio.tasks._swap_current_task(loop, task)


def _run_now(thread: Any) -> None:
    try:
        _call_in(thread, thread.run)
    except Stuck:
        thread._stuck = True
        if not thread.daemon:
            raise RuntimeError(DEADLOCK) from None
    except SystemExit:
        pass
    except BaseException:
        threading.excepthook(threading.ExceptHookArgs([*sys.exc_info(), thread]))


def _join(thread: Any, timeout: float | None = None) -> None:
    if not thread._started.is_set():
        raise RuntimeError("cannot join thread before it is started")
    if pending.withdraw(thread._run_now):
        thread._run_now()
    if timeout is None and (thread._stuck or thread in _running):
        raise RuntimeError(DEADLOCK)


def _is_alive(thread: Any) -> bool:
    if pending.withdraw(thread._run_now):
        thread._run_now()
    return thread._stuck or thread in _running or thread is threading.main_thread()


def _wait(condition: Any, timeout: float | None = None) -> bool:
    """Events, queues, semaphores and futures all block here."""
    if not condition._is_owned():
        raise RuntimeError("cannot wait on un-acquired lock")
    waiter = threading.Lock()
    waiter.acquire()
    condition._waiters.append(waiter)
    state = condition._release_save()
    try:
        while waiter.locked() and pending.run_one():
            pass
        if not waiter.locked():
            return True
        if timeout is None:
            raise Stuck if _running else RuntimeError(DEADLOCK)
        pending.sleep_natively(max(timeout, 0))
        return False
    finally:
        condition._acquire_restore(state)
        if waiter in condition._waiters:
            condition._waiters.remove(waiter)


def patch_futures(module: Any) -> None:
    class InlineExecutor(module.Executor):  # type: ignore[misc]
        """Runs each task as it is submitted."""

        def __init__(
            self,
            max_workers: int | None = None,
            thread_name_prefix: object = "",
            initializer: Callable[..., object] | None = None,
            initargs: tuple[object, ...] = (),
            **options: object,
        ) -> None:
            if max_workers is not None and max_workers <= 0:
                raise ValueError("max_workers must be greater than 0")
            self._max_workers = max_workers or 1
            self._shutdown = False
            self._worker = threading.Thread()
            if initializer:
                _call_in(self._worker, lambda: initializer(*initargs))

        def submit(self, function: Callable[..., object], /, *args: object, **kwargs: object) -> Any:
            if self._shutdown:
                raise RuntimeError("cannot schedule new futures after shutdown")
            future = module.Future()
            try:
                # A task that submits another is still on the first worker.
                worker = threading.Thread() if self._worker in _running else self._worker
                future.set_result(_call_in(worker, lambda: function(*args, **kwargs)))
            except BaseException as error:
                future.set_exception(error)
            return future

        def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
            self._shutdown = True

    module.ThreadPoolExecutor = module.ProcessPoolExecutor = InlineExecutor
