"""A text embedding model on the local engine. Nothing is fetched, compiled or loaded until it is needed."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pincite_gateway.errors import InvalidRequest, Unavailable
from pincite_gateway.local import files
from pincite_gateway.local.card import Card, find_card, read_card
from pincite_gateway.ruler import load_tokenizer
from pincite_gateway.settings import Precision
from pincite_gateway.types import Matrix, fingerprint

if TYPE_CHECKING:
    from pincite_gateway.local.runtime import Session

# Part of every int8 fingerprint. Change it with any change to graph.py that moves a vector.
QUANTIZER = "w7-column/a8-balanced/ffn-a8-token"


class LocalTextModel:
    def __init__(self, model: str, revision: str | None, precision: Precision) -> None:
        self._source = model, revision
        self._precision = precision
        self._session: Session | None = None
        self._loading = threading.Lock()

    @cached_property
    def card(self) -> Card:
        return find_card(*self._source)

    @cached_property
    def identity(self) -> dict[str, object]:
        """All that decides the model's output. Its name and its commit do not."""
        card = self.card
        return {
            "weights": card.weights,
            "tokenizer": card.tokenizer,
            "lowercase": card.lowercase,
            "pooling": card.pooling,
            "normalized": card.normalized,
            "precision": self._precision,
            "quantizer": QUANTIZER if self._precision == "int8" else None,
        }

    @cached_property
    def tokenizer_file(self) -> Path:
        def copy(draft: Path) -> None:
            folder = files.fetch(self.card.model, self.card.revision, weights=False)
            load_tokenizer(Path(shutil.copyfile(folder / "tokenizer.json", draft / "tokenizer.json")))

        return files.cached(f"tokenizer-{self.card.tokenizer}", copy) / "tokenizer.json"

    def tokenize(self, text: str) -> list[int]:
        return load_tokenizer(self.tokenizer_file).encode(text.lower() if self.card.lowercase else text).ids

    def accept_ids(self, ids: list[int]) -> list[int]:
        """Token IDs from a caller, with the model's start and end marks if they lack them."""
        size = load_tokenizer(self.tokenizer_file).get_vocab_size()
        if max(ids) >= size:
            raise InvalidRequest(
                f"Token ID {max(ids)} is not in the model's vocabulary of {size}.", param="input"
            )
        start, *_, end = self.tokenize("")
        return ids if (ids[0], ids[-1]) == (start, end) else [start, *ids, end]

    def check_lengths(self, inputs: Sequence[list[int]]) -> None:
        for index, ids in enumerate(inputs):
            if len(ids) > self.card.window:
                raise InvalidRequest(
                    f"Input {index} has {len(ids)} tokens, and the model's limit is {self.card.window}. "
                    "Split it into shorter texts.",
                    code="context_length_exceeded",
                    param="input",
                )

    def embed(self, inputs: Sequence[list[int]]) -> Matrix:
        import numpy as np

        from pincite_gateway.local.runtime import run_each

        self.check_lengths(inputs)
        session = self.load()
        vectors = run_each(lambda ids: session.run(ids=np.array([ids], np.int64)), inputs)
        if self.card.normalized:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    def load(self) -> Session:
        with self._loading:
            if self._session is None:
                from pincite_gateway.local.runtime import Session

                try:
                    folder = files.cached(f"model-{fingerprint(**self.identity)}", self._compile)
                    self.tokenize("")  # so that loading fetches all that embedding needs
                    self._session = Session(folder / "model.onnx")
                except Unavailable:
                    raise
                except Exception as error:  # safetensors and ONNX Runtime raise nothing narrower
                    raise Unavailable(f"Cannot run the model {self.card.model}: {error}") from error
            return self._session

    def _compile(self, draft: Path) -> None:
        from pincite_gateway.local.bert import write_embedder
        from pincite_gateway.local.graph import Graph

        card = self.card
        found = read_card(card.model, card.revision)
        if found.weights != card.weights:
            raise Unavailable(
                f"The weights of {card.model} are not the expected ones ({found.weights}, not {card.weights}). "
                "Delete its download, or restart if you have just changed its folder."
            )
        folder = files.fetch(card.model, card.revision, weights=True)
        write_embedder(Graph(draft, self._precision), folder, card.pooling)
