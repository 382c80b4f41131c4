"""LlamaIndex + Hugging Face embeddings + FAISS."""

from collections.abc import Callable
from pathlib import Path

import faiss
from llama_index.core import Document, Settings, StorageContext, VectorStoreIndex, load_index_from_storage
from llama_index.core.node_parser import SentenceSplitter
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.vector_stores.faiss import FaissVectorStore
from stack import MODEL, ROOM, main, pages
from transformers import AutoTokenizer

Settings.embed_model = HuggingFaceEmbedding(MODEL, embed_batch_size=32)


def index(folder: Path, store: Path) -> None:
    tokenize = AutoTokenizer.from_pretrained(MODEL).tokenize
    splitter = SentenceSplitter(chunk_size=ROOM, chunk_overlap=0, tokenizer=tokenize)
    documents = [Document(text=text, id_=f"{path}#{page}") for path, page, text in pages(folder) if text.strip()]
    storage = StorageContext.from_defaults(vector_store=FaissVectorStore(faiss.IndexFlatIP(384)))
    VectorStoreIndex.from_documents(documents, storage, transformations=[splitter])
    storage.persist(str(store))


def searcher(store: Path) -> Callable[[str], object]:
    vectors = FaissVectorStore.from_persist_dir(str(store))
    storage = StorageContext.from_defaults(vector_store=vectors, persist_dir=str(store))
    return load_index_from_storage(storage).as_retriever(similarity_top_k=10).retrieve


if __name__ == "__main__":
    main(index, searcher)
