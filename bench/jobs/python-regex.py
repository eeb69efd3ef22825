import re

failure = re.compile(r'^(\S+) \S+ "GET (\S+)" [45]\d\d')
with open("access.log") as file:
    print(len({found[1] for line in file if (found := failure.match(line))}))
