"""The same job with a store, which keeps its work: python examples/ask.py [FOLDER] [QUESTION]"""

import sys
from pathlib import Path

import pincite

folder = sys.argv[1] if sys.argv[1:] else Path(__file__).parent.parent / "pincite/sample"
question = sys.argv[2] if sys.argv[2:] else "how long does a refund take?"

with pincite.open("example-store") as store:
    store.index(folder, spaces=["minilm"])  # a second run reads only what has changed
    answer = store.ask(question)
    print(answer.answer or "No answer found.")
    for citation in answer.citations:
        print(f"[{citation.number}] {citation.citation}, in the boxes {citation.quote_boxes}")
