"""`mmap` for an engine that cannot map files: the bytes are copied in, and changes are copied back.

A method's changes are written at once. Those made through a buffer, as by numpy, are written by `flush`
and `close`, and when the object or the script ends. What others write to the file later is not seen.
"""

import errno
import os
import weakref
from collections.abc import Buffer
from typing import Any, Self

ACCESS_DEFAULT, ACCESS_READ, ACCESS_WRITE, ACCESS_COPY = range(4)
PROT_READ, PROT_WRITE, PROT_EXEC = 1, 2, 4
MAP_SHARED, MAP_PRIVATE = 1, 2
MAP_ANON = MAP_ANONYMOUS = 32
PAGESIZE = ALLOCATIONGRANULARITY = 4096
error = OSError


class _File:
    """What has to outlive the map, so that it can be saved afterwards."""

    def __init__(self, descriptor: int, offset: int, data: bytearray) -> None:
        self.descriptor, self.offset, self.data = os.dup(descriptor), offset, data
        # The content when a buffer was first lent out, so that only changed pages are written.
        self.saved: bytearray | None = None

    def write(self, start: int, end: int) -> None:
        if self.saved is not None:
            self.saved[start:end] = self.data[start:end]
        while start < end:
            start += os.pwrite(self.descriptor, self.data[start : min(end, start + (1 << 20))], self.offset + start)

    def flush(self) -> None:
        if self.saved is not None:
            for start in range(0, len(self.data), PAGESIZE):
                end = min(start + PAGESIZE, len(self.data))
                if self.data[start:end] != self.saved[start:end]:
                    self.write(start, end)

    def close(self) -> None:
        self.flush()
        os.close(self.descriptor)


class mmap:
    def __new__(
        cls,
        fileno: int,
        length: int,
        flags: int = MAP_SHARED,
        prot: int = PROT_READ | PROT_WRITE,
        access: int = ACCESS_DEFAULT,
        offset: int = 0,
        *,
        trackfd: bool = True,
    ) -> Self:
        if length < 0 or offset < 0:
            raise OverflowError(f"memory mapped {'length' if length < 0 else 'offset'} must be positive")
        if access == ACCESS_DEFAULT:
            access = ACCESS_READ if not prot & PROT_WRITE else ACCESS_COPY if flags & MAP_PRIVATE else ACCESS_WRITE
        if offset % ALLOCATIONGRANULARITY or (fileno == -1 and not length):
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self = super().__new__(cls)
        self._start(fileno, bytearray(length) if fileno == -1 else _read(fileno, length, offset), access, offset)
        return self

    def _start(self, fileno: int, data: bytearray, access: int, offset: int) -> None:
        self._content: bytearray | None = data
        self._access, self._position, self._lent = access, 0, 0
        self._file = None if fileno == -1 else _File(fileno, offset, data)
        self._close_file = weakref.finalize(self, self._file.close) if self._file else None
        if self._file and access == ACCESS_WRITE:
            try:
                self._file.write(0, 1)
            except OSError:
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES)) from None

    @property
    def closed(self) -> bool:
        return self._content is None

    @property
    def _data(self) -> bytearray:
        if self._content is None:
            raise ValueError("mmap closed or invalid")
        return self._content

    def close(self) -> None:
        if self._lent:
            raise BufferError("cannot close exported pointers exist")
        self._content = None
        if self._close_file:
            self._close_file()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __buffer__(self, flags: int) -> memoryview:
        view = memoryview(self._data)
        self._lent += 1
        if self._file and self._access == ACCESS_WRITE and self._file.saved is None:
            self._file.saved = bytearray(view)
        return view.toreadonly() if self._access == ACCESS_READ else view

    def __release_buffer__(self, view: memoryview) -> None:
        self._lent -= 1

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, where: Any) -> Any:
        return bytes(memoryview(self._data)[where]) if isinstance(where, slice) else self._data[where]

    def __iter__(self) -> Any:
        return (bytes([byte]) for byte in self._data)

    def __setitem__(self, where: Any, value: Any) -> None:
        if self._access == ACCESS_READ:
            raise TypeError("mmap can't modify a readonly memory map.")
        places = range(len(self._data))[where]
        if isinstance(places, int):
            places = range(places, places + 1)
        elif len(places) != memoryview(value).nbytes:
            raise IndexError("mmap slice assignment is wrong size")
        self._data[where] = value if not isinstance(where, slice) else bytes(value)
        if places and self._file and self._access == ACCESS_WRITE:
            self._file.write(min(places[0], places[-1]), max(places[0], places[-1]) + 1)

    def flush(self, offset: int = 0, size: int | None = None, /) -> None:
        if self._data and self._file:
            self._file.flush()

    def madvise(self, *advice: int) -> None:
        """It is only a hint."""

    def size(self) -> int:
        return os.fstat(self._file.descriptor if self._file else -1).st_size

    def resize(self, length: int, /) -> None:
        if self._access != ACCESS_WRITE:
            raise TypeError("mmap can't resize a readonly or copy-on-write memory map.")
        self.flush()
        self._data.resize(length)
        if self._file:
            self._file.saved = None
            os.ftruncate(self._file.descriptor, self._file.offset + length)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, position: int, whence: int = os.SEEK_SET, /) -> int:
        position += (0, self._position, len(self))[whence]
        if not 0 <= position <= len(self):
            raise ValueError("seek out of range")
        self._position = position
        return position

    def read(self, count: int | None = None, /) -> bytes:
        part: bytes = self[self._position : None if count is None or count < 0 else self._position + count]
        self._position += len(part)
        return part

    def read_byte(self) -> int:
        if not (part := self.read(1)):
            raise ValueError("read byte out of range")
        return part[0]

    def readline(self) -> bytes:
        end = self.find(b"\n")
        return self.read(None if end < 0 else end + 1 - self._position)

    def write(self, data: Buffer, /) -> int:
        count = memoryview(data).nbytes
        if self._access != ACCESS_READ and self._position + count > len(self):
            raise ValueError("data out of range")
        self[self._position : self._position + count] = data
        self._position += count
        return count

    def write_byte(self, byte: int, /) -> None:
        self.write(bytes([byte]))

    def move(self, to: int, start: int, count: int, /) -> None:
        if min(to, start, count) < 0 or max(to, start) + count > len(self):
            raise ValueError("source, destination, or count out of range")
        self[to : to + count] = self[start : start + count]

    def find(self, part: Buffer, start: int | None = None, end: int | None = None, /) -> int:
        return self._data.find(part, self._position if start is None else start, end)

    def rfind(self, part: Buffer, start: int | None = None, end: int | None = None, /) -> int:
        return self._data.rfind(part, self._position if start is None else start, end)


def _read(descriptor: int, length: int, offset: int) -> bytearray:
    size = os.fstat(descriptor).st_size
    if not length and not size:
        raise ValueError("cannot mmap an empty file")
    if not length and offset >= size:
        raise ValueError("mmap offset is greater than file size")
    if offset + length > size:
        raise ValueError("mmap length is greater than file size")
    data, done = bytearray(length or size - offset), 0
    while part := os.pread(descriptor, min(len(data) - done, 1 << 20), offset + done):
        data[done : done + len(part)] = part
        done += len(part)
    return data
