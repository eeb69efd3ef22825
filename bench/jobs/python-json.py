import json

with open("events.jsonl") as file:
    print(sum(json.loads(line)["size"] for line in file))
