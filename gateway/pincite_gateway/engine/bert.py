"""Builds the graph of BERT or XLM-R, which turns token IDs into one vector."""

from pathlib import Path

import numpy as np

from pincite_gateway.engine.card import FIRST_POSITION, module_folders, read_json
from pincite_gateway.engine.graph import Graph
from pincite_gateway.engine.weights import Weights

_WORDS = "embeddings.word_embeddings.weight"


def write_embedder(graph: Graph, folder: Path, pooling: str) -> None:
    tokens = _encoder(graph, folder, pairs=pooling in ("score", "span"))
    if pooling == "score":  # A cross-encoder's classifier turns the first token's vector into one score.
        weights = Weights(folder)
        dense, output = "classifier.dense", "classifier.out_proj"
        if "classifier.weight" in weights:
            dense, output = "bert.pooler.dense", "classifier"
        hidden = graph.linear(graph.op("Gather", tokens, 0, axis=1), weights.layer(dense), exact=True)
        vector = graph.linear(graph.activate(hidden, "tanh"), weights.layer(output), exact=True)
    elif pooling == "span":  # A reader gives each token two logits: that the answer starts there, and that it ends.
        vector = graph.linear(graph.op("Gather", tokens, 0, axis=0), Weights(folder).layer("qa_outputs"), exact=True)
    elif pooling == "cls":
        vector = graph.op("Gather", tokens, 0, axis=1)
    else:
        vector = graph.op({"mean": "ReduceMean", "max": "ReduceMax"}[pooling], tokens, [1], keepdims=0)
    for path in module_folders(folder, "Dense"):
        activation = read_json(path / "config.json")["activation_function"].rpartition(".")[2].lower()
        vector = graph.activate(graph.linear(vector, Weights(path).layer("linear"), exact=True), activation)
    graph.save(vector)


def _encoder(graph: Graph, folder: Path, *, pairs: bool) -> str:
    """The output has a vector for each token, so its shape is (1, tokens, width)."""
    config = read_json(folder / "config.json")
    weights = Weights(folder, known_name=_WORDS)

    def add_and_norm(x: str, update: str, name: str) -> str:
        return graph.layer_norm(graph.op("Add", x, update), weights.layer(name), config["layer_norm_eps"])

    positions = weights["embeddings.position_embeddings.weight"][FIRST_POSITION[config["model_type"]] :]
    segments = weights["embeddings.token_type_embeddings.weight"]  # A token's segment is query or passage.
    if pairs:
        words, position_vectors = graph.embeddings(weights[_WORDS], positions)
        which = graph.op("Min", graph.input("segments", np.int64, [1, "tokens"]), len(segments) - 1)
        words = graph.op("Add", words, graph.op("Gather", segments, which))
    else:
        words, position_vectors = graph.embeddings(weights[_WORDS], positions + segments[0])
    x = add_and_norm(words, position_vectors, "embeddings.LayerNorm")

    for number in range(config["num_hidden_layers"]):
        block = f"encoder.layer.{number}"
        qkv = [weights.layer(f"{block}.attention.self.{part}") for part in ("query", "key", "value")]
        output = weights.layer(f"{block}.attention.output.dense")
        attended = graph.attention(x, qkv, output, config["num_attention_heads"])
        x = add_and_norm(x, attended, f"{block}.attention.output.LayerNorm")
        up, down = weights.layer(f"{block}.intermediate.dense"), weights.layer(f"{block}.output.dense")
        x = add_and_norm(x, graph.feed_forward(x, up, config["hidden_act"], down), f"{block}.output.LayerNorm")
    return x
