"""The official conformance suite and inspector."""

import os
import subprocess

import pytest

# The others need the suite's own fixture tools, or a capability that we do not declare.
SCENARIOS = [
    "server-initialize",
    "server-session-lifecycle",
    "server-sse-multiple-streams",
    "ping",
    "completion-complete",
    "tools-list",
    "resources-list",
    "prompts-list",
    "caching",
    "dns-rebinding-protection",
    "http-header-validation",
    "sep-2164-resource-not-found",
    "sep-2640-skills-enumeration",
    "sep-2640-skills-manifest",
    "sep-2640-skills-directory",
]


def run(*command, cwd):
    environment = {**os.environ, "MCP_INSPECTOR_SECRET_STORE": "memory"}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_scenario(serve, examples, tmp_path, scenario):
    done = run("conformance", "server", "--url", serve(examples), "--scenario", scenario, cwd=tmp_path)
    assert done.returncode == 0 and " 0 failed" in done.stdout, done.stdout


def test_stateless_scenario_fails_only_for_want_of_its_fixture_tools(serve, examples, tmp_path):
    done = run("conformance", "server", "--url", serve(examples), "--scenario", "server-stateless", cwd=tmp_path)
    errors = [line for line in done.stdout.splitlines() if line.strip().startswith("Error:")]
    assert "Passed: 24/28" in done.stdout, done.stdout
    assert all("does not list the diagnostic tool" in line for line in errors), done.stdout


def test_inspector_verifies_clean_and_repaired_skills(serve, examples, write, tmp_path):
    odd = {
        "odd/SKILL.md": "\ufeff---\r\nname: Odd One\r\ndescription: When: asked\r\nmetadata: {n: 1}\r\n---\r\nBody\r\n",
        "odd/my notes/é.bin": b"\xff\x00",
        "typed/SKILL.md": "---\nname: typed\ndescription: >\n  Folded.\non: 2024-01-31\nv: 1.10\nbeta: yes\n---\n",
    }
    url = serve(examples, "http", write(odd))
    done = run(
        "mcp-inspector", "--cli", url, "--protocol-era", "modern", "--method", "skills/list", "--verify", cwd=tmp_path
    )
    assert done.returncode == 0 and "Verified 5 skills" in done.stderr, done.stdout + done.stderr
