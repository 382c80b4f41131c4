"""Run by the reference environment: saves SigLIP's own results for some texts and pictures. FOLDER MODEL REVISION"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import SiglipImageProcessorPil, SiglipModel, SiglipTokenizer

folder, texts = Path(sys.argv[1]), json.load(sys.stdin)
model, prepare, tokenizer = (
    each.from_pretrained(sys.argv[2], revision=sys.argv[3])
    for each in (SiglipModel, SiglipImageProcessorPil, SiglipTokenizer)
)
pixels = prepare([Image.open(file) for file in sorted(folder.glob("*.png"))], return_tensors="pt").pixel_values
with torch.inference_mode():
    both = model(tokenizer(texts, padding="max_length", return_tensors="pt").input_ids, pixels)
np.savez(folder / "reference.npz", pixels=pixels, text=both.text_embeds, image=both.image_embeds)
(folder / "ids.json").write_text(json.dumps(tokenizer(texts).input_ids))
