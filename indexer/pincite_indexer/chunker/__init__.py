"""Cuts a document into chunks: runs of whole sentences, under one heading, that fit the model's window."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pincite_gateway.ruler import Ruler
from pincite_indexer.chunker.boxes import locate
from pincite_indexer.sentences import lines, sentences
from pincite_indexer.types import Chunk, Heading, Part

MAX_CHUNK_TOKENS = 254  # A model may take more tokens, but one vector for a longer passage blurs its topics.


class Span(NamedTuple):
    start: int
    end: int
    tokens: int


def chunk(parts: Iterable[Part], ruler: Ruler) -> Iterator[Chunk]:
    """Yields the chunks of a document's `parts` in order. No chunk crosses a part or a heading.

    `ruler` counts tokens, so that each chunk fits the model's window together with its headings. If it cannot
    load its tokenizer, this raises `Unavailable`.
    """
    room = min(ruler.room, MAX_CHUNK_TOKENS)
    trail: list[Heading] = []  # The headings above a passage carry over from page to page.
    for part in parts:
        if part.picture:
            yield Chunk(None, part.page or None, part.place, picture=part.picture)
        if part.fresh:
            trail = []
        counted, line = 0, part.first_line
        for start, end, headings in _sections(part):
            for heading in headings:
                trail = [*(above for above in trail if above.level < heading.level), heading]
            titles = tuple(heading.title for heading in trail)
            context = _context(titles, ruler, room // 4)
            free = room - ruler.count(context)
            for group in _pack(part.text, list(_measured(part, start, end, ruler, free)), free):
                first, last = _trim(part.text, group[0].start, group[-1].end)
                if first == last:
                    continue
                if line is not None:
                    counted, line = first, line + part.text.count("\n", counted, first)
                text = part.text[first:last]
                boxes, marks = locate(part, [first, *(span.start for span in group if first < span.start < last), last])
                # A heading that the chunk's text starts with is not repeated in its context.
                missing = "\n".join(title for title in context.split("\n") if title not in text[: len(context) + 20])
                place = _place(part, text, line, titles)
                yield Chunk(text, part.page or None, place, line, titles, boxes, marks, context=missing)


def _context(titles: tuple[str, ...], ruler: Ruler, room: int) -> str:
    """Returns the outermost and innermost headings, without which a chunk such as "It lasts a week" is unclear."""
    context = "\n".join(dict.fromkeys([*titles[:1], *titles[-1:]]))
    return context[: next(ruler.cut(context, room))[1]] if context else ""


def _place(part: Part, text: str, line: int | None, titles: tuple[str, ...]) -> str:
    """Describes where a passage is, such as "page 3", "sheet Sales, rows 2-9", or under which heading."""
    if line is not None:
        more = text.count("\n")
        within = f"{part.line_name}s {line}-{line + more}" if more else f"{part.line_name} {line}"
    elif part.page is None:
        within = f"under “{titles[-1]}”" if titles else "before the first heading"
    else:
        within = ""
    return ", ".join(filter(None, [part.place, within]))


def _sections(part: Part) -> Iterator[tuple[int, int, list[Heading]]]:
    """Each heading opens a section. Headings with nothing between them open the same one."""
    start = 0
    opening: list[Heading] = []
    for heading in part.headings:
        if part.text[opening[-1].end if opening else 0 : heading.start].strip():
            yield start, heading.start, opening
            start, opening = heading.start, []
        opening.append(heading)
    yield start, len(part.text), opening


def _measured(part: Part, start: int, end: int, ruler: Ruler, room: int) -> Iterator[Span]:
    for first, last in (lines if part.by_line else sentences)(part.text, start, end):
        yield from map(Span._make, ruler.cut(part.text[first:last], room, first))


def _pack(text: str, spans: list[Span], room: int) -> Iterator[list[Span]]:
    """Shares the sentences evenly among as few chunks as will hold them, preferring to cut at a paragraph's end."""
    remaining = sum(span.tokens for span in spans)
    first = 0
    while remaining > room:
        even_share = remaining / math.ceil(remaining / room)
        choices, size, after = [], 0, first
        while after < len(spans) and (size + spans[after].tokens <= room or after == first):
            size += spans[after].tokens
            ends_paragraph = text.endswith("\n\n", 0, spans[after].end)
            after += 1
            choices.append((abs(size - even_share) - ends_paragraph * room / 5, after, size))
        _, after, size = min(choices)
        yield spans[first:after]
        first, remaining = after, remaining - size
    if first < len(spans):
        yield spans[first:]


def _trim(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end].lstrip()
    start = end - len(piece)
    return start, start + len(piece.rstrip())
