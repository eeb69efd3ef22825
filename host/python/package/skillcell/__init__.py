"""Agent Skills for Python, with their scripts run inside WebAssembly.

>>> skills = Skills("./skills")
>>> skills.run("unit-converter", "scripts/convert.py", ["26.2", "mi", "km"]).stdout
'26.2 mi = 42.1648 km\\n'
"""

from ._native import VERSION as __version__
from .agent import AgentRun, Chunk, SkillAgent, ToolCall
from .errors import AgentError, NotFoundError, PolicyError, ScriptError, SkillcellError, SkillLoadError
from .policy import Policy
from .report import Denial, FileChange, Report, Requests
from .review import Finding, Need, Review, ScriptCheck
from .server import McpServer
from .skills import Diagnostic, Skill, Skills

__all__ = [
    "AgentError",
    "AgentRun",
    "Chunk",
    "Denial",
    "Diagnostic",
    "FileChange",
    "Finding",
    "McpServer",
    "Need",
    "NotFoundError",
    "Policy",
    "PolicyError",
    "Report",
    "Requests",
    "Review",
    "ScriptCheck",
    "ScriptError",
    "Skill",
    "SkillAgent",
    "SkillLoadError",
    "SkillcellError",
    "Skills",
    "ToolCall",
    "__version__",
]
