"""Finds an answer in prose. The reranker picks the passages, and the reader picks the words."""

import re
from dataclasses import replace
from typing import NamedTuple

from pincite_indexer.sentences import BETWEEN_CELLS, reflowed
from pincite_indexer.types import with_context
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.clauses import dated_figures
from pincite_retriever.answer.extractive.found import Found, Missing
from pincite_retriever.answer.figures import figures_in
from pincite_retriever.answer.question import Question
from pincite_retriever.answer.quotes import Quote, is_heading, length, overlap, pieces
from pincite_retriever.answer.thesaurus import spelled_out
from pincite_retriever.context import Context
from pincite_retriever.types import Hit

RERANKED, READ = 5, 2  # The reranker judges this many passages, and the reader reads the best few of those.
NEAR = 3  # A passage is read only if its logit is this near to the best one.
HOPELESS = -6.0  # A passage with a lower logit is not read at all.
# A verdict is the reranker's logit plus a share of the reader's margin. The reader doubts much that is laid out oddly,
# so its doubt counts for less than its confidence.
CONFIDENCE, DOUBT = 0.55, 0.2
SURE = 0.5  # A lower verdict is no answer.
RIVAL = 2.0  # Another document's answer is shown too if its verdict is this near to the best one.
SPARE_WORDS = 38  # Evidence has at most this many words besides those of the short answer.
SHARED = 0.5  # In a language that the models do not know, a sentence must have this share of the question's terms.
_AMOUNT = (
    r"(?i)\d|\b(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty|hundreds?"
    r"|thousands?|millions?|dozen|half|thirds?|quarter|no|none|nil|nothing|free|all|few|several|twice|once"
    r"|double)\b"
)
_LIST_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*•]|\d{1,2}[.)]|Step \d)\s")


class Judged(NamedTuple):
    logit: float
    passage: Quote


def best_words(question: Question, hits: list[Hit], context: Context) -> Found | Missing:
    named = [hit for hit in hits if any(hit.document_id in name.documents for name in question.names)]
    passages = [passage for hit in named or hits if (passage := _prose_of(hit))][:RERANKED]
    if not passages:
        return Missing()
    if (known := context.gateway.rerank(question.text, []).languages) and not any(
        each.hit.language in known for each in passages[:2]
    ):
        best = max(
            (piece for each in passages for piece in pieces(each.hit)), key=lambda it: overlap(question.text, it)
        )
        return Found(None, reflowed(best.text), best) if overlap(question.text, best) >= SHARED else Missing()
    asked = _without_names(question, passages[0].hit)
    logits = context.gateway.rerank(
        asked, [with_context(each.hit.context, reflowed(each.text)) for each in passages]
    ).scores
    judged = sorted(map(Judged, logits, passages, strict=True), key=lambda each: -each.logit)
    judged = [each for each in judged[:READ] if each.logit > max(judged[0].logit - NEAR, HOPELESS)]
    found = (
        _read(question, asked, judged, context)
        if question.kind not in ("steps", "yes or no")
        else _quoted(question, asked, judged, context)
    )
    found.sort(key=lambda each: -each.score)
    objections = [_objection(question, each, Surroundings(context, each.quote.hit)) for each in found]
    fitting = [each for each, objection in zip(found, objections, strict=True) if not objection and each.score >= SURE]
    return _latest(fitting, context) if fitting else Missing(next(iter(objections), ""))


def _prose_of(hit: Hit) -> Quote | None:
    """A table's passage may begin with a sentence or two. The reader would misread its rows, so it gets only those."""
    text = hit.text or ""
    if hit.kind == "table" and BETWEEN_CELLS in text:
        text = text[: text.rfind("\n", 0, text.index(BETWEEN_CELLS)) + 1]
        return Quote(hit, 0, len(text)).trimmed() if len(text.split()) > 8 else None
    return Quote(hit, 0, len(text)) if text else None


def _without_names(question: Question, hit: Hit) -> str:
    """A company's own report says "we", so its name in the question would only make the models doubt."""
    text = question.text
    for name in (
        each for each in question.names if hit.document_id in each.documents and each.text not in (hit.text or "")
    ):
        text = re.sub(rf"(?:\b[Tt]he )?{re.escape(name.text)}(?= [a-z]+ [a-z]+\b)?", "the company", text)
    return text


def _read(question: Question, asked: str, judged: list[Judged], context: Context) -> list[Found]:
    # Line breaks become spaces one for one, so that the reader's offsets stay true.
    extracts = (
        context.gateway.extract(asked, [re.sub(r"\s", " ", each.passage.text) for each in judged]) if judged else []
    )
    found = []
    for (logit, passage), extract in zip(judged, extracts, strict=True):
        exact = _whole_words(Quote(passage.hit, passage.start + extract.start, passage.start + extract.end))
        if exact.text and (
            around := [each for each in pieces(passage.hit) if each.start < exact.end and exact.start < each.end]
        ):
            sentence = Quote(passage.hit, min(around[0].start, exact.start), max(around[-1].end, exact.end))
            exact = _respectively(question, sentence, exact)
            figures, quote = figures_in(exact.text), _shortened(sentence, exact)
            figure = figures[0][0] if len(figures) == 1 else None
            found.append(
                Found(
                    reflowed(exact.text),
                    reflowed(quote.text),
                    quote,
                    exact,
                    figure,
                    logit + extract.margin * (CONFIDENCE if extract.margin > 0 else DOUBT),
                )
            )
    return found


