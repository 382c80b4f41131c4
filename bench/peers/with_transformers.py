"""A picture model in transformers on PyTorch: MODEL REVISION FOLDER OUT.npz, with a JSON list of texts on stdin.

It prints the seconds that the pictures took, at the quickest of three batch sizes.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoTokenizer, BitImageProcessorPil, SiglipImageProcessorPil

(name, revision, folder, out), texts = sys.argv[1:], json.load(sys.stdin)
model = AutoModel.from_pretrained(name, revision=revision).eval()
processor = {"dinov2": BitImageProcessorPil, "siglip": SiglipImageProcessorPil}[model.config.model_type]
prepare, tower = processor.from_pretrained(name, revision=revision), getattr(model, "vision_model", model)
files = sorted(Path(folder).iterdir())


def embedded(files, batch):
    started, vectors = time.perf_counter(), []
    for at in range(0, len(files), batch):
        pixels = prepare([Image.open(file) for file in files[at : at + batch]], return_tensors="pt")
        vectors.append(tower(**pixels).pooler_output.numpy())
    return time.perf_counter() - started, np.concatenate(vectors)


with torch.inference_mode():
    embedded(files[:1], 1)
    seconds, pictures = embedded(files, min((1, 8, 32), key=lambda batch: embedded(files[:32], batch)[0]))
    words = []
    if texts:
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
        ids = tokenizer(texts, padding="max_length", return_tensors="pt").input_ids
        words = model.text_model(ids).pooler_output.numpy()
print(seconds)
np.savez(out, pictures=pictures, texts=words)
