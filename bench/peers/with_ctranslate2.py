"""PyMuPDF + CTranslate2 in int8 + Chroma. bench/indexing.py converts the model first."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import ctranslate2
import numpy as np
from chroma_stack import ASSETS, main
from tokenizers import Tokenizer

folder, cores = ASSETS / "bench-minilm-ct2", os.cpu_count()
# One text a call and one call a core is its fastest setting, as it is Pincite's.
encoder = ctranslate2.Encoder(str(folder), compute_type="int8", inter_threads=cores, intra_threads=1)
tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()


def vector(text: str) -> np.ndarray:
    ids = tokenizer.encode(text, padding=None, truncation=None).ids[:256]
    mean = np.array(encoder.forward_batch([ids]).last_hidden_state)[0].mean(axis=0)
    return mean / np.linalg.norm(mean)


def embed(texts: list[str]) -> Iterator[np.ndarray]:
    return ThreadPoolExecutor(cores).map(vector, texts)


main(folder, embed, lambda queries: map(vector, queries))
