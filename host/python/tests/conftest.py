import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from skillcell import Skills

REPOSITORY = Path(__file__).parents[3]
CONVERT = (
    "run_skill_script",
    {"name": "unit-converter", "script": "scripts/convert.py", "args": ["26.2", "mi", "km"]},
)


class Provider(ThreadingHTTPServer):
    """Speaks OpenAI's chat format. Each step is the text of an answer, or a tool's name and arguments."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.steps, self.requests = [], []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        step = self.server.steps.pop(0)
        message, finish = {"role": "assistant", "content": step}, "stop"
        if isinstance(step, tuple):
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            calls = [{"index": 0, "id": f"id{len(self.server.requests)}", "type": "function", "function": function}]
            message, finish = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
        streaming = request.get("stream")
        choice = {"index": 0, "delta" if streaming else "message": message, "finish_reason": finish}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        kind = "chat.completion.chunk" if streaming else "chat.completion"
        body = json.dumps(
            {
                "id": "1",
                "object": kind,
                "created": 1,
                "model": "scripted",
                "choices": [choice],
                "usage": usage,
            }
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streaming else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if streaming else body).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def provider():
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def skills():
    return Skills(REPOSITORY / "skills")


@pytest.fixture
def write_skill(tmp_path):
    """Writes a skill under a root, and gives the root."""

    def write(name, scripts=None, description="A skill for a test."):
        folder = tmp_path / "skills" / name
        (folder / "scripts").mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\nDo it.\n")
        for script, text in (scripts or {}).items():
            (folder / "scripts" / script).write_text(text)
        return folder.parent

    return write
