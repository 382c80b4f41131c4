"""Reads the rows that Milvus format 1 wrote. They are compressed lists of values, and stay until they are replaced."""

import base64
import json
import zlib
from typing import Any

_DOCUMENT = "id path size modified_ns digest reader_version first_chunk texts images metadata language label error"
_PASSAGE = "chunk_id document_id path page place line headings modality text boxes language context"


def record(text: str) -> dict[str, Any]:
    tables = _unpack(text)
    if "spaces" in tables:
        return {
            "spaces": [json.loads(descriptor) for _, descriptor in tables["spaces"]],
            "text_space": dict(tables["settings"]).get("text_space"),
            "probes": {key: vectors for key, [vectors] in tables["probes"]},
        }
    pages = {number: {"state": state, "hash": key, "error": error} for _, number, state, key, error in tables["pages"]}
    for values in tables["documents"]:
        return {"document": dict(zip(_DOCUMENT.split(), values, strict=True)), "pages": pages}
    return {}


def passage(text: str) -> dict[str, Any]:
    values, marks = _unpack(text)
    fields = dict(zip(_PASSAGE.split(), values, strict=True))
    kind = "picture" if fields["modality"] == "image" else "text"
    return {"passage": fields | {"kind": kind, "page_label": None, "caption": None}, "marks": marks}


def _unpack(text: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(text)))
