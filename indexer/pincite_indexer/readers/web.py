"""Reads HTML without its navigation, and EPUB, which is a book of HTML. Passages are cited by heading."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pincite_indexer.readers.archives import check_archive
from pincite_indexer.readers.draft import Draft
from pincite_indexer.sources.encoding import decode
from pincite_indexer.tables import line_of
from pincite_indexer.types import File, Part, Unreadable

_NOT_CONTENT = """
    script, style, template, noscript, svg, iframe, select, button:not(h1 *, h2 *, h3 *, h4 *, h5 *, h6 *, dt *),
    nav, [role=navigation], [role=contentinfo], [role=search], [role=complementary], [role=banner]:not(:has(h1)),
    body > header:not(:has(h1)), body > footer, body > aside, #nav, #navigation, #sidebar, #footer,
    .navheader, .navfooter, .navbar, .navbox, .breadcrumb, .breadcrumbs, .headerlink, .dropdown-menu,
    .vector-dropdown, .mw-editsection"""
_BLOCKS = frozenset(
    [*("p", "div", "section", "article", "aside", "header", "footer", "blockquote", "figure", "figcaption", "hr"),
     *("ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "td", "th", "caption", "details", "summary", "address")]
)  # fmt: skip
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_SPACES = re.compile(r"\s+")


def read_html(file: File) -> Iterator[Part]:
    markup, warning = decode(file.path)
    yield html_draft(markup).part(warning=warning)


def read_epub(file: File) -> Iterator[Part]:
    from ebooklib import epub

    check_archive(file.path)
    book = epub.read_epub(file.path, {"ignore_ncx": True})
    chapters = [item for item_id, _ in book.spine if isinstance(item := book.get_item_with_id(item_id), epub.EpubHtml)]
    for number, chapter in enumerate(chapters, 1):
        if b"<" not in chapter.content[:100]:
            raise Unreadable("its chapters are encrypted (DRM); use a copy without DRM")
        # XHTML may close an element with "/>", which HTML would take for one left open.
        markup = re.sub(rb"<(title|script|style|textarea)\b[^<>]*/>", b"", chapter.content)
        yield html_draft(markup).part(place=f"part {number}")


def html_draft(markup: str | bytes) -> Draft:
    page, draft = LexborHTMLParser(markup), Draft()
    title = page.css_first("title")
    for clutter in page.css(_NOT_CONTENT):
        clutter.decompose(recursive=False)
    for line_break in page.css("h1 br, h2 br, h3 br, h4 br, h5 br, h6 br"):
        line_break.replace_with(" ")
    mains = page.css("main") or page.css("[role=main]")
    root = mains[0] if len(mains) == 1 else page.body
    if root is None:
        return draft
    if title is not None and root.css_first(", ".join(_HEADINGS)) is None:
        draft.add(title.text(), 0)
    run: list[str] = []

    def end_paragraph() -> None:
        draft.add("\n".join(" ".join(line.split()) for line in "".join(run).split("\n")))
        run.clear()

    pending: list[LexborNode | None] = [root]  # A page can nest deeper than Python can recurse, so this is a stack.
    while pending:
        node = pending.pop()
        if node is None:  # None marks the end of a block.
            end_paragraph()
        elif node.tag == "-text":
            run.append(_SPACES.sub(" ", node.text_content or ""))
        elif node.tag == "br":
            run.append("\n")
        elif node.tag in _HEADINGS or node.tag == "pre":
            end_paragraph()
            draft.add(node.text() if node.tag == "pre" else " ".join(node.text().split()), _HEADINGS.get(node.tag))
        # A row that holds a table or a heading is page layout, not data.
        elif node.tag == "tr" and not node.css_first("table, h1, h2, h3"):
            end_paragraph()
            draft.add(
                line_of(cell.text(separator=" " if cell.css_first("p, br, div, li") else "") for cell in node.iter())
            )
        else:
            if node.tag in _BLOCKS:
                end_paragraph()
                pending.append(None)
            pending += reversed(list(node.iter(include_text=True)))
    end_paragraph()
    return draft
