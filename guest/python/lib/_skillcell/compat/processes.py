"""`subprocess` over the host's `spawn`. A child runs to its end when its result is first needed."""

import errno
import io
import os
import sys
from collections.abc import Callable, Mapping
from types import GenericAlias
from typing import Any, Self

import _host

from . import pending

PIPE, STDOUT, DEVNULL = -1, -2, -3


def patch_subprocess(module: Any) -> None:
    module.Popen = Popen


def patch_shutil(module: Any) -> None:
    search = module.which

    def which(cmd: Any, mode: int = os.F_OK | os.X_OK, path: str | None = None) -> Any:
        if path is None and "/" not in os.fsdecode(cmd):
            return _host.which(os.fsdecode(cmd))
        return search(cmd, mode, path)

    module.which = which


class Input(io.BytesIO):
    """Holds what the parent writes, even after it is closed."""

    def close(self) -> None:
        pass


class Output(io.RawIOBase):
    def __init__(self, finish: Callable[[], object]) -> None:
        self._finish = finish
        self.data = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._finish()
        return self.data.readinto(buffer)

    def readall(self) -> bytes:
        self._finish()
        return self.data.read()


class Popen:
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]
    pid = 43

    def __init__(
        self,
        args: Any,
        bufsize: int = -1,
        executable: Any = None,
        stdin: Any = None,
        stdout: Any = None,
        stderr: Any = None,
        *,
        shell: bool = False,
        cwd: Any = None,
        env: Mapping[Any, Any] | None = None,
        universal_newlines: bool | None = None,
        text: bool | None = None,
        encoding: str | None = None,
        errors: str | None = None,
        **about_sessions_and_descriptors: object,
    ) -> None:
        self.args = args
        self.returncode: int | None = None
        words = [args] if isinstance(args, (str, bytes, os.PathLike)) else args
        self._argv = ["/bin/sh", "-c"] * bool(shell) + [os.fsdecode(word) for word in words]
        self._argv[0] = os.fsdecode(executable or self._argv[0])
        self._env = [(os.fsdecode(k), os.fsdecode(v)) for k, v in (os.environ if env is None else env).items()]
        self._cwd = os.path.abspath(os.fsdecode(cwd or "."))
        os.stat(self._cwd)

        self._input = Input() if stdin == PIPE else None
        self._given = _read_all(stdin)
        self._targets = [stdout, stderr]
        self._pipes = [Output(self._finish) if target == PIPE else None for target in self._targets]
        self.stdin: Any = self._input
        self.stdout: Any = self._pipes[0] and io.BufferedReader(self._pipes[0])
        self.stderr: Any = self._pipes[1] and io.BufferedReader(self._pipes[1])
        if text or universal_newlines or encoding or errors:
            self.stdin, self.stdout, self.stderr = (
                stream and io.TextIOWrapper(stream, encoding, errors, write_through=True)
                for stream in (self.stdin, self.stdout, self.stderr)
            )
        self._timed_out = False
        pending.add(self._finish, awaited=True)
        program = self._argv[0]
        if not (_host.which(program) or ("/" in program and os.path.isfile(os.path.join(self._cwd, program)))):
            # The host refuses it, and records that.
            self._finish()

    def _finish(self, timeout: float | None = None) -> None:
        pending.withdraw(self._finish)
        if self.returncode is not None:
            return
        stdout = _route(self._targets[0], "stdout")
        merged = self._targets[1] == STDOUT or (
            self._targets[0] is self._targets[1] and hasattr(self._targets[0], "fileno")
        )
        stderr = stdout if merged else _route(self._targets[1], "stderr")
        if self.stdin and not self.stdin.closed:
            self.stdin.flush()
        stdin = self._given if self._input is None else self._input.getvalue()
        timeout_ms = None if timeout is None else int(timeout * 1000)
        if not getattr(sys.stdout, "closed", True):
            sys.stdout.flush()
        failure, done = _host.spawn(self._argv, self._env, self._cwd, stdin, stdout, stderr, timeout_ms)
        if failure:
            self.returncode = 127
            if failure[0] == "not-found":
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self._argv[0])
            raise OSError(errno.ENOEXEC, failure[1], self._argv[0])
        self._timed_out = bool(done[3])
        self.returncode = -9 if self._timed_out else done[0]
        for pipe, target, data in zip(self._pipes, self._targets, done[1:3], strict=True):
            if pipe:
                pipe.data = io.BytesIO(data)
            elif data:
                _write_all(target, data)

    def wait(self, timeout: float | None = None) -> int:
        self._finish(timeout)
        if self._timed_out:
            from subprocess import TimeoutExpired

            self._timed_out = False
            raise TimeoutExpired(
                self.args, timeout or 0, *(pipe and pipe.data.getvalue() or None for pipe in self._pipes)
            )
        return self.returncode or 0

    def poll(self) -> int:
        return self.wait()

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        if input and self.returncode is None:
            self.stdin.write(input)
        self.wait(timeout)
        return self.stdout and self.stdout.read(), self.stderr and self.stderr.read()

    def send_signal(self, signal: int) -> None:
        if pending.withdraw(self._finish):
            self.returncode = -signal

    def terminate(self) -> None:
        self.send_signal(15)

    def kill(self) -> None:
        self.send_signal(9)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.wait()


def _descriptor(stream: Any) -> int:
    return stream if isinstance(stream, int) else int(stream.fileno())


def _route(target: Any, name: str) -> str:
    if target is None:
        return f"parent-{name}"
    routes = {DEVNULL: "discard", 1: "parent-stdout", 2: "parent-stderr"}
    return routes.get(PIPE if getattr(target, "closed", False) else _descriptor(target), f"capture-{name}")


def _read_all(stdin: Any) -> bytes | None:
    """`None` has the child read on from our own standard input."""
    binary = getattr(stdin, "buffer", stdin)
    if isinstance(getattr(binary, "raw", None), Output):
        return bytes(binary.read())
    if stdin is None or _descriptor(stdin) == 0:
        return None
    if stdin in (PIPE, DEVNULL):
        return b""
    with open(_descriptor(stdin), "rb", buffering=0, closefd=False) as file:
        return file.readall()


def _write_all(target: Any, data: bytes) -> None:
    if getattr(target, "closed", False):
        # A native child would have had its own copy of the descriptor.
        with open(target.name, "ab") as file:
            file.write(data)
    else:
        os.write(_descriptor(target), data)
