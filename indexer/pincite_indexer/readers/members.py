"""Reads the files inside another file: the members of a ZIP archive, and the attachments of a message or a PDF.

Each member is copied to a temporary file and given to the reader for its type, which may find members in turn.
A small archive can unpack to terabytes (a "ZIP bomb"), so all the levels of one file share the limits below.
"""

import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from pincite_indexer import readers
from pincite_indexer.readers.failures import reason_for
from pincite_indexer.readers.figures import stored_figure
from pincite_indexer.readers.figures.captions import caption_of
from pincite_indexer.sources.skipping import why_content_skipped, why_skipped
from pincite_indexer.types import File, PageStatus, Part, Unreadable, digest_of

MAX_DEPTH = 5
MAX_MEMBERS = 10_000
MAX_UNPACKED_BYTES = 2**30
MAX_NAME_CHARACTERS = 200
_REMEDY = "save it as a file of its own"


class Member(NamedTuple):
    name: str  # The name may have folders in it. It is shown to the user, and is never used as a path.
    open: Callable[[], IO[bytes]]
    size: int = 0  # This is the size that the container declares, which may be false.


@dataclass
class _Budget:
    """How much has been taken out of the outermost file so far."""

    members: int = 0
    size: int = 0

    def check(self, size: int) -> None:
        if self.size + size > MAX_UNPACKED_BYTES:
            raise Unreadable(f"it would pass the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB unpacked; {_REMEDY}")

    def spend(self, size: int) -> None:
        self.check(size)
        self.size += size


@dataclass(frozen=True)
class _Nested(File):
    """A file that carries its depth and the shared budget, through its reader, to its own members."""

    depth: int = 0
    budget: _Budget = field(default_factory=_Budget)


def with_budget(file: File) -> _Nested:
    """A reader that calls `read_members` more than once passes this file, so that the calls share the limits."""
    return file if isinstance(file, _Nested) else _Nested(file.path, file.passwords, file.scans, file.digest)


def read_members(file: File, members: Iterable[Member]) -> Iterator[Part]:
    """Yields the parts of each member of `file`. A member that is not read yields only a warning that names it."""
    outer = with_budget(file)
    left_out: set[str] = set()
    for member in members:
        steps = [step for step in re.split(r"[/\\]", member.name) if step not in ("", ".", "..")] or ["unnamed"]
        name, cause = _first_skipped(steps)
        if name in left_out:  # A folder that stays out is named and counted once, however many files it holds.
            continue
        outer.budget.members += 1
        if outer.budget.members > MAX_MEMBERS:
            limit = f"the limit is {MAX_MEMBERS:,} files inside one file; unpack or split it"
            yield Part("", warning=f"{name} and the files after it were not read: {limit}")
            return
        if cause:
            left_out.add(name)
            yield Part("", warning=f"{name} was left out ({cause})")
        else:
            yield from inside(name, _read(outer, member, PurePosixPath(steps[-1]).suffix.lower()))


def inside(name: str, parts: Iterator[Part]) -> Iterator[Part]:
    """Puts `name` before the place and the warning of each part. If reading fails, the failure becomes a warning."""
    is_first = True
    try:
        for part in parts:
            place = ", ".join(filter(None, [name, part.place]))
            warning = part.warning and f"in {name}, {part.warning}"
            yield replace(part, place=place, warning=warning, fresh=part.fresh or is_first)
            is_first = False
    except Exception as error:
        yield Part("", warning=f"{name} was {'not' if is_first else 'only partly'} read: {reason_for(error)}")


def _first_skipped(steps: list[str]) -> tuple[str, str | None]:
    """Returns the path as far as its first step that stays out, and the cause. With no such step, it is whole."""
    causes = ((count, cause) for count, step in enumerate(steps, 1) if (cause := why_skipped(step)))
    count, cause = next(causes, (len(steps), None))
    name = "/".join(steps[:count])[-MAX_NAME_CHARACTERS:]
    return "".join(letter if letter.isprintable() else " " for letter in name), cause


def _read(outer: _Nested, member: Member, suffix: str) -> Iterator[Part]:
    # The copy's name is ours. It takes only the member's extension, and only if that is one of `READERS`.
    copy = f"member{suffix}"
    if suffix and not readers.can_read(copy):
        raise Unreadable("its type is not supported")
    if outer.depth >= MAX_DEPTH:
        raise Unreadable(f"it lies more than {MAX_DEPTH} files deep; {_REMEDY}")
    with tempfile.TemporaryDirectory(prefix="pincite-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, copy)
        _unpack(member, path, outer.budget)
        if readers.is_picture(copy) and suffix not in (".tif", ".tiff"):  # A TIFF file may be a scan of many pages.
            yield Part("", figures=stored_figure(path.read_bytes()))
        elif path.stat().st_size:
            if cause := why_content_skipped(suffix, path):
                raise Unreadable(f"it is left out ({cause})")
            file = _Nested(path, outer.passwords, {}, digest_of(path), outer.depth + 1, outer.budget)
            yield from map(_text_only, readers.read(file))


def _unpack(member: Member, path: Path, budget: _Budget) -> None:
    budget.check(member.size)  # A member that admits to being too large leaves the budget to the others.
    with member.open() as source, path.open("wb") as target:
        while block := source.read(2**20):
            budget.spend(len(block))
            target.write(block)
    # An Office file is an archive too, which its own reader unpacks. `zipfile` stops at the declared sizes.
    if path.suffix != ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as package:
            budget.spend(sum(entry.file_size for entry in package.infolist()))


def _text_only(part: Part) -> Part:
    """The copy is soon deleted, so its pages can be neither drawn nor given to OCR."""
    if part.status.state == "unread":
        part = replace(part, warning=f"a scan was not read, because it needs OCR; {_REMEDY}")
    figures = [
        replace(figure, caption=caption_of(figure, part), box=None, offset=len(part.text)) if figure.box else figure
        for figure in part.figures
    ]
    part = replace(part, page=None, page_label=None, status=PageStatus("text"), margins="", front_matter={})
    return replace(part, lines=[], frame=None, picture=None, figures=figures)
