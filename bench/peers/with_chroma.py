"""PyMuPDF + fastembed + Chroma."""

import os
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import chromadb
from fastembed import TextEmbedding
from huggingface_hub import snapshot_download
from stack import MODEL, chunks, main
from tokenizers import Tokenizer


def model_folder() -> Path:
    """The model's published float32 ONNX export, laid out as fastembed expects."""
    folder = Path(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface")) / "assets/bench-minilm"
    if not (folder / "model.onnx").exists():
        snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=["*.json", "onnx/model.onnx"], local_dir=folder)
        (folder / "onnx/model.onnx").rename(folder / "model.onnx")
    return folder


def load_model() -> TextEmbedding:
    return TextEmbedding(MODEL, specific_model_path=str(model_folder()))


def collection(store: Path) -> chromadb.Collection:
    client = chromadb.PersistentClient(str(store), chromadb.Settings(anonymized_telemetry=False))
    return client.get_or_create_collection("chunks", embedding_function=None, metadata={"hnsw:space": "cosine"})


def index(folder: Path, store: Path) -> None:
    model, stored = load_model(), collection(store)
    tokenizer = Tokenizer.from_file(model_folder() / "tokenizer.json").compile()

    def count(lines: list[str]) -> list[int]:
        return list(map(len, tokenizer.encode_batch(lines, add_special_tokens=False, padding=None, truncation=None)))

    found = list(chunks(folder, count))
    # The fastest of the settings tried: batches of 1, 8 and 32, each with threads and with processes.
    vectors = model.embed([text for _, _, text in found], batch_size=1)
    for start in range(0, len(found), 1000):
        batch = found[start : start + 1000]
        stored.add(
            ids=[str(start + number) for number in range(len(batch))],
            documents=[text for _, _, text in batch],
            embeddings=list(islice(vectors, len(batch))),
            metadatas=[{"path": path, "page": page} for path, page, _ in batch],
        )


def searcher(store: Path) -> Callable[[str], object]:
    model, stored = load_model(), collection(store)
    return lambda query: stored.query(query_embeddings=list(model.query_embed(query)), n_results=10)


if __name__ == "__main__":
    main(index, searcher)
