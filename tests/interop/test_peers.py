"""The same calls to the real AIMU and skillz and to us. Each difference must be in docs/migrating.md."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

pytestmark = pytest.mark.anyio

MANUAL = (Path(__file__).parents[2] / "docs/migrating.md").read_text()
ECHO = """import json, os, sys
sent = open("sent.txt").read() if os.path.exists("sent.txt") else None
stdin = sys.stdin.read() if "--stdin" in sys.argv else None
print(json.dumps([sys.argv[1:], os.environ.get("PORT"), sent, stdin]))
print("noise", file=sys.stderr)
"""
SKILLS = {
    "tide-tables/SKILL.md": "---\nname: tide-tables\ndescription: Reads tide tables.\nlicense: MIT\n"
    "allowed-tools: Read\nmetadata:\n  author: harbour\n---\n\n# Tides\n\nLook it up.\n",
    "tide-tables/scripts/Echo-Args.py": ECHO,
    "tide-tables/scripts/fail.py": "print('so far'); raise SystemExit(3)",
    "tide-tables/scripts/binary.py": "import sys; sys.stdout.buffer.write(b'\\xff')",
    "tide-tables/scripts/greet.sh": 'echo "ahoy $1"',
    "tide-tables/scripts/lib/wait.py": "import time; time.sleep(60)",
    "tide-tables/notes/my ports.txt": "Dover\n",
    "tide-tables/notes/chart.png": b"\x89PNG\r\n\x1a\n",
}
AIMU_SERVER = (
    "import sys; from aimu.skills.manager import SkillManager; from aimu.skills.mcp import build_skills_server;"
    "build_skills_server(SkillManager([sys.argv[1]]), env={'PORT': 'Brest'}).run()"
)
# Wording and measurements, of which only the type is compared.
FREE = {"suggested_prompt", "guidance", "call_instructions", "duration_seconds", "cwd", "command", "payload_fields"}


def peer(name, program):
    return str(Path(os.environ["PEERS"], name, "bin", program))


def connect(command, *args):
    environment = {**os.environ, "FASTMCP_CHECK_FOR_UPDATES": "off"}
    return Client(StdioServerParameters(command=command, args=list(map(str, args)), env=environment), mode="legacy")


def missing(theirs, ours, path=""):
    """The paths at which `ours` lacks something of `theirs`. We may add keys."""
    if isinstance(theirs, dict) and isinstance(ours, dict) and path.rpartition(".")[2] not in FREE:
        return {found for key in theirs for found in missing(theirs[key], ours.get(key, ...), f"{path}.{key}")}
    if path.rpartition(".")[2] in FREE:
        return set() if type(theirs) is type(ours) else {path}
    return set() if theirs == ours else {path}


async def compare(theirs, ours, calls):
    """`calls` gives each call's expected differences, by the heading in the manual that covers them."""
    for tool, arguments, documented in calls:
        a, b = [await client.call_tool(tool, arguments) for client in (theirs, ours)]
        found = {"isError"} if a.is_error != b.is_error else set()
        if not a.is_error:
            found |= missing(a.structured_content, b.structured_content)
            if not found and set(b.structured_content) == {"result"}:
                assert a.content[0].text == b.content[0].text
            elif not found:
                assert json.loads(b.content[0].text) == b.structured_content
        assert found == set(documented), f"{tool} {arguments}\n{a.content}\n{b.content}"
        assert all(f"| {heading} |" in MANUAL for heading in documented.values())


async def schemas(client):
    return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}


async def test_aimu(skillcell, write):
    root = write(SKILLS)
    failure = {"isError": "Failures", "": "Failures"}
    async with (
        connect(peer("aimu", "python"), "-c", AIMU_SERVER, root) as theirs,
        connect(skillcell, "serve", root, "--tools", "per-script", "--env", "PORT=Brest") as ours,
    ):
        assert await schemas(theirs) == await schemas(ours)
        calls = [
            ("activate_skill", {"name": "tide-tables"}, {}),
            ("activate_skill", {"name": "nothing"}, failure),
            ("activate_skill", {}, {}),
            ("activate_skill", {"name": "tide-tables", "more": 1}, {}),
            ("nothing", {}, {}),
            ("tide_tables__echo_args", {}, {}),
            ("tide_tables__echo_args", {"args": r"""'a b' $HOME *.py #c "d\"e\f" g\ h '' é --stdin"""}, {}),
            ("tide_tables__echo_args", {"args": ["a"]}, {"isError": "`args`"}),
            ("tide_tables__echo_args", {"args": "'open"}, failure),
            ("tide_tables__greet", {"args": "'old salt'"}, {}),
            ("tide_tables__fail", {}, failure),
            ("tide_tables__binary", {}, {}),
        ]
        await compare(theirs, ours, calls)


