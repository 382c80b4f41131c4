"""Embedding: from a space's ID and an input to a vector, with that space's own model and preprocessing."""
