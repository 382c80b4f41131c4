"""Explanations: what each stage of a search did, and why a passage ranks where it does."""
