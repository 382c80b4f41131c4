"""Mail, archives, notebooks, data files and subtitles, and the limits on files inside other files."""

import base64
import io
import json
import struct
import tempfile
import zipfile
from email.message import EmailMessage
from pathlib import Path

import docx
import pymupdf
import pytest

from pincite_indexer import readers
from pincite_indexer.readers import members
from pincite_indexer.readers.pdf_attachments import read_attachments
from pincite_indexer.types import File
from tests.helpers import cli, pdf, photo, scan_of, write
from tests.indexer.test_formats import found, reading

BLOB = base64.b64encode(bytes(range(256))).decode()


def parts(name, content):
    write(Path(), {name: content})
    return [(part.place, part.text) for part in readers.read(File(Path(name))) if part.text.strip()]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def mail(subject, text, attachments=None):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Zoë <zoe@example.org>"
    message.set_content(text)
    for name, content in (attachments or {}).items():
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def test_a_message_has_its_subject_headers_body_and_attachments():
    message = mail("Café rota", "The plain form.")
    message["To"], message["Date"] = "al@example.org", "Mon, 02 Mar 2026 09:30:00 +0100"
    message.add_alternative("<p>Al opens on <b>Friday</b>.</p><h1>Keys</h1><p>Ask Bo.</p>", "html")
    message.get_payload(1).add_related(b"logo", "image", "png", cid="<logo>")
    message.add_attachment(pdf("First page.", "Second page."), "application", "pdf", filename="règles.pdf")
    message.add_attachment(mail("Earlier", "Who opens?"))
    head = "Café rota\n\nFrom: Zoë <zoe@example.org>\nTo: al@example.org\nDate: Mon, 02 Mar 2026 09:30:00 +0100"
    assert parts("a.eml", message.as_bytes()) == [
        ("", f"{head}\n\nAl opens on Friday.\n\nKeys\n\nAsk Bo."),
        ("règles.pdf, page 1", "First page."),
        ("règles.pdf, page 2", "Second page."),
        ("forwarded message.eml", "Earlier\n\nFrom: Zoë <zoe@example.org>\n\nWho opens?"),
    ]
    result = reading("a.eml")
    assert [chunk.headings for chunk in result.chunks] == [("Café rota",), ("Café rota", "Keys"), (), (), ("Earlier",)]
    assert (result.warning, result.pages) == (None, {})
    assert not any(chunk.page or chunk.boxes for chunk in result.chunks)


@pytest.mark.parametrize(("charset", "body"), [("iso-8859-1", b"\x93Caf\xe9\x94"), ("unknown", "“Café”".encode())])
def test_a_message_with_careless_headers_is_read(charset, body):
    head = f'From: "=?utf-8?q?Zo=C3=AB?=" <@\nSubject: Thé\nDate: soon\nContent-Type: text/plain; charset={charset}\n\n'
    assert parts("a.eml", head.encode() + body) == [("", 'Thé\n\nFrom: "Zoë" <@\nDate: soon\n\n“Café”')]


def test_a_mailbox_numbers_its_messages_and_a_bad_one_costs_only_itself():
    messages = [b"Subject: One\n\n>From here.\nFrom there at 10:30.\n", b"no headers\n", b"Subject: Three\n\nLast.\n"]
    content = b"".join(b"From zoe@example.org Mon Mar  2 09:30:00 2026\n" + each + b"\n" for each in messages)
    assert found("a.mbox", content) == [
        ("message 1, under “One”", "One\n\nFrom here.\nFrom there at 10:30."),
        ("message 3, under “Three”", "Three\n\nLast."),
    ]
    assert reading("a.mbox").warning.startswith("message 2 was not read: it has no mail headers")


