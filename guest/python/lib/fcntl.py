"""File locks that always succeed. They do not exclude other runs that share the folder."""

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8


def flock(file: object, operation: int) -> None:
    pass


def lockf(file: object, operation: int, *extent: int) -> None:
    pass
