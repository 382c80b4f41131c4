"""The pictures inside documents: which are figures, what is known of each, and how they follow their files."""

import gzip
import io
import zipfile
from email.message import EmailMessage
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pptx
import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

import pincite
from tests.helpers import NOTES, cli, on_disk, photo, saved, scan_of, write

PROSE = " ".join([*NOTES.values()] * 2)
PLACE, LETTERHEAD = pymupdf.Rect(150, 300, 450, 525), (60, 30, 160, 110)
INCH = 914_400
SPACES = ["minilm", "dinov2-small"]  # Any picture model will do here, and this one is the quickest.


def opened(data):
    return Image.open(io.BytesIO(data))


def add_page(document, picture=None, caption="", place=PLACE, text=PROSE):
    page = document.new_page(width=600, height=800)
    page.insert_textbox((70, 130, 530, 280), text)
    page.insert_text((150, 542), caption)
    if picture:
        page.insert_image(place, stream=picture, keep_proportion=False)
    return page


def illustrated(*pictures, caption="", place=PLACE, text=PROSE, **save_options):
    """A PDF with a page of text for each picture."""
    document = pymupdf.open()
    for number, picture in enumerate(pictures):
        add_page(document, picture, caption, place, "Furthermore. " * number + text)
    return document.tobytes(**save_options)


def chart():
    image, font = Image.new("RGB", (800, 600), "white"), ImageFont.load_default(40)
    draw = ImageDraw.Draw(image)
    draw.text((100, 30), "Walrus sightings by month", "black", font)
    for number in range(4):
        draw.rectangle((80 + 170 * number, 450 - 80 * number, 200 + 170 * number, 560), "teal")
    return saved(image)


def logo(format="PNG", *, gradient=False):
    image, disc = Image.new("RGB", (600, 600), "white"), Image.new("L", (600, 600))
    ImageDraw.Draw(disc).ellipse((10, 10, 590, 590), 255)
    colours = np.array([[[10, 60, 200], [0, 200, 220]], [[200, 30, 160], [250, 170, 0]]], np.uint8)
    image.paste(Image.fromarray(colours).resize(image.size) if gradient else "navy", mask=disc)
    ImageDraw.Draw(image).text((300, 300), "ACME", "white", ImageFont.load_default(160), "mm")
    return saved(image, format)


