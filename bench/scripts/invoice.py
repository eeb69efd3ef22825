import sys

import PIL.Image
from reportlab.platypus import Image, Paragraph, SimpleDocTemplate, Table

PIL.Image.radial_gradient("L").convert("RGB").save("logo.png")
lines = [[f"item {row}", row, row * 3] for row in range(12 * int(sys.argv[1]))]
grid = Table(lines, style=[("GRID", (0, 0), (-1, -1), 1, "black")])
SimpleDocTemplate("invoice.pdf").build([Paragraph("An <b>invoice</b>"), Image("logo.png", 99, 99), grid])
print("done")
