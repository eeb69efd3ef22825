import openpyxl

sheet = openpyxl.Workbook().active
sheet.append(["eggs", 12])
print(sum(1 for row in sheet.iter_rows() for _ in row), "cells")
