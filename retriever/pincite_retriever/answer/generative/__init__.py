"""Generative answering: a chat model writes the answer from passages, and each of its sentences is checked."""
