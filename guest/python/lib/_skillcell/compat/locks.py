"""`threading`'s locks and conditions, for threads that take turns."""

import time
from typing import Any

from .scheduler import Steps, Task, Wait, blocking, stack, steps_of


class Lock:
    __slots__ = ("_holder", "__weakref__")

    def __init__(self) -> None:
        self._holder: Task | None = None

    def _take(self) -> bool:
        if self._holder:
            return False
        self._holder = holder = stack[-1]
        holder.locks_held += 1
        return True

    def _acquire(self, blocking: bool = True, timeout: float = -1) -> Steps[bool]:
        if timeout != -1 and (timeout < 0 or not blocking):
            raise ValueError("the timeout must be a non-negative number, for a blocking call")
        wait = None
        while not self._take():
            wait = wait or Wait(timeout=None if timeout == -1 else timeout, is_met=lambda: not self._holder)
            if not blocking or wait.is_over():
                return False
            yield wait
        return True

    _wait_and_acquire = blocking(_acquire)

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        return (timeout == -1 and self._take()) or self._wait_and_acquire(blocking, timeout)

    __enter__ = acquire

    def release(self) -> None:
        if not self._holder:
            raise RuntimeError("release unlocked lock")
        self._holder.locks_held -= 1
        self._holder = None

    def __exit__(self, *error: object) -> None:
        self.release()

    def locked(self) -> bool:
        return self._holder is not None

    _is_owned = locked

    def _is_free_to_enter(self, thread: int) -> bool:
        return not self._holder

    def __reduce__(self) -> str:
        raise TypeError("cannot pickle '_thread.lock' object")


steps_of[Lock.acquire] = Lock._acquire


class Notice:
    """Stands for a waiting thread in a condition's list, and knows when it was notified."""

    time: float | None = None

    def release(self) -> None:
        self.time = time.monotonic()


def wait_for_notice(condition: Any, timeout: float | None = None) -> Steps[bool]:
    """Events, queues, semaphores and futures all wait here. A notice that came too late does not count,
    even if the thread was buried until then."""
    if not condition._is_owned():
        raise RuntimeError("cannot wait on un-acquired lock")
    notice, me = Notice(), stack[-1].ident
    wait = Wait(timeout=timeout, is_met=lambda: notice.time is not None)
    condition._waiters.append(notice)
    state = condition._release_save()
    try:
        yield wait
        while not condition._is_free_to_enter(me):
            yield Wait(is_met=lambda: condition._is_free_to_enter(me))
    finally:
        if notice.time is None:
            condition._waiters.remove(notice)
        condition._acquire_restore(state)
    return notice.time is not None and (wait.deadline is None or notice.time <= wait.deadline)


def patch_locks(threading: Any) -> None:
    threading.Lock = threading._allocate_lock = threading._LockType = Lock
    threading._CRLock = None
    threading.Condition.wait = blocking(wait_for_notice)
    # `resumable` asks these before a `with` statement.
    threading._RLock._is_free_to_enter = lambda lock, thread: lock._owner in (None, thread)
    threading.Semaphore._is_free_to_enter = lambda semaphore, thread: semaphore._value > 0
    threading.Condition._is_free_to_enter = _is_condition_free


def _is_condition_free(condition: Any, thread: int) -> bool:
    is_free = getattr(condition._lock, "_is_free_to_enter", None)
    return not is_free or bool(is_free(thread))


def patch_queue(module: Any) -> None:
    take = module.Queue.get

    @blocking
    def get(queue: Any, block: bool = True, timeout: float | None = None) -> Steps[Any]:
        """The library's would take an item that came too late, if the thread was buried until then."""
        if timeout is not None and timeout < 0 and block:
            raise ValueError("'timeout' must be a non-negative number")
        if block and not queue._qsize():
            deadline = None if timeout is None else time.monotonic() + timeout
            with queue.not_empty:
                while not queue._qsize() and not queue.is_shutdown:
                    if not (yield from wait_for_notice(queue.not_empty, deadline and deadline - time.monotonic())):
                        raise module.Empty
        return take(queue, False)

    module.Queue.get = get
    module.SimpleQueue = module._PySimpleQueue
