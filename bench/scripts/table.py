import sys

import pandas as pd

rows = 20_000 * int(sys.argv[1])
with open("orders.csv", "w") as file:
    file.write("shop,cents,weight,day\n")
    file.writelines(f"shop {n % 7},{n * 1000},{n / 8},2026-03-{n % 28 + 1:02}\n" for n in range(rows))
orders = pd.read_csv("orders.csv", parse_dates=["day"])
totals = orders.groupby("shop").agg(cents=("cents", "sum"), weight=("weight", "mean"), day=("day", "max"))
with pd.ExcelWriter("orders.xlsx") as workbook:
    totals.to_excel(workbook, sheet_name="totals")
    orders.head(rows // 40).to_excel(workbook, sheet_name="orders")
assert pd.read_excel("orders.xlsx").cents.sum() == 500 * rows * (rows - 1)
print("done")
