"""Reads JSON and XML as "name: value" fields. Each field stays on the line that it has in the file.

A file that does not parse, such as JSON with comments, is read line by line as it is written.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from xml.parsers import expat

from pincite_indexer.readers.records import readable
from pincite_indexer.sources.encoding import decode
from pincite_indexer.types import File, Part

PART_CHARACTERS = 600  # A part takes whole records until it is this long, which leaves it about one chunk.
NAME_STEPS, NAME_CHARACTERS = 3, 80  # A field is named by the end of its path, such as "order.customer.city".
_JSON_TOKEN = re.compile(
    r"""(?P<embedding> \[ (?: \s* -?\d+ [.eE][-+.eE\d]+ \s*,?){17,}+ \s* \] )
      | (?P<string> "(?:[^"\\]++|\\.)*+" ) (?P<colon> \s*: )?
      | (?P<opening> [\[{] ) | (?P<closing> [\]}] ) | (?P<literal> [-+.\w]+ )""",
    re.VERBOSE,
)


class _Fields:
    """Collects a file's fields into parts whose lines match the file's."""

    def __init__(self) -> None:
        self._parts: list[Part] = []
        self._pieces: list[str] = []
        self._first_line = self._line = self._length = 0

    def add(self, line: int, path: list[str], value: str) -> None:
        label = ".".join([step for step in path if step][-NAME_STEPS:])[-NAME_CHARACTERS:]
        separator = " | " if self._pieces and line == self._line else ""
        self.extend(line, f"{separator}{label}: {value}" if label else separator + value)

    def extend(self, line: int, text: str) -> None:
        """Adds text to the last field."""
        if not self._pieces:
            self._first_line = self._line = line
        self._pieces.append("\n" * (line - self._line) + text.replace("\n", " "))
        self._line, self._length = line, self._length + len(text)

    def end_record(self) -> None:
        if self._length >= PART_CHARACTERS:
            self._end_part()

    def parts(self) -> list[Part]:
        self._end_part()
        return self._parts

    def _end_part(self) -> None:
        text = "\n".join(" ".join(line.split()) for line in readable("".join(self._pieces)).split("\n"))
        self._parts.append(Part(text, first_line=self._first_line, by_line=True))
        self._pieces, self._length = [], 0


def read_json(file: File) -> Iterator[Part]:
    return _read(file, _json_parts)


def read_xml(file: File) -> Iterator[Part]:
    return _read(file, lambda text: _XmlReader().parts(text))


def _read(file: File, parse: Callable[[str], list[Part]]) -> Iterator[Part]:
    text, warning = decode(file.path)
    try:
        parts = parse(text)
    except ValueError, RecursionError, expat.ExpatError:
        parts = [Part(readable(text), first_line=1, by_line=True)]
    return (replace(part, warning=warning) for part in parts)


def _json_parts(text: str) -> list[Part]:
    json.loads(text, strict=False)  # The parser gives no line numbers, so it only checks what is scanned below.
    fields, line, counted = _Fields(), 1, 0
    path: list[str] = []  # Each open object has its current key here, and each open list has "".
    for token in _JSON_TOKEN.finditer(text):
        if token["opening"]:
            path.append("")
        elif token["closing"]:
            path.pop()
            if path.count("") == 1 and not path[-1]:  # An item of the outermost list is a record.
                fields.end_record()
        elif token["colon"]:
            path[-1] = json.loads(token["string"], strict=False)[-NAME_CHARACTERS:]
        elif not token["embedding"] and token[0] not in ("null", '""'):
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            fields.add(line, path, token["literal"] or json.loads(token["string"], strict=False))
    return fields.parts()


class _XmlReader:
    def __init__(self) -> None:
        self._fields = _Fields()
        self._path: list[str] = []
        self._text_depth = 0  # Once an element has text, the elements in it are inline markup, such as <b>.
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.EntityDeclHandler = self._refuse_entity

    def parts(self, text: str) -> list[Part]:
        self._parser.Parse(text, True)
        return self._fields.parts()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._path.append(tag.rpartition(":")[2][-NAME_CHARACTERS:])
        for name, value in attributes.items():
            if value and not self._text_depth and not name.startswith(("xmlns", "xsi:")):
                self._fields.add(self._parser.CurrentLineNumber, [self._path[-1], name], value)

    def _end(self, tag: str) -> None:
        if len(self._path) == self._text_depth:
            self._text_depth = 0
        elif self._text_depth and tag in ("br", "p", "para", "li", "td"):
            self._text(" ")
        self._path.pop()
        if len(self._path) == 1 and not self._text_depth:  # A child of the root element is a record.
            self._fields.end_record()

    def _text(self, text: str) -> None:
        if self._text_depth:
            self._fields.extend(self._parser.CurrentLineNumber, text)
        elif text.strip():
            self._text_depth = len(self._path)
            self._fields.add(self._parser.CurrentLineNumber, self._path[-NAME_STEPS:], text)

    def _refuse_entity(self, *declaration: object) -> None:
        raise ValueError("An entity can name another file, or expand to gigabytes, so none is expanded.")
