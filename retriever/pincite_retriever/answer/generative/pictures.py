"""Chooses the pictures that a chat model is shown, if it can see."""

import base64
import io
from dataclasses import replace

from pincite_indexer import readers
from pincite_indexer.backends import IndexReader
from pincite_indexer.types import Passage
from pincite_retriever.types import Hit

MAX_PICTURES = 3
LONGER_SIDE = 768
MAX_BYTES = 48_000  # Three of these in base64 leave 64 KiB for the text, under a gateway's default max_body_bytes.
FIGURE_CHUNKS = 16  # The words in one figure are taken to fill no more chunks than this.


def picture_behind(reader: IndexReader, passage: Passage) -> Passage | None:
    """The image chunk that a passage is, or that OCR read it from. A picture's chunk comes just before its words."""
    if passage.modality == "image":
        return passage
    if passage.kind == "figure":
        earlier = reader.passages(range(passage.chunk_id - 1, max(passage.chunk_id - 1 - FIGURE_CHUNKS, 0), -1))
        return next((each for each in earlier if each.modality == "image"), None)
    if passage.page or not readers.can_render(passage.path):
        return None
    first = reader.passages([each.chunk_ids.start for each in reader.documents([passage.document_id])])
    return next((each for each in first if each.kind == "picture" and not each.page), None)  # It is a picture file.


def with_pictures(reader: IndexReader, hits: list[Hit]) -> tuple[list[Hit], dict[int, str]]:
    """Return the passages and the first few pictures, best first, and each picture's data URL by its chunk's ID."""
    chosen, urls = [], dict[int, str]()
    for hit in hits:
        if hit.text:
            chosen.append(hit)
        found = picture_behind(reader, hit) if len(urls) < MAX_PICTURES else None
        if found and found.chunk_id not in urls and (picture := reader.details(found.chunk_id).picture):
            urls[found.chunk_id] = _data_url(picture)
            chosen.append(replace(hit, **vars(found), rerank_score=None, explanation={}) if hit.text else hit)
    return chosen, urls


def _data_url(picture: bytes) -> str:
    from pincite_gateway.engine.images import as_seen, open_image
    from pincite_indexer.readers.thumbnail import within_bytes

    image = as_seen(open_image(picture), at_least=LONGER_SIDE)
    image.thumbnail((LONGER_SIDE, LONGER_SIDE))
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(within_bytes(file.getvalue(), MAX_BYTES)).decode()}"
