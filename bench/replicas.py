#!/usr/bin/env python3
"""Load two replicas behind nginx from 64 clients, check every answer, and kill one replica.

    bench/replicas.py [--skillcell BIN] [--skillz BIN] [--seconds N]

It uses deploy/nginx.conf on free loopback ports. With --skillz (0.1.3), the same script calls
also go to two replicas of that. It fails on a wrong answer, or if serving stops after the kill.
"""

import argparse
import asyncio
import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

CLIENTS = 64
SCRIPT = """import argparse, json, pathlib, re
parser = argparse.ArgumentParser()
parser.add_argument("--text")
parser.add_argument("--file", type=pathlib.Path)
args = parser.parse_args()
words = re.findall(r"\\w+", args.text or args.file.read_text())
print(json.dumps(words[::-1]))
if args.file:
    pathlib.Path("out.txt").write_text("-".join(words[::-1]))
"""
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}

# The tool, its arguments, and a text that only the right answer holds.
Call = tuple[str, dict[str, object], str]


def script_call(n: int) -> Call:
    arguments = {"name": "words-0", "script": "scripts/reverse.py", "args": ["--text", f"a{n} b{n}"]}
    return "run_skill_script", dict(arguments), f'["b{n}", "a{n}"]'


def skillz_call(n: int) -> Call:
    payload = {"args": ["--text", f"a{n} b{n}"]}
    return "words-0", {"task": "go", "script": "scripts/reverse.py", "script_payload": payload}, f'["b{n}", "a{n}"]'


def mixed_call(n: int) -> Call:
    skill = n // 4 % 10
    files = [{"path": "in.txt", "content": f"a{n} b{n}"}]
    carrying = {**script_call(n)[1], "args": ["--file", "in.txt"], "files": files, "outputs": ["out.txt"]}
    calls: list[Call] = [
        script_call(n),
        ("run_skill_script", carrying, f"b{n}-a{n}"),
        ("load_skill", {"name": f"words-{skill}"}, f"Step {skill}."),
        ("search_skills", {"query": f"kind{skill}"}, f"words-{skill}"),
    ]
    return calls[n % 4]


def texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


async def post(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, call: Call) -> bool | None:
    """Whether the answer is right, or None if there was none."""
    tool, arguments, expected = call
    params = {"name": tool, "arguments": arguments, "_meta": META}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    writer.write(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28\r\n"
        f"Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\nContent-Length: {len(request)}\r\n\r\n{request}".encode()
    )
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    body = b""
    if b"content-length:" in head:
        body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
    else:
        while (chunk := await reader.readexactly(int(await reader.readline(), 16) + 2)) != b"\r\n":
            body += chunk[:-2]
    if head.startswith(b"http/1.1 502"):
        return None
    result = json.loads(body[body.index(b"{") :]).get("result", {}) if b"{" in body else {}
    return not result.get("isError") and any(expected in text for text in texts(result))


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    wrong: int = 0
    lost: int = 0


async def load(
    label: str, port: int, make_call: Callable[[int], Call], seconds: float, kill: Callable[[], None] | None = None
) -> Tally:
    tally, numbers, start = Tally(), itertools.count(), time.perf_counter()

    async def client() -> None:
        while time.perf_counter() - start < seconds:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            with contextlib.closing(writer):
                while (sent := time.perf_counter()) - start < seconds:
                    try:
                        is_right = await post(reader, writer, make_call(next(numbers)))
                    except (asyncio.IncompleteReadError, ConnectionError):
                        is_right = None
                    if is_right is None:
                        tally.lost += 1
                        break
                    tally.wrong += not is_right
                    tally.seconds.append(time.perf_counter() - sent)

    if kill:
        asyncio.get_running_loop().call_later(seconds / 2, kill)
    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    rate = len(tally.seconds) / (time.perf_counter() - start)
    p99 = sorted(tally.seconds)[len(tally.seconds) * 99 // 100] * 1000
    if label:
        counts = f"{len(tally.seconds)} answered, {tally.wrong} wrong, {tally.lost} lost"
        print(f"{label:32} {rate:6.0f} calls/s, p99 {p99:5.0f} ms, {counts}")
    return tally


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def cluster(folder: Path, command: list[str]) -> Iterator[tuple[int, Callable[[], None]]]:
    """Gives nginx's port, and a function that kills one replica."""
    ports = [free_port() for _ in range(3)]
    site = (Path(__file__).parents[1] / "deploy/nginx.conf").read_text()
    for index, port in enumerate(ports):
        site = site.replace(f":800{index};", f":{port};")
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    settings = f"access_log off; keepalive_requests 1000000; {temporary}\n{site}"
    (folder / "nginx.conf").write_text(f"daemon off; pid nginx.pid; events {{}} http {{ {settings} }}")
    commands = [["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]]
    commands += [[*command, "--transport", "http", "--port", str(port)] for port in ports[1:]]
    environment = {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off", "SKILLCELL_WORKSPACES_DIR": str(folder / "work")}
    processes = [
        subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for line in commands
    ]
    try:
        for port, process in zip(ports, processes, strict=True):
            while not is_listening(port):
                if process.poll() is not None:
                    sys.exit(f"{process.args!r} did not start")
                time.sleep(0.05)
        yield ports[0], processes[1].kill
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def measure(folder: Path, skillcell: str, skillz: str | None, seconds: float) -> bool:
    for n in range(10):
        (folder / f"skills/words-{n}/scripts").mkdir(parents=True)
        (folder / f"skills/words-{n}/scripts/reverse.py").write_text(SCRIPT)
        text = f"---\nname: words-{n}\ndescription: Reverses words of kind{n}.\n---\nStep {n}.\n"
        (folder / f"skills/words-{n}/SKILL.md").write_text(text)
    with cluster(folder, [skillcell, "serve", str(folder / "skills"), "--stateless"]) as (port, kill):
        await load("", port, script_call, 0.5)
        steady = [
            await load("skillcell, scripts", port, script_call, seconds),
            await load("skillcell, mixed", port, mixed_call, seconds),
        ]
        during = await load("skillcell, mixed, one killed", port, mixed_call, seconds, kill)
        steady.append(await load("skillcell, mixed, one left", port, mixed_call, seconds))
    if skillz:
        with cluster(folder, [skillz, str(folder / "skills")]) as (port, _):
            await load("", port, skillz_call, 0.5)
            await load("skillz, scripts", port, skillz_call, seconds)
    return not during.wrong and not any(tally.wrong or tally.lost for tally in steady)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skillcell", default="target/release/skillcell")
    parser.add_argument("--skillz")
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(measure(Path(folder), args.skillcell, args.skillz, args.seconds)))


if __name__ == "__main__":
    main()
