"""Extractive question answering: a reader model marks the words of a passage that answer a question."""

import re
from collections.abc import Sequence

from pincite_gateway.embedding.aliases import READER, Aliases
from pincite_gateway.errors import InvalidRequest, SettingsError
from pincite_gateway.ruler import Ruler, load_tokenizer
from pincite_gateway.types import Extract, Matrix

LONGEST_ANSWER = 60  # An answer has at most this many tokens.
NO_ANSWER = -100.0  # This is the margin of a passage that has no words.


def extract(aliases: Aliases, question: str, passages: Sequence[str]) -> list[Extract]:
    """A long passage is read in pieces, and gets the best answer of any of them."""
    replica = aliases.replicas(READER)[0]
    if replica.protocol != "local" or (model := aliases.local_model(replica)).card.pooling != "span":
        raise SettingsError(f"[[models.{READER}]] must be a local model for extractive question answering.")
    ruler, tokenizer = Ruler(model.card.window - 4, model.tokenizer_file), load_tokenizer(model.tokenizer_file)
    if (room := ruler.room - ruler.count(question)) < ruler.room // 2:
        raise InvalidRequest("The question is too long for the reader. Shorten it.", code="query_too_long")
    pieces = [(at, start, end) for at, text in enumerate(passages) for start, end, _ in ruler.cut(text, room)]
    encoded = tokenizer.encode_batch([(question, passages[at][start:end]) for at, start, end in pieces])
    best, done = [Extract(0, 0, NO_ANSWER)] * len(passages), 0
    if not pieces:
        return best
    logits = model.run_pairs(encoded)
    for (at, start, end), pair in zip(pieces, encoded, strict=True):
        text, done = passages[at][start:end], done + len(pair.ids)
        ids = tokenizer.encode(text, add_special_tokens=False).ids
        if ids:  # The passage's tokens are the last of the pair, but for one that ends it.
            first, last, logit = _best_span(logits[done - len(ids) - 1 : done - 1])
            # The model was trained to point at its very first token if there is no answer.
            if (margin := logit - float(logits[done - len(pair.ids)].sum())) > best[at].margin:
                left, right = (_after(text, tokenizer.decode(ids[:upto])) for upto in (first, last + 1))
                left += len(text[left:right]) - len(text[left:right].lstrip())
                best[at] = Extract(start + left, start + right, margin)
    return best


def _after(text: str, decoded: str) -> int:
    """Where the decoded tokens end in the text. Decoding may change white space, so only the rest is counted."""
    found = re.match(rf"(?:\s*\S){{{len(''.join(decoded.split()))}}}", text)
    return found.end() if found else len(text)


def _best_span(logits: Matrix) -> tuple[int, int, float]:
    """`logits` has the shape (tokens, 2). This returns the best span's first and last token, and its logit."""
    import numpy as np

    sums = logits[:, :1] + logits[:, 1]  # The row is the span's first token, and the column is its last.
    lengths = np.arange(len(logits)) - np.arange(len(logits))[:, None]
    sums[(lengths < 0) | (lengths >= LONGEST_ANSWER)] = -np.inf
    first, last = divmod(int(sums.argmax()), len(logits))
    return first, last, float(sums[first, last])