def _quoted(question: Question, asked: str, judged: list[Judged], context: Context) -> list[Found]:
    """No phrase answers a how-to or a yes-or-no question. The best sentence does, with any steps that follow it."""
    found = []
    for logit, passage in judged:
        sentences = [each for each in pieces(passage.hit) if each.end <= passage.end]
        likely = sorted(sentences, key=lambda each: -overlap(asked, each))[:8]
        scores = context.gateway.rerank(asked, [reflowed(each.text) for each in likely]).scores
        score, quote = max(zip(scores, likely, strict=True), key=lambda pair: pair[0])
        steps = [each for each in sentences if _LIST_ITEM.match(each.text)]
        if question.kind == "steps" and len(steps) > 1:
            quote = Quote(passage.hit, steps[0].start, _end_of_item(steps[-1]))
            text = "\n".join(reflowed(step) for step in re.split(rf"\n(?={_LIST_ITEM.pattern[5:]})", quote.text))
        else:
            later = sentences[sentences.index(quote) + 1 :]
            if later and (question.kind == "steps" or is_heading(quote)):
                quote = quote._replace(end=later[: 2 if question.kind == "steps" else 1][-1].end)
            text = reflowed(quote.text)
        found.append(Found(None, text, quote, score=max(logit, score) + 3))
    return found


def _end_of_item(item: Quote) -> int:
    text = item.hit.text or ""
    return len(text) if (end := text.find("\n\n", item.start)) < 0 else end


def _whole_words(words: Quote) -> Quote:
    """The reader works in tokens, and may stop inside a word, or leave a figure's currency or scale behind."""
    text = words.hit.text or ""
    start = words.start - len(re.split(r"[^\w$€£]", text[: words.start])[-1])
    rest = re.match(r"(?:\w|[.,]\d)*(?:(?<=\d)(?:%|\s(?:thousand|million|billion)\b))?", text[words.end :])
    end = words.end + (rest.end() if rest else 0)
    return Quote(words.hit, start, start + len(text[start:end].rstrip(" ,;.")))


def _respectively(question: Question, sentence: Quote, exact: Quote) -> Quote:
    """In "$3 and $2 in 2019 and 2018, respectively", the figures go with the years in their order."""
    # Words that hold several figures imply that word, even if the sentence lacks it.
    text = sentence.text
    if "respectively" not in text and len(figures_in(exact.text)) > 1:
        text = f"{text[: exact.end - sentence.start]} respectively"
    dated = dated_figures(text) if len(question.years) == 1 and "respectively" in text else []
    wanted = [each for each in dated if each.year == question.years[0]] if dated else []
    if not (
        wanted
        and any(each.start < exact.end - sentence.start and exact.start - sentence.start < each.end for each in dated)
    ):
        return exact
    nearest = min(wanted, key=lambda each: abs(sentence.start + each.start - exact.start))
    return Quote(exact.hit, sentence.start + nearest.start, sentence.start + nearest.end)


def _shortened(sentence: Quote, exact: Quote) -> Quote:
    """A very long sentence is cut to the words around the answer."""
    if length(sentence.text, sentence.hit) <= length(exact.text, exact.hit) + SPARE_WORDS:
        return sentence
    text = sentence.hit.text or ""
    words = [word.span() for word in re.compile(r"\S+").finditer(text, sentence.start, sentence.end)]
    before, after = (
        [start for start, end in words if end <= exact.start],
        [end for start, end in words if start >= exact.end],
    )
    ahead = min(len(before), max(SPARE_WORDS // 3, SPARE_WORDS - len(after)))
    start, behind = before[-ahead] if ahead else sentence.start, after[: SPARE_WORDS - ahead]
    return Quote(sentence.hit, start, behind[-1] if behind else sentence.end)


def _objection(question: Question, found: Found, around: Surroundings) -> str:
    passage = found.quote.hit.text or ""
    if name := around.lacks_name(question, passage):
        return f"nothing on {name}"
    nouns = list(question.proper_nouns.values())
    if nouns and not any(around.has_noun(noun) or (len(nouns) > 1 and noun.lower() in passage) for noun in nouns):
        return f"nothing on {' '.join(nouns)}"
    if acronym := next((noun for noun in nouns if noun.isupper() and len(question.topic) == 1), None):
        near = with_context(found.quote.hit.context, found.text)
        if acronym not in near and not spelled_out(acronym, near):
            return f"nothing on {acronym}"
    if code := next((code for code in question.codes if code not in passage.lower()), None):
        return f"nothing for {code}"
    if around.lacks_year(question.years, passage) or (
        found.figure and around.lacks_year(question.years, found.quote.text, passage)
    ):
        return f"nothing for {question.years[0]}"
    if question.kind == "amount" and found.short and not re.search(_AMOUNT, found.short):
        return "no amount"
    return ""


def _latest(found: list[Found], context: Context) -> Found:
    """Where documents disagree on a figure, the latest leads."""
    best = found[0]
    rivals = [
        each
        for each in found[1:]
        if each.quote.hit.document_id != best.quote.hit.document_id and each.score > best.score - RIVAL
        if each.short != best.short and overlap(best.text, each.quote) > SHARED
    ]
    if not rivals:
        return best
    latest, *others = sorted(
        [best, *rivals], key=lambda each: Surroundings(context, each.quote.hit).recency, reverse=True
    )
    return replace(latest, others=others)
