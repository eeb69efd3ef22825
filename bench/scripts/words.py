import argparse
import json
import pathlib
import re

parser = argparse.ArgumentParser(description="Counts words.")
parser.add_argument("--text", required=True)
words = re.findall(r"\w+", parser.parse_args().text)
print(json.dumps({"by": pathlib.Path(__file__).stem, "count": f"{len(words)} words"}))
