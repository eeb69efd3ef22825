#!/usr/bin/env python3
"""Time requests that overlap, and a pipeline across the engines, and print two tables.

    bench/overlap.py [--skillcell BIN]

The requests go to a server on loopback that takes 200 ms over each. httpx is installed from your index.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

REQUESTS, DELAY, ROUNDS = 20, 0.2, 5

# Each is given a URL and a count. It makes that many requests, in turn or at once, and prints their bodies.
WAYS = {
    "`Promise.all` over `fetch`": (
        "fetch.mjs",
        """
const [url, count, how] = process.argv.slice(2);
const get = async () => process.stdout.write(await (await fetch(url)).text());
if (how === "at-once") await Promise.all(Array.from({ length: count }, get));
else for (let done = 0; done < count; done++) await get();
""",
    ),
    "`asyncio.gather` over httpx": (
        "gather.py",
        """
import asyncio, sys
import httpx
url, count, how = sys.argv[1:]
async def main():
    async with httpx.AsyncClient() as client:
        calls = [client.get(url) for _ in range(int(count))]
        replies = await asyncio.gather(*calls) if how == "at-once" else [await call for call in calls]
    print(*(reply.text for reply in replies), sep="", end="")
asyncio.run(main())
""",
    ),
    "`curl &`": (
        "jobs.sh",
        """
for _ in $(seq "$2"); do
  curl -s "$1" &
  [ "$3" = at-once ] || wait
done
wait
""",
    ),
    "A thread pool over urllib": (
        "pool.py",
        """
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen
url, count, how = sys.argv[1:]
with ThreadPoolExecutor(int(count) if how == "at-once" else 1) as pool:
    print(*pool.map(lambda url: urlopen(url).read().decode(), [url] * int(count)), sep="", end="")
""",
    ),
}

PIPELINE = """
python3 -c 'import sys
for _ in range(int(sys.argv[1]) * 10): sys.stdout.write(("x" * 99 + "\\n") * 1000)' "$1" |
  node -e 'process.stdin.pipe(process.stdout)' | wc -c
"""


class Slow(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        time.sleep(DELAY)
        self.send_response(200)
        self.send_header("Content-Length", "1")
        self.end_headers()
        self.wfile.write(b".")

    def log_message(self, *message: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 4 * REQUESTS


def report_of(command: list[str], expected: str) -> Any:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    report = json.loads(done.stdout or "{}")
    if done.returncode or report["stdout"]["content"] != expected:
        raise SystemExit(f"{command} did not print {expected!r}: {done.stdout[-900:]!r} {done.stderr[-600:]!r}")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skillcell", default="target/release/skillcell")
    skillcell = parser.parse_args().skillcell
    server = Server(("127.0.0.1", 0), Slow)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host = f"127.0.0.1:{server.server_port}"

    with tempfile.TemporaryDirectory() as folder:
        skill = Path(folder, "overlap")
        skill.mkdir()
        (skill / "SKILL.md").write_text("---\nname: overlap\ndescription: Waits.\n---\n")
        for name, source in [*WAYS.values(), ("pipeline.sh", PIPELINE)]:
            (skill / name).write_text(source)
        run = [skillcell, "run", "--json", "--timeout", "300", "--allow-net", host, str(skill)]

        print(f"| {REQUESTS} requests of {DELAY * 1000:.0f} ms | In turn, s | At once, s | Share |\n|---|--:|--:|--:|")
        for way, (name, _) in WAYS.items():
            command = [*run, name, "--", f"http://{host}/", str(REQUESTS)]
            in_turn, *at_once = (
                report_of([*command, how], "." * REQUESTS)["duration_seconds"]
                for how in ["in-turn", *["at-once"] * ROUNDS]
            )
            typical = statistics.median(at_once)
            print(f"| {way} | {in_turn:.2f} | {typical:.2f} | {typical / in_turn:.0%} |", flush=True)

        print("\n| Through `python3 \\| node \\| wc` | Seconds | Peak memory, MiB |\n|---|--:|--:|")
        for size in (1, 100, 1000):
            report = report_of([*run, "pipeline.sh", "--", str(size)], f"{size * 1_000_000}\n")
            print(f"| {size:,} MB | {report['duration_seconds']:.2f} | {report['peak_memory_bytes'] / 2**20:.0f} |")


if __name__ == "__main__":
    main()
