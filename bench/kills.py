"""Kills indexing at random moments, and checks what is left: python -m bench.kills [KILLS]"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pincite
from bench.harness import PINCITE

WORDS = ["comet", "refund", "oven", "chain", "ladder", "walrus", "tide", "invoice", "brake", "lantern", "pepper"]


def contents(store: pincite.Store) -> object:
    """All that a search could tell apart: the chunks with their vectors, and what each index gives back."""
    sql = """SELECT path, line, text, vector FROM chunks JOIN documents ON documents.id = document_id
             LEFT JOIN embeddings ON chunk_id = chunks.id LEFT JOIN vectors ON vectors.id = vector_id ORDER BY 1, 2"""
    found = [store.search(" ".join(WORDS), k=1000, mode=mode).hits for mode in ("keyword", "vector")]
    scores = [sorted((hit.path, hit.line, round(hit.score, 3)) for hit in hits) for hits in found]
    return store.catalog.database.rows(sql), scores


def held(store: pincite.Store) -> dict[str, str]:
    sql = "SELECT path, group_concat(text, char(10)) FROM chunks JOIN documents d ON d.id = document_id GROUP BY 1"
    return dict(store.catalog.database.rows(sql))


def run(kills: int) -> int:
    """Returns how many of the kills met a run that had not finished."""
    chance, landed = random.Random(0), 0
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch, "docs").resolve(), Path(scratch, "store")
        folder.mkdir()
        command, longest = [*PINCITE, "index", folder, "--store", home], 0.6
        for number in range(kills):
            if number % 5 == 0:  # now and then, a kill meets a store's very first run
                home = command[-1] = Path(scratch, f"store{number}")
            for file in (folder / f"{each}.md" for each in chance.sample(range(24), 10)):
                file.unlink(missing_ok=True)
                if chance.random() < 0.8:
                    file.write_text("\n".join(f"# {each}\n{' '.join(chance.choices(WORDS, k=8))}" for each in range(3)))
            before = {}
            if home.exists():
                with pincite.open(home) as store:
                    before = held(store)
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(chance.uniform(0.05, longest))
            running = process.poll() is None
            process.kill()
            process.wait()
            landed += running
            longest *= 1.02 if running else 0.85  # so that the moments cover a whole run, on any machine

            with pincite.open(home) as store, pincite.open(Path(scratch, f"fresh{number}")) as fresh:
                now, after = {str(file): file.read_text() for file in folder.iterdir()}, held(store)
                for path in {*before, *after}:  # each is whole, as it was or as it now is
                    assert after.get(path) in (before.get(path), now.get(path)), f"kill {number} damaged {path}"
                assert len(store.search("0 1 2", k=1000, mode="keyword").hits) == 3 * len(after), f"kill {number}"
                assert store.index(folder).complete and fresh.index(folder).complete
                assert contents(store) == contents(fresh), f"after kill {number}, it differs from a fresh build"
    return landed


if __name__ == "__main__":
    wanted = int(sys.argv[1]) if sys.argv[1:] else 230
    print(f"{run(wanted)} of {wanted} kills met a running index. Nothing was lost, and each store equals a fresh one.")
