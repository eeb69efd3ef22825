"""`validate` beside skills-ref, the specification's reference validator.

With $SKILLS_CORPUS set, every skill under that folder is compared too.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from skills_ref import validate


def skill(name="tides", description="Reads tide tables.", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\nBody\n"


def is_valid(skillcell, folder):
    done = subprocess.run([skillcell, "validate", folder, "--json"], capture_output=True, check=False)
    assert json.loads(done.stdout)["valid"] == (done.returncode == 0)
    return done.returncode == 0


AGREED = [
    skill(),
    skill().replace("\n", "\r\n"),
    skill(description="x" * 1024),
    skill(description="x" * 1025),
    skill(description="Use when: sailing"),
    skill(description='""'),
    skill("Tides"),
    skill("waves"),
    skill(more="version: 1\n"),
    skill(more="name: tides\n"),
    skill(more="metadata:\n  a:\n    b: 1\n"),
    skill(more="allowed-tools:\n  - Read\n"),
    skill(more="compatibility:\n  - linux\n"),
    skill(more=f"compatibility: {'x' * 501}\n"),
    "\n" + skill(),
    "---\ndescription: x\n---\n",
    "---\n- x\n---\n",
]
# As docs/skills.md lists them: the file, and whether we accept it.
DIFFERENT = [
    (skill(more="metadata: {author: harbour}\n"), True),
    (skill(description="&text Reads tides.", more="license: *text\n"), True),
    ("\ufeff" + skill(), True),
    (skill(description='"ebb --- flood"'), True),
    (skill(description="ebb --- flood", more="version: 1\n"), False),
]


@pytest.mark.parametrize("text", AGREED, ids=range(len(AGREED)))
def test_agreement(skillcell, write, text):
    folder = write({"tides/SKILL.md": text}) / "tides"
    assert is_valid(skillcell, folder) == (not validate(folder))


@pytest.mark.parametrize(("text", "accepted"), DIFFERENT, ids=range(len(DIFFERENT)))
def test_documented_difference(skillcell, write, text, accepted):
    folder = write({"tides/SKILL.md": text}) / "tides"
    assert (is_valid(skillcell, folder), not validate(folder)) == (accepted, not accepted)


@pytest.mark.skipif("SKILLS_CORPUS" not in os.environ, reason="needs a folder of public skills")
def test_corpus(skillcell):
    folders = [path.parent for path in Path(os.environ["SKILLS_CORPUS"]).rglob("SKILL.md")]
    verdicts = [(folder, is_valid(skillcell, folder), validate(folder)) for folder in folders]
    different = [(folder, ours, errors) for folder, ours, errors in verdicts if ours != (not errors)]
    print(f"{len(folders)} skills, {sum(ours for _, ours, _ in verdicts)} valid, {len(different)} different")
    assert [item for item in different if not (item[1] and "flow" in item[2][0])] == []
