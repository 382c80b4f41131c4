"""Reads a Jupyter notebook: its Markdown, its code, and the outputs that are text. Passages are cited by cell."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pincite_indexer.readers.records import readable
from pincite_indexer.readers.text import markdown_part
from pincite_indexer.sources.encoding import decode
from pincite_indexer.types import File, Part, Span, Unreadable

_OVERWRITTEN = re.compile(r"(?m)^.*\r(?!$)")  # A progress bar redraws its line after each carriage return.
_PLACEHOLDER = re.compile(r"<[^\n]*>")  # An object with no text of its own prints as "<Figure size 640x480>".


def read(file: File) -> Iterator[Part]:
    text, warning = decode(file.path)
    notebook = json.loads(text)
    if not isinstance(notebook, dict) or "cells" not in notebook:
        raise Unreadable("it is not a notebook of format 4; open it in Jupyter and save it again")
    for number, cell in enumerate(notebook["cells"], 1):
        source = _text(cell.get("source", ""))
        part = markdown_part(source) if cell.get("cell_type") == "markdown" else _code(source)
        yield replace(part, place=f"cell {number}", warning=warning)
        if output := "\n".join(filter(None, map(_output, cell.get("outputs", [])))):
            yield replace(_code(output), place=f"output of cell {number}")


def _code(text: str) -> Part:
    return Part(text, first_line=1, by_line=True, spans=[Span(0, len(text), "code")] if text.strip() else [])


def _output(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return _text(f"{output.get('ename')}: {output.get('evalue')}")
    forms = output.get("data", {})
    text = _text(output.get("text") or forms.get("text/markdown") or forms.get("text/plain", "")).rstrip()
    return "" if _PLACEHOLDER.fullmatch(text) else text


def _text(value: str | list[str]) -> str:
    """A notebook stores a text either whole or as a list of lines."""
    return _OVERWRITTEN.sub("", readable("".join(value)))
