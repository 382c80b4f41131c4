"""Text that is in no file, with metadata to filter on: python examples/tickets.py"""

import tempfile

import pincite

TICKETS = [
    ("The printer on the second floor is jammed.", {"team": "it", "open": True}),
    ("We need a quote for a new colour printer.", {"team": "buying", "open": True}),
    ("The copier ate a page, and shows error 41.", {"team": "it", "open": False}),
]

with tempfile.TemporaryDirectory() as folder, pincite.open(folder) as store:
    for number, (text, metadata) in enumerate(TICKETS, 1):
        store.add(f"tickets/{number}", text, metadata)
    for hit in store.search("paper stuck in the machine", metadata={"team": "it"}).hits:
        print(hit.path, hit.text)
