"""RapidOCR with its defaults: a JSON list of [file, page] on stdin, and each page's text on stdout."""

import json
import sys

import numpy as np
import pymupdf
from rapidocr import RapidOCR

engine, texts = RapidOCR(), []
for file, number in json.load(sys.stdin):
    page = pymupdf.open(file)[number - 1]
    zoom = 2000 / max(page.rect.width, page.rect.height)  # the most that it takes without scaling down
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
    pixels = np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)
    texts.append(" ".join(engine(np.ascontiguousarray(pixels[..., ::-1])).txts or ()))
print(json.dumps(texts))
