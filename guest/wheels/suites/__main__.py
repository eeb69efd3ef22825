"""Runs each file of the packages' own tests as one script, and counts the results."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from builder.sources import Sources

INSIDE = Path(__file__).with_name("inside.py")


class Suite(NamedTuple):
    module: str
    # The folder of the source package that holds the module.
    top: str
    files: str
    # Files in which every test passes, for CI. Their names go without `test_`.
    quick: str


SUITES = {
    "numpy": Suite("numpy", ".", "numpy/**/tests/test_*.py", "arraysetops pocketfft polynomial"),
    "pandas": Suite("pandas", ".", "pandas/tests/**/test_*.py", "pivot_multilevel merge_ordered cut"),
    "matplotlib": Suite("matplotlib", "lib", "lib/matplotlib/tests/test_*.py", "bezier afm"),
    "lxml": Suite("lxml", "src", "src/lxml/tests/test_*.py", "xmlschema xpathevaluator relaxng"),
    "pillow": Suite("PIL", "src", "Tests/test_*.py", "file_gif imagedraw file_webp image_resample"),
}


def run_file(skillcell: str, name: str, source: Path, file: Path) -> dict[str, Any]:
    suite = SUITES[name]
    with tempfile.TemporaryDirectory() as workspace:
        options = ["--workspace", workspace, f"--allow-read={source}", f"--allow-read={INSIDE.parent}"]
        options += ["--timeout", "900", "--memory", "3G", "--max-disk", "4G", "--max-output", "64M"]
        options += [f"--with={package}" for package in (name, "numpy", "pytest", "hypothesis<6.156")]
        # Pillow's tests name their pictures from the top of its source.
        start = f"cd {shlex.quote(str(source))}; " if name == "pillow" else ""
        line = start + shlex.join(map(str, ["python3", INSIDE, suite.module, source / suite.top, file]))
        done = subprocess.run([skillcell, "exec", *options, line], capture_output=True, check=False)
    errors = done.stderr.decode(errors="replace")
    for text in errors.splitlines():
        if text.startswith('{"passed"'):
            return dict(json.loads(text))
    return {"passed": 0, "skipped": 0, "failures": {file.name: f"the run ended early: {errors.strip()[-300:]}"}}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("skillcell")
    parser.add_argument("packages", nargs="*", choices=SUITES)
    parser.add_argument("--quick", action="store_true", help="a few files, which must pass in full")
    parser.add_argument("--share", type=int, default=1, metavar="N", help="only every Nth file")
    parser.add_argument("--list", action="store_true", help="name every test that fails")
    args = parser.parse_intermixed_args()
    failed = 0
    for name in args.packages or SUITES:
        source, quick = Sources(args.cache)[name], SUITES[name].quick.split()
        files = sorted(source.glob(SUITES[name].files))[:: args.share]
        files = [file for file in files if not args.quick or file.stem.removeprefix("test_") in quick]
        with ThreadPoolExecutor(os.process_cpu_count()) as workers:
            running = [workers.submit(run_file, args.skillcell, name, source, file) for file in files]
        results = [each.result() for each in running]
        failures = {test: why for result in results for test, why in result["failures"].items()}
        passed, skipped = (sum(result[count] for result in results) for count in ("passed", "skipped"))
        print(f"{name}: {passed} passed, {len(failures)} failed, {skipped} skipped", flush=True)
        for why, count in Counter(re.sub(r"\d+", "N", why)[:100] for why in failures.values()).most_common(12):
            print(f"{count:8} {why}", flush=True)
        if args.list or args.quick:
            print("".join(f"  {test}: {why}\n" for test, why in failures.items()), end="", flush=True)
        failed += len(failures) + (passed == 0)
    return int(args.quick and failed > 0)


sys.exit(main())
