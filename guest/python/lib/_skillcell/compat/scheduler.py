"""Has threads take turns on the one stack that WebAssembly gives us.

A thread that waits in code which `resumable` has rewritten is parked, as a generator is. One that
waits anywhere else stays on the stack, and the others run on top of it. It is then buried: it can
go on only when they have finished or parked.
"""

import contextvars
import functools
import sys
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any

import _host

type Event = tuple[str, int]
type Steps[T] = Generator[Wait, None, T]

DEADLOCK = "threads that wait for one another here cannot run in WebAssembly; run the script with --native"
HELD_UP = (
    "a thread is reading a pipe in a place where it cannot be set aside, such as a comprehension, and is holding"
    " up another; read in a plain loop, or run the script with --native"
)
# How many threads may be buried before those that wait for the host stop making way for more.
MAX_BURIED = 64
# The recursion limit is raised by this much for each of them.
FRAMES_PER_THREAD = 100
# How many seconds a daemon thread that only sleeps may keep a buried thread from going on.
PATIENCE = 2.0
# A wait with no end is given to the host in parts, so that no number overflows.
LONGEST_WAIT = 86_400.0


class Stuck(BaseException):
    """Unwinds a thread that waits for something which only a thread below it could do."""


class Interrupt(BaseException):
    """Carries an error down to the main thread, such as one that a signal's handler raised."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


class Wait:
    """Is over when one of the host's events has happened, `is_met` says so, or the time is up."""

    def __init__(
        self,
        events: Sequence[Event] = (),
        timeout: float | None = None,
        is_met: Callable[[], object] | None = None,
        is_for_database: bool = False,
    ) -> None:
        self.events, self.is_met, self.is_for_database = events, is_met, is_for_database
        self.deadline = None if timeout is None else time.monotonic() + timeout
        # The places of the events that have happened.
        self.ready: list[int] = []

    def is_over(self) -> bool:
        if self.ready or (self.is_met and self.is_met()):
            return True
        return self.deadline is not None and self.deadline <= time.monotonic()

    def can_end_by_itself(self) -> bool:
        return bool(self.events) or self.deadline is not None


class Task:
    """A thread's work, or one job of a thread pool."""

    def __init__(self, ident: int, context: contextvars.Context, is_daemon: bool = False, is_job: bool = False) -> None:
        self.ident, self.context, self.is_daemon, self.is_job = ident, context, is_daemon, is_job
        self.steps: Steps[None] | None = None
        # `None` until it has started.
        self.wait: Wait | None = None
        self.locks_held = self.transactions = 0
        # Since when it has kept a buried thread from going on.
        self.in_the_way_since: float | None = None
        self.event_loop: Any = None


main = Task(1, contextvars.Context())
# The one that is running is last.
stack = [main]
parked: dict[Task, None] = {}
# The generator behind each function that `blocking` has made.
steps_of: dict[object, Callable[..., Steps[Any]]] = {}


class State:
    # How many times any thread has waited. Until it changes, no time has passed as far as they can tell.
    waits = 0
    # Set while this module's own code runs, which must not be interrupted to run other threads.
    is_scheduling = False
    # A script with a signal handler may be waiting for nothing else.
    expects_signals = False
    has_warned = False


def blocking[**P, T](steps: Callable[P, Steps[T]]) -> Callable[P, T]:
    """Makes an ordinary function of a generator that yields each `Wait` it needs."""

    @functools.wraps(steps)
    def run(*args: P.args, **options: P.kwargs) -> T:
        running = steps(*args, **options)
        try:
            while True:
                try:
                    wait = next(running)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                block(wait)
        finally:
            running.close()

    steps_of[run] = steps
    return run


@blocking
def sleep(seconds: float, /) -> Steps[None]:
    if not seconds >= 0:
        raise ValueError("sleep length must be non-negative")
    yield Wait(timeout=seconds)


def start(task: Task, steps: Steps[None]) -> None:
    task.steps = steps
    parked[task] = None


def take_turns() -> None:
    """Lets each thread that can go on do so, once."""
    if parked:
        block(Wait(timeout=0))


def block(wait: Wait) -> None:
    """Runs other threads until the wait is over."""
    was_scheduling, State.is_scheduling = State.is_scheduling, True
    State.waits += 1
    me = stack[-1]
    me.wait = wait
    try:
        if parked or me is not main or wait.is_met:
            _run_others(me, wait)
        else:
            _ask_host([wait], may_sleep=True)
            while not wait.is_over():
                _ask_host([wait], may_sleep=True)
    except Interrupt as interrupt:
        if me is not main:
            raise
        error = interrupt.error
    else:
        return
    finally:
        State.is_scheduling = was_scheduling
    raise error


