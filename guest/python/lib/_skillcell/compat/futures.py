"""`concurrent.futures`: pools whose jobs are tasks of the scheduler, and timeouts that always raise.

A thread that was buried can find a result that came after its timeout. So each future notes when it
finished, and one that finished too late counts as unfinished.
"""

import collections
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import _base
from typing import Any

from . import locks, threads
from .scheduler import Steps, Wait, blocking

# The most that Python gives a pool by default. Jobs here wait far more than they compute.
DEFAULT_WORKERS = 32

type Job = tuple[_base.Future[Any], Callable[..., object], tuple[object, ...], dict[str, object]]


class Pool(_base.Executor):
    def __init__(
        self,
        max_workers: int | None = None,
        thread_name_prefix: object = "",
        initializer: Callable[..., object] | None = None,
        initargs: tuple[object, ...] = (),
        **about_processes: object,
    ) -> None:
        if max_workers is not None and max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        self._max_workers = max_workers or DEFAULT_WORKERS
        self._name = thread_name_prefix if isinstance(thread_name_prefix, str) and thread_name_prefix else "ThreadPool"
        self._initializer, self._initargs = initializer, initargs
        self._jobs: collections.deque[Job] = collections.deque()
        self._threads: list[threading.Thread] = []
        self._idle: list[threading.Thread] = []
        self._shutdown = False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> _base.Future[Any]:
        if self._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        future: _base.Future[Any] = _base.Future()
        self._jobs.append((future, function, args, kwargs))
        self._assign()
        return future

    def _assign(self) -> None:
        """Each job is a task of its own, so that a worker on top of the stack does not take them all."""
        while self._jobs and (self._idle or len(self._threads) < self._max_workers):
            job = self._jobs.popleft()
            if not job[0].set_running_or_notify_cancel():
                continue
            if is_new := not self._idle:
                self._threads.append(threading.Thread(name=f"{self._name}_{len(self._threads)}", daemon=False))
                threads.enlist(self._threads[-1])
            worker = self._threads[-1] if is_new else self._idle.pop()
            threads.begin(worker, self._work(worker, job, is_new), is_job=True)
        while self._shutdown and self._idle:
            self._threads.remove(self._idle[-1])
            threads.retire(self._idle.pop())

    def _work(self, worker: threading.Thread, job: Job, is_new: bool) -> Steps[None]:
        future, function, args, options = job
        try:
            value = error = None
            if is_new and self._initializer:
                _, error = yield from threads.result_of(self._initializer, self._initargs, {})
            if error is None:
                value, error = yield from threads.result_of(function, args, options)
            if error is None:
                future.set_result(value)
            else:
                future.set_exception(error)
        finally:
            self._idle.append(worker)
            self._assign()

    @blocking
    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> Steps[None]:
        self._shutdown = True
        while cancel_futures and self._jobs:
            future = self._jobs.popleft()[0]
            future.cancel()
            future.set_running_or_notify_cancel()
        self._assign()
        if wait and self._threads:
            yield Wait(is_met=lambda: not self._threads)


def _is_late(future: Any, deadline: float | None) -> bool:
    return deadline is not None and getattr(future, "_finished_at", deadline) > deadline


def _deadline(timeout: float | None) -> float | None:
    return None if timeout is None else time.monotonic() + max(timeout, 0)


def _noting_the_time(settle: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
    def settle_now(future: Any, outcome: Any) -> None:
        vars(future).setdefault("_finished_at", time.monotonic())
        settle(future, outcome)

    return settle_now


def _in_time(outcome_of: Callable[[Any, float], Any]) -> Callable[..., Any]:
    @blocking
    def outcome(future: Any, timeout: float | None = None) -> Steps[Any]:
        with future._condition:
            if not future.done() and not (yield from locks.wait_for_notice(future._condition, timeout)):
                raise TimeoutError
        return outcome_of(future, 0)

    return outcome


def patch_futures(module: Any) -> None:
    future, wait, as_completed = module.Future, module.wait, module.as_completed
    future.set_result, future.set_exception = map(_noting_the_time, (future.set_result, future.set_exception))
    future.result, future.exception = map(_in_time, (future.result, future.exception))

    def wait_in_time(fs: Iterable[Any], timeout: float | None = None, return_when: str = "ALL_COMPLETED") -> Any:
        deadline = _deadline(timeout)
        done, not_done = wait(fs, timeout, return_when)
        late = {each for each in done if _is_late(each, deadline)}
        return _base.DoneAndNotDoneFutures(done - late, not_done | late)

    def as_completed_in_time(fs: Iterable[Any], timeout: float | None = None) -> Iterator[Any]:
        deadline, left = _deadline(timeout), set(fs)
        total = len(left)
        for each in as_completed(left, timeout):
            if _is_late(each, deadline):
                raise TimeoutError(f"{len(left)} (of {total}) futures unfinished")
            left.remove(each)
            yield each

    module.wait, module.as_completed = wait_in_time, as_completed_in_time
    module.ThreadPoolExecutor = module.ProcessPoolExecutor = Pool
