"""OCR beside RapidOCR, and picture models beside transformers: python -m bench.pictures linn|ocr|siglip|dinov2 DATA"""

import argparse
import json
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import pincite
from bench.harness import PEERS, output, peer_python, table
from bench.precision import unit
from pincite_gateway.engine.card import BUILT_IN
from pincite_gateway.ruler import Ruler
from pincite_indexer.types import Source
from pincite_indexer.workers.jobs import ReadJob, read_file
from pincite_indexer.workers.local import LocalWorkers
from pincite_indexer.workers.scanning import ScanJob, scan_page
from pincite_retriever.evaluation.sets import records

LINN_SCANS = ["linn", "ccitt", "jbig2", "skew", "rotated_skew", "cardinal"]
SPACES = {"siglip": "siglip", "dinov2": "dinov2-small"}


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", text.lower()))


def linn(data: Path, store: pincite.Store) -> None:
    truth = words((data / "pdf-scans/linn.txt").read_text("utf-8"))
    store.index(*(data / f"pdf-scans/{name}.pdf" for name in LINN_SCANS), spaces=["minilm"])
    sql = "SELECT path, page, group_concat(text, ' ') FROM chunks JOIN documents d ON d.id = document_id GROUP BY 1, 2"
    rows = store.catalog.database.rows(sql)
    found = [(words(text) & truth).total() / truth.total() for _, _, text in rows]
    print(f"On each of the {len(found)} pages, OCR finds from {min(found):.1%} to {max(found):.1%} of the words.")


def ocr(data: Path, store: pincite.Store, every: int) -> None:
    """Both sides start their processes, draw the pages and read them inside the timing."""
    files = sorted((data / "pdf-questions/docs").iterdir())
    readings = [
        read_file(ReadJob(Source(str(file), file.stat().st_size, file.stat().st_mtime_ns), Ruler(256)))
        for file in files
    ]
    jobs = [ScanJob(reading.source, page, "", True) for reading in readings for page in reading.unread][::every]
    started = time.perf_counter()
    scans = [scan for _, scan in LocalWorkers(store.gateway).run(scan_page, jobs)]
    ours = [word[4] for scan in scans if not isinstance(scan, str) for line in scan.lines for word in line]
    our_seconds, started = time.perf_counter() - started, time.perf_counter()
    theirs = json.loads(
        output(
            [peer_python("rapidocr"), PEERS / "with_rapidocr.py"],
            json.dumps([[job.source.path, job.page] for job in jobs]),
        )
    )
    their_seconds = time.perf_counter() - started
    # A misread is a "word" too, so count also those that the set's text layers have.
    real = words(" ".join(chunk.text or "" for reading in readings for chunk in reading.chunks))
    rows = [
        [
            name,
            f"{seconds:.0f} ({seconds / our_seconds:.2f}x)",
            found.total(),
            sum(count for word, count in found.items() if word in real),
        ]
        for name, seconds, found in [
            ("Pincite", our_seconds, words(" ".join(ours))),
            ("RapidOCR", their_seconds, words(" ".join(theirs))),
        ]
    ]
    table([f"OCR of {len(jobs)} pages", "Seconds", "Words", "Known words"], rows)


def picture_model(data: Path, store: pincite.Store, space: str) -> None:
    folder, card = data / "photos-clothing", BUILT_IN[space]
    files = sorted((folder / "images").iterdir())
    label = {each["file"]: each["labels"][0] for each in records(folder / "labels.jsonl")}
    classes = np.array([label[file.name] for file in files])
    captions = [each["caption"] for each in records(data / "photos-captioned/captions.jsonl")]
    texts = [*sorted(set(label.values())), *captions[:100]] if card.window else []
    store.gateway.embed_documents(space, [files[0].read_bytes()])
    started = time.perf_counter()
    ours = store.gateway.embed_documents(space, [file.read_bytes() for file in files]).matrix
    our_seconds, saved = time.perf_counter() - started, store.folder / "out.npz"
    peer = [peer_python("reference"), PEERS / "with_transformers.py", card.model, str(card.revision)]
    their_seconds = float(output([*peer, folder / "images", saved], json.dumps(texts)))
    theirs = unit(np.load(saved)["pictures"])
    rows = []
    for name, vectors, seconds in [("Pincite", ours, our_seconds), ("transformers", theirs, their_seconds)]:
        nearest = (vectors @ vectors.T - 2 * np.eye(len(files))).argmax(axis=1)
        cosine, same = (vectors * theirs).sum(axis=1).mean(), (classes[nearest] == classes).mean()
        rows.append(
            [name, f"{len(files) / seconds:.1f} ({seconds / our_seconds:.2f}x)", f"{cosine:.4f}", f"{same:.1%}"]
        )
    table([f"`{space}`", "Photos a second", "Cosine to transformers", "Nearest is of the same class"], rows)
    if texts:
        requests = (pincite.EmbedRequest(request_id="bench", space_id=space, input=text) for text in texts)
        queries = np.array([store.gateway.embed(request).vectors[0].values for request in requests])
        cosine = (queries * unit(np.load(saved)["texts"])).sum(axis=1).mean()
        print(f"\nOver {len(texts)} captions and class names, the text tower's cosine to transformers is {cosine:.4f}.")
    store.index(folder / "images", spaces=[space], ocr=False)
    found = [label[Path(store.search(image=file, k=2).hits[1].path).name] for file in files]
    print(
        f"\nThrough `index` and `search --image`, the nearest is of the same class for {(classes == found).mean():.1%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["linn", "ocr", *SPACES])
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="for ocr: take one page in this many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, pincite.open(scratch) as store:
        if options.which == "ocr":
            ocr(options.data, store, options.every)
        elif options.which == "linn":
            linn(options.data, store)
        else:
            picture_model(options.data, store, SPACES[options.which])


if __name__ == "__main__":
    main()
