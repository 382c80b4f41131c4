"""sentence-transformers' own vectors: MODEL OUT.npy [PROMPT_NAME], with a JSON list of texts on stdin."""

import json
import sys

import numpy as np
from sentence_transformers import SentenceTransformer

model, out, *prompt = sys.argv[1:]
np.save(out, SentenceTransformer(model).encode(json.load(sys.stdin), prompt_name=next(iter(prompt), None)))
