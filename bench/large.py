"""Time and memory as folders grow: python -m bench.large FOLDER..."""

import sys
import tempfile
from pathlib import Path

import pincite
from bench.harness import PINCITE, measure, table


def main(folders: list[Path]) -> None:
    rows = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as home:
            run = measure([*PINCITE, "index", folder, "--store", home])
            with pincite.open(home) as store:
                text = store.catalog.database.value("SELECT total(length(text)) FROM chunks") / 1e6
        rows.append(
            [folder.name, f"{text:.1f}", f"{run.seconds:.0f}", f"{run.seconds / text:.1f}", f"{run.peak_mb:.0f}"]
        )
    table(["Folder", "Text, MB", "Seconds", "Seconds for each MB", "Peak memory, MB"], rows)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
