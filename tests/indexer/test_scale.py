"""Each metric and filter, on both sides of the size at which the index is compressed."""

import numpy as np
import pytest

from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, EmbedResult, Vector
from pincite_indexer.backends.embedded import vector_index
from pincite_indexer.backends.embedded.backend import EmbeddedBackend
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.types import Chunk, Reading, Source
from pincite_retriever.filters import scope_of
from pincite_retriever.types import Filters

EMBEDDER = EmbedderConfig("e", ("query", "document"), ("text",), "made-up", None, {}, "f")
WIDTH = 130  # not a multiple of 4


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
def test_search_agrees_with_brute_force_as_the_store_grows_and_shrinks(tmp_path, monkeypatch, metric):
    monkeypatch.setattr(vector_index, "COMPRESS_FROM", 3000)
    monkeypatch.setattr(vector_index, "SAVE_AFTER", 500)
    chance, space = np.random.default_rng(0), EmbeddingSpace("s", 1, WIDTH, metric, "none", (EMBEDDER,))
    basis, vectors, writer, reader = (
        chance.normal(size=(24, WIDTH)),
        {},
        EmbeddedBackend(tmp_path),
        EmbeddedBackend(tmp_path),
    )
    catalog = writer.catalog
    catalog.spaces.add(space)

    def add(name, count):
        catalog.documents.store(Reading(Source(name, 1, 1), "-", [Chunk(f"{name} {n}") for n in range(count)]), "1")
        rows = catalog.database.rows("SELECT id, hash FROM chunks ORDER BY id DESC LIMIT ?", [count])
        matrix = (chance.normal(size=(count, 24)) @ basis).astype("f4")
        catalog.embeddings.store(Lane("s", "text", "f"), [key for _, key in rows], matrix)
        vectors[name] = [chunk_id for chunk_id, _ in rows], matrix
        writer.save()

    def agrees(exact):
        for path in (None, *vectors):
            ids, matrix = map(
                np.concatenate, zip(*(vectors[name] for name in vectors if path in (None, name)), strict=True)
            )
            recalls = []
            for query in chance.normal(size=(10, 24)) @ basis:
                scores = {
                    "cosine": matrix @ query / np.linalg.norm(matrix, axis=1) / np.linalg.norm(query),
                    "dot": matrix @ query,
                    "l2": -np.linalg.norm(matrix - query, axis=1),
                }[metric]
                result, truth = (
                    EmbedResult("", space, EMBEDDER, (Vector("e", query.tolist()),)),
                    dict(zip(ids.tolist(), scores, strict=True)),
                )
                found = reader.search_vectors(result, 10, scope_of(reader, reader.summary(), Filters(path=path)))
                assert len(found) == min(10, len(ids)) and found == pytest.approx(
                    {each: truth[each] for each in found}, rel=1e-3, abs=1e-3
                )
                recalls.append(len(found.keys() & ids[np.argsort(-scores)[:10]].tolist()) / len(found))
            assert np.mean(recalls) >= 0.98
        assert reader._vector_index(space)._current().saved.exact == exact

    def remove(name):
        catalog.documents.remove([catalog.documents.under(name)[name].id])
        del vectors[name]
        writer.save()

    add("few", 5)
    add("some", 2000)
    agrees(exact=True)
    add("many", 4000)
    add("unsaved", 100)
    agrees(exact=False)
    add("saved", 600)
    remove("unsaved")
    agrees(exact=False)
    remove("many")
    agrees(exact=True)
