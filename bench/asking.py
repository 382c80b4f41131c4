"""The time of `ask`, beside the released version's: python -m bench.asking MANUALS DATA"""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from bench.harness import table
from bench.peers.stack import pages
from pincite_retriever.evaluation.sets import records

RELEASE = "de4aec0"
ROOT = Path(__file__).parent.parent
TIMED = """
import json, statistics, sys, time, pincite
with pincite.open(sys.argv[1]) as store:
    store.index(sys.argv[2], ocr=False, spaces=["minilm"])
    times = []
    for question in json.load(sys.stdin):
        started = time.perf_counter()
        store.ask(question)
        times.append(time.perf_counter() - started)
print(1000 * statistics.median(times[5:]))
"""


def median_ms(source: Path, store: Path, folder: Path, questions: list[str]) -> float:
    paths = os.pathsep.join(str(source / stage) for stage in ("", "gateway", "indexer", "retriever", "web"))
    command, environment = [sys.executable, "-P", "-c", TIMED, store, folder], os.environ | {"PYTHONPATH": paths}
    return float(subprocess.check_output(command, input=json.dumps(questions), text=True, env=environment))


def main(manuals: Path, data: Path) -> None:
    faq = "\n".join(text for path, _, text in pages(manuals) if "FAQ" in path)
    sets = {
        "The R manuals, asked the FAQ's questions": (
            manuals,
            sorted(set(re.findall(r"(?m)^[\d.]* ?([A-Z].{15,}\?)$", faq))),
        ),
        "The filings, asked their own": (
            data / "filings/docs",
            [each["question"] for name in ("figures", "questions") for each in records(data / f"filings/{name}.jsonl")],
        ),
    }
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "archive", "--format=zip", RELEASE], cwd=ROOT)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(release := Path(scratch, "release"))
        for at, (label, (folder, questions)) in enumerate(sets.items()):
            ours, theirs = (
                median_ms(each, Path(scratch, f"{each.name}{at}"), folder, questions) for each in (ROOT, release)
            )
            rows.append([f"{label} ({len(questions)})", f"{ours:.0f}", f"{theirs:.0f} ({theirs / ours:.2f}x)"])
    table(["Median, ms", "Pincite", "0.1.0"], rows)


if __name__ == "__main__":
    main(*(Path(each).resolve() for each in sys.argv[1:]))
