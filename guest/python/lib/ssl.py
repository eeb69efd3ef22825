"""Enough of `ssl` for HTTP clients. The host makes the connection and always verifies it."""

import enum
from typing import Any, NamedTuple

# urllib3 refuses to load unless the library is a recent OpenSSL.
OPENSSL_VERSION = "OpenSSL 3.0.0 (stand-in: the host provides TLS)"
OPENSSL_VERSION_INFO = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000

HAS_ALPN = HAS_SNI = HAS_NEVER_CHECK_COMMON_NAME = HAS_TLSv1_2 = HAS_TLSv1_3 = True
PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLSv1_2, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 5, 16, 17
OP_ALL = OP_NO_COMPRESSION = OP_NO_SSLv2 = OP_NO_SSLv3 = OP_NO_TICKET = OP_NO_TLSv1 = OP_NO_TLSv1_1 = 0
VERIFY_DEFAULT = VERIFY_X509_PARTIAL_CHAIN = VERIFY_X509_STRICT = VERIFY_X509_TRUSTED_FIRST = 0


class VerifyMode(enum.IntEnum):
    CERT_NONE = 0
    CERT_OPTIONAL = 1
    CERT_REQUIRED = 2


CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED = -2
    MAXIMUM_SUPPORTED = -1
    TLSv1 = 769
    TLSv1_1 = 770
    TLSv1_2 = 771
    TLSv1_3 = 772


class Purpose(enum.Enum):
    SERVER_AUTH = 1
    CLIENT_AUTH = 2


class SSLError(OSError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


class SSLSocket: ...


class SSLObject: ...


class MemoryBIO: ...


CertificateError = SSLCertVerificationError


class SSLContext:
    check_hostname = True
    verify_mode = CERT_REQUIRED
    verify_flags = options = 0
    minimum_version = TLSVersion.TLSv1_2
    maximum_version = TLSVersion.MAXIMUM_SUPPORTED
    post_handshake_auth = None

    def __init__(self, protocol: int = PROTOCOL_TLS_CLIENT) -> None:
        self.protocol = protocol

    def _leave_to_the_host(self, *args: object, **options: object) -> None:
        pass

    load_default_certs = load_verify_locations = set_default_verify_paths = _leave_to_the_host
    set_alpn_protocols = set_ciphers = _leave_to_the_host

    def load_cert_chain(self, *args: object, **options: object) -> None:
        raise SSLError("client certificates are not available in the sandbox")

    def wrap_socket(self, sock: Any, *args: object, **options: object) -> Any:
        sock.scheme = "https"
        return sock


class DefaultVerifyPaths(NamedTuple):
    cafile: str | None = None
    capath: str | None = None
    openssl_cafile_env: str = "SSL_CERT_FILE"
    openssl_cafile: str = "/etc/ssl/cert.pem"
    openssl_capath_env: str = "SSL_CERT_DIR"
    openssl_capath: str = "/etc/ssl/certs"


def get_default_verify_paths() -> DefaultVerifyPaths:
    """No certificates are in sight: the host has them."""
    return DefaultVerifyPaths()


def create_default_context(*args: object, **options: object) -> SSLContext:
    return SSLContext()


_create_default_https_context = _create_stdlib_context = _create_unverified_context = create_default_context
