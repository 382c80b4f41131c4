"""Reads subtitles (SubRip and WebVTT). A cue is only a few words, so the cues of about a minute make one part."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from pincite_indexer.sources.encoding import decode
from pincite_indexer.types import File, Part, Unreadable

PART_SECONDS = 60
_TIME = r"((?:\d+:)?\d+:\d+)(?:[.,]\d+)?"
# A cue's text runs to an empty line, or to the next cue's number and times.
_CUE = re.compile(rf"(?m)^[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}.*((?:\n(?!(?:\d+\n)?.*-->).+)*)")
_SPEAKER = re.compile(r"<v(?:\.[^\s<>]+)?\s([^<>]+)>")
_STYLE = re.compile(r"</?\w[^<>\n]*>|\{\\[^{}\n]*\}")


class _Cue(NamedTuple):
    start: int  # Times are in whole seconds.
    end: int
    text: str


def read(file: File) -> Iterator[Part]:
    text, warning = decode(file.path)
    cues: list[_Cue] = []
    for cue in _cues(text):
        # A part ends with a sentence if it can, but automatic captions have no full stops to wait for.
        if cues and cue.start - cues[0].start >= PART_SECONDS * (1 if cues[-1].text[-1] in ".?!。" else 1.25):
            yield _part(cues, warning)
            cues = []
        cues.append(cue)
    if not cues:
        raise Unreadable('it has no subtitles, which are texts under times such as "00:00:01,000 --> 00:00:04,000"')
    yield _part(cues, warning)


def _cues(text: str) -> Iterator[_Cue]:
    last_line = ""
    for start, end, body in _CUE.findall(text):
        plain = html.unescape(_STYLE.sub("", _SPEAKER.sub(r"\1: ", body)))
        lines = [" ".join(line.split()) for line in plain.split("\n") if line.strip()]
        if lines and lines[0] == last_line:  # Rolling captions show each line again above the next one.
            del lines[0]
        if lines:
            last_line = lines[-1]
            yield _Cue(_seconds(start), _seconds(end), " ".join(lines))


def _seconds(time: str) -> int:
    return sum(int(count) * unit for count, unit in zip(reversed(time.split(":")), (1, 60, 3600), strict=False))


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _part(cues: list[_Cue], warning: str) -> Part:
    place = f"{_clock(cues[0].start)}-{_clock(cues[-1].end)}"
    return Part(" ".join(cue.text for cue in cues), place=place, warning=warning)
