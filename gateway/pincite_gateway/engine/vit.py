"""Builds the vision transformers DINOv2, CLIP and SigLIP, which cut an image into patches and treat each as a token."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pincite_gateway.engine.card import Preprocessing, read_json
from pincite_gateway.engine.graph import Array, Graph, Layer
from pincite_gateway.engine.weights import Weights

Block = dict[str, Layer]


def write_dinov2(graph: Graph, folder: Path, image: Preprocessing) -> None:
    config, weights = read_json(folder / "config.json"), Weights(folder, known_name="embeddings.cls_token")

    def block(number: int) -> Block:
        at = f"encoder.layer.{number}"
        names = {"norm1": "norm1", "norm2": "norm2", "up": "mlp.fc1", "down": "mlp.fc2"}
        names |= {name[0]: f"attention.attention.{name}" for name in ("query", "key", "value")}
        names["out"] = "attention.output.dense"
        layers = {role: weights.layer(f"{at}.{name}") for role, name in names.items()}
        # LayerScale multiplies each channel by a constant, so it is folded into the layer before it.
        for role, name in (("out", "layer_scale1"), ("down", "layer_scale2")):
            scale, (weight, bias) = weights[f"{at}.{name}.lambda1"], layers[role]
            layers[role] = weight * scale[:, None], bias * scale
        return layers

    projection = weights.layer("embeddings.patch_embeddings.projection")
    first, positions = weights["embeddings.cls_token"], weights["embeddings.position_embeddings"][0]
    x = _encoder(graph, _with_class_token(graph, image, projection, first, positions), block, config, keep=0)
    graph.save(graph.op("Flatten", graph.layer_norm(x, weights.layer("layernorm"), config["layer_norm_eps"])))


def write_clip(graph: Graph, folder: Path, image: Preprocessing | None) -> None:
    """Write the image tower or, if `image` is None, the text tower. Both project into the same space."""
    tower = "vision" if image else "text"
    # CLIP's config.json omits each setting that has the original CLIP's value.
    defaults = {"num_hidden_layers": 12, "num_attention_heads": 12 if image else 8, "hidden_act": "quick_gelu"}
    config = defaults | {"layer_norm_eps": 1e-5} | read_json(folder / "config.json")[f"{tower}_config"]
    weights, model = Weights(folder), f"{tower}_model"
    block = partial(_tower_block, weights, model)

    def norm(x: str, name: str) -> str:
        return graph.layer_norm(x, weights.layer(f"{model}.{name}"), config["layer_norm_eps"])

    positions = weights[f"{model}.embeddings.position_embedding.weight"]
    if image:
        projection = weights.layer(f"{model}.embeddings.patch_embedding")
        first = weights[f"{model}.embeddings.class_embedding"]
        # The name "pre_layrnorm" is misspelt in CLIP's own weights.
        x = norm(_with_class_token(graph, image, projection, first, positions), "pre_layrnorm")
        x = norm(_encoder(graph, x, block, config, keep=0), "post_layernorm")
    else:
        x = graph.op("Add", *graph.embeddings(weights[f"{model}.embeddings.token_embedding.weight"], positions))
        # With causal attention, only the last token has seen the whole text, so its vector is the one kept.
        x = norm(_encoder(graph, x, block, config, keep=-1, causal=True), "final_layer_norm")
    head = weights.layer("visual_projection" if image else "text_projection")
    graph.save(graph.op("Flatten", graph.linear(x, head, exact=True)))


def write_siglip(graph: Graph, folder: Path, image: Preprocessing | None) -> None:
    """Write the image tower or, if `image` is None, the text tower. Both project into the same space."""
    tower = "vision" if image else "text"
    defaults = {"num_hidden_layers": 12, "num_attention_heads": 12, "hidden_act": "gelu_pytorch_tanh"}
    config = defaults | {"layer_norm_eps": 1e-6} | read_json(folder / "config.json")[f"{tower}_config"]
    weights, model = Weights(folder), f"{tower}_model"
    block = partial(_tower_block, weights, model)

    def layer(name: str) -> Layer:
        return weights.layer(f"{model}.{name}")

    def norm(x: str, name: str) -> str:
        return graph.layer_norm(x, layer(name), config["layer_norm_eps"])

    positions = weights[f"{model}.embeddings.position_embedding.weight"]
    if not image:
        x = graph.op("Add", *graph.embeddings(weights[f"{model}.embeddings.token_embedding.weight"], positions))
        x = norm(_encoder(graph, x, block, config, keep=-1), "final_layer_norm")
        graph.save(graph.op("Flatten", graph.linear(x, layer("head"), exact=True)))
        return
    x = graph.op("Add", _patch_tokens(graph, image, layer("embeddings.patch_embedding")), positions)
    x = norm(_encoder(graph, x, block, config, keep=None), "post_layernorm")
    # Attention pooling: a learned query, the probe, takes a weighted mean of the patches.
    fused = (np.split(weights[f"{model}.head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
    query, key, value = zip(*fused, strict=True)
    probe, heads = weights[f"{model}.head.probe"] @ query[0].T + query[1], config["num_attention_heads"]
    x = graph.op(
        "Attention", probe, graph.linear(x, key), graph.linear(x, value), q_num_heads=heads, kv_num_heads=heads
    )
    x = graph.linear(x, layer("head.attention.out_proj"))
    up, down = layer("head.mlp.fc1"), layer("head.mlp.fc2")
    x = graph.op("Add", x, graph.feed_forward(norm(x, "head.layernorm"), up, config["hidden_act"], down))
    graph.save(graph.op("Flatten", x))


def _tower_block(weights: Weights, model: str, number: int) -> Block:
    names = {"norm1": "layer_norm1", "norm2": "layer_norm2", "up": "mlp.fc1", "down": "mlp.fc2"}
    names |= {name: f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")}
    return {role: weights.layer(f"{model}.encoder.layers.{number}.{name}") for role, name in names.items()}


def _patch_tokens(graph: Graph, image: Preprocessing, projection: Layer) -> str:
    weight, bias = projection  # The weight's shape is (width, 3, patch, patch).
    patch, side = weight.shape[-1], image.side // weight.shape[-1]
    pixels = graph.input("pixels", np.float32, [image.side, image.side, 3])
    squares = graph.op("Transpose", graph.op("Reshape", pixels, [side, patch, side, patch, 3]), perm=[0, 2, 4, 1, 3])
    flat = graph.op("Reshape", squares, [1, side * side, -1])
    return graph.linear(flat, (weight.reshape(len(weight), -1), bias), exact=True)


def _with_class_token(graph: Graph, image: Preprocessing, projection: Layer, first: Array, positions: Array) -> str:
    tokens = graph.op("Concat", first.reshape(1, 1, -1), _patch_tokens(graph, image, projection), axis=1)
    grid = _resized(positions[1:], image.side // projection[0].shape[-1])
    return graph.op("Add", tokens, np.concatenate([positions[:1], grid]))


def _encoder(
    graph: Graph,
    x: str,
    block: Callable[[int], Block],
    config: dict[str, Any],
    keep: int | None,
    *,
    causal: bool = False,
) -> str:
    """Unlike BERT's, these blocks normalize before each step. The output is token `keep`, or with None all."""
    for number in range(config["num_hidden_layers"]):
        layers = block(number)
        normed = graph.layer_norm(x, layers["norm1"], config["layer_norm_eps"])
        qkv = [layers[role] for role in "qkv"]
        attended = graph.attention(normed, qkv, layers["out"], config["num_attention_heads"], causal=causal)
        x = graph.op("Add", x, attended)
        if keep is not None and number == config["num_hidden_layers"] - 1:
            x = graph.op("Gather", x, [keep], axis=1)  # No attention follows, so the other tokens can be dropped.
        normed = graph.layer_norm(x, layers["norm2"], config["layer_norm_eps"])
        x = graph.op("Add", x, graph.feed_forward(normed, layers["up"], config["hidden_act"], layers["down"]))
    return x


def _resized(grid: Array, side: int) -> Array:
    """Resize a square grid of position embeddings by bicubic interpolation (Keys, a = -0.75), as PyTorch does."""
    old = round(len(grid) ** 0.5)
    centres = (np.arange(side) + 0.5) * old / side - 0.5
    taps = np.floor(centres)[:, None].astype(int) + np.arange(-1, 3)
    d = np.abs(taps - centres[:, None])
    kernel = np.where(d <= 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d**3 - 5 * d**2 + 8 * d - 4))
    mix = np.zeros((side, old))
    np.add.at(mix, (np.arange(side)[:, None], taps.clip(0, old - 1)), kernel)
    resized: Array = np.einsum("ia,jb,abw->ijw", mix, mix, grid.reshape(old, old, -1), optimize=True)
    return resized.reshape(side * side, -1).astype(np.float32)
