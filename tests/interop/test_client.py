"""The official Python client, over every transport and both generations of the protocol."""

import json
import os
import re
import shutil

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client

pytestmark = pytest.mark.anyio


@pytest.fixture
def connect(skillcell, serve):
    def client(root, transport, mode, *flags):
        if transport == "stdio":
            target = StdioServerParameters(command=skillcell, args=["serve", str(root), *flags], env=dict(os.environ))
        elif transport == "sse":
            target = sse_client(serve(root, "sse", *flags))
        else:
            target = serve(root, "http", *flags)
        return Client(target, mode=mode)

    return client


@pytest.mark.parametrize(
    ("transport", "mode", "flags"),
    [
        ("stdio", "legacy", []),
        ("stdio", "auto", []),
        ("http", "legacy", []),
        ("http", "legacy", ["--stateless"]),
        ("http", "auto", []),
        ("sse", "legacy", []),
    ],
)
async def test_a_whole_conversation(connect, examples, transport, mode, flags):
    async with connect(examples, transport, mode, *flags) as client:
        assert (client.protocol_version == "2026-07-28") == (mode == "auto")
        tools = (await client.list_tools()).tools
        names = ["load_skill", "run_skill_script", "search_skills", "run_command", "edit_file"]
        assert [tool.name for tool in tools] == names
        template = await client.call_tool("load_skill", {"name": "release-notes", "file": "assets/template.md"})
        assert "## Fixed" in template.content[0].text
        convert = {"name": "unit-converter", "script": "scripts/convert.py", "args": ["26.2", "mi", "km"]}
        report = (await client.call_tool("run_skill_script", convert)).structured_content
        assert report["stdout"]["content"] == "26.2 mi = 42.1648 km\n"
        assert "# Haiku poet" in (await client.get_prompt("haiku-poet")).messages[0].content.text
        assert (await client.read_resource("skill://haiku-poet/SKILL.md")).contents[0].text.startswith("---")

        seen = []

        async def on_progress(progress, _total, _message):
            seen.append(progress)

        code = "import time; time.sleep(0.6); open('out.txt', 'w').write('kept')"
        slow = {"name": "haiku-poet", "script": "slow.py", "files": [{"path": "slow.py", "content": code}]}
        report = (await client.call_tool("run_skill_script", slow, progress_callback=on_progress)).structured_content
        written = {"name": "haiku-poet", "file": f"{report['workspace']}/out.txt"}
        assert (await client.call_tool("load_skill", written)).content[0].text == "kept"
        assert seen


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_listening_client_hears_of_a_new_skill(connect, write, transport):
    root = write({"tides/SKILL.md": "---\nname: tides\ndescription: Old.\n---\n"})
    async with connect(root, transport, "auto") as client:
        async with client.listen(tools_list_changed=True) as events:
            write({"tides/SKILL.md": "---\nname: tides\ndescription: New.\n---\n"})
            with anyio.fail_after(30):
                await anext(aiter(events))
        assert "tides: New." in (await client.list_tools()).tools[0].description


async def test_the_manuals_json_settings_start_a_server(skillcell, examples, tmp_path):
    shutil.copytree(examples, tmp_path / "skills")
    blocks = re.findall(r"```json\n(.*?)```", (examples.parent / "docs/clients.md").read_text(), re.DOTALL)
    settings = [json.loads(block) for block in blocks if '"command"' in block]
    assert len(settings) == 1
    for editor in ["cursor", "vscode"]:
        await anyio.run_process([skillcell, "connect", editor, "skills"], cwd=tmp_path)
        settings.append(json.loads((tmp_path / f".{editor}/mcp.json").read_text()))
    for setting in settings:
        entry = (setting.get("mcpServers") or setting["servers"])["skillcell"]
        args = [arg.replace("${workspaceFolder}", str(tmp_path)).replace("~", str(tmp_path)) for arg in entry["args"]]
        async with Client(StdioServerParameters(command=skillcell, args=args, env=dict(os.environ))) as client:
            assert "unit-converter" in (await client.list_tools()).tools[0].description
