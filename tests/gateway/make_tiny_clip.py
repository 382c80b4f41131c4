"""Run by the reference environment: saves a tiny random CLIP, with its own results for some texts and pictures."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers.pre_tokenizers import ByteLevel

folder, texts = Path(sys.argv[1]), json.load(sys.stdin)
merges = [("t", "h"), ("th", "e</w>"), ("i", "n"), ("in", "g</w>"), ("'", "s</w>"), ("c", "o"), ("co", "m")]
letters = sorted(ByteLevel.alphabet())
words = [*letters, *(f"{letter}</w>" for letter in letters), *map("".join, merges), "<|startoftext|>", "<|endoftext|>"]
vocabulary = {word: number for number, word in enumerate(words)}
tokenizer = transformers.CLIPTokenizer(vocab=vocabulary, merges=merges)
prepare = transformers.CLIPImageProcessorPil()

shape = {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4}
marks = {"vocab_size": len(words), "bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
torch.manual_seed(0)
model = transformers.CLIPModel(
    transformers.CLIPConfig(text_config=shape | marks, vision_config=shape, projection_dim=24)
).eval()
with torch.no_grad():
    for parameter in model.parameters():  # so that biases and norms are not their neutral first values
        parameter += 0.05 * torch.randn_like(parameter)

for name in ("old/0_CLIPModel", "new"):
    model.save_pretrained(folder / name)
    prepare.save_pretrained(folder / name)
tokenizer.save_pretrained(folder / "new")
(folder / "old/0_CLIPModel/vocab.json").write_text(json.dumps(vocabulary))
(folder / "old/0_CLIPModel/merges.txt").write_text("#version: 0.2\n" + "".join(f"{a} {b}\n" for a, b in merges))

pictures = [Image.open(file) for file in sorted(folder.glob("*.png"))]
pixels = prepare(pictures, return_tensors="pt")
dinov2 = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
for_dinov2 = transformers.BitImageProcessorPil.from_pretrained("facebook/dinov2-small")(pictures, return_tensors="pt")
with torch.inference_mode():
    both = model(**tokenizer(texts, padding=True, return_tensors="pt"), **pixels)
    results = {"text": both.text_embeds, "image": both.image_embeds, "dinov2": dinov2(**for_dinov2).pooler_output}
np.savez(folder / "reference.npz", pixels=pixels["pixel_values"], **results)
(folder / "ids.json").write_text(json.dumps(tokenizer(texts).input_ids))
