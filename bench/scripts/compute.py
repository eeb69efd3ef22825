"""Pure bytecode (`loop`), or the dictionaries, strings and sorting of real scripts (`mixed`)."""

import collections
import json
import re
import sys


def loop() -> int:
    total = 0
    for number in range(6_000_000):
        total = (total + number * 7) % 1_000_003
    return total


def mixed() -> int:
    records = [{"id": number, "text": f"item {number % 977} of batch {number % 31}"} for number in range(100_000)]
    counts: collections.Counter[str] = collections.Counter()
    for record in json.loads(json.dumps(records)):
        counts.update(re.findall(r"\w+", record["text"]))
    return len(sorted(records, key=lambda record: str(record["text"]))) + len(counts)


print("done", {"loop": loop, "mixed": mixed}[sys.argv[1]]())
