import asyncio
from typing import Literal

import pytest
from conftest import CONVERT
from skillcell import AgentError, SkillAgent, Skills


def test_a_run_has_its_answer_calls_and_messages(skills, provider):
    provider.steps = [CONVERT, "About 42 km.", "You asked about miles."]
    agent = SkillAgent("openai/scripted", skills, base_url=provider.url, system_message="Be brief.")
    run = agent.run("How far?")
    assert run.answer == "About 42 km." and "42.1648" in run.tool_calls[0].response
    assert [message["role"] for message in run.messages] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    assert len(agent.run("What did I ask?", after=run).messages) == 7


def test_streams_sync_and_async(skills, provider):
    provider.steps = [CONVERT, "42 km."] * 2
    agent = SkillAgent("openai/scripted", skills, base_url=provider.url)

    async def collect():
        return [chunk async for chunk in agent.astream("How far?")]

    for chunks in list(agent.stream("How far?")), asyncio.run(collect()):
        assert [(chunk.phase, chunk.iteration) for chunk in chunks] == [
            ("tool_calling", 0),
            ("generating", 1),
            ("done", 1),
        ]
        assert chunks[0].content.name == "run_skill_script" and chunks[-1].run.answer == "42 km."


def test_functions_are_tools_and_their_errors_go_back(skills, provider):
    def divide(a: float, b: int, style: Literal["plain", "fancy"] = "plain") -> float:
        """Divides two numbers."""
        return a / b

    provider.steps = [
        ("divide", arguments) for arguments in [{"a": 1, "b": 4}, {"a": 1, "b": 0}, {"a": "1", "b": 2}, {}]
    ] + ["Done."]
    run = SkillAgent("openai/scripted", skills, tools=[divide], base_url=provider.url).run("Divide.")
    for call, expected in zip(
        run.tool_calls, ["0.25", "ZeroDivisionError", "`a` must match", "missing 2 required"], strict=True
    ):
        assert expected in call.response and call.is_error == (expected != "0.25")
    offered = provider.requests[0]["tools"][-1]["function"]
    assert (offered["description"], offered["parameters"]["required"]) == ("Divides two numbers.", ["a", "b"])


def test_an_async_tool_runs_on_the_callers_loop(skills, provider):
    loops = []

    async def note() -> str:
        loops.append(asyncio.get_running_loop())
        return "noted"

    provider.steps = [("note", {}), "Done."] * 2
    agent = SkillAgent("openai/scripted", skills, tools=[note], base_url=provider.url)

    async def main():
        await agent.arun("Note it.")
        assert loops == [asyncio.get_running_loop()]

    asyncio.run(main())
    assert agent.run("Note it.").tool_calls[0].response == "noted"


def test_a_tool_can_use_the_skills_itself(skills, provider):
    def peek() -> str:
        return skills.load("haiku-poet")

    provider.steps = [("peek", {}), "Done."]
    run = SkillAgent("openai/scripted", skills, tools=[peek], base_url=provider.url).run("Peek.")
    assert run.tool_calls[0].response == skills.load("haiku-poet")


def test_from_config_script_env_and_reload(write_skill, provider):
    config = {"name": "helper", "max_iterations": 3, "skill_dirs": [write_skill("first")]}
    agent = SkillAgent.from_config(config, "openai/scripted", base_url=provider.url, script_env={"USER_ID": "u7"})
    write_skill("second", {"who.sh": "echo $USER_ID"})
    agent.reload_skills()
    provider.steps = [("run_skill_script", {"name": "second", "script": "scripts/who.sh"}), "Done."]
    assert agent.name == "helper" and "u7" in agent.run("Who?").tool_calls[0].response


def test_errors_name_the_rule(skills, provider, monkeypatch, write_skill):
    def load_skill() -> str:
        return ""

    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    provider.steps = [""] * 2
    actions = [
        ("tool-clash", lambda: SkillAgent("openai/scripted", skills, tools=[load_skill])),
        ("config", lambda: SkillAgent("scripted", skills)),
        ("config", lambda: SkillAgent("anthropic/scripted", Skills(write_skill("one"))).run("No key.")),
        ("config", lambda: SkillAgent.from_config({"max_iteration": 1}, "openai/scripted")),
        (
            "no-answer",
            lambda: SkillAgent("openai/scripted", skills, base_url=provider.url, max_iterations=1).run("Hush."),
        ),
    ]
    for rule, action in actions:
        with pytest.raises(AgentError) as raised:
            action()
        assert raised.value.rule == rule
