"""pymupdf4llm with its layout model: takes PDFs as arguments, and prints its CPU seconds and each file's tables."""

import json
import sys
import time
from contextlib import redirect_stdout

import pymupdf4llm

started, tables = time.process_time(), []
with redirect_stdout(sys.stderr):
    for file in sys.argv[1:]:
        pages = json.loads(pymupdf4llm.to_json(file, use_ocr=False))["pages"]
        tables.append([box["table"]["extract"] or [] for page in pages for box in page["boxes"] if box.get("table")])
print(json.dumps({"seconds": time.process_time() - started, "tables": tables}))
