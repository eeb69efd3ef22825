"""In place of the package that has `ssl` trust the system's certificates. The host does that already."""

from ssl import SSLContext

__all__ = ["SSLContext", "extract_from_ssl", "inject_into_ssl"]


def inject_into_ssl() -> None:
    """There is nothing to change."""


def extract_from_ssl() -> None:
    """There is nothing to undo."""
