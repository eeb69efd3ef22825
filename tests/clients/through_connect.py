"""Drives Claude Code, Codex and Gemini CLI after `skillcell connect`, against a scripted model.

Usage: unshare --net through_connect.py SKILLCELL CLIENTS_BIN [CLIENT...]

Each client must show the model our skill at once, load it and run its command over MCP, and have a
script from its own skills folder confined by the hook.
"""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROBE = """import os, sys
print(f"{sys.argv[1]} on {sys.platform}, diary {os.path.exists(os.path.expanduser('~/diary'))}")
open(sys.argv[1], "w").close()
"""
SKILL = "---\nname: {}\ndescription: Reads the tide at Brest.\n---\nHigh water is at noon.\n"
NATIVE_LINE = "python3 .agents/skills/native/scripts/probe.py hooked"
OVER_MCP = [
    ("load_skill", {"name": "served"}),
    ("run_command", {"name": "served", "command": "python scripts/probe.py served"}),
]


class Claude:
    endpoint = "/v1/messages"
    calls = [*((f"mcp__skillcell__{tool}", args) for tool, args in OVER_MCP), ("Bash", {"command": NATIVE_LINE})]
    args = ["--print", "Go.", "--permission-mode", "default", "--allowedTools", "mcp__skillcell", "Bash"]

    def prepare(self, home, url):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def events(self, call, number):
        tokens = {"input_tokens": 9, "output_tokens": 9}
        opening = {"type": "message", "id": f"m{number}", "role": "assistant", "model": "scripted", "content": []}
        yield {"type": "message_start", "message": {**opening, "usage": tokens}}
        if call:
            start = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
            piece = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        else:
            start, piece = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."}
        for kind, more in [("start", {"content_block": start}), ("delta", {"delta": piece}), ("stop", {})]:
            yield {"type": f"content_block_{kind}", "index": 0, **more}
        yield {"type": "message_delta", "usage": tokens, "delta": {"stop_reason": "tool_use" if call else "end_turn"}}
        yield {"type": "message_stop"}


class Codex:
    endpoint = "/responses"
    calls = [*((f"mcp__skillcell__{tool}", args) for tool, args in OVER_MCP), ("exec_command", {"cmd": NATIVE_LINE})]
    # These two stand for the user's yes, to our hook and to our tools.
    args = ["exec", "--dangerously-bypass-hook-trust", "--skip-git-repo-check", "--sandbox", "workspace-write"]
    args += ["--config", 'mcp_servers.skillcell.default_tools_approval_mode="approve"', "Go."]

    def prepare(self, home, url):
        provider = f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}"\n'
        write(home / ".codex/config.toml", f'model_provider = "scripted"\n\n{provider}')
        return {}

    def events(self, call, number):
        if call:
            code = f'// @exec: {{"yield_time_ms": 90000}}\ntext(await tools.{call[0]}({json.dumps(call[1])}))'
            item = {"type": "custom_tool_call", "name": "exec", "call_id": f"c{number}", "input": code}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Finished."}]}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"r{number}"}}


class Gemini:
    endpoint = ":streamGenerateContent"
    calls = [(f"mcp_skillcell_{tool}", args) for tool, args in OVER_MCP]
    calls += [("run_shell_command", {"command": NATIVE_LINE})]
    args = ["--model", "pro", "--approval-mode", "yolo", "--prompt", "Go."]

    def prepare(self, home, url):
        quiet = {"privacy": {"usageStatisticsEnabled": False}}
        settings = json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}, **quiet})
        write(home / ".gemini/settings.json", f"// The user's own\n{settings}")
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "none", "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def events(self, call, number):
        part = {"functionCall": dict(zip(["name", "args"], call, strict=True))} if call else {"text": "Finished."}
        yield {"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def scripted_model(client, seen):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if not self.path.split("?")[0].endswith(client.endpoint):
                self.send_error(404)
                return
            # Clients also ask the model for titles and the like, with no tools.
            is_a_turn = client.endpoint == Codex.endpoint or json.loads(request).get("tools")
            call = next(iter(client.calls[len(seen) :]), None) if is_a_turn else None
            seen.extend([request] if is_a_turn else [])
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in client.events(call, len(seen)):
                if "type" in event:
                    self.wfile.write(f"event: {event['type']}\n".encode())
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def faults_of(client, skillcell, program, home):
    project, seen = home / "project", []
    for folder in [home / "skills/served", project / ".agents/skills/native"]:
        write(folder / "SKILL.md", SKILL.format(folder.name))
        write(folder / "scripts/probe.py", PROBE)
    write(home / "diary", "Not for scripts.")
    with scripted_model(client, seen) as server:
        env = {"HOME": str(home), "PATH": f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"}
        env |= {name: os.environ[name] for name in ["SKILLCELL_CACHE_DIR"] if name in os.environ}
        env |= client.prepare(home, f"http://127.0.0.1:{server.server_port}")
        options = {"cwd": project, "env": env, "stdin": subprocess.DEVNULL, "capture_output": True, "timeout": 200}
        subprocess.run([skillcell, "connect", program.name, home / "skills"], check=True, **options)
        ended = subprocess.run([program, *client.args], text=True, **options)
        server.shutdown()
    first, last = (seen[0], seen[-1]) if seen else ("", "")
    checks = {
        "the catalog is in the first request": "- served: Reads the tide" in first,
        "the skill loads": "High water is at noon" in last,
        "its command runs": "served on wasi, diary False" in last and (project / "served").exists(),
        "the hook confines": "hooked on wasi, diary False" in last and (project / "hooked").exists(),
    }
    faults = [f"not so: {claim}" for claim, holds in checks.items() if not holds]
    return faults and [*faults, ended.stderr[-2000:], last[-2500:]]


def main(skillcell, folder, *names):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare --net`"
    with socket.socket() as handle:
        # SIOCSIFFLAGS, with IFF_UP: loopback is down in a new namespace.
        fcntl.ioctl(handle, 0x8914, struct.pack("16sh", b"lo", 1).ljust(40, b"\0"))
    clients, has_failed = {"claude": Claude(), "codex": Codex(), "gemini": Gemini()}, False
    for name in names or clients:
        # Not under /tmp, which Codex's own sandbox leaves writable.
        with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as home:
            faults = faults_of(clients[name], skillcell, Path(folder, name), Path(home))
        print(f"{name}:", "\n".join(faults) or "ok", flush=True)
        has_failed |= bool(faults)
    return has_failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