def as_bytes(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word(*blocks):
    document = docx.Document()
    for block in blocks:
        document.add_paragraph(block) if isinstance(block, str) else document.add_picture(io.BytesIO(block), 3 * INCH)
    return as_bytes(document)


def slides(*pictures):
    deck = pptx.Presentation()
    for picture in pictures:
        deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_picture(io.BytesIO(picture), INCH, INCH, 5 * INCH)
    return as_bytes(deck)


def workbook(picture):
    book = openpyxl.Workbook()
    book.active.append(["Tool", "Price"])
    book.active.add_image(openpyxl.drawing.image.Image(io.BytesIO(picture)), "D3")
    return as_bytes(book)


def mail(shown, attached=None):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.org", "Our trip"
    message.set_content(f'<p>{PROSE}<img src="cid:shown">', subtype="html")
    message.add_related(shown, "image", "png", cid="<shown>")
    if attached:
        message.add_attachment(attached, "image", "png", filename="beach.png")
    return bytes(message)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def index(store, files, **options):
    """Returns the tasks of the run that took pictures out."""
    tasks = []
    options = {"spaces": SPACES, "ocr": False, "progress": lambda name, _: tasks.append(name) or int} | options
    assert store.index(write(Path("docs"), files), **options).complete
    return [task for task in tasks if task.startswith("Taking out")]


def figures(store, modality="image"):
    rows = store.catalog.database.rows(
        "SELECT id FROM chunks WHERE kind = 'figure' AND modality = ? ORDER BY page, id", [modality]
    )
    return store.catalog.chunks.passages([chunk_id for (chunk_id,) in rows])


def pictures(store):
    return [data for (data,) in store.catalog.database.rows("SELECT picture FROM scans WHERE picture NOT NULL")]


def is_same(picture, expected):
    ours, theirs = (np.asarray(each.convert("RGB").resize((64, 64)), float) for each in (opened(picture), expected))
    return np.abs(ours - theirs).mean() < 8


@pytest.mark.both_backends
def test_a_figure_has_its_page_box_caption_and_words(store):
    files = {"a.pdf": illustrated(None, chart(), caption="Figure 1: What the survey found")}
    index(store, files, ocr=True)
    [figure], words = store.search(image=chart()).hits, store.search("walrus", mode="keyword").hits[0]
    for hit in (figure, words):
        assert (hit.kind, hit.page, hit.caption) == ("figure", 2, "Figure 1: What the survey found")
    assert figure.boxes == [pytest.approx((150 / 600, 300 / 800, 450 / 600, 525 / 800), abs=0.002)]
    assert words.text.startswith("Walrus sightings by month")
    assert words.boxes == [pytest.approx((0.31, 0.39, 0.61, 0.41), abs=0.02)]


@pytest.mark.parametrize("how", ["turned page", "turned", "mirrored", "transparent", "cmyk", "bands", "locked"])
def test_a_pdfs_figure_is_as_the_page_shows_it(store, how):
    document, image = pymupdf.open(), opened(photo(4))
    page = add_page(document, caption="Figure 1: A harbour")
    if how == "transparent":
        image.putalpha(Image.linear_gradient("L").resize(image.size).point(lambda value: 255 * (value > 60)))
    if how == "bands":
        for at in range(5):
            band = saved(image.crop((0, 96 * at, 640, 96 * at + 96)))
            page.insert_image((150, 300 + 45 * at, 450, 345 + 45 * at), stream=band)
    else:
        data = saved(image.convert("CMYK"), "JPEG") if how == "cmyk" else saved(image)
        page.insert_image(PLACE, stream=data, rotate=90 * (how == "turned"), keep_proportion=False)
    if how == "mirrored":  # The picture is in the middle of the page, so it keeps its place.
        drawing = page.get_contents()[-1]
        document.update_stream(drawing, b"q -1 0 0 1 600 0 cm " + document.xref_stream(drawing) + b" Q")
    page.set_rotation(90 * (how == "turned page"))
    shown = opened(page.get_pixmap(clip=PLACE * page.rotation_matrix).tobytes())
    lock = {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "user_pw": "sesame"} if how == "locked" else {}
    index(store, {"a.pdf": document.tobytes(**lock)}, passwords=["sesame"])
    [figure], [picture] = figures(store), pictures(store)
    assert is_same(picture, shown) and not is_same(picture, ImageOps.mirror(shown))
    box = np.array(PLACE * page.rotation_matrix) / np.array([page.rect.width, page.rect.height] * 2)
    assert (figure.caption, figure.boxes) == ("Figure 1: A harbour", [pytest.approx(box, abs=0.002)])


def test_figures_side_by_side_each_have_their_own_caption(store):
    document = pymupdf.open()
    page = add_page(document)
    for left, seed, caption in [(70, 1, "At dawn"), (320, 2, "At dusk")]:
        page.insert_image((left, 300, left + 200, 450), stream=photo(seed))
        page.insert_text((left, 464), caption)
    index(store, {"a.pdf": document.tobytes()})
    assert [figure.caption for figure in figures(store)] == ["At dawn", "At dusk"]


ODT = """<document-content xmlns="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
    xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0" xmlns:xlink="http://www.w3.org/1999/xlink"
    xmlns:draw="urn:oasis:names:tc:opendocument:xmlns:drawing:1.0"><body><text>
    <text:p><draw:frame><draw:image xlink:href="Pictures/1.png"/></draw:frame></text:p>
    <text:p>Figure 1: A harbour</text:p></text></body></document-content>"""
FORMATS = {
    "docx": (lambda picture: word(PROSE, picture, "Figure 1: A harbour", PROSE), None, "Figure 1: A harbour"),
    "odt": (
        lambda picture: zipped(
            {"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": ODT, "Pictures/1.png": picture}
        ),
        None,
        "Figure 1: A harbour",
    ),
    "rtf": (
        lambda picture: rf"{{\rtf1 Fig. 2 A pier\par{{\pict\pngblip {picture.hex()}}}\par}}",
        None,
        "Fig. 2 A pier",
    ),
    "pptx": (slides, "slide 1", None),
    # LibreOffice made this file from a deck of two slides, with a small JPEG of this photo on its second.
    "ppt": (lambda _: gzip.decompress((Path(__file__).parent / "files/photo.ppt.gz").read_bytes()), "slide 2", None),
    "xlsx": (workbook, "picture", None),
    "eml": (mail, "under “Our trip”", None),
    "mbox": (lambda picture: b"From ann\n" + mail(logo(), picture), "message 1, beach.png", None),
    "zip": (lambda picture: zipped({"a.pdf": illustrated(picture, caption="A pier")}), "a.pdf, page 1", "A pier"),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_gives_its_figure(store, suffix):
    make, place, caption = FORMATS[suffix]
    index(store, {f"a.{suffix}": make(photo(1))})
    [figure] = figures(store)
    assert (figure.caption, figure.boxes) == (caption, []) and place in (None, figure.place)
    assert any(is_same(picture, opened(photo(1))) for picture in pictures(store))


def test_a_damaged_picture_costs_a_document_nothing_else(store):
    for suffix, data in {"docx": word(PROSE, photo(1)), "xlsx": workbook(photo(1))}.items():
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        cut = zipped({name: data[:2000] if "media" in name else data for name, data in members.items()})
        index(store, {f"cut.{suffix}": cut, f"wrong checksum.{suffix}": zipped(members).replace(b"IEND", b"XXXX")})
    assert figures(store) == [] and store.status().chunks == 4 and store.status().unread_figures == 0


def test_logos_backgrounds_and_scans_of_text_need_no_picture_model(store):
    wash = saved(ImageOps.colorize(Image.linear_gradient("L"), "lightblue", "white").resize((600, 800)))
    files = {
        "scan.pdf": scan_of(illustrated(logo(), place=LETTERHEAD), dpi=100),
        "background.pdf": illustrated(wash, place=(0, 0, 600, 800), text="Annual report of the company"),
        "photo as a letterhead.pdf": illustrated(photo(1), place=LETTERHEAD),
        "photo on every page.pdf": illustrated(*[photo(1)] * 3),
        "icon.docx": word(PROSE, photo(1, (64, 64))),
    }
    for name, picture in {"png": logo(), "jpeg": logo("JPEG"), "gradient": logo("JPEG", gradient=True)}.items():
        files |= {
            f"{name}/signed.pdf": illustrated(picture, place=(70, 500, 190, 620)),
            f"{name}/cover.pdf": illustrated(picture, None, place=(150, 300, 450, 600), text="The annual report"),
            f"{name}/letter.docx": word(picture, PROSE),
            f"{name}/invoice.xlsx": workbook(picture),
            f"{name}/signature.eml": mail(picture),
        }
    index(store, files, spaces=[], ocr=True)
    assert [figure.path for figure in figures(store)] == []
    assert [space.id for space in store.status().spaces] == ["minilm"]


def test_a_picture_that_is_shown_again_is_one_figure(store):
    assert index(store, {"a.pdf": illustrated(photo(1), photo(2), photo(1))}) == ["Taking out 2 stored pictures"]
    assert [figure.page for figure in figures(store)] == [1, 2]


def test_an_edit_keeps_the_figures_and_scans_only_a_new_one(store):
    index(store, {"a.pdf": illustrated(photo(1), photo(2))})
    assert index(store, {"a.pdf": illustrated(None, photo(1), photo(2), text=f"Revised. {PROSE}")}) == []
    assert [figure.page for figure in figures(store)] == [2, 3]
    assert index(store, {"a.pdf": illustrated(photo(3), photo(2))}) == ["Taking out 1 stored picture"]
    assert len(figures(store)) == len(pictures(store)) == 2


def test_the_text_is_searchable_first_and_a_stopped_run_goes_on(store):
    def stop(_):
        raise KeyboardInterrupt

    files = {"a.pdf": illustrated(photo(1), photo(2), photo(3))}
    with pytest.raises(KeyboardInterrupt):
        index(store, files, progress=lambda name, _: stop if name.startswith("Taking out") else int)
    assert store.search("comet", mode="vector").hits and store.status().unread_figures == 3
    tasks = []
    store.resume(progress=lambda name, _: tasks.append(name) or int)
    assert "Taking out 2 stored pictures" in tasks and len(figures(store)) == 3 and not store.has_unfinished_work()


def test_figures_and_their_ocr_can_be_turned_off_and_on_again(store):
    write(Path("docs"), {"a.pdf": illustrated(chart())})
    cli("index", "docs", "--no-figures")
    assert figures(store) == [] and [space.id for space in store.status().spaces] == ["minilm"]
    write(Path(), {"off.toml": "[index]\nfigures = false"})
    with pincite.open(config="off.toml") as off:
        assert index(off, {}) == []
    index(store, {})
    assert (len(figures(store)), figures(store, "text")) == (1, [])
    index(store, {}, ocr=True)
    assert [words.text[:16] for words in figures(store, "text")] == ["Walrus sightings"] and index(store, {}) == []
    index(store, {}, figures=False)
    assert len(figures(store)) == 1


@pytest.mark.parametrize("how", ["removed", "deleted"])
def test_no_figure_outlasts_its_file(store, how):
    index(store, {"a.pdf": illustrated(chart()), "b.txt": "A lantern."}, ocr=True)
    [picture] = pictures(store)
    pieces = [b"Walrus", *(picture[at : at + 64] for at in range(2000, len(picture) - 64, 3000))]
    assert sum(piece in on_disk(store.folder) for piece in pieces) > 2
    if how == "removed":
        store.remove("docs/a.pdf")
    else:
        Path("docs/a.pdf").unlink()
        store.index()
    assert store.search(image=chart()).hits == [] and not any(piece in on_disk(store.folder) for piece in pieces)
