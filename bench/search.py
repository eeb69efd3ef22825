#!/usr/bin/env python3
"""Count how often `search_skills` puts the right skill in its top five, and time it.

    bench/search.py FOLDER TASKS... [--skillcell BIN]

TASKS are files in bench/search-tasks. For development.tsv and held-out.tsv, FOLDER holds clones of
these GitHub repositories: anthropics/skills, openai/skills, alirezarezvani/claude-skills,
obra/superpowers, getsentry/skills, JimLiu/baoyu-skills, NVIDIA/skills,
ComposioHQ/awesome-claude-skills, wshobson/agents, expo/skills, MiniMax-AI/skills, mattpocock/skills,
mitsuhiko/agent-stuff. other-repositories.tsv names its own.
"""

import argparse
import statistics
import time
from pathlib import Path

from harness import Client


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--skillcell", default="target/release/skillcell")
    parser.add_argument("--misses", action="store_true", help="print each request that failed")
    args = parser.parse_args()
    for path in args.tasks:
        with Client([args.skillcell, "serve", args.folder]) as client:
            measure(client, path, args.misses)


def measure(client: Client, path: Path, show_misses: bool) -> None:
    tasks = [line.split("\t") for line in path.read_text().splitlines() if not line.startswith("#")]
    found, times = 0, []
    for skill, task in tasks:
        started = time.perf_counter()
        result = client.ask("tools/call", {"name": "search_skills", "arguments": {"query": task}})
        times.append((time.perf_counter() - started) * 1000)
        if skill in [match["name"] for match in result["structuredContent"]["skills"][:5]]:
            found += 1
        elif show_misses:
            print(f"missed {skill}: {task}")
    print(
        f"{path.name}: {found} of {len(tasks)} ({found / len(tasks):.1%}); first search {times[0]:.0f} ms,"
        f" then {statistics.median(times):.1f} ms; {client.memory_mib():.0f} MiB"
    )


if __name__ == "__main__":
    main()
