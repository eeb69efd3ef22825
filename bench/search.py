#!/usr/bin/env python3
"""Count how often search puts the right skill in its top five.

    bench/search.py FOLDER [--skillcell BIN]

FOLDER holds clones of these GitHub repositories: anthropics/skills, openai/skills,
alirezarezvani/claude-skills, obra/superpowers, getsentry/skills, JimLiu/baoyu-skills, NVIDIA/skills,
ComposioHQ/awesome-claude-skills, wshobson/agents, expo/skills, MiniMax-AI/skills, mattpocock/skills,
mitsuhiko/agent-stuff.
"""

import argparse
import json
import subprocess
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--skillcell", default="target/release/skillcell")
    args = parser.parse_args()
    for name in ("search-tasks.tsv", "search-held-out.tsv"):
        measure(args, Path(__file__).with_name(name))


def measure(args: argparse.Namespace, path: Path) -> None:
    lines = path.read_text().splitlines()
    tasks = [line.split("\t") for line in lines if not line.startswith("#")]

    found = []
    for skill, task in tasks:
        command = [args.skillcell, "search", "--json", "--limit=5", "--skills", args.folder, "--", task]
        results = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["skills"]
        found.append(skill in [result["name"] for result in results])
        if not found[-1]:
            print(f"missed {skill}: {task}")
    print(f"{path.name}: {sum(found)} of {len(found)} ({sum(found) / len(found):.0%})")


if __name__ == "__main__":
    main()
