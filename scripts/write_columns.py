"""`make docs`: puts the declared metrics into the table in docs/results.md."""

import re
from pathlib import Path

from bufferlab.model.metrics import markdown_table

page = Path("docs/results.md")
table = re.compile(r"^\| column \| unit .*(\n\|.*)*", re.M)
page.write_text(table.sub(lambda _: markdown_table(), page.read_text()))
