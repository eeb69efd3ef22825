"""Tests against other people's programs. `.ci/checks/mcp` installs those and runs these."""

import os
import re
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def skillcell(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SKILLCELL_WORKSPACES_DIR", str(tmp_path_factory.mktemp("workspaces")))
    return os.environ.get("SKILLCELL", str(REPOSITORY / "target/release/skillcell"))


@pytest.fixture
def examples():
    return REPOSITORY / "skills"


@pytest.fixture
def write(tmp_path):
    """Writes files under a root, and returns the root."""

    def write_files(files):
        for name, content in files.items():
            path = tmp_path / "skills" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return (tmp_path / "skills").resolve()

    return write_files


@pytest.fixture
def serve(skillcell):
    """Starts an HTTP server on a free port, and returns its URL."""
    servers = []

    def start(root, transport="http", *flags):
        command = [skillcell, "serve", root, "--transport", transport, "--port", "0", *flags]
        servers.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return next(found[0] for line in servers[-1].stderr if (found := re.search(r"http://\S+", line)))

    yield start
    for server in servers:
        server.kill()
        server.wait()
