"""What int8 costs, and how near both precisions come to sentence-transformers: python -m bench.precision SCIFACT"""

import argparse
import csv
import json
import random
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from bench.harness import PEERS, output, peer_python, table
from pincite_gateway.engine.card import BUILT_IN
from pincite_gateway.engine.model import LocalModel
from pincite_gateway.types import Matrix


def embed(model: LocalModel, texts: list[str]) -> Matrix:
    """Cut at the window, as sentence-transformers and the published scores are."""
    window = model.card.window
    return unit(
        model.embed([ids if len(ids) <= window else ids[: window - 1] + ids[-1:] for ids in map(model.tokenize, texts)])
    )


def unit(vectors: Matrix) -> Matrix:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def ndcg(scores: Matrix, ids: list[str], relevant: list[set[str]]) -> float:
    gains = 1 / np.log2(np.arange(2, 12))
    tops = np.argsort(-scores)[:, :10]
    return float(
        np.mean(
            [
                gains @ [ids[i] in good for i in top] / gains[: len(good)].sum()
                for top, good in zip(tops, relevant, strict=True)
            ]
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scifact", type=Path)
    parser.add_argument("--spaces", nargs="+", default=["minilm", "e5-small", "multilingual"])
    parser.add_argument("--precisions", nargs="+", default=["float32", "int8"])
    options = parser.parse_args()
    corpus, questions = (
        [*map(json.loads, (options.scifact / name).open())] for name in ("corpus.jsonl", "queries.jsonl")
    )
    relevant = defaultdict(set)
    for row in csv.DictReader((options.scifact / "qrels/test.tsv").open(), delimiter="\t"):
        relevant[row["query-id"]].add(row["corpus-id"])
    questions = [each for each in questions if each["_id"] in relevant]

    rows = []
    for space in options.spaces:
        card = BUILT_IN[space]
        texts = [f"{card.document_prefix}{each['title']} {each['text']}" for each in corpus]
        texts += [card.query_prefix + each["text"] for each in questions]
        sample = random.Random(0).sample(range(len(corpus)), 200) + list(range(len(corpus), len(texts)))[:100]
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "reference.npy")
            output(
                [peer_python("reference"), PEERS / "with_reference.py"],
                json.dumps([[card.model, [texts[i] for i in sample], str(file)]]),
            )
            reference = unit(np.load(file))
        for precision in options.precisions:
            vectors = embed(LocalModel(card.model, None, precision), texts)
            cosines = (vectors[sample] * reference).sum(axis=1)
            scores = vectors[len(corpus) :] @ vectors[: len(corpus)].T
            score = ndcg(scores, [each["_id"] for each in corpus], [relevant[each["_id"]] for each in questions])
            rows.append([space, precision, f"{cosines.mean():.5f}", f"{cosines.min():.5f}", f"{score:.4f}"])
    table(["Model", "Precision", "Mean cosine", "Least cosine", "nDCG@10"], rows)


if __name__ == "__main__":
    main()
