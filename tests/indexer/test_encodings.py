"""A file whose encoding is in doubt says so, and a file that is plainly read rightly does not."""

import json
from pathlib import Path

import pytest

from pincite_indexer import readers
from pincite_indexer.readers.text import load_text
from pincite_indexer.types import File


def part_of(name, content):
    Path(name).write_bytes(content)
    [part] = readers.read(File(Path(name)))
    return part


def warning(encoding):
    return f"its encoding is uncertain, and it was read as {encoding}; if its text looks wrong, save it as UTF-8"


@pytest.mark.parametrize("repeats", [1, 200])
@pytest.mark.parametrize("stray", [b"\x92", b"\xe9", b"\xff"])
@pytest.mark.parametrize(
    "sentence",
    [
        "The refund takes five days, and it’s paid to the card that was used for the order. ",
        "La crème brûlée du café est très bonne. ",
        "El niño comió mañana. ",
        "Zażółć gęślą jaźń. ",
        "Возврат занимает пять дней. ",
        "返金には五日かかります。",
    ],
)
def test_utf8_with_a_stray_byte_names_the_encoding_that_was_used(sentence, stray, repeats):
    content = (sentence * repeats).encode() + stray + b" " + sentence.encode()
    part = part_of("a.txt", content)
    used = part.warning.partition("read as ")[2].partition(";")[0]
    assert part.warning == warning(used)
    assert part.text == content.decode(used, errors="replace") == load_text(Path("a.txt"))


@pytest.mark.parametrize("suffix", ["txt", "md", "py", "csv", "tsv", "html", "jsonl"])
def test_every_reader_of_text_passes_the_warning_on(suffix):
    content = json.dumps("La crème brûlée du café est très bonne. " * 9 + "?", ensure_ascii=False).encode()
    assert part_of(f"a.{suffix}", content).warning == ""
    assert part_of(f"a.{suffix}", content.replace(b"?", b"\x92")).warning == warning("Windows-1252")


def test_a_file_that_fits_no_code_page_is_read_as_utf8():
    text = "明日の会議は東京です。"
    part = part_of("a.txt", text.encode() + b"\xff" + text.encode())
    assert (part.text, part.warning) == (f"{text}\N{REPLACEMENT CHARACTER}{text}", warning("utf-8"))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Crème brûlée, très bon."),
        ("cp1252", "It’s a “smart” quote – and a dash."),
        ("cp1252", "Die Größe der Tür ist für uns zu klein."),
        ("cp1252", "Tool,Price,Note\nJigsaw,12,x\nCafé sander,7.5,heavy"),
        ("cp932", "会議は月曜日です。"),
        ("cp932", "名前,住所\n田中,東京"),
        ("cp1251", "Привет, как дела?"),
        ("utf-16", "Café"),
        ("utf-8", "Mojibake looks like Ã© or \N{REPLACEMENT CHARACTER}."),
        ("ascii", "1,2,3"),
        ("ascii", ""),
    ],
)
def test_a_short_file_that_is_read_rightly_draws_no_warning(encoding, text):
    part = part_of("a.txt", text.encode(encoding))
    assert (part.text, part.warning) == (text, "")
