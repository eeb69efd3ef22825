"""What scripts may do."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence

from . import _native

StrPath = str | os.PathLike[str]


class Policy:
    """Grants and limits, as the options of `skillcell run` give them.

    By default a script reads its own skill, writes to a new workspace, and gets nothing else.
    `file` names a TOML policy, to which the other arguments add. Changes to it are followed.
    Sizes are bytes, or text like `"64M"`.
    """

    def __init__(
        self,
        *,
        file: StrPath | None = None,
        workspace: StrPath | None = None,
        allow_read: Sequence[StrPath] = (),
        allow_write: Sequence[StrPath] = (),
        allow_net: Sequence[str] = (),
        proxy: str | None = None,
        audit: StrPath | None = None,
        allow_run: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        secrets: Sequence[str] = (),
        packages: Sequence[str] = (),
        allow_compiled: Sequence[str] = (),
        index: str | None = None,
        npm_registry: str | None = None,
        offline: bool | None = None,
        native: bool | None = None,
        allow_wasm: bool | None = None,
        timeout: float | None = None,
        fuel: int | None = None,
        memory: int | str | None = None,
        max_disk: int | str | None = None,
        max_output: int | str | None = None,
    ) -> None:
        grants = {name: value for name, value in locals().items() if name != "self" and value is not None}
        grants |= {name: str(grants[name]) for name in ("memory", "max_disk", "max_output") if name in grants}
        self._native = _native.Policy(json.dumps(grants | {"env": dict(env or {})}, default=os.fspath))
