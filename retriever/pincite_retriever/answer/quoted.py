"""Extractive answering, which needs no chat model: it quotes the few sentences that best answer the question."""

import math
import re
from typing import NamedTuple

from pincite_gateway.gateway import Gateway
from pincite_indexer.sentences import sentences
from pincite_indexer.terms import UNSPACED, key_terms, terms
from pincite_retriever.types import Hit

MAX_WORDS = 80
_WORDS, _CHARACTERS = re.compile(r"(?:\S+[^\S\n]*){1,40}"), re.compile(r".{1,80}")
PASSAGES = 3
MAX_CANDIDATES = 36
SURE = -2.5  # Below this reranker logit, the documents are taken not to answer the question.
SHARED = 0.5  # If the language has no reranker, a sentence must have this share of the question's terms.


class Quote(NamedTuple):
    hit: Hit
    start: int
    end: int

    @property
    def text(self) -> str:
        return (self.hit.text or "")[self.start : self.end]


def pieces(hit: Hit) -> list[Quote]:
    """Split a passage into trimmed sentences. One that is too long for an answer is cut between lines or words."""
    text, found = hit.text or "", []
    for start, end in sentences(text):
        spans = [(start, end)]
        if length(text[start:end], hit) > MAX_WORDS:
            spans = [
                cut.span() for cut in (_CHARACTERS if hit.language == UNSPACED else _WORDS).finditer(text, start, end)
            ]
        for first, last in spans:
            if stripped := text[first:last].strip():
                first = text.index(stripped, first)
                found.append(Quote(hit, first, first + len(stripped)))
    return found


def length(text: str, hit: Hit) -> int:
    return len(text) // 2 if hit.language == UNSPACED else len(text.split())


def overlap(question: str, quote: Quote) -> float:
    wanted = set(key_terms(question, quote.hit.language))
    return len(wanted.intersection(terms(quote.text, quote.hit.language))) / len(wanted) if wanted else 0


def best_quote(question: str, hits: list[Hit], gateway: Gateway) -> Quote | None:
    """Where the reranker has not judged the hits, sentences are judged by the words they share with the question."""
    logits = {hit.chunk_id: hit.rerank_score for hit in hits if hit.rerank_score is not None}
    if logits:  # Keep only the passages whose logit is near the best one.
        near = [hit for hit in hits if logits.get(hit.chunk_id, -math.inf) > max(logits.values()) - 4]
        hits = sorted(near, key=lambda hit: -logits[hit.chunk_id])
    candidates = [piece for hit in hits[:PASSAGES] for piece in pieces(hit)]
    candidates = sorted(candidates, key=lambda piece: -overlap(question, piece))[:MAX_CANDIDATES]
    if not candidates:
        return None
    if logits:
        found = gateway.rerank(question, [piece.text for piece in candidates]).scores
        best, score = max(zip(candidates, found, strict=True), key=lambda pair: pair[1] + logits[pair[0].hit.chunk_id])
        answers = max(score, logits[best.hit.chunk_id]) >= SURE
    else:
        found = [overlap(question, piece) for piece in candidates]
        best, answers = candidates[0], found[0] >= SHARED
    scores = {piece.start: score for piece, score in zip(candidates, found, strict=True) if piece.hit is best.hit}
    return _widened(best, scores) if answers else None


def _widened(best: Quote, scores: dict[int, float]) -> Quote:
    """Add the better neighbouring sentence while there is room, since an answer often runs over several sentences."""
    around = pieces(best.hit)
    first = last = around.index(best)

    def quote(*numbers: int) -> Quote:
        return Quote(best.hit, around[min(numbers)].start, around[max(numbers)].end)

    while fitting := [
        new
        for new in (last + 1, first - 1)
        if 0 <= new < len(around)
        and not _is_heading(around[new])
        and length(quote(first, last, new).text, best.hit) <= MAX_WORDS
    ]:
        new = max(fitting, key=lambda new: scores.get(around[new].start, -math.inf))
        first, last = min(first, new), max(last, new)
    return quote(first, last)


def _is_heading(piece: Quote) -> bool:
    return piece.text.lstrip("# ") in piece.hit.headings
