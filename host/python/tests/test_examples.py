"""Runs the examples and the manual's samples, from the repository's root, against a scripted model."""

import os
import re
import subprocess
import sys

import pytest
from conftest import CONVERT, REPOSITORY

EXAMPLES = REPOSITORY / "host/python/examples"
RUST_TOUR = os.environ.get("SKILLCELL_TEST_RUST_TOUR")


def output(*command, **env):
    done = subprocess.run(command, cwd=REPOSITORY, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "tour",
    [
        [sys.executable, EXAMPLES / "guided_tour.py"],
        pytest.param([RUST_TOUR], marks=pytest.mark.skipif(not RUST_TOUR, reason="the Rust example is not built")),
    ],
)
def test_the_guided_tours(tour, provider):
    greet = ("run_skill_script", {"name": "greeter", "script": "scripts/greet.sh"})
    provider.steps = ["Rain.", CONVERT, "About 42.", greet, "Done.", "Frost."]
    printed = output(*tour, "openai/scripted", provider.url)
    for expected in "5 km = 3.10686 mi", "Rain.", "= 42.1648 km", "Hello, Ada.", "poet: Frost.":
        assert expected in printed


@pytest.mark.parametrize(
    ("example", "model"),
    [("with_pydantic_ai.py", "openai-chat:scripted"), ("with_cyclops.py", "openai/gpt-4o")],
)
def test_other_frameworks_take_the_tools(example, model, provider):
    provider.steps = [CONVERT, "About 42 km."]
    env = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "none", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    assert "About 42 km." in output(sys.executable, EXAMPLES / example, model, **env)
    assert "42.1648" in provider.requests[1]["messages"][-1]["content"]
    assert "unit-converter" in provider.requests[0]["messages"][0]["content"]


def test_the_manuals_samples(provider):
    samples = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/python-package.md").read_text(), re.DOTALL)
    provider.steps = [("shoe_size", {"person": "Ada"}), "Size 38.", CONVERT, "About 42 km."]
    scripted = f'"openai/scripted", skills, base_url="{provider.url}"'
    printed = output(sys.executable, "-c", "\n".join(samples).replace('"ollama/qwen3", skills', scripted))
    assert "26.2 mi = 42.1648 km" in printed and "Size 38." in printed and "About 42 km." in printed
