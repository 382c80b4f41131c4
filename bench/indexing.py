"""Indexing and search on a folder of PDFs: python -m bench.indexing FOLDER"""

import argparse
import json
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import pincite
from bench.harness import PEERS, PINCITE, Command, measure, output, peer_python, table
from bench.peers.stack import pages
from pincite.cli.servers import SAMPLE

TEXT_ONLY = ["--no-ocr", "--space", "minilm"]  # the peers read only text layers
NAMES = {
    "pincite": "Pincite (hybrid)",
    "chroma": "PyMuPDF + fastembed + Chroma (vector)",
    "txtai": "PyMuPDF + txtai (hybrid)",
    "llamaindex": "LlamaIndex + Hugging Face + FAISS (vector)",
}


def queries_from(texts: list[str]) -> list[str]:
    """Runs of 4 to 12 words from the documents. No two are the same, so no cache could help."""
    words, chance = re.findall(r"[^\W\d_]{2,}", " ".join(texts)), random.Random(0)
    return [" ".join(words[at : at + chance.randint(4, 12)]) for at in chance.sample(range(len(words)), 420)]


def seconds_until_keywords(folder: Path, store: Path) -> float:
    """From starting `pincite index` until a cold `pincite search` gives what it will give at the end."""
    search: Command = [*PINCITE, "search", "the of 1", "--mode", "keyword", "--json", "--store", store]
    started = time.perf_counter()
    with subprocess.Popen(
        [*PINCITE, "index", folder, "--store", store, *TEXT_ONLY], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as indexing:
        answers = []
        stamp, seen = store / "keywords" / "watermark.json", ""
        while indexing.poll() is None:
            if stamp.exists() and seen != (seen := stamp.read_text()):
                answers.append((output(search), time.perf_counter() - started))
            time.sleep(0.01)
    final = output(search)
    return next(seconds for answer, seconds in answers if answer == final)


def share_embedded(texts: list[str], store: Path) -> float:
    """The share of the pages' letters that are in a chunk with a vector. Running heads are the rest."""

    def letters(texts: list[str]) -> Counter[str]:
        return Counter(filter(str.isalpha, unicodedata.normalize("NFKC", "".join(texts))))

    with closing(sqlite3.connect(store / "catalog.sqlite")) as catalog:
        rows = catalog.execute(
            "SELECT text FROM chunks WHERE text NOT NULL AND id IN (SELECT chunk_id FROM embeddings)"
        )
        return (letters([text for (text,) in rows]) & letters(texts)).total() / letters(texts).total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", nargs="+", default=list(NAMES)[1:], choices=list(NAMES)[1:])
    parser.add_argument("--runs", type=int, default=3, help="of Pincite and Chroma; the slow peers run once")
    parser.add_argument("--with-scans", action="store_true", help="also time Pincite with its defaults")
    options = parser.parse_args()
    texts = [text for _, _, text in pages(options.folder)]
    queries = json.dumps(queries_from(texts))
    pythons = {"pincite": Path(sys.executable)} | {peer: peer_python(peer) for peer in options.peers}
    pincite.embed(pincite.EmbedRequest("", "minilm", "so that the model is on disk"))
    for peer in options.peers:  # likewise, lest a download be timed
        with tempfile.TemporaryDirectory() as scratch:
            measure([pythons[peer], PEERS / f"with_{peer}.py", "index", SAMPLE, Path(scratch, peer)])

    results: dict[str, list[tuple[float, float, float]]] = {name: [] for name in pythons}
    keywords = []
    for number in range(options.runs):
        with tempfile.TemporaryDirectory() as scratch:
            timed = {name: python for name, python in pythons.items() if not number or name in ("pincite", "chroma")}
            scripts = {name: [python, PEERS / f"with_{name}.py"] for name, python in timed.items()}
            runs, searches = {}, defaultdict(list)
            for name, script in scripts.items():
                own: Command = [*PINCITE, "index", options.folder, "--store", Path(scratch, name), *TEXT_ONLY]
                runs[name] = measure(
                    own if name == "pincite" else [*script, "index", options.folder, Path(scratch, name)]
                )
            for name in [
                *scripts,
                *["pincite", "chroma"] * 2 * ("chroma" in scripts),
            ]:  # a second's work is easily disturbed
                searches[name].append(float(output([*scripts[name], "search", Path(scratch, name)], queries)))
            for name, run in runs.items():
                results[name].append((run.seconds, run.peak_mb, statistics.median(searches[name])))
            keywords.append(seconds_until_keywords(options.folder, Path(scratch, "again")))
            share = share_embedded(texts, Path(scratch, "pincite"))

    medians = {
        name: [statistics.median(column) for column in zip(*runs, strict=True)] for name, runs in results.items()
    }
    rows = [
        [
            NAMES[name],
            *(
                f"{value:.{digits}f}" + f" ({value / ours:.2f}x)" * (name != "pincite")
                for value, ours, digits in zip(values, medians["pincite"], (1, 0, 2), strict=True)
            ),
        ]
        for name, values in medians.items()
    ]
    if options.with_scans:
        with tempfile.TemporaryDirectory() as scratch:
            whole, theirs = measure([*PINCITE, "index", options.folder, "--store", scratch]), medians["chroma"]
        rows.append(
            ["Pincite with its defaults, which read the scans", f"{whole.seconds:.1f}", f"{whole.peak_mb:.0f}", ""]
        )
        ratios = [f"{theirs[0] / whole.seconds:.2f}x", f"{theirs[1] / whole.peak_mb:.2f}x"]
        rows.append(["The peer, beside that", *ratios, ""])
    table([f"{len(texts):,} pages", "Index, s", "Peak memory, MB", "Warm search, ms"], rows)
    ready, fastest = statistics.median(keywords), min(medians[peer][0] for peer in options.peers)
    print(f"\nKeyword search works after {ready:.2f} s: 1/{fastest / ready:.0f} of the fastest peer's indexing time.")
    print(f"{share:.1%} of the pages' letters are embedded.")


if __name__ == "__main__":
    main()
