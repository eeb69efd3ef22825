"""Starting and waiting for programs: the parts of `os` that `subprocess` stands on, and its own."""

import errno
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import _host

from . import signals
from .scheduler import Steps, Wait, blocking

WNOHANG = 1

# Those that have not been waited for.
_children: set[int] = set()


def spawn(
    argv: Iterable[Any], env: Mapping[Any, Any] | None, cwd: Any, descriptors: Mapping[int, int], is_tied: bool = False
) -> int:
    """`descriptors` has ours for each of the child's numbers. Our standard streams fill in for the first three."""
    words = [os.fsdecode(word) for word in argv]
    variables = [
        (os.fsdecode(name), os.fsdecode(value)) for name, value in (os.environ if env is None else env).items()
    ]
    folder = os.path.abspath(os.fsdecode(cwd or "."))
    os.stat(folder)
    standard = {number: number for number in range(3) if _host.kind_of(number)}
    shared = [(theirs, _host.share(ours)) for theirs, ours in {**standard, **descriptors}.items()]
    if not getattr(sys.stdout, "closed", True):
        sys.stdout.flush()
    failure, child = _host.spawn(words, variables, folder, shared, is_tied)
    if failure:
        kind, reason = failure
        number = {"not-found": errno.ENOENT, "busy": errno.EAGAIN}.get(kind, errno.ENOEXEC)
        raise OSError(number, reason or os.strerror(number), words[0])
    _children.add(child)
    return child


def _wait_for_child(process: int, timeout: float | None) -> Steps[tuple[int, int]]:
    """Its ID and its status as Linux packs it, or zeros if the time is up."""
    children = sorted(_children if process <= 0 else _children & {process})
    if not children:
        raise ChildProcessError(errno.ECHILD, os.strerror(errno.ECHILD))
    if timeout != 0:
        yield Wait([("ended", child) for child in children], timeout)
    for child in children:
        if (code := _host.reap(child)) is not None:
            _children.remove(child)
            return child, code << 8 if code >= 0 else -code
    return 0, 0


@blocking
def _waitpid(process: int, options: int, /) -> Steps[tuple[int, int]]:
    while True:
        found = yield from _wait_for_child(process, 0 if options & WNOHANG else None)
        if found[0] or options & WNOHANG:
            return found


def _exit_code(status: int) -> int:
    return -(status & 0x7F) or status >> 8


@blocking
def _system(command: Any) -> Steps[int]:
    return (yield from _wait_for_child(spawn(["/bin/sh", "-c", command], None, None, {}), None))[1]


def _exec(program: Any, args: Sequence[Any], env: Mapping[str, str] | None = None) -> NoReturn:
    _host.set_alarm(None)
    _host.handle_signals(0, 0)
    child = spawn([program, *args[1:]], env, None, {}, is_tied=True)
    # No other thread may run again.
    while (code := _host.reap(child)) is None:
        _host.wait([("ended", child)], None)
    if code < 0:
        signals.kill(os.getpid(), -code)
    os._exit(code)


def _group_of(process: int) -> int:
    """Each program leads a group of those that it has started."""
    signals.kill(process or os.getpid(), 0)
    return process or os.getpid()


def patch_os(module: Any) -> None:
    module.pipe = lambda: _host.pipe()
    module.dup = lambda fd, /: _host.duplicate(fd, None)
    module.dup2 = lambda fd, fd2, inheritable=True: fd2 if fd == fd2 else _host.duplicate(fd, fd2)
    module.get_blocking = lambda fd, /: bool(_host.blocking(fd, None))
    module.set_blocking = _set_blocking
    module.getppid, module.getpgid, module.getpgrp = _host.parent_id, _group_of, module.getpid
    module.setsid = module.setpgrp = lambda: None
    module.kill, module.killpg = signals.kill, lambda group, number, /: signals.kill(-group, number)
    module.waitpid, module.wait, module.system = _waitpid, lambda: _waitpid(-1, 0), _system
    module.execv = module.execvp = module.execve = module.execvpe = _exec
    module.WNOHANG, module.waitstatus_to_exitcode = WNOHANG, _exit_code
    module.WEXITSTATUS, module.WTERMSIG = lambda status: status >> 8, lambda status: status & 0x7F
    module.WIFEXITED, module.WIFSIGNALED = lambda status: not status & 0x7F, lambda status: bool(status & 0x7F)
    module.WIFSTOPPED = lambda status: False


def _set_blocking(descriptor: int, is_blocking: bool, /) -> None:
    _host.blocking(descriptor, bool(is_blocking))


def _execute_child(
    popen: Any,
    args: Any,
    executable: Any,
    preexec_fn: object,
    close_fds: bool,
    pass_fds: Iterable[int],
    cwd: Any,
    env: Mapping[Any, Any] | None,
    startupinfo: object,
    creationflags: int,
    shell: bool,
    *rest: Any,
) -> None:
    if preexec_fn not in (None, os.setsid, os.setpgrp):
        print("python3: warning: preexec_fn is not called in WebAssembly; use --native if it matters", file=sys.stderr)
    ends = rest[:6]
    child_reads, _, _, child_writes, _, child_complains = ends
    argv = ["/bin/sh", "-c"] * bool(shell) + ([args] if isinstance(args, (str, bytes, os.PathLike)) else list(args))
    standard = {theirs: ours for theirs, ours in enumerate([child_reads, child_writes, child_complains]) if ours != -1}
    popen.pid = spawn([executable or argv[0], *argv[1:]], env, cwd, {each: each for each in pass_fds} | standard)
    popen._child_created = True
    popen._close_pipe_fds(*ends)


def patch_subprocess(module: Any) -> None:
    @blocking
    def wait(popen: Any, timeout: float | None) -> Steps[int]:
        if popen._internal_poll() is None:
            yield Wait([("ended", popen.pid)], timeout)
        if (code := popen._internal_poll()) is None:
            raise module.TimeoutExpired(popen.args, timeout)
        return int(code)

    module._can_fork_exec = True
    for name in ("waitpid", "waitstatus_to_exitcode", "WIFSTOPPED", "WNOHANG"):
        setattr(module._del_safe, name, getattr(os, name))
    module.Popen._execute_child, module.Popen._wait = _execute_child, wait


def patch_shutil(module: Any) -> None:
    search = module.which

    def which(cmd: Any, mode: int = os.F_OK | os.X_OK, path: str | None = None) -> Any:
        if path is None and "/" not in os.fsdecode(cmd):
            return _host.which(os.fsdecode(cmd))
        return search(cmd, mode, path)

    module.which = which
