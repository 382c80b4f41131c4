"""Draws Markdown that nobody has vetted. HTML in it stays text, and it can make no link and load no picture."""

from collections.abc import Callable, Iterable

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_parser = MarkdownIt("js-default")  # This preset has tables, and does not read HTML.


def as_html(source: str, draw_text: Callable[[str], Markup] = escape) -> Markup:
    """`draw_text` is given each stretch of plain text in turn, and returns its HTML."""
    return Markup().join(_pieces(_parser.parse(source), draw_text))


def _pieces(tokens: Iterable[Token], draw_text: Callable[[str], Markup]) -> Iterable[str]:
    for token in tokens:
        if token.children:
            yield from _pieces(token.children, draw_text)
        elif token.type in ("fence", "code_block"):
            yield Markup("<pre>{}</pre>").format(draw_text(token.content))
        elif token.type == "code_inline":
            yield Markup("<code>{}</code>").format(draw_text(token.content))
        elif token.type in ("text", "softbreak"):
            yield draw_text(token.content) if token.content else "\n" * (token.type == "softbreak")
        elif token.tag and token.tag not in ("a", "img") and not token.hidden:
            yield _tag(token)


def _tag(token: Token) -> Markup:
    """No attribute is kept but a list's first number. A document's heading is drawn as a styled paragraph."""
    is_heading = token.type.startswith("heading")
    if token.nesting < 0:
        return Markup("</{}>").format("p" if is_heading else token.tag)
    if is_heading:
        return Markup('<p class="heading {}">').format(token.tag)
    if token.tag == "ol":
        return Markup('<ol start="{}">').format(token.attrs.get("start", 1))
    return Markup("<{}>").format(token.tag)