def script(path, **payload):
    return {"task": "go", "script": path, "script_payload": payload}


async def test_skillz_with_scripts(skillcell, write):
    root = write(SKILLS)
    echo, sent = "scripts/Echo-Args.py", [{"path": "scripts/sent.txt", "content": "aGk=", "encoding": "base64"}]
    async with (
        connect(peer("skillz-0.1.3", "skillz"), root) as theirs,
        connect(skillcell, "serve", root, "--tools", "per-skill") as ours,
    ):
        assert (await schemas(theirs)).items() <= (await schemas(ours)).items()
        calls = [
            ({"task": "read"}, {".resources": "`resources`"}),
            ({"task": " "}, {}),
            ({}, {}),
            ({"task": "read", "more": 1}, {}),
            (script(echo), {}),
            (script(echo, args=["a b", 1, 1.5, True, None], env={"PORT": 7}, files=sent), {}),
            (script(echo, args=["--stdin"], stdin="ebb"), {}),
            (script(echo, args=["--stdin"], stdin={"content": "aGk=", "encoding": "base64"}), {}),
            (script(echo, files=[{"path": "notes/sent.txt", "content": "here"}], workdir="notes"), {}),
            (script(echo, files=[{"path": echo, "content": "print('replaced')"}]), {}),
            (script("scripts/greet.sh", args=["there"]), {}),
            (script("scripts/binary.py"), {}),
            (script("scripts/fail.py"), {"isError": "Failures"}),
            ({**script("scripts/lib/wait.py"), "script_timeout": 0.3}, {}),
            (script("scripts/none.py"), {}),
            (script("../x.py"), {}),
            (script(" "), {}),
            (script(echo, args="a b"), {}),
            (script(echo, workdir="../.."), {}),
            (script(echo, files=[{"path": "../../x", "content": ""}]), {}),
            (script(echo, stdin={"content": "", "encoding": "hex"}), {}),
            (script(echo, arguments=["a"]), {"isError": "Unknown keys", "": "Unknown keys"}),
        ]
        await compare(theirs, ours, [("tide-tables", *call) for call in calls])


async def test_skillz_with_resources(skillcell, write):
    root = write(SKILLS)
    prefix = "resource://skillz/tide-tables"
    failure = {"isError": "Failures", ".content": "Wording"}
    async with (
        connect(peer("skillz-0.1.14", "skillz"), root) as theirs,
        connect(skillcell, "serve", root, "--tools", "per-skill") as ours,
    ):
        assert (await schemas(theirs)).keys() == (await schemas(ours)).keys()
        calls = [
            ("tide-tables", {"task": "read"}, {".usage": "`usage`"}),
            ("fetch_resource", {"resource_uri": f"{prefix}/notes/my%20ports.txt"}, {}),
            ("fetch_resource", {"resource_uri": f"{prefix}/notes/chart.png"}, {}),
            ("fetch_resource", {"resource_uri": f"{prefix}/scripts/fail.py"}, {}),
            ("fetch_resource", {"resource_uri": f"{prefix}/none.txt"}, failure),
            ("fetch_resource", {"resource_uri": f"{prefix}/../x"}, failure),
            ("fetch_resource", {"resource_uri": "other://x"}, failure),
        ]
        await compare(theirs, ours, calls)
        for resource in (await theirs.list_resources()).resources:
            a, b = [(await client.read_resource(resource.uri)).contents[0] for client in (theirs, ours)]
            assert [getattr(a, kind, None) for kind in ("text", "blob")] == [
                getattr(b, kind, None) for kind in ("text", "blob")
            ]
            assert resource.uri in [listed.uri for listed in (await ours.list_resources()).resources]


def test_skillz_listing(skillcell, write):
    root = write(SKILLS)
    theirs = subprocess.check_output([peer("skillz-0.1.3", "skillz"), root, "--list-skills"])
    assert subprocess.check_output([skillcell, "serve", root, "--list-skills"]) == theirs
