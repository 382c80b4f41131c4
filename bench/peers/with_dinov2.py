"""DINOv2-small in transformers on PyTorch: FOLDER OUT.npy. It prints the seconds that the pictures took."""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, BitImageProcessorPil

MODEL = "facebook/dinov2-small"
model, prepare = AutoModel.from_pretrained(MODEL).eval(), BitImageProcessorPil.from_pretrained(MODEL)
files = sorted(Path(sys.argv[1]).iterdir())
started, vectors = time.perf_counter(), []
with torch.inference_mode():
    for at in range(0, len(files), 8):
        batch = prepare([Image.open(file) for file in files[at : at + 8]], return_tensors="pt")
        vectors.append(model(**batch).pooler_output.numpy())
print(time.perf_counter() - started)
np.save(sys.argv[2], np.concatenate(vectors))
