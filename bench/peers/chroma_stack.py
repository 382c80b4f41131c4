"""What the two stacks with Chroma share. They differ only in what runs the model."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

import chromadb
import stack
from tokenizers import Tokenizer

ASSETS = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface")) / "assets"
Embed = Callable[[list[str]], Iterator[Iterable[float]]]


def collection(store: Path) -> chromadb.Collection:
    client = chromadb.PersistentClient(str(store), chromadb.Settings(anonymized_telemetry=False))
    return client.get_or_create_collection("chunks", embedding_function=None, metadata={"hnsw:space": "cosine"})


def add(found: list[tuple[str, int, str]], store: Path, embed: Embed) -> None:
    stored, vectors = collection(store), embed([text for _, _, text in found])
    for start in range(0, len(found), 1000):
        batch = found[start : start + 1000]
        stored.add(
            ids=[str(start + number) for number in range(len(batch))],
            documents=[text for _, _, text in batch],
            embeddings=list(islice(vectors, len(batch))),
            metadatas=[{"path": path, "page": page} for path, page, _ in batch],
        )


def main(model_folder: Path, embed: Embed, embed_query: Embed) -> None:
    """Adds two commands to the frame: `add STORE` adds the texts in STORE.json, `ocr FOLDER STORE` reads scans too."""

    def index(folder: Path, store: Path, *, ocr: bool = False) -> None:
        tokenizer = Tokenizer.from_file(model_folder / "tokenizer.json").compile()

        def count(lines: list[str]) -> list[int]:
            return list(
                map(len, tokenizer.encode_batch(lines, add_special_tokens=False, padding=None, truncation=None))
            )

        add(list(stack.chunks(folder, count, ocr=ocr)), store, embed)

    def searcher(store: Path) -> Callable[[str], list[tuple[str, int]]]:
        stored = collection(store)

        def search(query: str) -> list[tuple[str, int]]:
            [found] = stored.query(query_embeddings=list(embed_query([query])), n_results=10)["metadatas"]
            return [(each["path"], each["page"]) for each in found]

        return search

    match sys.argv[1:]:
        case ["add", store]:
            add([("", 0, text) for text in json.loads(Path(f"{store}.json").read_text())], Path(store), embed)
        case ["ocr", folder, store]:
            index(Path(folder), Path(store), ocr=True)
        case _:
            stack.main(index, searcher)