def _run_others(me: Task, wait: Wait) -> None:
    # Even a wait that is over at once gives the others one turn, so that polling gets somewhere.
    is_a_poll = wait.deadline is not None and wait.deadline <= time.monotonic()
    while True:
        waits = [wait, *(task.wait for task in parked if task.wait)]
        _ask_host(waits, may_sleep=False)
        has_moved = False
        for task in list(parked):
            if wait.is_over() and not is_a_poll:
                return
            if task in parked and _may_run(task, wait):
                _step(task)
                has_moved = True
        if wait.is_over():
            return
        if has_moved:
            continue

        longest = LONGEST_WAIT
        can_end = any(each.can_end_by_itself() for each in waits)
        if me is main and not can_end and not State.expects_signals:
            raise RuntimeError(DEADLOCK)
        if me is not main and not can_end:
            raise Stuck
        if me.is_daemon and not State.has_warned and any(kind == "readable" for kind, _ in wait.events):
            # Its input may depend on a thread that it has buried, or only be slow.
            longest = PATIENCE / 4
            if _is_in_the_way(me):
                State.has_warned = True
                print(f"python3: warning: {HELD_UP}", file=sys.stderr)
        elif me.is_daemon and not wait.events:
            # It may be waiting for a thread that it has buried, or looping for ever.
            longest = PATIENCE / 4
            if _is_in_the_way(me):
                raise Stuck
        _ask_host(waits, may_sleep=True, longest=longest)


def _is_in_the_way(me: Task) -> bool:
    """Whether it has kept a buried thread from going on for too long."""
    buried = [task.wait for task in stack[:-1] if task.wait]
    _ask_host(buried, may_sleep=False)
    if not any(wait.is_over() for wait in buried):
        return False
    me.in_the_way_since = me.in_the_way_since or time.monotonic()
    return time.monotonic() - me.in_the_way_since > PATIENCE


def is_lock_held() -> bool:
    """Whether a thread that ran now might need a lock which it could never have, because its holder is buried."""
    return any(task.locks_held for task in stack) or _host.transactions() > sum(task.transactions for task in parked)


def _may_run(task: Task, wait: Wait) -> bool:
    if wait.is_for_database and task.transactions <= 0:
        # It could enter the connection that SQLite is busy with.
        return False
    if task.wait:
        return task.wait.is_over()
    if wait.is_met:
        return True
    return len(stack) <= MAX_BURIED and not (task.is_job and is_lock_held())


def _ask_host(waits: Sequence[Wait], may_sleep: bool, longest: float = LONGEST_WAIT) -> None:
    """Notes which of their events have happened."""
    places = [(wait, place) for wait in waits if not wait.ready for place in range(len(wait.events))]
    if not places and not may_sleep:
        return
    deadlines = [wait.deadline for wait in waits if wait.deadline is not None]
    seconds = min(min(deadlines) - time.monotonic(), longest) if deadlines else longest
    events = [wait.events[place] for wait, place in places]
    for found in _host.wait(events, int(seconds * 1e9) + 1 if may_sleep and seconds > 0 else 0):
        wait, place = places[found]
        wait.ready.append(place)


def _step(task: Task) -> None:
    """Runs a thread until it parks or ends, with its own context and event loop."""
    assert task.steps
    asyncio: Any = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    coroutine = loop and asyncio.tasks._swap_current_task(loop, None)
    if asyncio:
        asyncio._set_running_loop(task.event_loop)
    del parked[task]
    task.in_the_way_since = None
    stack.append(task)
    transactions = _host.transactions()
    sys.setrecursionlimit(sys.getrecursionlimit() + FRAMES_PER_THREAD)
    try:
        State.is_scheduling = False
        task.wait = task.context.run(next, task.steps, None)
        if task.wait:
            parked[task] = None
    finally:
        State.is_scheduling = True
        stack.pop()
        task.transactions += _host.transactions() - transactions
        try:
            sys.setrecursionlimit(sys.getrecursionlimit() - FRAMES_PER_THREAD)
        except ValueError, RecursionError:
            # The thread has set a limit of its own.
            pass
        if asyncio := sys.modules.get("asyncio"):
            task.event_loop = asyncio._get_running_loop()
            asyncio._set_running_loop(loop or None)
        if loop:
            asyncio.tasks._swap_current_task(loop, coroutine)


def finish_threads() -> None:
    """Waits, as Python does before it exits, for every thread that is not a daemon."""

    def are_finished() -> bool:
        return all(task.is_daemon for task in parked)

    if not are_finished():
        block(Wait(is_met=are_finished))
