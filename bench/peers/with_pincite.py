"""Pincite's own hybrid search, timed in the same frame as its peers'."""

from stack import main

import pincite

if __name__ == "__main__":
    main(lambda folder, store: pincite.open(store).index(folder), lambda store: pincite.open(store).search)
