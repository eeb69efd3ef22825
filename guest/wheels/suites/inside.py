"""Runs one file of a package's tests against the built-in package: inside.py PACKAGE TOP FILE

It is the script that skillcell runs. The tests are read from the source package, whose modules lie in TOP.
"""

import importlib
import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any
from unittest import mock

PACKAGE, TOP, FILE = sys.argv[1:]


class TestsFinder:
    """The built-in packages have no `tests` folders."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        *parents, last = name.split(".")
        is_ours = parents[:1] == [PACKAGE] and last == "tests"
        return PathFinder.find_spec(name, [os.path.join(TOP, *parents)]) if is_ours else None


class Tally:
    def __init__(self) -> None:
        self.counts = {"passed": 0, "skipped": 0}
        self.failures: dict[str, str] = {}

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """lxml's tests inherit from private classes, which its own runner leaves out."""
        items[:] = [item for item in items if "::_" not in item.nodeid]

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            text = crash.message if crash else str(report.longrepr).strip().rpartition("\n")[2]
            self.failures[report.nodeid] = text.partition("\n")[0][:160]
        elif report.skipped or getattr(report, "when", "") == "call":
            self.counts[report.outcome] += 1

    pytest_collectreport = pytest_runtest_logreport


importlib.import_module(PACKAGE)
sys.meta_path.append(TestsFinder())
# Or a file that imports it for one test would fail as a whole.
sys.modules["ctypes"] = mock.MagicMock()
os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"
options = ["-q", "--tb=line", "--capture=sys", "-p", "no:cacheprovider", "-p", "no:faulthandler", "--assert=plain"]
options += ["-o", "addopts=", "-o", "required_plugins=", "--basetemp=/tmp/tests", "-m", "not slow and not network"]
options += ["--no-strict-data-files"] if PACKAGE == "pandas" else []
tally = Tally()
importlib.import_module("pytest").main([*options, FILE], [tally])
print("\n" + json.dumps({**tally.counts, "failures": tally.failures}), file=sys.__stderr__)
