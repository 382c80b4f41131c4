"""RapidOCR with its defaults: a JSON list of [file, page] on stdin, and each page's text on stdout."""

import json
import sys

import pymupdf
from stack import read_scan

print(json.dumps([read_scan(pymupdf.open(file)[number - 1]) for file, number in json.load(sys.stdin)]))
