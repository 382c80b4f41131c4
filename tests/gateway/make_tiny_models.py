"""Run by the reference environment: saves tiny random models, with their own vectors for the texts on stdin."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

folder, texts = Path(sys.argv[1]), json.load(sys.stdin)
tokenizer = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
tokenizer.model_input_names = ["input_ids", "attention_mask"]
shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
shape |= {"vocab_size": tokenizer.vocab_size, "initializer_range": 0.3}
torch.manual_seed(0)

for name, config, pooling, extra, dtype in [
    (
        "xlmr-cls",
        transformers.XLMRobertaConfig(**shape, type_vocab_size=1),
        "cls",
        [modules.Normalize()],
        torch.float32,
    ),
    (
        "bert-max-dense",
        transformers.BertConfig(**shape, hidden_act="gelu_new"),
        "max",
        [modules.Dense(32, 16)],
        torch.float32,
    ),
    ("bert-bfloat16", transformers.BertConfig(**shape, hidden_act="relu"), "mean", [], torch.bfloat16),
]:
    transformers.AutoModel.from_config(config).save_pretrained(folder / "base")
    tokenizer.save_pretrained(folder / "base")
    steps = [modules.Transformer(str(folder / "base"), max_seq_length=100), modules.Pooling(32, pooling), *extra]
    model = SentenceTransformer(modules=steps, prompts={"query": "find: ", "document": "text: "}).to(dtype)
    model.save(str(folder / name), create_model_card=False)
    model.float()
    np.savez(folder / f"{name}.npz", query=model.encode_query(texts), document=model.encode_document(texts))
