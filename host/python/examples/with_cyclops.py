"""Skills as the tools of a Cyclops agent: python with_cyclops.py openai/MODEL"""

import sys

from cyclops import Agent, AgentConfig
from cyclops.toolkit import tool
from skillcell import Skills

skills = Skills("./skills")
config = AgentConfig(model=sys.argv[1], system_prompt=skills.prompt())
agent = Agent(config, tools=[tool(function) for function in skills.tools()])
print(agent.run("How far is 26.2 miles in kilometres?"))
