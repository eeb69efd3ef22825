import io

import pypdf

writer, document = pypdf.PdfWriter(), io.BytesIO()
writer.add_blank_page(200, 100)
writer.write(document)
print(len(pypdf.PdfReader(document).pages), "page")
