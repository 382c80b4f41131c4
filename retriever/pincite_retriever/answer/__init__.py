"""Answers: quoted from the documents, or written by a chat model and then checked against them."""
