"""`serve --ask` with the official client, in both generations of the protocol."""

import os
import tomllib
from collections.abc import Callable
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitRequestParams, ElicitResult

pytestmark = pytest.mark.anyio

RUN = {"name": "tides", "script": "read.sh"}
SILENCE = None


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize(
    ("answer", "lasts"),
    [
        (ElicitResult(action="accept", content={"choice": "always"}), "always"),
        (ElicitResult(action="accept", content={"choice": "this session"}), "session"),
        (ElicitResult(action="accept", content={"choice": "not now"}), None),
        (ElicitResult(action="accept", content={}), None),
        (ElicitResult(action="decline"), None),
        (ElicitResult(action="cancel"), None),
        (SILENCE, None),
    ],
)
async def test_each_answer(
    skillcell: str,
    write: Callable[[dict[str, str]], Path],
    tmp_path: Path,
    mode: str,
    answer: ElicitResult | None,
    lasts: str | None,
) -> None:
    table, policy, project = tmp_path / "table.txt", tmp_path / "policy.toml", tmp_path / "project"
    table.write_text("high tide")
    policy.write_text("# Mine\n")
    skill = "---\nname: tides\ndescription: Reads tide tables.\n---\n"
    root = write({"tides/SKILL.md": skill, "tides/read.sh": f"echo ran >> runs; cat '{table}'"})
    questions: list[str] = []
    first_call = anyio.CancelScope()

    async def elicit(_context: object, params: ElicitRequestParams) -> ElicitResult:
        questions.append(params.message)
        if len(questions) > 1:
            return ElicitResult(action="decline")
        if answer is SILENCE:
            # With `initialize` the server stops waiting. Without, the wait is the client's own.
            if mode == "auto":
                first_call.cancel()
            await anyio.sleep_forever()
        return answer

    patience = "0.2" if answer is SILENCE else "60"
    args = ["serve", root, "--ask", "--ask-timeout", patience, "--policy", policy, "--workspace", project]
    server = StdioServerParameters(command=skillcell, args=list(map(str, args)), env=dict(os.environ))
    async with Client(server, mode=mode, elicitation_callback=elicit) as client:
        with first_call:
            assert (await client.call_tool("run_skill_script", RUN)).is_error
        assert 'skill "tides"' in questions[0] and f'allow-read "{table}"' in questions[0]
        assert (project / "runs").read_text() == "ran\n"
        assert (await client.call_tool("run_skill_script", RUN)).is_error == (lasts is None)
    saved = {"skill": {"skills/tides": {"allow-read": [str(table)]}}} if lasts == "always" else {}
    assert tomllib.loads(policy.read_text()) == saved
    assert policy.read_text().startswith("# Mine\n")
