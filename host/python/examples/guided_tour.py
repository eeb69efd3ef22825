"""A tour of the package, from finding skills to an agent that uses them.

    pip install mcp
    python host/python/examples/guided_tour.py ollama/qwen3 [BASE_URL]

Without a model it stops after the steps that need none.
"""

import asyncio
import sys

from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client
from skillcell import SkillAgent, Skills, ToolCall

SKILLS = "./skills"


async def call_over_mcp(url: str) -> None:
    async with streamable_http_client(url) as (read, write, *_), ClientSession(read, write) as session:
        await session.initialize()
        arguments = {"name": "unit-converter", "script": "scripts/convert.py", "args": ["5", "km", "mi"]}
        print((await session.call_tool("run_skill_script", arguments)).content)


def main(model: str | None = None, base_url: str | None = None) -> None:
    print("1. Discover")
    skills = Skills(SKILLS)
    for skill in skills:
        print(f"{skill.name} is in {skill.path}")

    print("\n2. The catalog, for a system prompt", skills.prompt(), sep="\n")

    print("\n3. Load one skill", skills.load("haiku-poet"), sep="\n")

    print("\n4. Call it from an MCP client")
    with skills.mcp_server().serve_http() as url:
        asyncio.run(call_over_mcp(url))

    if model is None:
        return

    print("\n5. Run an agent")
    agent = SkillAgent(model, skills, base_url=base_url)
    print(agent.run("Write a haiku about rain.").answer)

    print("\n6. Stream one, and see it use a script")
    for chunk in agent.stream("How far is 26.2 miles in kilometres?"):
        if isinstance(chunk.content, ToolCall):
            print(f"[{chunk.content.name}: {chunk.content.response.strip()}]")
        else:
            print("\n" if chunk.phase == "done" else chunk.content, end="", flush=True)

    print("\n7. Give scripts context that the model neither sees nor chooses")
    agent = SkillAgent(model, Skills("./host/examples/skills"), base_url=base_url, script_env={"USER_NAME": "Ada"})
    for call in agent.run("Greet me.").tool_calls:
        print(f"[{call.name}: {call.response.strip()}]")

    print("\n8. Make an agent from plain data")
    config = {"name": "poet", "system_message": "Be brief.", "max_iterations": 4, "skill_dirs": [SKILLS]}
    agent = SkillAgent.from_config(config, model, base_url=base_url)
    print(f"{agent.name}: {agent.run('Write a haiku about frost.').answer}")


if __name__ == "__main__":
    main(*sys.argv[1:])
