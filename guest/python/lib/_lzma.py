"""The part of `lzma` that CPython writes in C, and that its build for WASI leaves out.

`lzma` takes every public name from here, so the others start with an underscore.
"""

import struct as _struct
from collections import abc as _abc

import _skillcell_compression as _library
from _skillcell import compression_streams as _streams

CHECK_NONE, CHECK_CRC32, CHECK_CRC64, CHECK_SHA256, CHECK_ID_MAX, CHECK_UNKNOWN = 0, 1, 4, 10, 15, 16
FILTER_LZMA1, FILTER_LZMA2 = 0x4000000000000001, 0x21
FILTER_DELTA, FILTER_X86, FILTER_POWERPC, FILTER_IA64, FILTER_ARM, FILTER_ARMTHUMB, FILTER_SPARC = range(3, 10)
FORMAT_AUTO, FORMAT_XZ, FORMAT_ALONE, FORMAT_RAW = range(4)
MF_HC3, MF_HC4, MF_BT2, MF_BT3, MF_BT4 = 3, 4, 18, 19, 20
MODE_FAST, MODE_NORMAL = 1, 2
PRESET_DEFAULT, PRESET_EXTREME = 6, 1 << 31

type _Filter = _abc.Mapping[str, int]
type _Filters = _abc.Sequence[_Filter]

_WRITERS = {FORMAT_XZ: _streams.XZ_WRITER, FORMAT_ALONE: _streams.ALONE_WRITER, FORMAT_RAW: _streams.RAW_WRITER}
_LZMA_OPTIONS = ("dict_size", "lc", "lp", "pb", "mode", "nice_len", "mf", "depth")
_STREAM_END, _NO_CHECK, _CHECK_IS_KNOWN, _OUT_OF_MEMORY = 1, 2, 4, 5
_FAILURES = {
    3: "Unsupported integrity check",
    6: "Memory usage limit exceeded",
    7: "Input format not supported by decoder",
    8: "Invalid or unsupported options",
    9: "Corrupt input data",
    11: "Internal error",
}


class LZMAError(Exception):
    """Call to liblzma failed."""


class _Xz(_streams.Stream):
    def _has_ended(self, status: int) -> bool:
        if status == _OUT_OF_MEMORY:
            raise MemoryError
        if status in _FAILURES:
            raise LZMAError(_FAILURES[status])
        if status in (_NO_CHECK, _CHECK_IS_KNOWN):
            self.check = _library.check_of(self._stream)
        return status == _STREAM_END


class LZMACompressor(_Xz, _streams.Compressor):
    def __init__(
        self, format: int = FORMAT_XZ, check: int = -1, preset: int | None = None, filters: _Filters | None = None
    ) -> None:
        if format != FORMAT_XZ and check not in (-1, CHECK_NONE):
            raise LZMAError("Integrity checks are only supported by FORMAT_XZ")
        if preset is not None and filters is not None:
            raise ValueError("Cannot specify both preset and filter chain")
        if format not in _WRITERS:
            raise ValueError(f"Invalid container format: {format}")
        if filters is None:
            if format == FORMAT_RAW:
                raise ValueError("Must specify filters for FORMAT_RAW")
            identity = FILTER_LZMA2 if format == FORMAT_XZ else FILTER_LZMA1
            filters = [{"id": identity, "preset": PRESET_DEFAULT if preset is None else preset}]
        chain = _chain(filters)
        if format == FORMAT_ALONE and [numbers[0] for numbers in chain] != [FILTER_LZMA1]:
            raise ValueError("Invalid filter chain for FORMAT_ALONE - must be a single LZMA1 filter")
        self._open(_WRITERS[format], CHECK_CRC64 if check == -1 else check, chain)


class LZMADecompressor(_Xz, _streams.Decompressor):
    def __init__(self, format: int = FORMAT_AUTO, memlimit: int | None = None, filters: _Filters | None = None) -> None:
        if format == FORMAT_RAW and memlimit is not None:
            raise ValueError("Cannot specify memory limit with FORMAT_RAW")
        if (format == FORMAT_RAW) != (filters is not None):
            raise ValueError("Must specify filters for FORMAT_RAW, and only for it")
        if format not in range(4):
            raise ValueError(f"Invalid container format: {format}")
        self.check = CHECK_UNKNOWN if format in (FORMAT_AUTO, FORMAT_XZ) else CHECK_NONE
        self._open(_streams.AUTO_READER + format, 2**64 - 1 if memlimit is None else memlimit, _chain(filters or []))


def is_check_supported(check_id: int, /) -> bool:
    return check_id in (CHECK_NONE, CHECK_CRC32, CHECK_CRC64, CHECK_SHA256)


def _chain(filters: _Filters) -> list[tuple[int, ...]]:
    if len(filters) > 4:
        raise ValueError("Too many filters - liblzma supports a maximum of 4")
    return [_numbers(options) for options in filters]


def _numbers(options: _Filter) -> tuple[int, ...]:
    """The filter's id, and then eight numbers."""
    if not isinstance(options, _abc.Mapping):
        raise TypeError("Filter specifier must be a dict or dict-like object")
    identity = options.get("id")
    if identity in (FILTER_LZMA1, FILTER_LZMA2):
        preset = _library.preset(options.get("preset", PRESET_DEFAULT))
        if preset is None:
            raise LZMAError(f"Invalid compression preset: {options['preset']}")
        defaults = dict(zip(_LZMA_OPTIONS, preset, strict=True))
    elif identity in range(FILTER_DELTA, FILTER_SPARC + 1):
        defaults = {"dist": 1} if identity == FILTER_DELTA else {"start_offset": 0}
    else:
        raise ValueError(f"Invalid filter ID: {identity}")
    if options.keys() - {"id", "preset", *defaults}:
        raise ValueError("Invalid filter specifier")
    return (options["id"], *(options.get(name, default) for name, default in defaults.items()), *[0] * 7)[:9]


# zipfile needs these two, and only for LZMA1.


def _encode_filter_properties(options: _Filter, /) -> bytes:
    identity, dict_size, lc, lp, pb, *_ = _numbers(options)
    if identity != FILTER_LZMA1:
        raise LZMAError("Only LZMA1's properties can be encoded in WebAssembly")
    return _struct.pack("<BI", (pb * 5 + lp) * 9 + lc, dict_size)


def _decode_filter_properties(identity: int, properties: bytes, /) -> _Filter:
    if identity != FILTER_LZMA1 or len(properties) != 5:
        raise LZMAError("Invalid or unsupported options")
    packed, dict_size = _struct.unpack("<BI", properties)
    return {"id": identity, "lc": packed % 9, "lp": packed // 9 % 5, "pb": packed // 45, "dict_size": dict_size}
