"""What `_bz2` and `_lzma` share: feeding a stream of `guest/wheels/c/compression.c`."""

from collections.abc import Buffer, Sequence
from typing import Any, NoReturn

import _skillcell_compression as library

# The kinds of stream, in that file's order.
BZIP2_WRITER, BZIP2_READER, XZ_WRITER, ALONE_WRITER, RAW_WRITER = range(5)
AUTO_READER, XZ_READER, ALONE_READER, RAW_READER = range(5, 9)
PIECE = 64 << 10


class Stream:
    def _open(self, kind: int, number: int, filters: Sequence[tuple[int, ...]] = ()) -> None:
        status, self._stream = library.open(kind, number, list(filters))
        self._has_ended(status)

    def _has_ended(self, status: int) -> bool:
        """Raises if the status is a failure."""
        raise NotImplementedError

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"cannot pickle {type(self).__name__!r} object")


class Compressor(Stream):
    _is_flushed = False

    def compress(self, data: Buffer, /) -> bytes:
        if self._is_flushed:
            raise ValueError("Compressor has been flushed")
        rest, pieces = memoryview(data).cast("B") if memoryview(data).nbytes else memoryview(b""), []
        while rest:
            status, read, piece = library.step(self._stream, rest, PIECE, False)
            self._has_ended(status)
            rest = rest[read:]
            pieces.append(piece)
        return b"".join(pieces)

    def flush(self) -> bytes:
        if self._is_flushed:
            raise ValueError("Repeated call to flush()")
        self._is_flushed, pieces = True, []
        while True:
            status, _, piece = library.step(self._stream, b"", PIECE, True)
            pieces.append(piece)
            if self._has_ended(status):
                return b"".join(pieces)


class Decompressor(Stream):
    eof, needs_input, unused_data = False, True, b""
    _unread: Any = b""

    def decompress(self, data: Buffer, max_length: int = -1) -> bytes:
        if self.eof:
            raise EOFError("End of stream already reached")
        new = bytes(memoryview(data))
        rest = memoryview(bytes(self._unread) + new if new else self._unread)
        pieces, left, self._unread = [], max_length, b""
        while True:
            room = PIECE if max_length < 0 else min(left, PIECE)
            status, read, piece = library.step(self._stream, rest, room, False)
            rest, left = rest[read:], left - len(piece)
            pieces.append(piece)
            self.eof = self._has_ended(status)
            is_starved = not rest and len(piece) < room
            if self.eof or is_starved or left == 0:
                break
        self.needs_input = is_starved and not self.eof
        if self.eof:
            self.unused_data = bytes(rest)
        else:
            self._unread = rest
        return b"".join(pieces)
