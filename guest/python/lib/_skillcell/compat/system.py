"""Users, permissions and other small things that a Unix has."""

import errno
import gc
import os
import time
from typing import Any

import _host

from .. import launch
from . import processes

USER_ID = 1000
# Linux's first error numbers, from 1 on. WASI numbers them alphabetically.
LINUX_ERRORS = """
EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT ENOTBLK EBUSY EEXIST EXDEV
ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM ERANGE EDEADLK
ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY ELOOP
""".split()


def patch_os(module: Any) -> None:
    for name in ("getuid", "geteuid", "getgid", "getegid"):
        setattr(module, name, lambda: USER_ID)
    module.getlogin = lambda: "user"
    module.umask = _host.set_umask
    module.cpu_count = module.process_cpu_count = lambda: 1
    module.chmod = module.fchmod = _chmod
    change_folder = module.chdir
    # wasi-libc would keep the path as it is spelled, with its `..` and links.
    module.chdir = lambda path: change_folder(os.path.realpath(path) if os.path.isdir(path) else path)
    module.access = _access
    processes.patch_os(module)


def _chmod(path: Any, mode: int, *, follow_symlinks: bool = True) -> None:
    name = _host.path_of(path) or "" if isinstance(path, int) else os.fsdecode(path)
    if not name or not _host.set_mode(os.path.join(os.getcwd(), name), mode):
        os.stat(path)
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)


def _access(path: Any, mode: int, **options: Any) -> bool:
    try:
        allowed = os.stat(path).st_mode
    except OSError:
        return False
    bits = {os.R_OK: 0o444, os.W_OK: 0o222, os.X_OK: 0o111}
    return all(allowed & any_of for wanted, any_of in bits.items() if mode & wanted)


def patch_errno(module: Any) -> None:
    """Has "[Errno 2] No such file or directory" read as it does everywhere else."""
    numbers = {getattr(module, name, None): number for number, name in enumerate(LINUX_ERRORS, 1)}
    describe = OSError.__str__

    def describe_as_linux(error: OSError) -> str:
        text = describe(error)
        if type(error.errno) is int and error.errno in numbers and error.strerror == os.strerror(error.errno):
            return text.replace(f"[Errno {error.errno}]", f"[Errno {numbers[error.errno]}]", 1)
        return text

    # A built-in type's attributes lie in a hidden dict; assigning as well makes subclasses notice.
    gc.get_referents(vars(OSError))[0]["__str__"] = describe_as_linux
    _host.make_mutable(OSError)
    OSError.__str__ = describe_as_linux  # type: ignore[assignment,method-assign]


def patch_operator(module: Any) -> None:
    """CPython 3.14.0 gives `methodcaller_clear` the wrong C type, and WebAssembly traps on that."""
    _host.remove_clear_slot(module.methodcaller)


def patch_logging(module: Any) -> None:
    launch.at_start.append(lambda: setattr(module, "_startTime", time.time_ns()))


def patch_argparse(module: Any) -> None:
    """Looking for translations of each message takes longer than the rest of most scripts."""
    import gettext

    bound = gettext._localedirs  # type: ignore[attr-defined]
    module._ = lambda message: gettext.gettext(message) if bound else message


def patch_platform(module: Any) -> None:
    """It would start `uname` and `file`, and the operator would be asked to allow them."""
    module._Processor.get = staticmethod(lambda: "")
    module._syscmd_file = lambda target, default="": default


def patch_hashlib(module: Any) -> None:
    module.pbkdf2_hmac = _pbkdf2_hmac


def _pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
    """RFC 8018, section 5.2. Natively it comes from OpenSSL."""
    import hmac

    if iterations < 1 or (dklen is not None and dklen < 1):
        raise ValueError("iterations and key length must be greater than 0")
    size = len(hmac.digest(password, b"", hash_name))
    key = b""
    while len(key) < (dklen or size):
        link, block = bytes(salt) + (len(key) // size + 1).to_bytes(4), 0
        for _ in range(iterations):
            link = hmac.digest(password, link, hash_name)
            block ^= int.from_bytes(link)
        key += block.to_bytes(size)
    return key[: dklen or size]