def compound_file(tree):
    """Writes nested dicts of bytes as an OLE compound file, with each stream in 64-byte mini sectors."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, data, mini_table = [], bytearray(), []

    def chain(first, count):
        return [*range(first + 1, first + count), end]

    def add(name, value, kind):
        entry = {"name": name, "kind": kind, "next": free, "child": free, "start": len(mini_table), "size": 0}
        entries.append(entry)
        number = len(entries) - 1
        if kind == 2:
            entry["size"], count = len(value), -(-len(value) // 64)
            mini_table.extend(chain(len(mini_table), count))
            data.extend(value.ljust(count * 64, b"\0"))
        for inner, content in reversed(value.items()) if kind != 2 else ():
            child = add(inner, content, 1 if isinstance(content, dict) else 2)
            entries[child]["next"], entry["child"] = entry["child"], child
        return number

    add("Root Entry", tree, 5)
    # Sector 0 is the allocation table, 1 is the mini table, 2 to 9 are the directory, and 10 to 17 are the data.
    entries[0].update(start=10, size=len(data))
    directory = b"".join(
        struct.pack("<64sHBB", each["name"].encode("utf-16-le"), 2 * len(each["name"]) + 2, each["kind"], 1)
        + struct.pack("<3I36xIQ", free, each["next"], each["child"], each["start"], each["size"])
        for each in entries
    )
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 62, 3, 0xFFFE, 9, 6, 0, 1, 2, 0, 4096, 1, 1, end, 0, 0
    )
    tables = [struct.pack(f"<{len(t)}I", *t) for t in ([0xFFFFFFFD, end, *chain(2, 8), *chain(10, 8)], mini_table)]
    sectors = [each.ljust(512, b"\xff") for each in (header, *tables)]
    return b"".join([*sectors, directory.ljust(4096, b"\0"), data.ljust(4096, b"\0")])


def outlook_properties(header_bytes, values):
    table, streams = bytes(header_bytes), {}
    for number, value in values.items():
        kind, content = (0x1F, value.encode("utf-16-le")) if isinstance(value, str) else (0x102, value)
        table += struct.pack("<HHIQ", kind, number, 6, len(content))
        streams[f"__substg1.0_{number:04X}{kind:04X}"] = content
    return streams | {"__properties_version1.0": table}


def test_an_outlook_message():
    sender = "From: =?utf-8?q?Zo=C3=AB?= <zoe@example.org>"
    tree = outlook_properties(32, {0x37: "Café rota", 0x7D: sender, 0xE04: "Al\0", 0x1000: "Al opens.\r\n"})
    tree["__attach_version1.0_#00000000"] = outlook_properties(8, {0x3707: "keys.txt", 0x3701: b"Ask Bo."})
    tree["__attach_version1.0_#00000001"] = outlook_properties(8, {0x3707: "Earlier"})
    assert found("a.msg", compound_file(tree)) == [
        ("under “Café rota”", "Café rota\n\nFrom: Zoë <zoe@example.org>\nTo: Al\n\nAl opens."),
        ("keys.txt, line 1", "Ask Bo."),
    ]
    assert reading("a.msg").warning.startswith("Earlier.msg was not read: it is a link or an embedded Outlook item")
    assert "not an Outlook message" in reading("b.msg", "Just a text.").error


def test_a_member_that_is_not_read_is_named_and_costs_only_itself():
    files = {
        "bad.pdf": "not a PDF",
        "scan.pdf": scan_of(pdf("Scanned words.")),
        "photo.png": photo(1),
        "tool.exe": "MZ",
        ".env": "KEY=1",
        "app/node_modules/a.js": "a()",
        "app/node_modules/b.js": "b()",
        "__MACOSX/._good.md": "icon",
        "inner.zip": zipped({"rows.jsonl": "{", "notes/good.md": "# Good\n\nKept."}),
        "last.txt": "Under no heading.",
    }
    result = reading("a.zip", zipped(files))
    assert [(chunk.place, chunk.headings) for chunk in result.chunks] == [
        ("inner.zip, notes/good.md, lines 1-3", ("Good",)),
        ("last.txt, line 1", ()),
    ]
    for words in [
        "bad.pdf was not read: it is not a PDF",
        "in scan.pdf, a scan was not read",
        "tool.exe was not read: its type is not supported",
        ".env was left out",
        "app/node_modules was left out",
        "in inner.zip, in rows.jsonl, line 1 is not JSON",
    ]:
        assert result.warning.count(words) == 1
    assert not result.unread and "MACOSX" not in result.warning


def test_a_members_name_decides_nothing_on_disk(monkeypatch):
    (temporary := Path("temporary/deep").absolute()).mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    names = ["../../up.txt", str(Path("absolute.txt").absolute()), "..\\back.txt", "bell\a.txt"]
    places = [place for place, _ in parts("a.zip", zipped(dict.fromkeys(names, "Words.")))]
    assert (len(places), places[0], places[2:]) == (4, "up.txt", ["back.txt", "bell .txt"])
    assert not list(Path().rglob("*.txt")) and not list(temporary.iterdir())


def test_the_limit_of_depth():
    content = zipped({"6.txt": "Too deep."})
    for depth in range(5, 0, -1):
        content = zipped({f"{depth}.txt": f"Level {depth}", "in.zip": content})
    assert [text for _, text in found("a.zip", content)] == [f"Level {depth}" for depth in range(1, 6)]
    assert "6.txt was not read: it lies more than 5 files deep" in reading("a.zip").warning


def test_all_levels_and_messages_share_the_limit_of_members(monkeypatch):
    monkeypatch.setattr(members, "MAX_MEMBERS", 4)
    message = mail("Files", "Here.", {"in.zip": zipped({"a.txt": "A", "b.txt": "B"})}).as_bytes()
    result = reading("a.mbox", (b"From - Mon Mar  2 09:30:00 2026\n" + message + b"\n") * 2)
    assert [chunk.text for chunk in result.chunks if "in.zip" in chunk.place] == ["A", "B"]
    assert "in message 2, in in.zip, a.txt and the files after it were not read" in result.warning


def test_all_levels_share_the_limit_of_size(monkeypatch):
    monkeypatch.setattr(members, "MAX_UNPACKED_BYTES", 100_000)
    inner = zipped({"big.txt": "Words." + " " * 60_000})
    docx.Document().save(word := io.BytesIO())
    content = zipped({"c.docx": word.getvalue(), "d.txt": "Small."})
    assert len(word.getvalue()) < 100_000 and found("b.zip", content) == [("d.txt, line 1", "Small.")]
    assert "c.docx was not read: it would pass the limit" in reading("b.zip").warning
    result = reading("a.zip", zipped({"a.zip": inner, "b.zip": inner, "c.txt": "Small."}))
    assert [chunk.place for chunk in result.chunks] == ["a.zip, big.txt, line 1", "c.txt, line 1"]
    assert "in b.zip, big.txt was not read: it would pass the limit" in result.warning


def test_locked_and_oddly_compressed_members_are_named():
    assert "other than Deflate" in reading("a.zip", zipped({"a.txt": "A"}, zipfile.ZIP_BZIP2)).warning
    content = bytearray(zipped({"a.txt": "A"}))
    content[content.index(b"PK\1\2") + 8] |= 1
    assert "a.txt was not read: it has a password" in reading("a.zip", bytes(content)).warning


def test_a_pdfs_attachments_are_measured_as_they_are_unpacked(monkeypatch):
    monkeypatch.setattr(members, "MAX_UNPACKED_BYTES", 2**20)
    document = pymupdf.open(stream=pdf("Cover."))
    document.embfile_add("1", b"Total: 12", filename="résumé.txt", ufilename="résumé.txt")
    document.embfile_add("2", b" " * 2**22, filename="huge.txt")
    document[0].add_file_annot((50, 50), pdf("Pinned."), "pinned.pdf")
    document.save("a.pdf", deflate=True, encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="owner")
    first, huge, pinned = read_attachments(pymupdf.open("a.pdf"), File(Path("a.pdf")))
    assert (first.place, first.text) == ("résumé.txt", "Total: 12")
    assert huge.warning.startswith("huge.txt was not read: it would pass the limit of 1 MiB")
    assert (pinned.place, pinned.text, pinned.page) == ("pinned.pdf, page 1", "Pinned.", None)


def test_a_notebook_is_placed_by_cell_and_has_no_pictures():
    outputs = [
        {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[32mdone\x1b[0m\n"]},
        {"output_type": "display_data", "data": {"image/png": BLOB, "text/plain": ["<Figure size 640x480>"]}},
        {"output_type": "execute_result", "data": {"text/plain": "0.93"}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'age'"},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Fit\n", f"![plot](data:image/png;base64,{BLOB})"]},
        {"cell_type": "code", "source": "# Not a heading\nfit()", "outputs": outputs},
    ]
    first, *others = reading("a.ipynb", json.dumps({"cells": cells})).chunks
    assert first.place == "cell 1, lines 1-2" and BLOB[:20] not in first.text
    assert [(chunk.place, chunk.headings, chunk.text) for chunk in others] == [
        ("cell 2, lines 1-2", ("Fit",), "# Not a heading\nfit()"),
        ("output of cell 2, lines 1-4", ("Fit",), "100%\ndone\n0.93\nKeyError: 'age'"),
    ]


def test_json_is_read_as_fields():
    record = {"by": {"name": 'Zoë "Z"\nLee'}, "tags": ["a", 1.5], "no": None, "vector": [0.25] * 20, "ok": True}
    assert found("a.json", json.dumps(record)) == [("line 1", 'by.name: Zoë "Z" Lee | tags: a | tags: 1.5 | ok: true')]


@pytest.mark.parametrize("suffix", ["json", "xml", "yaml", "toml", "log"])
def test_each_value_is_cited_by_its_own_line(suffix):
    words = [f"word{number}x" for number in range(300)]
    content = {
        "json": json.dumps({"items": [{"name": word, "note": "two\nlines"} for word in words]}, indent=2),
        "xml": "<all>\n" + "".join(f"<item>\n<name>a&#10;b\n{word}</name>\n</item>\n" for word in words) + "</all>",
    }.get(suffix, "\n".join(words))
    lines, seen = content.split("\n"), []
    for chunk in reading(f"a.{suffix}", content).chunks:
        for offset, line in enumerate(chunk.text.split("\n")):
            if "word" in line:
                seen.append(line.split()[-1])
                assert seen[-1] in lines[chunk.line + offset - 1]
    assert seen == words


def test_xml_keeps_attributes_and_joins_inline_markup():
    content = '<?xml version="1.0" encoding="latin1"?>\n<a xmlns="urn:a"><p id="7">Thé &amp; <b>ca</b>ke.</p></a>'
    assert found("a.xml", content) == [("line 2", "p.id: 7 | a.p: Thé & cake.")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "ha"><!ENTITY c "&b;&b;">]><a d="&c;">&c;</a>'),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b SYSTEM "other.txt">]><a>&b;</a>'),
        ("a.xml", "<a><b>Never closed</a>"),
        ("a.yaml", "a: &a [ha, ha]\nb: [*a, *a]"),
        ("a.json", '{"a": 1} // A comment.'),
    ],
)
def test_entities_aliases_and_bad_syntax_are_read_as_written(name, content):
    assert [text for _, text in found(name, content)] == [content]


def test_a_bad_line_of_json_lines_costs_only_that_line():
    assert found("a.jsonl", '"one"\n{"a": \n"three"\n' + "[" * 5000) == [("line 1", "one"), ("line 3", "three")]
    assert reading("a.jsonl").warning.startswith("lines 2, 4 are not JSON, and were not read")


def test_subtitles_are_placed_by_time():
    srt = (
        "1\r\n00:00:01,000 --> 00:00:03,500\r\n{\\an8}<i>The tide</i>\r\ncame in\r\n\r\n"
        "2\r\n00:00:04,000 --> 00:00:06,000\r\nat 5 < 6.\r\n"
        "3\r\n01:02:03,000 --> 01:02:05,000\r\n1984\r\n"
    )
    assert parts("a.srt", srt.encode()) == [
        ("0:00:01-0:00:06", "The tide came in at 5 < 6."),
        ("1:02:03-1:02:05", "1984"),
    ]
    vtt = (
        "WEBVTT\n\nNOTE not said\n\nintro\n00:01.000 --> 00:02.000 align:start\n<v Zoë>Salt &amp; sand\nwere\n\n"
        "00:02.000 --> 00:04.000\nwere\nall<00:03.000><c> we had</c>\n"
    )
    assert parts("a.vtt", vtt) == [("0:00:01-0:00:04", "Zoë: Salt & sand were all we had")]
    assert "it has no subtitles" in reading("b.srt", "Just a text.").error


def test_a_log_loses_its_colours_and_may_be_empty():
    assert found("a.log", "\x1b[32mINFO\x1b[0m up\n\x1b[1;31mERROR\x1b[0m down") == [
        ("lines 1-2", "INFO up\nERROR down")
    ]
    assert found("b.log", "") == []


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", b"\x1b[32mRadish\x1b[0m"),
        ("a.log", "\x1b[32mRadish\x1b[0m".encode("utf-16")),
        ("a.tsv", b"\x1b[32mRadish\x1b[0m"),
        ("a.srt", b"00:01,000 --> 00:02,000\n\x1b[32mRadish\x1b[0m"),
        ("a.json", rb'"\u001b[32mRad\u0000ish\u001b[0m"'),
        ("a.jsonl", rb'"\u001b[32mRad\u0000ish\u001b[0m"'),
        ("a.eml", b"Subject:\n\n\x1b[32mRad\0ish\x1b[0m"),
    ],
)
def test_control_codes_do_not_stick_to_a_word(name, content):
    assert [text.strip() for _, text in parts(name, content)] == ["Radish"]


def test_utf16_letters_whose_bytes_spell_a_colour_code_are_kept():
    assert parts("a.txt", "甄嬛中".encode("utf-16") + "嬛乭".encode("utf-16-le")) == [("", "甄嬛中嬛乭")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_mailbox_may_have_any_line_ends(end):
    message = "From al@example.org Mon Mar  2 09:30:00 2026\nSubject: Seeds\n\nRadish.\n\n".replace("\n", end)
    assert parts("a.mbox", message.encode() * 2) == [(f"message {n}", "Seeds\n\nRadish.") for n in (1, 2)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "--- \nyear: 2024 \n---\t\n# Seeds \nRadish."),
        ("a.md", "---\nyear: 2024\n...\n# Seeds\nRadish.\n\n---\n"),
        ("a.txt", "Seeds  \n=====  \n  \nRadish."),
    ],
)
def test_the_way_a_rule_is_typed_does_not_change_the_headings(name, text):
    [part] = readers.read(File(write(Path(), {name: text}) / name))
    assert [heading[-1] for heading in part.headings] == ["Seeds"]


def test_a_speaker_is_named_after_any_kind_of_space():
    assert parts("a.vtt", "00:01.000 --> 00:02.000\n<v\xa0Al>Hello.".encode()) == [("0:00:01-0:00:02", "Al: Hello.")]


def test_parse_pipes_utf8_in_any_locale_and_says_that_a_file_is_empty():
    write(Path(), {"a.txt": "Café 東京".encode(), "a.xlsx": b""})
    assert cli("parse", "a.txt", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0").stdout == "Café 東京\n"
    assert "it is empty (0 bytes)" in cli("parse", "a.xlsx", status=1).stderr


def test_base64_is_left_out_but_a_dna_sequence_is_not():
    assert parts("a.json", json.dumps([BLOB, "ACGT" * 60]))[0][1].strip("| ") == "ACGT" * 60
