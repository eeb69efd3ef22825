"""The exceptions. A script that fails raises none of them: see `Report`."""


class SkillcellError(Exception):
    """The base of them all. `rule` names what was broken, such as `unknown-skill`."""

    def __init__(self, message: str, rule: str) -> None:
        super().__init__(message, rule)
        self.rule = rule

    def __str__(self) -> str:
        return f"{self.args[0]} [{self.rule}]"


class SkillLoadError(SkillcellError, ValueError):
    """A root or a file cannot be read, or, with `strict`, a skill breaks the specification."""


class NotFoundError(SkillcellError, LookupError):
    """There is no such skill, file or script."""


class PolicyError(SkillcellError, ValueError):
    """A setting is malformed, or a path leads out of its skill."""


class ScriptError(SkillcellError):
    """A script could not be started."""


class AgentError(SkillcellError):
    """The agent's settings or its provider failed, or its model never answered."""
