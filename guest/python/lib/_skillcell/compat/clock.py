"""Local time, from `TZ` or else the host's zone. wasi-libc knows only UTC."""

import functools
import io
import os
import re
import struct
import time
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from . import scheduler

# Patterns that wasi-libc gets right by itself.
PORTABLE = re.compile(r"(?:[^%]|%[aAbBdHIjmMpSyY%])*+")

_strftime = time.strftime


@functools.cache
def _zone(name: str | None) -> tzinfo:
    spelled = "/etc/localtime" if name is None else name.removeprefix(":")
    try:
        with open(os.path.join("/usr/share/zoneinfo", spelled), "rb") as file:
            return ZoneInfo.from_file(file)
    except OSError, ValueError:
        pass
    # A rule such as JST-9 is what ends a zone file, so an otherwise empty one can carry it.
    empty = b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 4) + bytes(6) + b"UTC\0"
    try:
        return ZoneInfo.from_file(io.BytesIO(empty * 2 + f"\n{spelled}\n".encode()))
    except ValueError:
        return UTC


def local_zone() -> tzinfo:
    return _zone(os.environ.get("TZ"))


def zone_at(seconds: int) -> tuple[int, int, str]:
    """The offset from UTC, whether it is summer time, and the zone's abbreviation."""
    # Keeps within the years that `datetime` has.
    moment = datetime.fromtimestamp(max(-62_000_000_000, min(seconds, 253_000_000_000)), local_zone())
    return int((moment.utcoffset() or timedelta()).total_seconds()), int(bool(moment.dst())), moment.tzname() or "UTC"


def _mktime(fields: Any) -> float:
    year, month, day, hour, minute, second = fields[:6]
    years, month = divmod(month - 1, 12)
    naive = datetime(year + years, month + 1, 1) + timedelta(day - 1, hours=hour, minutes=minute, seconds=second)
    return naive.replace(tzinfo=local_zone(), fold=int(fields[8] == 0)).timestamp()


def _strftime_with_zone(pattern: str, fields: Any = None, /) -> str:
    fields = time.localtime() if fields is None else fields

    if PORTABLE.fullmatch(pattern):
        return _strftime(pattern, fields)
    return re.sub(r"%([-_0^#]*)(.?)", lambda match: _directive(match, fields), pattern)


def _directive(match: re.Match[str], fields: Any) -> str:
    """glibc's answer. wasi-libc gives up on the whole pattern at one directive that it lacks."""
    flags, code = match.groups()
    padding = flags.strip("^#")[-1:]
    if code in ("k", "l"):
        text = _strftime(f"%{padding or '_'}{'H' if code == 'k' else 'I'}", fields)
    elif code == "P":
        text = _strftime("%p", fields).lower()
    elif code == "s":
        text = str(int(_mktime(fields)))
    elif code in ("z", "Z"):
        offset, name = getattr(fields, "tm_gmtoff", None), getattr(fields, "tm_zone", None)
        if offset is None or name is None:
            offset, _, name = zone_at(int(_mktime(fields)))
        hours, minutes = divmod(abs(offset) // 60, 60)
        text = str(name) if code == "Z" else f"{'-' if offset < 0 else '+'}{hours:02}{minutes:02}"
    else:
        text = _strftime(f"%{padding}{code}", fields) or match[0]
    return text.upper() if "^" in flags or ("#" in flags and code in "aAbBh") else text


def _zone_attribute(name: str) -> object:
    if name not in ("timezone", "altzone", "daylight", "tzname"):
        raise AttributeError(f"module 'time' has no attribute {name!r}")
    now = int(time.time())
    winter, summer = sorted(zone_at(now + days * 86400) for days in range(0, 365, 73))[::4]
    values = {
        "timezone": -winter[0],
        "altzone": -summer[0],
        "daylight": int(winter[0] != summer[0]),
        "tzname": (winter[2], summer[2]),
    }
    return values[name]


def patch_time(module: Any) -> None:
    for name in ("timezone", "altzone", "daylight", "tzname"):
        vars(module).pop(name, None)
    module.__getattr__ = _zone_attribute
    module.sleep = scheduler.sleep
    module.mktime = _mktime
    module.strftime = _strftime_with_zone
    module.tzset = lambda: None
