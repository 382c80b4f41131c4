"""How exactly and how fast tables are found in PDFs, beside pymupdf4llm: python -m bench.tables DATA

DATA/tables holds docs/*.pdf and tables.jsonl, which has one labelled table on each line. The measure is that of the
ICDAR 2013 table competition: each cell with text is paired with its nearest neighbours to the right and below.
"""

import argparse
import json
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise, product
from pathlib import Path
from statistics import harmonic_mean, mean

from bench.harness import PEERS, output, peer_python, table
from pincite_indexer.readers import pdf
from pincite_indexer.tables import Cell, Table
from pincite_indexer.types import File

Pairs = Counter[tuple[str, str, str]]


def neighbours(cells: Iterable[Cell]) -> Pairs:
    rows, columns = defaultdict(dict), defaultdict(dict)
    for number, cell in enumerate(cells):
        if text := "".join(filter(str.isalnum, unicodedata.normalize("NFKC", cell.text or ""))).lower():
            for y, x in product(range(cell.row, cell.row + cell.rows), range(cell.column, cell.column + cell.columns)):
                rows[y][x] = columns[x][y] = number, text
    pairs = {
        (direction, line[one], line[other])
        for direction, lines in (("right", rows), ("below", columns))
        for line in lines.values()
        for one, other in pairwise(sorted(line))
        if line[one] != line[other]
    }
    return Counter((direction, one[1], other[1]) for direction, one, other in pairs)


def f1(truth: list[Pairs], found: list[list[Table]]) -> str:
    """Precision and recall are averaged over the files, so a missed or an invented table counts."""
    precisions, recalls = [], []
    for wanted, tables in zip(truth, found, strict=True):
        got = sum((neighbours(each.cells()) for each in tables), Counter())
        precisions.append((wanted & got).total() / (got.total() or 1))
        recalls.append((wanted & got).total() / wanted.total())
    return f"{harmonic_mean([mean(precisions), mean(recalls)]):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "tables"
    files = sorted((folder / "docs").glob("*.pdf"))
    labelled: dict[str, Pairs] = defaultdict(Counter)
    for each in map(json.loads, (folder / "tables.jsonl").read_text("utf-8").splitlines()):
        labelled[each["file"]] += neighbours(Cell(**cell, box=None) for cell in each["cells"])
    truth = [labelled[file.name] for file in files]

    started = time.process_time()
    documents = [list(pdf.read(File(file))) for file in files]
    seconds = time.process_time() - started
    ours = [[span.table for part in parts for span in part.spans if span.table] for parts in documents]
    peer = json.loads(output([peer_python("pymupdf4llm"), PEERS / "with_pymupdf4llm.py", *files]))
    theirs = [list(map(Table, grids)) for grids in peer["tables"]]

    pages = sum(map(len, documents))
    table(
        ["Reader", "F1", "F1 on the half not used for tuning", "Pages a CPU second"],
        [
            [name, f1(truth, found), f1(truth[1::2], found[1::2]), f"{pages / took:.1f}"]
            for name, found, took in (("Pincite", ours, seconds), ("pymupdf4llm", theirs, peer["seconds"]))
        ],
    )


if __name__ == "__main__":
    main()
