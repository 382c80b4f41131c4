"""Indexing 10,000 notes cut from a folder of PDFs, then syncing them unchanged: python -m bench.syncing FOLDER"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.harness import PINCITE
from bench.peers.stack import pages


def main(folder: Path) -> None:
    words, chance = " ".join(text for _, _, text in pages(folder)).split(), random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        for number, start in enumerate(chance.sample(range(len(words) - 150), 10_000)):
            note = Path(scratch, "notes", str(number // 100), f"{number}.txt")
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(" ".join(words[start : start + 150]), "utf-8")
        times = []
        for _ in range(4):
            started = time.perf_counter()
            subprocess.run(
                [*PINCITE, "index", "notes", "--store", "store"], cwd=scratch, capture_output=True, check=True
            )
            times.append(time.perf_counter() - started)
    again = statistics.median(times[1:])
    print(f"The first run took {times[0]:.1f} s, and a sync {again:.2f} s: {again / times[0]:.2%}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
