"""`make docs`: writes the manual's tables of columns, and of the benchmarks' stored figures."""

import re
import sys
from pathlib import Path

from bufferlab.base.errors import LabError
from bufferlab.bench.stored import update_pages
from bufferlab.model.metrics import markdown_table

page = Path("docs/results.md")
table = re.compile(r"^\| columns \| meaning .*(\n\|.*)*", re.M)
page.write_text(table.sub(lambda _: markdown_table(), page.read_text()))
try:
    update_pages(Path("docs"), Path("results/bench"))
except LabError as error:
    sys.exit(error.explain())
