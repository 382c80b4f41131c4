"""Writes powers, indices, equations and list numbers as plain text that says what a person sees."""

import re
import unicodedata
from collections.abc import Iterator

# A reader puts these around raised and lowered text. Unicode reserves the code points for a program's own use.
RAISED = "\ufdd0", "\ufdd1"
LOWERED = "\ufdd2", "\ufdd3"
_MARKED = re.compile("([\ufdd0\ufdd2])([^\ufdd0-\ufdd3]*)[\ufdd1\ufdd3]")
ORDINAL = re.compile(r"(?i)(st|nd|rd|th|er|[eè]?re|nde|[eè]me)\W*")  # Such a raised ending is no power.
_ONE_TERM = re.compile(r"[-−+]?[\w.,′]+|\W|\([^()]*\)")

_LATEX_TOKEN = re.compile(r"\\(?:begin|end)\{[\w*]+\}|\\[a-zA-Z]+|\\.|.", re.DOTALL)
_LATEX_LAYOUT = re.compile(r"\\(?:begin\{.*|end\{.*|math[a-z]+|text[a-z]*|operatorname|boldsymbol|left|right|middle)")
_LATEX_SIGNS = {
    "times": "×",
    "cdot": "·",
    "div": "÷",
    "pm": "±",
    "mp": "∓",
    "circ": "°",
    "prime": "′",
    "infty": "∞",
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "ne": "≠",
    "neq": "≠",
    "approx": "≈",
    "equiv": "≡",
    "in": "∈",
    "sum": "∑",
    "prod": "∏",
    "int": "∫",
    "partial": "∂",
    "nabla": "∇",
    "to": "→",
    "rightarrow": "→",
    "ldots": "…",
    "cdots": "…",
    "lambda": "λ",
    "Lambda": "Λ",
    "\\": "; ",
    ",": " ",
    ";": " ",
    "quad": " ",
}
_ROMAN = list(zip((1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
                  ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"), strict=True))  # fmt: skip


def with_scripts(text: str) -> str:
    """Rewrites the text between the marks `RAISED` and `LOWERED`, as in 10^6 and x_i. H2O stays whole."""
    # A word processor may split one power into several runs.
    text = text.replace(RAISED[1] + RAISED[0], "").replace(LOWERED[1] + LOWERED[0], "")
    text = _MARKED.sub(_script, _MARKED.sub(_script, text))  # The second pass reads a power that has its own power.
    return re.sub("[\ufdd0-\ufdd3]", "", text)


def _script(found: re.Match[str]) -> str:
    words, is_raised = found[2].strip(), found[1] == RAISED[0]
    is_small_print = len(words.split()) > 3
    if is_small_print or not re.search(r"\w", words) or words[0] == "[" or (is_raised and ORDINAL.fullmatch(words)):
        return found[2]
    if not is_raised and words.isdecimal() and not found.string[found.start() - 1 : found.start()].isdecimal():
        return found[2]
    return found[2].replace(words, power(words) if is_raised else index(words))


def power(text: str) -> str:
    return text if text in ("°", "′") else f"^{grouped(text)}"


def index(text: str) -> str:
    return f"_{grouped(text)}"


def fraction(above: str, below: str) -> str:
    """The spaces keep a whole number apart from its fraction, and "2a" is bracketed, as 1/2a could be half of a."""
    below = below.strip()
    return f" {grouped(above)}/{f'({below})' if re.fullmatch(r'[0-9.]+[^0-9.]+', below) else grouped(below)} "


def grouped(text: str) -> str:
    text = text.strip()
    return text if not text or _ONE_TERM.fullmatch(text) else f"({text})"


def from_latex(source: str) -> str:
    """Writes an equation on one line, such as "(a+b)/2". A command that is not known here is kept by its name."""
    return " ".join(_latex_group(iter(_LATEX_TOKEN.findall(source))).split())


def _latex_group(tokens: Iterator[str], closing: str = "}") -> str:
    terms: list[str] = []
    while (token := next(tokens, closing)) != closing:
        term = _latex_term(token, tokens)
        if token == "^" and terms and re.search(r"\w\s*[-−+/]\s*\w", terms[-1]):  # The power is of a whole group.
            terms[-1] = grouped(terms[-1])
        terms.append(term)
    return "".join(terms)


def _latex_term(token: str, tokens: Iterator[str]) -> str:
    def argument() -> str:
        return _latex_term(next(tokens, ""), tokens)

    if token == "{":
        return _latex_group(tokens)
    if token in ("^", "_"):
        return (power if token == "^" else index)(argument()) + " "
    if token in (r"\frac", r"\dfrac", r"\tfrac"):
        return fraction(argument(), argument())
    if token == r"\binom":
        return f"({argument()} choose {argument()})"
    if token == r"\sqrt":
        if (first := argument()) == "[":
            degree = _latex_group(tokens, "]")
            return f"{grouped(argument())}^(1/{degree}) "
        return f"√{grouped(first)} "
    if token == "&":
        return " "
    if not token.startswith("\\"):
        return token
    return "" if _LATEX_LAYOUT.fullmatch(token) else _latex_sign(token[1:])


def _latex_sign(name: str) -> str:
    if name in _LATEX_SIGNS or len(name) < 2:
        return _LATEX_SIGNS.get(name, name)
    try:
        return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.removeprefix('var')}")
    except KeyError:
        return f" {name} "


def list_number(number: int, style: str) -> str:
    """Writes a list item's number in one of the styles that HTML names "1", "a", "A", "i" and "I"."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return f"{number}."
    text = ""
    if style in "iI":
        for value, letters in _ROMAN:
            count, number = divmod(number, value)
            text += letters * count
    while number:
        number, letter = divmod(number - 1, 26)
        text = chr(ord("a") + letter) + text
    return f"{text.upper() if style.isupper() else text}."
