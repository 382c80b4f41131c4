"""Reads HTML without its navigation, and EPUB, which is a book of HTML. Passages are cited by heading."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pincite_indexer.readers import html_text
from pincite_indexer.readers.archives import check_archive
from pincite_indexer.readers.draft import Draft
from pincite_indexer.readers.notation import list_number, with_scripts
from pincite_indexer.readers.structure import BOLD_HEADING_LEVEL, could_be_heading
from pincite_indexer.sources.encoding import decode
from pincite_indexer.tables import line_of
from pincite_indexer.types import BlockKind, File, Part, Unreadable

_NOT_CONTENT = """
    script, style, template, noscript, svg, iframe, select, button:not(h1 *, h2 *, h3 *, h4 *, h5 *, h6 *, dt *),
    nav, [role=navigation], [role=contentinfo], [role=search], [role=complementary], [role=banner]:not(:has(h1)),
    body > header:not(:has(h1)), body > footer, body > aside:not([role$=note], [epub\\:type$=note]),
    #nav, #navigation, #sidebar, #footer,
    .navheader, .navfooter, .navbar, .navbox, .breadcrumb, .breadcrumbs, .headerlink, .dropdown-menu,
    .vector-dropdown, .mw-editsection"""
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_NOTE = re.compile(r"(?:foot|end|rear)note")
_SPACES = re.compile(r"\s+")


def read_html(file: File) -> Iterator[Part]:
    markup, warning = decode(file.path)
    page = LexborHTMLParser(markup)
    yield _draft(page).part(margins=_title(page), warning=warning)


def read_epub(file: File) -> Iterator[Part]:
    from ebooklib import epub

    check_archive(file.path)
    book = epub.read_epub(file.path, {"ignore_ncx": True})
    chapters = [item for item_id, _ in book.spine if isinstance(item := book.get_item_with_id(item_id), epub.EpubHtml)]
    for number, chapter in enumerate(chapters, 1):
        if b"<" not in (content := cast(bytes, chapter.content))[:100]:
            raise Unreadable("its chapters are encrypted (DRM); use a copy without DRM")
        # XHTML may close an element with "/>", which HTML would take for one left open.
        markup = re.sub(rb"<(title|script|style|textarea)\b[^<>]*/>", b"", content)
        yield html_draft(markup).part(place=f"part {number}")


def html_draft(markup: str | bytes) -> Draft:
    """Reads the content of a page, a chapter or a message."""
    return _draft(LexborHTMLParser(markup))


def _title(page: LexborHTMLParser) -> str:
    title = page.css_first("title:not(svg *)")
    return title.text() if title else ""


def _draft(page: LexborHTMLParser) -> Draft:
    title, walker = _title(page), _Walker()
    for clutter in page.css(_NOT_CONTENT):
        clutter.decompose(recursive=False)
    mains = page.css("main") or page.css("[role=main]")
    if (root := mains[0] if len(mains) == 1 else page.body) is not None:
        if root.css_first(", ".join(_HEADINGS)) is None:
            walker.draft.add(title, 0)
        walker.walk(root)
    return walker.draft


class _Walker:
    """Visits a page's nodes in order, and gathers the text between the edges of blocks into paragraphs."""

    def __init__(self) -> None:
        self.draft = Draft()
        self._run: list[str] = []
        self._figures: list[str] = []
        self._label = ""  # This is the bullet or the number that the next paragraph begins with.
        self._counters = [0]  # Each open list has the number of its last item.
        self._open = Counter[str]()  # This counts the open elements that are "bold", a "link" or a "note".
        self._has_plain_text = False
        # A page can nest deeper than Python can recurse, so this is a stack of nodes, and of steps that close them.
        self._pending: list[LexborNode | Callable[[], object]] = []

    def walk(self, root: LexborNode) -> None:
        self._pending = [self._end_paragraph, root]
        while self._pending:
            node = self._pending.pop()
            if callable(node):
                node()
            elif node.tag == "-text":
                self._write(_SPACES.sub(" ", node.text_content or ""))
            elif not self._add_whole(node):
                self._enter(node)
                self._pending += reversed(list(node.iter(include_text=True)))

    def _add_whole(self, node: LexborNode) -> bool:
        """Adds an element that is read in one piece. Returns False for one whose children must be visited."""
        tag = node.tag
        if tag == "br":
            self._run.append("\n")
        elif tag == "img":
            self._figures.append(html_text.description(node))
        elif tag == "math":
            self._write(html_text.equation(node))
        elif tag in _HEADINGS:
            self._end_paragraph()
            self.draft.add(self._labelled(html_text.text_of(node)), _HEADINGS[tag])
        elif tag == "pre":
            self._end_paragraph()
            self.draft.add(node.text(), kind="code")
        elif tag == "table" and (table := html_text.data_table(node)):
            self._end_paragraph()
            self.draft.add(table.caption)
            self.draft.add_table(table)
        elif tag == "tr" and len(cells := html_text.cells_of(node)) > 1 and not html_text.is_layout(node):
            self._end_paragraph()  # Even in a layout table, a plain row is a label beside its value.
            self.draft.add(line_of(filter(None, map(html_text.text_of, cells))))
        else:
            return False
        return True

    def _enter(self, node: LexborNode) -> None:
        tag = node.tag or ""
        if tag in html_text.SCRIPTS:
            opening, closing = html_text.SCRIPTS[tag]
            self._run.append(opening)
            self._pending.append(partial(self._run.append, closing))
        elif tag in ("b", "strong"):
            self._within("bold")
        elif tag == "a" and "href" in node.attributes:
            self._within("link")
        elif tag in html_text.BLOCKS:
            self._end_paragraph()
            if _NOTE.search(f"{node.attributes.get('role')} {node.attributes.get('epub:type')}"):
                self._within("note")
            if tag in ("ol", "ul"):
                self._open_list(node)
            elif tag == "li":
                self._open_item(node)
            self._pending.append(self._end_paragraph)

    def _within(self, state: str) -> None:
        self._open[state] += 1
        self._pending.append(partial(self._open.subtract, [state]))

    def _open_list(self, node: LexborNode) -> None:
        if "reversed" in node.attributes:
            before = html_text.whole_number(node, "start", sum(item.tag == "li" for item in node.iter())) + 1
        else:
            before = html_text.whole_number(node, "start", 1) - 1
        self._counters.append(before)
        self._pending.append(self._counters.pop)

    def _open_item(self, node: LexborNode) -> None:
        self._label = "-"
        if (parent := node.parent) and parent.tag == "ol":
            step = -1 if "reversed" in parent.attributes else 1
            self._counters[-1] = html_text.whole_number(node, "value", self._counters[-1] + step)
            self._label = list_number(self._counters[-1], parent.attributes.get("type") or "1")
        self._pending.append(partial(self._labelled, ""))  # An empty item's label must not pass to what follows.

    def _write(self, text: str) -> None:
        self._run.append(text)
        if text.strip() and (self._open["link"] or not self._open["bold"]):
            self._has_plain_text = True

    def _labelled(self, text: str) -> str:
        label, self._label = self._label, ""
        return text if not label else f"{label} {text}"

    def _end_paragraph(self) -> None:
        lines = with_scripts("".join(self._run)).split("\n") if self._run else []
        if text := "\n".join(" ".join(line.split()) for line in lines).strip():
            kind: BlockKind = "note" if self._open["note"] else "list_item" if self._label else "paragraph"
            is_heading = kind == "paragraph" and not self._has_plain_text and could_be_heading(text)
            self.draft.add(self._labelled(text), BOLD_HEADING_LEVEL if is_heading else None, kind)
        for description in self._figures:
            self.draft.add(description, kind="figure")
        self._run.clear()
        self._figures.clear()
        self._has_plain_text = False
