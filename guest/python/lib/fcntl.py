"""File locks, which are the host's own, and the few controls that a descriptor has here."""

import errno
import os
import struct
from typing import Any

import _host
from _skillcell.compat.scheduler import Steps, Wait, blocking
from _skillcell.compat.selecting import descriptor_of

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8
F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW = range(8)
F_RDLCK, F_WRLCK, F_UNLCK = range(3)
FD_CLOEXEC = 1

# The host's numbers for these are their places in each list.
_OPERATIONS, _LOCK_TYPES = [LOCK_UN, LOCK_SH, LOCK_EX], [F_UNLCK, F_RDLCK, F_WRLCK]
# Linux's `struct flock`: type, whence, start, length and process.
_FLOCK = struct.Struct("hhqqi")
# How many seconds pass between tries. The host never waits for a lock, so that it can keep its deadline.
_INTERVAL = 0.005


def _mode(known: list[int], given: int) -> int:
    if given not in known:
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    return known.index(given)


def _lock(descriptor: int, mode: int, extent: tuple[int, int] | None, waits: bool) -> Steps[None]:
    if os.path.isdir(descriptor):
        raise OSError(errno.ENOTSUP, "a folder cannot be locked in the sandbox; lock a file in it")
    while True:
        try:
            return _host.lock(descriptor, mode, extent)
        except BlockingIOError:
            if not waits:
                raise
        yield Wait(timeout=_INTERVAL)


def _extent(descriptor: int, length: int, start: int, whence: int) -> tuple[int, int]:
    if whence:
        start += os.lseek(descriptor, 0, os.SEEK_CUR) if whence == os.SEEK_CUR else os.fstat(descriptor).st_size
    return start + min(length, 0), abs(length)


@blocking
def flock(file: Any, operation: int, /) -> Steps[None]:
    yield from _lock(descriptor_of(file), _mode(_OPERATIONS, operation & ~LOCK_NB), None, not operation & LOCK_NB)


@blocking
def lockf(file: Any, operation: int, length: int = 0, start: int = 0, whence: int = 0, /) -> Steps[None]:
    descriptor, mode = descriptor_of(file), _mode(_OPERATIONS, operation & ~LOCK_NB)
    yield from _lock(descriptor, mode, _extent(descriptor, length, start, whence), not operation & LOCK_NB)


@blocking
def fcntl(file: Any, command: int, argument: Any = 0, /) -> Steps[Any]:
    descriptor = descriptor_of(file)
    if command in (F_GETLK, F_SETLK, F_SETLKW):
        kind, whence, start, length, _ = _FLOCK.unpack_from(bytes(argument).ljust(_FLOCK.size, b"\0"))
        mode, extent = _mode(_LOCK_TYPES, kind), _extent(descriptor, length, start, whence)
        if command == F_GETLK:
            held = _LOCK_TYPES[_host.lock_in_the_way(descriptor, mode, extent)]
            return struct.pack("h", held) + bytes(argument)[2:]
        yield from _lock(descriptor, mode, extent, command == F_SETLKW)
        return bytes(argument)
    if command == F_GETFL:
        return 0 if os.get_blocking(descriptor) else os.O_NONBLOCK
    if command == F_SETFL:
        os.set_blocking(descriptor, not argument & os.O_NONBLOCK)
        return 0
    if command in (F_GETFD, F_SETFD):
        # A child gets only the descriptors that are named for it.
        os.fstat(descriptor)
        return FD_CLOEXEC if command == F_GETFD else 0
    raise OSError(errno.EINVAL, f"fcntl's command {command} is not available in the sandbox")


def ioctl(file: Any, request: int, *arguments: object) -> int:
    raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))
