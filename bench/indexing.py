"""Indexing and search on a folder of PDFs: python -m bench.indexing FOLDER"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import psutil

from bench.harness import PEERS, PINCITE, Command, kill, measure, output, peer_python, table
from bench.peers.stack import MODEL, pages
from pincite.cli.servers import SAMPLE
from pincite_retriever.evaluation.sets import records

TEXT_ONLY = ["--no-ocr", "--space", "minilm"]  # the peers read only text layers
NAMES = {
    "pincite": "Pincite, int8 (hybrid)",
    "whole": "Pincite, with every token embedded",
    "ctranslate2": "PyMuPDF + CTranslate2, int8, + Chroma (vector)",
    "chroma": "PyMuPDF + fastembed, float32, + Chroma (vector)",
    "txtai": "PyMuPDF + txtai, float32 (hybrid)",
    "llamaindex": "LlamaIndex + Hugging Face, float32, + FAISS (vector)",
}
TURNS = 3  # A second's work is easily disturbed, so each stack takes this many turns at the searches.


def queries_from(texts: list[str]) -> list[str]:
    """Runs of 4 to 12 words from the documents. No two are the same, so no cache could help."""
    words, chance = re.findall(r"[^\W\d_]{2,}", " ".join(texts)), random.Random(0)
    return [" ".join(words[at : at + chance.randint(4, 12)]) for at in chance.sample(range(len(words)), 420)]


def seconds_until_keywords(folder: Path, store: Path, finished: Path) -> float:
    """From starting `pincite index` until a cold keyword search has answered from as many chunks as `finished` has."""

    def chunks_in(store: Path) -> int:
        manifest = store / "keywords/watermark.json"
        return int(json.loads(manifest.read_text())["watermark"][0]) if manifest.exists() else 0

    started = time.perf_counter()
    indexing = psutil.Popen([*PINCITE, "index", folder, "--store", store, *TEXT_ONLY], stderr=subprocess.DEVNULL)
    while indexing.poll() is None and chunks_in(store) < chunks_in(finished):
        time.sleep(0.02)
    output([*PINCITE, "search", "the of 1", "--mode", "keyword", "--json", "--store", store])
    seconds = time.perf_counter() - started
    kill(indexing)
    return seconds


def convert_for_ctranslate2() -> None:
    """The converter needs PyTorch, so it has an environment apart from the one that is timed."""
    folder = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface")) / "assets/bench-minilm-ct2"
    if not folder.exists():
        options = ["--model", MODEL, "--quantization", "int8", "--copy_files", "tokenizer.json", "--output_dir", folder]
        output([peer_python("converter").with_name("ct2-transformers-converter"), *options])


def script_for(name: str) -> Command:
    is_ours = name in ("pincite", "whole")
    return [sys.executable if is_ours else peer_python(name), PEERS / f"with_{'pincite' if is_ours else name}.py"]


def index_command(name: str, folder: Path, store: Path) -> Command:
    if name not in ("pincite", "whole"):
        return [*script_for(name), "index", folder, store]
    (settings := store.with_suffix(".toml")).write_text("[index]\ncondense = false")
    return [*PINCITE, "index", folder, "--store", store, *TEXT_ONLY, *(["--config", settings] * (name == "whole"))]


def found_share(name: str, store: Path, questions: list[dict[str, Any]]) -> str:
    """How often an evidence page is among the first five pages, in a search of all the files."""
    rankings = json.loads(
        output([*script_for(name), "rank", store], json.dumps([each["question"] for each in questions]))
    )
    firsts = ([*dict.fromkeys((Path(path).name, page) for path, page in ranking)][:5] for ranking in rankings)
    found = [
        any((each["file"], page) in pages for page in each["pages"])
        for each, pages in zip(questions, firsts, strict=True)
    ]
    return f"{statistics.mean(found):.0%}"


def compare(folder: Path, names: list[str], scratch: Path) -> None:
    texts = [text for _, _, text in pages(folder)]
    queries, labels = json.dumps(queries_from(texts)), folder.with_name("questions.jsonl")
    questions = list(records(labels)) if labels.exists() else []
    for name in names:  # Every stack is warmed alike, so that no download is timed.
        measure(index_command(name, SAMPLE, scratch / f"warm-{name}"))
    runs = {name: measure(index_command(name, folder, scratch / name)) for name in names}
    searches = defaultdict(list)
    for name in names * TURNS:
        searches[name].append(float(output([*script_for(name), "search", scratch / name], queries)))
    figures = {name: (runs[name].seconds, runs[name].peak_mb, statistics.median(searches[name])) for name in names}
    rows = [
        [
            NAMES[name],
            *(
                f"{value:.{digits}f}" + f" ({value / ours:.2f}x)" * (name != "pincite")
                for value, ours, digits in zip(values, figures["pincite"], (1, 0, 2), strict=True)
            ),
            *([found_share(name, scratch / name, questions)] if questions else []),
        ]
        for name, values in figures.items()
    ]
    quality = [f"Hit@5 of {len(questions)} questions"] * bool(questions)
    table([f"{len(texts):,} pages", "Index, s", "Peak memory, MB", "Warm search, ms", *quality], rows)
    if "chroma" in names:
        ready = seconds_until_keywords(folder, scratch / "again", scratch / "pincite")
        print(
            f"\nKeyword search works after {ready:.1f} s: 1/{runs['chroma'].seconds / ready:.0f} of fastembed's time."
        )


def compare_with_scans(folder: Path, scratch: Path) -> None:
    peer: Command = [peer_python("chroma_ocr"), PEERS / "with_ctranslate2.py", "ocr"]
    for files in (SAMPLE, folder):  # The first is to warm both.
        ours = measure([*PINCITE, "index", files, "--store", scratch / f"ours-{files.name}"])
        theirs = measure([*peer, files, scratch / f"theirs-{files.name}"])
    ratios = (
        f"{theirs.seconds:.1f} ({theirs.seconds / ours.seconds:.2f}x)",
        f"{theirs.peak_mb:.0f} ({theirs.peak_mb / ours.peak_mb:.2f}x)",
    )
    rows = [
        ["Pincite, with its defaults", f"{ours.seconds:.1f}", f"{ours.peak_mb:.0f}"],
        ["RapidOCR + CTranslate2 + Chroma", *ratios],
    ]
    table(["With the scans read", "Index, s", "Peak memory, MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", nargs="+", default=["whole", "ctranslate2", "chroma"], choices=list(NAMES)[1:])
    parser.add_argument("--scans", action="store_true", help="time the defaults, beside a peer that runs OCR too")
    options = parser.parse_args()
    convert_for_ctranslate2()
    with tempfile.TemporaryDirectory() as scratch:
        if options.scans:
            compare_with_scans(options.folder, Path(scratch))
        else:
            compare(options.folder, ["pincite", *options.peers], Path(scratch))


if __name__ == "__main__":
    main()
