"""Writes a transformer as an ONNX graph, straight from its weights.

An exported graph carries masks, padding and shape arithmetic for every possible batch. Ours takes
one input at a time and needs none of that, which makes it faster, and makes a vector independent
of whatever else was embedded with it.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper, save_model

from pincite_gateway.settings import Precision

Array = NDArray[Any]
Layer = tuple[Array, Array]  # A layer is a weight and a bias, in PyTorch's layout.

BLOCK = 128
_CONTRIB = "com.microsoft"
_ACTIVATIONS = {
    "gelu": "Gelu",
    "gelu_new": "FastGelu",
    "gelu_pytorch_tanh": "FastGelu",
    "relu": "Relu",
    "tanh": "Tanh",
    "identity": "Identity",
}


class Graph:
    """Each method adds a step to the graph and returns the name of that step's output."""

    def __init__(self, folder: Path, precision: Precision, *, blockwise: bool = False) -> None:
        """Blockwise quantization gives each 128 channels a scale. It has a tenth of the error, at half the speed."""
        self._blockwise = blockwise
        self._folder = folder
        self._precision = precision
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []
        self._magnitudes: dict[str, Array] = {}  # This holds each channel's typical size in a LayerNorm's output.

    def input(self, name: str, dtype: type, shape: list[int | str]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        return self._node(kind, inputs, 1, attributes)[0]

    def embeddings(self, words: Array, positions: Array) -> tuple[str, str]:
        ids = self.input("ids", np.int64, [1, "tokens"])
        return self.op("Gather", words, ids), self.op("Slice", positions, [0], self.op("Shape", ids, start=1))

    def linear(self, x: str, layer: Layer, *, exact: bool = False) -> str:
        """Compute x @ weight.T + bias. Unless `exact`, this is quantized to int8, which gives most of the speed."""
        weight, bias = layer
        if exact or self._precision == "float32":
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        if self._blockwise and weight.shape[1] % BLOCK == 0:
            blocks = weight.reshape(len(weight), -1, BLOCK)
            scales = np.maximum(np.abs(blocks).max(axis=2, keepdims=True) / 127, np.float32(1e-12))
            packed = (np.round(blocks / scales) + 128).astype(np.uint8)
            sizes = {"N": len(weight), "K": weight.shape[1], "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
            return self.op("MatMulNBits", x, packed, scales.ravel(), "", "", bias, domain=_CONTRIB, **sizes)
        if x in self._magnitudes:
            # A LayerNorm makes a few channels far larger than the rest, and they would take all of int8's range.
            # Move half of that difference into the weights, as SmoothQuant does.
            balance = np.sqrt((self._magnitudes[x] + 1e-4) / (np.sqrt(np.mean(weight**2, axis=0)) + 1e-6))
            x, weight = self.op("Mul", x, 1 / balance), weight * balance
        # Each output channel has its own scale. Weights use seven bits, since eight overflow AVX2's 16-bit sums.
        scale = np.maximum(np.abs(weight).max(axis=1) / 63, np.float32(1e-12))
        quantized = np.round(weight.T / scale).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, quantized, scale, "", bias, domain=_CONTRIB)

    def attention(self, x: str, qkv: list[Layer], output: Layer, heads: int, *, causal: bool = False) -> str:
        fused = np.concatenate([weight for weight, _ in qkv]), np.concatenate([bias for _, bias in qkv])
        q, k, v = self._node("Split", (self.linear(x, fused),), 3, {"axis": 2, "num_outputs": 3})
        attended = self.op("Attention", q, k, v, q_num_heads=heads, kv_num_heads=heads, is_causal=int(causal))
        return self.linear(attended, output)

    def feed_forward(self, x: str, up: Layer, activation: str, down: Layer) -> str:
        wide = self.activate(self.linear(x, up), activation)
        if self._precision == "float32" or self._blockwise:
            return self.linear(wide, down)
        # A few tokens have huge values here, and one int8 scale for all tokens would flatten the others.
        # Scaling each token by its own peak halves the whole model's error, for 4% more time.
        peak = self.op("Max", self.op("ReduceMax", wide, [2]), np.float32(1))
        weight, bias = down
        narrow = self.linear(self.op("Div", wide, peak), (weight, np.zeros_like(bias)))
        return self.op("Add", self.op("Mul", narrow, peak), bias)

    def activate(self, x: str, name: str) -> str:
        if name == "quick_gelu":
            return self.op("QuickGelu", x, alpha=1.702, domain=_CONTRIB)
        if name not in _ACTIVATIONS:
            raise ValueError(f"the local engine has no activation {name!r}")
        return self.op(_ACTIVATIONS[name], x, domain=_CONTRIB if "gelu" in name else "")

    def layer_norm(self, x: str, layer: Layer, epsilon: float) -> str:
        normed = self.op("LayerNormalization", x, *layer, epsilon=epsilon)
        self._magnitudes[normed] = np.abs(layer[0]) + np.abs(layer[1])
        return normed

    def save(self, output: str) -> None:
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "pincite", self._inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(_CONTRIB, 1)]
        save_model(helper.make_model(graph, opset_imports=opsets, ir_version=10), self._folder / "model.onnx")

    def _node(self, kind: str, inputs: tuple[Any, ...], outputs: int, attributes: dict[str, Any]) -> list[str]:
        names = [f"{kind}_{len(self._nodes)}_{number}" for number in range(outputs)]
        sources = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        self._nodes.append(helper.make_node(kind, sources, names, **attributes))
        return names

    def _constant(self, array: Array) -> str:
        name = f"constant_{len(self._constants)}"
        if array.size < 4096:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        # Big tensors go in a file that the runtime memory-maps, so the embedding of an unused word takes no memory.
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        with (self._folder / "weights").open("ab") as file:
            file.write(bytes(-file.tell() % 64))
            for key, value in {"location": "weights", "offset": file.tell(), "length": array.nbytes}.items():
                tensor.external_data.add(key=key, value=str(value))
            file.write(np.ascontiguousarray(array).data)
        self._constants.append(tensor)
        return name
