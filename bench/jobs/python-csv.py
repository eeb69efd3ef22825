import csv
from collections import Counter

with open("sales.csv", newline="") as file:
    print(Counter(row[1] for row in csv.reader(file)).most_common(5))
