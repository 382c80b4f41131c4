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
        snapshot_download(
            "Xenova/all-MiniLM-L6-v2", allow_patterns=["*.json", "onnx/model.onnx"], local_dir=folder
        )
        (folder / "onnx/model.onnx").rename(folder / "model.onnx")
    return folder


def load_model() -> TextEmbedding:
    return TextEmbedding(MODEL, specific_model_path=str(model_folder()))


def collection(store: Path) -> chromadb.Collection:
    client = chromadb.PersistentClient(str(store), chromadb.Settings(anonymized_telemetry=False))
    return client.get_or_create_collection(
        "chunks", embedding_function=None, metadata={"hnsw:space": "cosine"}
    )


def index(folder: Path, store: Path) -> None:
    model, stored = load_model(), collection(store)
    tokenizer = Tokenizer.from_file(model_folder() / "tokenizer.json").compile()

    def count(lines: list[str]) -> list[int]:
        return list(
            map(len, tokenizer.encode_batch(lines, add_special_tokens=False, padding=None, truncation=None))
        )

    pending = enumerate(chunks(folder, count))
    while batch := list(islice(pending, 1000)):
        texts = [text for _, (_, _, text) in batch]
        stored.add(
            ids=[str(number) for number, _ in batch],
            documents=texts,
            embeddings=list(
                model.embed(
                    texts,
                    batch_size=int(os.environ.get("BS", 1)),
                    parallel=int(os.environ.get("PAR", 0)) or None,
                )
            ),
            metadatas=[{"path": path, "page": page} for _, (path, page, _) in batch],
        )


def searcher(store: Path) -> Callable[[str], object]:
    model, stored = load_model(), collection(store)
    return lambda query: stored.query(query_embeddings=list(model.query_embed(query)), n_results=10)


if __name__ == "__main__":
    main(index, searcher)
