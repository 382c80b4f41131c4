"""PyMuPDF + txtai, with its hybrid search."""

from collections.abc import Callable
from pathlib import Path

from stack import MODEL, chunks, main
from transformers import AutoTokenizer
from txtai import Embeddings


def index(folder: Path, store: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    found = chunks(folder, lambda lines: list(map(len, tokenizer(lines, add_special_tokens=False).input_ids)))
    embeddings = Embeddings(path=MODEL, content=True, hybrid=True, maxlength=256)
    embeddings.index({"text": text, "path": path, "page": page} for path, page, text in found)
    embeddings.save(str(store))


def searcher(store: Path) -> Callable[[str], object]:
    embeddings = Embeddings().load(str(store))
    return lambda query: embeddings.search(query, 10)


if __name__ == "__main__":
    main(index, searcher)
