"""Skills as the tools of a pydantic-ai agent: python with_pydantic_ai.py openai-chat:MODEL"""

import sys

from pydantic_ai import Agent
from skillcell import Skills

skills = Skills("./skills")
agent = Agent(sys.argv[1], instructions=skills.prompt(), tools=skills.atools())
print(agent.run_sync("How far is 26.2 miles in kilometres?").output)
