"""Cuts a document into chunks that fit the model's window: whole sentences or table rows, under one heading."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pincite_gateway.ruler import Ruler
from pincite_indexer.chunker.figures import figure_chunks
from pincite_indexer.chunker.prose import prose_chunks
from pincite_indexer.chunker.rows import table_chunks
from pincite_indexer.types import Chunk, Heading, Part, Span

MAX_CHUNK_TOKENS = 254  # A model may take more tokens, but one vector for a longer passage blurs its topics.


def chunk(parts: Iterable[Part], ruler: Ruler) -> Iterator[Chunk]:
    """Yields the chunks of a document's `parts` in order. No chunk crosses a part or a heading.

    `ruler` counts tokens, so that each chunk fits the model's window together with its headings. If it cannot
    load its tokenizer, this raises `Unavailable`.
    """
    room = min(ruler.room, MAX_CHUNK_TOKENS)
    trail: list[Heading] = []  # The headings above a passage carry over from page to page.
    for part in parts:
        page, label = part.page or None, part.page_label
        if part.picture:
            yield Chunk(None, page, part.place, picture=part.picture, kind="picture", page_label=label)
        if part.fresh:
            trail = []
        cutter = _Cutter(part, ruler)
        for start, end, headings in _sections(part):
            for heading in headings:
                trail = [*(above for above in trail if above.level < heading.level), heading]
            titles = tuple(heading.title for heading in trail)
            context = _context(titles, ruler, room // 4)
            for lines, found in cutter.cut(start, end, room - ruler.count(context)):
                # A heading that the chunk's text starts with is not repeated in its context.
                opening = (found.text or "")[: len(context) + 20]
                missing = "\n".join(title for title in context.split("\n") if title not in opening)
                place, line = _place(part, lines, titles), lines.start if lines else None
                yield replace(
                    found, page=page, place=place, line=line, headings=titles, context=missing, page_label=label
                )
            for figure in part.figures:
                # A figure that has a box has no place in the text, and follows all of its page's.
                at = len(part.text) if figure.box else min(figure.offset, len(part.text))
                if figure.picture and (start < at <= end or at == start == 0):
                    place = _place(part, None, titles)
                    for found in figure_chunks(figure, ruler, room):
                        yield replace(found, page=page, place=place, headings=titles, kind="figure", page_label=label)


class _Cutter:
    """Cuts the sections of one part, in order. Each chunk comes with its lines in the file, if those are numbered."""

    def __init__(self, part: Part, ruler: Ruler) -> None:
        self._part, self._ruler = part, ruler
        self._tables = [span for span in reversed(part.spans) if span.table]
        self._counted, self._line = 0, part.first_line

    def cut(self, start: int, end: int, room: int) -> Iterator[tuple[range | None, Chunk]]:
        while self._tables and self._tables[-1].start < end:
            span = self._tables.pop()
            yield from self._up_to_the_end_of(span, start, room)
            start = span.end
        yield from self._prose(start, end, room)

    def _up_to_the_end_of(self, span: Span, start: int, room: int) -> Iterator[tuple[range | None, Chunk]]:
        table, before = span.table, list(self._prose(start, span.start, room))
        assert table is not None
        lead_in = self._lead_in(before[0][1], table.caption, room) if len(before) == 1 else None
        # Where the part has the file's own lines, the first chunk is cited from its lead-in or its header.
        top = self._line_at(span.start)
        if lead_in and (lines := before.pop()[0]):
            top = lines.start
        yield from before
        for rows, found in table_chunks(table, lead_in, self._part.frame, self._ruler, room):
            first = table.first_line
            yield None if first is None else range(top or first + rows.start, first + rows.stop), found
            top = None

    def _lead_in(self, before: Chunk, caption: str, room: int) -> Chunk | None:
        """A few words before a table are its title or its units. They would mean little as a chunk of their own."""
        text = before.text or ""
        if caption not in " ".join(text.split()):
            text = f"{text}\n{caption}"
        return replace(before, text=text) if self._ruler.count(text) <= room // 4 else None

    def _prose(self, start: int, end: int, room: int) -> Iterator[tuple[range | None, Chunk]]:
        for offset, found in prose_chunks(self._part, start, end, self._ruler, room):
            line = self._line_at(offset)
            yield None if line is None else range(line, line + (found.text or "").count("\n") + 1), found

    def _line_at(self, offset: int) -> int | None:
        if self._line is not None:
            self._counted, self._line = offset, self._line + self._part.text.count("\n", self._counted, offset)
        return self._line


def _context(titles: tuple[str, ...], ruler: Ruler, room: int) -> str:
    """Returns the outermost and innermost headings, without which a chunk such as "It lasts a week" is unclear."""
    context = "\n".join(dict.fromkeys([*titles[:1], *titles[-1:]]))
    return context[: next(ruler.cut(context, room))[1]] if context else ""


def _place(part: Part, lines: range | None, titles: tuple[str, ...]) -> str:
    """Describes where a passage is, such as "page 3", "sheet Sales, rows 2-9", or under which heading."""
    if lines:
        within = f"{part.line_name}s {lines[0]}-{lines[-1]}" if len(lines) > 1 else f"{part.line_name} {lines[0]}"
    elif part.page is None:
        within = f"under “{titles[-1]}”" if titles else "before the first heading" * (not part.place)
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
