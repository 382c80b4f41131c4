"""Embedding turns a space's ID and an input into a vector, with that space's own model and preprocessing."""
