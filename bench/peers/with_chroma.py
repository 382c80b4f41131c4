"""PyMuPDF + fastembed + Chroma, with the model's published float32 ONNX export."""

from functools import partial

from chroma_stack import ASSETS, main
from fastembed import TextEmbedding
from huggingface_hub import snapshot_download
from stack import MODEL

folder = ASSETS / "bench-minilm"
if not (folder / "model.onnx").exists():
    snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=["*.json", "onnx/model.onnx"], local_dir=folder)
    (folder / "onnx/model.onnx").rename(folder / "model.onnx")
model = TextEmbedding(MODEL, specific_model_path=str(folder))
# The fastest of the settings tried: batches of 1, 8 and 32, each with threads and with processes.
main(folder, partial(model.embed, batch_size=1), model.query_embed)
