"""Extractive answering: the answer is a table's cell or a sentence's words, or is worked out from cells."""
