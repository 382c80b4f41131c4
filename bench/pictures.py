"""OCR beside RapidOCR, and DINOv2 beside transformers: python -m bench.pictures linn|ocr|dinov2 DATA"""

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
from pincite_gateway.ruler import Ruler
from pincite_indexer.types import Source
from pincite_indexer.workers.jobs import ReadJob, read_file
from pincite_indexer.workers.local import LocalWorkers
from pincite_indexer.workers.scanning import ScanJob, scan_page

LINN_SCANS = ["linn", "ccitt", "jbig2", "skew", "rotated_skew", "cardinal"]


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


def dinov2(data: Path, store: pincite.Store) -> None:
    folder = data / "photos-clothing"
    files = sorted((folder / "images").iterdir())
    label = {
        each["file"]: each["labels"][0] for each in map(json.loads, (folder / "labels.jsonl").read_text().splitlines())
    }
    classes = np.array([label[file.name] for file in files])
    store.gateway.embed_documents("dinov2-small", [files[0].read_bytes()])
    started = time.perf_counter()
    ours = store.gateway.embed_documents("dinov2-small", [file.read_bytes() for file in files]).matrix
    our_seconds = time.perf_counter() - started
    their_seconds = float(
        output([peer_python("reference"), PEERS / "with_dinov2.py", folder / "images", store.folder / "out.npy"])
    )
    theirs = unit(np.load(store.folder / "out.npy"))
    rows = []
    for name, vectors, seconds in [("Pincite", ours, our_seconds), ("transformers", theirs, their_seconds)]:
        nearest = (vectors @ vectors.T - 2 * np.eye(len(files))).argmax(axis=1)
        cosine, same = (vectors * theirs).sum(axis=1).mean(), (classes[nearest] == classes).mean()
        rows.append(
            [name, f"{len(files) / seconds:.1f} ({seconds / our_seconds:.2f}x)", f"{cosine:.4f}", f"{same:.1%}"]
        )
    table(["DINOv2-small", "Photos a second", "Cosine to transformers", "Nearest is of the same class"], rows)
    store.index(folder / "images", spaces=["dinov2-small"], ocr=False)
    found = [label[Path(store.search(image=file, k=2).hits[1].path).name] for file in files]
    print(
        f"\nThrough `index` and `search --image`, the nearest is of the same class for {(classes == found).mean():.1%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["linn", "ocr", "dinov2"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="for ocr: take one page in this many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, pincite.open(scratch) as store:
        if options.which == "ocr":
            ocr(options.data, store, options.every)
        else:
            {"linn": linn, "dinov2": dinov2}[options.which](options.data, store)


if __name__ == "__main__":
    main()
