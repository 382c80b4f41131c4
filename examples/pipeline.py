"""A whole RAG pipeline from Pincite's parts, in memory: python examples/pipeline.py [FOLDER] [QUESTION]"""

import sys
from pathlib import Path

import faiss
import numpy as np

from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.settings import GatewaySettings
from pincite_gateway.types import EmbedRequest
from pincite_indexer import readers
from pincite_indexer.chunker import chunk
from pincite_indexer.sentences import sentences
from pincite_indexer.terms import key_terms, terms
from pincite_indexer.types import File
from pincite_retriever.fusion import best_first, by_score, stretched

folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent / "pincite/sample"
question = sys.argv[2] if sys.argv[2:] else "how long does a refund take?"
gateway = InProcessGateway(GatewaySettings())

# 1. Read each file, and cut it into chunks that fit the model's window.
files, ruler = [file for file in sorted(folder.rglob("*")) if readers.can_read(file.name)], gateway.ruler("minilm")
chunks = [(file, each) for file in files for each in chunk(readers.read(File(file)), ruler) if each.text]

# 2. Embed the chunks. The vectors have length 1, so their inner product is their cosine.
documents = gateway.embed_documents("minilm", [each.text for _, each in chunks])
index = faiss.IndexFlatIP(documents.space.dimension)
index.add(documents.matrix)

# 3. Rank by meaning and by words, and fuse the two.
query = gateway.embed(EmbedRequest("1", "minilm", question)).vectors[0].values
[cosines], [nearest] = index.search(np.array([query], np.float32), min(20, len(chunks)))
by_meaning = dict(zip(nearest.tolist(), cosines.tolist(), strict=True))
by_words = {n: len({*key_terms(question)} & {*terms(each.text)}) for n, (_, each) in enumerate(chunks)}
best = [chunks[n] for n in best_first(by_score([(1, stretched(by_meaning)), (1, stretched(by_words))]))][:3]

# 4. Answer: the reranker picks a sentence. To have one written instead, put `best` in a chat model's prompt.
choices = [(each.text[a:b].strip(), file.name, each.place) for file, each in best for a, b in sentences(each.text)]
score, (sentence, name, place) = max(
    zip(gateway.rerank(question, [c[0] for c in choices]).scores, choices, strict=True)
)
print(f"{sentence} ({name}, {place})" if score > -2.5 else "The documents do not say.")
