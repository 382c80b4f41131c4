"""A reader turns one kind of file into parts. To add a format, write `read(file)` and list it here."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from pincite_indexer.readers.captions import with_captions
from pincite_indexer.readers.figures import with_figures
from pincite_indexer.types import File, Part, Unreadable

if TYPE_CHECKING:
    from PIL import Image

Reader = Callable[[File], Iterator[Part]]

MAX_PAGES = 20_000
NEEDS_PASSWORD = "it needs a password; give it with --password"
WRONG_PASSWORD = "none of the passwords opens it"

# The readers are imported on first use, so that a folder of notes does not wait for the PDF library to load.
READERS = {
    "pdf:read": ".pdf",
    "picture:read": ".jpg .jpeg .png .webp .tif .tiff .gif .bmp .heic .heif",
    "word:read": ".docx .docm .doc .odt .rtf",
    "slides:read": ".pptx .pptm .ppt .odp",
    "sheets:read_workbook": ".xlsx .xlsm .xls .ods",
    "sheets:read_csv": ".csv .tsv",
    "records:read": ".jsonl .ndjson",
    "trees:read_json": ".json",
    "trees:read_xml": ".xml",
    "notebook:read": ".ipynb",
    "subtitles:read": ".srt .vtt",
    "mail:read_message": ".eml",
    "mail:read_mailbox": ".mbox",
    "outlook:read": ".msg",
    "archives:read_zip": ".zip",
    "web:read_html": ".html .htm .xhtml",
    "web:read_epub": ".epub",
    "text:read_markdown": ".md .markdown .mdx",
    "text:read_plain": ".txt .text .rst .adoc .org .tex",
    "text:read_code": ".py .pyi .js .jsx .mjs .ts .tsx .java .kt .scala .c .h .cc .cpp .hpp .cs .go .rs .rb .php"
    " .swift .lua .pl .r .jl .sql .sh .ps1 .yaml .yml .toml .log",
}
_BY_SUFFIX = {suffix: name.split(":") for name, suffixes in READERS.items() for suffix in suffixes.split()}
_BY_SUFFIX[""] = ["text", "read_plain"]  # Only its content tells that a file with no extension is text.


def can_read(name: str) -> bool:
    return "." in name and name[name.rfind(".") :].lower() in _BY_SUFFIX


def read(file: File) -> Iterator[Part]:
    """Yields the parts of `file`, such as its pages or sheets, using the reader that its extension names.

    Raises `Unreadable` for a file that is locked, too large or damaged (a parser may raise its own error too),
    `OSError` for one that cannot be opened, and `KeyError` for a name that `can_read` rejects.
    """
    module, function = _BY_SUFFIX[file.path.suffix.lower()]
    if module not in ("text", "records") and not file.path.stat().st_size:
        raise Unreadable("it is empty (0 bytes)")
    reader: Reader = getattr(import_module(f"{__name__}.{module}"), function)
    return with_figures(with_captions(reader(file)), file)


def is_picture(name: str) -> bool:
    return _module_for(name) == "picture"


def is_code(name: str) -> bool:
    return _BY_SUFFIX.get(name[name.rfind(".") :].lower()) == ["text", "read_code"]


def can_render(name: str) -> bool:
    return _module_for(name) in ("pdf", "picture")


def _module_for(name: str) -> str:
    return _BY_SUFFIX.get(name[name.rfind(".") :].lower(), [""])[0]


def render(file: File, page: int, longest_side: int) -> Image.Image:
    """Draws a page of a PDF or a picture file as a viewer shows it, by calling its reader's `render`."""
    module, _ = _BY_SUFFIX[file.path.suffix.lower()]
    image: Image.Image = import_module(f"{__name__}.{module}").render(file, page, longest_side)
    return image


def page_size(file: File, page: int) -> tuple[float, float]:
    """The proportions of the picture that `render` would draw. It raises `Unreadable` if it could not."""
    module, _ = _BY_SUFFIX[file.path.suffix.lower()]
    size: tuple[float, float] = import_module(f"{__name__}.{module}").page_size(file, page)
    return size
