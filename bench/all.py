"""Runs the benchmarks, writes their tables into the docs, and draws the chart: python -m bench.all DATA MANUALS WORK"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

import faiss

from bench import chart

DOCS = Path(__file__).parent.parent / "docs"

# Each name stands in a page of the docs as <!-- name --> ... <!-- end -->, and what its command prints goes between.
BENCHMARKS = {
    "manuals": "indexing {manuals}/R-manuals",
    "filings": "indexing {data}/filings/docs",
    "scans": "indexing {data}/pdf-questions/docs --scans",
    "adding": "adding {data}/scifact",
    "removing": "removing {manuals}/R-manuals",
    "asking": "asking {manuals}/R-manuals {data}",
    "condensing": "condensing {data} {work}/eval",
    "cluster": "cluster {manuals}/R-manuals",
    "retrieval": "retrieval {data} {work}/eval",
    "ablation": "ablation {data} {work}/eval",
    "as_typed": "as_typed {data} {work}/eval",
    "tables": "tables {data}",
    "backends": "backends {data} {work}/eval",
    "sizing": "sizing {manuals}/R-manuals",
    "interfaces": "interfaces {manuals}/R-manuals {work}/interfaces",
    "web": "web {manuals}/R-manuals",
    "reading": "reading {manuals}/R-manuals/R-data.pdf {manuals}/R-reference/refman.pdf",
    "proxy": "gateway proxy --seconds 3",
    "engine": "gateway engine {manuals}/R-manuals",
    "soak": "soak",
    "scale": "scale {data} {work}",
    "linn": "pictures linn {data}",
    "ocr": "pictures ocr {data}",
    "siglip": "pictures siglip {data}",
    "finding_pictures": "finding_pictures {data} {work}/pictures",
    "dinov2": "pictures dinov2 {data}",
    "syncing": "syncing {manuals}/R-manuals",
    "large": "large {manuals}/R-manuals {manuals}/R-reference {manuals}/PostgreSQL {manuals}/Python",
    "answers": "answers {data} {work}/eval",
    "checking": "checking {data} {work}/eval",
    "kills": "kills 230",
    "precision": "precision {data}/scifact",
}
UNTIMED = {"condensing", "retrieval", "ablation", "as_typed", "finding_pictures", "answers", "checking"}
UNTIMED |= {"linn", "kills", "precision", "soak"}


def machine() -> str:
    """VNNI's instructions make int8 about twice as fast, so a timed table says whether the processor has them."""
    has_vnni = any("VNNI" in each for each in faiss.supported_instruction_sets())
    return f"*{'With' if has_vnni else 'No'} VNNI; Python {sys.version_info.major}.{sys.version_info.minor}.*"


def write(name: str, printed: str) -> None:
    printed = printed if name in UNTIMED else f"{printed.strip()}\n\n{machine()}"
    between = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    [page] = [page for page in DOCS.glob("*.md") if between.search(page.read_text("utf-8"))]
    page.write_text(between.sub(lambda _: f"\n{printed.strip()}\n\n", page.read_text("utf-8"), count=1), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "manuals", "work"):
        parser.add_argument(name, type=lambda given: Path(given).resolve())
    parser.add_argument("--only", nargs="*", choices=BENCHMARKS, default=list(BENCHMARKS), metavar="NAME")
    options, failed = parser.parse_args(), []
    for name in options.only:
        module, *arguments = (word.format(**vars(options)) for word in BENCHMARKS[name].split())
        print(f"\n{name}", flush=True)
        done = subprocess.run([sys.executable, "-m", f"bench.{module}", *arguments], stdout=subprocess.PIPE, text=True)
        print(done.stdout, flush=True)
        failed.append(name) if done.returncode else write(name, done.stdout)
    (DOCS / "speed.svg").write_text(chart.draw((DOCS / "benchmarks.md").read_text("utf-8")), "utf-8")
    sys.exit(f"These failed, and their tables are unchanged: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
