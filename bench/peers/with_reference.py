"""sentence-transformers' own vectors. On stdin is a JSON list of jobs, each a model, its texts and a .npy file."""

import json
import sys

import numpy as np
from sentence_transformers import SentenceTransformer

for model, texts, file in json.load(sys.stdin):
    np.save(file, SentenceTransformer(model).encode(texts))
