"""Measures text in a model's tokens, and cuts what is too long for its window."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tokenizers import CompiledTokenizer, Tokenizer

from pincite_gateway.errors import Unavailable

# Without a tokenizer we overestimate: each run of four ASCII letters, and each other character, counts as a token.
_GUESSED_TOKEN = re.compile(r"[A-Za-z]{1,4}|\S")
# WordPiece reads any word of over 100 letters as one unknown token, so the count also depends on characters.
MAX_CHARACTERS_PER_TOKEN = 16


@cache
def load_tokenizer(file: Path) -> CompiledTokenizer:
    try:
        tokenizer = Tokenizer.from_file(file)
    except Exception as error:  # The tokenizers library raises plain Exception.
        raise Unavailable(f"Cannot load the model's tokenizer: {error}. Fetch or save the model again.") from error
    # A tokenizer.json often asks to be cut at 128 tokens, whatever the model's real window is.
    tokenizer.truncation = None
    tokenizer.padding = None
    return tokenizer.compile()


@dataclass(frozen=True)
class Ruler:
    """A ruler counts tokens for a model that reads `window` tokens at once, and wants `prefix` before each text.

    With no `tokenizer` file it estimates the counts. If the file cannot be loaded, counting raises `Unavailable`.
    """

    window: int
    tokenizer: Path | None = None
    prefix: str = ""

    def count(self, text: str) -> int:
        """Return the number of tokens in `text`, without the prefix and the special tokens."""
        if self.tokenizer is None:
            return len(_GUESSED_TOKEN.findall(text))
        tokens = len(load_tokenizer(self.tokenizer).encode(text, add_special_tokens=False))
        return max(tokens, len(text) // MAX_CHARACTERS_PER_TOKEN)

    @property
    def room(self) -> int:
        """Return the token budget for a text: the window, less the prefix and the start and end tokens."""
        return self.window - (self.count(self.prefix) if self.prefix else 0) - 2

    def cut(self, text: str, room: int, start: int = 0) -> Iterator[tuple[int, int, int]]:
        """Split `text` into even pieces of up to `room` tokens. Yield each (start, end, tokens), offset by `start`."""
        tokens = self.count(text)
        if tokens <= room or len(text) == 1:
            yield start, start + len(text), tokens
            return
        pieces = math.ceil(1.1 * tokens / room)  # With 10% of slack, few pieces need a second cut.
        step = max(len(text) // pieces, 1)
        left = 0
        for number in range(1, pieces + 1):
            right = _break_before(text, number * step, step // 4) if number < pieces else len(text)
            if right > left:
                yield from self.cut(text[left:right], room, start + left)
                left = right


def _break_before(text: str, position: int, reach: int) -> int:
    """Return where to cut: after a line break or a space within `reach` before `position`, or else at `position`."""
    for separator in "\n ":
        found = text.rfind(separator, position - reach, position)
        if found > 0:
            return found + 1
    return min(position, len(text))
