"""Reads a log line by line, as source code is read."""

from pincite_indexer.readers.text import read_code

read = read_code
