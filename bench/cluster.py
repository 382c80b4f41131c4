"""Indexing on Ray beside indexing here, on the same cores: python -m bench.cluster FOLDER [RUNS]"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pincite
from bench.engines import RAY_ENVIRONMENT, RayCluster
from bench.harness import PINCITE, kill, measure, table


def contents(store: pincite.Store) -> list[object]:
    """Every chunk with all that is stored of it and its vectors, and every page's state, without their IDs."""
    chunks = """SELECT path, page, place, line, headings, context, text, boxes, marks, picture, space_id, vector
                FROM chunks JOIN documents ON documents.id = document_id LEFT JOIN embeddings ON chunk_id = chunks.id
                LEFT JOIN vectors ON vectors.id = vector_id ORDER BY path, chunks.id, space_id"""
    pages = """SELECT path, digest, language, label, documents.error, page, state, hash
               FROM documents LEFT JOIN pages ON documents.id = document_id ORDER BY path, page"""
    return [store.catalog.database.rows(sql) for sql in (chunks, pages)]


def write_notes(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for number in range(200):
        (folder / f"{number}.txt").write_text(f"Note {number}.")
    return folder


def main(folder: str, runs: int) -> None:
    os.environ |= RAY_ENVIRONMENT
    times: dict[str, list[float]] = {"Local": [], "Ray": [], "Ray, with a node killed after 6 s": []}
    with tempfile.TemporaryDirectory() as scratch:
        stores: list[Path] = []

        def index(name: str, *options: str, midway: object = None) -> None:
            stores.append(Path(scratch, str(len(stores))))
            started = time.perf_counter()
            command = [*PINCITE, "index", folder, "--store", stores[-1], *options]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                if midway:
                    time.sleep(6)
                    assert process.poll() is None, "the run ended before the kill"
                    kill(midway)
            assert process.returncode == 0
            times[name].append(time.perf_counter() - started)

        for run in range(runs):  # in turn, since a machine's speed drifts
            index("Local")  # with no cluster running
            with RayCluster() as cluster:
                notes, warm = write_notes(Path(scratch, "notes")), Path(scratch, f"warm{run}")
                measure([*PINCITE, "index", notes, "--store", warm, "--ray", cluster.address])  # nodes get the model
                index("Ray", "--ray", cluster.address)
                if run == runs - 1:
                    index("Ray, with a node killed after 6 s", "--ray", cluster.address, midway=cluster.nodes[0])
        found = []
        for store in stores:
            with pincite.open(store) as opened:
                found.append(contents(opened))
    local = median(times["Local"])
    rows = [
        [name, ", ".join(f"{run:.1f}" for run in each), f"{median(each) / local:.2f}"] for name, each in times.items()
    ]
    table(["A head and two nodes of one CPU", "Seconds, each run", "The median, over the local one"], rows)
    assert all(each == found[0] for each in found), "a store differs from the local one"


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 3)
