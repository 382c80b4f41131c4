"""A whole RAG pipeline from Pincite's parts, in memory: python examples/pipeline.py [FOLDER] [QUESTION]"""

import math
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from pincite.settings import load_settings
from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.types import EmbedRequest
from pincite_indexer import readers
from pincite_indexer.chunker import chunk
from pincite_indexer.sentences import sentences
from pincite_indexer.terms import key_terms, terms
from pincite_indexer.types import File
from pincite_retriever.fusion import best_first, by_score, stretched

folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "pincite/sample"
question = sys.argv[2] if sys.argv[2:] else "how long does a refund take?"
gateway = InProcessGateway(settings := load_settings(None))

# 1. Read each file, and cut it into chunks that fit the model's window.
files, ruler = [file for file in sorted(folder.rglob("*")) if readers.can_read(file.name)], gateway.ruler("minilm")
chunks = [(file, each) for file in files for each in chunk(readers.read(File(file)), ruler) if each.text]
texts, places = [each.text for _, each in chunks], [f"{file.name}, {each.place}" for file, each in chunks]

# 2. Rank by meaning. The vectors have length 1, so their inner product is their cosine.
query = np.array(gateway.embed(EmbedRequest("1", "minilm", question)).vectors[0].values)
by_meaning = dict(enumerate((gateway.embed_documents("minilm", texts).matrix @ query).tolist()))

# 3. Rank by words, with BM25. A rare term weighs more, each repeat adds less, and a long chunk is discounted.
counts, k1, b = [Counter(terms(text)) for text in texts], 1.2, 0.75
mean_length, by_words = sum(count.total() for count in counts) / len(counts), dict.fromkeys(by_meaning, 0.0)
for term in key_terms(question):
    frequencies = {n: count[term] for n, count in enumerate(counts) if term in count}
    idf = math.log(1 + (len(counts) - len(frequencies) + 0.5) / (len(frequencies) + 0.5))
    for n, tf in frequencies.items():
        by_words[n] += idf * tf * (k1 + 1) / (tf + k1 * (1 - b + b * counts[n].total() / mean_length))

# 4. Fuse the two rankings, after min-max normalisation has put them on one scale.
best = list(best_first(by_score([(1, stretched(by_meaning)), (1, stretched(by_words))])))[:3]

# 5. Generate an answer from the best chunks, with the chat model that [ask] in pincite.toml names.
if settings.ask.model:
    sources = "\n\n".join(f"({places[n]}) {texts[n]}" for n in best)
    prompt = f"Answer from these sources only, and cite the one that you use.\n\n{sources}\n\nQuestion: {question}"
    print("".join(gateway.chat(settings.ask.model, [{"role": "user", "content": prompt}])))
else:  # With no chat model, the reranker picks one sentence to quote.
    quotes = {" ".join(texts[n][start:end].split()): places[n] for n in best for start, end in sentences(texts[n])}
    score, quote = max(zip(gateway.rerank(question, list(quotes)).scores, quotes, strict=True))
    print(f"{quote} ({quotes[quote]})" if score > -2.5 else "No answer was found.")
