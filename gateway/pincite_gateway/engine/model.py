"""A model on the local engine is fetched, compiled and loaded only when it is first needed."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import orjson

from pincite_gateway.engine import files
from pincite_gateway.engine.card import Card, find_card, read_card
from pincite_gateway.errors import InvalidRequest, PinciteError, Unavailable
from pincite_gateway.ruler import load_tokenizer
from pincite_gateway.settings import Precision
from pincite_gateway.types import Matrix, Modality, fingerprint

if TYPE_CHECKING:
    from tokenizers import Encoding

    from pincite_gateway.engine.runtime import Session

# These names are part of every int8 fingerprint. Change them with any change to graph.py that moves a vector.
_BY_COLUMN, _BLOCKWISE = "w7-column/a8-balanced/ffn-a8-token", "w8-a8-block"
QUANTIZERS = {"bert": _BY_COLUMN, "siglip": _BY_COLUMN, "dinov2": _BLOCKWISE, "clip": _BLOCKWISE}
READER_THREADS = 4  # A reader is given only a passage or two, so each is spread over up to this many cores.
_in_use: WeakValueDictionary[Path, Session] = WeakValueDictionary()  # A process's stores share each loaded model.


class LocalModel:
    def __init__(self, model: str, revision: str | None, precision: Precision) -> None:
        self._source = model, revision
        self._precision = precision
        self._sessions: dict[Modality, Session] = {}
        self._loading = threading.Lock()

    @cached_property
    def card(self) -> Card:
        return find_card(*self._source)

    @property
    def modalities(self) -> list[Modality]:
        preprocessors: dict[Modality, object] = {"text": self.card.tokenizer, "image": self.card.image}
        return [modality for modality in preprocessors if preprocessors[modality]]

    def identity(self, modality: Modality) -> dict[str, object]:
        """Return all that decides the model's output, for its fingerprint. Its name and commit are left out."""
        card = self.card
        common: dict[str, object] = {
            "weights": card.weights,
            "precision": self._precision,
            "quantizer": QUANTIZERS[card.family] if self._precision == "int8" else None,
        }
        if card.family == "siglip":  # Its cosines have a range of their own, so a search must be able to tell it.
            common["family"] = card.family
        if modality == "image" and card.image:
            return common | {"picture": orjson.loads(orjson.dumps(card.image))}
        return common | {
            "tokenizer": card.tokenizer,
            "lowercase": card.lowercase,
            "pooling": card.pooling,
            "normalized": card.normalized,
        }

    @cached_property
    def tokenizer_file(self) -> Path:
        def copy(draft: Path) -> None:
            folder = files.fetch(self.card.model, self.card.revision, weights=False)
            if (folder / "tokenizer.json").exists():
                shutil.copyfile(folder / "tokenizer.json", draft / "tokenizer.json")
            else:
                from pincite_gateway.engine.inputs import clip_tokenizer

                (draft / "tokenizer.json").write_bytes(clip_tokenizer(folder))
            load_tokenizer(draft / "tokenizer.json")

        if "text" not in self.modalities:
            raise InvalidRequest(f"{self.card.model} takes pictures, not text. Choose another model.", param="model")
        return files.cached(f"tokenizer-{self.card.tokenizer}", copy) / "tokenizer.json"

    def tokenize(self, text: str) -> list[int]:
        return load_tokenizer(self.tokenizer_file).encode(text.lower() if self.card.lowercase else text).ids

    def accept_ids(self, ids: list[int]) -> list[int]:
        """Check a caller's token IDs, and add the model's start and end tokens if they are missing."""
        size = load_tokenizer(self.tokenizer_file).get_vocab_size()
        if max(ids) >= size:
            raise InvalidRequest(f"Token ID {max(ids)} is not in the model's vocabulary of {size}.", param="input")
        *start, end = self.tokenize("")  # SigLIP has no start token.
        return ids if (ids[: len(start)], ids[-1]) == (start, end) else [*start, *ids, end]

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
        if role := {"score": "reranker", "span": "reader"}.get(self.card.pooling):
            raise InvalidRequest(f"{self.card.model} is a {role}. Choose a model that makes vectors.", param="model")
        self.check_lengths(inputs)
        if self.card.family == "siglip":  # It was trained on texts that repeat their end token to fill the window.
            inputs = [ids + ids[-1:] * (self.card.window - len(ids)) for ids in inputs]
        return self._normalized(self.load("text").run_each(inputs, lambda ids: {"ids": [ids]}))

    def score(self, pairs: Sequence[tuple[str, str]]) -> Matrix:
        """Return a cross-encoder's logit for each (query, passage) pair."""
        return self.run_pairs(load_tokenizer(self.tokenizer_file).encode_batch(pairs))[:, 0]

    def run_pairs(self, encoded: Sequence[Encoding]) -> Matrix:
        """Return the outputs for each tokenised pair of texts, one below the other."""
        return self.load("text").run_each(encoded, lambda pair: {"ids": [pair.ids], "segments": [pair.type_ids]})

    def embed_images(self, images: Sequence[bytes]) -> Matrix:
        from pincite_gateway.engine.inputs import pixels

        session, steps = self.load("image"), self.card.image
        assert steps
        return self._normalized(session.run_each(images, lambda image: {"pixels": pixels(image, steps)}))

    def compiled(self, modality: Modality) -> Path:
        """Return the folder in the cache that holds the model's ONNX graph."""
        with self._as_unavailable():
            name = f"model-{fingerprint(**self.identity(modality))}"
            return files.cached(name, lambda draft: self._compile(draft, modality))

    def load(self, modality: Modality) -> Session:
        with self._loading:
            if modality not in self._sessions:
                from pincite_gateway.engine.runtime import Session

                folder = self.compiled(modality)
                if modality == "text":
                    self.tokenize("")  # This fetches the tokenizer, so that a loaded model needs no network.
                with self._as_unavailable():
                    threads = READER_THREADS if self.card.pooling == "span" else 1
                    session = _in_use.get(folder) or Session(folder / "model.onnx", threads=threads)
                self._sessions[modality] = _in_use[folder] = session
            return self._sessions[modality]

    @contextmanager
    def _as_unavailable(self) -> Iterator[None]:
        try:
            yield
        except PinciteError:
            raise
        except Exception as error:  # The errors of safetensors and ONNX Runtime share no narrower class.
            raise Unavailable(f"Cannot run the model {self.card.model}: {error}") from error

    def _normalized(self, vectors: Matrix) -> Matrix:
        if self.card.normalized:
            vectors /= (vectors * vectors).sum(axis=1, keepdims=True) ** 0.5
        return vectors

    def _compile(self, draft: Path, modality: Modality) -> None:
        card = self.card
        found = read_card(card.model, card.revision)
        if found.weights != card.weights:
            raise Unavailable(
                f"The weights of {card.model} are not the expected ones ({found.weights}, not {card.weights}). "
                "Delete its download, or restart if you have just changed its folder."
            )
        from pincite_gateway.engine import bert, vit
        from pincite_gateway.engine.graph import Graph

        graph = Graph(draft, self._precision, blockwise=QUANTIZERS[card.family] == _BLOCKWISE)
        folder = files.fetch(card.model, card.revision, weights=True)
        if write_tower := {"clip": vit.write_clip, "siglip": vit.write_siglip}.get(card.family):
            write_tower(graph, folder, card.image if modality == "image" else None)
        elif card.image:
            vit.write_dinov2(graph, folder, card.image)
        else:
            bert.write_embedder(graph, folder, card.pooling)
