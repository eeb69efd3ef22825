"""An asyncio loop with nothing to wait on but time."""

import asyncio
import subprocess
from typing import Any

from . import pending
from .threads import DEADLOCK


class Clock:
    """Stands in for a selector."""

    def select(self, timeout: float | None) -> list[object]:
        if not pending.run_one():
            if timeout is None:
                raise RuntimeError(DEADLOCK)
            if timeout > 0:
                pending.sleep_natively(timeout)
        return []


class EventLoop(asyncio.BaseEventLoop):
    _selector = Clock()

    def _process_events(self, events: list[object]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    def add_signal_handler(self, *args: Any) -> None:  # type: ignore[override]
        """No signal ever arrives."""

    def remove_signal_handler(self, sig: int) -> bool:
        return False


class Reader:
    def __init__(self, pipe: Any) -> None:
        self._pipe = pipe

    async def read(self, size: int = -1) -> Any:
        return self._pipe.read(size)

    async def readline(self) -> Any:
        return self._pipe.readline()

    async def __aiter__(self) -> Any:
        for line in self._pipe:
            yield line


class Process:
    """`asyncio.subprocess.Process` over a child that runs to its end when it is first awaited."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self._child = child
        self.stdout = child.stdout and Reader(child.stdout)
        self.stderr = child.stderr and Reader(child.stderr)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._child, name)

    async def wait(self) -> int:
        return self._child.wait()

    async def communicate(self, input: bytes | None = None) -> tuple[bytes, bytes]:
        return self._child.communicate(input)


async def _start_program(*argv: Any, limit: int = 0, **options: Any) -> Process:
    return Process(subprocess.Popen(argv, **options))


async def _start_shell(command: str, limit: int = 0, **options: Any) -> Process:
    return Process(subprocess.Popen(command, shell=True, **options))


def patch_asyncio(module: Any) -> None:
    module.EventLoop = module.SelectorEventLoop = EventLoop
    module.unix_events._UnixDefaultEventLoopPolicy._loop_factory = EventLoop
    for owner in (module, module.subprocess):
        owner.create_subprocess_exec = _start_program
        owner.create_subprocess_shell = _start_shell
