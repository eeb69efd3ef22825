"""There are no sockets; using one fails with a message that says what there is instead."""

import errno
from typing import Any, NoReturn, Self

import _host


def _refuse(address: Any) -> NoReturn:
    _host.raw_socket(":".join(map(str, address[:2])) if isinstance(address, tuple) else str(address))
    raise PermissionError(errno.EACCES, "the sandbox has no sockets; use urllib, http.client, requests or httpx")


class Socket:
    def __init__(self, family: int = -1, type: int = -1, proto: int = -1, fileno: None = None) -> None:
        self.family, self.type, self.proto = family, type, proto
        self.timeout: float | None = None

    def connect(self, address: Any) -> None:
        _refuse(address)

    def connect_ex(self, address: Any) -> int:
        try:
            _refuse(address)
        except OSError:
            return errno.EACCES

    def bind(self, address: Any) -> None:
        # Not recorded: libraries bind as they load, only to see whether there is IPv6.
        raise PermissionError(errno.EACCES, "a script in the sandbox cannot listen for connections")

    def sendto(self, data: bytes, *flags_and_address: Any) -> None:
        _refuse(flags_and_address[-1])

    def settimeout(self, timeout: float | None) -> None:
        self.timeout = timeout

    def gettimeout(self) -> float | None:
        return self.timeout

    def setblocking(self, blocking: bool) -> None:
        pass

    def setsockopt(self, *option: object) -> None:
        pass

    def shutdown(self, how: int) -> None:
        pass

    def fileno(self) -> int:
        return -1

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def patch_socket(module: Any) -> None:
    def resolve(host: Any, port: Any = None, *args: object, **options: object) -> NoReturn:
        _host.raw_socket(f"{host}:{port}" if port else str(host))
        raise module.gaierror(-3, "the sandbox resolves names only for HTTP requests")

    module.socket = Socket
    module.create_connection = lambda address, *args, **options: _refuse(address)
    module.getaddrinfo = module.gethostbyname = module.gethostbyname_ex = resolve
    module.gethostname = lambda: "localhost"
    module.getfqdn = lambda name="": name or "localhost"
    # Numbers that clients name as they load.
    for name, value in {"AF_UNIX": 3, "IPPROTO_TCP": 6, "TCP_NODELAY": 1, "SO_KEEPALIVE": 9, "SO_REUSEADDR": 2}.items():
        vars(module).setdefault(name, value)
