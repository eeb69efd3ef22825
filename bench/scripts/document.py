import sys

import docx

count = 200 * int(sys.argv[1])
document = docx.Document()
for number in range(count):
    document.add_paragraph(f"Clause {number} ").add_run("applies").bold = True
for number, row in enumerate(document.add_table(10, 4).rows):
    for cell in row.cells:
        cell.text = str(number)
document.save("terms.docx")
assert len(docx.Document("terms.docx").paragraphs) == count
print("done")
