"""The part of `bz2` that CPython writes in C, and that its build for WASI leaves out."""

from _skillcell import compression_streams as streams

_STREAM_END, _OUT_OF_MEMORY = 4, -3


class _Bzip2(streams.Stream):
    def _has_ended(self, status: int) -> bool:
        if status < 0:
            raise MemoryError if status == _OUT_OF_MEMORY else OSError("Invalid data stream")
        return status == _STREAM_END


class BZ2Compressor(_Bzip2, streams.Compressor):
    def __init__(self, compresslevel: int = 9, /) -> None:
        if not 1 <= compresslevel <= 9:
            raise ValueError("compresslevel must be between 1 and 9")
        self._open(streams.BZIP2_WRITER, compresslevel)


class BZ2Decompressor(_Bzip2, streams.Decompressor):
    def __init__(self) -> None:
        self._open(streams.BZIP2_READER, 0)
