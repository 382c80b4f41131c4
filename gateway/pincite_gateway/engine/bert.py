"""BERT and XLM-R, which differ only in where positions start: token IDs in, one vector out."""

from pathlib import Path

import numpy as np

from pincite_gateway.engine.card import FIRST_POSITION, modules, read_json
from pincite_gateway.engine.graph import Graph
from pincite_gateway.engine.weights import Weights

_WORDS = "embeddings.word_embeddings.weight"


def write_embedder(graph: Graph, folder: Path, pooling: str) -> None:
    tokens = _encoder(graph, folder, pairs=pooling == "score")
    if pooling == "score":  # a cross-encoder: it reads a query and a passage together, and gives one number
        weights = Weights(folder)
        names = (
            ("bert.pooler.dense", "classifier")
            if "classifier.weight" in weights
            else ("classifier.dense", "classifier.out_proj")
        )
        hidden = graph.linear(graph.op("Gather", tokens, 0, axis=1), weights.layer(names[0]), exact=True)
        vector = graph.linear(graph.activate(hidden, "tanh"), weights.layer(names[1]), exact=True)
    elif pooling == "cls":
        vector = graph.op("Gather", tokens, 0, axis=1)
    else:
        vector = graph.op({"mean": "ReduceMean", "max": "ReduceMax"}[pooling], tokens, [1], keepdims=0)
    for dense in modules(folder, "Dense"):
        activation = read_json(dense / "config.json")["activation_function"].rpartition(".")[2].lower()
        vector = graph.activate(graph.linear(vector, Weights(dense).layer("linear"), exact=True), activation)
    graph.save(vector)


def _encoder(graph: Graph, folder: Path, *, pairs: bool) -> str:
    """A vector for each token: (1, tokens, width)."""
    config = read_json(folder / "config.json")
    weights = Weights(folder, landmark=_WORDS)

    def add_and_norm(x: str, update: str, name: str) -> str:
        return graph.layer_norm(graph.op("Add", x, update), weights.layer(name), config["layer_norm_eps"])

    positions = weights["embeddings.position_embeddings.weight"][FIRST_POSITION[config["model_type"]] :]
    segments = weights["embeddings.token_type_embeddings.weight"]  # which of a pair's two texts a token is in
    if pairs:
        words, places = graph.tokens(weights[_WORDS], positions)
        which = graph.op("Min", graph.input("segments", np.int64, [1, "tokens"]), len(segments) - 1)
        words = graph.op("Add", words, graph.op("Gather", segments, which))
    else:
        words, places = graph.tokens(weights[_WORDS], positions + segments[0])
    x = add_and_norm(words, places, "embeddings.LayerNorm")

    for number in range(config["num_hidden_layers"]):
        block = f"encoder.layer.{number}"
        qkv = [weights.layer(f"{block}.attention.self.{part}") for part in ("query", "key", "value")]
        output = weights.layer(f"{block}.attention.output.dense")
        attended = graph.attention(x, qkv, output, config["num_attention_heads"])
        x = add_and_norm(x, attended, f"{block}.attention.output.LayerNorm")
        up, down = weights.layer(f"{block}.intermediate.dense"), weights.layer(f"{block}.output.dense")
        x = add_and_norm(x, graph.feed_forward(x, up, config["hidden_act"], down), f"{block}.output.LayerNorm")
    return x
